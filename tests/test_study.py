"""What the study needs of a scale: named scenes, common classes, and each row's own rate."""

import math
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from fakes import read_table, store_runs, write_csv_files
from helpers import as_detections, write

from bench.data.demo.archives import generate
from bench.data.origin import Origin, origin_of
from bench.data.placement import Placement
from bench.data.prepare import prepare_dataset
from bench.data.split import MOSTLY_CUT, Split
from bench.engine.loop import train_steps
from bench.errors import DetreproError
from bench.files import PROJECT, WORKFLOW
from bench.scoring.runs import score_protocols
from bench.search import recipes
from bench.search.grid import grid_text, widened
from bench.search.held_out import held_out_task, scored_task
from bench.search.recipes import Outcome, Trial
from bench.search.trials import Trials
from bench.spec.layout import DatasetFiles
from bench.spec.loading import load_study
from bench.spec.request import read_request
from bench.store.records import Ids
from scripts import settle_recipe

DATA, OUT = Path("data"), DatasetFiles(Path("out"))


@pytest.fixture
def dota(tiny_scale, empty_folder):
    """Eight training scenes and four scored ones, generated."""
    generate(spec := load_study(str(tiny_scale)).dataset("dota"), DATA)
    return spec


def prepared(spec, named=None, **changes):
    prepare_dataset(spec.model_copy(update=changes), Origin(DATA, preferred=named), OUT)
    return Ids.read(OUT.ids)


def test_the_studys_scenes_are_listed_by_name(empty_folder):
    request = read_request({"scale": "sample"})
    named, spec = origin_of(request, "dota").preferred, request.study.dataset("dota")
    assert (len(set(named.train)), len(set(named.val))) == (357, 119)
    assert (spec.train.max_images, spec.val.max_images) == (357, 119)
    assert not set(named.train) & set(named.val)


def test_named_scenes_go_to_their_split_from_either_part(dota):
    train, val = (official := prepared(dota)).train, official.val
    named = Ids(train=[*train[:7], val[0]], val=[train[7], *val[1:]], passed_over=[])
    ids = prepared(dota, named, resplit="dota-study")
    assert (ids.train, ids.val) == (sorted(named.train), sorted(named.val))


def test_scenes_that_are_not_named_are_passed_over(dota):
    train, val = (official := prepared(dota)).train, official.val
    named = Ids(train=train[:4], val=train[4:], passed_over=[])
    four = dota.train.model_copy(update={"max_images": 4})
    ids = prepared(dota, named, resplit="dota-study", train=four)
    assert (ids.train, ids.val, ids.passed_over) == (train[:4], train[4:], val)


def test_other_data_keeps_its_own_splits(dota):
    official = prepared(dota)
    named = Ids(train=official.val, val=[*official.train, "elsewhere"], passed_over=[])
    assert prepared(dota, named, resplit="dota-study") == official


def test_a_users_data_set_borrows_none_of_this(empty_folder):
    splits = "train: {parts: [Mine/a]}, val: {parts: [Mine/b]}"
    paper = write(
        Path("mine.yaml"),
        "datasets:\n"
        f"  pets: {{title: Pets, format: voc, folders: [pets], classes: [cat], {splits}}}\n"
        f"  bays: {{title: Bays, format: dota, folders: [bays], classes: [boat], {splits},"
        " tiling: {}}\n",
    )
    pets, bays = map(load_study("sample", [paper]).dataset, ("pets", "bays"))
    assert (pets.train.parts, pets.train.max_images) == (("Mine/a",), 5011)
    assert (bays.resplit, bays.common_classes, bays.tiling.size) == (None, (), 256)


def test_the_common_classes_figure_is_their_mean_and_leads(dota):
    prepared(dota)
    objects = Split.load(OUT.val).objects
    found = as_detections(objects[(objects.difficult != MOSTLY_CUT) & (objects.label > 0)])
    spec = dota.model_copy(update={"common_classes": dota.classes[:2]})
    protocols, _ = score_protocols(spec, OUT, found)
    assert tuple(protocols) == spec.protocols
    common, every = protocols["common-scenes-all-point"], protocols["scenes-all-point"]
    assert [*every.per_class.values()] == [0, 100, 100, 100]
    assert (common.value("map"), every.value("map")) == (50, 75)
    assert fmean(common.replicates) == 50


def test_claims_rest_on_the_common_classes_and_runs_show_all(empty_folder):
    study = load_study("sample")
    store_runs(study, "yolov5s", [30, 31, 32], others=-10)
    store_runs(study, "yolo-faster", [35, 36, 37], others=-10)
    write_csv_files(study)
    run = read_table(study, "runs")[0]
    assert run["protocol"] == "scenes-11-point"
    assert (float(run["map"]), float(run["map:common-scenes-11-point"])) == (20, 30)
    cell = next(c for c in read_table(study, "cells") if c["experiment"] == "yolov5s" and c["low"])
    assert cell["basis"] == "common-tiles-all-point"


def test_rows_that_would_not_learn_run_only_on_request():
    def runs(only):
        return set(read_request({"scale": "sample", "only": only}).runnable)

    assert len(runs("")) == 17
    assert not runs("dlmfcos.yaml") & {"fcos-coco", "dlmfcos-coco"}
    assert runs("coco,yolo-faster-dota2") == {"fcos-coco", "dlmfcos-coco", "yolo-faster-dota2"}


def test_a_row_has_its_own_rate_or_its_parents(scale):
    scale(learning_rates={"dlmfcos": 0.5, "fcos-mbconv": 0.25})
    study = load_study("tiny.yaml")
    names = "fcos", "dlmfcos", "fcos-stdconv", "fcos-mbconv", "dlmfcos-coco"
    rates = [study.experiment(name).recipe.learning_rate for name in names]
    assert rates == [0.003, 0.5, 0.5, 0.25, 0.003]


def test_the_studys_rates_are_the_best_of_their_trials_as_the_manual_gives_them():
    study, manual = load_study("sample"), (PROJECT / "docs/study.md").read_text("utf-8")
    known = Trials(WORKFLOW / "scales/sample-trials.csv", Trial, Outcome).recorded()
    assert study.scale.learning_rates
    for name, rate in study.scale.learning_rates.items():
        row = name, study.experiment(name).recipe.epochs
        scores = {t.rate: known[t].ap50 for t in known if (t.experiment, t.epochs) == row}
        assert widened([*scores], 2, scores)[1] == rate, name
        assert f"| `{name}` | {grid_text(scores)} |" in manual


@pytest.mark.parametrize("best", [0.00025, 0.002, 0.016])
def test_a_grid_grows_until_its_best_value_is_inside(best):
    scores, found = {}, None
    while found is None:
        grid, found = widened([0.001, 0.002, 0.004], 2, scores)
        scores |= {value: -abs(math.log(value / best)) for value in grid}
    assert (found, min(grid), max(grid)) == (best, min(best / 2, 0.001), max(2 * best, 0.004))


def test_settings_are_chosen_on_whole_training_scenes_that_are_not_trained_on(dota):
    prepared(dota)
    held, scored = held_out_task(OUT), scored_task(OUT)
    taught, judged, whole, official = (
        {Placement.from_name(id_).scene for id_ in split.images.id}
        for split in (held.train, held.inputs, scored.train, scored.inputs)
    )
    assert (len(taught), len(judged), taught | judged) == (6, 2, whole)
    assert judged == set(held.truth.images.id)
    assert not official & whole
    objects = held.inputs.objects
    assert held.ap50(as_detections(objects[objects.difficult != MOSTLY_CUT])) == 100


def test_a_search_needs_no_scored_image_and_goes_on_from_its_table(detrepro, scale, capsys):
    option = scale(experiments={"voc": {"recipe": {"steps": None, "epochs": 1}}})
    detrepro("prepare", "voc", option)
    study, table = load_study("tiny.yaml"), Trials(Path("trials.csv"), Trial, Outcome)
    study.layout.dataset("voc").val.unlink()

    def search():
        settle_recipe.main(scale="tiny.yaml", only="fcos", doubled=True, trials=table.path, jobs=2)
        return capsys.readouterr()

    assert "| `fcos` | 1 |" in (first := search()).out
    assert sorted(trial.epochs for trial in table.recorded()) == [1, 2]
    shutil.rmtree(study.layout.generated)  # so that nothing more could be trained
    assert search().out == first.out


def test_an_interrupted_trial_goes_on_to_the_same_weights(detrepro, scale, monkeypatch):
    option = scale(
        checkpoint_seconds=0, experiments={"voc": {"recipe": {"steps": None, "epochs": 2}}}
    )
    detrepro("prepare", "voc", option)
    study, sittings = load_study("tiny.yaml"), []
    trial = recipes.as_it_stands(study, "fcos")

    def watched(state, how, first):
        sittings.append((first, state.model.state_dict()))
        for steps in train_steps(state, how, first):
            yield steps
            if len(sittings) == 2:
                raise KeyboardInterrupt

    monkeypatch.setattr(recipes, "train_steps", watched)
    whole = recipes.run(study, trial)
    with pytest.raises(KeyboardInterrupt):
        recipes.run(study, trial)
    assert recipes.run(study, trial) == whole
    firsts, weights = zip(*sittings, strict=True)
    assert firsts == (0, 0, 1)
    assert all(tensor.equal(weights[2][key]) for key, tensor in weights[0].items())
    assert not any(study.layout.trial("any").parent.iterdir())


def test_a_search_refuses_a_schedule_in_steps(scale):
    scale()
    with pytest.raises(DetreproError, match="give its schedule in epochs"):
        settle_recipe.main(scale="tiny.yaml", only="fcos")
