"""cells.csv and claims.csv, from stored results with chosen figures."""

from pathlib import Path

import pytest
from fakes import data_summary, read_table, store_counts, store_latency, store_runs, write_csv_files
from helpers import write
from scipy import stats

from bench.rendering.page import write_report
from bench.spec.loading import load_study
from bench.spec.printed import is_blank
from bench.store.results import gather
from bench.verdicts.review import review

pytestmark = pytest.mark.usefixtures("empty_folder")


def around(mean, spread=0.2):
    return [mean - spread, mean, mean + spread]


def cell(study, paper, table, experiment, metric):
    write_csv_files(study)
    wanted = {"paper": paper, "table": str(table), "experiment": experiment, "metric": metric}
    (found,) = [row for row in read_table(study, "cells") if wanted.items() <= row.items()]
    return found


def claim(study, name):
    write_csv_files(study)
    (found,) = [row for row in read_table(study, "claims") if row["claim"] == name]
    return found


def test_every_printed_figure_has_a_line_and_a_reason_even_with_no_results(paper):
    write_csv_files(paper)
    cells = read_table(paper, "cells")
    places = [t.printed(row) for p in paper.papers.values() for t in p.tables for row in t.rows]
    blanks = sum(is_blank(text) for row in places for text in row.values())
    assert (sum(map(len, places)), blanks) == (366, 41)
    assert len({(r["paper"], r["table"], r["row"], r["metric"]) for r in cells}) == 325
    assert len(cells) == 325
    assert all(row["published"] for row in cells)
    assert {row["verdict"] for row in cells} == {"not run", "quoted"}
    assert all(row["reason"] and not row["measured"] for row in cells)
    assert {row["verdict"] for row in read_table(paper, "claims")} == {"not run"}
    # Conflicts and zeros stay as they are printed.
    full_model = [r for r in cells if (r["experiment"], r["metric"]) == ("dlmfcos", "map")]
    assert [row["published"] for row in full_model] == ["80.0", "80.5", "80.0", "80.5"]


def test_what_we_measure_for_a_blank_is_shown_and_not_judged(paper):
    store_runs(paper, "fcos-mbconv", around(71.37))
    found = review(gather(paper), "dlmfcos")
    (blank,) = [c for c in found.blanks if (c.experiment, c.metric) == ("fcos-mbconv", "map")]
    assert (blank.measured, blank.verdict) == (pytest.approx(71.37), "")
    assert not [c for c in found.cells if (c.experiment, c.metric) == ("fcos-mbconv", "map")]


@pytest.mark.parametrize(
    ("name", "millions", "verdict"),
    [
        ("fcos", 32.157, "reproduced"),
        ("fcos", 32.52, "reproduced"),  # 0.99% over the printed 32.2
        ("fcos", 32.53, "differs"),
        ("fcos-pan", 33.337, "fitted"),
        ("fcos-pan", 35, "differs"),
    ],
)
def test_a_count(demo, name, millions, verdict):
    store_counts(demo, name, millions, 1)
    found = cell(demo, "dlmfcos", 7, name, "params")
    assert (found["verdict"], float(found["measured"])) == (verdict, millions)
    assert ("no other reading that we know of" in found["reason"]) == (verdict == "differs")


@pytest.mark.parametrize(
    ("alternatives", "verdict", "deciding", "ends"),
    [
        ({"panet": 1.1}, "differs", "", (35, 38.5)),
        ({"panet": 33.3 / 35}, "inconclusive", "panet", (33.3, 35)),  # it meets the printed 33.3
        ({"panet": 0.8}, "inconclusive", "panet", (28, 35)),  # the range holds it
        (
            {"panet": 0.975, "normalised-laterals": 0.976},
            "inconclusive",
            "panet normalised-laterals",
            (33.306, 35),
        ),
    ],
)
def test_a_count_that_misses_under_our_reading(demo, alternatives, verdict, deciding, ends):
    store_counts(demo, "fcos-pan", 35, 1, alternatives=alternatives)
    found = cell(demo, "dlmfcos", 7, "fcos-pan", "params")
    assert (found["verdict"], found["deciding"]) == (verdict, deciding)
    assert (float(found["readings_low"]), float(found["readings_high"])) == pytest.approx(ends)
    assert ("“PAN” read as a 3x3 after each sum" in found["reason"]) == bool(deciding)


def test_another_convention_can_explain_a_count(demo):
    store_counts(demo, "yolov5s", 7.1, 1, gmac_elsewhere=24)
    found = cell(demo, "yolo-faster", 4, "yolov5s", "flops")
    assert (found["verdict"], found["deciding"]) == ("inconclusive", "twice")
    assert (found["readings_low"], found["readings_high"]) == ("24.0", "48.0")


def test_nothing_is_held_against_a_paper_until_the_other_readings_are_counted(demo):
    for name, millions in (("fcos", 32), ("dlmfcos", 40)):
        store_counts(demo, name, millions, 1)
    demo.layout.alternative_counts("dlmfcos", "dlmfcos").unlink()
    for found in (cell(demo, "dlmfcos", 3, "dlmfcos", "params"), claim(demo, "voc-params")):
        assert (found["verdict"], found["readings_low"]) == ("inconclusive", "")
        assert "detrepro count" in found["reason"]


def test_a_claim_that_one_reading_reverses_names_it(demo):
    store_counts(demo, "dlmfcos", 31, 1)
    store_counts(demo, "fcos-stdconv", 30, 1, alternatives={"basic-block": 1.1})
    found = claim(demo, "dlm-params")
    assert (found["verdict"], found["deciding"]) == ("inconclusive", "basic-block")
    ends = float(found["readings_low"]), float(found["readings_high"])
    assert ends == pytest.approx((100 * (31 / 33 - 1), 100 * (31 / 30 - 1)))


def test_a_reading_that_both_rows_rest_on_is_taken_the_same_way_for_both(demo):
    for name, millions in (("dlmfcos", 31), ("fcos-stdconv", 30)):
        store_counts(demo, name, millions, 1, alternatives={"inverted-head": 0.5})
    found = claim(demo, "dlm-params")
    assert found["verdict"] == "contradicted"
    assert float(found["readings_low"]) == pytest.approx(float(found["readings_high"]))


def test_operations_follow_each_papers_convention(paper):
    store_counts(paper, "fcos", 32, 51.57)
    store_counts(paper, "yolo-faster", 15.2, 50.6, gmac_elsewhere=19.77)
    doubled = cell(paper, "dlmfcos", 7, "fcos", "flops")
    assert (float(doubled["measured"]), doubled["verdict"]) == (103.14, "reproduced")
    assert doubled["basis"] == "twice the multiply-accumulates at 512 x 512, with 20 classes"
    smaller = cell(paper, "yolo-faster", 4, "yolo-faster", "flops")
    assert (float(smaller["measured"]), smaller["verdict"]) == (19.77, "fitted")


@pytest.mark.parametrize(
    ("maps", "all_point_gain", "verdict", "reason"),
    [
        (around(78.3), 0, "reproduced", "interval holds"),
        (around(77.7, 0.02), 0, "inconclusive", "outside the interval"),
        (around(76.0, 2), 0, "inconclusive", "more than 1.0 point away"),
        (around(76.0), 2.4, "inconclusive", "another protocol, all-point"),
        (around(76.0), 0.5, "differs", "under our reading ("),
        ([78.5, 78.5], 0, "inconclusive", "needs 3 seeds"),
        ([20, 20.1], 0, "inconclusive", "needs 3 seeds"),
    ],
)
def test_an_accuracy_printed_as_78_5(paper, maps, all_point_gain, verdict, reason):
    store_runs(paper, "fcos", maps, others=all_point_gain)
    found = cell(paper, "dlmfcos", 7, "fcos", "map")
    assert found["verdict"] == verdict
    assert reason in found["reason"]


def test_a_cells_interval_pools_the_spread_of_its_data_set(paper):
    store_runs(paper, "fcos", around(78, 0.1))
    store_runs(paper, "dlmfcos", around(80, 0.7))
    store_runs(paper, "fcos-coco", around(37, 9))
    found = cell(paper, "dlmfcos", 7, "fcos", "map")
    reach = 2.776445 * 0.5 * (4 / 3) ** 0.5  # Student's t for 4 degrees; sqrt((0.01 + 0.49) / 2)
    assert (float(found["low"]), float(found["high"])) == pytest.approx((78 - reach, 78 + reach))


@pytest.mark.parametrize(
    ("case", "reason"), [("scale", "at demo scale"), ("data", "5,011 training")]
)
def test_another_test_is_not_comparable_and_still_has_a_direction(paper, demo, case, reason):
    study = demo if case == "scale" else paper
    data = data_summary(study, "voc", train_images=5011)
    store_runs(study, "fcos", around(78.3), data=data)
    store_runs(study, "dlmfcos", around(80.0), data=data)
    for found in (cell(study, "dlmfcos", 3, "fcos", "map"), ruling := claim(study, "voc-map")):
        assert found["verdict"] == "not comparable"
        assert reason in found["reason"]
    assert (ruling["direction"], ruling["printed_size_inside"]) == ("higher", "")


def test_a_competitor_or_a_users_row_never_widens_a_papers_interval(paper):
    write("mine.yaml", "experiments: {wild: {parent: fcos}}")
    study = load_study("paper", [Path("mine.yaml")])
    store_runs(study, "dlmfcos", around(70))
    before = cell(study, "dlmfcos", 3, "dlmfcos", "map")
    for name in ("wild", "ssd300"):
        store_runs(study, name, [5, 60, 70])
    assert cell(study, "dlmfcos", 3, "dlmfcos", "map") == before


def test_a_claim_that_enough_seeds_did_not_show_asks_for_no_more(paper):
    store_runs(paper, "fcos", around(78.3, 0.1), seed_noise=0.25)
    store_runs(paper, "dlmfcos", around(78.33, -0.1), seed_noise=0.25)
    found = claim(paper, "voc-map")
    assert (found["verdict"], found["seeds_needed"]) == ("inconclusive", "")
    assert "were enough to show a difference of 1.7" in found["reason"]


def test_counts_that_reproduce_also_meet_the_size_of_their_claim(paper):
    store_counts(paper, "fcos", 32.14, 50)
    store_counts(paper, "dlmfcos", 29.66, 34)
    assert claim(paper, "voc-params")["printed_size_inside"] == "True"


def test_a_printed_size_that_another_reading_may_meet_is_left_open(paper):
    store_counts(paper, "fcos", 32, 50)
    store_counts(paper, "dlmfcos", 30, 36, alternatives={"inverted-head": 0.8})
    found = claim(paper, "voc-flops")  # printed -33.85; ours -28, and down to -42
    assert (found["verdict"], found["printed_size_inside"]) == ("supported", "")


def test_a_class_without_objects_has_no_figure(paper):
    store_runs(paper, "fcos", around(80.8))
    assert cell(paper, "dlmfcos", 8, "fcos", "ap:aeroplane")["verdict"] == "reproduced"
    absent = cell(paper, "dlmfcos", 8, "fcos", "ap:bird")
    assert (absent["verdict"], absent["measured"]) == ("not comparable", "")


def test_horizontal_boxes_on_dota_are_never_set_against_the_paper(paper):
    store_runs(paper, "retinanet-dota", around(20))
    found = cell(paper, "yolo-faster", 2, "retinanet-dota", "map")
    assert found["verdict"] == "not comparable"
    assert "horizontal" in found["reason"]
    write_report(paper, draw=False)
    assert "horizontal boxes, against horizontal labels" in paper.layout.report.read_text("utf-8")


@pytest.mark.parametrize(
    ("baseline", "model", "direction", "verdict", "inside"),
    [
        (around(78.3), around(80.0), "higher", "supported", "True"),
        (around(60), around(70), "higher", "supported", "False"),
        (around(78.3), around(76), "lower", "contradicted", "False"),
        (around(60), around(50), "lower", "inconclusive", "False"),  # the fault may be ours
        (around(78.3, 1), around(79, -1), "unclear", "inconclusive", "True"),
        ([60, 60.1], [90, 90.1], "unclear", "inconclusive", ""),
    ],
)
def test_a_claimed_gain_of_1_7(paper, baseline, model, direction, verdict, inside):
    store_runs(paper, "fcos", baseline)
    store_runs(paper, "dlmfcos", model)
    found = claim(paper, "voc-map")
    assert (found["direction"], found["verdict"]) == (direction, verdict)
    assert found["printed_size_inside"] == inside
    assert bool(found["seeds_needed"]) == (direction == "unclear")
    assert ("fewer than 3 seeds" in found["reason"]) == (len(model) < 3)


def test_a_claims_two_spreads_are_given_apart_and_together(paper):
    store_runs(paper, "fcos", [78.2, 77.8, 78], image_noise=0.3)
    store_runs(paper, "dlmfcos", around(80), image_noise=0.3)
    found = claim(paper, "voc-map")
    widths = {
        k: float(found[f"{k}high"]) - float(found[f"{k}low"]) for k in ("", "seeds_", "images_")
    }
    assert widths["images_"] == pytest.approx(
        2 * 1.97 * 0.3 * 2**0.5, rel=0.15
    )  # not 2, if unpaired
    by_seed = stats.ttest_ind(around(80), around(78)).confidence_interval(0.97)
    assert widths["seeds_"] == pytest.approx(by_seed.high - by_seed.low)
    assert widths[""] > max(widths["images_"], widths["seeds_"])


def test_claims_that_share_a_table_need_more_evidence(paper):
    store_runs(paper, "dlmfcos", around(80), image_noise=0)
    for name in ("fcos", "dlmfcos-k5d1"):
        store_runs(paper, name, [79.5, 79.3, 79.1], image_noise=0)
    assert claim(paper, "voc-map")["verdict"] == "supported"  # alone on Table 3
    assert claim(paper, "lsm-over-k5d1")["verdict"] == "inconclusive"  # one of five


def test_a_claim_about_counts_is_judged_at_any_scale(demo):
    store_counts(demo, "fcos", 32, 50)
    store_counts(demo, "dlmfcos", 33, 34)
    saving, growth = claim(demo, "voc-flops"), claim(demo, "voc-params")
    assert float(saving["measured"]) == pytest.approx(-32)
    assert (saving["verdict"], saving["printed_size_inside"]) == ("supported", "False")
    assert (growth["verdict"], growth["direction"]) == ("contradicted", "higher")
    assert "no other reading that we know of" in growth["reason"]


@pytest.mark.parametrize(
    ("gpu", "of_cell", "of_claim", "ratio"),
    [
        (None, "not comparable", "not comparable", ""),
        ("NVIDIA GeForce RTX 3090 Ti", "not comparable", "supported", "25.0"),
        ("NVIDIA GeForce RTX 3090", "inconclusive", "supported", "25.0"),
    ],
)
def test_speed_is_compared_only_as_a_ratio_on_one_gpu(paper, gpu, of_cell, of_claim, ratio):
    store_latency(paper, "fcos", 100, gpu)
    store_latency(paper, "dlmfcos", 125, gpu)
    assert cell(paper, "dlmfcos", 3, "fcos", "fps")["verdict"] == of_cell
    found = claim(paper, "voc-fps")
    assert (found["verdict"], found["measured"]) == (of_claim, ratio)


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"graph": None}, "eager only"),
        ({"graph": 0.7}, "so the host decides"),
        ({"disturbance": "it had its core for only 40% of the time"}, "only 40%"),
        ({"sitting": "another"}, "not timed in turn"),
    ],
)
def test_a_speed_in_doubt_is_shown_and_gets_no_verdict(paper, facts, reason):
    store_latency(paper, "fcos", 100, "Card")
    store_latency(paper, "dlmfcos", 125, "Card", **facts)
    found = claim(paper, "voc-fps")
    assert (found["verdict"], found["measured"]) == ("inconclusive", "25.0")
    assert reason in found["reason"]
    is_marked = "disturbed" in cell(paper, "dlmfcos", 3, "dlmfcos", "fps")["basis"]
    assert is_marked == ("disturbance" in facts)


def test_speeds_from_two_devices_are_never_divided(paper):
    store_latency(paper, "fcos", 100, "One")
    store_latency(paper, "dlmfcos", 125, "Another")
    assert claim(paper, "voc-fps")["verdict"] == "not run"


@pytest.mark.parametrize(
    ("fps", "verdict"), [(97, "supported"), (90, "inconclusive"), (50, "contradicted")]
)
def test_a_claim_of_equal_speed_has_a_margin(paper, fps, verdict):
    store_latency(paper, "yolov5s", 100, "Card")
    store_latency(paper, "yolo-faster", fps, "Card")
    found = claim(paper, "fps")
    assert (found["verdict"], found["printed_size_inside"]) == (verdict, "")
    assert "within 10% as none" in found["reason"]


def test_committed_gpu_timings_appear_in_every_report(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.store.costs.REFERENCE_LATENCY", tmp_path / "committed")
    for name, fps in (("fcos", 100), ("dlmfcos", 50)):
        store_counts(demo, name, 30, 50)
        store_latency(demo, name, 1, None)
        store_latency(
            demo, name, fps, "Big Card", 30_000_000, tmp_path / f"committed/big/{name}.json"
        )
    assert (claim(demo, "voc-fps")["basis"], claim(demo, "voc-fps")["measured"]) == (
        "Big Card",
        "-50.0",
    )
    write_report(demo, draw=False)
    assert "FPS on Big Card" in demo.layout.report.read_text("utf-8")
    store_counts(demo, "dlmfcos", 31, 50)  # the model is no longer the one that was timed
    assert claim(demo, "voc-fps")["verdict"] == "not comparable"
