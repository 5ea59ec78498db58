"""The style of every matplotlib chart, and its way into a page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, FAINT, RULE = "#1c2128", "#59636e", "#e4e8ec"
_POINTS = 72  # to the inch. A page shows one point as one pixel, or a little more.
_STYLE = {
    "svg.fonttype": "none",  # text stays text
    "text.parse_math": False,  # a class may have a $ in its name
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # the first comes with matplotlib; both are wide
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": RULE,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


class Look(NamedTuple):
    """Dash, hatching and lightness each tell two series apart, so colour only repeats them."""

    line: dict[str, Any]
    bar: dict[str, Any]


BASELINE = Look(
    {"color": "#c77700", "linestyle": (0, (4, 2)), "linewidth": 1.5},
    {"facecolor": "white", "edgecolor": "#c77700", "hatch": "////"},
)
MODEL = Look({"color": "#0b4a8f", "linewidth": 1.5}, {"color": "#0b4a8f"})


@contextmanager
def chart(width: float, height: float, *, fitted: bool = True) -> Iterator[Axes]:
    """Axes to draw on and save within the block, whatever the user's matplotlibrc says.

    The size is in points. Fitting the margins to the labels doubles the time of a small chart.
    """
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        size = width / _POINTS, height / _POINTS
        yield Figure(size, layout="constrained" if fitted else None).add_subplot()


def inline_svg(axes: Axes, description: str) -> Markup:
    """The same bytes on every run. A `description` of its own keeps each chart's ids apart."""
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.hashsalt": description}):
        figure = axes.get_figure(root=True)
        assert figure is not None
        figure.savefig(saved := io.StringIO(), format="svg", metadata=blank)
    # Its groups' ids would repeat from chart to chart, and its one style rule reach the whole page.
    body = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>', "", saved.getvalue().split("<svg", 1)[1])
    return Markup('<svg class="chart" role="img" aria-label="{}"').format(description) + Markup(
        body
    )
