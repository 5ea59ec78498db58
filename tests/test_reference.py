"""The committed study: its page is current, its runs stand, and the manual quotes it truly."""

import re
import shutil
import zlib
from pathlib import Path

import pandas as pd
import pytest

from bench import load_results
from bench.cost.counts import count_operations
from bench.files import PROJECT
from bench.gate.reference import Reference, current_figures
from bench.models.build import build_detector
from bench.rendering import figures
from bench.rendering.charts.results import of_accuracy
from bench.rendering.page import write_report
from bench.rendering.subject import Subject
from bench.rendering.tables import errors_sheet
from bench.spec.loading import load_study
from bench.store.results import gather
from bench.verdicts.review import review

RENDER = "out of date; run `detrepro report --scale sample --published`"
VOC_SEEDS = {  # each is due three
    "fcos": 3,
    "dlmfcos": 2,
    "fcos-pan": 1,
    "fcos-stdconv": 2,
    "fcos-mbconv": 1,
    "dlmfcos-k3d1": 1,
    "dlmfcos-k3d2": 1,
    "dlmfcos-k5d1": 1,
    "dlmfcos-k7d1": 1,
    "dlmfcos-k7d2": 1,
    "fcos-light-head": 1,
    "fcos-dlm-pyramid": 1,
}
CLAIMS_SHORT_OF_SEEDS = {
    "voc-map",
    "dlm-over-standard",
    "dlm-over-mbconv",
    "lsm-over-k3d1",
    "lsm-over-k3d2",
    "lsm-over-k5d1",
    "lsm-over-k7d1",
    "lsm-over-k7d2",
    "pan-over-fpn",
    "proposed-over-fpn",
    "proposed-over-pan",
}
SCORES_IN_THE_MANUAL = {  # the one that claims rest on, and the one beside it
    "voc": ("map:11-point", "map:all-point"),
    "dota": ("map:common-tiles-all-point", "map:tiles-all-point"),
}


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


@pytest.fixture(scope="module")
def accuracy_claims(study):
    return load_results(study.layout.folder).claims.query("metric == 'map' and measured.notna()")


@pytest.fixture(scope="module")
def manual():
    return (PROJECT / "docs/results.md").read_text("utf-8")


@pytest.fixture(scope="module")
def readme():
    return " ".join((PROJECT / "README.md").read_text("utf-8").split())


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


def test_its_answers_name_the_gpu_and_keep_a_caveat_to_the_timings_that_have_it(study):
    page = study.layout.report.read_text("utf-8")
    assert "is the interval) on NVIDIA H100 80GB HBM3." in page
    assert "speed on NVIDIA H100 80GB HBM3 (some eager only)" in page


def test_the_classes_of_a_table_are_charted_too(study):
    chart = study.layout.figures_folder / "yolo-faster-table-2-classes.svg"
    assert "Printed AP" in chart.read_text("utf-8")


def test_dotas_charts_plot_the_figures_of_its_claims_and_name_their_protocol(study):
    results = gather(study)
    subject = Subject(results, review(results, "yolo-faster"), load_results(study.layout.folder))
    with figures.style():
        charts = {each.name: each for each in of_accuracy(subject, subject.parts[0])}
    (axes,) = charts["yolo-faster-accuracy-operations-dota"].figure.axes
    drawn = {line.get_label(): line.get_ydata()[0] for line in axes.lines}
    (claim,) = (each for each in subject.claims if each.claim == "dota-map")
    assert drawn[claim.experiment] - drawn[claim.baseline] == pytest.approx(claim.measured)

    by_class = charts["yolo-faster-classes-dota"]
    assert len(by_class.figure.axes[0].lines[-1].get_xdata()) == 15
    assert by_class.note == "By 11-point AP on merged scenes, as the mean over seeds."
    matched = "Detections are matched on merged scenes, over the common classes."
    assert matched in charts["yolo-faster-precision-dota"].note
    assert matched in errors_sheet(subject).notes
    # The control's loss is another formula, and would flatten the rest.
    assert charts["yolo-faster-learning-loss-dota"].figure.axes[0].get_yscale() == "log"


@pytest.mark.parametrize("name", ["yolo-faster-accuracy-fps-dota", "dlmfcos-accuracy-fps-voc"])
def test_a_chart_of_speed_is_of_the_gpu_though_a_control_was_not_timed_there(study, name):
    chart = (study.layout.figures_folder / f"{name}.svg").read_text("utf-8")
    said = " ".join(re.findall(r">([^<]+)</text>", chart))
    assert "FPS on NVIDIA H100 80GB HBM3" in said
    assert "Accuracy at sample scale, not as published" in said


def test_a_timing_keeps_its_caveats_in_a_chart(study):
    results, frames = gather(study), load_results(study.layout.folder)
    frames.speeds.loc[frames.speeds.experiment == "yolo-faster", "caveats"] = "eager only"
    subject = Subject(results, review(results, "yolo-faster"), frames)
    with figures.style():
        charts = {each.name: each for each in of_accuracy(subject, subject.parts[0])}
    texts = charts["yolo-faster-accuracy-fps-dota"].figure.texts
    said = " ".join(word for text in texts for word in text.get_text().split())
    assert "FPS on NVIDIA H100 80GB HBM3; eager only." in said


def test_a_table_that_leaves_its_page_says_where_it_is_from_and_at_what_scale(study):
    caption = pd.read_csv(study.layout.tables_folder / "dlmfcos-table-6.csv")["Caption"][0]
    assert "From detrepro. Accuracy was measured at sample scale, not as published" in caption


def test_it_loads_as_data_frames_from_any_folder():
    frames = load_results(PROJECT / "results/reference/sample")
    assert (len(frames.cells), len(frames.claims), len(frames.runs)) == (325, 32, 31)
    assert frames.curves.groupby(["experiment", "seed"]).ngroups == 31


def test_every_run_still_stands_for_todays_experiments_at_a_rate_that_was_searched(study):
    results = gather(study)
    assert not results.left_out
    seeds = {name: len(each.scores) for name, each in results.experiments.items() if each.scores}
    assert seeds == dict.fromkeys(study.select_runs(["dota"]), 3) | VOC_SEEDS
    assert seeds.keys() <= study.scale.learning_rates.keys()


def test_no_seed_is_passed_over(study):
    for name, runs in load_results(study.layout.folder).runs.groupby("experiment"):
        assert list(runs.seed) == list(range(len(runs))), name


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


def test_the_manual_gives_its_counts(study, manual):
    results = gather(study)
    for name in study.experiments:
        counts = results[name].counts
        assert f"| {counts.params:,} | {counts.macs / 1e9:.2f} |" in manual, name


def test_the_manual_gives_its_accuracies_and_what_each_model_cost(study, manual):
    for name, runs in load_results(study.layout.folder).runs.groupby("experiment"):
        experiment = study.experiment(name)
        judged, beside = (runs[column] for column in SCORES_IN_THE_MANUAL[experiment.data])
        seeds = ", ".join(f"{score:.1f}" for score in judged)
        model = build_detector(experiment.model, study.class_count(name))
        macs = count_operations(model, experiment.input.canvas)[0][model]
        figures = f"{judged.mean():.1f} | {seeds} | {beside.mean():.1f} | {macs / 1e6:.0f}"
        assert f"| `{name}` | {figures} |" in manual


def test_a_claim_short_of_seeds_has_neither_an_interval_nor_a_direction(accuracy_claims):
    short = accuracy_claims.query("low.isna()")
    assert set(short.claim) == CLAIMS_SHORT_OF_SEEDS
    assert set(short.direction) == {"unclear"}
    for claim in short.itertuples():
        assert min(VOC_SEEDS[claim.experiment], VOC_SEEDS[claim.baseline]) < 3


def test_the_manual_gives_every_judged_claim_with_its_kinds_of_error(accuracy_claims, manual):
    kinds = ("localisation", "background", "missed", "classification", "angle", "both", "duplicate")
    claims = accuracy_claims[~accuracy_claims.claim.isin(CLAIMS_SHORT_OF_SEEDS)]
    assert len(claims) == 4
    for claim in claims.to_dict("records"):
        line = "| {table} | {published:+.1f} | {measured:+.1f} | {low:+.1f} to {high:+.1f} |"
        assert f"{line.format(**claim)} {claim['direction']} |" in manual
        for row, column in (("experiment", "error"), ("baseline", "baseline_error")):
            costs = " | ".join(f"{claim[f'{column}:{kind}']:.1f}" for kind in kinds)
            assert f"| `{claim[row]}` | {costs} |" in manual


def test_the_manual_gives_every_claim_about_speed(study, manual):
    results = gather(study)
    claims = load_results(study.layout.folder).claims.query("metric == 'fps'")
    assert len(claims) == 3
    for claim in claims.itertuples():
        own, other = (results[n].latency[claim.basis] for n in (claim.experiment, claim.baseline))
        cells = (
            f"{claim.published:+.0f}%",
            f"{own.with_nms.fps:.1f} against {other.with_nms.fps:.1f}",
            f"{claim.measured:+.0f}%",
            f"{claim.low:+.0f} to {claim.high:+.0f}",
            f"{own.graph.fps:.1f} against {other.graph.fps:.1f}",
            claim.verdict,
        )
        assert f"| {' | '.join(cells)} |" in manual


def test_the_manual_gives_the_gain_of_the_control(study, manual):
    gain = pd.read_csv(study.layout.tables_folder / "yolo-faster-own-rows.csv").mAP.item()
    assert f"It differs from `yolov5s` by {gain.removeprefix("'")}." in manual


def test_the_readme_tallies_the_printed_counts(study, readme):
    counts = load_results(study.layout.folder).cells.query("metric in ('params', 'flops')")
    tally = counts.query("verdict != 'quoted'").verdict.value_counts()
    assert f"**{tally.reproduced} of {tally.sum()} printed counts reproduce**" in readme
    assert f"{tally.fitted} agree only because we fitted" in readme
    assert f"{tally.inconclusive} hang on something" in readme
    assert f"{tally.differs} are out of reach" in readme


def test_the_readme_quotes_its_headline_claims(study, readme):
    claims = load_results(study.layout.folder).claims.set_index("claim")
    fewer = -claims.loc["voc-flops", ["measured", "readings_high", "readings_low"]]
    assert "{:.0f}% fewer, and {:.0f}% to {:.0f}% over all readings".format(*fewer) in readme
    times = 1 + claims.loc["flops", ["measured", "readings_low"]] / 100
    assert "it is {:.1f} times, and at least {:.1f} times".format(*times) in readme
    slower = -claims.measured[["voc-fps", "fps"]]
    assert re.search("DLMFCOS by {:.0f}% on VOC .* YOLO-Faster by {:.0f}%".format(*slower), readme)
    gain = claims.loc["dota-map", ["measured", "low", "high", "published"]]
    assert "{:.1f} points** (95% interval: {:.1f} to {:.1f}; printed: {})".format(*gain) in readme


def test_only_claims_short_of_three_seeds_are_due_more_by_the_studys_rule(study):
    claims = load_results(study.layout.folder).claims
    due = claims.query("direction == 'unclear' and seeds_needed <= 6")
    assert set(due.claim) == CLAIMS_SHORT_OF_SEEDS
