"""`detrepro publish`, and what a repeat of a published study can be checked against."""

import shutil
from pathlib import Path

import pytest
from fakes import (
    data_summary,
    edit,
    read_table,
    store_counts,
    store_latency,
    store_probe,
    store_runs,
)
from helpers import write

from bench.spec.loading import load_study
from bench.store.costs import find_latency

SAMPLE = "--scale=sample"


@pytest.fixture
def sample(detrepro):
    """Two published rows, and no results of one's own."""
    study = load_study("sample")
    for name, maps in {"fcos": [20, 21, 22], "dlmfcos": [30, 31, 32], "yolov5s": [5]}.items():
        store_counts(study, name, 30, 50)
        store_probe(study, name, {"loss": [2.0]})
        store_runs(study, name, maps)
        files = study.layout.run(name, 0)
        for path in (files.weights, files.detections, study.layout.examples("dlmfcos")):
            write(path, "large, or a photograph")
    store_latency(study, "fcos", 50, "Card")
    assert detrepro("publish").strip().endswith("report/reference.html")
    shutil.rmtree(study.layout.folder)
    return study


def published_files(study):
    files = [*study.layout.reference.rglob("*.*"), study.published.layout.report]
    return {path: path.read_bytes() for path in files}


def test_the_page_comes_from_the_published_figures_alone(detrepro, sample):
    before = published_files(sample)
    assert not any(b"photograph" in text for path, text in before.items() if path.suffix != ".html")
    Path("report/reference.html").unlink()
    detrepro("report", SAMPLE, "--published")
    assert published_files(sample) == before
    assert "dlmfcos scores +10.0 mAP against fcos" in Path("report/reference.html").read_text(
        "utf-8"
    )


def test_later_runs_join_the_published_ones(detrepro, sample):
    store_runs(sample, "fcos-pan", [25])
    detrepro("publish")
    runs = read_table(sample.published, "runs")
    assert [row["map"] for row in runs if "fcos" in row["experiment"]] == [
        "20.0", "21.0", "22.0", "30.0", "31.0", "32.0", "25.0",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("images", "holds runs on other images of voc"),
        ("code", "fcos holds other runs than these"),
        ("weights", "fcos holds other runs than these"),
        ("stale", "give stale=retrain or stale=keep"),
    ],
)
def test_unlike_runs_are_never_mixed_with_published_ones(
    detrepro, sample, monkeypatch, change, cause
):
    before = published_files(sample)
    if change == "code":
        edit(monkeypatch, "engine/loop.py")
    data = data_summary(sample, "voc", digest="mine" if change == "images" else "data")
    store_runs(
        sample, "fcos", [90], data=data, weights="mine" if change == "weights" else "weights"
    )
    if change == "stale":
        edit(monkeypatch, "engine/loop.py")
    assert cause in detrepro.refusal("publish")
    assert published_files(sample) == before
    store_runs(sample, "fcos-coco", [1])
    if change != "stale":
        detrepro("publish", "coco")
        assert len(read_table(sample.published, "runs")) == 8


def test_a_cpus_timing_leaves_a_published_gpus_alone(detrepro, sample):
    for name in ("fcos", "dlmfcos"):
        store_latency(sample, name, 2, None)
    detrepro("publish")
    timings = [find_latency(sample.published, name) for name in ("fcos", "dlmfcos")]
    assert [each.machine.gpu for each in timings] == ["Card", None]


def test_only_findings_can_be_published(detrepro, demo):
    assert "no scored run" in detrepro.refusal("publish")
    assert "no published runs" in detrepro.refusal("report", SAMPLE, "--published")
    store_runs(demo, "fcos", [90])
    assert "generated" in detrepro.refusal("publish", "--scale=demo")


def test_it_stays_whole_under_later_code_and_says_so(detrepro, sample, monkeypatch):
    def figures():
        return [{**row, "reason": ""} for row in read_table(sample.published, "cells")]

    before = figures()
    edit(monkeypatch, "models")
    detrepro("report", SAMPLE, "--published")
    assert figures() == before
    assert any(
        "came from older code" in row["reason"] for row in read_table(sample.published, "cells")
    )
    assert "Trained by other code" in Path("report/reference.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("value", "digest", "outcome"),
    [
        (23, "data", "passed"),
        (29, "data", "mAP (all-point) 21.0 -> 29.0"),
        (21, "mine", "made on other images than the published ones"),
    ],
)
def test_a_repeat_is_checked_against_it(detrepro, sample, value, digest, outcome):
    store_counts(sample, "fcos", 30, 50)
    store_probe(sample, "fcos", {"loss": [2.0]})
    store_runs(sample, "fcos", [value], data=data_summary(sample, "voc", digest=digest))
    check = detrepro if outcome == "passed" else detrepro.failure
    assert outcome in check("check", SAMPLE, "fcos")
    assert "`detrepro publish` updates" in detrepro.refusal("check", SAMPLE, "--accept")


def test_one_published_seed_vouches_for_nothing(detrepro, sample):
    store_runs(sample, "yolov5s", [5])
    assert "accuracy: nothing has been accepted" in detrepro.failure("check", SAMPLE, "yolov5s")
