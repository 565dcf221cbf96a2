"""One small recording, written in every format. All are written from the formats' descriptions."""

import gzip
import json
from types import SimpleNamespace

import h5py
import numpy as np
import polars as pl
from scipy.io import savemat

TEXTS = {"one": ["Café", '"NA', "is,", "open"], "two": ["None", "may", "go", "in."]}
# Onset, duration, and the word looked at. The second trial starts 10 s after the first.
LOOKS = {
    "one": [(200, 180, 1), (400, 220, 2), (640, 160, 4), (820, 140, 3)],
    "two": [(10200, 200, 1), (10420, 240, 3), (10680, 120, 4)],
}
Y = 300.5


def x_of(word):
    return 100 * word + 50.5


def box(word):
    return 100 * word, 280, 100 * word + 100, 320


def looks():
    for trial, (text, fixations) in enumerate(LOOKS.items(), 1):
        for onset, duration, word in fixations:
            yield SimpleNamespace(
                trial=trial, text=text, onset=onset, duration=duration, word=word, x=x_of(word)
            )


def gaze(step=20):
    """Each sample's time, with the number and details of its fixation."""
    for number, look in enumerate(looks(), 1):
        for time in range(look.onset, look.onset + look.duration, step):
            yield time, number, look


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def words_table():
    rows = [(t, i, w, *box(i)) for t, words in TEXTS.items() for i, w in enumerate(words, 1)]
    names = ["text", "word_index", "word", "left", "top", "right", "bottom"]
    return pl.DataFrame(rows, schema=names, orient="row")


def fixations_table():
    rows = [("p1", k.trial, k.text, k.onset, k.duration, k.x, Y) for k in looks()]
    names = ["reader", "trial", "text", "onset", "duration", "x", "y"]
    return pl.DataFrame(rows, schema=names, orient="row")


def with_words(folder):
    words_table().write_csv(folder / "words.csv")


def asc_text(areas="inline"):
    out = ["** DATE: ", "MSG\t5 !CAL VALIDATION HV9 R RIGHT GOOD ERROR 0.40 avg. 0.9 max"]
    for trial, text in enumerate(TEXTS, 1):
        zero = 10000 * (trial - 1)
        out += [f"MSG\t{zero + 10} TRIALID {trial}", f"START\t{zero + 20} \tRIGHT\tSAMPLES\tEVENTS"]
        out += [f"{kind}\tGAZE\tRIGHT\tRATE\t50.00" for kind in ("EVENTS", "SAMPLES")]
        out.append(f"MSG\t{zero + 90} -10 !V DRAW_LIST picture.vcl")
        shapes = [
            f"RECTANGLE {i} {' '.join(map(str, box(i)))} {word}"
            for i, word in enumerate(TEXTS[text], 1)
        ]
        if areas == "inline":
            out += [f"MSG\t{zero + 100} !V IAREA {shape}" for shape in shapes]
        else:
            out.append(f"MSG\t{zero + 100} !V IAREA FILE ..\\old\\aoi\\{text}.ias")
            saved(areas / f"{text}.ias", "\n".join(shapes))
        for time, _, k in gaze():
            if k.trial == trial:
                out.append(f"{time}\t  {k.x}\t  {Y}\t 900.0\t...")
                if time + 20 == k.onset + k.duration:
                    out.append(f"EFIX R   {k.onset}\t{time}\t{k.duration}\t {k.x}\t {Y}\t 900")
        out += [f"END\t{zero + 2000} \tSAMPLES", f"MSG\t{zero + 2010} !V TRIAL_VAR item {text}"]
        out.append(f"MSG\t{zero + 2020} TRIAL_RESULT 0")
    return "\n".join(out) + "\n"


def asc(folder):
    return saved(folder / "p1.asc", asc_text())


def asc_gzipped(folder):
    return saved(folder / "p1.asc.gz", asc_text(folder / "aoi"))


def table(folder):
    with_words(folder)
    names = {"reader": "Subject", "text": "Item", "duration": "dur"}
    fixations_table().rename(names).write_csv(folder / "gaze.csv")
    return folder / "gaze.csv"


def workbook(folder):
    with_words(folder)
    fixations_table().write_excel(folder / "fixations.xlsx")
    return folder / "fixations.xlsx"


def parquet(folder):
    with_words(folder)
    fixations_table().write_parquet(folder / "fixations.parquet")
    return folder / "fixations.parquet"


def data_viewer(folder):
    keys = ["RECORDING_SESSION_LABEL", "TRIAL_INDEX", "item"]
    areas = [[*keys, "IA_ID", "IA_LABEL", "IA_LEFT", "IA_TOP", "IA_RIGHT", "IA_BOTTOM"]]
    for trial, (text, words) in enumerate(TEXTS.items(), 1):
        areas += [["p1", trial, text, i, f'"{w}"', *box(i)] for i, w in enumerate(words, 1)]
    saved(folder / "areas.xls", lines(areas))
    names = ["START", "DURATION", "INTEREST_AREA_ID", "INTEREST_AREA_LABEL", "X", "Y"]
    rows = [[*keys, *(f"CURRENT_FIX_{name}" for name in names)]]
    for k in looks():
        label = f'"{TEXTS[k.text][k.word - 1]}"'
        position = (str(value).replace(".", ",") for value in (k.x, Y))
        rows.append(["p1", k.trial, k.text, k.onset, k.duration, k.word, label, *position])
    return saved(folder / "report.xls", "\ufeff" + lines(rows))


def tobii_pro_lab(folder):
    with_words(folder)
    header = (
        "Recording timestamp [μs]|Sensor|Participant name|Presented Stimulus name|"
        "Gaze point X (MCSnorm)|Gaze point X [DACS px]|Gaze point Y [DACS px]|Eye movement type|"
        "Eye movement type index|Gaze event duration [ms]|Fixation point X [DACS px]|"
        "Fixation point Y [DACS px]"
    )
    rows = [header.split("|")]
    for time, number, k in gaze():
        event = ["Fixation", number, k.duration, k.x, Y]
        rows.append([time * 1000, "Eye Tracker", "p1", f"{k.text}.png", 0.1, k.x, Y, *event])
        rows.append([time * 1000 + 5, "Mouse", "p1", f"{k.text}.png", "", "", "", *event])
    return saved(folder / "export.tsv", lines(rows))


def tobii_studio(folder):
    with_words(folder)
    header = "FixationIndex Timestamp FixationDuration MappedFixationPointX MappedFixationPointY"
    rows = [["Data properties:"], [], ["Subject: p1"], [], [*header.split(), "StimuliName", ""]]
    rows += [[n, k.onset, k.duration, k.x, Y, k.text, ""] for n, k in enumerate(looks())]
    return saved(folder / "Fixation-Data.tsv", lines(rows))


def smi_events(folder):
    with_words(folder)
    header = "Event Type|Trial|Number|Start|End|Duration|Location X|Location Y|AOI hit"
    rows = [
        ["[BeGaze]"],
        ["Subject:", "p1"],
        [],
        ["Table Header for Fixations:"],
        header.split("|"),
    ]
    rows += [[], ["Table Header for Blinks:"], header.split("|")[:6], []]
    for trial, text in enumerate(TEXTS, 1):
        rows.append(["UserEvent", trial, 1, (trial - 1) * 10_000_000, f"# Message: {text}.bmp"])
        for k in (k for k in looks() if k.trial == trial):
            times = [1000 * k.onset, 1000 * (k.onset + k.duration), 1000 * k.duration]
            rows += [["Fixation R", trial, 1, *times, k.x, Y, "-"], ["Blink R", trial, 1, *times]]
    return saved(folder / "events.txt", lines(rows))


def smi_samples(folder):
    with_words(folder)
    rows = [
        ["## Subject:", "p1"],
        ["Time", "Type", "Trial", "R POR X [px]", "R POR Y [px]", "Frame"],
    ]
    for time, _, k in gaze():
        if time == LOOKS[k.text][0][0]:
            rows.append([time * 1000, "MSG", k.trial, f"# Message: {k.text}.bmp"])
        rows.append([time * 1000, "SMP", k.trial, k.x, Y, -1])
    return saved(folder / "samples.txt", lines(rows))


def begaze(folder):
    with_words(folder)
    header = (
        "Trial|Stimulus|Participant|Category|Event Start Trial Time [ms]|Event Duration [ms]|"
        "Fixation Position X [px]|Fixation Position Y [px]"
    )
    rows = [header.split("|")]
    for k in looks():
        keys = [f"Trial00{k.trial}", f"{k.text}.png", "p1"]
        rows.append([*keys, "Fixation", k.onset, k.duration, k.x, Y])
        rows.append([*keys, "Saccade", k.onset + k.duration, 20, "-", "-"])
    return saved(folder / "statistics.txt", lines(rows))


def gazepoint(folder):
    with_words(folder)
    saved(folder / "readgaze.toml", "screen = [1000, 500]\n")
    header = "MEDIA_NAME TIME(2024/01/01) FPOGX FPOGY FPOGS FPOGD FPOGID FPOGV BPOGX BPOGY BPOGV"
    rows = [[*header.split(), ""]]
    for time, number, k in gaze():
        place, so_far = [k.x / 1000, Y / 500], (time + 20 - k.onset) / 1000
        rows.append([k.text, time / 1000, *place, k.onset / 1000, so_far, number, 1, *place, 1, ""])
    return saved(folder / "p1_all_gaze.csv", lines(rows, ","))


def eyekit(folder):
    with_words(folder)
    trials = {}
    for k in looks():
        empty = {"subject": "p1", "item": k.text, "fixations": {"__FixationSequence__": []}}
        fixation = {"x": k.x, "y": Y, "start": k.onset, "end": k.onset + k.duration}
        trials.setdefault(k.trial, empty)["fixations"]["__FixationSequence__"].append(fixation)
    return saved(folder / "data.json", json.dumps(trials, indent=1))


def bids(folder):
    (folder / "stimuli").mkdir()
    with_words(folder / "stimuli")
    saved(folder / "dataset_description.json", "{}")
    base = folder / "sub-p1/beh/sub-p1_task-read"
    inherited = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "SamplingFrequency": 50}
    saved(folder / "task-read_physio.json", json.dumps(inherited))
    name = f"{base.name}_recording-eye1_physio"
    saved(base.with_name(f"{name}.json"), json.dumps({"RecordedEye": "right", "StartTime": 0.2}))
    sidecar = {"Columns": ["onset", "duration", "trial_type"], "OnsetSource": "timestamp"}
    saved(base.with_name(f"{name}events.json"), json.dumps(sidecar))
    events = [(k.onset / 1000, k.duration / 1000, "fixation") for k in looks()]
    saved(base.with_name(f"{name}events.tsv.gz"), lines(events))
    shown = [("onset", "duration", "stim_file"), (0.1, 2, "img/one.png"), (10.1, 2, "img/two.png")]
    saved(base.with_name(f"{base.name}_events.tsv"), lines(shown))
    return saved(base.with_name(f"{name}.tsv.gz"), lines((t / 1000, k.x, Y) for t, _, k in gaze()))


def dundee(folder):
    words = [
        (word, 1, screen, 1, i, i, 6 * i, len(word), len(word), 0, 0, 0, 4 * (screen - 1) + i, 1)
        for screen, text in enumerate(TEXTS.values(), 1)
        for i, word in enumerate(text, 1)
    ]
    saved(folder / "tx01wrdp.dat", lines(words, "  "))
    rows = [["WORD TEXT LINE OLEN WLEN XPOS WNUM FDUR OBLP WDLP LAUN TXFR"]]
    for k in looks():
        number = 4 * (k.trial - 1) + k.word
        rows.append(
            (TEXTS[k.text][k.word - 1], k.trial, 1, 4, 4, 9, number, k.duration, 2, 2, -5, 1)
        )
    rows.insert(2, ("*Blink", 1, 0, 0, 0, 0, -99, 90, 0, 0, 0, 0))
    return saved(folder / "sa01ma1p.dat", lines(rows, "  "))


def geco(folder):
    material = words_table().select(
        WORD_ID=pl.format("1-{}-{}", pl.col("text").rle_id() + 5, "word_index"),
        WORD="word",
        **{f"IA_{side.upper()}": side for side in ("left", "top", "right", "bottom")},
    )
    material.write_excel(folder / "EnglishMaterial.xlsx")
    rows = []
    for screen, (text, words) in enumerate(TEXTS.items(), 5):
        spent = {word: str(duration) for _, duration, word in LOOKS[text]}
        for i, word in enumerate(words, 1):
            skip, time = (text, i) in (("one", 3), ("two", 2)), spent.get(i, ".")
            rows.append(("p1", 1, screen, i, word, int(i in spent), time, time, int(skip)))
    names = "PP_NR PART TRIAL WORD_ID_WITHIN_TRIAL WORD WORD_FIXATION_COUNT WORD_GAZE_DURATION"
    schema = [*names.split(), "WORD_TOTAL_READING_TIME", "WORD_SKIP"]
    pl.DataFrame(rows, schema=schema, orient="row").write_excel(
        folder / "MonolingualReadingData.xlsx"
    )
    return folder / "MonolingualReadingData.xlsx"


def zuco_sentences():
    for text, contents in TEXTS.items():
        order = [word for _, _, word in LOOKS[text]]
        samples = np.array([duration / 2 for _, duration, _ in LOOKS[text]])
        words = []
        for i, content in enumerate(contents, 1):
            at = np.flatnonzero(np.array(order) == i)
            times = dict.fromkeys(("FFD", "GD", "GPT", "TRT"), samples[at])
            words.append(
                {"content": content, "fixPositions": at + 1.0, "nFixations": len(at)} | times
            )
        gaze = {"x": np.array([x_of(i) for i in order]), "y": np.full(len(order), Y)}
        bounds = np.array([box(i) for i in range(1, 5)], float)
        yield {"word": words, "wordbounds": bounds, "allFixations": gaze | {"duration": samples}}


def zuco(folder):
    def structs(records):
        array = np.empty(len(records), [(name, object) for name in records[0]])
        for index, record in enumerate(records):
            array[index] = tuple(record.values())
        return array

    sentences = [sentence | {"word": structs(sentence["word"])} for sentence in zuco_sentences()]
    sentences.append(dict.fromkeys(sentences[0], np.nan))
    savemat(folder / "resultsp1_NR.mat", {"sentenceData": structs(sentences)})
    return folder / "resultsp1_NR.mat"


def zuco_hdf5(folder):
    path = folder / "resultsp1_NR.mat"
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(name, value):
            if isinstance(value, dict):
                group = file.create_group(name)
                for key, inner in value.items():
                    store(f"{name}/{key}", inner)
                return group
            if isinstance(value, list):
                group = file.create_group(name)
                for key in value[0]:
                    inner = [
                        store(f"#refs#/{name}.{key}{i}", v[key]).ref for i, v in enumerate(value)
                    ]
                    group[key] = np.array(inner, h5py.ref_dtype)[:, None]
                return group
            array = [ord(c) for c in value] if isinstance(value, str) else value
            if np.size(array) == 0:
                file[name] = np.zeros(2, np.uint64)
                file[name].attrs["MATLAB_empty"] = 1
            else:
                file[name] = np.atleast_2d(array).T
            return file[name]

        store("sentenceData", list(zuco_sentences()))
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


WRITERS = [
    *(asc, asc_gzipped, table, workbook, parquet, data_viewer, tobii_pro_lab, tobii_studio),
    *(smi_events, smi_samples, begaze, gazepoint, eyekit, bids, dundee, geco, zuco, zuco_hdf5),
]
