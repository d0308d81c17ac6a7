// Lists a photograph's lesions: how many there are of each kind, and magnified crops of the most telling.

const LOOKING = "Looking for lesions…";

function lesionCounts(outlines) {
  if (!outlines) return [LOOKING];
  if (outlines.error) return [`No outlines can be drawn. ${outlines.error}`];
  const counts = outlines.counts.map(({ kind, text }) => element("span", {}, kindSymbol(outlines.kinds[kind]), text));
  return [...counts, element("span", { className: "quiet" }, outlines.legend)];
}

function lesionCrops(outlines, picture, onChoose) {
  if (!outlines?.crops || !picture?.image) return [];
  return outlines.crops.map(({ kind, doubtful, centre, side, label }, index) =>
    element(
      "button",
      { className: doubtful ? "doubtful" : "", title: label, ariaLabel: label, onclick: () => onChoose(index) },
      cropOf(picture, centre, side),
      kindSymbol(outlines.kinds[kind], doubtful),
    ),
  );
}
