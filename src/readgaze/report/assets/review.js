// Selecting fixations and correcting them, by mouse or keyboard.
const review = byId("review");
const panels = [byId("recorded"), byId("corrected")];
const timeline = byId("timeline");
let scene = null;
// The selection runs from `anchor` to `cursor`, as places in scene.marks.
let [anchor, cursor] = [0, 0];

const selected = () => scene.marks.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1);
const isEditable = () => study.correctable && !scene.byWord && scene.layout.lines.length > 0;

function showTrial(trial) {
  scene = sceneOf(trial);
  anchor = cursor = Math.max(scene.marks.findIndex((mark) => mark.doubtful), 0);
  if (scene.marks.length) seenTrials.add(trials.start[trial]);
  storeReview();
  withStorage(() => sessionStorage.setItem(STORAGE_KEY, trial));
  scrollToTrial(trial);
  draw();
}

function stepTrial(step) {
  const next = listedTrials[listedTrials.indexOf(scene.trial) + step];
  if (next !== undefined) showTrial(next);
}

function redraw() {
  scene = sceneOf(scene.trial);
  draw();
}

function draw() {
  review.classList.toggle("read-only", !study.correctable);
  describeTrial();
  describeCorrections();
  arrangePanels();
  for (const panel of panels) drawPanel(panel, scene);
  drawTimeline(timeline, scene);
  drawTrialList(scene.trial);
  drawSelection();
}

// Side by side or one above the other, which only a wide text is better for. Once per scene.
function arrangePanels() {
  const view = scene.byWord ? "corrected" : byId("view").value;
  byId("view").hidden = scene.byWord;
  for (const panel of panels) panel.parentElement.hidden = view !== "both" && view !== panel.id;
  const { width, height } = rectangleOf(scene.frame);
  const { clientWidth, clientHeight } = byId("panels");
  byId("panels").classList.toggle("stacked", width / height > 1.25 * clientWidth / clientHeight);
  stretchToFill(scene, panels.find((panel) => !panel.parentElement.hidden));
}

function describeTrial() {
  const { trial, marks } = scene;
  const [quality, loss, error] = [trials.quality, trials.data_loss, trials.calibration_error].map((column) => column[trial]);
  const facts = [
    plural(marks.length, "fixation"),
    `${marks.filter((mark) => mark.excluded).length} excluded`,
    quality !== null && `${marks.filter((mark) => mark.doubtful).length} doubtful`,
    quality !== null && `quality ${percent(quality, 1)}`,
    loss !== null && `data loss ${percent(loss, 1)}`,
    error !== null && `calibration error ${error.toFixed(2)}°`,
    trials.eye_used[trial] && `eye: ${trials.eye_used[trial]}`,
  ];
  byId("trial-title").replaceChildren(
    "Reader ", html("bdi", {}, readerOf(trial)), `, trial ${trials.trial[trial]}, text `, html("bdi", {}, textOf(trial)),
  );
  byId("trial-facts").textContent = facts.filter(Boolean).join(" · ");
  byId("trial-flag").textContent = trials.flag[trial] ?? "";
  byId("corrected-caption").textContent = scene.byWord ? "By word, later fixations lower (no positions on the screen are known)" : "Corrected";
}

function describeCorrections() {
  const [all, fresh] = [correctedRows().length, editedRows().length];
  const sentences = [
    all > 0 && `${plural(all, "correction")} in all.`,
    fresh > 0 && `${plural(fresh, "edit")} not in these results yet: save, then run analyze again with --corrections corrections.csv.`,
    !storageWorks && "This browser is not keeping your edits: save before you leave.",
  ];
  byId("status").textContent = sentences.filter(Boolean).join(" ");
  byId("save").disabled = all + fresh === 0;
  byId("reset").disabled = fresh === 0;
  byId("undo").disabled = undoSteps.length === 0;
}

function describeSelection() {
  const [count, mark] = [scene.marks.length, scene.marks[cursor]];
  if (!mark) return "This trial has no fixations.";
  if (anchor !== cursor) return `Fixations ${Math.min(anchor, cursor) + 1} to ${Math.max(anchor, cursor) + 1} of ${count}`;
  const facts = [
    `Fixation ${cursor + 1} of ${count}`,
    Number.isFinite(mark.duration) && `${Math.round(mark.duration)} ms`,
    !scene.byWord && Number.isFinite(mark.line) && `line ${mark.line}`,
    mark.box && `“\u2068${mark.box.word}\u2069”`,
    mark.correction !== null ? "pinned" : Number.isFinite(mark.confidence) && `${percent(mark.confidence)} sure`,
    mark.excluded && `excluded: ${mark.excluded}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function drawSelection() {
  const marks = selected();
  for (const panel of panels) panel.querySelector(".halos").replaceChildren(...drawRings(panel, scene, marks, "halo"));
  filled(timeline.firstChild, { x: Math.min(anchor, cursor), width: marks.length }, []);
  highlightLine(scene.marks[cursor]?.line);
  byId("selection").textContent = describeSelection();
}

function select(place, extend = false) {
  cursor = clamp(place, 0, Math.max(scene.marks.length - 1, 0));
  if (!extend) anchor = cursor;
  drawSelection();
}

// A run stays on one line and ends at a sweep across half the text, so that two lines
// which were wrongly given the same number can be told apart.
function selectRun() {
  const { marks, layout } = scene;
  const sweep = (layout.extent.right - layout.extent.left) / 2;
  const joins = (i) =>
    marks[i] && marks[i + 1] && Object.is(marks[i].line, marks[i + 1].line) &&
    !(Math.abs(marks[i].recorded[0] - marks[i + 1].recorded[0]) > sweep);
  anchor = cursor;
  while (joins(anchor - 1)) anchor--;
  while (joins(cursor)) cursor++;
  drawSelection();
}

function selectNextDoubt() {
  const doubtful = range(0, scene.marks.length).filter((i) => scene.marks[i].doubtful);
  if (doubtful.length) select(doubtful.find((i) => i > Math.max(anchor, cursor)) ?? doubtful[0]);
}

// `choose` gives each selected mark its correction, or undefined to leave it.
function correctSelection(choose) {
  if (!isEditable()) return;
  const isPossible = (mark, correction) =>
    correction !== undefined && !(Number.isInteger(correction) && Number.isNaN(mark.recorded[0] + mark.recorded[1]));
  const choices = selected().map((mark) => [mark, choose(mark)]);
  correct(choices.filter((choice) => isPossible(...choice)).map(([mark, correction]) => [mark.row, correction]));
  redraw();
}

function nearestLine(y) {
  const distance = (line) => Math.abs(middleOf(line) - y);
  return scene.layout.lines.reduce((best, line) => (distance(line) < distance(best) ? line : best));
}

const hasLine = (number) => scene.layout.lines.some((line) => line.number === number);

function moveToLine(number) {
  if (hasLine(number)) correctSelection(() => number);
}

// A lone fixation without a line goes to the nearest one that way; within a run it stays out.
function moveByLines(step) {
  const { lines } = scene.layout;
  correctSelection((mark) => {
    const place = lines.findIndex((line) => line.number === mark.line);
    if (place >= 0) return lines[place + step]?.number;
    if (selected().some((other) => hasLine(other.line))) return undefined;
    const ahead = lines.filter((line) => step * (middleOf(line) - mark.recorded[1]) > 0);
    return (ahead.at(step > 0 ? 0 : -1) ?? nearestLine(mark.recorded[1])).number;
  });
}

// Two digits in quick succession name one line, and are one step to undo.
let typed = { digit: "", time: -Infinity };
function typeDigit(digit, time) {
  const number = Number(typed.digit + digit);
  const continues = time - typed.time < 800 && hasLine(number);
  if (continues && undoSteps.length > typed.steps) undoCorrection();
  typed = { digit, time: continues ? -Infinity : time, steps: undoSteps.length };
  moveToLine(continues ? number : Number(digit));
}

function undo() {
  const rows = undoCorrection();
  if (!rows.length) return;
  const trial = trialOf(rows[0]);
  if (trial !== scene.trial) showTrial(trial);
  const places = rows.filter((row) => trialOf(row) === trial).map((row) => row - trials.start[trial]);
  [anchor, cursor] = [quantile(places, 0), quantile(places, 1)];
  redraw();
}

function forgetEdits() {
  const rows = editedRows();
  if (!confirm(`Forget ${plural(rows.length, "edit")} in all trials?`)) return;
  correct(rows.map((row) => [row, pinOf(row)]));
  redraw();
}

function cycleView() {
  const view = byId("view");
  view.selectedIndex = (view.selectedIndex + 1) % view.length;
  redraw();
}

const actions = {
  "previous-trial": () => stepTrial(-1),
  "next-trial": () => stepTrial(1),
  "next-doubt": selectNextDoubt,
  "select-run": selectRun,
  "line-up": () => moveByLines(-1),
  "line-down": () => moveByLines(1),
  confirm: () => correctSelection((mark) => (hasLine(mark.line) ? mark.line : undefined)),
  discard: () => correctSelection(() => DISCARD),
  release: () => correctSelection(() => null),
  undo,
  reset: forgetEdits,
  save: saveCorrections,
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

const keys = {
  arrowleft: (event) => select(cursor - 1, event.shiftKey),
  arrowright: (event) => select(cursor + 1, event.shiftKey),
  home: (event) => select(0, event.shiftKey),
  end: (event) => select(Infinity, event.shiftKey),
  escape: () => select(cursor),
  arrowup: actions["line-up"],
  arrowdown: actions["line-down"],
  delete: actions.discard,
  backspace: actions.discard,
  c: actions.confirm,
  d: selectNextDoubt,
  n: actions["next-trial"],
  p: actions["previous-trial"],
  r: selectRun,
  s: () => byId("save").click(),
  u: actions.release,
  v: cycleView,
  z: undo,
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const { top, bottom } = review.getBoundingClientRect();
  if (top > innerHeight * 0.75 || bottom < innerHeight * 0.25) return;
  if (event.target.matches("input, select") || event.altKey) return;
  if ((event.ctrlKey || event.metaKey) && key !== "z" && key !== "s") return;
  // Someone who scrolls down the page with the arrow keys must not edit by accident.
  if (/^(arrow|home|end)/.test(key) && !review.contains(document.activeElement)) return;
  if (/^\d$/.test(key)) typeDigit(key, event.timeStamp);
  else if (Object.hasOwn(keys, key)) {
    typed.time = -Infinity;
    keys[key](event);
  } else return;
  event.preventDefault();
  review.focus({ preventScroll: true });
});

function pointOf(event, picture) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
}

function placeAt(panel, { x, y }) {
  const distances = scene.marks.map((mark) => {
    const spot = spotOf(scene, mark, panel);
    return spot ? Math.hypot(spot.cx - x, spot.cy - y) : Infinity;
  });
  const nearest = distances.reduce((a, b) => Math.min(a, b), Infinity);
  return nearest < 1.2 * scene.unit ? distances.indexOf(nearest) : null;
}

// Follows the pointer until it is released; `onEnd` learns whether the drag was cancelled.
function drag(event, onMove, onEnd = () => {}) {
  const listening = new AbortController();
  const options = { signal: listening.signal };
  event.currentTarget.setPointerCapture(event.pointerId);
  addEventListener("pointermove", onMove, options);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => (listening.abort(), onEnd(type === "pointercancel")), options);
  }
}

function pressPanel(event) {
  if (event.button !== 0) return;
  const panel = event.currentTarget;
  if (event.target.matches(".line-number")) return moveToLine(Number(event.target.dataset.line));
  const start = pointOf(event, panel);
  const place = placeAt(panel, start);
  if (place === null) return;
  const wasSelected = !event.shiftKey && selected().includes(scene.marks[place]);
  if (!wasSelected) select(place, event.shiftKey);
  let target = null;
  const ghosts = panel.querySelector(".drag");
  const follow = (move) => {
    if (!isEditable() || (target === null && Math.abs(move.clientY - event.clientY) < 5)) return;
    const { y } = pointOf(move, panel);
    target = nearestLine(y).number;
    highlightLine(target);
    ghosts.replaceChildren(...drawRings(panel, scene, selected(), "dragged", y - start.y));
  };
  drag(event, follow, (cancelled) => {
    ghosts.replaceChildren();
    if (target !== null && !cancelled) moveToLine(target);
    else if (wasSelected) select(place);
  });
}

for (const panel of panels) {
  panel.addEventListener("pointerdown", pressPanel);
  panel.addEventListener("dblclick", (event) => placeAt(panel, pointOf(event, panel)) !== null && selectRun());
}
timeline.addEventListener("pointerdown", (event) => {
  const placeOf = (pointer) => Math.floor(pointOf(pointer, timeline).x);
  select(placeOf(event), event.shiftKey);
  drag(event, (move) => select(placeOf(move), true));
});

trialList.addEventListener("scroll", () => drawTrialList(scene.trial));
trialList.addEventListener("click", (event) => {
  const row = event.target.closest(".trial");
  if (row) showTrial(Number(row.dataset.trial));
});
for (const id of ["trial-filter", "trial-order"]) {
  byId(id).addEventListener("input", () => {
    listTrials();
    drawTrialList(scene.trial);
  });
}
byId("trial-filter").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !listedTrials.length) return;
  showTrial(listedTrials[0]);
  review.focus({ preventScroll: true });
});
// Gives the keyboard back after a click on a button or a choice in a menu.
review.addEventListener("click", (event) => {
  if (event.detail > 0 && !event.target.closest("input, select")) review.focus({ preventScroll: true });
});
for (const id of ["view", "trial-order"]) {
  byId(id).addEventListener("change", () => {
    redraw();
    review.focus({ preventScroll: true });
  });
}
addEventListener("resize", redraw);
// The same report in a second tab must not write over this one's edits.
addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY) return;
  loadReview();
  redraw();
});

loadReview();
listTrials();
const lastTrial = withStorage(() => sessionStorage.getItem(STORAGE_KEY));
showTrial(allTrials[lastTrial] ?? listedTrials[0]);
