// The sign-off form. It is sent whole, because Streamlit merges quick key presses and may reorder them, so
// that "3 M S" could be signed without its M. It holds no rule: each choice is looked up in `data.table`.

const RESEND_MS = 3000;

export default function ({ parentElement, data, setTriggerValue }) {
  const $ = (selector) => parentElement.querySelector(selector);
  const [note, hint] = ["#note", "#hint"].map($);
  const table = JSON.parse(data.table);

  // An entry is kept for the tab, through other cases, other pages and a reload.
  const saved = (name) => JSON.parse(sessionStorage.getItem(name));
  const entry = saved(data.draftName) ?? saved(data.interruptedDraft) ?? { ...data.start };
  const save = () => sessionStorage.setItem(data.draftName, JSON.stringify(entry));
  sessionStorage.removeItem(data.signedDraft);

  const draftIndex = () => table.drafts.findIndex((values) => values.every((value, i) => value === entry.values[i]));
  const draft = () => Object.fromEntries(table.fields.map((field, i) => [field, entry.values[i]]));
  const agrees = () => data.agreeing.includes(draftIndex());

  // This function runs again on every redraw of the page, so what must last is kept on an element.
  const form = $("#form");
  if (form.entriesAnswered !== data.entriesAnswered) Object.assign(form, { entriesAnswered: data.entriesAnswered, sentAt: 0 });
  if (form.draftName !== data.draftName) hint.hidden = true;
  form.draftName = data.draftName;

  function choose(choiceIndex) {
    entry.values = table.drafts[table.transitions[draftIndex()][choiceIndex]];
    if (table.choices[choiceIndex].field === "grade") hint.hidden = true;
    save();
    draw();
  }

  function send() {
    parentElement.activeElement?.blur(); // Otherwise Enter or Space would press the button again, on the next case.
    const photographUnseen = data.photograph && document.body.dataset.shown !== data.photograph;
    if (photographUnseen || Date.now() - form.sentAt < RESEND_MS) return;
    // An entry with no grade is only refused, and must not hold up the next.
    if ($("#grade [aria-pressed=true]")) form.sentAt = Date.now();
    setTriggerValue("signed", { case: data.case, amends: data.amends, draft: draft(), note: entry.note });
  }

  function draw() {
    for (const button of parentElement.querySelectorAll("[data-choice]")) {
      const { field, value } = table.choices[button.dataset.choice];
      button.ariaPressed = draft()[field] === value;
      button.onclick = () => choose(button.dataset.choice);
    }
    if (note.value !== entry.note) note.value = entry.note;
    Object.assign($("#agree"), { hidden: !data.agreeing.length, disabled: !agrees(), onclick: send });
    Object.assign($("#sign"), { className: agrees() ? "" : "primary", onclick: send });
    Object.assign($("#cancel"), { hidden: !data.amends, onclick: () => setTriggerValue("cancelled", true) });
  }

  if (!$("[data-choice]")) {
    table.choices.forEach(({ field, label, shortcut }, index) => {
      if (!label) return;
      const button = $(`#${field}`).appendChild(document.createElement("button"));
      button.dataset.choice = index;
      button.append(label);
      if (shortcut) button.append(" ", Object.assign(document.createElement("kbd"), { textContent: shortcut }));
    });
  }

  note.maxLength = data.longestNote;
  note.oninput = () => {
    entry.note = note.value;
    save();
  };
  note.onkeydown = (event) => {
    event.stopPropagation(); // Otherwise Streamlit would take an R as its own shortcut.
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) note.blur();
  };

  // After a key that may have been meant as a grade, signing by key waits until a grade is chosen.
  const actions = {
    NotADigit: () => (hint.hidden = false),
    S: () => hint.hidden && send(),
    A: () => hint.hidden && agrees() && send(),
    T: (event) => {
      event.preventDefault();
      note.focus();
    },
  };
  table.choices.forEach(({ shortcut }, index) => {
    if (shortcut) actions[shortcut] = () => choose(index);
  });
  (window.shortcuts ??= {}).signoffForm = { element: form, actions };
  draw();
}
