// Draws what `describe_histograms` returns: a row for each probability, on one log-odds axis.
// Every position is a share of the axis, from 0 to 1.

function drawHistograms(container, { rows, ticks }) {
  const at = (className, position, properties) =>
    element("span", { className, ...properties, style: { left: asPercent(position), ...properties?.style } });

  function plot({ counts, interval: [low, mean, high], threshold }) {
    const tallest = Math.max(...counts);
    const bars = counts.map((count) => element("i", { style: { height: asPercent(count / tallest) } }));
    return element(
      "div",
      { className: "plot" },
      ticks.map(([position]) => at("gridline", position)),
      element("div", { className: "bars" }, bars),
      at("interval", low, { style: { width: asPercent(high - low) } }),
      at("mean", mean),
      threshold && at("threshold", threshold.position, { title: threshold.label }),
    );
  }

  const lines = rows.map((row) =>
    element(
      "div",
      { className: row.likeliest ? "histogram likeliest" : "histogram", role: "img", ariaLabel: `${row.label}: ${row.text}` },
      element("span", { className: "name" }, row.label),
      plot(row),
      element("span", { className: "value" }, row.text),
    ),
  );
  const labels = ticks.map(([position, textContent]) => at("tick", position, { textContent }));
  container.classList.add("histograms");
  container.style.setProperty("--rows", rows.length);
  container.replaceChildren(...lines, rows.length ? element("div", { className: "axis" }, labels) : "");
}
