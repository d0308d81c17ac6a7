export default function ({ parentElement, data }) {
  drawHistograms(parentElement.querySelector("#chart"), data);
}
