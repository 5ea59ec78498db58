"""An experiment's probe: figures from each stage of its pipeline, which only the code moves."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import torch

from bench.data.demo.archives import generate
from bench.data.origin import Origin
from bench.data.prepare import prepare_dataset
from bench.data.split import Split
from bench.gate import stages
from bench.models.build import build_detector
from bench.models.contracts import check_own_parts
from bench.models.detector import Detector
from bench.spec.base import Settings, Spec, layered
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Experiment
from bench.spec.layout import DatasetFiles
from bench.spec.loading import load_study
from bench.spec.study import Study
from bench.store.code import PROBING, code_digest
from bench.store.costs import probe_digest
from bench.store.records import Probe

_SIZE = {"size": (96, 128)}  # not square, so that width and height cannot be mistaken
_IMAGES = {"images": (12, 6), "scenes": (4, 3)}  # to train on and to score
_HALF_FROZEN = {"frozen_stages": 2, "batch_norm": "frozen"}


def probe(study: Study, name: str, scratch: Path) -> Probe:
    """`scratch` takes the generated data, which probes may share."""
    check_own_parts(study.experiment(name), study.class_count(name))
    figures = dict(_figures(study, name, scratch))
    return Probe(
        figures={key: [round(float(x), 7) for x in values] for key, values in figures.items()},
        settings_digest=probe_digest(study, name),
        code_digest=code_digest(PROBING, study.experiment(name).model),
    )


def _figures(study: Study, name: str, scratch: Path) -> stages.Figures:
    variants = dict(_variants(study, name))
    experiment, like = variants["own recipe"], study.dataset(study.data_of(name))
    dataset, files = _generated(_stand_in(like), scratch)
    train, val, classes = Split.load(files.train), Split.load(files.val), dataset.class_count

    def fresh(variant: Experiment) -> Detector:
        """In float64, so that no processor's rounding grows. The user's code may not allow it."""
        torch.manual_seed(0)
        model = build_detector(variant.model, classes)
        return model if variant.model.own_parts else model.double()

    yield from stages.batches(experiment, train)
    yield from stages.network(model := fresh(experiment), classes)
    yield from stages.detections(model, experiment, val.subset(val.objects.image[:1]), classes)
    for label, variant in variants.items():
        yield from stages.update(fresh(variant), variant, train, label)
    yield from stages.score(dataset, files, oriented=experiment.model.predicts_oriented)


def _variants(study: Study, name: str) -> Iterator[tuple[str, Experiment]]:
    """A small scale replaces much that a paper's run relies on, so that is probed as well."""
    own, printed = study.experiment(name), study.paper_size.experiment(name)
    own = _changed(own, input=_changed(own.input, **_SIZE))
    yield "own recipe", own
    parent = study.entries[name].parent or ""
    if parent in study.experiments and study.paper_size.experiment(parent).recipe == printed.recipe:
        return  # its parent's probe has the rest
    as_printed = _changed(own, recipe=printed.recipe)
    if (backbone := own.model.timm_backbone) and (full := printed.model.timm_backbone):
        freezing = full.model_dump(include=set(_HALF_FROZEN))
        for label, changes in {"paper's recipe": freezing, "half frozen": _HALF_FROZEN}.items():
            model = _changed(own.model, backbone=_changed(backbone, **changes))
            yield label, _changed(as_printed, model=model)
    else:
        yield "paper's recipe", as_printed


def _changed[SpecT: Spec](spec: SpecT, **changes: object) -> SpecT:
    return spec.model_copy(update=changes)


def _stand_in(dataset: DatasetSpec) -> str:
    """The demo's data set that is most like it."""
    return dataset.benchmark.name


@cache
def _generated(name: str, scratch: Path) -> tuple[DatasetSpec, DatasetFiles]:
    full = load_study("demo").dataset(name)
    train, val = _IMAGES["scenes" if full.tiling else "images"]
    few: Settings = {"train": {"max_images": train}, "val": {"max_images": val}}
    few |= {"tiling": {"rate": 0.75}} if full.tiling else {}
    spec, files = DatasetSpec(**layered(full.model_dump(), few)), DatasetFiles(scratch / name)
    generate(spec, scratch / "data")
    prepare_dataset(spec, Origin(scratch / "data"), files)
    split = Split.load(files.val)
    if spec.benchmark.crowds:  # so few images would have no crowd, and few large masks
        split.objects.crowd[::5], split.objects.area[::2] = True, 99**2
        split.save(files.val)
    return spec, files
