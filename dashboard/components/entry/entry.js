// The sign-off form. It lives in the browser and is sent whole: Streamlit merges quick key presses and
// may reorder them, so "3 M S" could be signed without its M. Every rule comes from the server, in `data`.

const FIELDS = ["grade", "maculopathy", "cataract", "outcome"];
const RESEND_MS = 3000;

export default function ({ parentElement, data, setTriggerValue }) {
  const $ = (selector) => parentElement.querySelector(selector);
  const note = $("#note");
  // The grade is undefined until it is chosen, and null for an ungradable photograph.
  // What was entered is kept for the tab, through other cases, other pages and a reload.
  const kept = (key) => JSON.parse(sessionStorage.getItem(`draft ${key}`));
  const usual = (one) => data.usual[JSON.stringify([one.grade, !!one.maculopathy, !!one.cataract])];
  const start = { maculopathy: null, cataract: null, ...data.start };
  const draft = kept(data.draft) ?? kept(data.resume) ?? { ...start, chosen: start.outcome !== usual(start) && start.outcome };
  const keep = () => sessionStorage.setItem(`draft ${data.draft}`, JSON.stringify(draft));
  if (data.accepted) sessionStorage.removeItem(`draft ${data.accepted}`);
  if (note.answered !== data.answered) Object.assign(note, { answered: data.answered, sent: 0 });
  const agrees = () => data.proposal && FIELDS.every((field) => draft[field] === data.proposal[field]);

  function choose(field, value, passing = false) {
    draft[field] = value;
    if (field === "outcome") draft.chosen = value;
    if (field === "outcome" && data.gradeless.includes(value) && !(passing && "grade" in draft)) draft.grade = null;
    if (["grade", "outcome"].includes(field) && draft.grade === null) {
      // What cannot be seen has not been ruled out.
      for (const finding of ["maculopathy", "cataract"]) draft[finding] ||= null;
    }
    if (field !== "outcome" && draft.grade !== undefined) {
      // Findings may raise a referral that the clinician chose, and never lower it.
      draft.outcome = data.referrals.find((one) => [usual(draft), draft.chosen].includes(one)) ?? usual(draft);
    }
    keep();
    draw();
  }

  function send() {
    parentElement.activeElement?.blur(); // Or Enter and Space would press the button again, on the next case.
    const unseen = data.photograph && document.body.dataset.shown !== data.photograph;
    if (unseen || Date.now() - note.sent < RESEND_MS) return;
    if ("grade" in draft) note.sent = Date.now(); // One without is only refused, and must not hold up the next.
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
  note.oninput = () => keep((draft.note = note.value));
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
    O: () => choose("outcome", outcomes[(outcomes.indexOf(draft.outcome) + 1) % outcomes.length], true),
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
