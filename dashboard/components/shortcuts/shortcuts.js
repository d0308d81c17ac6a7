// The Review page's only keyboard listener. A key press has at most one name, and a name one action.
// A component registers its actions as `window.shortcuts[component] = { element, actions }`.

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

export default function ({ parentElement, data }) {
  function actionFor(name) {
    const button = Object.hasOwn(data.buttons, name) && document.querySelector(`[class*=st-key-${data.buttons[name]}] button`);
    if (button) return () => button.click();
    const components = Object.values(window.shortcuts ?? {}).filter(({ element }) => element.isConnected);
    return components.find(({ actions }) => Object.hasOwn(actions, name))?.actions[name];
  }

  window.onkeydown = (event) => {
    const target = event.composedPath()[0];
    if (!parentElement.isConnected || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.isContentEditable || target.matches(TEXT_FIELDS) || document.querySelector("[role=dialog]")) return;
    const name = nameOf(event);
    const types = /^\S$/u.test(event.key) || ["Dead", "Process"].includes(event.key);
    if (data.nameBox && types && !REPEATABLE.includes(name)) {
      document.querySelector(`.st-key-${data.nameBox} input`)?.focus(); // The browser then types into it.
    } else if (!event.repeat || REPEATABLE.includes(name)) {
      // A held key would otherwise sign case after case.
      actionFor(name)?.(event);
    }
  };
}
