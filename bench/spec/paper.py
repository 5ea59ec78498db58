"""A paper: its experiments, its tables as printed, and our readings of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from bench.spec.base import Name, Settings, Spec

Metric = Annotated[str, Field(pattern=r"^(map|ap50|ap75|ap:.+|params|flops|fps)$")]
Setting = Literal[
    "length", "batch", "learning_rate", "momentum", "weight_decay", "optimiser", "schedule",
    "augmentation", "cpu", "memory", "gpu", "system", "python", "torch",
]  # fmt: skip


class Column(Spec):
    heading: str
    metric: Metric | None = None
    experiment: Name | None = None  # in a set-up table, whose settings stand beside this column


class Row(Spec):
    cells: tuple[str, ...]  # as printed, so that 80.0 keeps its zero
    experiment: Name | None = None  # none for a method that the paper only quotes
    setting: Setting | None = None  # in a set-up table


class Table(Spec):
    number: PositiveInt
    subject: str
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    note: str = ""

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        for row in self.rows:
            if len(row.cells) != len(self.columns):
                raise ValueError(f"row {row.cells} does not have {len(self.columns)} cells")
        return self


class Reading(Spec):
    """A choice made where the paper is silent or contradicts itself."""

    topic: str
    paper_says: str
    choice: str
    basis: Literal["paper", "authors' code", "borrowed", "fitted"]


class OperationsConvention(Spec):
    """How our multiply-accumulates are set against the paper's printed FLOPs."""

    flops_per_mac: Literal[1, 2]
    input: tuple[PositiveInt, PositiveInt] | None = None  # height, width; None for the model's own


class Paper(Spec):
    short_title: str
    title: str
    protocols: dict[str, str]  # by data set, the protocol that printed accuracies stand beside
    operations: OperationsConvention
    experiments: dict[Name, Settings]  # each may name a parent and list only what differs
    tables: tuple[Table, ...]
    readings: tuple[Reading, ...]
