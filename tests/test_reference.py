"""The committed study: its page is current, its runs stand, and the manual quotes it truly."""

import re
import shutil
import zlib
from pathlib import Path

import pytest

from bench import load_results
from bench.files import PROJECT
from bench.gate.reference import Reference, current_figures
from bench.rendering.page import write_report
from bench.spec.loading import load_study
from bench.store.results import gather

RENDER = "out of date; run `detrepro report --scale sample --published`"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Rendered afresh, in a folder that holds nothing but the committed records."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("reference"))
        study = load_study("sample").published
        folder = study.layout.folder
        shutil.copytree(PROJECT / folder, folder, ignore=shutil.ignore_patterns("*.csv"))
        write_report(study)
        yield study


def test_its_page_and_tables_are_what_its_records_give(study):
    def content(path):
        """zlib-ng packs the same PDF into other bytes than zlib does."""
        if "zlib-ng" in zlib.ZLIB_RUNTIME_VERSION:
            return re.sub(rb'data:application/pdf[^"]*', b"", path.read_bytes())
        return path.read_bytes()

    for path in (study.layout.report, *study.layout.folder.glob("*.csv")):
        is_current = content(path) == content(PROJECT / path)
        assert is_current, f"{path}: {RENDER}"


def test_its_page_is_small_and_says_first_that_it_is_not_the_papers_test(study):
    page = study.layout.report.read_text("utf-8")
    assert len(page.encode()) < 3_000_000
    assert "This is not a reproduction" in page.split("<article")[0]


def test_the_classes_of_a_table_are_charted_too(study):
    chart = study.layout.figures_folder / "yolo-faster-table-2-classes.svg"
    assert "Printed AP" in chart.read_text("utf-8")


def test_its_timings_keep_their_caveats_in_a_chart(study):
    chart = (study.layout.figures_folder / "yolo-faster-accuracy-fps-dota.svg").read_text("utf-8")
    said = " ".join(re.findall(r">([^<]+)</text>", chart))
    assert "FPS on NVIDIA H100 80GB HBM3; eager only, of an earlier release's model" in said
    assert "Accuracy at sample scale, not as published" in said


def test_it_loads_as_data_frames_from_any_folder():
    frames = load_results(PROJECT / "results/reference/sample")
    assert (len(frames.cells), len(frames.claims), len(frames.runs)) == (325, 32, 10)
    assert frames.curves.groupby(["experiment", "seed"]).ngroups == 10


def test_every_run_still_stands_for_todays_experiments_at_a_rate_that_was_searched(study):
    results = gather(study)
    assert not results.left_out
    seeds = {name: len(each.scores) for name, each in results.experiments.items() if each.scores}
    assert seeds == dict.fromkeys(study.select_runs(["dota"]), 2)
    assert seeds.keys() <= study.scale.learning_rates.keys()


def test_its_counts_are_the_ones_that_the_gate_guards(study):
    published, _ = current_figures(gather(study), list(study.experiments))
    assert published.counts == Reference.read(PROJECT / "results/reference/demo").counts


def test_it_holds_no_photograph_and_no_path_of_a_machine(study):
    for path in [study.layout.report, *study.layout.folder.rglob("*.*")]:
        assert path.suffix in (".html", ".json", ".csv")
        assert not re.search(r"data:image|jpeg|[\"' >]/\w+/\w", path.read_text("utf-8")), path


def test_the_demo_links_to_it_outside_a_checkout_too(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_report(demo, draw=False)
    assert 'href="reference.html"' in demo.layout.report.read_text("utf-8")
    page = Path("report/reference.html")
    assert page.read_bytes() == (PROJECT / page).read_bytes()


def test_the_manual_gives_its_counts(study):
    manual, results = (PROJECT / "docs/results.md").read_text("utf-8"), gather(study)
    for name in study.experiments:
        counts = results[name].counts
        assert f"| {counts.params:,} | {counts.macs / 1e9:.2f} |" in manual, name


def test_the_manual_gives_its_accuracies(study):
    manual = (PROJECT / "docs/results.md").read_text("utf-8")
    runs = load_results(study.layout.folder).runs
    for name, own in runs.groupby("experiment"):
        means = own[["map:common-tiles-all-point", "map:tiles-all-point"]].mean()
        assert f"| `{name}` | {len(own)} | {' | '.join(f'{x:.1f}' for x in means)} |" in manual
