// Sends one file at a time, and the server stores each before it answers. Streamlit's own uploader
// would hold them all in memory until the last arrives, and lose them when the page changes.

// The state is kept on the window, so that sending goes on while the clinician is on another page.
const sending = (window.posteriorPoleSending ??= {
  queue: Promise.resolve(),
  done: 0,
  total: 0,
  failures: [],
  draw() {},
  sent() {},
});

window.onbeforeunload = (event) => {
  if (sending.done < sending.total) event.preventDefault();
};

const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
const today = () => new Date(Date.now() - 60000 * new Date().getTimezoneOffset()).toISOString().slice(0, 10);
const serverIsUp = () => fetch("_stcore/health").then((response) => response.ok, () => false);

async function post(batch, total, name, file, data) {
  const headers = { "X-Batch": batch, "X-Total": total, "X-Name": encodeURIComponent(name.toWellFormed()), "X-Size": file.size };
  headers["X-Day"] = today(); // The server's clock may keep another time zone, as in Docker.
  for (let tries = 0; tries < 3; tries += 1) {
    const body = file.size > data.largest ? null : file;
    const response = await fetch(data.url, { method: "POST", headers, body }).catch(() => null);
    if (response?.ok) return;
    if (response?.status === 403) throw new Error("the dashboard needs its secret again; reload the page");
    if (response) throw new Error(await response.text());
    while (!(await serverIsUp())) await pause(2); // Waiting here means that a restart loses nothing.
  }
  throw new Error("the browser cannot read it");
}

function send(files, data) {
  if (sending.done === sending.total) Object.assign(sending, { done: 0, total: 0, failures: [] });
  if (files.length > data.most) {
    sending.failures.push(data.tooMany);
    return sending.draw();
  }
  sending.total += files.length;
  const batch = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  files.sort(([first], [second]) => first.localeCompare(second, undefined, { numeric: true }));
  for (const [name, open] of files) {
    sending.queue = sending.queue.then(async () => {
      try {
        await post(batch, files.length, name, await open(), data);
      } catch (error) {
        sending.failures.push(`${name}: ${error.message}`);
      }
      sending.done += 1;
      sending.draw();
    });
  }
  sending.queue.then(() => sending.sent());
  sending.draw();
}

// Returns a name and an opening function for each file. A folder that cannot be listed becomes a failure.
async function walk(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [[name, () => new Promise((...settle) => entry.file(...settle))]];
  const [reader, found] = [entry.createReader(), []];
  try {
    for (;;) {
      // The browser gives at most 100 entries in one call.
      const entries = await new Promise((...settle) => reader.readEntries(...settle));
      if (!entries.length) return found;
      found.push(...(await Promise.all(entries.map(walk))).flat());
    }
  } catch (error) {
    return [...found, [name, () => Promise.reject(error)]];
  }
}

// The model takes seconds to load, so the server is warned at the first sign that somebody is at this page.
let warned = -Infinity;
function warn(url) {
  if (!url || performance.now() - warned < 10_000) return;
  warned = performance.now();
  fetch(url, { method: "POST" }).catch(() => {});
}

const nameAndOpener = (file) => [file.webkitRelativePath || file.name, () => file];

export default function ({ parentElement, data, setTriggerValue }) {
  const $ = (selector) => parentElement.querySelector(selector);
  const zone = $("#zone");
  zone.classList.toggle("tall", data.tall);
  $("#zone strong").textContent = data.title;
  $(".hint").textContent = data.hint;
  sending.sent = () => zone.isConnected && setTriggerValue("sent", true);
  window.onpointermove = window.onkeyup = window.ondragenter = () => void (zone.isConnected && warn(data.expected));
  warn(data.expected);

  for (const kind of ["files", "folder"]) {
    const input = $(`#${kind}`);
    $(`#choose-${kind}`).onclick = () => input.click();
    input.onchange = () => {
      send([...input.files].map(nameAndOpener), data);
      input.value = "";
    };
  }

  // The whole window accepts a drop, because after a near miss the browser would open the picture instead.
  window.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  window.ondragleave = () => zone.classList.remove("over");
  window.ondrop = async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (!zone.isConnected) return;
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const lists = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? walk(entry) : [nameAndOpener(item.getAsFile())];
    });
    send((await Promise.all(lists)).flat(), data);
  };

  sending.draw = () => {
    $("#sending").hidden = sending.done === sending.total;
    Object.assign($("progress"), { max: sending.total || 1, value: sending.done });
    $("#sending span").textContent = `Stored ${sending.done} of ${sending.total}. Keep this tab open.`;
    $("#failures").hidden = !sending.failures.length;
    const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
    $("ul").replaceChildren(...sending.failures.map(item));
  };
  sending.draw();
}
