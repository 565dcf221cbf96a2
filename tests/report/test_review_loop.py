"""Analyse, correct in the browser, and analyse again, as a user does."""

import polars as pl

import readgaze

LINES, WORDS_PER_LINE = 9, 10
WORDS = pl.DataFrame(
    {"text": "page", "word_index": line * WORDS_PER_LINE + place + 1, "word": "words"}
    | {"left": 100 + 72 * place, "right": 172 + 72 * place}
    | {"top": 100 + 60 * line, "bottom": 160 + 60 * line}
    for line in range(LINES)
    for place in range(WORDS_PER_LINE)
)


def reading(reader, lines, drift):
    return (
        WORDS.with_columns(true_line=(pl.col("top") - 40) // 60)
        .filter(pl.col("true_line").is_in(lines))
        .select(
            "text",
            "true_line",
            reader=pl.lit(reader),
            trial=1,
            duration=200,
            x=pl.col("left") + 35.25,
            y=pl.col("top") + 30 + drift + pl.col("word_index") % 3,
        )
    )


def test_one_correction_mends_a_slipped_run(tmp_path, run_command, open_page):
    study, out = tmp_path / "study", tmp_path / "results"
    study.mkdir()
    WORDS.write_csv(study / "words.csv")
    # The second reader read three lines in mid-page, on a tracker that was nearly a line out.
    readings = [reading("007", range(1, LINES + 1), drift=0), reading("=slip", [4, 5, 6], drift=48)]
    pl.concat(readings).write_csv(study / "fixations.csv")
    corrections = out / "corrections.csv"

    def analysed(*options):
        assert run_command("analyze", study, "--out", out, *options).status == 0
        return readgaze.read(out).fixations.filter(reader="=slip")

    def review(*keys):
        page = open_page(out / "report.html")
        page.wait_for_selector("body[data-ready]")
        page.get_by_role("option").filter(has_text="=slip").click()
        for key in keys:
            page.keyboard.press(key)
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(corrections)
        # The next round has only what the report holds, as in a colleague's browser.
        page.evaluate("localStorage.clear()")
        page.close()

    first = analysed()
    assert (first["line"] != first["true_line"]).all()

    review("Home", *["ArrowRight"] * 4, "4")
    second = analysed("--corrections", corrections)
    assert second["pinned"].arg_true().to_list() == [4]
    assert second["line"].to_list() == second["true_line"].to_list()

    review("End", "Delete")
    third = analysed("--corrections", corrections)
    assert third["pinned"].arg_true().to_list() == [4, 29]
    assert third["line"].to_list() == [*third["true_line"].head(-1), None]
    assert third["excluded"][-1] == "discarded in review"

    pl.concat(readings).with_columns(pl.col("x") + 1).write_csv(study / "fixations.csv")
    refused = run_command("analyze", study, "--out", out, "--corrections", corrections)
    assert refused.status == 2
    assert "found x 423.25, but the study has 424.25" in refused.err
