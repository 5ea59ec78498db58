"""What `detrepro plan` says of a card that is not here, of a budget, and of wasteful settings."""

import re

import pytest
from helpers import write

from bench.engine.memory import training_memory
from bench.planning.budget import answers
from bench.spec.doubts import doubts
from bench.spec.gpus import load_gpus
from bench.spec.loading import load_study


def plan(detrepro, only, *options):
    return detrepro("plan", "--config", "scale=paper", f"only={only}", *options)


def test_an_h100_is_priced_at_its_measured_rates(detrepro):
    printed = plan(detrepro, "fcos,dlmfcos,fcos-pan", "--gpu=H100", "--hours=4")
    hours = [3 * 25_900 * 32 / rate / 3600 for rate in (378, 363)]
    assert f"77,700 steps, about {hours[0]:.1f} h" in printed
    assert re.search(rf"\n +about {sum(hours):.1f} h, with fcos and dlmfcos: dlmfcos/", printed)
    assert re.search(r"\nx .* with fcos-pan", printed)
    assert "give only=fcos,dlmfcos\n" in printed
    assert "estimates" in printed
    assert "would stop" not in printed  # for want of a card here


def test_a_full_disk_is_told_all_that_the_download_and_the_runs_need(detrepro, leave_free):
    leave_free(2e9)
    *_, last = plan(detrepro, "fcos", "--gpu=H100").splitlines()
    assert "would stop" in last
    assert "about 7.6 GB are needed on its disk, and 2.0 GB are free" in last


def test_a_small_card_is_told_a_micro_batch_that_fits(detrepro):
    printed = plan(detrepro, "fcos", "--gpu=Tesla T4")
    (most,) = re.findall(r"does NOT fit: give micro_batch=(\d+)", printed)
    assert "GiB, fits" in plan(detrepro, "fcos", f"micro_batch={most}", "--gpu=T4")
    assert "NOT" in plan(detrepro, "fcos", f"micro_batch={int(most) + 1}", "--gpu=T4")


@pytest.mark.parametrize(("name", "measured"), [("fcos", 10.9), ("fcos-coco", 11.5)])
def test_the_memory_estimate_is_near_an_h100s_peak_and_not_under_it(paper, name, measured):
    experiment = paper.experiment(name)
    memory = training_memory(experiment, paper.class_count(name), bfloat16=True)
    assert measured <= memory.for_batch(experiment.recipe.batch) < 1.2 * measured


@pytest.mark.parametrize(
    ("typed", "card"),
    [
        ("h100", "H100"),
        ("NVIDIA H100 80GB HBM3", "H100"),
        ("NVIDIA A100-SXM4-80GB", "A100 80GB"),
        ("A10", "A10"),
        ("3090", "RTX 3090"),
        ("rtx4090", "RTX 4090"),
    ],
)
def test_a_card_goes_by_its_usual_names(typed, card):
    assert load_gpus().name_of(typed) == card


def test_what_cannot_be_priced_is_refused(detrepro):
    assert "unknown GPU 'H1000'" in detrepro.refusal("plan", "--gpu=H1000")
    assert "give --gpu" in detrepro.refusal("plan", "--hours=3", "--no-timing")


def test_claims_are_answered_headline_first_and_then_by_cost(paper):
    seconds = {"fcos": 9, "dlmfcos": 9, "fcos-pan": 5, "fcos-mbconv": 1, "fcos-stdconv": 0}
    order = list(answers(paper, seconds))
    assert [(each.experiments, each.seconds) for each in order] == [
        (["fcos", "dlmfcos"], 18),
        (["fcos-mbconv"], 19),
        (["fcos-pan"], 24),
    ]
    assert [len(each.claims) for each in order] == [3, 1, 2]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            "parent: fcos, recipe: {epochs: 39}",
            ["ends at step 20,202, before the rate drops at 21"],
        ),
        ("parent: yolov5s, recipe: {epochs: null, steps: 9}", ["within its 1,000 steps of warm"]),
        ("parent: fcos, model: {dlm: {kernel: 3}}", ["uses model.dlm.kernel", "repeat the runs"]),
        ("parent: dlmfcos, model: {tower_depth: 2, width: 64}", ["uses model.tower_depth"]),
        ("parent: dlmfcos, model: {head: light}", ["only repeat the runs of dlmfcos"]),
        ("parent: dlmfcos, model: {dlm: {kernel: 9}}", []),
    ],
)
def test_settings_that_would_waste_a_run_are_named(tmp_path, row, expected):
    study = load_study("paper", [write(tmp_path / "mine.yaml", f"experiments: {{a: {{{row}}}}}")])
    found = list(doubts(study, "a", 16_551))
    assert len(found) == len(expected)
    assert all(part in whole for part, whole in zip(expected, found, strict=True))


@pytest.mark.parametrize("scale", ["demo", "sample", "paper"])
def test_our_own_rows_raise_no_doubt(scale):
    study = load_study(scale)
    images = {"voc": 16_551, "coco": 118_287, "dota": 15_749, "dota2": 15_749}
    assert not [
        d for n in study.select_runs([]) for d in doubts(study, n, images[study.data_of(n)])
    ]


def test_training_warns_before_its_first_step(detrepro, scale):
    option = scale(experiments={"voc": {"recipe": {"drops": [2, 5], "warmup_steps": 0}}})
    detrepro("prepare", "voc", option)
    first, second, *_ = detrepro("train", "fcos", option).splitlines()
    assert first == "warning: fcos: it ends at step 3, before the rate drops at 5"
    assert "training on" in second
