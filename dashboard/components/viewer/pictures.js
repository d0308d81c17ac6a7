// Fetches what the viewer shows, once for each visit. The server forbids the browser's own cache, which would outlive a
// deleted patient, so switching photographs is instant only because they are held here. The next visit's wait here too.

class Pictures {
  #fetches = new Map();
  #arrived = new Map();
  #stops = new Map();

  constructor(onArrival) {
    this.onArrival = onArrival;
  }

  // Each of these returns undefined until the answer has arrived, and `{ error }` if there is none.
  picture(url) {
    return this.#get(url, async (response) => {
      const image = element("img", { src: URL.createObjectURL(await response.blob()) });
      await image.decode();
      return { image, retina: JSON.parse(response.headers.get("X-Retina")) };
    });
  }

  json(url) {
    return this.#get(url, (response) => response.json());
  }

  async whenArrived(url) {
    await this.#fetches.get(url);
    return this.#arrived.get(url);
  }

  // Drops everything but the pictures at these addresses, and those too if they could not be fetched.
  forget(kept = []) {
    for (const [url, stop] of this.#stops) {
      const { image, error } = this.#arrived.get(url) ?? {};
      if (kept.includes(url) && !error) continue;
      stop.abort();
      if (image) URL.revokeObjectURL(image.src);
      for (const held of [this.#fetches, this.#arrived, this.#stops]) held.delete(url);
    }
  }

  #get(url, read) {
    if (!this.#fetches.has(url)) {
      this.#stops.set(url, new AbortController());
      this.#fetches.set(url, this.#fetch(url, read, this.#stops.get(url).signal));
    }
    return this.#arrived.get(url);
  }

  async #fetch(url, read, signal) {
    let answer;
    try {
      const response = await fetch(url, { signal });
      answer = response.ok ? await read(response) : { error: await response.text() };
    } catch {
      answer = { error: "The dashboard does not answer. Reload the page." };
    }
    if (signal.aborted) return void (answer.image && URL.revokeObjectURL(answer.image.src));
    this.#arrived.set(url, answer);
    this.onArrival();
  }
}
