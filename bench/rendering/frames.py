"""The CSV files as pandas DataFrames, for the report and for `bench.load_results` alike."""

import io
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from bench.errors import DetreproError
from bench.files import read_text
from bench.rendering.sheets import as_written

# Every other column holds floats. Guessing would read the table "3" or a row "NA" as no text.
_COLUMNS = {
    "str": "paper table row metric verdict reason experiment basis deciding claim direction unit "
    "baseline published_direction text protocol data boxes device commit name part caveats",
    "Int64": "seed seeds seeds_needed step steps params macs",
    "boolean": "other_code is_copy printed_size_inside",
}
_TYPES = {column: kind for kind, columns in _COLUMNS.items() for column in columns.split()}


@dataclass(frozen=True, repr=False, eq=False)
class Frames:
    cells: pd.DataFrame  # a row for each printed figure
    claims: pd.DataFrame
    runs: pd.DataFrame  # for each scored run
    curves: pd.DataFrame  # for each run and logged step
    classes: pd.DataFrame  # for each run and class, under the official protocol
    precision: pd.DataFrame  # for each experiment and level of recall
    costs: pd.DataFrame  # for each paper-size model and part, and for "all" of it
    speeds: pd.DataFrame  # for each model and device

    def __repr__(self) -> str:
        return f"Frames({', '.join(f'{k}: {len(v)} rows' for k, v in vars(self).items())})"

    @classmethod
    def parse(cls, texts: Mapping[str, str]) -> Frames:
        return cls(**{name: _frame(text) for name, text in texts.items()})

    @classmethod
    def read(cls, folder: str | PathLike[str]) -> Frames:
        frames = {}
        for field in fields(cls):
            if not (path := Path(folder).expanduser() / f"{field.name}.csv").exists():
                raise DetreproError(
                    f"{path}: is missing; name a scale's folder, such as results/demo or "
                    "results/reference/sample, after `detrepro report` at that scale"
                )
            try:
                frames[field.name] = _frame(read_text(path))
            except ValueError as error:
                raise DetreproError(f"{path}: is damaged; run `detrepro report`") from error
        return cls(**frames)


def rows_of(frame: pd.DataFrame) -> list[Any]:
    """Its rows, with each column as an attribute, and None for what is missing."""
    return [
        SimpleNamespace(**{str(key): None if pd.isna(x) else x for key, x in row.items()})
        for row in frame.to_dict("records")
    ]


def errors_of(claim: Any) -> dict[str, tuple[float, float]]:
    """From a row of the claims: what each kind of error costs the baseline, and the experiment."""
    row = vars(claim)
    kinds = [key[6:] for key in row if key.startswith("error:") and row[key] is not None]
    return {kind: (row[f"baseline_error:{kind}"], row[f"error:{kind}"]) for kind in kinds}


def _frame(text: str) -> pd.DataFrame:
    types: Any = defaultdict(lambda: "float64", _TYPES)
    frame = pd.read_csv(
        io.StringIO(text),
        dtype=types,
        keep_default_na=False,
        na_values=[""],
    )
    for column in frame:
        if _TYPES.get(str(column)) == "str":
            frame[column] = frame[column].map(as_written, na_action="ignore").astype("str")
    return frame
