"""The manual: its examples are true, its links lead somewhere, and its reference is whole."""

import doctest
import importlib.util
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import readgaze
from readgaze.cli.app import app
from readgaze.cli.commands import COMMANDS, command
from readgaze.models.hmm.demo import TEXTS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```([\w /.{}-]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
SENTENCES = re.split(r"(?<=\.) ", " ".join(" ".join(TEXTS.values()).split()))


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def run_line(line, run_command):
    """What a line of the shell prints."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "head":
        lines = Path(arguments[1]).read_text(encoding="utf-8").splitlines(keepends=True)
        return "".join(lines[: -int(arguments[0])])
    done = run_command(*arguments)
    assert (program, done.status) == ("readgaze", 0), f"{line}\n{done.err}"
    return done.out


@pytest.fixture
def follow(tmp_path, monkeypatch, run_command):
    """Runs a page's blocks in order beside the examples, and returns its Python variables.

    A block that names a file is that file, or the start of one that is there. Output that a block
    shows must be the real one, with ... for what is left out.
    """
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "docs/examples", "docs/examples")

    def run(name):
        variables = {}
        for language, code in BLOCK.findall(page(name)):
            if " " in language:
                file = Path(language.split()[1])
                if not file.exists():
                    file.write_text(code, encoding="utf-8")
                assert file.read_text(encoding="utf-8").startswith(code)
            elif language == "python":
                exec(compile(code, f"a block of {name}.md", "exec"), variables)
            elif language == "pycon":
                test = doctest.DocTestParser().get_doctest(code, variables, name, None, 0)
                faults = []
                doctest.DocTestRunner(verbose=False).run(test, out=faults.append, clear_globs=False)
                assert not faults, "".join(faults)
                variables.update(test.globs)
            elif language == "sh":
                for line in code.replace("\\\n", " ").splitlines():
                    run_line(line, run_command)
            elif language == "console":
                for part in re.split(r"(?m)^\$ ", code.replace("\\\n", " "))[1:]:
                    line, _, shown = part.partition("\n")
                    printed = run_line(line, run_command)
                    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), (
                        printed
                    )
            else:
                assert language in ("r", "toml", "text"), f"No test runs this block:\n{code}"
        return variables

    return run


@pytest.mark.filterwarnings("ignore:The study has no samples")
@pytest.mark.parametrize(
    "name",
    [
        *("formats", "eyelink", "bids", "boxes", "alignment", "review", "cleaning"),
        *("measures", "definitions", "experiments", "pipeline"),
        *("predict", "skips", "scanpaths", "hmm", "states"),
    ],
)
def test_a_page_shows_what_its_examples_give(name, follow):
    if "readgaze analyze readgaze-demo" in page(name):
        readgaze.demo(out="readgaze-demo")
    follow(name)


def test_the_table_of_predictions_is_the_real_one(tmp_path):
    essay = tmp_path / "essay.txt"
    essay.write_text(dict(BLOCK.findall(page("predict")))["text essay.txt"], encoding="utf-8")
    header, _, *rows = re.findall(r"(?m)^\| ?(.+?) ?\|$", page("predict"))
    words = readgaze.predict(essay).words.select(header.split(" | ")).head(len(rows))
    assert [" | ".join(map(str, row)) for row in words.rows()] == rows


def test_the_example_of_surprisal_is_true(follow, unavailable):
    if importlib.util.find_spec("transformers") is None:
        unavailable("the neural extra is not installed")
    follow("surprisal")


@pytest.fixture
def psycholinguist(follow):
    return follow("guide-psycholinguist")


def test_the_psycholinguist_gets_a_table_and_means(psycholinguist):
    table = pl.read_csv("for_lme4/measures.csv", schema_overrides={"reader": pl.String})
    assert table.height == 12 * 6 * 12
    levels = table.select(pl.col("reader", "document", "text", "condition").n_unique())
    assert levels.row(0) == (12, 6, 12, 2)
    assert table["reader"][0] == "001"
    assert table["gaze_duration"].is_null().to_list() == table["skipped"].ne_missing(0).to_list()
    # These files do not say where the gaze was when the text appeared.
    opening = pl.col("skipped").is_null().cum_min().over("reader", "trial")
    assert table.filter(pl.col("skipped").is_null(), ~opening).is_empty()
    assert table["length"].to_list() == [len(word) for word in table["word"]]
    assert table["log_frequency"].is_between(1, 8).all()
    assert pl.read_csv("results/region_measures.csv")["condition"].count() == 12 * 6
    means = pl.read_csv("results/condition_means.csv").filter(measure="gaze_duration")
    assert means.sort("mean")["frequency"].to_list() == ["common", "rare"]


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R")
def test_lme4_takes_the_table(psycholinguist):
    if subprocess.run(["Rscript", "-e", "library(lme4)"], capture_output=True).returncode:
        pytest.skip("needs lme4")
    code = dict(BLOCK.findall(page("guide-psycholinguist")))["r"]
    on_words = code.replace("region_measures", "measures").replace('region == "target"', "TRUE")
    Path("models.R").write_text(code + on_words, "utf-8")
    done = subprocess.run(["Rscript", "models.R"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("reader, 12; document, 6") == 2


def test_the_nlp_researcher_gets_pandas_features(follow):
    Path("corpus.txt").write_text("\n".join(SENTENCES), encoding="utf-8")
    own = readgaze.scanpaths(TEXTS, readers=4, language="en")
    own.words.select("text", "word_index", "word").write_csv("words.csv")
    own.fixations.select("reader", "trial", "text", "word_index", "duration").write_csv("gaze.csv")

    found = follow("guide-nlp")

    corpus, words = found["corpus"], found["words"]
    for word in words.itertuples():
        assert corpus[word.text][word.start : word.end] == word.word
    assert found["features"]["word"].tolist() == [*found["tokens"][0], *found["tokens"][1]]
    by_word = pl.read_parquet("corpus.parquet").group_by("word").agg(pl.mean("expected_time"))
    times = dict(by_word.rows())
    assert times["theodolite"] > times["the"]
    assert found["fixations"]["reader"].nunique() == 5
    assert found["own"]["word"].tolist() == words["word"].tolist()
    assert found["own"]["p_skipped"].between(0, 1).all()


def test_the_lab_books_enough_readers_and_finds_a_planted_change(follow):
    Path("texts").mkdir()
    for number in range(9):
        text = " ".join(SENTENCES[number : number + 2])
        Path(f"texts/{number}.txt").write_text(text, encoding="utf-8")
    study = readgaze.simulate("texts/", readers=15, seed=1, language="en")
    random = np.random.default_rng(0)
    order = study.all_trials().sort("reader")
    order = order.with_columns(trial=np.concatenate([random.permutation(9) + 1 for _ in range(15)]))
    tired = (
        study.fixations.drop("trial", "onset")
        .join(order, on=["reader", "text"], maintain_order="left")
        .with_columns(pl.col("duration") * pl.when(pl.col("trial") > 6).then(1.2).otherwise(1))
    )
    Path("sittings").mkdir()
    tired.write_csv("sittings/fixations.csv")
    study.words.write_csv("sittings/words.csv")

    found = follow("guide-fatigue")

    change, spread = np.log(1.03), found["spread"]
    readers = found["readers_needed"](change, spread)
    studies = random.normal(change, spread, (4000, readers))
    power = np.mean(stats.ttest_1samp(studies, 0, axis=1).pvalue < 0.05)
    assert power == pytest.approx(0.8, abs=0.03)
    quoted = [found["readers_needed"](change, real) for real in (0.043, 0.060)]
    assert "3% takes {} and {} readers".format(*quoted) in page("guide-fatigue")
    # The simulated noise is the standard error that the planted change is found with.
    measured = found["changes"](readgaze.read("sittings"))
    assert measured.mean() == pytest.approx(np.log(1.2), abs=3 * found["noise"] / np.sqrt(15))
    assert measured.std(ddof=1) == pytest.approx(found["noise"], rel=0.5)
    assert Path("fatigue/sitting.csv").exists()
    assert pl.read_csv("profiles/profiles.csv").height == 15 * 3


def prose(path):
    return BLOCK.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    """The anchors that GitHub gives the page's headings."""
    titles = re.findall(r"^#+ (.+)$", prose(path), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    repeats = [slugs[:place].count(slug) for place, slug in enumerate(slugs)]
    return {f"{slug}-{n}" if n else slug for slug, n in zip(slugs, repeats, strict=True)}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_relative_links_and_anchors_resolve(path):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(path)):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def commands(group=app):
    for name in group:
        if not name.startswith("-"):
            yield from [f"{name} {inner}" for inner in commands(group[name])] or [name]


def section(heading):
    return page("reference").split(f"## {heading}\n")[1].split("\n## ")[0]


def test_the_reference_lists_every_command_and_extra_and_no_other():
    rows = re.findall(r"(?m)^\| `([^`]+)` \| `(\w+)` \|", section("Commands and their functions"))
    assert dict(rows) == {name: COMMANDS[name][0] for name in commands()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = re.findall(r"`(\w[\w-]*)`", section("Extras"))
    assert set(extras) == set(project["optional-dependencies"])


def test_the_page_of_functions_has_each_public_name_once():
    apart = re.findall(r"auto(?:function|class):: (?:readgaze\.)?(\w+)", page("api"))
    excluded = re.search(r":exclude-members: (.+)", page("api"))[1].split(", ")
    assert sorted(apart) == sorted(excluded)
    assert set(apart) <= set(readgaze.__all__)


def test_help_leaves_line_breaks_to_the_terminal():
    for name in COMMANDS:
        assert "\n" not in command(name).__doc__.replace("\n\n", ""), name


def test_the_options_that_the_manual_names_exist(run_command):
    helps = " ".join(run_command(*name.split(), "--help").out for name in commands())
    # Two pages name the options of the benchmarks.
    pages = [path for path in PAGES if path.stem not in ("benchmarks", "validation")]
    named = {option for path in pages for option in re.findall(r"`(--[a-z0-9-]+)", prose(path))}
    assert named - set(re.findall(r"--[a-z0-9-]+", helps)) <= {"--help"}
