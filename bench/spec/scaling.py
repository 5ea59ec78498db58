"""Laying a scale's changes over the data sets and experiments as published."""

from collections.abc import Collection, Mapping
from pathlib import Path

from bench.spec.base import Settings, layered, parse, require_known
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Experiment
from bench.spec.formats import FORMATS
from bench.spec.models import FAMILIES
from bench.spec.paper import Entry
from bench.spec.scale import Scale
from bench.spec.study import Catalogue

# What one data set is, as against how it shrinks.
_IDENTITY = ("title", "folders", "classes", "dota_version", "parts", "resplit", "common_classes")


def scaled(
    full: Catalogue, scale: Scale, where: Path, entries: Mapping[str, Entry], ours: Collection[str]
) -> Catalogue:
    """`ours` names the rows of the two papers, whose backbones a scale swaps for small ones."""
    on_data = [*scale.datasets, *scale.experiments, *scale.on_request]
    require_known("data set", on_data, full.datasets, where)
    require_known("family", scale.models, FAMILIES, where)
    require_known("experiment", scale.learning_rates, full.experiments, where)
    models = (full.experiment(name).model for name in ours)
    usual = {(each.family, each.timm_backbone.name) for each in models if each.timm_backbone}

    def changes_for(dataset: str, changes: Mapping[str, Settings]) -> Settings:
        """A data set that the scale does not know shrinks like the benchmark that scores it."""
        borrowed = changes.get(full.dataset(dataset).benchmark.name, {})
        # Where shapes stand in for it, even its classes are theirs.
        return changes.get(dataset, borrowed if scale.generated else _anonymous(borrowed))

    def own_rate(name: str) -> Settings:
        if name in scale.learning_rates:
            return {"recipe": {"learning_rate": scale.learning_rates[name]}}
        parent = full.experiments.get(entries[name].parent or "")
        return own_rate(parent.name) if parent and parent.data == full.experiment(name).data else {}

    datasets = {}
    for name, spec in full.datasets.items():
        settings = layered(spec.model_dump(), changes_for(name, scale.datasets))
        if scale.generated:
            settings = layered(settings, _layout_to_generate(spec, full))
        datasets[name] = parse(DatasetSpec, settings, where)
    experiments = {}
    for name, experiment in full.experiments.items():
        settings, model = experiment.model_dump(), experiment.model
        settings = layered(settings, {"model": scale.models.get(model.family, {})})
        settings = layered(settings, changes_for(experiment.data, scale.experiments))
        settings = layered(settings, own_rate(name))
        settings["model"] |= model.own_parts  # as they are, since a dump would lose their folder
        if (backbone := model.timm_backbone) and (model.family, backbone.name) not in usual:
            # Another backbone is the point of its row.
            settings["model"]["backbone"] |= backbone.model_dump(include={"name", "options"})
        experiments[name] = parse(Experiment, settings, f"{where}: {name}")
    return Catalogue(datasets, experiments)


def _anonymous(changes: Settings) -> Settings:
    kept = {key: value for key, value in changes.items() if key not in _IDENTITY}
    return {key: _anonymous(each) if isinstance(each, dict) else each for key, each in kept.items()}


def _layout_to_generate(spec: DatasetSpec, full: Catalogue) -> Settings:
    """Shapes for a format that has no writer are laid out as its benchmark's data is."""
    if FORMATS[spec.format].writer or not (like := full.datasets.get(spec.benchmark.name)):
        return {}
    return like.model_dump(include={"format": True, "train": {"parts"}, "val": {"parts"}})
