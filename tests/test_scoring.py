"""The protocols' rules, and the files that `score` and `merge` accept or refuse."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import as_detections, voc_xml, write
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bench.data.split import Label, LabelledImage, Split, assemble
from bench.scoring.detections import Detections
from bench.scoring.runs import score_protocols
from bench.scoring.submissions import DOTA, read_lines, write_lines, write_text_submission
from bench.spec.layout import DatasetFiles
from bench.spec.loading import load_study

SQUARE, ELSEWHERE = "0 0 10 0 10 10 0 10", "50 50 60 50 60 60 50 60"


@pytest.mark.parametrize(("name", "protocols"), [("voc", 3), ("coco", 1), ("dota", 4)])
def test_the_truth_scores_100_under_every_protocol(detrepro, tiny_scale, name, protocols):
    """For DOTA this passes through tiling and merging, with every fragment detected too."""
    detrepro("prepare", name, "--scale", tiny_scale)
    study = load_study(str(tiny_scale))
    files = study.layout.dataset(name)
    objects = Split.load(files.val).objects
    detections = as_detections(objects, np.where(objects.difficult > 0, 0.5, 1))
    scores, _ = score_protocols(study.dataset(name), files, detections)
    assert [each.value("map") for each in scores.values()] == pytest.approx([100] * protocols)
    assert {value for each in scores.values() for value in each.replicates} == {100}


def test_with_difficult_objects_deleted_a_hit_on_one_is_a_false_positive(paper, tmp_path):
    labels = [
        Label("", "cat", [*map(float, box.split())], difficult)
        for box, difficult in ((SQUARE, 1), (ELSEWHERE, 0))
    ]
    truth, files = assemble([LabelledImage("a", labels)], ["cat"]), DatasetFiles(tmp_path)
    truth.save(files.val)
    found = as_detections(truth.objects, np.array([0.9, 0.8]))
    scores, _ = score_protocols(paper.dataset("voc"), files, found)
    assert {name: each.value("map") for name, each in scores.items()} == pytest.approx(
        {"11-point": 100, "all-point": 100, "difficult-deleted": 50}
    )


@pytest.mark.parametrize("version", ["1.0", "1.5"])
def test_a_run_is_scored_as_the_commands_score_its_files(detrepro, scale, version):
    """The commands are held to the official evaluators. Errors make the four protocols differ."""
    option = scale(datasets={"dota": {"dota_version": version, "val": {"max_images": 12}}})
    detrepro("prepare", "dota", option)
    study = load_study("tiny.yaml")
    files = study.layout.dataset("dota")
    tiles, random = Split.load(files.val), np.random.default_rng(0)
    found = as_detections(tiles.objects, random.uniform(size=len(tiles.objects)))
    found = replace(found, corners=found.corners + random.normal(0, 2, (len(found), 1, 2)))
    scores, _ = score_protocols(study.dataset("dota"), files, found)

    write_text_submission(Path("tiles"), DOTA, found, tiles.images.id, tiles.classes)
    detrepro("merge", "tiles", "scenes")
    (scene_labels,) = files.folder.glob("unpacked/**/val/labelTxt")
    expected = {}
    for view, labels in {"scenes": scene_labels, "tiles": files.folder / "val/labelTxt"}.items():
        printed = detrepro.json("score", "dota", labels, view, "--dota-version", version)
        expected |= {
            f"{view}-11-point": printed["map"],
            f"{view}-all-point": printed["map_all_point"],
        }
    assert len(set(expected.values())) == 4
    assert {name: each.value("map") for name, each in scores.items()} == pytest.approx(expected)


def random_coco(random):
    """Boxes on a coarse grid, so that IoUs, areas and scores tie and meet their thresholds."""

    def box():
        return (
            16 * np.concatenate([random.integers(4, size=2), random.integers(1, 8, 2)])
        ).tolist()

    ids = [2**33, 0, 17, 5]
    annotations = [
        {
            "id": number + 1,
            "image_id": ids[random.integers(3)],
            "category_id": int(random.choice([0, 7])),
            "bbox": (bbox := box()),
            "area": bbox[2] * bbox[3] * random.choice([1, 0.5]),
            "iscrowd": int(random.random() < 0.15),
        }
        for number in range(60)
    ]
    results = [
        {
            "image_id": ids[random.choice(4, p=[0.7, 0.1, 0.1, 0.1])],  # over the cap in one
            "category_id": int(random.choice([0, 7, 9], p=[0.7, 0.2, 0.1])),
            "bbox": box(),
            "score": int(random.integers(30)) / 30,
        }
        for _ in range(400)
    ]
    categories = [{"id": id_, "name": f"class {id_}"} for id_ in (7, 0, 9)]
    images = [{"id": id_} for id_ in ids]
    return {
        "info": {},
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }, results


@pytest.mark.parametrize("seed", range(8))
def test_coco_agrees_with_pycocotools(detrepro, seed):
    truth, results = random_coco(np.random.default_rng(seed))
    write("truth.json", json.dumps(truth))
    write("results.json", json.dumps(results))
    reference = COCO("truth.json")
    evaluation = COCOeval(reference, reference.loadRes("results.json"), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    ours = list(detrepro.json("score", "coco", "truth.json", "results.json").values())[:12]
    ours = [-100 if value is None else value for value in ours]  # pycocotools' word for undefined
    assert ours == pytest.approx(100 * evaluation.stats, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("extra", "layout"),
    [
        ({}, {}),
        ({}, {"indent": 2}),
        ({}, {"separators": (",", ":")}),
        ({"note": "}, {", "parts": [{}, {}]}, {}),  # a cut may fall inside these
        ({"loss": float("nan")}, {}),
    ],
)
def test_coco_results_give_the_same_in_pieces(detrepro, monkeypatch, extra, layout):
    truth, results = random_coco(np.random.default_rng(0))
    write("truth.json", json.dumps(truth))
    write("plain.json", json.dumps(results))
    write("results.json", "\ufeff" + json.dumps([each | extra for each in results], **layout))
    whole = detrepro.json("score", "coco", "truth.json", "plain.json")
    monkeypatch.setattr("bench.scoring.coco_submissions._PIECE", 500)
    monkeypatch.setattr("bench.scoring.coco_matcher._CHUNK", 7)
    assert detrepro.json("score", "coco", "truth.json", "results.json") == whole


def test_coco_is_scored_without_numba(tmp_path):
    """Starting it would take as long as all the rest."""
    truth, results = random_coco(np.random.default_rng(0))
    files = [
        str(write(tmp_path / f"{n}.json", json.dumps(x))) for n, x in enumerate((truth, results))
    ]
    script = (
        "import sys; from bench.cli import app;"
        f"app(['score', 'coco', *{files}], standalone_mode=False); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("False\n")


def test_written_numbers_are_read_back_exactly(tmp_path):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(200, 9)) * 10.0 ** random.integers(-20, 20, (200, 9))
    zeros = np.zeros(len(numbers), int)
    found = Detections(zeros, zeros, numbers[:, 0], numbers[:, 1:].reshape(-1, 4, 2))
    write_lines(tmp_path / "a.txt", DOTA, found, ["#1"])
    read = read_lines(tmp_path / "a.txt", DOTA, bool)
    assert (read.scores.tolist(), read.corners.tolist()) == (
        found.score.tolist(),
        found.corners.tolist(),
    )
    assert set(read.images) == {"#1"}


def test_coco_annotation_ids_may_start_at_zero_and_results_may_be_empty(detrepro):
    truth, _ = random_coco(np.random.default_rng(0))
    truth["annotations"] = [{**truth["annotations"][0], "id": 0, "iscrowd": 0}]
    write("truth.json", json.dumps(truth))
    write("perfect.json", json.dumps([{**truth["annotations"][0], "score": 1}]))
    write("none.json", "[]")
    assert detrepro.json("score", "coco", "truth.json", "perfect.json")["map"] == 100
    assert detrepro.json("score", "coco", "truth.json", "none.json")["map"] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 99}, "image_id 99 is not in the ground truth"),
        ({"category_id": 3}, "category_id 3 is not in the ground truth"),
        ({"score": float("nan")}, "expected a finite number"),
        ({"bbox": [1e308, 2, 3, 4]}, "expected a finite number"),
        ({"\ud800": 1, "score": None}, "expected a finite number"),
        ({"bbox": [1, 2, 3]}, "bbox must be"),
        ({"bbox": [1, 2, 3, 4, 0.5]}, "oriented boxes need DOTA's format"),
        ({"image_id": None}, "not in COCO's format"),
    ],
)
def test_bad_coco_results_are_refused(detrepro, change, cause):
    truth, results = random_coco(np.random.default_rng(0))
    write("truth.json", json.dumps(truth))
    write("results.json", json.dumps([results[0], results[1] | change]))
    message = detrepro.refusal("score", "coco", "truth.json", "results.json")
    assert "results.json: detections[1]" in message
    assert cause in message


@pytest.mark.parametrize(("width", "expected"), [(5, 100), (6, 0)])
def test_voc_boxes_include_both_end_pixels(detrepro, width, expected):
    # 3 of 5 columns is a hit, though between the stated coordinates it would be only 2 of 4.
    # 3 of 6 is exactly 0.5, which does not exceed the threshold.
    write("year/ImageSets/Main/test.txt", "a\n")
    write("year/Annotations/a.xml", voc_xml(("cat", 1, 1, width, 9)))
    write("found/comp4_det_test_cat.txt", "a 0.9 1 1 3 9\n")
    assert detrepro.json("score", "voc", "year", "found")["map"] == expected


@pytest.mark.parametrize(("version", "expected"), [("1.0", 100), ("1.5", 50), ("2.0", 100)])
def test_difficult_objects_count_in_dota_1_5_only(detrepro, version, expected):
    write("labels/P1.txt", f"{SQUARE} ship 0\n{ELSEWHERE} ship 1\n")
    write("found/Task1_ship.txt", f"P1 0.9 {SQUARE}\n")
    scores = detrepro.json("score", "dota", "labels", "found", "--dota-version", version)
    assert scores["map_all_point"] == expected
    named = Path("labels").rename(f"labelTxt-v{version}")
    assert detrepro.json("score", "dota", named, "found") == scores


def test_untidy_dota_files_score_like_clean_ones(detrepro):
    header = "\ufeffimagesource:GoogleEarth\r\ngsd:2.6e-06\r\nacquisition dates: 2016-05-04\r\n\r\n"
    write("labels/P1.TXT", f"{header}{SQUARE.replace(' ', chr(9))}  Ship\r\n{ELSEWHERE} plane 0")
    write("labels/._P1.txt", "\0\5\26\7")
    write("found/task1_SHIP.txt", "\ufeff\r\nP1  9e-1 0.0 10 10 10 10 0 0 0 \r\n")
    write("found/Task1_harbor.txt", "")
    scores = detrepro.json("score", "dota", "labels", "found")
    found = {name: ap for name, ap in scores["per_class"].items() if ap is not None}
    assert (scores["map"], found) == (50, {"plane": 0, "ship": 100})


def test_a_class_of_ones_own_is_scored_when_both_sides_name_it(detrepro):
    write("labels/P1.txt", f"{SQUARE} kayak 0\n")
    write("found/Task1_kayak.txt", f"P1 0.9 {SQUARE}\n")
    assert detrepro.json("score", "dota", "labels", "found")["per_class"]["kayak"] == 100


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("labels/P1.txt", "0 0 10 0 10 10 0 ship", "labels/P1.txt:1: expected 8 coordinates"),
        ("labels/P1.txt", "0 0 10 0 10 10 0 ship 0", "labels/P1.txt:1: expected a class name"),
        ("labels/P1.txt", f"{SQUARE} ship yes", "labels/P1.txt:1: the difficult flag is 'yes'"),
        ("labels/P1.txt", f"{SQUARE} shp 0", "labels/P1.txt:1: unknown class 'shp'"),
        (
            "labels/P1.txt",
            "0 0 1,5 0 10 10 0 10 ship",
            "P1.txt:1: expected a finite number, found '1,5'",
        ),
        ("found/Task1_ship.txt", f"P2 0.9 {SQUARE}", "ship.txt:1: image 'P2' is not in the ground"),
        ("found/Task1_ship.txt", f"P1__1__0___0 0.9 {SQUARE}", "run `detrepro merge` first"),
        ("found/Task1_ship.txt", f"P1 nan {SQUARE}", "ship.txt:1: expected a finite number"),
        (
            "found/Task1_ship.txt",
            "P1 0.9 0 0 10 10",
            "ship.txt:1: expected an image, a score and 8",
        ),
        ("found/Task1_shp.txt", f"P1 0.9 {SQUARE}", "shp.txt: the ground truth has no class 'shp'"),
    ],
)
def test_bad_dota_files_are_refused(detrepro, file, line, message):
    write("labels/P1.txt", f"{SQUARE} ship 0\n")
    write("found/Task1_ship.txt", f"P1 0.9 {SQUARE}\n")
    write(file, line)
    assert message in detrepro.refusal("score", "dota", "labels", "found")


def test_a_folder_without_detections_is_refused_rather_than_scored_zero(detrepro):
    write("labels/P1.txt", f"{SQUARE} ship 0\n")
    write("found/Task2_ship.txt", "P1 0.9 0 0 10 10\n")
    assert "no file named like Task1_<class>.txt" in detrepro.refusal(
        "score", "dota", "labels", "found"
    )


def test_merge_undoes_offset_and_rate_and_keeps_the_better_twin(detrepro):
    tiles = [f"a__b__0.5__100___20 0.9 {SQUARE}", "a__b__1__200___40 0.8 0 0 20 0 20 20 0 20"]
    write("tiles/Task1_ship.txt", "\n".join(tiles))
    write("tiles/Task1_plane.txt", "")
    detrepro("merge", "tiles", "scenes")
    scene, *numbers = Path("scenes/Task1_ship.txt").read_text().split()
    assert (scene, *map(float, numbers)) == ("a__b", 0.9, 200, 40, 220, 40, 220, 60, 200, 60)
    assert Path("scenes/Task1_plane.txt").read_text() == ""


@pytest.mark.parametrize(
    ("name", "cause"), [("P1", "is not a tile's name"), ("P1__0__0___824", "neither a resize rate")]
)
def test_merge_refuses_other_names_and_leaves_nothing_behind(detrepro, name, cause):
    write("tiles/Task1_plane.txt", f"P1__1__0___0 0.9 {SQUARE}\n")
    write("tiles/Task1_ship.txt", f"{name} 0.9 {SQUARE}\n")
    message = detrepro.refusal("merge", "tiles", "scenes")
    assert "Task1_ship.txt:1" in message
    assert cause in message
    assert not any(Path("scenes").iterdir())


def test_merge_never_overwrites(detrepro):
    source = write("tiles/Task1_ship.txt", line := f"P1__1__5___5 0.9 {SQUARE}\n")
    assert "already holds files" in detrepro.refusal("merge", "tiles", "tiles")
    assert source.read_text() == line
