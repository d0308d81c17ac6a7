// Draws the posterior of referable retinopathy, draw by draw, and those of the five grades and cataract.

const DRAWING_SECONDS = 4;

class PosteriorChart {
  #$;
  #scene;
  #frame;
  #since = -Infinity;

  constructor($, { bins, ticks }) {
    this.#$ = $;
    for (const id of ["bars", "undamaged"]) $(id).append(...Array.from({ length: bins }, () => element("div")));
    $("ticks").append(...ticks.map(([at, text]) => element("span", { style: { left: asPercent(at) } }, text)));
  }

  show(scene, axis) {
    const $ = this.#$;
    this.#scene = scene;
    if (!scene.draws) return;
    const { deterministic, interval: [low, high] } = scene;
    const places = { review: axis.review, refer: axis.refer, diamond: deterministic.position, interval: low };
    for (const [id, at] of Object.entries(places)) $(id).style.left = asPercent(at);
    $("interval").style.width = asPercent(high - low);
    $("caption").textContent = scene.caption;
    $("deterministic-answer").textContent = deterministic.answer;
    $("deterministic-decision").textContent = deterministic.decision;
    $("undamaged-text").textContent = scene.undamaged?.text ?? "";
    this.#fill($("undamaged"), scene.undamaged?.draws ?? []);
    drawHistograms($("classes"), scene.histograms);
    $("classes").querySelectorAll(".plot").forEach((plot, row) => {
      plot.append(element("span", { className: "diamond", style: { left: asPercent(deterministic.rows[row]) } }, "◆"));
    });
    this.#draw();
  }

  drawAgain() {
    if (!matchMedia("(prefers-reduced-motion)").matches) this.#since = performance.now();
    this.#draw();
  }

  finishDrawing() {
    this.#since = -Infinity;
  }

  // The first draws come slowly enough to be counted.
  #draw() {
    cancelAnimationFrame(this.#frame);
    const [$, { draws = [], referable }] = [this.#$, this.#scene];
    const elapsed = Math.min(1, (performance.now() - this.#since) / 1000 / DRAWING_SECONDS);
    const shown = Math.ceil(draws.length * elapsed ** 3);
    this.#fill($("bars"), draws.slice(0, shown));
    $("count").textContent = `Bayesian, ${shown} of ${draws.length} draws`;
    $("referable").textContent = elapsed < 1 ? "…" : `Referable: ${referable}`;
    $("interval").hidden = elapsed < 1;
    if (elapsed < 1) this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #fill({ children: bars }, draws) {
    const counts = Array(bars.length).fill(0);
    for (const at of draws) counts[Math.min(bars.length - 1, Math.floor(at * bars.length))] += 1;
    const tallest = Math.max(10, ...counts);
    counts.forEach((count, bin) => (bars[bin].style.height = asPercent((0.94 * count) / tallest)));
  }
}
