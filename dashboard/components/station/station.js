// Joins the viewer, the model's answer and the sign-off form. Choosing a photograph never goes to the server.

class Station {
  #ended = new AbortController();

  constructor(root) {
    this.$ = (selector) => root.querySelector(selector);
    const mayLeave = guardUnsavedDetails(this.#ended.signal);
    const send = (name, details) => {
      if (!mayLeave()) return false;
      this.setTriggerValue("action", { name, visit: this.data.viewer.visit, ...details });
      return true;
    };
    const turns = new Turns();
    const inTurn = (step) => (event) => turns.takeAtOnce(event, step);
    Object.assign(this, { send, inTurn });
    this.viewer = new Viewer(root, (photograph) => this.#follow(photograph));
    this.form = new SignOffForm(root, this.viewer, turns, send);

    const details = (open) => send("details", { case: open ? this.viewer.inView.case : null });
    const own = {
      N: inTurn(() => this.form.leave("next")),
      B: inTurn(() => this.data.canGoBack && this.form.leave("back")),
      I: inTurn(() => details(!this.data.details)),
      Escape: inTurn(() => this.data.details && details(false)),
      "?": () => this.$("#keys").togglePopover(),
    };
    for (const [id, key] of Object.entries({ next: "N", back: "B", more: "I" })) this.$(`#${id}`).onclick = own[key];
    this.$("#patient").onclick = inTurn(() => send("patient"));

    // Choosing a photograph cannot wait its turn, but it is no pause either.
    const looking = {};
    for (const key of "RLF") looking[key] = (event) => (this.viewer.actions[key](), turns.take(event, () => {}));

    // The details lie over the form, and nothing is signed that cannot be seen.
    const actions = () => ({ ...own, ...this.viewer.actions, ...looking, ...(this.data.details ? {} : this.form.actions) });
    listenForShortcuts(root, actions, () => !this.data.details && this.form.nameBox, this.#ended.signal);
    addEventListener("upcoming", () => this.viewer.fetchUpcoming(), { signal: this.#ended.signal });
    addEventListener("entries", () => this.#drawNotices(), { signal: this.#ended.signal });
  }

  update(data, setTriggerValue) {
    Object.assign(this, { data, setTriggerValue, updating: true });
    this.viewer.update(data.viewer);
    this.form.update(data.form);
    this.updating = false;

    const { $ } = this;
    $("#title").textContent = $("#title").title = data.title;
    $("#facts").textContent = data.facts.join(" · ");
    $("#position").textContent = data.position;
    $("#back").disabled = !data.canGoBack;
    $("#more").ariaExpanded = Boolean(data.details);
    $("#form").inert = Boolean(data.details);
    this.#drawNotices();
    this.#drawDecision();
    this.#drawPosteriors();
  }

  end() {
    this.#ended.abort();
    this.viewer.end();
  }

  #follow(photograph) {
    if (this.updating) return;
    this.#drawPosteriors();
    this.form.draw();
    if (this.data.details) this.send("details", { case: photograph.case });
  }

  #drawNotices() {
    const notices = this.data.notices.map(({ colour, title, text }) => element("p", { role: "alert", dataset: { colour } }, element("strong", {}, title), " ", text));
    const left = entries.all().filter((entry) => !entry.cases.some((id) => this.data.form.cases.includes(id)));
    if (left.length) {
      const { cases } = left.at(-1);
      const text = left.length > 1 ? `Your entries for ${left.length} other visits are kept.` : "Your entry for another visit is kept.";
      const button = (label, onclick) => element("button", { onclick }, label);
      const buttons = [button("Return to it", this.inTurn(() => this.form.leave("open", { case: cases[0] }))), button("Discard it", () => entries.remove(cases))];
      notices.push(element("p", { role: "status", dataset: { colour: "yellow" } }, element("strong", {}, "Not signed:"), " ", text, buttons));
    }
    replaceKeepingFocus(this.$("#notices"), notices);
  }

  #drawDecision() {
    const { colour, label, headline, details } = this.data.decision;
    this.$("#decision").dataset.colour = colour;
    this.$("#decision").replaceChildren(
      element("h2", {}, element("strong", {}, label), " ", headline),
      element("ul", {}, details.map((detail) => element("li", {}, detail))),
    );
    const { lastVisit } = this.data;
    this.$("#last-visit").replaceChildren(...(lastVisit ? [element("strong", {}, lastVisit.title), " ", lastVisit.text] : []));
  }

  #drawPosteriors() {
    const posteriors = this.data.posteriors[this.viewer.inView.case];
    this.$("#in-view").replaceChildren(...(posteriors ? [element("strong", {}, posteriors.title), element("span", { className: "quiet" }, posteriors.text)] : []));
    this.$("#remark").textContent = posteriors?.remark ?? "";
    this.$("#marks").hidden = !posteriors;
    this.$("#histograms").title = this.data.histogramLegend;
    drawHistograms(this.$("#histograms"), posteriors?.histograms ?? { rows: [], ticks: [] });
  }
}

// Streamlit calls this after every run of the page, and the function that it returns when the page is left.
export default function ({ parentElement, data, setTriggerValue }) {
  const head = parentElement.querySelector("#head");
  head.station ??= new Station(parentElement);
  head.station.update(data, setTriggerValue);
  return () => head.station.end();
}
