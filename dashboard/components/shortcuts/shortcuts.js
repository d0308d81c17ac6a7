// The Review page's only keyboard listener. A key press has at most one name, and a name one action.
// No button on that page may use Streamlit's own `shortcut`, or one key press could do two things.

const REPEATABLE = ["+", "-", "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];
const TEXT_FIELDS = "input:not([type=range], [type=checkbox], [type=radio]), textarea, select";
const NON_LATIN_LETTER = /^(?!\p{Script=Latin})[\p{L}\p{M}]/u;

// The name is the character typed, whichever key typed it: on a Swiss keyboard Shift+1 is "+", and not "1".
function nameOf(event) {
  if (/^[a-z0-9]$/i.test(event.key)) return event.key.toUpperCase();
  if (["+", "="].includes(event.key)) return "+";
  if (event.key === "-") return "-";
  // The unshifted "é" of a French keyboard may have been meant as 2, but is not taken for it.
  if (/^(Digit|Numpad)[0-4]$/.test(event.code)) return "NotADigit";
  // A Greek or Russian layout has no Latin letters, so a letter there is named by its key's position.
  const byPosition = NON_LATIN_LETTER.test(event.key) && event.code.startsWith("Key") && event.key.length === 1;
  if (byPosition && !event.getModifierState("AltGraph")) return event.code.slice("Key".length);
  return event.key;
}

// `actions` returns the actions by name. While `textBox` returns an input, typing goes there, and only zooms and pans act.
// The listener ends with `signal`.
function listenForShortcuts(root, actions, textBox, signal) {
  function onKey(event) {
    const target = event.composedPath()[0];
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.isContentEditable || target.matches(TEXT_FIELDS) || document.querySelector("[role=dialog]")) return;
    const name = nameOf(event);
    const types = /^\S$/u.test(event.key) || ["Dead", "Process"].includes(event.key);
    if (types) event.stopPropagation(); // Otherwise Streamlit would take R and C as its own shortcuts.
    if (types && textBox() && !REPEATABLE.includes(name)) {
      textBox().focus(); // The browser then types into it.
    } else if (!event.repeat || REPEATABLE.includes(name)) {
      // A held key would otherwise sign visit after visit.
      actions()[name]?.(event);
    }
  }
  addEventListener("keydown", onKey, { capture: true, signal });

  // Streamlit cannot see into a component, so it would also take a letter that is typed in one of its fields.
  root.addEventListener("keydown", (event) => {
    if (!event.target.matches(TEXT_FIELDS)) return;
    event.stopPropagation();
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) event.target.blur();
  });
  // A control that kept the focus after a click would keep the keys, or be pressed again by Enter on the next visit.
  let byPointer = false;
  root.addEventListener("pointerdown", () => (byPointer = true));
  root.addEventListener("keydown", () => (byPointer = false), { capture: true });
  root.addEventListener("click", (event) => byPointer && event.target.closest("button")?.blur(), { capture: true });
  root.addEventListener("change", ({ target }) => byPointer && target.matches("select") && target.blur());
}
