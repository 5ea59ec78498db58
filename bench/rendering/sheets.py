"""A table, in the one form that HTML, CSV and LaTeX are all written from."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bench.rendering.words import slug

_NUMBER = re.compile(r"[+-]?\d[\d,]*(\.\d+)?(e[+-]?\d+)?%?|[+-]")
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


@dataclass(frozen=True)
class Entry:
    text: str
    note: str = ""  # in small print, such as an interval
    verdict: str = ""
    link: str = ""  # the experiment whose runs it comes from
    metric: str = ""  # that the verdict is on
    evidence: str = ""  # the anchor of the verdict's grounds

    @property
    def is_quoted(self) -> bool:
        """Such a figure stands as printed, with no word beside it."""
        return self.verdict == "quoted"

    @property
    def plain(self) -> str:
        aside = "; ".join(filter(None, (self.note, self.verdict * (not self.is_quoted))))
        return f"{self.text} ({aside})" if self.text and aside else self.text or aside


@dataclass(frozen=True)
class Line:
    entries: Sequence[Entry]
    key: str  # tells it from the other lines, whatever is measured later
    ours: Sequence[Entry] = ()  # measured figures, to stand under the printed ones
    folded: bool = False  # whether it holds nothing that we measured


@dataclass(frozen=True)
class Sheet:
    name: str  # of its files
    title: str
    headings: Sequence[str]
    kinds: str  # a letter for each column: (l)abel, (n)umber or (p)rose
    lines: Sequence[Line]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Sequence[Entry]]:
        return [row for line in self.lines for row in (line.entries, line.ours) if row]

    def anchor(self, key: str) -> str:
        return slug(self.name, key)

    def csv(self, scale: str, scale_note: str) -> str:
        """Two last columns say what it is, since a line above the headings would break readers."""
        rows = [[*(entry.plain for entry in row), scale, ""] for row in self.rows]
        for first in rows[:1]:
            first[-1] = " ".join(filter(None, (f"{self.title}.", *self.notes, scale_note)))
        return csv_text([[*self.headings, "Scale", "Caption"], *rows])


def entries(*each: Entry | str | int) -> list[Entry]:
    return [one if isinstance(one, Entry) else Entry(str(one)) for one in each]


def line(*each: Entry | str | int, keys: int = 1, folded: bool = False) -> Line:
    """The first `keys` entries name it."""
    row = entries(*each)
    return Line(row, "-".join(entry.text for entry in row[:keys]), folded=folded)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _is_risky(value) else value

    csv.writer(buffer := io.StringIO()).writerows(map(inert, row) for row in rows)
    return buffer.getvalue()


def as_written(text: str) -> str:
    """Without the apostrophe that `csv_text` gave it."""
    return text[1:] if text.startswith("'") and _is_risky(text[1:]) else text


def _is_risky(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
