// Streamlit's sliders report only when they are released. These send a request as they are dragged,
// and wait for each answer before they send the next.

const SLIDERS = ["lesions", "noise", "blur", "darkness", "haze", "threshold"];
const DRAWING_SECONDS = 4;
const TIMEOUT_SECONDS = 3;

export default function ({ parentElement, data, setStateValue }) {
  const $ = (id) => parentElement.querySelector(`#${id}`);
  const stage = $("stage");
  const state = (stage.state ??= { around: data.lesionPositions[0], sequence: data.request.sequence ?? 0, picture: null, drawingSince: 0 });
  const { scene, axis, tradeoff } = data;
  const write = (texts) => Object.entries(texts).forEach(([id, text]) => ($(id).textContent = text ?? ""));
  const place = (element, at) => (element.style.left = `${100 * at}%`);

  const answered = () => state.sequence === (data.request.sequence ?? 0);

  function send() {
    state.changed = true;
    if (!answered() && !stage.classList.contains("late")) return;
    Object.assign(state, { sequence: state.sequence + 1, changed: false });
    state.timeout ??= setTimeout(() => stage.classList.add("late"), 1000 * TIMEOUT_SECONDS);
    const sliders = Object.fromEntries(SLIDERS.map((id) => [id, $(id).valueAsNumber]));
    setStateValue("request", { ...sliders, picture: $("picture").value, around: state.around, sequence: state.sequence });
  }

  // The first draws come slowly enough to be counted.
  function draw() {
    cancelAnimationFrame(state.frame);
    const draws = scene.draws ?? [];
    const elapsed = Math.min(1, (performance.now() - state.drawingSince) / 1000 / DRAWING_SECONDS);
    const shown = Math.ceil(draws.length * elapsed ** 3);
    const counts = Array(axis.bins).fill(0);
    for (const at of draws.slice(0, shown)) counts[Math.min(axis.bins - 1, Math.floor(at * axis.bins))] += 1;
    const tallest = Math.max(10, ...counts);
    counts.forEach((count, bin) => ($("bars").children[bin].style.height = `${(100 * count) / tallest}%`));
    write({ count: `Bayesian, ${shown} of ${draws.length} draws`, referable: elapsed < 1 ? "…" : `Referable: ${scene.referable}` });
    if (elapsed < 1) state.frame = requestAnimationFrame(draw);
  }

  function drawAgain() {
    state.drawingSince = matchMedia("(prefers-reduced-motion)").matches ? -Infinity : performance.now();
    draw();
  }

  function putLesions(around) {
    state.around = around;
    if (!$("lesions").valueAsNumber) $("lesions").value = 0.5;
    send();
  }

  function showMap(shown) {
    $("show-map").ariaPressed = shown;
    $("map").hidden = !shown;
  }

  if (`${state.names}` !== `${data.names}`) {
    const chosen = data.names.includes($("picture").value) ? $("picture").value : data.picture;
    $("picture").replaceChildren(...data.names.map((name) => new Option(name, name, false, name === chosen)));
    state.names = data.names;
  }
  if (!$("bars").children.length) {
    $("bars").append(...Array.from({ length: axis.bins }, () => document.createElement("div")));
    for (const [at, textContent] of axis.ticks) {
      place($("ticks").appendChild(Object.assign(document.createElement("span"), { textContent })), at);
    }
    for (const id of SLIDERS) $(id).value = data.request[id] ?? 0;
    state.around = data.request.around ?? state.around;
  }

  for (const id of [...SLIDERS, "picture"]) {
    $(id).oninput = () => {
      state.drawingSince = -Infinity;
      send();
    };
  }
  $("again").onclick = drawAgain;
  $("show-map").onclick = () => showMap($("map").hidden);
  $("move").onclick = () => {
    const now = data.lesionPositions.findIndex((one) => `${one}` === `${state.around}`);
    putLesions(data.lesionPositions[(now + 1) % data.lesionPositions.length]);
  };
  $("frame").onclick = ({ clientX, clientY }) => {
    const { x, y, width, height } = $("frame").getBoundingClientRect();
    const at = [(clientX - x) / width, (clientY - y) / height];
    if (Math.hypot(at[0] - 0.5, at[1] - 0.5) < 0.5) putLesions(at);
  };
  $("reset").onclick = () => {
    for (const id of SLIDERS) $(id).value = 0;
    $("picture").selectedIndex = 0;
    Object.assign(state, { around: data.lesionPositions[0], picture: null });
    showMap(true);
    send();
  };

  stage.classList.toggle("unread", !scene.photograph);
  stage.classList.toggle("ungraded", !scene.draws);
  if (scene.photograph) $("photograph").src = scene.photograph;
  $("decision").dataset.colour = scene.colour;
  $("simulated").hidden = !scene.simulated;
  parentElement.querySelector("footer").textContent = data.footer;
  write({ headline: scene.headline, reason: scene.reason, ...tradeoff });
  $("threshold").ariaValueText = tradeoff["threshold-value"];
  place($("review"), axis.review);
  place($("refer"), axis.refer);
  if (scene.draws) {
    $("map").src = scene.map;
    place($("diamond"), scene.deterministic.position);
    write({
      caption: scene.caption,
      "deterministic-answer": scene.deterministic.answer,
      "deterministic-decision": scene.deterministic.decision,
    });
  }
  if (state.picture === data.picture) draw();
  else drawAgain();
  state.picture = data.picture;
  stage.dataset.sequence = data.request.sequence ?? 0;

  if (state.sequence && !data.request.sequence) Object.assign(state, { sequence: 0, changed: true }); // The server has restarted.
  if (answered()) {
    state.timeout = clearTimeout(state.timeout);
    stage.classList.remove("late");
    if (state.changed) send();
  }
}
