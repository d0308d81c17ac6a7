// The layout of letters. letter.py describes the data, and wording.py chooses the words.

#let (ink, grey, faint) = (rgb("#1a222b"), rgb("#55606c"), rgb("#c9d1d9"))
#let (teal, red) = (rgb("#2b8fa3"), rgb("#b3261e"))

#set document(title: sys.inputs.title)
#set text(font: json(bytes(sys.inputs.fonts)), size: 10.5pt, fill: ink, ligatures: false)
#set par(spacing: 0.9em, leading: 0.62em)
// A very long word may break anywhere, so that it stays on the page.
#show regex("\\S{42,}"): word => word.text.clusters().join(sym.zws)

#let small(body) = text(size: 8pt, fill: grey, body)

#let details(pairs) = grid(
  columns: (35mm, 1fr),
  row-gutter: 0.75em,
  ..pairs.map(((label, value)) => (text(fill: grey, label), value)).flatten(),
)

#let histogram(row, ticks) = box(width: 100%, height: 17pt, {
  let upright(at, stroke) = place(dx: at * 100%, line(angle: 90deg, length: 17pt, stroke: stroke))
  for (at, _) in ticks { upright(at, 0.3pt + faint) }
  let width = 100% / row.bars.len()
  for (index, height) in row.bars.enumerate().filter(((_, height)) => height > 0) {
    place(bottom, dx: index * width, dy: -5pt, rect(width: width, height: height * 11pt, fill: teal))
  }
  let (low, high) = row.interval
  place(dx: low * 100%, dy: 14pt, line(length: (high - low) * 100%, stroke: 0.8pt + ink))
  place(dx: row.mean * 100% - 1.4pt, dy: 12.6pt, circle(radius: 1.4pt, fill: ink))
  if row.threshold != none { upright(row.threshold, 1pt + red) }
})

#let histograms(rows, ticks) = text(size: 7pt, grid(
  columns: (auto, 1fr, auto),
  column-gutter: 4pt,
  align: (horizon, top, horizon + right),
  ..rows.map(row => (row.label, histogram(row, ticks), row.value)).flatten(),
  none,
  box(width: 100%, height: 10pt, for (at, label) in ticks {
    place(dx: at * 100% - 15pt, dy: 3pt, box(width: 30pt, align(center, label)))
  }),
))

#let eye-columns(eyes, height, ticks: ()) = grid(
  columns: (1fr,) * eyes.len(),
  column-gutter: 6mm,
  row-gutter: 0.8em,
  ..eyes.map(eye => text(size: 11pt, strong(eye.title))),
  ..eyes.map(eye => if eye.picture == none {
    rect(width: 100%, height: height, stroke: 0.5pt + faint, align(center + horizon, small[No photograph]))
  } else {
    let picture = bytes(sys.inputs.at(eye.picture))
    block(fill: black, image(picture, width: 100%, height: height, fit: "contain", alt: eye.title))
  }),
  ..eyes.map(eye => {
    par(strong(eye.headline))
    par(eye.lines.join(linebreak()))
  }),
  ..eyes.map(eye => if eye.histograms.len() > 0 { histograms(eye.histograms, ticks) }),
)

#let first-page(letter, footnote) = {
  if letter.clinic != "" or letter.address.len() > 0 {
    grid(
      columns: (3fr, 2fr),
      column-gutter: 6mm,
      text(size: 15pt, strong(letter.clinic)), align(right, small(letter.address.join(linebreak()))),
    )
    line(length: 100%, stroke: 0.8pt + teal)
  }
  heading(text(size: 15pt, letter.title))
  v(0.4em)
  details(letter.patient)
  v(0.3em)
  block(width: 100%, inset: 10pt, radius: 3pt, stroke: if letter.pressing { 2pt + red } else { 0.8pt + grey }, {
    par(text(size: 13pt, strong(letter.action)))
    letter.advice.map(par).join()
  })
  v(0.3em)
  let crowded = letter.eyes.len() > 2 or letter.closing.flatten().sum(default: "").len() > 400
  block(breakable: false, eye-columns(letter.eyes, if crowded { 46mm } else { 72mm }))
  line(length: 100%, stroke: 0.5pt + faint)
  details(letter.closing)
  v(0.5em)
  par(small[#letter.small_print #footnote])
}

#let posteriors-page(posteriors) = {
  heading(text(size: 13pt)[What the model saw])
  v(0.4em)
  set text(size: 8.5pt)
  eye-columns(posteriors.eyes, 66mm, ticks: posteriors.ticks)
  par(small(posteriors.legend))
}

#for (letter, footnote) in json(bytes(sys.inputs.letters)) {
  set page(
    paper: "a4",
    margin: (x: 20mm, top: 20mm + 4mm * letter.marks.len(), bottom: 20mm),
    header: if letter.marks.len() > 0 {
      let marks = align(center, text(fill: red, strong(letter.marks.join(linebreak()))))
      rect(width: 100%, stroke: 1pt + red, marks)
    },
    footer: context small[#letter.footer.join(" · ") #h(1fr) Page #counter(page).display()],
  )
  counter(page).update(1)
  first-page(letter, footnote)
  if letter.posteriors != none {
    pagebreak()
    posteriors-page(letter.posteriors)
  }
}
