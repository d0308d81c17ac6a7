// Streamlit keeps a form's edits only while the form is on the screen, so this asks before those of a photograph's
// details are left behind. It returns a function that says whether they may be.

const DETAILS_FORM = ".st-key-details [data-testid=stForm]";
const LEAVES_DETAILS = ".st-key-details button, [data-testid=stSidebar] :is(a, button)";

function guardUnsavedDetails(signal) {
  const before = new WeakMap();
  const contents = (form) =>
    [...form.querySelectorAll("input, [role=radio], [role=spinbutton]")]
      .filter((field) => !field.closest("[class*=st-key-reviewer-]"))
      .map((field) => [field.value, field.checked, field.ariaChecked, field.ariaValueNow])
      .join();
  const edited = (form = document.querySelector(DETAILS_FORM)) => before.has(form) && before.get(form) !== contents(form);
  function mayLeave() {
    if (!edited()) return true;
    return confirm("The changes to this photograph's details are not saved. Discard them?") && before.delete(document.querySelector(DETAILS_FORM));
  }
  const on = (type, listener) => addEventListener(type, listener, { capture: true, signal });

  function onUse({ type, key, target }) {
    const form = target.closest?.(DETAILS_FORM);
    const submits = type === "click" ? target.closest?.("[data-testid=stFormSubmitButton]") : key === "Enter" && target.matches("input");
    if (form && (submits || !before.has(form))) before.set(form, contents(form));
  }
  for (const type of ["pointerdown", "focusin", "keydown", "click"]) on(type, onUse);

  function onPress(event) {
    if (event.target.closest?.(DETAILS_FORM) || !event.target.closest?.(LEAVES_DETAILS)) return;
    // Streamlit's tabs follow a click that was refused with one of their own, which needs no second question.
    if (event.isTrusted ? mayLeave() : !edited()) return;
    event.preventDefault();
    event.stopPropagation();
  }
  on("click", onPress);
  on("keydown", (event) => ["Enter", " "].includes(event.key) && onPress(event));
  const onBack = (event) => event.navigationType === "traverse" && event.cancelable && !mayLeave() && event.preventDefault();
  window.navigation?.addEventListener("navigate", onBack, { signal });
  on("beforeunload", (event) => edited() && event.preventDefault());
  return mayLeave;
}
