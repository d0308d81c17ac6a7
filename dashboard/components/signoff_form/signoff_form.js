// The sign-off form. It holds no rule: it notes each choice, and the server replays them all and says what to draw.
// The entry is signed whole, because Streamlit merges quick key presses and may reorder them, so that "3 M S" could
// be signed without its M.

const FORM_KEYS = [..."01234UMXKPO"];
const NOT_A_DIGIT = "That key did not type a digit, so the grade is unchanged. Click a grade or type its digit, which may need Shift or Num Lock.";
const STILL_LOADING = "The photographs are still loading, so nothing was signed.";
const TYPED_AHEAD = "Keys that came before this visit was on the screen were ignored.";

class SignOffForm {
  #expanded = new Set();

  constructor(root, viewer, turns, send) {
    this.$ = (selector) => root.querySelector(selector);
    Object.assign(this, { viewer, turns, send });
    const steps = {
      NotADigit: () => this.#editing && this.#say(NOT_A_DIGIT, true),
      S: () => this.doubtfulKey || this.#sign(),
      A: () => this.doubtfulKey || this.#agree(),
      H: () => this.doubtfulKey || this.#signAsHealthy(),
      E: () => this.#amend(),
      Y: () => this.#keep(),
    };
    this.actions = Object.fromEntries(Object.entries(steps).map(([key, step]) => [key, this.#inTurn(step)]));
    for (const key of FORM_KEYS) {
      this.actions[key] = (event) => {
        const eye = viewer.eyeAskedFor;
        this.#inTurn(() => this.#press(key, eye))(event);
      };
    }
    // The focus cannot wait its turn, or the note's first letters would be taken for shortcuts.
    this.actions.T = (event) => {
      event.preventDefault();
      this.$("#note").focus();
    };
    this.#connect();
  }

  update(data) {
    const before = this.data;
    this.data = data;
    entries.forgetSigned(data.signedEntry);
    const [answered, changed] = [before?.answered !== data.answered, before?.version !== data.version];
    if (changed) Object.assign(this, { amending: false, doubtfulKey: false, changingDate: false, outdated: false });
    if (before?.cases[0] !== data.cases[0]) this.#expanded.clear();
    if (answered || changed) {
      this.hint = data.error || (this.hint === TYPED_AHEAD ? TYPED_AHEAD : "");
      this.turns.arrive();
    }

    const kept = entries.of(data.cases);
    // The choices are made again on a fresh start if the photographs or the model's answers have changed.
    const start = kept?.photographs === data.photographs ? kept.start : data.start;
    this.entry = { ...(kept ?? newEntry()), cases: data.cases, photographs: data.photographs, start };
    if (kept) entries.save(this.entry);
    if (!kept || changed) this.view = data.view;
    if (kept) this.turns.queue(() => this.#replay());
    this.draw();
    if (answered && data.needsNote) this.$("#note").focus();
  }

  // Sends an action that may open another visit.
  leave(name, details) {
    if (!this.send(name, details)) return;
    this.turns.leave();
    if (this.hint === TYPED_AHEAD) this.#say("");
  }

  get nameBox() {
    return this.$("#who").hidden ? null : this.$("#name");
  }

  get #editing() {
    return !this.data.signature || this.amending || Boolean(entries.of(this.data.cases));
  }

  // Returns a listener.
  #inTurn(step) {
    return (event) => this.turns.take(event, step, () => this.#say(TYPED_AHEAD, this.doubtfulKey));
  }

  // After L in a visit that has no left eye, a grade must not go to the right one.
  #press(key, side) {
    const eye = this.view.eyes.find((one) => one.eye === side);
    if (eye) return this.#choose(eye.keys[key]);
    if (this.#editing) this.#say(`No photograph here is of the ${side} eye, so that key did nothing. Choose a photograph (F), and then its grade.`, true);
  }

  async #choose(choice) {
    if (!this.#editing) return;
    if (choice.question === "grade") this.doubtfulKey = false;
    if (!this.doubtfulKey) this.hint = "";
    this.entry.choices.push(choice);
    entries.save(this.entry);
    await this.#replay();
  }

  async #replay() {
    const { version, url } = this.data;
    const { start, choices } = this.entry;
    const view = await fetch(url, { method: "POST", body: JSON.stringify({ start, choices }) })
      .then((response) => response.json())
      .catch(() => null);
    if (this.data.version !== version) return;
    if (view) this.view = view;
    else this.hint = "The dashboard does not answer. Your entry is kept; reload the page.";
    this.outdated = !view;
    this.draw();
  }

  #say(hint, doubtfulKey = false) {
    Object.assign(this, { hint, doubtfulKey });
    this.draw();
  }

  async #sign() {
    if (!this.#editing || !this.data.reviewer) return;
    if (this.outdated) return this.#replay(); // What is signed must be what is on the screen.
    if (!this.viewer.complete) return this.#say(STILL_LOADING);
    if (this.view.unanswered) {
      const { eye, text } = this.view.unanswered;
      const [question] = this.view.eyes.find((one) => one.eye === eye).open;
      this.viewer.chooseEye(eye);
      if (question === "maculopathy") this.viewer.chooseMacula();
      return this.#say(text);
    }
    this.$("#form").getRootNode().activeElement?.blur(); // Otherwise Enter or Space would press the button again, on the next visit.
    this.leave("sign", { ...this.entry, version: this.data.version });
  }

  #agree() {
    if (!this.#editing) return;
    if (!this.data.proposed) return this.#say("There is no answer of the model's to agree with. Grade each eye, and press S.");
    if (this.view.agrees || this.view.unanswered) return this.#sign();
    this.#say("Your entry differs from the model's answer. Press S to sign it.");
  }

  async #signAsHealthy() {
    if (!this.#editing) return;
    if (!this.data.mayBeHealthy || !this.view.healthy) return this.#say("This visit cannot be signed as healthy with one key. Grade each eye, and press S.");
    if (!this.viewer.complete) return this.#say(STILL_LOADING);
    const { version } = this.data;
    await this.#choose(this.view.healthy);
    if (this.data.version === version) await this.#sign();
  }

  #amend() {
    this.amending = Boolean(this.data.signature);
    this.draw();
  }

  #keep() {
    if (this.data.secondLook && !this.#editing && this.viewer.complete) this.leave("keep", { version: this.data.version });
  }

  #discard() {
    entries.remove(this.data.cases);
    Object.assign(this, { amending: false, doubtfulKey: false, outdated: false, hint: "" });
    this.update(this.data);
  }

  draw() {
    const { data, view, entry, $ } = this;
    const editing = this.#editing;
    const changed = Boolean(entries.of(data.cases));
    replaceKeepingFocus($("#eyes"), view.eyes.map((eye) => this.#eye(eye)));
    replaceKeepingFocus($("#outcome"), view.outcomes.map((option) => this.#option(option)));
    $("#form").dataset.colour = view.colour;
    $("#action").textContent = view.action;
    $("#due").hidden = !(editing && view.due && this.changingDate);
    $("#change-date").hidden = !(editing && view.due) || this.changingDate;
    if (!$("#due").matches(":focus")) Object.assign($("#due"), { value: view.due ?? "", min: view.earliest });
    Object.assign($("#note"), { hidden: !editing, maxLength: data.longestNote });
    if ($("#note").value !== entry.note) $("#note").value = entry.note;
    Object.assign($("#signature"), { hidden: editing, textContent: data.signature });
    Object.assign($("#hint"), { hidden: !this.hint, textContent: this.hint });

    const asksName = !data.reviewer && (editing || data.secondLook);
    $("#who").hidden = !asksName;
    $("#buttons").hidden = asksName;
    $("#name").maxLength = data.longestName;
    const beAgain = (name) => element("button", { onclick: () => this.send("name", { reviewer: name }) }, `I am ${name}`);
    replaceKeepingFocus($("#recent"), data.recentReviewers.map(beAgain));

    const agrees = editing && data.proposed && view.agrees;
    const shown = {
      discard: changed || this.amending,
      amend: !editing,
      keep: !editing && data.secondLook,
      healthy: editing && data.mayBeHealthy && view.healthy && !agrees,
      sign: editing,
      agree: editing && data.proposed && view.keeps,
    };
    for (const id in shown) $(`#${id}`).hidden = !shown[id];
    $("#discard").textContent = changed ? "Discard" : "Cancel";
    $("#agree").className = agrees ? "primary" : "";
    $("#sign").className = agrees || view.unanswered ? "" : "primary";
  }

  #eye({ eye, label, summary, grades, maculopathy, findings, rarer, notFundus, open }) {
    const { inView } = this.viewer;
    const group = (ariaLabel, options, question) => {
      const className = ["group", question && "one-of", open.includes(question) && "open"].filter(Boolean).join(" ");
      return element("div", { className, role: "group", ariaLabel }, options.map((one) => this.#option(one, eye)));
    };
    const pictures = notFundus.filter((option) => option.chosen || option.choice.value === inView.case);
    const others = [...rarer, ...pictures];
    const expanded = this.#expanded.has(eye) || others.some((option) => option.chosen);
    const expand = () => {
      this.#expanded[expanded ? "delete" : "add"](eye);
      this.draw();
    };
    return element(
      "div",
      { className: "eye", role: "group", ariaLabel: label, ariaCurrent: eye === inView.eye },
      element("p", { onclick: () => this.viewer.chooseEye(eye) }, element("strong", {}, label), element("span", { title: summary }, summary)),
      group("Grade", grades, "grade"),
      element(
        "div",
        { className: "row" },
        element("span", {}, "Maculopathy"),
        group("Maculopathy", maculopathy, "maculopathy"),
        group("Other findings", findings),
        element("button", { ariaExpanded: expanded, ariaLabel: "Other disease", title: "Other disease", onclick: expand }, expanded ? "−" : "+"),
      ),
      expanded && group("Other disease", others),
    );
  }

  #option({ label, key, title, chosen, choice }, eye) {
    const onclick = (event) => {
      if (eye !== undefined) this.viewer.chooseEye(eye);
      this.#inTurn(() => this.#choose(choice))(event);
    };
    return element("button", { ariaPressed: chosen, title: title ?? "", disabled: !this.#editing, onclick }, key && element("kbd", {}, key), key && " ", label);
  }

  #connect() {
    const { $ } = this;
    const steps = { sign: () => this.#sign(), agree: () => this.#agree(), healthy: () => this.#signAsHealthy(), discard: () => this.#discard() };
    for (const [id, step] of Object.entries(steps)) $(`#${id}`).onclick = this.#inTurn(step);
    $("#amend").onclick = this.actions.E;
    $("#keep").onclick = this.actions.Y;
    $("#note").oninput = ({ target }) => {
      this.entry.note = target.value;
      entries.save(this.entry);
      this.draw();
    };
    $("#note").onfocus = ({ target }) => (target.placeholder = "Note, which is printed on the letter. Enter ends it");
    $("#note").onblur = ({ target }) => (target.placeholder = "Note (T)");
    $("#due").onchange = (event) => {
      const { value, validity } = event.target;
      if (validity.valid) this.#inTurn(() => this.#choose({ question: "due", value: value || null }))(event);
    };
    $("#change-date").onclick = () => {
      this.changingDate = true;
      this.draw();
      $("#due").focus();
    };
    $("#due").onblur = () => this.turns.queue(() => this.draw());
    $("#name").onkeydown = ({ key, target, isComposing }) => {
      if (key !== "Enter" || isComposing || !target.value.trim()) return;
      this.send("name", { reviewer: target.value });
      target.value = "";
    };
  }
}
