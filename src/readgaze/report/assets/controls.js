// Binds buttons, keys and the pointer to the review, and starts it.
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
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(
    picture.getScreenCTM().inverse(),
  );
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
  panel.addEventListener(
    "dblclick",
    (event) => placeAt(panel, pointOf(event, panel)) !== null && selectRun(),
  );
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
  if (event.detail > 0 && !event.target.closest("input, select"))
    review.focus({ preventScroll: true });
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
