import copy
import math
import shutil
import time
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.optim.swa_utils import AveragedModel

from bench.data.demo.stand_in import stand_in_split
from bench.data.split import LabelledImage, Split, assemble
from bench.engine.execution import Execution
from bench.engine.feature_cache import cache_features
from bench.engine.loop import train_steps
from bench.engine.optimiser import learning_rate, make_optimiser
from bench.engine.predict import predict
from bench.engine.start import start
from bench.geometry.boxes import outline
from bench.models.backbones import TimmBackbone
from bench.models.build import build_detector
from bench.models.depthwise import DepthwiseConv
from bench.models.detector import Candidates, Targets
from bench.models.yolo.cspdarknet import Focus
from bench.scoring.detections import Detections
from bench.spec.experiment import InputSpec
from bench.spec.layout import Layout, weights_file
from bench.spec.parts import BackboneSpec
from bench.store.records import Detecting, Scores, Training

LAYOUT = Layout("tiny")


@pytest.fixture
def small_model(demo):
    return build_detector(demo.experiment("fcos").model, 1)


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
    total = recipe.total_steps(960)
    assert total == 36_000
    rates = [
        learning_rate(recipe, step, total) / 0.00025 for step in (1000, 18_000, 27_000, 35_999)
    ]
    assert rates == pytest.approx([1, 1, 0.525, 0.05])
    assert type(make_optimiser(small_model, recipe)) is torch.optim.Adam


@pytest.mark.parametrize(("name", "data"), [("dlmfcos", "voc"), ("yolo-faster", "dota")])
def test_a_run_is_a_function_of_its_seed(detrepro, scale, name, data):
    detrepro("prepare", data, scale())
    digests = []
    for seed in (0, 1, 0):
        shutil.rmtree(LAYOUT.run(name, seed).folder, ignore_errors=True)
        detrepro("train", name, scale(), "--seed", seed, "--device", "cpu")
        digests.append(Training.read(LAYOUT.run(name, seed).training).weights_digest)
    assert digests[0] == digests[2] != digests[1]
    assert pd.read_csv(LAYOUT.run(name, 0).curve)["step"].tolist() == [1, 2, 3]


def test_watching_the_scored_images_leaves_the_weights_alone(detrepro, scale):
    detrepro("prepare", "voc", scale())
    records = []
    for points in (1, 3):
        shutil.rmtree(LAYOUT.runs, ignore_errors=True)
        detrepro("train", "dlmfcos", scale(curve={"points": points}), "--device", "cpu")
        records.append(Training.read(LAYOUT.run("dlmfcos", 0).training))
    assert [list(record.ap50_curve) for record in records] == [[3], [1, 2, 3]]
    assert records[0].weights_digest == records[1].weights_digest


@pytest.mark.parametrize(("name", "data"), [("dlmfcos", "voc"), ("yolov5s", "dota")])
def test_a_slow_machine_finds_the_same_and_counts_the_images_at_the_cap(
    detrepro, scale, monkeypatch, name, data
):
    inference = {"score_threshold": 0, "max_detections": 3}
    capped = scale(experiments={data: {"inference": inference}}, checkpoint_seconds=120)
    detrepro("prepare", data, capped)
    files, found, saved = LAYOUT.run(name, 0), [], []
    monkeypatch.setattr("bench.engine.train.save_checkpoint", lambda *_: saved.append(len(found)))
    for _ in range(2):
        shutil.rmtree(files.folder, ignore_errors=True)
        detrepro("train", name, capped, "--device", "cpu")
        found.append(Detections.load(files.detections).corners.tolist())
        for clock in ("time", "monotonic", "perf_counter"):  # an hour passes at every look
            monkeypatch.setattr(time, clock, count(time.time(), 3600).__next__)
    assert found[0] == found[1]
    assert saved[-3:] == [1, 1, 1]  # the timer has the slow run saved after each of its steps
    images = len(Split.load(LAYOUT.dataset(data).val).images)
    assert (len(found[0]), Detecting.read(files.detecting).images_at_cap) == (3 * images, images)


def first_steps(demo, tmp_path, **recipe):
    experiment, how = demo.experiment("yolov5s"), Execution(torch.device("cpu"))
    recipe = experiment.recipe.model_copy(update={"batch": 2, "steps": 4, **recipe})
    split = stand_in_split(tmp_path, demo.dataset("dota"), 8)
    state = start(experiment.model_copy(update={"recipe": recipe}), split, 0, None, how)
    return state, train_steps(state, how)


def test_the_weight_average_is_torchs_with_a_ramp(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.engine.ema._RAMP_STEPS", 2)
    state, steps = first_steps(demo, tmp_path, ema_decay=0.9)
    theirs = AveragedModel(
        state.model,
        avg_fn=lambda mean, new, n: new + 0.9 * (1 - math.exp(-n / 2)) * (mean - new),
        use_buffers=True,
    )
    theirs.update_parameters(state.model)
    for _ in steps:
        theirs.update_parameters(state.model)
    own, expected = copy.deepcopy(state.model.state_dict()), theirs.module.state_dict()
    with state.ema.applied():
        for name, tensor in state.model.state_dict().items():
            if tensor.is_floating_point():
                torch.testing.assert_close(tensor, expected[name])
    torch.testing.assert_close(state.model.state_dict(), own, rtol=0, atol=0)


def test_the_stored_weights_are_the_average(detrepro, scale, monkeypatch):
    monkeypatch.setattr("bench.engine.ema._RAMP_STEPS", 1e-9)
    detrepro("prepare", "dota", scale())
    variances = []
    for decay in (None, 1 - 1e-6):
        detrepro("train", "yolov5s", scale(experiments={"dota": {"recipe": {"ema_decay": decay}}}))
        weights = load_file(LAYOUT.run("yolov5s", 0).weights)
        variances.append(weights["neck.narrow5.1.running_var"].mean().item())
    assert variances[0] < 0.99 < variances[1]  # it starts at 1


def test_gradients_are_clipped_and_batch_norm_takes_the_recipes_momentum(demo, tmp_path):
    state, steps = first_steps(demo, tmp_path, max_gradient_norm=0.01, batch_norm_momentum=0.25)
    next(steps)
    gradients = torch.cat([each.grad.flatten() for each in state.model.parameters()])
    assert gradients.norm().item() == pytest.approx(0.01, rel=1e-3)
    norms = [each for each in state.model.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    assert {each.momentum for each in norms} == {0.25}


def test_fitted_anchors_are_stored_with_the_weights(detrepro, scale):
    detrepro("prepare", "dota", scale())
    detrepro("train", "yolov5s", scale())
    anchors = load_file(LAYOUT.run("yolov5s", 0).weights)["anchors"]
    assert 5 < anchors.min() < anchors.max() < 70


def test_a_yolo_run_is_scored_as_oriented_boxes(detrepro, scale):
    for command in (["prepare", "dota"], ["train", "yolov5s"], ["evaluate", "yolov5s"]):
        detrepro(*command, scale())
    assert Scores.read(LAYOUT.run("yolov5s", 0).scores).boxes == "oriented"


def test_a_non_finite_loss_stops_training_and_is_noted(detrepro, scale):
    detrepro("prepare", "voc", scale())
    explosive = scale(experiments={"voc": {"recipe": {"learning_rate": 1e30}}})
    files, cause = LAYOUT.run("fcos", 0), "the focal loss is nan at step 2"
    assert f"{files.folder}: {cause}" in detrepro.refusal("train", "fcos", explosive)
    assert files.failure.read_text().startswith(cause)
    assert not files.weights.exists()


def test_an_image_that_vanishes_after_preparation_is_named(detrepro, scale):
    detrepro("prepare", "voc", scale())
    for path in Split.load(LAYOUT.dataset("voc").train).images.path:
        Path(path).unlink()
    assert detrepro.refusal("train", "fcos", scale()).endswith(".jpg: the image is missing")


def test_imagenet_weights_must_be_the_published_file_and_fit(detrepro, scale):
    detrepro("prepare", "voc", scale())
    for name, cause in [
        ("resnet18.tv_in1k", "is not the published file"),
        ("resnet18", "does not fit"),
    ]:
        weights_file(name).parent.mkdir(parents=True, exist_ok=True)
        save_file({"conv1.weight": torch.zeros(1)}, weights_file(name))
        pretrained = scale(models={"fcos": {"backbone": {"name": name, "pretrained": True}}})
        assert cause in detrepro.refusal("train", "fcos", pretrained)


def test_training_fails_without_the_imagenet_weights(detrepro, scale, monkeypatch):
    def offline(*_):
        raise ConnectionError("no network")

    monkeypatch.setattr("bench.data.weights.hf_hub_download", offline)
    detrepro("prepare", "voc", scale())
    pretrained = scale(models={"fcos": {"backbone": {"pretrained": True}}})
    assert "could not be downloaded (no network)" in detrepro.refusal("train", "fcos", pretrained)


def test_loaded_imagenet_weights_give_timms_features(tmp_path):
    theirs = timm.create_model("resnet18").eval()
    save_file(theirs.state_dict(), weights := tmp_path / "model.safetensors")
    spec = BackboneSpec(name="resnet18", pretrained=True, batch_norm="frozen")
    images = torch.randn(1, 3, 64, 64)
    ours = TimmBackbone(spec, weights).eval()
    torch.testing.assert_close(ours(images)[-1], theirs.forward_features(images))


@pytest.mark.parametrize(
    ("kernel", "dilation", "size"),
    [(7, 3, (16, 11)), (5, 2, (9, 8)), (5, 1, (7, 12)), (7, 2, (1, 3)), (5, 2, (2, 2))],
)
def test_a_depthwise_convolution_trains_as_torchs(kernel, dilation, size):
    layer = DepthwiseConv(4, kernel, dilation)
    x, push = torch.randn(2, 4, *size, requires_grad=True), torch.randn(2, 4, *size)
    results = []
    for forward in (layer.forward, partial(torch.nn.Conv2d.forward, layer)):
        y = forward(x)
        results.append((y, *torch.autograd.grad(y, (x, layer.weight, layer.bias), push)))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["dlmfcos", "yolov5s", "yolo-faster"])
def test_the_form_that_trains_has_the_outputs_and_gradients_of_the_one_that_is_counted(demo, name):
    torch.manual_seed(0)
    model = build_detector(demo.experiment(name).model, 2).double()
    images, results = 255 * torch.rand(2, 3, 64, 96).double(), []
    for mode in (model.train, model.eval):
        for module in mode().modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.train()
        maps = model(images)
        gradients = torch.autograd.grad(
            sum(each.sin().sum() for each in maps), [*model.parameters()]
        )
        results.append((maps, gradients))
    torch.testing.assert_close(*results)


def test_the_focus_stem_slices_as_torch_does():
    focus, images = Focus(4).eval(), torch.randn(2, 3, 8, 12)
    torch.testing.assert_close(focus(images), focus[1](torch.pixel_unshuffle(images, 2)))


@pytest.mark.parametrize("name", ["dlmfcos", "yolo-faster", "yolov5s-rotation-aware"])
def test_no_loss_reads_a_value_back_from_the_device(demo, name):
    """The meta device has no values, so whatever would wait for a GPU raises here."""
    model = build_detector(demo.experiment(name).model, 2)
    targets = Targets(torch.tensor([[[30.0, 30, 20, 9, 0]]] * 2), torch.tensor([[1], [-1]]))
    maps = model(torch.zeros(2, 3, 64, 64))
    model.map_losses(maps, targets)  # anything that is read only once
    hollow = [level.detach().to("meta").requires_grad_() for level in maps]
    sum(model.to("meta").map_losses(hollow, targets).sums.values()).backward()
    assert hollow[0].grad.shape == maps[0].shape


@pytest.mark.parametrize("name", ["dlmfcos", "yolo-faster"])
def test_mixed_precision_keeps_boxes_and_losses_in_float32(demo, name):
    torch.manual_seed(0)
    model = build_detector(demo.experiment(name).model, 2)
    images = torch.rand(2, 3, 64, 64) * 255
    targets = Targets(torch.tensor([[[30.0, 30, 20, 9, 0]]] * 2), torch.tensor([[1], [0]]))
    exact = model.losses(images, targets).sums
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model.losses(images, targets).sums
    assert {loss.dtype for loss in mixed.values()} == {torch.float32}
    assert mixed != exact
    torch.testing.assert_close(mixed, exact, rtol=0.1, atol=0.05)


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
    settings = experiment.training.model_copy(update={"input": InputSpec(size=(96, 96), fit=fit)})
    how = Execution(torch.device("cpu"))
    found = predict(small_model, split, settings, experiment.inference, how)
    assert found.corners.ravel().tolist() == pytest.approx(expected)


def test_cached_features_are_the_backbones_and_serve_every_run(detrepro, scale, leave_free):
    flips_only = {"augmentation": {"colour_jitter": 0, "rotation": 0, "crop": 0}}
    option = scale(
        models={"fcos": {"backbone": {"frozen_stages": 5}}},
        experiments={"voc": {"recipe": flips_only}},
    )
    detrepro("prepare", "voc", option)
    digests = []
    for _ in ("computed", "cached"):
        shutil.rmtree(LAYOUT.runs, ignore_errors=True)
        detrepro("train", "fcos", option, "--device=cpu")
        digests.append(Training.read(LAYOUT.run("fcos", 0).training).weights_digest)
        stored = list(LAYOUT.dataset("voc").features.glob("*/*"))
        assert len(stored) == 3 * 2 + 2  # and the watched and the scored batch
    assert digests[0] == digests[1]

    shutil.rmtree(LAYOUT.runs)
    shutil.rmtree(LAYOUT.dataset("voc").features)
    leave_free(4e9)
    detrepro("train", "fcos", option, "--device=cpu")
    assert not LAYOUT.dataset("voc").features.exists()  # it never fills the disk
    assert Training.read(LAYOUT.run("fcos", 0).training).weights_digest == digests[0]
    leave_free(4e10)

    spec = BackboneSpec(name="resnet18", pretrained=False, batch_norm="frozen", frozen_stages=5)
    images = torch.randn(3, 3, 64, 96)
    for backbone in (
        TimmBackbone(spec, None).train(),
        TimmBackbone(spec, None).train(),
    ):  # other weights
        plain = backbone(images)
        cache_features(SimpleNamespace(parts={"backbone": [backbone]}.copy), Path("features"), 3)
        for _ in range(2):
            torch.testing.assert_close(backbone(images), plain, rtol=1e-4, atol=1e-4)
