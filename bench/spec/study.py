"""The papers, data sets and experiments, resolved at one scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import DetreproError
from bench.files import PROJECT, value_digest
from bench.spec.base import Settings, layered, parse, read_yaml, unknown
from bench.spec.code import code_digest
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Experiment
from bench.spec.layout import Layout
from bench.spec.models import FAMILIES
from bench.spec.paper import Paper
from bench.spec.scale import Scale

WORKFLOW = PROJECT / "workflow"


@dataclass(frozen=True)
class Study:
    scale: Scale
    layout: Layout
    papers: Mapping[str, Paper]
    datasets: Mapping[str, DatasetSpec]
    experiments: Mapping[str, Experiment]

    def experiment(self, name: str) -> Experiment:
        if name not in self.experiments:
            raise unknown("experiment", name, self.experiments)
        return self.experiments[name]

    def dataset(self, name: str) -> DatasetSpec:
        if name not in self.datasets:
            raise unknown("data set", name, self.datasets)
        return self.datasets[name]

    def paper_of(self, experiment: str) -> Paper:
        return next(paper for paper in self.papers.values() if experiment in paper.experiments)

    def cost_digest(self, name: str) -> str:
        """Changes with any setting or model code that counts and latency depend on."""
        experiment = self.experiment(name)
        settings = experiment.model_dump(mode="json", exclude={"recipe"})
        classes = self.dataset(experiment.data).class_count
        convention = self.paper_of(name).operations.digest()
        return value_digest([settings, classes, convention, code_digest("models")])

    def select(self, names: Sequence[str]) -> list[Experiment]:
        """The named experiments and papers, or everything if there are no names.

        A name that is both means the experiment; `NAME.yaml` always means the paper.
        """
        groups = {
            **{name: list(paper.experiments) for name, paper in self.papers.items()},
            **{f"{name}.yaml": list(paper.experiments) for name, paper in self.papers.items()},
            **{name: [name] for name in self.experiments},
        }
        for name in names:
            if name not in groups:
                raise unknown("experiment or paper", name, groups)
        chosen = {member for name in names or self.experiments for member in groups[name]}
        return [experiment for name, experiment in self.experiments.items() if name in chosen]


def load_study(scale: str) -> Study:
    """Resolve everything at `scale`: the name of one under workflow/scales, or a YAML file."""
    scale_file = _scale_file(scale)
    scale_spec = parse(Scale, read_yaml(scale_file), scale_file)
    catalogue = read_yaml(WORKFLOW / "datasets.yaml")
    for kind, names, known in (
        ("data set", [*scale_spec.datasets, *scale_spec.experiments], catalogue),
        ("family", scale_spec.models, FAMILIES),
    ):
        for name in names:
            if name not in known:
                raise DetreproError(f"{scale_file}: {unknown(kind, name, known)}")
    datasets = {
        name: parse(DatasetSpec, layered(settings, scale_spec.datasets.get(name, {})), scale_file)
        for name, settings in catalogue.items()
    }
    papers, experiments = {}, {}
    for file in sorted((WORKFLOW / "papers").glob("*.yaml")):
        paper = papers[file.stem] = parse(Paper, read_yaml(file), file)
        for name in paper.experiments:
            settings = _scaled(_inherited(name, paper.experiments), scale_spec)
            where = f"{file.name}: {name} at {scale_file}"
            experiments[name] = parse(Experiment, {**settings, "name": name}, where)
    return Study(scale_spec, Layout(scale_file.stem), papers, datasets, experiments)


def _scale_file(scale: str) -> Path:
    known = {file.stem: file for file in sorted((WORKFLOW / "scales").glob("*.yaml"))}
    if scale.endswith((".yaml", ".yml")):
        path = Path(scale)
        if path.stem in known and path.resolve() != known[path.stem].resolve():
            raise DetreproError(
                f"{path}: would overwrite results/{path.stem}; give it another name"
            )
        return path
    if scale not in known:
        raise unknown("scale", scale, known)
    return known[scale]


def _inherited(name: str, experiments: Mapping[str, Settings]) -> Settings:
    own = dict(experiments[name])
    parent = own.pop("parent", None)
    return layered(_inherited(parent, experiments), own) if parent else own


def _scaled(settings: Settings, scale: Scale) -> Settings:
    settings = layered(settings, {"model": scale.models.get(settings["model"]["family"], {})})
    return layered(settings, scale.experiments.get(settings["data"], {}))
