"""The papers, data sets and experiments, resolved at one scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.spec.base import differing_keys, unknown
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Experiment, Imported
from bench.spec.layout import Layout
from bench.spec.paper import Entry, Paper, ReferenceLoss
from bench.spec.scale import Scale


@dataclass(frozen=True)
class Catalogue:
    """The data sets and experiments at one size."""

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

    def class_count(self, experiment: str) -> int:
        return self.dataset(self.experiment(experiment).data).class_count


@dataclass(frozen=True)
class Study(Catalogue):
    scale: Scale
    layout: Layout
    papers: Mapping[str, Paper]
    imported: Mapping[str, Imported]
    paper_size: Catalogue  # as published, whatever the scale
    spared: frozenset[str]  # the two papers' rows on data sets that the scale has on request

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every experiment, trained or imported, as its paper file states it."""
        return {name: e for paper in self.papers.values() for name, e in paper.experiments.items()}

    @property
    def published(self) -> "Study":
        """The same, with its results read from what is committed."""
        return replace(self, layout=replace(self.layout, published=True))

    def data_of(self, name: str) -> str:
        return (self.imported.get(name) or self.experiment(name)).data

    def paper_of(self, name: str) -> str:
        return next(key for key, paper in self.papers.items() if name in paper.experiments)

    def lineage(self, name: str) -> list[str]:
        """It, and the nearest ancestor in each other paper file, whose readings it inherits."""
        found = {self.paper_of(name): name}
        while name in self.experiments and (parent := self.entries[name].parent):
            name = parent
            found.setdefault(self.paper_of(name), name)
        return list(found.values())

    def protocols(self, paper: str, dataset: str) -> tuple[str, ...]:
        """The one that the paper's figures stand beside, then any other that it may have used."""
        spec = self.dataset(dataset)
        stated = self.papers[paper].protocols.get(dataset)
        return tuple(map(spec.narrowed, stated)) if stated else spec.protocols[:1]

    def reference_loss(self, name: str) -> ReferenceLoss | None:
        """None at a scale that shrinks the experiment."""
        is_paper_size = self.experiment(name) == self.paper_size.experiment(name)
        return self.entries[name].reference_loss if is_paper_size else None

    def select(self, names: Sequence[str]) -> list[str]:
        """The named experiments, and those of the named papers and data sets; by default all.

        An experiment's name wins over a paper's; `NAME.yaml` always means the paper.
        """
        groups = {
            **{key: [n for n in self.entries if self.data_of(n) == key] for key in self.datasets},
            **{name: paper.members for name, paper in self.papers.items()},
            **{f"{name}.yaml": paper.members for name, paper in self.papers.items()},
            **{name: [name] for name in self.entries},
        }
        for name in names:
            if name not in groups:
                raise unknown("experiment, paper or data set", name, groups)
        chosen = {member for name in names or self.entries for member in groups[name]}
        return [name for name in self.entries if name in chosen]

    def select_models(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.select(names) if name in self.experiments]

    def is_on_request(self, name: str) -> bool:
        return self.entries[name].on_request or name in self.spared

    def select_runs(self, names: Sequence[str]) -> list[str]:
        """Leaves out the experiments that run only on request, unless they are named."""

        def is_wanted(name: str) -> bool:
            by_its_data = self.data_of(name) in names and not self.entries[name].on_request
            return name in names or by_its_data or not self.is_on_request(name)

        chosen = filter(is_wanted, self.select(names))
        return [n for n in chosen if n in self.imported or self.experiment(n).model.trainable]

    def changes_lost_to_scale(self, name: str) -> list[str]:
        """The settings that set it apart from its parent as published, but not at this scale."""
        full, own = (self.changes(name, catalogue) for catalogue in (self.paper_size, self))
        return [key for key in full or () if key not in (own or ())]

    def changes(self, name: str, catalogue: Catalogue) -> list[str] | None:
        """The settings that set it apart from its parent; None if it has none on its data."""
        parent = self.entries[name].parent
        if parent is None or self.imported.keys() & {name, parent}:
            return None
        if self.data_of(name) != self.data_of(parent):
            return None
        keys = differing_keys(catalogue.experiment(name), catalogue.experiment(parent))
        return [key for key in keys if key != "name"]
