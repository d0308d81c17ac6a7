// Marks lesions and dust on the photograph. Outlines take longer than a grade, so they are fetched only once the
// controls rest, one at a time, and are never left over a photograph that has changed.

const REST_SECONDS = 0.3;

class Marks {
  #$;
  #wanted;
  #timer;
  #fetching = false;
  #found = {};

  constructor($) {
    this.#$ = $;
    new ResizeObserver(() => this.#drawOutlines()).observe($("outlines"));
  }

  // Without a `url` there are no outlines.
  showOutlines(url) {
    this.#wanted = url;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#fetch(), 1000 * REST_SECONDS);
    this.#drawOutlines();
  }

  showDust(dust) {
    const $ = this.#$;
    const ring = ([x, y, radius]) => element("i", { style: { left: asPercent(x), top: asPercent(y), width: asPercent(2 * radius) } });
    $("specks").replaceChildren(...(dust?.specks ?? []).map(ring));
    $("camera").hidden = !dust;
    if (!dust) return;
    const [caption, closeUps] = $("camera").children;
    caption.textContent = dust.text;
    closeUps.replaceChildren(...dust.closeUps.map((src) => element("img", { src, alt: "The same speck in another photograph" })));
  }

  async #fetch() {
    const url = this.#wanted;
    if (!url || this.#fetching || url === this.#found.url) return;
    this.#fetching = true;
    const outlines = await fetch(url).then((response) => response.json()).catch(() => ({ error: "No outlines could be had." }));
    [this.#fetching, this.#found] = [false, { url, outlines }];
    this.showOutlines(this.#wanted);
  }

  #drawOutlines() {
    const canvas = this.#$("outlines");
    const outlines = this.#wanted && this.#wanted === this.#found.url ? this.#found.outlines : null;
    const { lesions, kinds, counts = [], legend, error } = outlines ?? {};
    drawOutlines(canvas, lesions && { lesions, kinds }, { left: 0, top: 0, width: canvas.clientWidth });
    canvas.dataset.lesions = lesions?.length ?? "";
    const lines = counts.map(({ kind, text }) => element("span", {}, kindSymbol(kinds[kind]), text));
    this.#$("lesion-counts").replaceChildren(...lines, ...[error ?? legend].filter(Boolean));
  }
}
