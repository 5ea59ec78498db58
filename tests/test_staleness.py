"""A run is stale exactly when code that it uses has changed."""

import ast
import shutil
import sys
from functools import partial

import pytest
import torch
from helpers import write

from bench.data.demo.stand_in import stand_in_split
from bench.engine.execution import Execution
from bench.engine.loop import train_steps
from bench.engine.start import start
from bench.files import PROJECT
from bench.spec.loading import load_study
from bench.store import code, imports, reach
from bench.store.code import DETECTING, TRAINING, code_digest, code_of


class Copy:
    """Of the package, which the staleness check reads in place of the real one."""

    def __init__(self, root, study):
        self.root, self.study = root, study
        self.before = {step: self.digests(step) for step in (TRAINING, DETECTING)}

    def digests(self, step):
        forget()
        rows = self.study.select_runs([])
        return {name: code_digest(step, self.study.experiment(name).model) for name in rows}

    def edit(self, file, old, new):
        path = self.root / "bench" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def stale(self, step=TRAINING):
        return {name for name, now in self.digests(step).items() if now != self.before[step][name]}

    def rows(self, **settings):
        models = {name: self.study.experiment(name).model for name in self.before[TRAINING]}
        return {n for n, model in models.items() if settings.items() <= dict(model).items()}


def forget():
    for cached in (
        code._ours,
        reach._our_links,
        imports._our_source,
        imports._our_files,
        imports.find,
    ):
        cached.cache_clear()


@pytest.fixture
def copy(demo, tmp_path, monkeypatch):
    shutil.copytree(PROJECT / "bench", tmp_path / "bench", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(imports, "_ROOT", tmp_path)
    yield Copy(tmp_path, demo)
    forget()


def test_a_new_file_a_comment_a_hint_and_a_move_stale_nothing(copy):
    models = copy.root / "bench/models"
    write(models / "yolo/rfaa2.py", (models / "yolo/rfaa.py").read_text().replace("4 *", "2 *"))
    copy.edit("models/layers.py", '"""x + layers(x)."""', '"""A residual."""  # as in ResNet')
    copy.edit("engine/optimiser.py", "total_steps: int) -> float", "total_steps: float) -> float")
    copy.edit(
        "models/fcos/heads.py", "def light_head", "def new_head():\n    pass\n\n\ndef light_head"
    )
    copy.edit("spec/fcos.py", "    tower_depth: P", "    dropout: float = 0\n    tower_depth: P")
    (models / "layers.py").rename(models / "common.py")
    for path in models.rglob("*.py"):
        path.write_text(path.read_text().replace("models.layers import", "models.common import"))
    assert not copy.stale()


@pytest.mark.parametrize(
    ("file", "old", "new", "users"),
    [
        ("models/yolo/rfaa.py", "nn.ReLU()", "nn.SiLU()", {"neck": "amffn"}),
        ("models/yolo/fasternet.py", "channels // 4", "channels // 2", {"backbone": "fasternet"}),
        ("models/yolo/loss.py", "THRESHOLD = 0.2", "THRESHOLD = 1", {"loss": "equation-6"}),
        ("models/yolo/assigner.py", "= 6, 0.5", "= 4, 0.5", {"family": "yolo"}),
        ("models/yolo/heads.py", "in range(depth)", "in range(depth + 1)", {"head": "decoupled"}),
        ("models/fcos/blocks.py", "wide = expansion", "wide = 2 * expansion", {"block": "mbconv"}),
        ("models/fcos/pyramids.py", "p4 + self.p3_down", "p4 - self.p3_down", {"pyramid": "pan"}),
        ("models/fcos/loss.py", "import sigmoid_f", "import nms as sigmoid_f", {"family": "fcos"}),
        ("engine/loop.py", "optimiser.zero_grad()", "pass", {}),
        ("engine/transforms.py", "(124, 116, 104)", "(0, 0, 0)", {}),
    ],
)
def test_an_edit_stales_exactly_its_users_and_is_named(copy, file, old, new, users):
    model = copy.study.experiment(min(copy.rows(**users))).model
    files = code_of(TRAINING, model).files
    copy.edit(file, old, new)
    assert copy.stale() == copy.rows(**users)
    assert code_of(TRAINING, model).changed_since(files) == [f"bench/{file}"]


def test_a_scorer_and_a_reader_stale_only_their_own_step_and_format(copy):
    steps = {
        "prepare": partial(code.preparing_digest, generated=False),
        "score": code.scoring_digest,
    }

    def digests():
        forget()
        return {(s, n): steps[s](copy.study.dataset(n)) for s in steps for n in ("voc", "coco")}

    before = digests()
    copy.edit("spec/formats.py", "FORMATS = {", 'FORMATS = {"new": None,')
    copy.edit("scoring/coco.py", "0.5, 0.95", "0.5, 0.9")
    copy.edit("data/voc.py", '"difficult"', '"hard"')
    changed = {key for key, digest in digests().items() if digest != before[key]}
    assert changed == {("score", "coco"), ("prepare", "voc")}
    assert not copy.stale()


def test_turning_an_import_to_an_edited_copy_stales_its_users(copy):
    yolo = copy.root / "bench/models/yolo"
    write(yolo / "iou2.py", (yolo / "iou.py").read_text().replace("* true_area / 4", "* true_area"))
    copy.edit("models/yolo/assigner.py", "yolo.iou import", "yolo.iou2 import")
    assert copy.stale() == copy.rows(family="yolo")


@pytest.mark.parametrize(
    ("file", "old", "new", "users"),
    [
        ("models/fcos/detector.py", "best.sqrt()", "best", {"family": "fcos"}),
        ("models/detector.py", "scores > inference", "scores >= inference", {}),
        ("engine/predict.py", "_MAX_BATCH = 8", "_MAX_BATCH = 4", {}),
    ],
)
def test_an_edit_to_detection_only_detects_again(copy, file, old, new, users):
    copy.edit(file, old, new)
    assert not copy.stale()
    assert copy.stale(DETECTING) == copy.rows(**users)


BLOCK = "from torch import nn\n{}\n\ndef Block(width):\n    return nn.Conv2d(width, width, {})\n"


@pytest.mark.parametrize(
    ("head", "use", "helper", "changed"),
    [
        ("from helper import SIZE", "SIZE", "SIZE = 1", True),
        ("import helper", "helper.size()", "def size():\n    return 1", True),
        ("import helper", "getattr(helper, 'SIZE')", "SIZE = 1", True),
        ("from helper import *", "SIZE", "SIZE = 1", True),
        ("from pack.inner import SIZE", "SIZE", "SIZE = 1", True),
        ("import helper", "3", "import torch\ntorch.set_num_threads(1)", True),
        ("from helper import T", "T[0]", "T = []\n@T.append\ndef f():\n    return 1", True),
        ("import importlib", "importlib.import_module('helper').SIZE", "SIZE = 1", True),
        ("from helper import SIZE", "SIZE", "SIZE = 3\ndef other():\n    return 1", False),
        ("from helper import SIZE", "SIZE", "SIZE = 3  # not 1", False),
        ("", "3", "SIZE = 1", False),
        ("# no globals here", "3", "SIZE = 1", False),
        ("from helper import SIZE", "eval('SIZE')", "SIZE = 1", True),
        ("import sys\nsys.path.append('lib')\nfrom far import SIZE", "SIZE", "SIZE = 1", True),
        ("from choices import SIZE", "SIZE", "SIZE = 1", True),
        ("from pack import SIZE", "SIZE", "SIZE = 1", True),
    ],
)
def test_a_module_that_a_users_block_imports_is_watched(empty_folder, head, use, helper, changed):
    write("work/block.py", BLOCK.format(head, use))
    write("work/pack/__init__.py", "from ._compiled import *\nfrom .inner import *")
    write("work/choices.py", "from helper import SIZE")
    write("work/lib/far.py", "from helper import SIZE")
    write("work/broken.py", "def (")
    write("work/pack/inner.py", "from .relay import SIZE")
    write("work/pack/relay.py", "from helper import SIZE")
    row = "experiments: {mine: {parent: dlmfcos, model: {block: {file: block.py, name: Block}}}}"
    model = load_study("demo", [write("work/row.yaml", row)]).experiment("mine").model
    found = []
    for text in (helper, helper.replace("1", "5")):
        write("work/helper.py", text)
        found.append(code_of(TRAINING, model))
    assert (found[0].digest != found[1].digest) == changed
    assert found[1].changed_since(found[0].files).count("helper.py") == changed


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("from timm.layers import SqueezeExcite as Block", "SqueezeExcite", "EcaModule"),
        (
            "from a import f\nfrom b import f as g\nBlock = [f, g]",
            "a import f\nfrom b",
            "b import f\nfrom a",
        ),
        (
            "def Block():\n from a import f as g\n return g\ndef h():\n from a import k as g",
            "f as",
            "k as",
        ),
    ],
)
def test_an_edit_to_a_users_imports_alone_is_seen(empty_folder, text, old, new):
    write("a.py", "f = 1\nk = 3")
    write("b.py", "f = 2")
    row = "experiments: {mine: {parent: dlmfcos, model: {block: {file: block.py, name: Block}}}}"
    digests = set()
    for version in (text, text.replace(old, new)):
        write("block.py", version)
        study = load_study("demo", [write("row.yaml", row)])
        digests.add(code_digest(TRAINING, study.experiment("mine").model))
    assert len(digests) == 2


ROWS = ("fcos-pan", "dlmfcos", "fcos-mbconv", "yolov5s-rotation-aware", "yolo-faster")
MUTATED = [*PROJECT.glob("bench/models/**/*.py"), *PROJECT.glob("bench/engine/*.py")]


def functions_in_first_steps(study, name, folder):
    """The file and first line of each, as a profiler sees them."""
    experiment, how, seen = study.experiment(name), Execution(torch.device("cpu")), set()
    recipe = experiment.recipe.model_copy(update={"batch": 2, "steps": 2})
    split = stand_in_split(folder, study.dataset(experiment.data), 4)

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_name != "<module>":
            seen.add((frame.f_code.co_filename, frame.f_code.co_firstlineno))

    sys.setprofile(note)
    try:
        list(
            train_steps(
                start(experiment.model_copy(update={"recipe": recipe}), split, 0, None, how), how
            )
        )
    finally:
        sys.setprofile(None)
    return seen


def test_a_change_to_any_function_that_a_runs_first_steps_call_marks_it(copy, tmp_path):
    """Each function of the models and the engine is mutated in turn. A run that never calls it
    cannot change, and one that does is taken to."""
    functions_in_first_steps(copy.study, "dlmfcos", tmp_path)  # so that all is imported
    ran = {name: functions_in_first_steps(copy.study, name, tmp_path) for name in ROWS}
    models, planted = {name: copy.study.experiment(name).model for name in ROWS}, 0
    for original in MUTATED:
        path, text = copy.root / original.relative_to(PROJECT), original.read_text()
        tree = ast.parse(text)
        for function in (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)):
            first = min(each.lineno for each in (function, *function.decorator_list))
            if callers := [name for name in ROWS if (str(original), first) in ran[name]]:
                function.body.append(ast.Raise())
                path.write_text(ast.unparse(tree))
                function.body.pop()
                forget()
                for name in callers:
                    assert code_digest(TRAINING, models[name]) != copy.before[TRAINING][name], (
                        f"{name} calls {original.name}:{function.name}"
                    )
                planted += 1
        path.write_text(text)
    assert planted > 100
