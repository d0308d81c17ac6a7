// Streamlit's sliders report only when they are released. These send a request as they are dragged,
// and wait for each answer before they send the next.

const SLIDERS = ["lesions", "noise", "blur", "darkness", "haze"];
const SWITCHES = ["dust", "profile"];
const CLICKER = { PageDown: 1, PageUp: -1 };
const TIMEOUT_SECONDS = 3;

export default function ({ parentElement, data, setStateValue }) {
  const $ = (id) => parentElement.querySelector(`#${id}`);
  const stage = $("stage");
  const { scene, request, steps, lesionPositions } = data;
  const unaltered = steps[0][1];
  const isNew = !stage.state;
  const state = (stage.state ??= { sequence: request.sequence, step: 0, chart: new PosteriorChart($, data.axis), marks: new Marks($) });
  const answered = () => state.sequence === request.sequence;

  function alterations() {
    const values = [...SLIDERS.map((id) => [id, $(id).valueAsNumber]), ...SWITCHES.map((id) => [id, $(id).checked])];
    return { ...Object.fromEntries(values), around: state.around };
  }

  function setAlterations(wanted) {
    for (const id of SLIDERS) $(id).value = wanted[id];
    for (const id of SWITCHES) $(id).checked = wanted[id];
    state.around = wanted.around;
  }

  function markStep() {
    const now = Object.entries(alterations());
    steps.forEach(([, wanted], index) => {
      const isOn = !$("picture").selectedIndex && now.every(([name, value]) => `${wanted[name]}` === `${value}`);
      $("steps").children[index].ariaPressed = isOn;
      if (isOn) state.step = index;
    });
  }

  function send() {
    markStep();
    state.changed = true;
    if (!answered() && !stage.classList.contains("late")) return;
    Object.assign(state, { sequence: state.sequence + 1, changed: false });
    state.timeout ??= setTimeout(() => stage.classList.add("late"), 1000 * TIMEOUT_SECONDS);
    const [picture, threshold] = [$("picture").value, $("threshold").valueAsNumber];
    setStateValue("request", { picture, alterations: alterations(), threshold, sequence: state.sequence });
  }

  function change() {
    state.chart.finishDrawing();
    send();
  }

  function goToStep(index) {
    if (!steps[index]) return;
    $("picture").selectedIndex = 0;
    setAlterations(steps[index][1]);
    change();
  }

  function putLesions(around) {
    state.around = around;
    if (!$("lesions").valueAsNumber) $("lesions").value = 0.5;
    change();
  }

  function showLayer(id, shown) {
    $(`show-${id}`).ariaPressed = shown;
    $(id).hidden = !shown;
  }

  if (`${state.names}` !== `${data.names}`) {
    const chosen = data.names.includes($("picture").value) ? $("picture").value : data.picture;
    $("picture").replaceChildren(...data.names.map((name) => new Option(name, name, false, name === chosen)));
    state.names = data.names;
  }
  if (isNew) {
    $("steps").append(...steps.map(([name]) => element("button", {}, name)));
    $("threshold").value = request.threshold;
    setAlterations(request.alterations);
    markStep();
    addEventListener("keydown", (event) => {
      if (!stage.isConnected || !CLICKER[event.key] || event.ctrlKey) return;
      event.preventDefault(); // Otherwise the key would also move the slider that has the focus.
      $("steps").children[state.step + CLICKER[event.key]]?.click();
    });
  }

  steps.forEach((_, index) => ($("steps").children[index].onclick = () => goToStep(index)));
  for (const id of [...SLIDERS, "threshold"]) $(id).oninput = change;
  $("dust").oninput = () => {
    $("profile").checked &&= $("dust").checked;
    change();
  };
  $("profile").oninput = () => {
    $("dust").checked ||= $("profile").checked;
    change();
  };
  $("picture").oninput = () => {
    setAlterations(unaltered); // What was painted on one eye must not pass for disease in the next.
    change();
  };
  $("again").onclick = () => state.chart.drawAgain();
  for (const id of ["map", "outlines"]) $(`show-${id}`).onclick = () => showLayer(id, $(id).hidden);
  $("move").onclick = () => {
    const now = lesionPositions.findIndex((one) => `${one}` === `${state.around}`);
    putLesions(lesionPositions[(now + 1) % lesionPositions.length]);
  };
  $("frame").onclick = ({ clientX, clientY }) => {
    const { x, y, width, height } = $("frame").getBoundingClientRect();
    const at = [(clientX - x) / width, (clientY - y) / height];
    if (Math.hypot(at[0] - 0.5, at[1] - 0.5) < 0.5) putLesions(at);
  };
  $("reset").onclick = () => {
    $("threshold").value = 0;
    for (const id of ["map", "outlines"]) showLayer(id, true);
    state.picture = null;
    goToStep(0);
  };

  stage.classList.toggle("unread", !scene.photograph);
  stage.classList.toggle("ungraded", !scene.draws);
  if (scene.photograph) $("photograph").src = scene.photograph;
  if (scene.map) $("map").src = scene.map;
  $("decision").dataset.colour = scene.colour;
  parentElement.querySelector("footer").textContent = data.footer;
  const texts = { headline: scene.headline, reason: scene.reason, simulated: scene.simulated, ...data.tradeoff };
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text ?? "";
  $("threshold").ariaValueText = data.tradeoff["threshold-value"];
  const controls = JSON.stringify({ picture: data.picture, alterations: request.alterations });
  state.marks.showOutlines(scene.hasOutlines && `${data.outlinesUrl}?${new URLSearchParams({ controls })}`);
  state.marks.showDust(scene.dust);
  state.chart.show(scene, data.axis);
  if (state.picture !== data.picture) state.chart.drawAgain();
  state.picture = data.picture;
  stage.dataset.sequence = request.sequence;

  if (state.sequence && !request.sequence) Object.assign(state, { sequence: 0, changed: true }); // The server has restarted.
  if (answered()) {
    state.timeout = clearTimeout(state.timeout);
    stage.classList.remove("late");
    if (state.changed) send();
  }
}
