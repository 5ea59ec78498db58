from pathlib import Path

import pytest
from helpers import write

from bench.errors import DetreproError
from bench.spec.loading import load_study
from bench.spec.request import read_request

SCALES = ["demo", "sample", "paper"]


@pytest.mark.parametrize("scale", SCALES)
def test_rows_on_one_data_set_get_one_budget_and_differ_in_their_model(scale):
    study = load_study(scale)
    sizes = {}
    for dataset in study.datasets:
        rows = [study.experiment(n) for n in study.select_runs([dataset])]
        budgets = {row.recipe.model_copy(update={"learning_rate": 1}) for row in rows}
        assert len(budgets) == len({(row.input, row.inference) for row in rows}) == 1
        assert len({getattr(row.model, "laterals", None) for row in rows}) == 1
        assert rows[0].inference.max_detections == (100 if dataset == "coco" else None)
        sizes[dataset] = len({row.model.fingerprint() for row in rows})
    assert sizes == {"dota": 5, "dota2": 1, "voc": 12, "coco": 2}


def test_tables_name_real_experiments_and_classes(paper):
    for each in paper.papers.values():
        assert [table.number for table in each.tables] == list("12345678")[: len(each.tables)]
        for table in each.tables:
            metrics = [column.metric or "" for column in table.columns]
            classes = {metric[3:] for metric in metrics if metric.startswith("ap:")}
            for name in filter(None, (row.experiment for row in table.rows)):
                dataset = paper.dataset(paper.experiment(name).data)
                assert not classes or classes == set(dataset.class_names)


def test_only_takes_experiments_papers_and_data_sets():
    def names(only):
        return read_request({"only": only}).runnable

    assert names("yolov5s, fcos") == ["fcos", "yolov5s"]
    assert names("yolo-faster") == ["yolo-faster"]
    assert len(names("yolo-faster.yaml")) == 6
    assert names("coco") == ["fcos-coco", "dlmfcos-coco"]
    assert len(names("")) == 20
    assert names("")[:4] == ["fcos", "dlmfcos", "yolov5s", "yolo-faster"]


def test_competitors_are_always_counted_and_train_only_when_named():
    assert "ssd300" in read_request({}).models
    assert "ssd300" not in read_request({"only": "dlmfcos.yaml"}).runnable
    assert read_request({"only": "ssd300"}).runnable == ["ssd300"]


def test_a_data_set_that_the_folder_lacks_is_not_trained(tmp_path):
    (tmp_path / "coco").mkdir()
    request = read_request({"scale": "paper", "data": str(tmp_path)})
    assert request.runnable == ["fcos-coco", "dlmfcos-coco"]
    assert list(request.seeds) == [0, 1, 2]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seed": 3}, "--config: unknown key 'seed'; did you mean 'seeds'"),
        ({"scale": "smaple"}, "did you mean 'sample'"),
        ({"only": "fcos,yolo5s"}, "did you mean 'yolov5s'"),
        ({"seeds": 0}, "seeds: Input should be greater than or equal to 1"),
        ({"seeds": True}, "seeds: Input should be a valid integer"),
        ({"seeds": 10**9}, "less than or equal to 1000"),
        ({"device": "gpu"}, "device: Input should be 'auto', 'cpu' or 'cuda'"),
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
        (
            "experiments: {voc: {recipe: {step: 3}}}",
            "recipe: unknown key 'step'; did you mean 'steps'",
        ),
        ("experiments: {voc: {recipe: {steps: 3}}}", "either epochs or steps"),
        ("experiments: {vocc: {}}", "did you mean 'voc'"),
        ("learning_rates: {fcoss: 0.1}", "did you mean 'fcos'"),
        ("datasets: {dota: {common_classes: [boat]}}", "must be listed under classes"),
        ("models: {yollo: {}}", "did you mean 'yolo'"),
        ("seeds: 5", "the key 'seeds' is repeated"),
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
