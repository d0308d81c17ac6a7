// Shows one photograph through a camera, `{ zoom, x, y }`. At zoom 1 the retina fills the pane. `x` and `y` say how far the
// pane's centre is from the retina's, in widths of the retina, so panes that share a camera show the same part of the eye
// whichever cameras took their photographs.

class Pane {
  constructor(photograph, caption) {
    this.photograph = photograph;
    this.image = element("img", { className: "photograph", draggable: false, alt: photograph.alt });
    this.map = element("img", { className: "map", draggable: false, hidden: true });
    this.rings = element("div", { className: "rings", hidden: true });
    this.sheet = element("div", { className: "sheet" }, this.image, this.map, this.rings);
    this.canvas = element("canvas", { className: "outlines" });
    this.message = element("p", { className: "message" });
    this.note = element("span", { className: "note" });
    caption.append(this.note);
    this.tip = element("p", { className: "tip" });
    this.element = element("div", { className: "pane" }, this.sheet, this.canvas, this.message, caption, this.tip);
    this.element.onpointermove = (event) => this.#nameLesionUnder(event);
    this.element.onpointerleave = () => this.tip.replaceChildren();
  }

  // `picture` and `map` come from `Pictures`, and may not have arrived.
  show({ picture, retina, map, opacity, dust, outlines, camera, note }) {
    this.outlines = outlines;
    this.note.textContent = note;
    this.tip.replaceChildren();
    this.message.textContent = this.photograph.missing ?? picture?.error ?? "";
    if (picture?.image && retina && picture.image !== this.picture?.image) {
      this.picture = { image: picture.image, retina };
      this.image.src = picture.image.src;
    }
    this.sheet.hidden = !this.picture;
    if (!this.picture) return;

    this.map.hidden = !map?.picture;
    if (map?.picture && this.map.src !== map.picture) Object.assign(this.map, { src: map.picture, alt: map.alt });
    this.map.style.opacity = opacity;
    this.rings.hidden = !dust;
    if (dust && !this.rings.hasChildNodes()) this.rings.append(...this.photograph.dust.rings.map((ring) => this.#ring(ring)));

    const width = this.fittedWidth * camera.zoom;
    const { x, y, across } = this.#retina;
    const left = this.element.clientWidth / 2 - (x + camera.x * across) * width;
    const top = this.element.clientHeight / 2 - (y + camera.y * across) * width;
    Object.assign(this.sheet.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${width / this.#aspect}px` });
    drawOutlines(this.canvas, outlines, { left, top, width });
  }

  // The photograph's width on the screen at zoom 1.
  get fittedWidth() {
    const { across, down } = this.#retina;
    return Math.min(this.element.clientWidth / across, this.element.clientHeight / down);
  }

  // The retina's width on the screen at zoom 1.
  get fittedRetina() {
    return this.fittedWidth * this.#retina.across;
  }

  // The zoom at which a pixel of the picture is a pixel of the screen.
  get pixelZoom() {
    return this.picture.image.naturalWidth / devicePixelRatio / this.fittedWidth;
  }

  // Returns the camera's position for a point that is given in shares of the photograph's width.
  positionOf([x, y]) {
    const retina = this.#retina;
    return { x: (x - retina.x) / retina.across, y: (y - retina.y) / retina.across };
  }

  // The fovea is given in shares of the photograph's width and of its height.
  get foveaPosition() {
    const [x, y] = this.photograph.fovea;
    return this.positionOf([x, y / this.#aspect]);
  }

  get #aspect() {
    return this.picture.image.naturalWidth / this.picture.image.naturalHeight;
  }

  // The retina's centre and size, in shares of the photograph's width.
  get #retina() {
    const [left, top, right, bottom] = this.picture.retina;
    return { x: (left + right) / 2, y: (top + bottom) / 2 / this.#aspect, across: right - left, down: (bottom - top) / this.#aspect };
  }

  // The name stands at the foot of the pane, where it does not hide the lesion.
  #nameLesionUnder({ clientX, clientY }) {
    const { left, top, width } = this.sheet.getBoundingClientRect();
    const distance = ({ centre: [x, y] }) => Math.hypot(left + x * width - clientX, top + y * width - clientY);
    const near = (this.outlines?.lesions ?? []).filter((lesion) => distance(lesion) <= lesion.radius * width + 2 * OUTLINE.gap);
    const [smallest] = near.sort((one, other) => one.radius - other.radius);
    this.tip.textContent = smallest?.label ?? "";
  }

  // A ring is wider than its speck, so that it hides nothing. The radius is a share of the longer side.
  #ring([x, y, radius]) {
    const width = (4 * radius) / Math.min(1, this.#aspect);
    return element("div", { style: { left: asPercent(x), top: asPercent(y), width: asPercent(width) } });
  }
}

// Returns a tile that is filled by a square part of a picture. The lengths are shares of the picture's width.
function cropOf({ image }, [x, y], side) {
  const style = { width: asPercent(1 / side), left: asPercent(0.5 - x / side), top: asPercent(0.5 - y / side) };
  return element("span", { className: "crop" }, element("img", { src: image.src, alt: "", draggable: false, style }));
}

function thumbnailOf(picture) {
  const [left, top, right, bottom] = picture.retina;
  const height = picture.image.naturalHeight / picture.image.naturalWidth;
  return cropOf(picture, [(left + right) / 2, (height * (top + bottom)) / 2], Math.max(right - left, height * (bottom - top)));
}
