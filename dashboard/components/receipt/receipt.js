export default function ({ data }) {
  entries.forgetSigned(data.entry);
}
