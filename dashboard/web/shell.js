// Tell Streamlit where its server is. Otherwise, after a reload, it first looks under the page's own address.
window.__streamlit = { BACKEND_BASE_URL: new URL(".", location).href };

// While the demo is showing, the browser's Back and Forward buttons stay on it: a room may be watching, and
// the other pages name patients. This is done in the browser, since Back can start a new Streamlit session.
(() => {
  const demo = new URL("demo", location).pathname;
  const wasOnDemo = () => sessionStorage.getItem("last-page") === demo;
  const rememberPage = () => sessionStorage.setItem("last-page", location.pathname);

  for (const name of ["pushState", "replaceState"]) {
    const changeAddress = history[name].bind(history);
    history[name] = (...parameters) => {
      changeAddress(...parameters);
      rememberPage();
    };
  }

  // Back loaded this page afresh, and Streamlit has not yet read the address.
  if (wasOnDemo() && performance.getEntriesByType("navigation")[0].type === "back_forward") {
    history.replaceState(null, "", demo);
  }
  rememberPage();

  // Back changed only the address. Streamlit's own listener comes later, and must not hear of it.
  addEventListener("popstate", (event) => {
    if (wasOnDemo()) {
      event.stopImmediatePropagation();
      history.replaceState(null, "", demo);
    }
    rememberPage();
  });

  // Back restored this page, as it was drawn, from the browser's memory.
  addEventListener("pageshow", () => {
    if (wasOnDemo() && location.pathname !== demo) {
      document.body.style.display = "none";
      location.replace(demo);
    } else {
      rememberPage();
    }
  });
})();

// The sign-off form keeps an unsigned entry in the tab's storage. Every page says so, and closing the tab asks first.
(() => {
  const clinic = new URL(".", location).pathname; // The sample clinic's entries are not the real one's.
  const entries = () => Object.keys(sessionStorage).filter((name) => name.startsWith(`entry of ${clinic} `));
  const holdsEntry = () => entries().length > 0;
  const mark = () => document.documentElement.toggleAttribute("data-unsigned", holdsEntry());
  mark();
  addEventListener("entries", mark);
  addEventListener("beforeunload", (event) => holdsEntry() && event.preventDefault());
  addEventListener("submit", ({ target }) => {
    if (target.closest(".sample.inside")) for (const name of entries()) sessionStorage.removeItem(name);
  });
})();
