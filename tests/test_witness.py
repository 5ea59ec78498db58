"""At paper size, pycocotools confirms a COCO run's figures before they are stored."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from detectors import detect, detecting
from helpers import write
from PIL import Image
from test_scoring import random_coco

from bench.data.origin import original_labels
from bench.data.split import Split
from bench.errors import DetreproError
from bench.scoring import coco
from bench.scoring.coco_submissions import read_coco_submission
from bench.scoring.runs import evaluate
from bench.spec.loading import load_study
from bench.store.datasets import prepared_data
from bench.store.records import Scores
from bench.store.runs import inspect_run


def scored(study, results=None):
    """The stored scores of a run that made these detections, or else made-up ones."""
    data = prepared_data(study, "coco")
    truth = Split.load(study.layout.dataset("coco").val)
    found = (
        read_coco_submission(results, truth.image_numbers, data.categories)
        if results
        else detect(np.random.default_rng(0), truth, 0.1)
    )
    run = inspect_run(study, "fcos-coco", 0, data)
    found.save(run.files.detections)
    evaluate(study, run, detecting(found), data)
    return Scores.read(run.files.scores)


def prepare_small(detrepro, spell=lambda id_: id_):
    """Labels with tied scores, crowds, an annotation numbered 0, and keys left out."""
    labels, results = random_coco(np.random.default_rng(0))
    labels["annotations"][0]["id"] = 0
    del labels["annotations"][1]["area"], labels["annotations"][2]["iscrowd"]
    for row in labels["images"]:
        row["id"] = spell(row["id"])
    for row in labels["annotations"] + results:
        row["image_id"] = spell(row["image_id"])
    for shade, part in enumerate(("train2017", "val2017")):
        for number, image in enumerate(labels["images"]):
            image["file_name"] = f"{part}-{number}.png"
            path = write(f"data/coco/{part}/{image['file_name']}", "")
            Image.new("RGB", (9, 9), (shade, number, 0)).save(path)
        write(f"data/coco/annotations/instances_{part}.json", json.dumps(labels))
    detrepro("prepare", "coco", "--scale=paper", "--data=data")
    shutil.rmtree("data/coco/annotations")  # scoring may run where the originals are not
    return write("results.json", json.dumps(results))


def test_the_real_sample_is_confirmed(detrepro, paper, real_data):
    detrepro("prepare", "coco", "--scale=paper", "--data", real_data / "sample")
    folder = real_data / "scoring/coco/detr-val2017-sample"
    scores = scored(paper, folder / "detections.json")
    assert scores.witness.program.removeprefix("pycocotools ").replace(".", "").isdecimal()
    assert len(scores.witness.figures) == 12 + 80
    expected = json.loads((folder / "expected.json").read_text())
    assert scores.witness.figures["map"] == pytest.approx(100 * expected["stats"]["AP"])
    for name, row in expected["per_class"].items():
        assert scores.witness.figures[f"ap:{name}"] == pytest.approx(row["AP"] and 100 * row["AP"])


@pytest.mark.parametrize("spell", [int, float, str, "image {}".format])
def test_untidy_labels_raise_no_false_alarm(detrepro, paper, spell):
    scores = scored(paper, prepare_small(detrepro, spell))
    assert scores.witness.figures["map"] == pytest.approx(scores.protocols["coco"].value("map"))
    assert scores.witness.figures["ap:class 9"] is None
    assert scored(paper, write("none.json", "[]")).witness.figures["map"] == 0


def test_without_label_files_it_says_that_it_rests_on_our_reading(detrepro, paper):
    results = prepare_small(detrepro)
    shutil.rmtree(original_labels(paper.layout.dataset("coco")))
    assert scored(paper, results).witness.program.endswith("on our reading of the labels")


@pytest.mark.parametrize("fault", ["matcher", "reader", "class names"])
def test_a_disagreement_is_an_error_and_leaves_no_scores(detrepro, paper, monkeypatch, fault):
    results = prepare_small(detrepro)
    scored(paper, results)
    truth = Split.load(path := paper.layout.dataset("coco").val)
    if fault == "matcher":
        monkeypatch.setattr(coco, "MAX_DETECTIONS", 10)
    elif fault == "reader":
        replace(truth, objects=truth.objects[truth.objects.crowd == 0]).save(path)
    else:  # which leaves all twelve figures as they are
        replace(truth, classes=truth.classes[::-1]).save(path)
    figure = "ap:class 0" if fault == "class names" else "map"
    with pytest.raises(DetreproError, match=f"val2017.json: {figure} is .* by pycocotools"):
        scored(paper, results)
    assert not paper.layout.run("fcos-coco", 0).scores.exists()


def test_a_smaller_scale_is_not_witnessed(detrepro, tiny_scale):
    detrepro("prepare", "coco", "--scale", tiny_scale)
    scores = scored(load_study(str(tiny_scale)))
    assert scores.witness is None
    assert any(scores.errors.values())
