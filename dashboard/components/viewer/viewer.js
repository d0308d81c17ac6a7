// Shows a visit's photographs: one large beside the others, all at once, or one beside the previous visit's.
// Nothing here waits for a run of the page. Pictures, maps and outlines are fetched when they are wanted.

// These choices last from visit to visit.
const viewing = { view: "colour", all: false, outlines: true, map: false, mapKind: "saliency", opacity: 40, dust: false };
const FITTED = { zoom: 1, x: 0, y: 0 };
const ZOOM_STEP = 1.5;
const LESION_ZOOM = 4;
const PANS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

const previewAt = (url) => `${url}/colour`;
const statusOf = (status) => status && element("span", { className: "status", dataset: { colour: status.colour } }, status.label);

class Viewer {
  // `onChoose` is told whenever another photograph comes into view.
  constructor(root, onChoose) {
    this.$ = (selector) => root.querySelector(selector);
    this.all = (selector) => [...root.querySelectorAll(selector)];
    this.onChoose = onChoose;
    this.pictures = new Pictures(() => this.#drawWithStrips());
    const views = this.all("[data-view]").map((button) => button.dataset.view);
    this.actions = {
      F: () => this.#chooseNext(this.data.photographs),
      R: () => this.chooseEye("right", true),
      L: () => this.chooseEye("left", true),
      W: () => this.#arrange({ all: this.comparing || !viewing.all }, false),
      C: () => this.#arrange({}, !this.comparing && this.data.previous.length > 0),
      V: () => this.#set({ view: views[(views.indexOf(viewing.view) + 1) % views.length] }),
      Q: () => this.#set({ outlines: !viewing.outlines }),
      G: () => this.#set({ map: !viewing.map }),
      D: () => this.#set({ dust: !viewing.dust }),
      J: () => this.#zoomToLesion(this.lesion + 1),
      Z: () => this.#toggleZoom(),
      "+": () => this.#zoomTo(this.camera.zoom * ZOOM_STEP),
      "-": () => this.#zoomTo(this.camera.zoom / ZOOM_STEP),
    };
    for (const [arrow, distance] of Object.entries(PANS)) {
      this.actions[arrow] = (event) => {
        if (![this.$("#panes"), document.body].includes(event.composedPath()[0])) return; // A slider or a tab needs its arrows.
        event.preventDefault();
        this.#pan(...distance);
      };
    }
    this.#connectTools();
    this.#connectPointer();
    new ResizeObserver(() => this.#draw()).observe(this.$("#panes"));
  }

  // Without its data, nothing makes it draw and so fetch again.
  end() {
    this.data = null;
    this.pictures.forget();
  }

  update(data) {
    const before = this.data;
    this.data = data;
    if (before?.visit !== data.visit) {
      this.pictures.forget(data.photographs.map((one) => previewAt(one.url)));
      Object.assign(this, { comparing: false, target: null, inView: null });
    }
    const kept = before?.first === data.first && data.photographs.find((one) => one.case === this.inView?.case);
    if (kept && JSON.stringify(before) === JSON.stringify(data)) return void (this.data = before);
    this.#choose(kept || data.photographs.find((one) => one.case === data.first), Boolean(kept));
  }

  // Whether each of the visit's photographs is on the screen, or has been reported missing.
  get complete() {
    return this.data.photographs.every((one) => !one.url || this.#preview(one));
  }

  // The next visit's pictures wait until this one's are on the screen.
  fetchUpcoming() {
    if (this.data && this.complete) for (const url of window.posteriorPoleUpcoming ?? []) this.pictures.picture(previewAt(url));
  }

  // `eyeAskedFor` is the eye in view, unless the one that was asked for has no photograph.
  chooseEye(eye, nextField = false) {
    this.eyeAskedFor = eye;
    if (nextField || this.inView.eye !== eye) this.#chooseNext(this.data.photographs.filter((one) => one.eye === eye));
  }

  // Shows the macula of the eye in view, if another of its photographs has it and this one does not.
  chooseMacula() {
    if (!this.inView.macula) this.#chooseNext(this.data.photographs.filter((one) => one.eye === this.inView.eye && one.macula));
  }

  #chooseNext(photographs) {
    if (photographs.length) this.#choose(photographs[(photographs.indexOf(this.inView) + 1) % photographs.length]);
  }

  #choose(photograph, keepCamera = false) {
    Object.assign(this, { inView: photograph, eyeAskedFor: photograph.eye, earlier: photograph.counterpart });
    if (!keepCamera) this.#resetCamera();
    this.#layOut();
    this.onChoose(photograph);
  }

  #resetCamera() {
    Object.assign(this, { camera: { ...FITTED }, full: false, lesion: -1 });
  }

  #set(changes) {
    Object.assign(viewing, changes);
    this.#drawWithStrips();
  }

  #arrange(changes, comparing) {
    Object.assign(viewing, changes);
    this.comparing = comparing;
    if (this.#showsAll) this.#resetCamera();
    this.#layOut();
  }

  get #showsAll() {
    return viewing.all && !this.comparing && this.data.photographs.length > 1;
  }

  #layOut() {
    const caption = ({ caption, warning, status }, ...more) =>
      element("p", { className: "caption" }, element("span", {}, caption), this.#showsAll && statusOf(status), warning && element("strong", {}, `⚠ ${warning}`), more);
    this.panes = (this.#showsAll ? this.data.photographs : [this.inView]).map((one) => new Pane(one, caption(one)));
    if (this.comparing) this.panes.push(this.#earlierPane(caption));
    for (const pane of this.panes) {
      if (this.#showsAll) pane.element.onclick = () => pane.photograph === this.inView || this.#choose(pane.photograph);
      pane.element.ariaCurrent = pane.photograph === this.inView;
    }
    this.$("#viewer").dataset.layout = this.comparing ? "compare" : this.#showsAll ? "all" : "one";
    this.$("#panes").style.setProperty("--across", Math.ceil(Math.sqrt(this.panes.length)));
    this.$("#panes").replaceChildren(...this.panes.map((pane) => pane.element));
    this.$("#target").replaceChildren(...(this.inView.map?.targets ?? []).map(([name, label]) => new Option(label, name)));
    this.#drawWithStrips();
  }

  #earlierPane(caption) {
    const { previous } = this.data;
    const photograph = previous[this.earlier] ?? { missing: "No earlier visit has a photograph of this eye.", caption: "Previous visit" };
    const choice = element("select", { ariaLabel: "Earlier photograph" }, previous.map((one) => new Option(one.label)));
    choice.selectedIndex = this.earlier ?? -1;
    choice.onchange = () => {
      this.earlier = choice.selectedIndex;
      this.#layOut();
    };
    return new Pane(photograph, caption(photograph, choice));
  }

  #preview(photograph) {
    return photograph.url && this.pictures.picture(previewAt(photograph.url));
  }

  // The colour view stands in until the chosen one has arrived.
  #viewOf(photograph) {
    return photograph.url && (this.pictures.picture(`${photograph.url}/${viewing.view}`) ?? this.#preview(photograph));
  }

  #outlines(photograph) {
    return photograph.outlines && this.pictures.json(photograph.outlines);
  }

  #drawWithStrips() {
    this.#draw();
    const thumbnails = this.data.photographs.map((one) => {
      const picture = this.#preview(one);
      return element(
        "button",
        { ariaCurrent: one === this.inView, title: one.caption, onclick: () => this.#choose(one), className: one.superseded ? "superseded" : "" },
        picture?.image ? thumbnailOf(picture) : element("span", { className: "crop" }),
        element("span", { className: "name" }, one.warning && "⚠ ", one.name),
        statusOf(one.status),
      );
    });
    replaceKeepingFocus(this.$("#filmstrip"), thumbnails);

    const outlines = this.#outlines(this.inView);
    this.$("#counts").replaceChildren(...(this.inView.outlines ? lesionCounts(outlines) : []));
    replaceKeepingFocus(this.$("#crops"), lesionCrops(outlines, this.#viewOf(this.inView), (index) => this.#zoomToLesion(index)));
    this.$("#crops").hidden = !this.inView.outlines;
    this.#markLesion();
    this.$("#viewer").dataset.shown = this.complete ? this.data.visit : "";
    this.$("#viewer").dataset.outlined = outlines?.lesions ? this.inView.case : "";
    this.fetchUpcoming();
  }

  #draw() {
    if (!this.data) return;
    const { inView } = this;
    const map = viewing.map && inView.map ? (this.#map(inView) ?? { legend: "Drawing the map…" }) : null;
    const dust = viewing.dust && inView.dust.rings.length > 0;
    this.$("#map-tools").hidden = !(viewing.map && inView.map);
    this.$("#legend").textContent = dust ? inView.dust.legend : (map?.error ?? map?.legend ?? "");
    for (const pane of this.panes) this.#drawPane(pane);

    const pressed = { all: this.#showsAll, compare: this.comparing, "show-outlines": viewing.outlines, "show-map": viewing.map, dust };
    const offered = {
      all: this.data.photographs.length > 1,
      compare: this.data.previous.length > 0,
      "show-outlines": inView.outlines,
      "show-map": inView.map,
      dust: inView.dust.rings.length > 0,
    };
    for (const id in pressed) Object.assign(this.$(`#${id}`), { ariaPressed: pressed[id], hidden: !offered[id] });
    for (const button of this.all("[data-view]")) button.ariaPressed = button.dataset.view === viewing.view;
    for (const button of this.all("[data-map]")) button.ariaPressed = button.dataset.map === viewing.mapKind;
    this.$("#dust").textContent = `Dust (${inView.dust.rings.length})`;
    this.$("#opacity").value = viewing.opacity;
    this.$("#target").value = this.target ?? inView.map?.target;
  }

  #drawPane(pane) {
    const { photograph } = pane;
    const followsCamera = !this.#showsAll || photograph === this.inView;
    const camera = followsCamera ? this.#alignedCamera(pane) : FITTED;
    let picture = this.#viewOf(photograph);
    pane.full ||= followsCamera && (this.full || (pane.picture && camera.zoom > Math.max(1, 1.05 * pane.pixelZoom)));
    if (picture && pane.full) picture = this.pictures.picture(`${photograph.url}/${viewing.view}?full`) ?? picture;
    const outlined = viewing.outlines && photograph.outlines && (photograph === this.inView || this.#showsAll);
    const outlines = outlined && this.#outlines(photograph);
    const lesion = photograph === this.inView && this.#outlines(photograph)?.crops?.[this.lesion];
    pane.show({
      picture,
      retina: this.#preview(photograph)?.retina,
      camera,
      map: viewing.map && photograph.map && this.#map(photograph),
      opacity: viewing.opacity / 100,
      dust: viewing.dust && photograph.dust?.rings.length > 0,
      outlines: outlines?.lesions && outlines,
      // Among others that are outlined, a photograph that is still waiting would look free of lesions.
      note: outlined && !outlines && this.#showsAll ? LOOKING : (lesion?.label ?? ""),
    });
  }

  // An eye never lies in quite the same place twice. As the zoom grows, the earlier photograph slides until the foveas meet.
  #alignedCamera(pane) {
    const own = this.#pane;
    if (pane === own || !own.picture || !pane.picture || !pane.photograph.fovea || !this.inView.fovea) return this.camera;
    const [here, there] = [own.foveaPosition, pane.foveaPosition];
    const { zoom, x, y } = this.camera;
    const share = Math.min(1, Math.max(0, zoom - 1));
    return { zoom, x: x + share * (there.x - here.x), y: y + share * (there.y - here.y) };
  }

  #map({ map }) {
    return this.pictures.json(`${map.url}&kind=${viewing.mapKind}&target=${this.target ?? map.target}`);
  }

  get #pane() {
    return this.panes.find((pane) => pane.photograph === this.inView);
  }

  #pan(dx, dy) {
    if (!this.#pane.picture) return;
    const retina = this.#pane.fittedRetina * this.camera.zoom;
    const clamp = (value) => Math.min(0.6, Math.max(-0.6, value));
    Object.assign(this.camera, { x: clamp(this.camera.x - dx / retina), y: clamp(this.camera.y - dy / retina) });
    this.#draw();
  }

  // The point `dx`, `dy` from the pane's centre stays where it is.
  #zoomTo(zoom, dx = 0, dy = 0) {
    if (!this.#pane.picture) return;
    zoom = Math.min(Math.max(8, 3 * this.#pane.pixelZoom), Math.max(0.5, zoom));
    const growth = zoom / this.camera.zoom - 1;
    this.camera.zoom = zoom;
    this.#pan(-dx * growth, -dy * growth);
  }

  #fit() {
    Object.assign(this, { camera: { ...FITTED }, lesion: -1 });
    this.#markLesion();
    this.#draw();
  }

  async #oneToOne(dx, dy) {
    const { camera } = this;
    this.full = true;
    this.#draw();
    await this.pictures.whenArrived(`${this.inView.url}/${viewing.view}?full`);
    if (this.camera === camera && this.#pane.picture) this.#zoomTo(this.#pane.pixelZoom, dx, dy);
  }

  #toggleZoom(...point) {
    return this.camera.zoom === 1 ? this.#oneToOne(...point) : this.#fit();
  }

  // After the last lesion, the whole retina is shown again.
  #zoomToLesion(index) {
    const crop = this.#outlines(this.inView)?.crops?.[index];
    if (!crop || !this.#pane.picture) return this.#fit();
    const zoom = Math.min(LESION_ZOOM, Math.max(1.5, this.#pane.fittedRetina / this.#pane.fittedWidth / crop.side));
    Object.assign(this, { camera: { zoom, ...this.#pane.positionOf(crop.centre) }, lesion: index });
    this.#markLesion();
    this.#draw();
  }

  #markLesion() {
    this.all("#crops button").forEach((button, index) => (button.ariaCurrent = index === this.lesion));
    this.$("#crops [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  #connectTools() {
    const keys = { all: "W", compare: "C", "show-outlines": "Q", "show-map": "G", dust: "D", in: "+", out: "-" };
    for (const [id, key] of Object.entries(keys)) this.$(`#${id}`).onclick = this.actions[key];
    this.$("#fit").onclick = () => this.#fit();
    this.$("#full").onclick = () => this.#oneToOne();
    for (const button of this.all("[data-view]")) button.onclick = () => this.#set({ view: button.dataset.view });
    for (const button of this.all("[data-map]")) button.onclick = () => this.#set({ mapKind: button.dataset.map });
    this.$("#opacity").oninput = ({ target }) => this.#set({ opacity: target.valueAsNumber });
    this.$("#target").onchange = ({ target }) => {
      this.target = target.value;
      this.#draw();
    };
  }

  #connectPointer() {
    const panes = this.$("#panes");
    const paneUnder = (event) => !event.target.closest("select") && event.target.closest(".pane");
    const fromCentre = (event) => {
      const box = paneUnder(event).getBoundingClientRect();
      return [event.clientX - box.left - box.width / 2, event.clientY - box.top - box.height / 2];
    };
    const movesCamera = (event) => paneUnder(event) && (!this.#showsAll || paneUnder(event) === this.#pane.element);
    panes.onwheel = (event) => {
      if (!movesCamera(event)) return;
      event.preventDefault();
      this.#zoomTo(this.camera.zoom * ZOOM_STEP ** -Math.max(-1, Math.min(1, event.deltaY / 100)), ...fromCentre(event));
    };
    panes.ondblclick = (event) => {
      if (this.#showsAll) this.#arrange({ all: false }, false);
      else if (paneUnder(event)) this.#toggleZoom(...fromCentre(event));
    };
    panes.onpointerdown = (event) => movesCamera(event) && paneUnder(event).setPointerCapture(event.pointerId);
    panes.onpointermove = (event) => event.target.hasPointerCapture(event.pointerId) && this.#pan(event.movementX, event.movementY);
  }
}
