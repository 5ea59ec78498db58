import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from PIL import Image
from safetensors.torch import load_file

from bench.data.split import LabelledImage, Split, assemble
from bench.files import read_record
from bench.geometry.boxes import outline
from bench.models.build import build_detector
from bench.models.detector import Candidates
from bench.spec.base import layered
from bench.spec.experiment import InputSpec
from bench.spec.layout import Layout
from bench.training.batches import PredictionBatches
from bench.training.optimiser import learning_rate, make_optimiser
from bench.training.predict import predict

LAYOUT = Layout("tiny")


@pytest.fixture
def scale(tiny_scale, detrepro):
    """Writes ./tiny.yaml with the given changes, and returns the option that names it."""

    def with_changes(**changes):
        settings = layered(yaml.safe_load(tiny_scale.read_text()), changes)
        Path("tiny.yaml").write_text(yaml.safe_dump(settings))
        return "--scale=tiny.yaml"

    return with_changes


@pytest.fixture
def small_model(demo):
    return build_detector(demo.experiment("fcos").model, 1, for_training=False)


def test_dlmfcos_trains_as_settled(paper, small_model):
    recipe = paper.experiment("dlmfcos").recipe
    total = recipe.total_steps(16_551)
    assert total == 25_900
    rates = [learning_rate(recipe, step, total) for step in (0, 500, 19_999, 20_000, 21_000)]
    assert rates == pytest.approx([0.02 / 501, 0.02, 0.02, 0.002, 0.0002])
    optimiser = make_optimiser(small_model, recipe)
    assert type(optimiser) is torch.optim.SGD
    assert (optimiser.defaults["momentum"], optimiser.defaults["weight_decay"]) == (0.9, 1e-4)


def test_yolo_faster_trains_as_settled(paper, small_model):
    recipe = paper.experiment("yolo-faster").recipe
    total = recipe.total_steps(8000)
    assert total == 36_000
    rates = [
        learning_rate(recipe, step, total) / 0.00025 for step in (1000, 18_000, 27_000, 35_999)
    ]
    assert rates == pytest.approx([1, 1, 0.525, 0.05])
    assert type(make_optimiser(small_model, recipe)) is torch.optim.Adam


@pytest.mark.parametrize(("name", "data"), [("dlmfcos", "voc"), ("yolo-faster", "dota")])
def test_a_run_is_a_function_of_its_seed(detrepro, scale, name, data):
    detrepro("prepare", data, scale())
    records = []
    for seed in (0, 1, 0):
        LAYOUT.run(name, seed).weights.unlink(missing_ok=True)
        detrepro("train", name, scale(), "--seed", seed)
        records.append(read_record(LAYOUT.run(name, seed).training))
    assert records[0]["weights_digest"] != records[1]["weights_digest"]
    if records[0]["machine"]["device"] == "cpu":  # CUDA's kernels are not deterministic
        assert records[0]["weights_digest"] == records[2]["weights_digest"]
    assert records[0]["machine"]["device"] == ("cuda" if torch.cuda.is_available() else "cpu")
    assert pd.read_csv(LAYOUT.run(name, 0).curve)["step"].tolist() == [1, 2, 3]


def test_a_stored_run_is_repeated_only_when_its_code_has_changed(detrepro, scale, monkeypatch):
    detrepro("prepare", "dota", scale())
    assert "3 steps" in detrepro("train", "yolov5s", scale())
    scoring_only = {"val": {"max_images": 3}, "tiling": {"merge_iou": 0.3}}
    detrepro("prepare", "dota", option := scale(datasets={"dota": scoring_only}))
    assert "already trained" in detrepro("train", "yolov5s", option)
    monkeypatch.setattr("bench.training.runs.training_code_digest", lambda: "edited")
    assert "3 steps" in detrepro("train", "yolov5s", option)


def test_swapped_weights_and_unprepared_settings_are_refused(detrepro, scale):
    detrepro("prepare", "dota", scale())
    for seed in (0, 1):
        detrepro("train", "yolov5s", scale(), "--seed", seed)
    LAYOUT.run("yolov5s", 1).weights.replace(LAYOUT.run("yolov5s", 0).weights)
    assert "not the file that training wrote" in detrepro.refusal("detect", "yolov5s", scale())
    smaller_tiles = scale(datasets={"dota": {"tiling": {"size": 64}}})
    assert "prepared with other settings" in detrepro.refusal("train", "yolov5s", smaller_tiles)


def test_fitted_anchors_are_stored_with_the_weights(detrepro, scale):
    detrepro("prepare", "dota", scale())
    detrepro("train", "yolov5s", scale())
    anchors = load_file(LAYOUT.run("yolov5s", 0).weights)["anchors"]
    assert 5 < anchors.min() < anchors.max() < 70


def test_a_non_finite_loss_stops_training_and_spares_earlier_weights(detrepro, scale):
    detrepro("prepare", "voc", scale())
    detrepro("train", "fcos", scale())
    weights = LAYOUT.run("fcos", 0).weights
    before = weights.read_bytes()
    explosive = scale(experiments={"voc": {"recipe": {"learning_rate": 1e30}}})
    message = detrepro.refusal("train", "fcos", explosive)
    assert f"{weights.parent}: training stopped: the focal loss is nan at step 2" in message
    assert weights.read_bytes() == before


def test_an_image_that_vanishes_after_preparation_is_named(detrepro, scale):
    detrepro("prepare", "voc", scale())
    for path in Split.load(LAYOUT.dataset("voc").train).images.path:
        Path(path).unlink()
    assert detrepro.refusal("train", "fcos", scale()).endswith(".jpg: the image is missing")


def test_training_fails_without_the_imagenet_weights(detrepro, scale, tmp_path):
    detrepro("prepare", "voc", scale())
    pretrained = scale(
        models={"fcos": {"backbone": {"name": "resnet18.tv_in1k", "pretrained": True}}}
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "bench", "train", "fcos", pretrained]
    result = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("error: timm could not give resnet18.tv_in1k with its ImageNet")
    assert not LAYOUT.run("fcos", 0).folder.exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"experiments": {"voc": {"recipe": {"steps": 4}}}}, "trained with other settings"),
        ({"datasets": {"voc": {"train": {"max_images": 9}}}}, "trained on other data"),
    ],
)
def test_weights_never_serve_other_settings_or_data(detrepro, scale, changes, cause):
    detrepro("prepare", "voc", scale())
    detrepro("train", "fcos", scale())
    detrepro("prepare", "voc", scale(**changes))
    assert cause in detrepro.refusal("detect", "fcos", scale(**changes))


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        ("letterbox", outline(20, 20, 60, 50)),
        ("stretch", outline(20, 5.208333, 60, 15.625)),
    ],
)
def test_detections_return_to_the_stored_images_pixels(demo, small_model, tmp_path, fit, expected):
    Image.new("RGB", (192, 50)).save(path := tmp_path / "wide.png")
    split = assemble([LabelledImage("wide", [], path, (192, 50))], ["thing"])
    experiment = demo.experiment("fcos")
    box = torch.tensor([[[20.0, 20, 20, 20, 0]]])
    small_model.decode = lambda _: Candidates(
        box, torch.ones(1, 1), torch.zeros(1, 1, dtype=torch.long)
    )
    batches = PredictionBatches(split, InputSpec(size=(96, 96), fit=fit), batch=1)
    found = predict(small_model, batches, experiment.inference, torch.device("cpu"))
    assert found.corners.ravel().tolist() == pytest.approx(expected)
