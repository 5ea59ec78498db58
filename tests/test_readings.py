"""Alternative readings: their counts, their rows, and the start that rows share."""

from pathlib import Path

import pytest
import torch
from fakes import store_counts, store_runs
from helpers import write

from bench.cost.alternatives import count_alternatives, count_whole
from bench.cost.by_parts import PartCounter
from bench.cost.counts import count_experiment
from bench.errors import DetreproError
from bench.models.build import build_detector
from bench.models.seeding import build_seeded
from bench.spec.loading import load_study
from bench.spec.readings import combinations
from bench.spec.request import read_request
from bench.store.costs import find_alternative_counts
from bench.store.results import gather
from bench.verdicts.review import review

pytestmark = pytest.mark.usefixtures("empty_folder")

# Counted on separate prototypes of these layouts, whose proposed pyramid normalised its laterals.
PROTOTYPES = {
    "dlmfcos--normalised-laterals--prose-kernels": 28_892_798,
    "dlmfcos--normalised-laterals--both-3x3": 32_562_814,
    "yolo-faster--anchors--radians": 15_219_797,
    "yolo-faster--anchors--radians--t0": 11_695_817,
    "yolo-faster--anchors--radians--t2": 22_386_133,
}


@pytest.mark.parametrize("name", PROTOTYPES)
def test_an_alternative_has_its_prototypes_parameters(name):
    study = load_study("paper", named=[name])
    params, _ = PartCounter()(study.experiment(name).model, study.class_count(name), [(128, 128)])
    assert params == PROTOTYPES[name]


@pytest.mark.parametrize(
    "name",
    [
        "dlmfcos--own-bypass--prose-kernels--inverted-head",
        "fcos-pan--panet",
        "fcos-stdconv--basic-block",
        "fcos-mbconv--expansion-6",
        "yolov5s--anchors",
        "yolo-faster--t0--spp--attention--inside-c3--bare-gate--shallow-head",
        "yolo-faster--on-outputs--expansion-2--wide-head",
    ],
)
def test_counting_by_parts_agrees_with_counting_whole_and_every_alternative_can_learn(name):
    spec, sizes = load_study("demo", named=[name]).experiment(name).model, [(96, 160), (64, 64)]
    assert PartCounter()(spec, 4, sizes) == count_whole(spec, 4, sizes)
    model = build_detector(spec, 4)
    sum(level.square().sum() for level in model(255 * torch.rand(2, 3, 96, 96))).backward()
    assert all(each.grad is not None for each in model.parameters())


OWN_PAPER = """
experiments:
  small:
    parent: yolov5s
    model: {width: 4}
    input: {size: [64, 64]}
tables:
  - number: 1
    subject: s
    columns: [{heading: Row}, {heading: M, metric: params}]
    rows: [{cells: [small, "0.1"], experiment: small}]
readings:
  - {topic: Width, paper_says: n, choice: c, basis: paper, affects: [params],
     alternatives: {wider: {text: t, source: s, model: {width: WIDTH}}}}
  - {topic: Head, paper_says: n, choice: c, basis: paper, affects: [params],
     alternatives: {split: {text: t, source: s, model: {head: decoupled}}}}
"""


def own_study(width=6, text=OWN_PAPER):
    write("mine.yaml", text.replace("WIDTH", str(width)))
    return load_study("paper", [Path("mine.yaml")])


def test_a_users_readings_are_counted_in_every_combination_until_one_is_edited():
    study = own_study()
    stored = count_alternatives(study, "mine", "small", count_experiment(study, "small"))
    models = [each.model for each in combinations(study, "mine", "small")]
    assert [(m.width, m.head) for m in models] == [
        (4, "coupled"), (4, "decoupled"), (6, "coupled"), (6, "decoupled"),
    ]  # fmt: skip
    assert stored.params == [count_whole(model, 15, [])[0] for model in models]
    stored.write(study.layout.alternative_counts("mine", "small"))
    assert find_alternative_counts(study, "mine", "small") == stored
    assert find_alternative_counts(own_study(width=8), "mine", "small") is None


def test_an_alternative_with_the_users_own_part_is_counted_whole():
    write(
        "mix.py",
        "from torch import nn\n"
        "class Mix(nn.Module):\n"
        "    def __init__(self, channels):\n"
        "        super().__init__()\n"
        "    def forward(self, x):\n"
        "        return x @ x.transpose(2, 3) @ x\n",
    )
    study = own_study(text=OWN_PAPER.replace("head: decoupled", "neck: {file: mix.py, name: Mix}"))
    stored = count_alternatives(study, "mine", "small", count_experiment(study, "small"))
    assert stored.params[1] == stored.params[0]
    assert stored.macs["own"][1] > stored.macs["own"][0]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ("model: {haed: decoupled}}", "mine.yaml: split, for small: .*did you mean 'head'"),
        (
            "operations: {flops_per_mac: 2}}, b: {text: t, source: s, model: {width: 8}}",
            "two readings",
        ),
    ],
)
def test_a_slip_in_an_alternative_is_refused_when_its_file_is_read(wrong, message):
    with pytest.raises(DetreproError, match=message):
        own_study(text=OWN_PAPER.replace("model: {head: decoupled}}", wrong))


BORROWING = """
experiments:
  child: {parent: dlmfcos, model: {dlm: {kernel: 9}}}
tables:
  - number: 1
    subject: s
    columns: [{heading: Row}, {heading: G, metric: flops}]
    rows: [{cells: [FCOS, "100"], experiment: fcos}]
claims:
  ours: &claim
    {text: t, where: w, table: 1, metric: flops, experiment: dlmfcos, baseline: fcos, says: lower}
  own: {<<: *claim, experiment: child, baseline: dlmfcos, says: higher}
readings:
  - {topic: Unit, paper_says: n, choice: c, basis: paper,
     alternatives: {twice: {text: t, source: s, operations: {flops_per_mac: 2}}}}
"""


def test_a_borrowed_row_brings_its_doubts_and_a_row_built_on_it_takes_it_as_it_is():
    study = own_study(text=BORROWING)
    store_counts(study, "fcos", 30, 50)
    store_counts(study, "dlmfcos", 30, 40, alternatives={"both-3x3": 1.5})
    store_counts(study, "child", 30, 41)
    found = review(gather(study), "mine")
    (cell,), (ours, own) = found.cells, found.claims
    assert [guess.name for each in (cell, ours) for guess in each.deciding] == ["twice", "both-3x3"]
    assert ours.readings == pytest.approx((-20, 20))  # no unit changes a ratio
    assert (own.verdict, own.readings) == ("supported", pytest.approx((2.5, 2.5)))
    assert "under our reading" in own.reason


def test_a_users_row_may_have_two_hyphens_in_its_name():
    write("mine.yaml", OWN_PAPER.replace("WIDTH", "6").replace("small", "fcos--small"))
    request = read_request({"papers": "mine.yaml", "only": "fcos--small,fcos--small--wider"})
    assert request.runnable == ["fcos--small", "fcos--small--wider"]


def test_too_many_combinations_are_refused_before_any_is_counted():
    reading = (
        "  - {{topic: T{0}, paper_says: n, choice: c, basis: paper, affects: [params],\n"
        "     alternatives: {{a{0}: {{text: t, source: s, model: {{width: 8}}}}}}}}\n"
    )
    study = own_study(text=OWN_PAPER + "".join(map(reading.format, range(20))))
    with pytest.raises(DetreproError, match="4,194,304 combinations"):
        combinations(study, "mine", "small")


def test_an_alternative_is_a_row_once_it_is_selected_or_has_been_run(demo):
    name = "fcos-stdconv--basic-block"
    assert name not in demo.entries
    request = read_request({"only": name})
    assert request.runnable == [name]
    assert request.study.changes(name, request.study) == ["model.block"]
    store_runs(request.study, name, [50])
    assert load_study("demo").entries[name].parent == "fcos-stdconv"


def test_an_alternative_that_does_not_bear_on_a_row_is_refused():
    with pytest.raises(DetreproError, match="fcos: unknown alternative 'basic-block'"):
        read_request({"only": "fcos--basic-block"})
    with pytest.raises(DetreproError, match="two alternatives of one reading"):
        read_request({"only": "yolo-faster--t0--t2"})


@pytest.mark.parametrize(
    "names", [("dlmfcos", "dlmfcos-k3d1"), ("fcos", "fcos-pan"), ("yolov5s", "yolov5s-fasternet")]
)
def test_rows_start_alike_in_the_layers_that_they_share(demo, names):
    def start(name, seed):
        built = build_seeded(lambda: build_detector(demo.experiment(name).model, 4), seed)
        return {key: each for key, each in built.named_parameters() if each.dim() > 1}

    first, second, other_seed = start(names[0], 0), start(names[1], 0), start(names[0], 1)
    shared = [key for key in first if key in second and first[key].shape == second[key].shape]
    assert any(key.startswith("head") for key in shared)
    assert all(first[key].equal(second[key]) for key in shared)
    assert not any(first[key].equal(other_seed[key]) for key in first)
    assert len({each.flatten()[0].item() for each in first.values()}) == len(first)
