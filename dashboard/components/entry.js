// The sign-off form. It lives in the browser and is sent whole: Streamlit merges quick key presses and
// may reorder them, so "3 M S" could be signed without its M. Every rule comes from the server, in `data`.

const drafts = (window.posteriorPoleDrafts ??= new Map());
const FIELDS = ["grade", "maculopathy", "cataract", "outcome"];
const RESEND_MS = 3000;

export default function ({ parentElement, data, setTriggerValue }) {
  const $ = (selector) => parentElement.querySelector(selector);
  const note = $("#note");
  // The grade is undefined until it is chosen, and null for an ungradable photograph.
  if (!drafts.has(data.draft)) drafts.set(data.draft, { maculopathy: null, cataract: null, ...data.start });
  const draft = drafts.get(data.draft);
  if (draft.answered !== data.answered) Object.assign(draft, { answered: data.answered, sent: 0 });
  const agrees = () => data.proposal && FIELDS.every((field) => draft[field] === data.proposal[field]);

  function choose(field, value) {
    draft[field] = value;
    if (field === "outcome" && data.gradeless.includes(value)) draft.grade = null;
    if (draft.grade === null && draft.maculopathy === false) draft.maculopathy = null;
    if (field !== "outcome" && draft.grade !== undefined) {
      draft.outcome = data.usual[JSON.stringify([draft.grade, !!draft.maculopathy, !!draft.cataract])];
    }
    draw();
  }

  function send() {
    const unseen = data.photograph && document.body.dataset.shown !== data.photograph;
    if (unseen || Date.now() - draft.sent < RESEND_MS) return;
    draft.sent = Date.now();
    setTriggerValue("signed", { ...draft, ...data.case });
  }

  function draw() {
    for (const field of FIELDS) {
      $(`#${field}`).querySelectorAll("button").forEach((button, index) => {
        const { value } = data.choices[field][index];
        button.ariaPressed = draft[field] === value;
        button.onclick = () => choose(field, typeof value === "boolean" && draft[field] === value ? null : value);
      });
    }
    if (note.value !== draft.note) note.value = draft.note;
    Object.assign($("#agree"), { hidden: !data.proposal, disabled: !agrees(), onclick: send });
    Object.assign($("#sign"), { className: agrees() ? "" : "primary", onclick: send });
    Object.assign($("#cancel"), { hidden: !data.case.corrects, onclick: () => setTriggerValue("cancelled", true) });
  }

  for (const field of FIELDS.filter((field) => !$(`#${field} button`))) {
    for (const { label, key } of data.choices[field]) {
      const button = $(`#${field}`).appendChild(document.createElement("button"));
      button.append(label, ...(key ? [" ", Object.assign(document.createElement("kbd"), { textContent: key })] : []));
    }
  }

  note.maxLength = data.longestNote;
  note.oninput = () => (draft.note = note.value);
  note.onkeydown = (event) => {
    event.stopPropagation(); // Or its letters would work the page's shortcuts.
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) note.blur();
  };

  const outcomes = data.choices.outcome.map(({ value }) => value);
  const keys = {
    ...Object.fromEntries(data.choices.grade.map(({ key, value }) => [key, () => choose("grade", value)])),
    M: () => choose("maculopathy", !draft.maculopathy),
    K: () => choose("cataract", !draft.cataract),
    // Passing an outcome on the way to another must not drop the grade.
    O: () => draw((draft.outcome = outcomes[(outcomes.indexOf(draft.outcome) + 1) % outcomes.length])),
    T: () => note.focus(),
    S: send,
    A: () => agrees() && send(),
  };
  window.onkeydown = (event) => {
    const typing = event.composedPath()[0].matches("input:not([type=range]), textarea, select, [contenteditable]");
    // A held key would sign case after case.
    if (!note.isConnected || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // By its place where the layout gives no Latin letter or digit, as a Greek or a French one may not.
    const key = /^[a-z0-9]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^(Key|Digit)/, "");
    if (Object.hasOwn(keys, key) && (event.key.length === 1 || event.code.startsWith("Key"))) {
      event.preventDefault();
      keys[key]();
    }
  };
  draw();
}
