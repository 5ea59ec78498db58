"""A paper file: its experiments, its tables as printed, its claims, and our readings of it."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from bench.spec.base import Name, Settings, Spec, unknown
from bench.spec.dataset import DatasetSpec
from bench.spec.metrics import METRICS, Count, kind_of
from bench.spec.printed import Printed, PrintedNumber, figure_in, figure_of, is_blank

_METRIC_NAMES = "|".join(METRICS).replace("<class>", ".+")
# A claim needs an interval. Counts are exact, and only mAP and FPS are stored with their spread.
_CLAIMABLE = ["map", *(name for name in METRICS if kind_of(name) == "count"), "fps"]

ALTERNATIVE_JOINT = "--"  # fcos-pan--panet is fcos-pan under the alternative panet
MetricName = Annotated[str, Field(pattern=f"^({_METRIC_NAMES})$")]
Form = Literal["difference", "percent", "ratio"]
Direction = Literal["higher", "lower", "same"]
Setting = Literal[
    "length", "batch", "learning_rate", "momentum", "weight_decay", "optimiser", "schedule",
    "augmentation", "cpu", "memory", "gpu", "system", "python", "torch",
]  # fmt: skip


class ReferenceLoss(Spec):
    """One term of the loss in someone else's good run of the paper-size experiment."""

    term: str
    source: str
    window: PositiveInt  # the images that each figure is the mean over
    by_images: dict[PositiveInt, PositiveFloat]  # by the number of images seen


class Place(Spec):
    """A row of some paper's table."""

    paper: str
    table: Printed
    row: str


class Entry(Spec):
    """An experiment as a paper file states it: whole, or as changes to a parent."""

    parent: Name | None = None
    data: Name | None = None
    model: Settings = Field(default_factory=dict)
    input: Settings = Field(default_factory=dict)
    recipe: Settings = Field(default_factory=dict)
    inference: Settings = Field(default_factory=dict)
    on_request: bool = False  # always counted, but trained only when only= names it
    detections: tuple[str, ...] = ()  # another toolkit's results, one path for each seed
    reference_loss: ReferenceLoss | None = None  # a run that lags far behind it says so
    fills: tuple[Place, ...] = ()  # rows that would otherwise only be quoted

    @model_validator(mode="after")
    def _is_trained_or_imported(self) -> Self:
        if self.detections and (self.model or self.input or self.recipe or self.inference):
            raise ValueError("an experiment with detections has no settings but data and parent")
        return self

    @property
    def changes(self) -> Settings:
        settings = {"data", "model", "input", "recipe", "inference"}
        return self.model_dump(include=settings, exclude_unset=True)


class Column(Spec):
    heading: Printed
    metric: MetricName | None = None
    experiment: Name | None = None  # in a set-up table, whose settings stand beside this column


class Row(Spec):
    cells: Annotated[tuple[Printed, ...], Field(min_length=1)]
    label: str = ""  # where the first cell does not tell the row from the others
    experiment: Name | None = None  # none for a method that the paper only quotes
    why_quoted: str = ""
    setting: Setting | None = None  # in a set-up table

    @property
    def name(self) -> str:
        return self.label or self.cells[0]


class Table(Spec):
    number: Printed
    subject: str
    columns: Annotated[tuple[Column, ...], Field(min_length=1)]
    rows: tuple[Row, ...]
    note: str = ""

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        _refuse_repeats("the row (give one a label)", (row.name for row in self.rows))
        _refuse_repeats("the metric", self.metrics)
        for row in self.rows:
            if len(row.cells) != len(self.columns):
                raise ValueError(f"row {row.name!r} does not have {len(self.columns)} cells")
            for text in self.printed(row).values():
                if not is_blank(text) and figure_in(text) is None:
                    raise ValueError(f"row {row.name!r}: {text!r} is neither a number nor blank")
        return self

    @property
    def metrics(self) -> list[str]:
        return [column.metric for column in self.columns if column.metric]

    def printed(self, row: Row) -> dict[str, str]:
        """The row's cells by metric."""
        cells = zip(self.columns, row.cells, strict=True)
        return {column.metric: text for column, text in cells if column.metric}

    def row(self, name: str) -> Row:
        """By its experiment or its own name."""
        rows = {row.name: row for row in self.rows}
        rows |= {row.experiment: row for row in self.rows if row.experiment}
        if name not in rows:
            raise ValueError(f"Table {self.number}: {unknown('row', name, rows)}")
        return rows[name]


class Pair(Spec):
    baseline: Name
    experiment: Name


class Claim(Pair):
    """A stated difference between two experiments."""

    text: str
    where: str
    table: Printed  # the accuracy claims on one table are corrected for each other
    metric: Literal[*_CLAIMABLE]  # type: ignore[valid-type]
    printed: PrintedNumber | None = None  # signed: points of mAP, and percent of anything else
    says: Direction | None = None  # where no size is printed
    margin: PositiveFloat | None = None  # how far apart "the same" may be

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if (self.printed is None) == (self.says is None):
            raise ValueError("give either printed or says")
        if (self.direction == "same") != (self.margin is not None):
            raise ValueError("give a margin for a claim of no difference, and for no other")
        return self

    @property
    def direction(self) -> Direction:
        if self.says:
            return self.says
        size = figure_of(self.printed or "").value
        return "higher" if size > 0 else "lower" if size < 0 else "same"

    @property
    def form(self) -> Form:
        return "difference" if kind_of(self.metric) == "accuracy" else "percent"


class Statement(Spec):
    """What the prose says of a table's figures. The audit holds it against that table."""

    where: str
    table: Printed
    metric: MetricName
    row: str
    against: str | None = None  # another row; without it, the statement gives `row`'s own figure
    form: Form = "difference"
    printed: PrintedNumber | None = None
    says: Direction | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.printed is None) == (self.says is None):
            raise ValueError("give either printed or says")
        if self.says and not self.against:
            raise ValueError("says compares two rows, so give against")
        return self


class Note(Spec):
    """An observation for the audit that no computation on the tables can make."""

    where: str
    text: str


class OperationsConvention(Spec):
    """How our multiply-accumulates are set against the paper's printed FLOPs."""

    flops_per_mac: Literal[1, 2] = 1
    input: tuple[PositiveInt, PositiveInt] | None = None  # height, width; None for the model's own


class Alternative(Spec):
    """Another choice that the paper's text allows, and that its authors or a reference make."""

    text: str
    source: str
    fitted: bool = False  # whether it was searched for, to meet a printed count
    model: Settings = Field(default_factory=dict)
    input: Settings = Field(default_factory=dict)
    recipe: Settings = Field(default_factory=dict)
    inference: Settings = Field(default_factory=dict)
    operations: OperationsConvention = OperationsConvention()  # only the keys that it gives

    @model_validator(mode="after")
    def _changes_one_thing(self) -> Self:
        if bool(self.changes) == bool(self.operations.model_fields_set):
            raise ValueError("change either the experiment's settings or the operations")
        return self

    @property
    def changes(self) -> Settings:
        settings = self.model_dump(include={"model", "input", "recipe", "inference"})
        return {key: value for key, value in settings.items() if value}


class Reading(Spec):
    """A choice made where the paper is silent or contradicts itself."""

    topic: str
    paper_says: str
    choice: str
    basis: Literal["paper", "authors' code", "borrowed", "fitted"]
    experiments: tuple[Name, ...] = ()  # by default all of this paper's but those on request
    affects: tuple[Count | Literal["accuracy"], ...] = ("accuracy",)
    fitted_to: tuple[Count, ...] = ()  # the printed counts that it was chosen to meet
    alternatives: dict[Name, Alternative] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_about_one_thing(self) -> Self:
        if len({bool(each.changes) for each in self.alternatives.values()}) > 1:
            raise ValueError("give other settings and other operations as two readings")
        return self

    @property
    def may_change_counts(self) -> bool:
        """Unless `affects` denies it, any alternative to the model, input or operations may."""
        if "affects" in self.model_fields_set:
            return bool(self.alternatives) and set(self.affects) != {"accuracy"}
        return any(a.model or a.input or not a.changes for a in self.alternatives.values())


class Paper(Spec):
    short_title: str = ""  # by default the file's name
    title: str = ""
    gpu: str = ""  # what its FPS was measured on
    # By data set: the protocol that printed accuracies stand beside, then other plausible ones.
    protocols: dict[Name, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    operations: OperationsConvention = OperationsConvention()
    headline: Pair | None = None  # whose detections and costs the report sets side by side
    datasets: dict[Name, DatasetSpec] = Field(default_factory=dict)
    experiments: dict[Name, Entry] = Field(default_factory=dict)
    tables: tuple[Table, ...] = ()
    claims: dict[Name, Claim] = Field(default_factory=dict)
    statements: tuple[Statement, ...] = ()
    notes: tuple[Note, ...] = ()
    readings: tuple[Reading, ...] = ()

    @model_validator(mode="after")
    def _refers_to_its_tables(self) -> Self:
        _refuse_repeats("the table", (table.number for table in self.tables))
        _refuse_repeats("an alternative", (n for each in self.readings for n in each.alternatives))
        for claim in self.claims.values():
            self.table(claim.table)
        for statement in self.statements:
            table = self.table(statement.table)
            for name in filter(None, (statement.row, statement.against)):
                if not figure_in(table.printed(table.row(name)).get(statement.metric, "")):
                    raise ValueError(f"Table {table.number} has no {statement.metric} for {name}")
        return self

    def table(self, number: str) -> Table:
        tables = {table.number: table for table in self.tables}
        if number not in tables:
            raise ValueError(unknown("table", number, tables))
        return tables[number]

    def rests_on(self, reading: Reading) -> list[str]:
        """The experiments that a reading is about."""
        usual = [
            n for n, each in self.experiments.items() if not (each.on_request or each.detections)
        ]
        return list(reading.experiments) or usual

    @property
    def members(self) -> list[str]:
        """The experiments that it defines, prints or compares."""
        pairs = [*self.claims.values(), *filter(None, [self.headline])]
        names = [
            *self.experiments,
            *(row.experiment for table in self.tables for row in table.rows),
            *(column.experiment for table in self.tables for column in table.columns),
            *(name for pair in pairs for name in (pair.baseline, pair.experiment)),
            *(entry.parent for entry in self.experiments.values()),
        ]
        return [name for name in dict.fromkeys(names) if name]


def _refuse_repeats(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name!r} appears twice as {kind}")
