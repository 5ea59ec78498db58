"""The charts of `detrepro compare`, as SVG for its page."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup
from matplotlib.figure import Figure

from bench.geometry.boxes import Floats
from bench.rendering.charts import parts
from bench.rendering.figures import WIDTH, Chart, new_figure, svg
from bench.scoring.comparison import Contrast


def differences(contrasts: Mapping[str, Contrast], description: str) -> Markup:
    """A dot is filled where its interval excludes zero, and a cross has no interval."""
    axes = (figure := new_figure(35 + parts.ROW * len(contrasts))).add_subplot()
    rows = list(enumerate(contrasts.values()))
    parts.zero_line(axes)
    parts.ranges(axes, [(each.low, each.high, row) for row, each in rows])
    for row, each in rows:
        look = parts.DOT if each.better else parts.RING
        cross = {"marker": "x"} if each.low is None else {}
        parts.dots(axes, [(each.difference, row)], look | cross)
    parts.name_rows(axes, list(contrasts))
    axes.set_xlabel("B minus A, in points")
    return _shown(figure, description)


def error_bars(errors: Mapping[str, Mapping[str, float]]) -> Markup:
    costs = {kind: (errors["a"][kind], errors["b"][kind]) for kind in errors["a"]}
    title = "The points of AP50 that each kind of error costs A and B"
    return _shown(parts.error_bars(costs, "AB"), title)


def mean_curves(recalls: Floats, precisions: Sequence[Floats]) -> Markup:
    figure = parts.precision_figure(_sides(recalls, precisions))
    return _shown(figure, "Precision against recall, as the mean over classes")


def class_curves(recalls: Floats, precisions: Sequence[Floats], name: str) -> Markup:
    figure = new_figure(88, width=WIDTH / 2)
    figure.set_layout_engine(None)  # fitting the margins doubles the time of a small chart
    parts.precision_lines(figure.add_axes((0.18, 0.18, 0.76, 0.77)), _sides(recalls, precisions))
    return _shown(figure, f"Precision against recall for {name}")


def _sides(recalls: Floats, precisions: Sequence[Floats]) -> dict[str, tuple[Floats, Floats]]:
    return {side: (recalls, each) for side, each in zip("AB", precisions, strict=True)}


def _shown(figure: Figure, title: str) -> Markup:
    return Markup(svg(Chart(title, title, "", figure)))
