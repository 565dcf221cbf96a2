// The list of trials. Only the rows in view exist, so that its length does not matter.
const ROW_HEIGHT = 44;
const trialList = byId("trial-list");
const allTrials = range(0, trials.start.length);
let listedTrials = [];

const readerOf = (trial) => study.readers.label[trials.reader[trial]];
const textOf = (trial) => texts.label[trials.text[trial]];
const labelOrder = new Intl.Collator(undefined, { numeric: true });
const trialOrders = {
  doubt: (a, b) =>
    (trials.size[a] === 0) - (trials.size[b] === 0) ||
    (trials.flag[a] === null) - (trials.flag[b] === null) ||
    (trials.quality[a] ?? 2) - (trials.quality[b] ?? 2),
  reader: (a, b) =>
    labelOrder.compare(readerOf(a), readerOf(b)) || trials.trial[a] - trials.trial[b],
};

function listTrials() {
  const wanted = byId("trial-filter").value.trim().toLowerCase();
  const matches = (trial) =>
    [
      `reader ${readerOf(trial)}, trial ${trials.trial[trial]}`,
      `text ${textOf(trial)}`,
      trials.flag[trial] ?? "",
    ].some((field) => field.toLowerCase().includes(wanted));
  listedTrials = (wanted ? allTrials.filter(matches) : [...allTrials]).sort(
    trialOrders[byId("trial-order").value],
  );
  byId("trial-rows").style.height = `${listedTrials.length * ROW_HEIGHT}px`;
  trialList.scrollTop = 0;
}

function drawTrialList(current) {
  const corrections = new Map();
  for (const trial of correctedRows().map(trialOf))
    corrections.set(trial, (corrections.get(trial) ?? 0) + 1);
  const first = Math.floor(trialList.scrollTop / ROW_HEIGHT);
  const shown = listedTrials.slice(
    first,
    first + Math.ceil(trialList.clientHeight / ROW_HEIGHT) + 1,
  );
  const rows = shown.map((trial, i) => {
    const [flag, quality] = [trials.flag[trial], trials.quality[trial]];
    const attributes = {
      class: seenTrials.has(trials.start[trial]) ? "trial seen" : "trial",
      role: "option",
      "aria-selected": trial === current,
      "data-trial": trial,
      style: `top: ${(first + i) * ROW_HEIGHT}px`,
    };
    return html("div", attributes, [
      html("span", {}, [
        "Reader ",
        html("bdi", {}, readerOf(trial)),
        `, trial ${trials.trial[trial]}`,
      ]),
      html("span", { title: "Quality" }, quality === null ? "" : percent(quality, 1)),
      html("span", { class: flag ? "flag" : "muted" }, flag ?? `Text ${textOf(trial)}`),
      html(
        "span",
        { class: "edits" },
        corrections.has(trial) ? `${corrections.get(trial)} pinned` : "",
      ),
    ]);
  });
  byId("trial-rows").replaceChildren(...rows);
  const share =
    listedTrials.length < allTrials.length ? `${listedTrials.length.toLocaleString("en")} of ` : "";
  byId("trial-count").textContent = `${share}${plural(allTrials.length, "trial")}; unseen in bold`;
}

function scrollToTrial(trial) {
  const top = listedTrials.indexOf(trial) * ROW_HEIGHT;
  if (top >= 0)
    trialList.scrollTop = clamp(
      trialList.scrollTop,
      top + ROW_HEIGHT - trialList.clientHeight,
      top,
    );
}
