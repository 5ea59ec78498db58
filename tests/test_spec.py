from pathlib import Path

import pytest
from helpers import write

from bench.errors import DetreproError
from bench.spec.code import code_digest
from bench.spec.request import read_request
from bench.spec.study import load_study

SCALES = ["demo", "sample", "paper"]


@pytest.mark.parametrize("scale", SCALES)
def test_rows_on_one_data_set_get_one_budget_and_differ_in_their_model(scale):
    study = load_study(scale)
    sizes = {}
    for dataset in study.datasets:
        rows = [row for row in study.experiments.values() if row.data == dataset]
        assert len({(row.input, row.recipe, row.inference) for row in rows}) == 1
        sizes[dataset] = len({row.model.digest() for row in rows})
    assert sizes == {"dota": 4, "dota2": 1, "voc": 12, "coco": 2}


def test_tables_name_real_experiments_and_classes(paper):
    for each in paper.papers.values():
        assert [table.number for table in each.tables] == list(range(1, len(each.tables) + 1))
        for table in each.tables:
            metrics = [column.metric or "" for column in table.columns]
            classes = {metric[3:] for metric in metrics if metric.startswith("ap:")}
            for name in filter(None, (row.experiment for row in table.rows)):
                dataset = paper.dataset(paper.experiment(name).data)
                assert not classes or classes == set(dataset.class_names)


def test_only_takes_experiments_and_papers():
    def names(only):
        return [experiment.name for experiment in read_request({"only": only}).experiments]

    assert names("yolov5s, fcos") == ["fcos", "yolov5s"]
    assert names("yolo-faster") == ["yolo-faster"]
    assert len(names("yolo-faster.yaml")) == 5
    assert len(names("")) == 19


def test_a_data_set_that_the_folder_lacks_is_not_trained(tmp_path):
    (tmp_path / "coco").mkdir()
    request = read_request({"scale": "paper", "data": str(tmp_path)})
    assert [experiment.name for experiment in request.with_data] == ["fcos-coco", "dlmfcos-coco"]
    assert list(request.seeds) == [0, 1, 2]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seed": 3}, "unknown --config key 'seed'; did you mean 'seeds'"),
        ({"scale": "smaple"}, "did you mean 'sample'"),
        ({"only": "fcos,yolo5s"}, "did you mean 'yolov5s'"),
        ({"seeds": 0}, "seeds: Input should be greater than 0"),
        ({"scale": "sample"}, "the sample scale needs data"),
        (
            {"scale": "sample", "data": "nowhere"},
            "nowhere: is not a folder that holds any of dota/",
        ),
        ({"data": "."}, "the demo scale generates its data"),
    ],
)
def test_a_bad_request_is_refused_at_once(config, message):
    with pytest.raises(DetreproError, match=message):
        read_request(config)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("experiments: {voc: {recipe: {step: 3}}}", "recipe: step: Extra inputs"),
        ("experiments: {voc: {recipe: {steps: 3}}}", "either epochs or steps"),
        ("experiments: {vocc: {}}", "did you mean 'voc'"),
        ("models: {yollo: {}}", "did you mean 'yolo'"),
        ("datasets: [", "not valid YAML"),
    ],
)
def test_a_bad_scale_file_is_refused(tmp_path, changes, message):
    base = (Path(__file__).parents[1] / "workflow/scales/paper.yaml").read_text()
    with pytest.raises(DetreproError, match=message):
        load_study(str(write(tmp_path / "mine.yaml", base + changes)))


def test_a_copied_scale_cannot_overwrite_the_results_of_its_original(tmp_path):
    with pytest.raises(DetreproError, match="would overwrite results/paper"):
        load_study(str(write(tmp_path / "paper.yaml", "")))


def test_the_code_digest_sees_logic_and_nothing_else(tmp_path):
    def digest(source):
        return code_digest.__wrapped__(str(write(tmp_path / "module.py", source).parent))

    original = digest("def f(x):\n    if x:\n        x += 1\n    return x * 0\n")
    commented = 'def f(x):\n  """Doc."""\n  if x: x += 1  # why\n\n  return (x*0)\n'
    assert digest(commented) == original
    assert digest("def f(x):\n    if x:\n        x += 1\n    return x * 1\n") != original
    assert digest("def f(x):\n    if x:\n        x += 1\n        return x * 0\n") != original
