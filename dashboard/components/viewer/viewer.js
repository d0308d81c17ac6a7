// The photograph, with zoom, pan, views and maps. Only the choice of target goes back to the server.

const chosen = (window.posteriorPoleViewer ??= { view: "colour", map: "evidence", lastMap: "evidence", opacity: 40 });
const STEP = 1.5;
const PANS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

export default function ({ parentElement, data, setTriggerValue }) {
  const $ = (selector) => parentElement.querySelector(selector);
  const all = (selector) => [...parentElement.querySelectorAll(selector)];
  const [stage, canvas, photograph, map] = ["#stage", "#canvas", "#photograph", "#map"].map($);

  // `zoom` is 1 when the retina fills the stage; `x` and `y` are the point at its centre, as shares.
  const [left, top, right, bottom] = data.field;
  const fitted = { url: data.url, zoom: 1, x: (left + right) / 2, y: (top + bottom) / 2 };
  if (stage.camera?.url !== data.url) {
    stage.camera = { ...fitted };
    canvas.hidden = true; // One patient's eye must never stand beside another's answer.
    delete document.body.dataset.shown;
  }
  const camera = stage.camera;

  const aspect = data.width / data.height;
  const fitWidth = () => Math.min(stage.clientWidth / (right - left), (stage.clientHeight * aspect) / (bottom - top));

  function place() {
    const width = fitWidth() * camera.zoom;
    const height = width / aspect;
    Object.assign(canvas.style, {
      width: `${width}px`,
      height: `${height}px`,
      left: `${stage.clientWidth / 2 - camera.x * width}px`,
      top: `${stage.clientHeight / 2 - camera.y * height}px`,
    });
    camera.full ||= width * devicePixelRatio > data.width * 1.05 && (data.reduced || camera.zoom > 1);
    const url = `${data.url}/${chosen.view}${camera.full ? "?full" : ""}`;
    if (photograph.getAttribute("src") !== url) photograph.src = url;
  }

  function pan(dx, dy) {
    const share = (value) => Math.min(1, Math.max(0, value));
    camera.x = share(camera.x - dx / canvas.offsetWidth);
    camera.y = share(camera.y - dy / canvas.offsetHeight);
    place();
  }

  // The point `dx`, `dy` from the stage's centre stays where it is.
  function zoomTo(zoom, dx = 0, dy = 0) {
    if (canvas.hidden) return;
    zoom = Math.min(Math.max(8, (3 * photograph.naturalWidth) / fitWidth()), Math.max(0.5, zoom));
    const growth = zoom / camera.zoom - 1;
    camera.zoom = zoom;
    place();
    pan(-dx * growth, -dy * growth);
  }

  function fit() {
    Object.assign(camera, fitted);
    place();
  }

  async function oneToOne(dx, dy) {
    camera.full = true;
    place();
    await photograph.decode().catch(() => {});
    if (stage.camera === camera) zoomTo(photograph.naturalWidth / devicePixelRatio / fitWidth(), dx, dy);
  }

  function draw() {
    const layer = data.maps[chosen.map];
    for (const button of all("[data-view]")) button.ariaPressed = button.dataset.view === chosen.view;
    for (const button of all("[data-map]")) button.ariaPressed = button.dataset.map === chosen.map;
    $("#maps").hidden = !data.maps.evidence;
    $("#opacity").value = chosen.opacity;
    map.hidden = $("#legend").hidden = !layer;
    if (layer) Object.assign(map, { src: layer.picture, alt: layer.alt });
    $("#legend").textContent = layer?.legend ?? "";
    map.style.opacity = chosen.opacity / 100;
    place();
  }

  function choose(changes) {
    Object.assign(chosen, changes);
    if (chosen.map !== "none") chosen.lastMap = chosen.map;
    draw();
  }

  photograph.alt = data.alt;
  photograph.onload = photograph.onerror = ({ type }) => {
    canvas.hidden = type === "error";
    $("#trouble").hidden = !canvas.hidden;
    document.body.dataset.shown = data.url;
  };

  const fromCentre = (event) => {
    const box = stage.getBoundingClientRect();
    return [event.clientX - box.left - box.width / 2, event.clientY - box.top - box.height / 2];
  };
  const toggleZoom = (...point) => (camera.zoom === 1 ? oneToOne(...point) : fit());
  stage.onwheel = (event) => {
    event.preventDefault();
    zoomTo(camera.zoom * STEP ** -Math.max(-1, Math.min(1, event.deltaY / 100)), ...fromCentre(event));
  };
  stage.ondblclick = (event) => event.target.closest("button") || toggleZoom(...fromCentre(event));
  stage.onpointerdown = (event) => event.target.closest("button") || stage.setPointerCapture(event.pointerId);
  stage.onpointermove = (event) => stage.hasPointerCapture(event.pointerId) && pan(event.movementX, event.movementY);

  const views = all("[data-view]").map((button) => button.dataset.view);
  const keys = {
    "+": () => zoomTo(camera.zoom * STEP),
    "=": () => zoomTo(camera.zoom * STEP),
    "-": () => zoomTo(camera.zoom / STEP),
    z: toggleZoom,
    v: () => choose({ view: views[(views.indexOf(chosen.view) + 1) % views.length] }),
    g: () => choose({ map: chosen.map === "none" ? chosen.lastMap : "none" }),
  };
  document.onkeydown = (event) => {
    const from = event.composedPath()[0];
    if (!stage.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
    if (from.matches("input:not([type=range]), textarea, select, [contenteditable]")) return;
    if (event.key in PANS && [stage, document.body].includes(from)) {
      event.preventDefault();
      pan(...PANS[event.key]);
    }
    keys[event.key.toLowerCase()]?.();
  };

  $("#in").onclick = keys["+"];
  $("#out").onclick = keys["-"];
  $("#fit").onclick = fit;
  $("#full").onclick = () => oneToOne();
  for (const button of all("[data-view], [data-map]")) button.onclick = () => choose(button.dataset);
  $("#opacity").oninput = ({ target }) => choose({ opacity: target.valueAsNumber });

  const target = $("#target");
  if (target.length !== data.targets.length) {
    target.replaceChildren(...data.targets.map(([name, label]) => new Option(label, name)));
  }
  target.value = data.target;
  target.onkeydown = (event) => {
    event.stopPropagation(); // Or its letters would work the page's shortcuts.
    target.byKeyboard = true;
  };
  target.onpointerdown = () => (target.byKeyboard = false);
  target.onchange = () => {
    if (!target.byKeyboard) target.blur();
    choose({ map: chosen.lastMap });
    setTriggerValue("target", target.value);
  };

  stage.watcher?.disconnect();
  stage.watcher = new ResizeObserver(place);
  stage.watcher.observe(stage);
  draw();
}
