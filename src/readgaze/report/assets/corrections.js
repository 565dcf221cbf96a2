// The corrections: those this report was made with (pins), overlaid by the edits made since.
// A correction is a line number or DISCARD; null is none. Both are keyed by row of `fixations`.
const DISCARD = study.corrections.discard;
const STORAGE_KEY = `readgaze-review-1-${study.fingerprint}`;

const pins = new Map();
fixations.pinned.forEach((pinned, row) => {
  if (pinned !== 1) return;
  if (Number.isFinite(fixations.line[row])) pins.set(row, fixations.line[row]);
  else if (study.reasons[fixations.reason[row]] === study.discardedReason) pins.set(row, DISCARD);
});
const pinOf = (row) => pins.get(row) ?? null;

// An edit remembers the pin that it replaced, and holds only in reports that have that pin. So a
// report made from newer corrections shows those, and still has the edits that were never saved.
let edits = new Map();
let seenTrials = new Set();
let storageWorks = true;
const undoSteps = [];

const isEdited = (row) => edits.get(row)?.replaces === pinOf(row);
const correctionOf = (row) => (isEdited(row) ? edits.get(row).correction : pinOf(row));
const editedRows = () => [...edits.keys()].filter(isEdited);

function correctedRows() {
  const rows = [...new Set([...pins.keys(), ...edits.keys()])];
  return rows.filter((row) => correctionOf(row) !== null).sort((a, b) => a - b);
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    storageWorks = false;
    return null;
  }
}

function loadReview() {
  const stored = withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY)));
  edits = new Map(stored?.edits);
  seenTrials = new Set(stored?.seen);
}

function storeReview() {
  const review = JSON.stringify({ edits: [...edits], seen: [...seenTrials] });
  withStorage((storage) => storage.setItem(STORAGE_KEY, review));
}

function setCorrection(row, correction) {
  if (correction === pinOf(row)) edits.delete(row);
  else edits.set(row, { correction, replaces: pinOf(row) });
}

// Applies [row, correction] pairs as one step that can be undone.
function correct(changes) {
  const real = changes.filter(([row, correction]) => correction !== correctionOf(row));
  if (!real.length) return;
  undoSteps.push(real.map(([row]) => [row, correctionOf(row)]));
  for (const [row, correction] of real) setCorrection(row, correction);
  storeReview();
}

// Returns the rows that it restored.
function undoCorrection() {
  const step = undoSteps.pop() ?? [];
  for (const [row, correction] of step) setCorrection(row, correction);
  storeReview();
  return step.map(([row]) => row);
}

// Trials own consecutive rows, in order; an empty one starts where the next does.
function trialOf(row) {
  let [low, high] = [0, trials.start.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (trials.start[middle] <= row) low = middle;
    else high = middle - 1;
  }
  return low;
}

function correctionsCsv() {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const number = (value) => (Number.isFinite(value) ? Number(value.toPrecision(7)) : "");
  const { columns, version } = study.corrections;
  const lines = correctedRows().map((row) => {
    const trial = trialOf(row);
    const cells = {
      reader: quoted(study.readers.cell[trials.reader[trial]]),
      trial: trials.trial[trial],
      fixation: row - trials.start[trial] + 1,
      line: correctionOf(row),
      text: quoted(texts.cell[trials.text[trial]]),
      x: number(fixations.x[row]),
      y: number(fixations.y[row]),
      duration: number(fixations.duration[row]),
      version,
    };
    return columns.map((column) => cells[column]).join(",");
  });
  // The byte-order mark makes Excel read the labels as UTF-8.
  return `\ufeff${[columns.join(","), ...lines].join("\n")}\n`;
}

function saveCorrections() {
  const href = URL.createObjectURL(new Blob([correctionsCsv()], { type: "text/csv" }));
  html("a", { href, download: "corrections.csv" }).click();
}
