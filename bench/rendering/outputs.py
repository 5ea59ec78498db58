"""The files of one rendering: collected as the page is made, and then put in place."""

import hashlib
import os
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from bench.files import replacing
from bench.rendering import figures, latex
from bench.rendering.sheets import Sheet
from bench.rendering.stamp import Stamp
from bench.spec.layout import Layout

MAX_PAGE_BYTES = 3_000_000
_HEADING = b"<h1><span>detrepro</span>"  # of every release's page
_PDF_LINK = re.compile(r'<a download="([^"]*)" href="(data:application/pdf[^"]*)"')


class Outputs:
    """The page gets its tables and charts through this, so that each is also a file."""

    def __init__(self, layout: Layout, scale_note: str, *, draw: bool) -> None:
        self.layout, self.scale_note, self.draw = layout, scale_note, draw
        self.files: dict[Path, bytes] = {}

    def add(self, path: Path, content: str | bytes) -> bytes:
        self.files[path] = content.encode() if isinstance(content, str) else content
        return self.files[path]

    def table(self, sheet: Sheet) -> dict[str, bytes]:
        """By suffix. Without the byte-order mark, Excel misreads UTF-8."""
        forms = {
            "csv": "\ufeff" + sheet.csv(self.layout.scale, self.scale_note),
            "tex": latex.table(sheet, self.scale_note),
        }
        return {
            k: self.add(self.layout.tables_folder / f"{sheet.name}.{k}", v)
            for k, v in forms.items()
        }

    def charts(self, charts: Iterable[figures.Chart]) -> list[dict[str, object]]:
        shown = []
        for chart in charts:
            svg, path = figures.svg(chart), self.layout.figures_folder / chart.name
            self.add(path.with_suffix(".svg"), svg)
            pdf = self.add(path.with_suffix(".pdf"), figures.pdf(chart))
            tex = latex.figure(chart.name, f"{chart.title}. {chart.note} {self.scale_note}")
            shown.append({**chart._asdict(), "svg": Markup(svg), "pdf": pdf, "tex": tex})
        return shown

    def page(self, html: str) -> None:
        """Where it would pass the limit, its largest PDFs give way to links to their files."""
        excess = len(html.encode()) - MAX_PAGE_BYTES
        folder = Path(
            os.path.relpath(self.layout.figures_folder, self.layout.report.parent)
        ).as_posix()
        for name, data in sorted(_PDF_LINK.findall(html), key=lambda found: -len(found[1])):
            if excess >= 0:
                link = quote(f"{folder}/{name}")
                html, excess = html.replace(data, link), excess - len(data) + len(link)
        self.add(self.layout.report, html)

    def write(self, sources: str) -> None:
        """Remove what an earlier rendering left, and lose nothing that a user put there."""
        layout, earlier = self.layout, Stamp.of(self.layout)
        ours = {p.as_posix(): [hashlib.sha256(x).hexdigest()] for p, x in self.files.items()}
        stamp = Stamp(sources=sources, files=ours)
        # So that after an interruption, both versions of a file are known to be ours.
        both = {key: [*earlier.files.get(key, ()), *ours.get(key, ())] for key in earlier.files}
        Stamp(sources="", files=ours | both).write(layout.stamp)

        for path in (*layout.figures_folder.glob("*"), *layout.tables_folder.glob("*")):
            if path.as_posix() not in ours | both or stamp.made(path):
                continue
            if earlier.made(path):
                path.unlink()
            else:
                _set_aside(path, layout.edited)
        if layout.report.is_file() and _HEADING not in layout.report.read_bytes():
            _set_aside(layout.report, layout.edited)
        for path, content in self.files.items():
            if not stamp.made(path):
                with replacing(path) as partial:
                    partial.write_bytes(content)
        stamp.write(layout.stamp)


def _set_aside(path: Path, shelf: Path) -> None:
    shelf.mkdir(parents=True, exist_ok=True)
    places = (shelf / f"{path.stem}.{number}{path.suffix}" for number in count(1))
    path.rename(next(place for place in places if not place.exists()))
