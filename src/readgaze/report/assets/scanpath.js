// Draws one trial: its two panels and its timeline.
const hueOf = (line) => (Number.isFinite(line) ? `hue-${line % 4}` : "hue-none");

// What the page shows of each fixation of a trial, with the edits applied.
function marksOf(trial, layout) {
  const rows = range(trials.start[trial], trials.start[trial] + trials.size[trial]);
  const byWord = !layout.onScreen || !rows.some((row) => Number.isFinite(fixations.x[row]));
  const marks = rows.map((row) => {
    const mark = {
      row,
      recorded: [fixations.x[row], fixations.y[row]],
      corrected: [fixations.x_corrected[row], fixations.y_corrected[row]],
      duration: fixations.duration[row],
      line: fixations.line[row],
      box: layout.byIndex.get(fixations.word_index[row]),
      confidence: fixations.confidence[row],
      stray: fixations.p_stray[row],
      excluded: study.reasons[fixations.reason[row]] ?? null,
      correction: correctionOf(row),
    };
    if (Number.isNaN(mark.corrected[0] + mark.corrected[1])) mark.corrected = mark.recorded;
    mark.locked =
      Number.isNaN(mark.recorded[0] + mark.recorded[1]) ||
      (Number.isNaN(mark.line) &&
        mark.excluded !== null &&
        !study.openReasons.includes(mark.excluded));
    if (isEdited(row)) applyEdit(mark, layout);
    mark.likelyStray = mark.correction === null && !mark.excluded && mark.stray >= 0.5;
    mark.doubtful =
      mark.likelyStray || (mark.correction === null && mark.confidence < study.doubtfulBelow);
    return mark;
  });
  if (byWord) placeOnWords(marks);
  return { marks, byWord };
}

function applyEdit(mark, layout) {
  const line = layout.lines.find(({ number }) => number === mark.correction);
  if (line?.number !== mark.line) mark.box = undefined;
  mark.line = line?.number ?? NaN;
  mark.corrected = line ? [mark.corrected[0], middleOf(line)] : mark.recorded;
  mark.excluded = mark.correction === DISCARD ? study.discardedReason : null;
  mark.confidence = NaN;
}

// Without coordinates, a word's fixations stand side by side over it, and later ones lower.
function placeOnWords(marks) {
  for (const mark of marks) {
    const { box } = mark;
    mark.corrected = [NaN, NaN];
    if (!box) continue;
    const visits = marks.filter((other) => other.box === box);
    const share = (visits.indexOf(mark) + 1) / (visits.length + 1);
    const depth = 0.1 + (0.8 * (mark.row - marks[0].row)) / marks.length;
    mark.line = box.line;
    mark.corrected = [
      box.left + share * (box.right - box.left),
      box.top + depth * (box.bottom - box.top),
    ];
  }
}

// The text, the middle half of the gaze, and what else lies near. The rest is drawn at the edge.
function frameOf(layout, points, unit) {
  function reach(edge, axis, sign) {
    const gaze = points.map((point) => sign * point[axis]);
    const core = quantile([sign * layout.extent[edge], quantile(gaze, 0.75)], 1) || 0;
    return sign * (clamp(quantile(gaze, 0.98), core, core + 4 * unit) || core);
  }
  return {
    left: reach("left", 0, -1) - 3 * unit,
    right: reach("right", 0, 1) + unit,
    top: reach("top", 1, -1) - 1.5 * unit,
    bottom: reach("bottom", 1, 1) + 1.5 * unit,
  };
}

function sceneOf(trial) {
  const layout = layoutOf(trials.text[trial]);
  const { marks, byWord } = marksOf(trial, layout);
  const unit = layout.fontSize || 20;
  const frame = frameOf(layout, byWord ? [] : marks.map((mark) => mark.recorded), unit);
  return { trial, layout, marks, byWord, unit, frame };
}

// Spreads the lines apart to fill a panel, since height is what a reviewer has to judge.
function stretchToFill({ layout, marks, frame }, panel) {
  const { width, height } = rectangleOf(frame);
  const stretch = clamp((panel.clientHeight / panel.clientWidth) * (width / height) || 1, 1, 2.5);
  for (const box of [frame, ...layout.boxes, ...layout.lines]) {
    box.top *= stretch;
    box.bottom *= stretch;
  }
  for (const mark of marks) {
    for (const name of ["recorded", "corrected"])
      mark[name] = [mark[name][0], mark[name][1] * stretch];
  }
}

function spotOf({ frame, unit }, mark, panel) {
  const [x, y] = mark[panel.id];
  if (Number.isNaN(x + y)) return null;
  return {
    cx: clamp(x, frame.left + unit / 2, frame.right - unit / 2),
    cy: clamp(y, frame.top + unit / 2, frame.bottom - unit / 2),
    r: unit * clamp(Math.sqrt(mark.duration || 0) / 36, 0.25, 0.9),
  };
}

function classesOf(mark) {
  const states = {
    excluded: mark.excluded,
    doubtful: mark.doubtful,
    pinned: mark.correction !== null,
  };
  return [hueOf(mark.line), ...Object.keys(states).filter((name) => states[name])].join(" ");
}

function drawPanel(panel, scene) {
  const { layout, frame, unit } = scene;
  const placed = scene.marks
    .map((mark) => ({ mark, spot: spotOf(scene, mark, panel) }))
    .filter(({ spot }) => spot);
  const path = placed.filter(({ mark }) => panel.id === "recorded" || !mark.excluded);
  const saccades = path.slice(1).map(({ mark, spot }, i) => {
    const from = path[i];
    const look = from.mark.line === mark.line ? hueOf(mark.line) : "between-lines";
    return svg("line", {
      class: `saccade ${look}`,
      x1: from.spot.cx,
      y1: from.spot.cy,
      x2: spot.cx,
      y2: spot.cy,
    });
  });
  const dots = placed.map(({ mark, spot }) =>
    svg("circle", { class: `fixation ${classesOf(mark)}`, ...spot }),
  );
  const lines = layout.lines.flatMap((line) => {
    const [hue, data] = [hueOf(line.number), { "data-line": line.number }];
    const band = rectangleOf({ ...line, left: frame.left, right: frame.right });
    const place = { x: frame.left + unit, y: middleOf(line), "font-size": 0.9 * unit };
    return [
      svg("rect", { class: `line-band ${hue}`, ...band, ...data }),
      svg("text", { class: `line-number ${hue}`, ...place, ...data }, String(line.number)),
    ];
  });
  panel.setAttribute("viewBox", viewBoxOf(frame));
  panel.replaceChildren(
    svg("g", {}, lines),
    svg("g", { class: "halos" }),
    drawWords(layout),
    svg("g", {}, saccades),
    svg("g", {}, dots),
    svg("g", { class: "drag" }),
  );
}

function drawTimeline(timeline, { marks }) {
  const ticks = marks.map((mark, i) => {
    // The root lets a doubt of a few percent show.
    const height =
      0.25 + 0.75 * Math.sqrt(mark.likelyStray ? mark.stray : 1 - mark.confidence || 0);
    return svg("rect", {
      class: `tick ${classesOf(mark)}`,
      x: i + 0.1,
      y: 1 - height,
      width: 0.8,
      height,
    });
  });
  timeline.setAttribute("viewBox", `0 0 ${marks.length || 1} 1`);
  timeline.replaceChildren(svg("g", {}, ticks), svg("rect", { class: "halo", height: 1 }));
}

function drawRings(panel, scene, marks, look, shift = 0) {
  const spots = marks.map((mark) => spotOf(scene, mark, panel)).filter(Boolean);
  return spots.map(({ cx, cy, r }) =>
    svg("circle", { class: look, cx, cy: cy + shift, r: r + 0.25 * scene.unit }),
  );
}

function highlightLine(number) {
  for (const band of document.querySelectorAll(".line-band")) {
    band.classList.toggle("target", Number(band.dataset.line) === number);
  }
}
