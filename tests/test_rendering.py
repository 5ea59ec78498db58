"""What the report concludes, when it is made again, and what it leaves in its folders."""

import multiprocessing
import re
import subprocess
import sys
from pathlib import Path

import pytest
from fakes import store_counts, store_runs, write_csv_files
from helpers import write
from matplotlib.font_manager import findfont

from bench import load_results
from bench.errors import DetreproError
from bench.rendering import findings, fonts, questions, stamp
from bench.rendering.page import write_report
from bench.rendering.sheets import as_written, csv_text
from bench.rendering.words import slug
from bench.spec.loading import load_study
from bench.store.results import gather
from bench.verdicts.review import review

pytestmark = pytest.mark.usefixtures("empty_folder")

CLAIMS = """
experiments: {small: {parent: fcos}}
tables: [{number: 1, subject: Size, columns: [{heading: Model}], rows: []}]
claims:
  params: &claim
    {text: Less., where: Here, table: 1, experiment: small, baseline: fcos, metric: params,
     says: lower}
  flops: {<<: *claim, metric: flops}
"""


def with_paper(text):
    Path("mine.yaml").write_text(text)
    return load_study("paper", [Path("mine.yaml")])


@pytest.mark.parametrize(
    ("counts", "short", "tally"),
    [
        (None, "Not known yet", "none holds, none fails and 2 are open"),
        ((20, 40), "It holds up", "2 hold, none fails and none is open"),
        ((20, 60), "Holds only in part", "1 holds, 1 fails and none is open"),
        ((40, 60), "It does not hold up", "none holds, 2 fail and none is open"),
    ],
)
def test_the_answer_follows_the_verdicts(counts, short, tally):
    store_counts(study := with_paper(CLAIMS), "fcos", 30, 50)
    if counts:
        store_counts(study, "small", *counts)
    answer = findings.answer(review(gather(study), "mine"))
    assert (answer.short, answer.tally) == (short, f"Of its 2 claims, {tally}.")


@pytest.mark.parametrize("scale", ["sample", "demo"])
def test_the_first_screen_says_where_a_smaller_test_on_real_data_points(scale):
    study = load_study(scale)
    for name, mean in {"fcos": 50, "dlmfcos": 60, "fcos-stdconv": 70, "fcos-mbconv": 60}.items():
        store_runs(study, name, [mean - 0.1, mean, mean + 0.1])
    store_runs(study, "fcos-pan", [20])  # too few seeds for a direction
    write_report(study, draw=False)
    first_screen = study.layout.report.read_text("utf-8").split("What the verdicts mean")[0]
    expected = ["as claimed", "against the claim", "unclear"] if scale == "sample" else []
    assert re.findall(r"(\d+) differences? in accuracy (?:is|are) ([^<]+)", first_screen) == [
        ("1", direction) for direction in expected
    ]
    assert ("may not hold at the paper" in first_screen) == bool(expected)


def test_the_authors_are_asked_about_the_reading_that_decides_and_about_the_audit(paper):
    store_counts(paper, "fcos", 32.16, 51.57)
    store_counts(paper, "dlmfcos", 29.7, 34.1, alternatives={"both-3x3": 1.15})
    asked = questions.as_text(review(gather(paper), "dlmfcos"))
    first = asked.splitlines()[0]
    assert first.startswith("1. The DLM's last two convolutions: what exactly did you use?")
    assert "It could also be a 3x3 in both places. The answer decides 1 claim" in first
    assert "is printed with operations (G) of 68.2 (Table 3), 83.44" in asked
    assert "Rounding could explain" not in asked
    assert "bypass" not in asked


def test_the_data_frames_have_their_types_even_with_no_results(paper):
    write_csv_files(paper)
    frames = load_results("results/paper")
    assert frames.runs.empty
    assert list(frames.curves) == ["experiment", "seed", "step", "loss", "ap50"]
    assert frames.cells.measured.dtype == frames.claims.low.dtype == "float64"
    assert set(frames.cells.table) == set("2345678")

    store_runs(paper, "fcos", [78.1, 78.3])
    write_csv_files(paper)
    frames = load_results(Path("results/paper").resolve())
    assert list(frames.runs["map"]) == list(frames.curves.query("step == 10").ap50) == [78.1, 78.3]


def test_a_folder_without_results_is_named():
    with pytest.raises(DetreproError, match=r"results/none/cells\.csv: is missing"):
        load_results("results/none")


@pytest.mark.parametrize("text", ["=1", "'=1", "''@a", "'a", "-", "-1.5", "- a", "NA"])
def test_text_comes_back_from_csv_as_it_was_written(text):
    assert as_written(csv_text([[text]]).rstrip()) == text


def test_names_that_look_alike_get_safe_links_of_their_own():
    slugs = [slug("t", name) for name in ("fcos", "FCOS", "FCOS+", "FCOS++", "../猫", "../犬")]
    assert len(set(slugs)) == 6
    assert all(each.replace("-", "").isalnum() and each.isascii() for each in slugs)


def test_a_rendering_holds_until_a_source_or_one_of_its_files_changes():
    Path("parts.py").write_text("from shared import WIDTH\ndef neck(): return WIDTH")
    Path("shared.py").write_text("WIDTH = 1")
    own = "experiments: {own: {parent: yolov5s, model: {neck: {file: parts.py, name: neck}}}}"
    store_runs(study := with_paper(own), "fcos", [78])
    before = stamp.sources_digest(study)
    write_report(study, draw=False)
    assert stamp.is_current(study)
    for path in (
        study.layout.report,
        study.layout.table("runs"),
        study.layout.tables_folder / "data.tex",
    ):
        kept = path.read_bytes()
        path.unlink()
        assert not stamp.is_current(study)
        path.write_bytes(kept)
    assert not stamp.is_current(with_paper(f"{own}\ntitle: New"))

    for change in (
        lambda: store_runs(study, "fcos", [79]),
        lambda: store_counts(study, "fcos", 30, 50),
        lambda: study.layout.run("fcos", 0).failure.write_text("no memory"),
        lambda: Path("shared.py").write_text("WIDTH = 22"),
    ):
        change()
        assert before != (before := stamp.sources_digest(study))


def test_old_tables_go_and_a_users_files_stay():
    write_report(study := with_paper(CLAIMS), draw=False)
    tables = study.layout.tables_folder
    for name in ("notes.tex", "data.tex", "mine-claims.tex"):
        (tables / name).write_text("mine")
    write_report(with_paper("title: No tables and no runs"), draw=False)
    assert not list(tables.glob("mine-*"))
    assert (tables / "notes.tex").read_text() == "mine"
    assert "toprule" in (tables / "data.tex").read_text()
    shelved = {path.name: path.read_text() for path in study.layout.edited.iterdir()}
    assert shelved == {"data.1.tex": "mine", "mine-claims.1.tex": "mine"}


def test_rendering_needs_no_torch_and_a_second_call_no_pandas_or_matplotlib():
    program = (
        "import sys; from bench.cli import app; app(['report'], standalone_mode=False);"
        "print(*sorted({'torch', 'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1]
        for _ in range(2)
    )
    assert (first, second) == ("matplotlib pandas", "")


def test_someone_elses_page_in_the_reports_place_is_set_aside(demo, empty_folder):
    write(demo.layout.report, "<h1>My notes</h1>")
    for _ in range(2):
        write_report(demo, draw=False)
    assert [path.read_text() for path in demo.layout.edited.iterdir()] == ["<h1>My notes</h1>"]


def test_a_forked_loader_does_not_delete_the_charts_font():
    font = Path(findfont(fonts.families()[0], fallback_to_default=False))
    (loader := multiprocessing.get_context("fork").Process()).start()
    loader.join()
    assert font.exists()
