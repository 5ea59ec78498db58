"""What each stored result depends on: the code that its step can reach, and no other."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from bench.files import value_digest
from bench.spec.base import Spec
from bench.spec.dataset import DatasetSpec
from bench.spec.formats import FORMATS
from bench.spec.models import ModelSpec
from bench.spec.parts import BuiltIn, OwnPart, Part, nested
from bench.store.reach import Reach

_DETECTION = ("detect", "decode", "select", "suppress")
_LEARNING = ("losses", "map_losses", "fit_priors", "assigner", "loss")
# A table is entered only by the lines in use, so that a new line changes no digest.
_TABLES = ("choices", "bench/spec/formats.py", "bench/spec/metrics.py")
_BOOKKEEPING = ("bench/store/code.py", "bench/errors.py", *_TABLES)
_CARRIERS = ("bench/files.py", "bench/store/", "bench/spec/base.py")
_PROBED = [FORMATS[name] for name in ("voc", "coco", "dota")]


class Step(NamedTuple):
    entries: tuple[str, ...]
    without: tuple[str, ...] = ()  # a detector's methods and parts that the step never calls
    plumbing: tuple[str, ...] = ()  # files that only carry its data


TRAINING = Step(
    (
        "bench.data.split:Split.load",
        "bench.engine.start:start",
        "bench.engine.loop:train_steps",
        "bench.engine.execution:Execution.suited_to",
        "bench.engine.checkpoint:save_weights",
        "bench.engine.checkpoint:save_checkpoint",
        "bench.engine.checkpoint:load_checkpoint",
    ),
    without=_DETECTION,
    plumbing=_CARRIERS,
)
FEATURES = Step(("bench.models.backbones:TimmBackbone",))
DETECTING = Step(
    ("bench.engine.detect:trained_model", "bench.engine.predict:predict"), _LEARNING, _CARRIERS
)
COUNTING = Step(
    ("bench.cost.counts:count_experiment",),
    _LEARNING + _DETECTION,
    (*_CARRIERS, "bench/models/contracts.py"),
)
_COUNTING_ALTERNATIVES = COUNTING._replace(entries=("bench.cost.alternatives:count_alternatives",))
TIMING = Step(
    ("bench.cost.latency:time_experiments",), _LEARNING, (*_CARRIERS, "bench/engine/machine.py")
)
PROBING = Step(
    (
        "bench.gate.probe:probe",
        *(
            target
            for each in _PROBED
            for target in (each.reader, each.writer, each.scored_like.scorer)
        ),
    )
)


class Code(NamedTuple):
    digest: str  # the same wherever the definitions lie
    files: dict[str, str]  # a short digest of what is reached in each

    def changed_since(self, files: dict[str, str]) -> list[str]:
        """The files to blame. One that only moved has its old digest under another name."""
        edited = [name for name, digest in self.files.items() if digest not in files.values()]
        return edited or [name for name, each in files.items() if each not in self.files.values()]


def code_digest(step: Step, model: ModelSpec | None = None) -> str:
    return code_of(step, model).digest


def alternatives_digest(models: Iterable[ModelSpec]) -> str:
    """Of the code that counts any of these models."""
    step, parts = _COUNTING_ALTERNATIVES, []
    for model in models:
        parts += _parts(step, model)
    own = {(part.path, part.name): part for part in parts if isinstance(part, OwnPart)}
    targets = tuple(sorted({part.target for part in parts if isinstance(part, BuiltIn)}))
    return (
        _reached(step, targets, "", [*own.values()]) if own else _ours(step, targets, "")
    ).digest


def preparing_digest(dataset: DatasetSpec, *, generated: bool) -> str:
    form = FORMATS[dataset.format]
    writer = form.writer or FORMATS[form.scored_like.name].writer
    drawing = ("bench.data.demo.archives:generate", writer) if generated else ()
    return code_digest(Step(("bench.data.prepare:prepare_dataset", form.reader, *drawing)))


def scoring_digest(dataset: DatasetSpec) -> str:
    entries = "bench.scoring.runs:evaluate", "bench.scoring.imported:import_detections"
    step = Step((*entries, dataset.benchmark.scorer))
    return value_digest([code_digest(step), dataset.protocols])


def code_of(step: Step, model: ModelSpec | None = None) -> Code:
    if model is None:
        return _ours(step, (), "")
    chosen, parts = _chosen(step, model), _parts(step, model)
    targets = tuple(part.target for part in parts if isinstance(part, BuiltIn))
    own = [part for part in parts if isinstance(part, OwnPart)]
    wiring = value_digest({key: _described(part) for key, part in chosen.items()})
    return _reached(step, targets, wiring, own) if own else _ours(step, targets, wiring)


def _chosen(step: Step, model: ModelSpec) -> dict[str, Part]:
    return {key: part for key, part in model.choices().items() if key not in step.without}


def _parts(step: Step, model: ModelSpec) -> list[Part]:
    chosen = _chosen(step, model).values()
    return [BuiltIn(model.builder), *(each for part in chosen for each in nested(part))]


@cache
def _ours(step: Step, targets: tuple[str, ...], wiring: str) -> Code:
    return _reached(step, targets, wiring, [])


def _reached(step: Step, targets: tuple[str, ...], wiring: str, own: list[OwnPart]) -> Code:
    reach = Reach(skipped=_BOOKKEEPING + step.plumbing, uncalled=step.without)
    for target in (*step.entries, *targets):
        reach.enter(target)
    for part in own:
        reach.enter_file(part.path.resolve(), part.name)
    found = {
        **reach.digests,
        **({"the parts that bench/spec/ chooses": {wiring}} if wiring else {}),
    }
    files = {name: value_digest(sorted(digests))[:10] for name, digests in sorted(found.items())}
    return Code(value_digest(sorted(set().union(*found.values()))), files)


def _described(value: Part | Any) -> Any:
    if isinstance(value, BuiltIn):
        options = {key: _described(each) for key, each in value.options.items()}
        return [value.target.partition(":")[2], options]
    return value.model_dump(mode="json") if isinstance(value, Spec) else value
