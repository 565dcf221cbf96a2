// The trial on show, the selection within it, and what can be done to that.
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
  anchor = cursor = Math.max(
    scene.marks.findIndex((mark) => mark.doubtful),
    0,
  );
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
  byId("panels").classList.toggle("stacked", width / height > (1.25 * clientWidth) / clientHeight);
  stretchToFill(
    scene,
    panels.find((panel) => !panel.parentElement.hidden),
  );
}

function drawSelection() {
  const marks = selected();
  for (const panel of panels)
    panel.querySelector(".halos").replaceChildren(...drawRings(panel, scene, marks, "halo"));
  filled(timeline.lastChild, { x: Math.min(anchor, cursor), width: marks.length }, []);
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
    marks[i] &&
    marks[i + 1] &&
    Object.is(marks[i].line, marks[i + 1].line) &&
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
  const choices = selected()
    .filter((mark) => !mark.locked)
    .map((mark) => [mark.row, choose(mark)]);
  correct(choices.filter(([, correction]) => correction !== undefined));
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
  const places = rows
    .filter((row) => trialOf(row) === trial)
    .map((row) => row - trials.start[trial]);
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
