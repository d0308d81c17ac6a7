// Streamlit's sliders answer only when they are let go. These ask as they are dragged, one question at a time.

const SLIDERS = ["lesions", "noise", "blur", "darkness", "haze", "threshold"];
const DRAWING_SECONDS = 4;
const PATIENCE_SECONDS = 3;

export default function ({ parentElement, data, setStateValue }) {
  const $ = (id) => parentElement.querySelector(`#${id}`);
  const stage = $("stage");
  const own = (stage.own ??= { around: data.places[0], turn: data.asked.turn ?? 0, picture: null, began: 0 });
  const { scene, axis, trade } = data;
  const write = (texts) => Object.entries(texts).forEach(([id, text]) => ($(id).textContent = text ?? ""));
  const place = (element, at) => (element.style.left = `${100 * at}%`);

  const answered = () => own.turn === (data.asked.turn ?? 0);

  function ask() {
    own.more = true;
    if (!answered() && !stage.classList.contains("late")) return;
    Object.assign(own, { turn: own.turn + 1, more: false });
    own.patience ??= setTimeout(() => stage.classList.add("late"), 1000 * PATIENCE_SECONDS);
    const sliders = Object.fromEntries(SLIDERS.map((id) => [id, $(id).valueAsNumber]));
    setStateValue("asked", { ...sliders, picture: $("picture").value, around: own.around, turn: own.turn });
  }

  // The first draws come slowly enough to be counted.
  function draw() {
    cancelAnimationFrame(own.frame);
    const draws = scene.draws ?? [];
    const along = Math.min(1, (performance.now() - own.began) / 1000 / DRAWING_SECONDS);
    const shown = Math.ceil(draws.length * along ** 3);
    const counts = Array(axis.bins).fill(0);
    for (const at of draws.slice(0, shown)) counts[Math.min(axis.bins - 1, Math.floor(at * axis.bins))] += 1;
    const tallest = Math.max(10, ...counts);
    counts.forEach((count, bin) => ($("bars").children[bin].style.height = `${(100 * count) / tallest}%`));
    write({ count: `Bayesian, ${shown} of ${draws.length} draws`, referable: along < 1 ? "…" : `Referable: ${scene.referable}` });
    if (along < 1) own.frame = requestAnimationFrame(draw);
  }

  function drawAgain() {
    own.began = matchMedia("(prefers-reduced-motion)").matches ? -Infinity : performance.now();
    draw();
  }

  function putLesions(around) {
    own.around = around;
    if (!$("lesions").valueAsNumber) $("lesions").value = 0.5;
    ask();
  }

  function showMap(shown) {
    $("show-map").ariaPressed = shown;
    $("map").hidden = !shown;
  }

  if (`${own.names}` !== `${data.names}`) {
    const chosen = data.names.includes($("picture").value) ? $("picture").value : data.picture;
    $("picture").replaceChildren(...data.names.map((name) => new Option(name, name, false, name === chosen)));
    own.names = data.names;
  }
  if (!$("bars").children.length) {
    $("bars").append(...Array.from({ length: axis.bins }, () => document.createElement("div")));
    for (const [at, textContent] of axis.ticks) {
      place($("ticks").appendChild(Object.assign(document.createElement("span"), { textContent })), at);
    }
    for (const id of SLIDERS) $(id).value = data.asked[id] ?? 0;
    own.around = data.asked.around ?? own.around;
  }

  for (const id of [...SLIDERS, "picture"]) {
    $(id).oninput = () => {
      own.began = -Infinity;
      ask();
    };
  }
  $("again").onclick = drawAgain;
  $("show-map").onclick = () => showMap($("map").hidden);
  $("move").onclick = () => {
    const now = data.places.findIndex((one) => `${one}` === `${own.around}`);
    putLesions(data.places[(now + 1) % data.places.length]);
  };
  $("frame").onclick = ({ clientX, clientY }) => {
    const { x, y, width, height } = $("frame").getBoundingClientRect();
    const at = [(clientX - x) / width, (clientY - y) / height];
    if (Math.hypot(at[0] - 0.5, at[1] - 0.5) < 0.5) putLesions(at);
  };
  $("reset").onclick = () => {
    for (const id of SLIDERS) $(id).value = 0;
    $("picture").selectedIndex = 0;
    Object.assign(own, { around: data.places[0], picture: null });
    showMap(true);
    ask();
  };

  stage.classList.toggle("unread", !scene.photograph);
  stage.classList.toggle("ungraded", !scene.draws);
  if (scene.photograph) $("photograph").src = scene.photograph;
  $("decision").dataset.colour = scene.colour;
  $("simulated").hidden = !scene.simulated;
  parentElement.querySelector("footer").textContent = [data.notice, data.credit].filter(Boolean).join(" ");
  const { threshold, ...counts } = trade;
  write({ headline: scene.headline, reason: scene.reason, from: threshold, ...counts });
  $("threshold").ariaValueText = threshold;
  place($("look"), axis.look);
  place($("refer"), axis.refer);
  if (scene.draws) {
    $("map").src = scene.map;
    place($("diamond"), scene.single.at);
    write({
      doubt: scene.trusted ? "Mean and 95% interval" : "Not to be trusted on this picture",
      single: scene.single.answer,
      gated: `With our gates and thresholds: ${scene.single.gated.toLowerCase()}`,
    });
  }
  if (own.picture === data.picture) draw();
  else drawAgain();
  own.picture = data.picture;
  stage.dataset.turn = data.asked.turn ?? 0;

  if (own.turn && !data.asked.turn) Object.assign(own, { turn: 0, more: true }); // The server has restarted.
  if (answered()) {
    own.patience = clearTimeout(own.patience);
    stage.classList.remove("late");
    if (own.more) ask();
  }
}
