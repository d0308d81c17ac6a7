// Shows the photograph with zoom, pan, views, saliency maps and dust rings. Only the map's target goes back to the server.

const chosen = (window.posteriorPoleViewer ??= { view: "colour", map: "saliency", lastMap: "saliency", opacity: 40, dust: false });
const STEP = 1.5;
const PANS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

export default function ({ parentElement, data, setTriggerValue }) {
  const $ = (selector) => parentElement.querySelector(selector);
  const all = (selector) => [...parentElement.querySelectorAll(selector)];
  const [stage, canvas, photograph, map] = ["#stage", "#canvas", "#photograph", "#map"].map($);

  // `zoom` is 1 when the retina fills the stage; `x` and `y` are the point at its centre, from 0 to 1.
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
    camera.full ||= width * devicePixelRatio > data.width * 1.05 && (data.downscaled || camera.zoom > 1);
    const url = `${data.url}/${chosen.view}${camera.full ? "?full" : ""}`;
    if (photograph.getAttribute("src") !== url) photograph.src = url;
  }

  function pan(dx, dy) {
    const clamp = (value) => Math.min(1, Math.max(0, value));
    camera.x = clamp(camera.x - dx / canvas.offsetWidth);
    camera.y = clamp(camera.y - dy / canvas.offsetHeight);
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
    $("#maps").hidden = !data.maps.saliency;
    $("#opacity").value = chosen.opacity;
    map.hidden = !layer;
    if (layer) Object.assign(map, { src: layer.picture, alt: layer.alt });
    const ringed = chosen.dust && data.dust.rings.length > 0;
    $("#rings").hidden = !ringed;
    $("#dust").ariaPressed = ringed;
    $("#legend").textContent = ringed ? data.dust.legend : (layer?.legend ?? "");
    $("#legend").hidden = !$("#legend").textContent;
    map.style.opacity = chosen.opacity / 100;
    place();
  }

  function choose(changes) {
    Object.assign(chosen, changes);
    if (chosen.map !== "none") chosen.lastMap = chosen.map;
    draw();
  }

  // A ring is wider than its speck, so that it hides nothing. The radius is a share of the longer side.
  function ring([x, y, radius]) {
    const element = document.createElement("div");
    const width = (4 * radius) / Math.min(1, aspect);
    Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%`, width: `${100 * width}%` });
    return element;
  }

  $("#rings").replaceChildren(...data.dust.rings.map(ring));
  $("#dust").textContent = `Dust (${data.dust.rings.length})`;
  $("#dust").hidden = data.dust.rings.length === 0;

  photograph.alt = data.alt;
  photograph.onload = photograph.onerror = ({ type }) => {
    canvas.hidden = type === "error";
    $("#error").hidden = !canvas.hidden;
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
  const actions = {
    "+": () => zoomTo(camera.zoom * STEP),
    "-": () => zoomTo(camera.zoom / STEP),
    Z: () => toggleZoom(),
    V: () => choose({ view: views[(views.indexOf(chosen.view) + 1) % views.length] }),
    G: () => choose({ map: chosen.map === "none" ? chosen.lastMap : "none" }),
    D: () => choose({ dust: !chosen.dust }),
  };
  for (const [arrow, distance] of Object.entries(PANS)) {
    actions[arrow] = (event) => {
      if (![stage, document.body].includes(event.composedPath()[0])) return; // A slider or a tab needs its arrows.
      event.preventDefault();
      pan(...distance);
    };
  }
  (window.shortcuts ??= {}).viewer = { element: stage, actions };

  $("#in").onclick = actions["+"];
  $("#out").onclick = actions["-"];
  $("#dust").onclick = actions.D;
  $("#fit").onclick = fit;
  $("#full").onclick = () => oneToOne();
  for (const button of all("[data-view], [data-map]")) button.onclick = () => choose(button.dataset);
  $("#opacity").oninput = ({ target }) => choose({ opacity: target.valueAsNumber });

  const target = $("#target");
  if ([...target.options].map(({ value }) => value).join() !== data.targets.map(([name]) => name).join()) {
    target.replaceChildren(...data.targets.map(([name, label]) => new Option(label, name)));
  }
  target.value = data.target;
  target.onkeydown = (event) => {
    event.stopPropagation(); // Otherwise Streamlit would take an R as its own shortcut.
    target.byKeyboard = true;
  };
  target.onpointerdown = () => (target.byKeyboard = false);
  target.onchange = () => {
    if (!target.byKeyboard) target.blur();
    choose({ map: chosen.lastMap });
    setTriggerValue("target", target.value);
  };

  stage.resizeObserver?.disconnect();
  stage.resizeObserver = new ResizeObserver(place);
  stage.resizeObserver.observe(stage);
  draw();
}
