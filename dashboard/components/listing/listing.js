// Draws the rows that listing.py sends, and reports a click.

export default function ({ parentElement, data, setTriggerValue }) {
  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function clickable(made, click) {
    if (!click) return made;
    made.classList.add("clickable");
    made.onclick = (event) => {
      event.stopPropagation();
      // Selecting an ID in order to copy it ends in a click too.
      if (made.matches("button") || !String(window.getSelection())) setTriggerValue("clicked", click);
    };
    return made;
  }

  function withWholeDates(text) {
    const pieces = text.split(/(\d{4}-\d\d-\d\d)/);
    return pieces.map((piece, index) => (index % 2 ? element("time", "", piece) : piece));
  }

  function part({ text, look, colour, icon, click }) {
    const made = element(click ? "button" : "span", look, element("bdi", "", ...withWholeDates(text)));
    if (icon) made.prepend(Object.assign(element("span", "icon", icon), { ariaHidden: "true" }));
    if (colour) made.style.setProperty("--colour", `var(--st-${colour}-text-color)`);
    return element("div", "", clickable(made, click));
  }

  function heading([text, width]) {
    const made = element("th", "", text);
    made.style.width = `${width}%`;
    return made;
  }

  // Drawing the same rows again would take the keyboard's focus from them.
  const table = parentElement.querySelector("table");
  const drawn = JSON.stringify(data);
  if (table.drawn === drawn) return;
  table.drawn = drawn;
  table.tHead.replaceChildren(element("tr", "", ...data.columns.map(heading)));
  const row = ({ cells, click }) =>
    clickable(element("tr", "", ...cells.map((cell) => element("td", "", ...cell.map(part)))), click);
  table.tBodies[0].replaceChildren(...data.rows.map(row));
}
