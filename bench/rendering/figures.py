"""The style of every chart, and its bytes as SVG and PDF, which are the same on every run."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib.style
from markupsafe import escape
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from bench.rendering import fonts

# A chart has no other colours. The page's styles have each under the same name, light and dark.
COLOURS = {
    "ink": "#1c2128",
    "faint": "#59636e",
    "grid": "#e4e8ec",
    "page": "#ffffff",
    "blue": "#0b4a8f",
    "orange": "#c77700",
}
INK, FAINT, GRID, PAGE, BLUE, ORANGE = COLOURS.values()
WIDTH = 240  # points: one column of a two-column paper. The page shows it half as large again.
TEXT = 7.5  # points
_POINTS = 72  # to the inch
_STYLE = {
    "svg.fonttype": "none",  # text stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a class may have a $ in its name
    "font.size": TEXT,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.titlesize": TEXT,
    "axes.titlepad": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.solid_capstyle": "butt",
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0.9,
    "patch.linewidth": 0.7,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.3,
}


class Chart(NamedTuple):
    name: str  # of its files. It also keeps the ids in its SVG apart from other charts'.
    title: str
    note: str
    figure: Figure


@contextmanager
def style() -> Iterator[None]:
    """Charts are made and saved within this, whatever the user's matplotlibrc says."""
    settings = _STYLE | {"font.family": fonts.families()}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has more fonts
        yield


def new_figure(height: float, basis: str = "", width: float = WIDTH) -> Figure:
    """In points. The `basis` stands at its foot, so that it goes wherever the chart is taken."""
    lines = textwrap.wrap(printable(basis), 60)
    size = width / _POINTS, (height + 9 * len(lines)) / _POINTS
    FigureCanvasSVG(figure := Figure(size, dpi=_POINTS, layout="constrained"))
    if lines:
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=TEXT - 1, color=FAINT)
    return figure


def printable(text: str) -> str:
    """XML allows no control characters."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


@cache
def fitted(text: str, width: float) -> str:
    """A label of at most so many points. Names tend to differ at their ends, so both are kept."""
    font, whole = FontProperties(size=TEXT), printable(text)
    label, kept = whole, min(len(whole), int(width / 2))
    while text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] > width:
        kept -= 2
        label = f"{whole[: kept - kept // 3]}…{whole[len(whole) - kept // 3 :]}"
    return label


def svg(chart: Chart) -> str:
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.hashsalt": chart.name}):
        saved = _saved(chart.figure, "svg", blank).decode()
    label = escape(printable(chart.title))
    shared = f'font-family="{fonts.WHOLE}, Verdana, sans-serif" stroke-linejoin="round"'  # all wide
    size, body = saved.split("<svg", 1)[1].split(">", 1)
    # Its one style rule would reach the whole page.
    body = re.sub(r"<[^>]*>\s*", _compact, re.sub(r"<style.*?</style>", "", body))
    body = re.sub(r"<g/>|<g>(<text[^>]*>[^<]*</text>|<path[^>]*/>)</g>", r"\1", body)
    return f'<svg class="chart" role="img" aria-label="{label}" {shared}{size}>{body}\n'


def pdf(chart: Chart) -> bytes:
    blank = dict.fromkeys(("Creator", "Producer", "CreationDate"))
    return _saved(chart.figure, "pdf", blank)


def _saved(figure: Figure, form: str, metadata: dict[str, Any]) -> bytes:
    if engine := figure.get_layout_engine():  # once, for every format
        engine.execute(figure)
        for axes in figure.axes:  # the solver's last digits vary from run to run
            left, bottom, width, height = (round(x, 4) for x in axes.get_position().bounds)
            axes.set_position((left, bottom, width, height))
        figure.set_layout_engine(None)
    figure.savefig(saved := io.BytesIO(), format=form, metadata=metadata)
    return saved.getvalue()


def _compact(tag: re.Match[str]) -> str:
    """Without ids that would repeat from chart to chart, and to a hundredth of a point."""
    needless = r'(?<=<g) id="[^"]*"| font-family: [^;"]*;?| transform="rotate\(-0 [^"]*"'
    return re.sub(rf"{needless}|(?<=\.\d\d)\d+", "", " ".join(tag[0].split()))
