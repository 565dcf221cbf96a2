// Each text, shaded by skip rate and reading time. All texts share one scale per measure.
const textChoice = byId("text-choice");
const shadings = study.shadings.map(({ column, label, isShare }) => {
  const values = words[column];
  const [lightest, darkest] = isShare ? [0, 1] : [quantile(values, 0.02), quantile(values, 0.98)];
  const format = isShare ? percent : (time) => `${time.toFixed(0)} ms`;
  return { label, values, lightest, darkest, format };
});

function drawShaded(layout, { label, values, lightest, darkest, format }) {
  const cells = layout.boxes.map((box) => {
    const value = values[box.row];
    const shade = clamp((value - lightest) / (darkest - lightest || 1), 0, 1);
    const look = Number.isNaN(value) ? { class: "missing" } : { "fill-opacity": shade };
    const hint = `${box.word}: ${Number.isNaN(value) ? "no data" : format(value)}`;
    return svg("rect", { ...rectangleOf(box), ...look }, svg("title", {}, hint));
  });
  const legend = [format(lightest), " ", html("span", { class: "ramp" }), " ", format(darkest)];
  const picture = svg("svg", { viewBox: viewBoxOf(layout.extent) }, [...cells, drawWords(layout)]);
  // Keeps a short text from being blown up to the page's width.
  picture.style.maxWidth = `${(20 * (layout.extent.right - layout.extent.left)) / layout.fontSize}px`;
  return html("figure", {}, [
    html("figcaption", {}, [html("strong", {}, label), html("span", { class: "legend" }, legend)]),
    picture,
  ]);
}

function showText(text) {
  textChoice.selectedIndex = text;
  const layout = layoutOf(text);
  const readers =
    quantile(
      layout.boxes.map((box) => words.readers[box.row]),
      1,
    ) || 0;
  const flagged = trials.flag.filter((flag, trial) => flag && trials.text[trial] === text).length;
  const facts = [
    plural(texts.size[text], "word"),
    plural(readers, "reader"),
    flagged && plural(flagged, "flagged trial"),
  ];
  byId("text-facts").textContent = facts.filter(Boolean).join(" · ");
  const figures = layout.boxes.length ? shadings.map((shading) => drawShaded(layout, shading)) : [];
  byId("shaded-texts").replaceChildren(...figures);
}

const stepText = (step) =>
  showText(clamp(textChoice.selectedIndex + step, 0, texts.label.length - 1));

for (const label of texts.label) textChoice.append(new Option(label));
textChoice.addEventListener("change", () => stepText(0));
byId("previous-text").addEventListener("click", () => stepText(-1));
byId("next-text").addEventListener("click", () => stepText(1));
if (texts.label.length) showText(0);
