"""The files that docs/own-work.md shows, and the slips that their authors will make."""

import json
import shutil
import zipfile
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from fakes import read_table, store_counts, store_runs
from helpers import as_detections, voc_xml, write, write_manuals_files
from PIL import Image

from bench.data.demo.archives import generate
from bench.data.placement import Placement
from bench.data.split import Split
from bench.errors import DetreproError
from bench.files import PROJECT, WORKFLOW
from bench.scoring import submissions
from bench.scoring.coco_submissions import read_coco_submission, write_coco_submission
from bench.scoring.detections import Detections
from bench.scoring.merge import merge_tiles
from bench.spec.loading import load_study
from bench.store.code import TRAINING, code_digest
from bench.store.records import DataSummary


@pytest.fixture(autouse=True)
def manual(detrepro):
    write_manuals_files()


def study_with(paper, scale="tiny.yaml"):
    return load_study(scale, [Path(paper)])


def test_the_published_schema_is_current_and_accepts_every_paper_file(detrepro):
    schema = json.loads(detrepro("schema"))
    assert schema == json.loads((PROJECT / "docs/paper.schema.json").read_text())
    files = [*Path().glob("*.yaml"), *WORKFLOW.glob("papers/*.yaml")]
    assert len(files) == 7
    for file in files:
        jsonschema.validate(yaml.safe_load(file.read_text(encoding="utf-8")), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"experiments": {"a": {"model": {"nek": "amffn"}}}}, schema)


@pytest.mark.parametrize(("name", "data"), [("dlmfcos-gate", "voc"), ("yolov5s-gate", "dota")])
def test_an_own_block_trains_and_its_edits_touch_only_its_own_runs(detrepro, scale, name, data):
    options = scale(), "--papers=gated.yaml"
    detrepro("prepare", data, *options)
    detrepro("train", name, *options)
    Path("moved").mkdir()
    for file in ("gate.py", "gated.yaml"):
        shutil.copy(file, "moved")
    assert "already trained" in detrepro("train", name, scale(), "--papers=moved/gated.yaml")

    write("edited/gate.py", Path("gate.py").read_text().replace("sigmoid", "tanh"))
    shutil.copy("gated.yaml", "edited")
    before, after = study_with("gated.yaml"), study_with("edited/gated.yaml")
    changed = [
        each
        for each in before.experiments
        if len({code_digest(TRAINING, study.experiment(each).model) for study in (before, after)})
        > 1
    ]
    assert changed == ["dlmfcos-gate", "yolov5s-gate"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Gate", "class Gates", "unknown part 'Gate'; did you mean 'Gates'"),
        ("x * self.weigh(x).sigmoid()", "x[:, :1]", "but must keep the shape"),
        ("kernel=3", "size=3", "Gate: TypeError"),
        ("from torch import nn", "import tourch", "ModuleNotFoundError"),
        ("def forward", "deff forward", "gate.py"),
    ],
)
def test_a_faulty_block_is_named(detrepro, old, new, message):
    write("gate.py", Path("gate.py").read_text().replace(old, new))
    assert message in detrepro.refusal("cost", "dlmfcos-gate", "--papers=gated.yaml")


def test_a_third_paper_gets_verdicts_and_an_audit(detrepro):
    study = study_with("kernels.yaml", "paper")
    store_counts(study, "fcos", 32.16, 51)
    store_runs(study, "fcos", [77.9, 78.0, 78.1])
    store_runs(study, "dlmfcos-k9", [74.9, 75.0, 75.1])
    detrepro("report", "--scale=paper", "--papers=kernels.yaml")
    cells = [row for row in read_table(study, "cells") if row["paper"] == "kernels"]
    assert [(row["table"], row["published"], row["verdict"]) for row in cells] == [
        ("I", "79.8", "quoted"),
        ("I", "32.2", "reproduced"), ("I", "78.0", "reproduced"),
        ("I", "30.8", "not run"), ("I", "80.0", "differs"),
    ]  # fmt: skip
    assert "; Proposed pyramid; " in cells[-1]["reason"]  # inherited with the model
    assert read_table(study, "claims")[-1]["verdict"] == "contradicted"
    audit = "the text says +2.5, and Table I has 80.0 against 78.0, which is +2.0."
    assert audit in study.layout.report.read_text(encoding="utf-8")


def test_a_papers_own_counting_size_leaves_the_stored_counts_standing(detrepro, demo):
    store_counts(demo, "fcos", 32.16, 51)
    write(
        "kernels.yaml",
        Path("kernels.yaml").read_text().replace("flops_per_mac: 2", "input: [800, 800]"),
    )
    detrepro("report", "--papers=kernels.yaml")
    assert "reproduced" in {row["verdict"] for row in read_table(demo, "cells")}


def test_a_row_may_descend_from_imported_detections(detrepro):
    write("theirs.yaml", Path("theirs.yaml").read_text() + "  more: {parent: their-fcos}\n")
    detrepro("report", "--papers=theirs.yaml")
    assert 'id="run-more"' in Path("report/demo.html").read_text("utf-8")


def test_results_whose_paper_file_is_not_given_are_listed(detrepro):
    store_runs(study := study_with("kernels.yaml", "paper"), "dlmfcos-k9", [75])
    detrepro("report", "--scale=paper")
    assert "dlmfcos-k9: is no experiment of these" in study.layout.report.read_text("utf-8")


def test_a_change_that_the_scale_overrides_is_pointed_out(detrepro):
    write("rate.yaml", "experiments: {slow: {parent: fcos, recipe: {learning_rate: 1e-3}}}")
    printed = detrepro("plan", "--no-timing", "--config", "papers=rate.yaml", "only=rate")
    assert "this scale replaces its own recipe.learning_rate" in printed
    detrepro("report", "--papers=rate.yaml")
    assert "replaces its recipe.learning_rate" in Path("report/demo.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("amffn", "parent: yolov5s", "parent: yolo5s", "unknown parent 'yolo5s'; did you mean"),
        ("amffn", "parent: yolov5s", "parent: yolov5s-amffn", "is its own ancestor"),
        ("amffn", "neck:", "nek:", "unknown key 'nek'; did you mean 'neck'"),
        ("amffn", "amffn}", "amfn}", "Input should be 'pan' or 'amffn'"),
        ("amffn", "yolov5s-amffn:", "fcos:", "already has a row named 'fcos'"),
        ("amffn", "yolov5s-amffn:", "../up:", "should match pattern"),
        (
            "amffn",
            "parent: yolov5s",
            "data: dota",
            "name a parent, such as `parent: fcos`, or give its input, recipe, inference",
        ),
        ("gated", "gate.py", "gone.py", "gone.py is missing"),
        ("gated", "parent: dlmfcos", "parent: fcos", "only the proposed pyramid has blocks"),
        ("kernels", "    table: I", "    table: II", "unknown table 'II'"),
        ("kernels", "[FCOS, 32.2, 78.0]", "[FCOS, 78.0]", "does not have 3 cells"),
        ("kernels", "78.0", '"78,0"', "neither a number nor blank"),
        ("kernels", "[Ours,", "[FCOS,", "'FCOS' appears twice"),
        ("kernels", "all-point", "coco", "unknown protocol 'coco'"),
        ("kernels", "metric: params", 'metric: "ap:kat"', "did you mean 'cat'"),
        ("kernels", "    baseline: fcos", "    baseline: yolov5s", "on two data sets"),
        ("orchard", "[apple, pear]", "2", "list the classes by name"),
        ("orchard", "2026/val", "val", "<folder>/<image set>"),
        ("theirs", "parent: fcos", "parent: fcos\n    recipe: {batch: 2}", "no settings but data"),
    ],
)
def test_a_slip_in_a_paper_file_is_named(file, old, new, message):
    path = Path(f"{file}.yaml")
    write(path, path.read_text().replace(old, new))
    with pytest.raises(DetreproError) as error:
        load_study("demo", [path])
    assert str(error.value).startswith(str(path))
    assert message in str(error.value)


def write_orchard(form):
    """Two classes of its own, in any of the three layouts."""
    random, root = np.random.default_rng(0), Path("data/orchard")
    for split in ("train", "val"):
        names = [f"{split} tree é{number}" for number in range(3)]
        folder = {"voc": "2026/JPEGImages", "coco": split, "dota": f"{split}/images"}[form]
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name in names:
            Image.fromarray(random.integers(256, size=(60, 80, 3), dtype=np.uint8)).save(
                root / folder / f"{name}.JPG"
            )
            write(root / f"2026/Annotations/{name}.xml", voc_xml(("Pear", 11, 11, 40, 30)))
            write(root / f"{split}/labelTxt/{name}.txt", "10 10 40 12 39 30 9 28 Pear")
        write(root / f"2026/ImageSets/Main/{split}.txt", "\n".join(names))
        document = {
            "images": [{"id": n, "file_name": f"{name}.JPG"} for n, name in enumerate(names)],
            "annotations": [{"image_id": 0, "category_id": 9, "bbox": [10, 10, 30, 20]}],
            "categories": [{"id": 0, "name": "apple"}, {"id": 9, "name": "pear"}],
        }
        write(root / f"instances_{split}.json", json.dumps(document))


@pytest.mark.parametrize("form", ["voc", "coco", "dota"])
def test_own_data_with_own_classes(detrepro, scale, form):
    write_orchard(form)
    text = Path("orchard.yaml").read_text()
    if form != "voc":
        text = text.replace("2026/", "").replace("format: voc", f"format: {form}")
        text = text.replace(
            "[apple, pear]", "2" if form == "coco" else "[apple, pear]\n    tiling: {}"
        )
    write(
        "orchard.yaml", text.replace("parent: fcos", "parent: yolov5s") if form == "dota" else text
    )
    options = scale(generated=False), "--papers=orchard.yaml"
    detrepro("prepare", "orchard", *options, "--data=data")
    for step in ("train", "evaluate"):
        detrepro(step, "fcos-orchard", *options)
    detrepro("report", *options)
    study = study_with("orchard.yaml")
    assert DataSummary.read(study.layout.dataset("orchard").summary).classes == ("apple", "pear")
    assert [row["data"] for row in read_table(study, "runs")] == ["orchard"]


def write_truth_as_submission(study, dataset, path, share=1.0):
    files = study.layout.dataset(dataset)
    truth = Split.load(files.val_scenes if dataset == "dota" else files.val)
    found = as_detections(truth.objects[: round(share * len(truth.objects))])
    ids = truth.images.id.tolist()
    Path(path).parent.mkdir(exist_ok=True)
    if dataset == "coco":
        write_coco_submission(Path(path), found, ids, DataSummary.read(files.summary).categories)
    else:
        form = submissions.DOTA if dataset == "dota" else submissions.VOC
        submissions.write_text_submission(Path(path), form, found, ids, truth.classes)


@pytest.mark.parametrize(
    ("parent", "data"), [("fcos", "voc"), ("fcos-coco", "coco"), ("yolov5s", "dota")]
)
def test_another_toolkits_detections_stand_as_runs(detrepro, scale, parent, data):
    write(
        "theirs.yaml", Path("theirs.yaml").read_text().replace("parent: fcos", f"parent: {parent}")
    )
    options = scale(generated=False), "--papers=theirs.yaml"
    study = study_with("theirs.yaml")
    generate(study.dataset(data), Path("data"))
    detrepro("prepare", data, *options, "--data=data")
    for seed, share in enumerate([1, 1, 0.5]):
        write_truth_as_submission(study, data, f"their-results/seed{seed}", share)
        detrepro("evaluate", "their-fcos", *options, "--seed", seed)
    detrepro("train", parent, *options)
    detrepro("evaluate", parent, *options)
    detrepro("report", *options)
    maps = [
        float(row["map"]) for row in read_table(study, "runs") if row["experiment"] == "their-fcos"
    ]
    assert maps[0] == maps[1] == pytest.approx(100)
    assert maps[2] < 90
    page = study.layout.report.read_text("utf-8")
    assert f"their-fcos against {parent}: +" in page
    assert "seed2" in page
    assert "their-results" not in page

    # A scale that scores a subset passes over the other images; new files are read again.
    options = scale(generated=False, datasets={data: {"val": {"max_images": 2}}}), options[1]
    detrepro("prepare", data, *options, "--data=data")
    assert "mAP 100.0" in detrepro("evaluate", "their-fcos", *options)
    write_truth_as_submission(study, data, "their-results/seed0", share=0)
    assert "mAP 0.0" in detrepro("evaluate", "their-fcos", *options)


@pytest.mark.parametrize(
    ("name", "data"), [("fcos", "voc"), ("fcos-coco", "coco"), ("yolov5s", "dota")]
)
def test_predict_writes_the_boxes_that_the_run_was_scored_on(detrepro, scale, name, data):
    option = scale(experiments={data: {"inference": {"score_threshold": 0, "max_detections": 5}}})
    for command in (("prepare", data), ("train", name), ("evaluate", name)):
        detrepro(*command, option)
    study = load_study("tiny.yaml")
    files = study.layout.dataset(data)
    truth = Split.load(files.val_scenes if data == "dota" else files.val)
    detrepro("predict", name, Path(truth.images.path[0]).parent, option, "--draw-above=0")
    assert len(list(Path("predictions/pictures").glob("*.jpg"))) == len(truth.images)

    own = Detections.load(study.layout.run(name, 0).detections)
    if data == "coco":
        categories = DataSummary.read(files.summary).categories
        found = read_coco_submission(
            Path("predictions/results.json"), truth.image_numbers, categories
        )
    else:
        form, folder = (
            (submissions.VOC, Path("predictions/Main"))
            if data == "voc"
            else (submissions.DOTA, Path("unzipped"))
        )
        if data == "dota":
            zipfile.ZipFile("predictions/Task1.zip").extractall(folder)
            tiles = list(map(Placement.from_name, Split.load(files.val).images.id))
            own = merge_tiles(own, tiles, truth.images.id.tolist(), 0.1)
        found = submissions.read_text_submission(
            submissions.class_files(folder, form), form, truth.image_numbers, truth.classes
        )
    assert len(found) == len(own) > 0
    for image in range(len(truth.images)):
        ours, theirs = (each[each.image == image] for each in (own, found))
        assert sorted(theirs.label) == sorted(ours.label)
        np.testing.assert_allclose(
            np.sort(theirs.corners, None), np.sort(ours.corners, None), atol=1e-3
        )

    assert "already holds files" in detrepro.refusal("predict", name, truth.images.path[0], option)
    assert "not a finished run" in detrepro.refusal(
        "predict", name, truth.images.path[0], option, "--seed=1"
    )
