"""Each way to `reproduced` or `supported` that does not earn it."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fakes import data_summary, read_table, store_runs, write_csv_files
from helpers import write

from bench.data.official import describe_labels
from bench.data.split import Label, LabelledImage, assemble
from bench.errors import DetreproError
from bench.geometry.boxes import outline
from bench.scoring.bootstrap import draw_resamples
from bench.scoring.coverage import omissions
from bench.scoring.detections import Detections
from bench.scoring.pascal import match_pascal
from bench.scoring.scorer import pascal_protocols
from bench.scoring.sketch import sketch
from bench.spec.loading import load_study
from bench.store.publishing import publish
from bench.store.records import Detecting, Scores, Training
from bench.store.results import gather

pytestmark = pytest.mark.usefixtures("empty_folder")

BASELINE, MODEL = [78.2, 78.3, 78.4], [80.1, 79.9, 80.0]


def verdicts(study):
    """Of dlmfcos's printed 80.0, and of the claim that it beats fcos."""
    write_csv_files(study)
    cells, claims = read_table(study, "cells"), read_table(study, "claims")
    cell = next(r for r in cells if (r["experiment"], r["metric"]) == ("dlmfcos", "map"))
    return cell, next(row for row in claims if row["claim"] == "voc-map")


def assert_both(study, verdict, reason):
    for found in verdicts(study):
        assert found["verdict"] == verdict
        assert reason in found["reason"]


def rewrite(kind, path, **changes):
    kind.read(path).model_copy(update=changes).write(path)


@pytest.fixture
def earned(paper):
    store_runs(paper, "fcos", BASELINE)
    store_runs(paper, "dlmfcos", MODEL)
    assert [found["verdict"] for found in verdicts(paper)] == ["reproduced", "supported"]
    return paper


def test_one_run_copied_twice_is_one_seed(earned):
    first = earned.layout.run("dlmfcos", 0)
    for seed in (1, 2):
        files = earned.layout.run("dlmfcos", seed)
        shutil.copytree(first.folder, files.folder, dirs_exist_ok=True)
        rewrite(Training, files.training, seed=seed)
    assert_both(earned, "inconclusive", "2 seeds (1, 2) only repeated another's detections")
    assert verdicts(earned)[1]["seeds"] == "1"


def test_the_survivors_of_a_failure_prove_nothing_even_once_published(earned):
    write(earned.layout.run("dlmfcos", 3).failure, "the focal loss is nan at step 9")
    assert_both(earned, "inconclusive", "1 seed (3) failed or diverged")
    publish(gather(earned), ["fcos", "dlmfcos"])
    assert_both(earned.published, "inconclusive", "1 seed (3) failed or diverged")


def test_a_failed_seed_of_the_baseline_counts_too(earned):
    write(earned.layout.run("fcos", 3).failure, "stopped at step 600")
    assert [found["verdict"] for found in verdicts(earned)] == ["reproduced", "inconclusive"]


def test_a_bad_seed_cannot_be_deleted(earned):
    store_runs(earned, "dlmfcos", [80.1, 60, 79.9, 80.0])
    shutil.rmtree(earned.layout.run("dlmfcos", 1).folder)
    assert_both(earned, "inconclusive", "1 seed (1) went unscored")


def test_seeds_of_older_code_are_counted(earned):
    rewrite(Training, earned.layout.run("dlmfcos", 2).training, code_digest="older")
    assert all("1 seed (2) came from older code" in each["reason"] for each in verdicts(earned))


@pytest.mark.parametrize(
    ("split", "change", "reason"),
    [
        ("val", {"objects": 12032}, "12,032 scored objects, where the official labels have 14,976"),
        ("val", {"digest": "sha256:" + "0" * 64}, "scored labels whose boxes"),
        ("train", {"digest": "sha256:" + "0" * 64}, "training labels whose boxes"),
        ("val", None, "did not check"),
    ],
)
def test_other_labels_are_not_the_papers_test(paper, split, change, reason):
    data = data_summary(paper, "voc")
    labels = change and getattr(data, split).labels.model_copy(update=change)
    data = data.model_copy(
        update={split: getattr(data, split).model_copy(update={"labels": labels})}
    )
    store_runs(paper, "fcos", BASELINE, data=data)
    store_runs(paper, "dlmfcos", MODEL, data=data)
    assert_both(paper, "not comparable", reason)


def test_a_coco_figure_needs_its_witness(paper):
    def verdict():
        write_csv_files(paper)
        cells = read_table(paper, "cells")
        return next(r for r in cells if (r["experiment"], r["metric"]) == ("fcos-coco", "map"))

    store_runs(paper, "fcos-coco", [37.3, 37.4, 37.5])
    assert verdict()["verdict"] == "reproduced"
    rewrite(Scores, paper.layout.run("fcos-coco", 1).scores, witness=None)
    assert verdict()["verdict"] == "not comparable"
    assert "pycocotools has not confirmed" in verdict()["reason"]


def scenes(count=200):
    random = np.random.default_rng(0)
    return [
        LabelledImage(
            f"{n:03}",
            [
                Label("", name, outline(x, x, x + 30, x + 30))
                for name, x in zip("ab", at, strict=True)
            ],
        )
        for n, at in enumerate(random.integers(0, 200, (count, 2)).tolist())
    ]


def test_the_labels_digest_sees_any_edit_and_no_reordering():
    images = scenes(5)
    official = describe_labels(assemble(images, "ab"))
    shuffled = [image._replace(labels=image.labels[::-1]) for image in images[::-1]]
    assert describe_labels(assemble(shuffled, "ab")).match(official)
    first, second = images[0].labels
    for edit in ({"difficult": 1}, {"name": "b"}, {"outline": np.add(first.outline, 1)}):
        edited = [images[0]._replace(labels=[first._replace(**edit), second]), *images[1:]]
        assert not describe_labels(assemble(edited, "ab")).match(official)


def detector(truth, seed):
    random, objects = np.random.default_rng(seed), truth.objects
    corners = objects.corners + random.normal(0, 5, (len(objects), 1, 2))
    return Detections(objects.image, objects.label, random.random(len(objects)), corners)


def test_a_disguised_copy_is_still_a_copy_and_another_seed_is_not():
    truth = assemble(scenes(), "ab")
    resamples, found = draw_resamples(truth.images.id.tolist()), detector(truth, 0)

    def accuracy(detections):
        return pascal_protocols(truth, match_pascal(truth, detections), resamples)["all-point"]

    noise = np.random.default_rng(1).normal(0, 1e-4, len(found))
    disguises = [
        found[::-1],
        replace(found, score=found.score**2),
        replace(found, score=found.score + noise, corners=found.corners + 1e-3),
    ]
    assert all(accuracy(each).repeats(accuracy(found)) for each in disguises)
    assert not any(accuracy(detector(truth, seed)).repeats(accuracy(found)) for seed in (1, 2, 3))


def imported_study(maps, omitted, *, copied=False):
    """Two rows of another toolkit, and a claim of the user's about them."""
    write(
        "theirs.yaml",
        """
experiments:
  old: {data: voc, detections: [a0, a1, a2]}
  new: {data: voc, detections: [b0, b1, b2]}
tables:
  - {number: 1, subject: s, columns: [{heading: Row}, {heading: mAP, metric: map}], rows: []}
claims:
  gain: {text: t, where: w, table: 1, metric: map, experiment: new, baseline: old, says: higher}
""",
    )
    study = load_study("paper", [Path("theirs.yaml")])
    for name, stand_in in (("old", "fcos"), ("new", "dlmfcos")):
        store_runs(study, stand_in, maps[name], image_noise=0)
        (study.layout.runs / stand_in).rename(study.layout.runs / name)
        for files in (study.layout.run(name, seed) for seed in range(3)):
            files.training.unlink()
            rewrite(Detecting, files.detecting, inference=None)
            digest = Detecting.read(files.detecting).fingerprint()
            rewrite(Scores, files.scores, detecting_digest=digest, omissions=omitted[name])
    if copied:
        protocols = Scores.read(study.layout.run("old", 1).scores).protocols
        rewrite(Scores, study.layout.run("new", 0).scores, protocols=protocols)
    write_csv_files(study)
    return next(row for row in read_table(study, "claims") if row["claim"] == "gain")


@pytest.mark.parametrize(
    ("kept", "verdict", "reason"),
    [
        (lambda found: found, "supported", "whole interval"),
        (
            lambda found: found[found.image >= 10],
            "not comparable",
            "on 10 images that hold objects",
        ),
        (lambda found: found[found.label == 0], "not comparable", "of b, which stand for 50.0"),
    ],
)
def test_a_baseline_cannot_be_weakened_by_leaving_out_images_or_classes(kept, verdict, reason):
    truth = assemble(scenes(), "ab")
    whole = detector(truth, 0)
    omitted = {
        name: omissions(match_pascal(truth, found), truth.classes)
        for name, found in (("old", kept(whole)), ("new", whole))
    }
    found = imported_study({"old": BASELINE, "new": MODEL}, omitted)
    assert found["verdict"] == verdict
    assert reason in found["reason"]


def test_imported_seeds_cannot_be_sorted_into_pairs():
    truth = assemble(scenes(), "ab")
    nothing = omissions(match_pascal(truth, detector(truth, 0)), truth.classes)
    maps = {"old": [70, 72, 74], "new": [70.5, 72.5, 74.5]}
    assert imported_study(maps, dict.fromkeys(maps, nothing))["verdict"] == "inconclusive"


def test_a_row_is_not_compared_with_a_copy_of_itself():
    maps = {"old": BASELINE, "new": MODEL}
    found = imported_study(maps, dict.fromkeys(maps), copied=True)
    assert found["verdict"] == "not comparable"
    assert "the same detections as one of old" in found["reason"]


def test_copies_that_each_lack_other_lines_are_one_seed(earned):
    truth, random = assemble(scenes(), "ab"), np.random.default_rng(0)
    found = detector(truth, 0)
    for seed in range(3):
        thinned = found[random.random(len(found)) < 0.85]
        rewrite(Scores, earned.layout.run("dlmfcos", seed).scores, sketch=sketch(thinned))
        rewrite(
            Scores, earned.layout.run("fcos", seed).scores, sketch=sketch(detector(truth, seed))
        )
    assert_both(earned, "inconclusive", "Of dlmfcos, 2 seeds (1, 2) only repeated")
    assert "Of fcos" not in verdicts(earned)[1]["reason"]


FILLS = "fills: [{paper: dlmfcos, table: 3, row: RON}]"


def test_a_wild_row_that_fills_a_table_widens_no_interval_of_it():
    write("mine.yaml", f"experiments: {{wild: {{parent: fcos, {FILLS}}}}}")
    study = load_study("paper", [Path("mine.yaml")])
    store_runs(study, "dlmfcos", [79.1, 79.15, 79.2])
    store_runs(study, "wild", [60, 65, 70])
    assert verdicts(study)[0]["verdict"] == "inconclusive"


def test_a_row_on_other_data_cannot_fill_a_table():
    write("mine.yaml", f"experiments: {{easy: {{parent: fcos-coco, {FILLS}}}}}")
    with pytest.raises(DetreproError, match="Table 3 is on voc"):
        load_study("paper", [Path("mine.yaml")])
