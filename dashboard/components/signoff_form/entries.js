// An entry is what a reviewer has entered for a visit and not yet signed: `{ id, cases, photographs, start, choices, note }`.
// It is kept for the tab, through other visits, other pages and a reload. `shell.js` warns before the tab is closed.

// The sample clinic has an address of its own, and its cases have the same ids as the real ones.
const ENTRY = `entry of ${new URL(".", location).pathname} `;

const newEntry = () => ({ id: crypto.getRandomValues(new Uint32Array(2)).join(), choices: [], note: "" });

const entries = {
  all: () => Object.keys(sessionStorage).filter((name) => name.startsWith(ENTRY)).map((name) => JSON.parse(sessionStorage[name])),
  // Photographs can be added to a visit or moved from it, so any one of them finds its entry.
  of: (cases) => entries.all().find((entry) => entry.cases.some((id) => cases.includes(id))),
  save(entry) {
    entries.remove(entry.cases);
    sessionStorage.setItem(ENTRY + entry.cases[0], JSON.stringify(entry));
    dispatchEvent(new Event("entries"));
  },
  forgetSigned(id) {
    const signed = entries.all().find((entry) => entry.id === id);
    if (signed) entries.remove(signed.cases);
  },
  remove(cases) {
    for (let entry; (entry = entries.of(cases)); ) sessionStorage.removeItem(ENTRY + entry.cases[0]);
    dispatchEvent(new Event("entries"));
  },
};
