"""The kinds of error: planted one at a time, and against the tidecv package."""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from detectors import detect, detecting, scenes
from helpers import as_detections

from bench.data.split import Label, LabelledImage, Split, assemble
from bench.geometry.boxes import bounds, box_corners
from bench.scoring.detections import Detections
from bench.scoring.error_kinds import KINDS, ORIENTED_KINDS, error_costs
from bench.scoring.runs import evaluate
from bench.scoring.standalone import COCO, Reader, pascal
from bench.scoring.submissions import DOTA, VOC, write_text_submission
from bench.spec.loading import load_study
from bench.store.datasets import prepared_data
from bench.store.records import Scores
from bench.store.runs import inspect_run

CAT, DOG = 0, 1
PROTOCOLS = {"voc": pascal(), "coco": COCO, "dota": pascal(oriented=True)}
# Of two classes, one has two objects. With a false positive first, its precision is 2/3 throughout.
ALARM = 100 * (1 - 2 / 3) / 2
# With that in place of one hit, it is 1/2 at the 51 levels up to a recall of 1/2.
ALARM_AND_LOSS = 100 * (1 - 51 / 101 / 2) / 2
LOSS = 100 * (1 - 51 / 101) / 2


def box(x, y=50, angle=0.0, width=60, height=8):
    return box_corners(np.array([[x, y, width, height, angle]]))[0]


def split(*objects):
    labels = [
        Label("", ("cat", "dog")[label], each.ravel(), *more) for label, each, *more in objects
    ]
    return assemble([LabelledImage("1", labels)], ["cat", "dog", "absent"])


def ranked(*rows):
    labels, corners = map(np.array, zip(*rows, strict=True))
    return Detections(np.zeros_like(labels), labels, np.linspace(0.9, 0.1, len(rows)), corners)


def costs(protocol, truth, found):
    return error_costs(protocol.match_by_size(truth, found)["all"], oriented=protocol.oriented)


def nonzero(found):
    return {kind: cost for kind, cost in found.items() if cost}


FIRST, SECOND, THIRD = OBJECTS = (CAT, box(100)), (CAT, box(300)), (DOG, box(500))
PLANTED = {
    # A cat taken for a dog halves the dog's precision too.
    "classification": ([(DOG, box(100)), SECOND, THIRD], LOSS + 25),
    "localisation": ([(CAT, box(130)), SECOND, THIRD], ALARM_AND_LOSS),
    "both": ([(CAT, box(530)), *OBJECTS], ALARM),
    "duplicate": ([FIRST, (CAT, box(102)), SECOND, THIRD], ALARM * 50 / 101),
    "background": ([(CAT, box(700)), *OBJECTS], ALARM),
    "missed": ([SECOND, THIRD], LOSS),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_error_costs_what_it_should_and_no_other_kind_anything(protocol, kind):
    rows, cost = PLANTED[kind]
    found = costs(PROTOCOLS[protocol], split(*OBJECTS), ranked(*rows))
    assert tuple(found) == (ORIENTED_KINDS if protocol == "dota" else KINDS)
    assert nonzero(found) == {kind: pytest.approx(cost)}


@pytest.mark.parametrize("angle", [0.4, -0.4, np.pi / 2])  # the last overlaps by under 0.1
def test_a_box_that_only_needs_turning_is_an_error_of_angle(angle):
    found = ranked((CAT, box(100, angle=angle)[::-1].copy()), SECOND, THIRD)
    assert nonzero(costs(PROTOCOLS["dota"], split(*OBJECTS), found)) == {
        "angle": pytest.approx(ALARM_AND_LOSS)
    }


def test_a_turned_box_that_is_also_misplaced_is_one_of_localisation():
    found = ranked((CAT, box(125, angle=0.1)), SECOND, THIRD)
    assert list(nonzero(costs(PROTOCOLS["dota"], split(*OBJECTS), found))) == ["localisation"]


def test_a_turned_box_is_mended_to_its_own_object_and_not_the_neighbour_that_it_crosses():
    neighbour = CAT, box(100, 66, width=24, height=16)
    found = ranked((CAT, box(100, angle=np.pi / 2)), neighbour, THIRD)
    assert nonzero(costs(PROTOCOLS["dota"], split(FIRST, neighbour, THIRD), found)) == {
        "angle": pytest.approx(ALARM_AND_LOSS)
    }


def test_an_object_is_found_once_however_many_errors_aim_at_it():
    found = ranked((CAT, box(130)), (CAT, box(70)), SECOND, THIRD)
    assert nonzero(costs(pascal(), split(*OBJECTS), found)) == {
        "localisation": pytest.approx(100 * (1 - 51 / 101 / 3) / 2)
    }


def test_difficult_objects_cost_nothing_whether_found_or_not():
    truth = split(*OBJECTS, (CAT, box(700), 1), (DOG, box(900), 1))
    assert not nonzero(costs(pascal(), truth, ranked((CAT, box(700)), *OBJECTS)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_without_detections_everything_is_missed(protocol):
    truth = split(*OBJECTS)
    nothing = as_detections(truth.objects[:0])
    assert nonzero(costs(PROTOCOLS[protocol], truth, nothing)) == {"missed": 100}


@pytest.mark.parametrize("seed", range(3))
def test_turning_the_whole_scene_changes_no_cost(seed):
    random = np.random.default_rng(seed)
    truth = scenes(random, 40, [0.6] * 3, oriented=True)
    found = detect(random, truth, 0.2)
    turn = np.array([[0.8, 0.6], [-0.6, 0.8]])
    turned = replace(truth, objects=replace(truth.objects, corners=truth.objects.corners @ turn))
    after = costs(PROTOCOLS["dota"], turned, replace(found, corners=found.corners @ turn))
    assert after == pytest.approx(costs(PROTOCOLS["dota"], truth, found))


@pytest.mark.parametrize(("data", "name"), [("voc", "fcos"), ("dota", "yolov5s")])
def test_a_run_stores_the_split_that_the_command_gives(detrepro, tiny_scale, data, name):
    detrepro("prepare", data, "--scale", tiny_scale)
    study = load_study(str(tiny_scale))
    files, summary = study.layout.dataset(data), prepared_data(study, data)
    run = inspect_run(study, name, 0, summary)
    found = detect(np.random.default_rng(0), truth := Split.load(files.val), 0.2)
    found.save(run.files.detections)
    evaluate(study, run, detecting(found), summary)

    form = {"voc": VOC, "dota": DOTA}[data]
    write_text_submission(Path("found"), form, found, truth.images.id, truth.classes)
    if data == "dota":
        detrepro("merge", "found", folder := "scenes")
        (labels,) = files.folder.glob("unpacked/**/val/labelTxt")
    else:
        folder, labels = "found", Path(truth.images.path[0]).parents[1]
    printed = detrepro.json("score", data, labels, folder, "--errors")["errors"]
    assert Scores.read(run.files.scores).errors == pytest.approx(printed)
    assert printed["localisation"] > 0
    assert "AP50 lost to missed" in detrepro("score", data, labels, folder, "--errors")


@pytest.fixture
def tidecv(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", MagicMock())  # it only draws, and needs libGL
    import tidecv

    return tidecv


def by_tide(tidecv, truth, found):
    """With no cap on an image's detections."""

    def rows(each, last):
        extent = bounds(each.corners)
        boxes = np.hstack([extent[:, :2], extent[:, 2:] - extent[:, :2]])
        columns = each.image, each.label, boxes, last
        return zip(*(column.tolist() for column in columns), strict=True)

    objects, detections = (tidecv.Data(name, max_dets=len(found)) for name in "ab")
    for image in range(len(truth.images)):
        objects.add_image(image, "")
    for image, label, xywh, crowd in rows(truth.objects, truth.objects.crowd):
        (objects.add_ignore_region if crowd else objects.add_ground_truth)(image, label, xywh)
    for image, label, xywh, score in rows(found, found.score):
        detections.add_detection(image, label, score, xywh)
    (tide := tidecv.TIDE()).evaluate(objects, detections)
    return dict(zip(KINDS, tide.get_main_errors()["b"].values(), strict=True))


def aligned(truth, found):
    """Without tied scores, overlaps of exactly 0.5, or detections of a class with no objects."""
    found = found[np.isin(found.label, truth.objects.label[~truth.objects.crowd])].best_first()
    return replace(found, score=np.linspace(1, 0, len(found)), corners=found.corners * (1 + 1e-7))


@pytest.mark.parametrize("seed", range(4))
def test_tide_agrees_on_made_up_scenes(tidecv, seed):
    random = np.random.default_rng(seed)
    truth = scenes(random, 60, [0.7, 0.4, 0.2, 0.1])
    crowd = random.random(len(truth.objects)) < 0.05
    truth = replace(truth, objects=replace(truth.objects, crowd=crowd))
    found = detect(random, truth, 0.2)
    found = replace(found, score=1 / (1 + np.exp(-found.score)))  # it takes none below -1
    ours = costs(COCO, truth, found)
    assert ours == pytest.approx(by_tide(tidecv, truth, found), abs=1e-9)
    assert all(ours.values())


@pytest.mark.parametrize("name", ["cocoapi-val2014-100", "detr-val2017-sample"])
def test_tide_agrees_on_real_coco_files(tidecv, real_data, name):
    folder = real_data / "scoring/coco" / name
    _, truth, (found,), _ = Reader().read(
        "coco", folder / "ground_truth.json", [folder / "detections.json"], None, ""
    )
    found = aligned(truth, found)
    assert costs(COCO, truth, found) == pytest.approx(by_tide(tidecv, truth, found), abs=1e-9)


def test_tide_agrees_on_real_voc_files_once_they_are_matched_as_it_matches(tidecv, real_data):
    folder = real_data / "scoring/voc"
    _, truth, (found,), _ = Reader().read(
        "voc", folder / "ground_truth", [folder / "detections"], None, ""
    )
    truth = replace(truth, objects=replace(truth.objects, crowd=truth.objects.difficult > 0))
    found = aligned(truth, found)
    assert costs(COCO, truth, found) == pytest.approx(by_tide(tidecv, truth, found), abs=1e-9)
