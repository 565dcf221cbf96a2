// The sentences around the panels.
function describeTrial() {
  const { trial, marks } = scene;
  const [quality, loss, error] = [trials.quality, trials.data_loss, trials.calibration_error].map(
    (column) => column[trial],
  );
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
    "Reader ",
    html("bdi", {}, readerOf(trial)),
    `, trial ${trials.trial[trial]}, text `,
    html("bdi", {}, textOf(trial)),
  );
  byId("trial-facts").textContent = facts.filter(Boolean).join(" · ");
  byId("trial-flag").textContent = trials.flag[trial] ?? "";
  byId("corrected-caption").textContent = scene.byWord
    ? "By word, later fixations lower (no positions on the screen are known)"
    : "Corrected";
}

function describeCorrections() {
  const [all, fresh] = [correctedRows().length, editedRows().length];
  const sentences = [
    all > 0 && `${plural(all, "correction")} in all.`,
    fresh > 0 &&
      `${plural(fresh, "edit")} not in these results yet: save, then run analyze again with --corrections corrections.csv.`,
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
  if (anchor !== cursor)
    return `Fixations ${Math.min(anchor, cursor) + 1} to ${Math.max(anchor, cursor) + 1} of ${count}`;
  const facts = [
    `Fixation ${cursor + 1} of ${count}`,
    Number.isFinite(mark.duration) && `${Math.round(mark.duration)} ms`,
    !scene.byWord && Number.isFinite(mark.line) && `line ${mark.line}`,
    mark.box && `“\u2068${mark.box.word}\u2069”`,
    mark.correction !== null
      ? "pinned"
      : Number.isFinite(mark.confidence) && `${percent(mark.confidence)} sure`,
    mark.excluded && `excluded: ${mark.excluded}`,
    mark.likelyStray && `a stray? (${percent(mark.stray)})`,
    mark.locked && isEditable() && "cannot be corrected",
  ];
  return facts.filter(Boolean).join(" · ");
}
