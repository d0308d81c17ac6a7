// Draws what `describe_outlines` returns. Its lengths are shares of the photograph's width.
//
// A lesion that is small on the screen is enclosed in its kind's shape. A larger one is traced, and has that shape
// beside it. Doubtful ones are dashed. The lines are drawn wide, and then everything on or near a lesion is rubbed
// out, so that at no zoom does a line cover one.

const OUTLINE = { gap: 2.5, line: 1.2, tracedFrom: 7, symbol: 3.5, dash: [3, 2.5], doubtfulAlpha: 0.7 }; // In pixels of the screen.
const CORNERS = { square: [4, Math.PI / 4], diamond: [4, 0], triangle: [3, -Math.PI / 2], circle: [24, 0] };

// Returns the shape that just encloses a circle.
function shapeAround(shape, x, y, radius) {
  const [count, start] = CORNERS[shape];
  const reach = radius / Math.cos(Math.PI / count);
  const angles = Array.from({ length: count }, (_, corner) => start + (2 * Math.PI * corner) / count);
  return closedPath(angles.map((angle) => [x + reach * Math.cos(angle), y + reach * Math.sin(angle)]));
}

function closedPath(points) {
  const path = new Path2D();
  for (const point of points) path.lineTo(...point);
  path.closePath();
  return path;
}

// Clears the canvas, and returns its context, which then draws in pixels of the screen.
function clearedContext(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineJoin = "round";
  return context;
}

function strokeWithShadow(context, path, colour, width, dash = []) {
  context.setLineDash(dash);
  for (const [strokeStyle, lineWidth] of [["#0006", width + 1.5], [colour, width]]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke(path);
  }
}

// The photograph lies at `left` and `top` of the canvas, and is `width` pixels wide.
function drawOutlines(canvas, outlines, { left, top, width }) {
  const context = clearedContext(canvas);
  if (!outlines) return;
  const onScreen = ([x, y]) => [left + x * width, top + y * width];

  if (outlines.fovea) {
    const [x, y] = onScreen(outlines.fovea.centre);
    const ticks = new Path2D(`M${x - 14} ${y}h7m14 0h7M${x} ${y - 14}v7m0 14v7`);
    strokeWithShadow(context, ticks, "#fffc", 1);
    const ring = new Path2D();
    ring.arc(x, y, outlines.fovea.radius * width, 0, 2 * Math.PI);
    strokeWithShadow(context, ring, "#fffd", 1.3, [10, 8]);
  }
  if (outlines.disc) {
    const [x, y] = onScreen(outlines.disc.centre);
    const reach = 1.3 * outlines.disc.radius * width;
    const corners = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([h, v]) => `M${x + h * (reach - 8)} ${y + v * reach}h${8 * h}v${-8 * v}`);
    strokeWithShadow(context, new Path2D(corners.join("")), "#fff9", 1);
  }

  const clearings = outlines.lesions.map(({ kind, doubtful, centre, radius, outline }) => {
    const { shape, colour } = outlines.kinds[kind];
    const traced = radius * width >= OUTLINE.tracedFrom;
    const points = traced && outline.map(onScreen);
    const path = traced ? closedPath(points) : shapeAround(shape, ...onScreen(centre), radius * width + OUTLINE.gap);
    const margin = traced ? OUTLINE.gap : 0;
    context.globalAlpha = doubtful ? OUTLINE.doubtfulAlpha : 1;
    strokeWithShadow(context, path, colour, 2 * (margin + OUTLINE.line), doubtful ? OUTLINE.dash : []);
    if (traced) {
      const [x, y] = points.reduce((highest, point) => (point[1] < highest[1] ? point : highest));
      context.fillStyle = colour;
      context.fill(shapeAround(shape, x, y - margin - 2 * OUTLINE.symbol, 0.75 * OUTLINE.symbol));
    }
    return [path, margin];
  });

  Object.assign(context, { globalAlpha: 1, globalCompositeOperation: "destination-out", fillStyle: "black", strokeStyle: "black" });
  context.setLineDash([]);
  for (const [path, margin] of clearings) {
    context.fill(path);
    if (margin) Object.assign(context, { lineWidth: 2 * margin }).stroke(path);
  }
}

// Returns a kind's shape, for a legend.
function kindSymbol({ shape, colour }, doubtful = false) {
  const canvas = element("canvas", { className: "symbol", style: { width: "16px", height: "16px" } });
  const path = shapeAround(shape, 8, shape === "triangle" ? 10 : 8, shape === "triangle" ? 3.5 : 4.5);
  strokeWithShadow(clearedContext(canvas, 16, 16), path, colour, 1.5, doubtful ? OUTLINE.dash : []);
  return canvas;
}
