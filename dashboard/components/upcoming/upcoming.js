export default function ({ data }) {
  window.posteriorPoleUpcoming = data.urls;
  dispatchEvent(new Event("upcoming"));
}
