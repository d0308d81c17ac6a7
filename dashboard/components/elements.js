// Makes an element. Children that are strings become text, so users' text is never read as HTML.
function element(tag, { dataset, style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.dataset, dataset);
  Object.assign(made.style, style);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const asPercent = (share) => `${100 * share}%`;

// Whoever is going through the buttons with the Tab key keeps their place when those are drawn anew.
function replaceKeepingFocus(container, children) {
  const buttons = () => [...container.querySelectorAll("button")];
  const focused = buttons().indexOf(container.getRootNode().activeElement);
  container.replaceChildren(...children);
  buttons()[focused]?.focus();
}
