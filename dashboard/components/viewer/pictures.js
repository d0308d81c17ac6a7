// Fetches what the viewer shows, once for each visit. The server forbids the browser's own cache, which would outlive a
// deleted patient, so switching photographs is instant only because they are held here.

class Pictures {
  #fetches = new Map();
  #arrived = new Map();
  #stop = new AbortController();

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

  forget() {
    this.#stop.abort();
    for (const { image } of this.#arrived.values()) if (image) URL.revokeObjectURL(image.src);
  }

  #get(url, read) {
    if (!this.#fetches.has(url)) this.#fetches.set(url, this.#fetch(url, read));
    return this.#arrived.get(url);
  }

  async #fetch(url, read) {
    try {
      const response = await fetch(url, { signal: this.#stop.signal });
      this.#arrived.set(url, response.ok ? await read(response) : { error: await response.text() });
    } catch {
      this.#arrived.set(url, { error: "The dashboard does not answer. Reload the page." });
    }
    if (!this.#stop.signal.aborted) this.onArrival();
  }
}
