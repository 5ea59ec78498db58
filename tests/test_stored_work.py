"""What an earlier release stored still opens.

stored/format-1.tar.xz is a project as commit e623403 left it, on generated data: finished runs of
dlmfcos and yolov5s, the checkpoint of a second yolov5s, counts, a timing and a published study.
stored/format-1-sample.tar.xz has two runs of its sample scale, and that scale's file as small.yaml.
"""

import tarfile
from pathlib import Path

import numpy as np
import pytest
from fakes import read_table

from bench.files import read_json
from bench.scoring.detections import Detections
from bench.spec.layout import Layout
from bench.spec.loading import load_study
from bench.store.records import Training
from bench.store.results import gather

OLD, LAYOUT = "--scale=old.yaml", Layout("old")


@pytest.fixture(autouse=True)
def project(detrepro):
    with tarfile.open(Path(__file__).parent / "stored/format-1.tar.xz") as archive:
        archive.extractall(filter="data")


def stored_files():
    return {path: path.read_bytes() for path in LAYOUT.runs.glob("*/seed-*/*.*")}


@pytest.mark.parametrize("published", [False, True])
def test_its_runs_are_reported_with_their_figures_and_left_as_they_are(detrepro, published):
    before = stored_files()
    detrepro("report", OLD, *["--published"] * published)
    study = load_study("old.yaml").published if published else load_study("old.yaml")
    rows = {row["experiment"]: row for row in read_table(study, "runs")}
    stored = read_json(LAYOUT.run("dlmfcos", 0).scores)["protocols"]["11-point"]["figures"]["map"]
    assert rows.keys() == {"dlmfcos", "yolov5s"}
    assert float(rows["dlmfcos"]["map"]) == stored > 50
    page = study.layout.report.read_text("utf-8")
    assert "an earlier release&#39;s model.laterals" in page
    assert "and carry no finding" in page.split("<article")[0]
    assert not gather(study).left_out
    assert stored_files() == before


def test_its_published_counts_and_timings_stand():
    measured = gather(load_study("old.yaml").published)["dlmfcos"]
    assert measured.counts.params == 30_727_806
    assert "CPU (AMD EPYC, 1 thread)" in measured.latency


def test_nothing_is_retrained_or_set_aside_unasked(detrepro):
    before = stored_files()
    assert "stale=retrain" in detrepro.refusal("train", "dlmfcos", OLD)
    plan = detrepro("plan", "--no-timing", "scale=old.yaml", "data=data", "only=dlmfcos")
    assert "code has changed, and model.laterals" in plan
    assert stored_files() == before


@pytest.mark.parametrize(("name", "each_image"), [("dlmfcos", 2), ("yolov5s", 5)])
def test_its_weights_give_the_detections_that_they_gave(detrepro, name, each_image):
    """Among others, for FCOS: a location now gives its lesser classes too."""
    files = LAYOUT.run(name, 0)
    then = Detections.load(files.detections)
    assert "training" not in detrepro("train", name, OLD, "--stale=keep", "--device=cpu")
    now = Detections.load(files.detections)
    for image in np.unique(then.image):
        old, new = then[then.image == image][:each_image], now[now.image == image]
        new = new[np.abs(new.score - old.score[:, None]).argmin(axis=1)]
        assert np.array_equal(new.label, old.label)
        np.testing.assert_allclose(new.score, old.score, atol=1e-4)
        np.testing.assert_allclose(new.corners[:2], old.corners[:2], atol=0.05)
    assert "mAP" in detrepro("evaluate", name, OLD)


@pytest.mark.parametrize(("name", "images"), [("dlmfcos", "voc/**/*.jpg"), ("yolov5s", "**/*.tif")])
def test_it_predicts_from_its_weights(detrepro, name, images):
    image = next((LAYOUT.folder / "data").glob(images))
    assert "detections on 1 images" in detrepro("predict", name, image, OLD, "--device=cpu")


def test_its_checkpoint_continues_with_its_own_settings(detrepro):
    printed = detrepro("train", "yolov5s", OLD, "--seed=1", "--stale=keep", "--device=cpu")
    assert "training from step" in printed
    finished, sibling = (Training.read(LAYOUT.run("yolov5s", seed).training) for seed in (1, 0))
    assert (finished.steps, finished.first_format) == (150, 1)
    assert finished.settings == sibling.settings
    assert "already trained" in detrepro("train", "yolov5s", OLD, "--seed=1")


def test_retraining_sets_the_old_run_aside(detrepro):
    weights = LAYOUT.run("dlmfcos", 0).weights.read_bytes()
    detrepro("train", "dlmfcos", OLD, "--stale=retrain", "--device=cpu")
    assert (LAYOUT.replaced("dlmfcos") / "seed-0.1/weights.safetensors").read_bytes() == weights
    assert not Training.read(LAYOUT.run("dlmfcos", 0).training).of_earlier_release


@pytest.mark.parametrize("scale", ["sample", "small.yaml"])
def test_runs_of_its_sample_scale_are_reported_though_the_sample_has_grown(detrepro, scale):
    with tarfile.open(Path(__file__).parent / "stored/format-1-sample.tar.xz") as archive:
        archive.extractall(filter="data")
    Path("results/sample").rename((study := load_study(scale)).layout.folder)
    detrepro("report", f"--scale={scale}")
    maps = {row["experiment"]: round(float(row["map"]), 1) for row in read_table(study, "runs")}
    assert maps == {"fcos": 23.7, "yolov5s": 1.8}
    page = study.layout.report.read_text("utf-8")
    assert ("data.val.max_images" in page) == (scale == "sample")
