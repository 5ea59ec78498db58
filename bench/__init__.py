"""The package behind the `detrepro` command."""

from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.rendering.frames import Frames

__version__ = "0.2.0"


def load_results(folder: str | PathLike[str]) -> "Frames":
    """What the report of `folder`, such as "results/demo", shows: as pandas DataFrames.

    They are `.cells`, `.claims`, `.runs` and `.curves`, and a few more; see docs/report.md.
    """
    # By name, since every command imports this file and pandas is slow to load.
    return resolve_name("bench.rendering.frames:Frames").read(folder)
