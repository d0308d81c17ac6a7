// Takes key presses and clicks in turn, so that each sees what the one before it did, and none reaches another visit than
// that on which it was made.
//
// What is typed ahead of a visit is ignored up to the first pause. Otherwise a double tap would sign a visit unseen, and
// the end of "3 X S" would sign one without its 3.

const PAUSE_MS = 250;
const RESEND_MS = 3000;

class Turns {
  #steps = Promise.resolve();
  #leftAt = -Infinity;
  #hurriedAt = -Infinity;
  #arrivedAt = 0;

  // Calls `step`, or `ifAhead` if the event came too early for the visit that is now on the screen.
  take({ timeStamp }, step, ifAhead = () => {}) {
    const isAhead = () => this.#leaving || timeStamp < this.#arrivedAt || timeStamp - this.#hurriedAt < PAUSE_MS;
    this.queue(() => {
      if (!isAhead()) return step();
      this.#hurriedAt = Math.max(this.#hurriedAt, timeStamp);
      return ifAhead();
    });
  }

  // As `take`, for a step that records nothing and so needs no pause before it.
  takeAtOnce({ timeStamp }, step) {
    this.queue(() => this.#leaving || timeStamp < this.#arrivedAt || step());
  }

  queue(step) {
    this.#steps = this.#steps.then(step).catch(reportError);
  }

  // The server has been asked for something that may open another visit.
  leave() {
    this.#leftAt = this.#hurriedAt = performance.now();
  }

  arrive() {
    this.#leftAt = -Infinity;
    this.#arrivedAt = performance.now();
  }

  get #leaving() {
    return performance.now() - this.#leftAt < RESEND_MS;
  }
}
