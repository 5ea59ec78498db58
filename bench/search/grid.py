"""A grid that grows for as long as its best value lies at an edge."""

from collections.abc import Mapping, Sequence

from bench.errors import DetreproError

_MOST_VALUES = 9  # only a model that learns nothing needs more


def widened(
    values: Sequence[float], step: float, scores: Mapping[float, float]
) -> tuple[list[float], float | None]:
    """The values to try, so far as `scores` can tell, and the best once it lies inside them."""
    grid = sorted(values)
    while all(value in scores for value in grid):
        best = max(grid, key=scores.__getitem__)
        if best not in (grid[0], grid[-1]):
            return grid, best
        if len(grid) >= _MOST_VALUES:
            raise DetreproError(f"the best of {len(grid)} values, {best:g}, is still at the edge")
        grid = sorted([*grid, times(best, 1 / step if best == grid[0] else step)])
    return grid, None


def around(value: float, step: float) -> list[float]:
    return [times(value, step**power) for power in (-1, 0, 1)]


def times(value: float, factor: float) -> float:
    """Rounded, so that a value is the same however it was reached."""
    return float(f"{value * factor:.4g}")


def grid_text(scores: Mapping[float, float]) -> str:
    """In Markdown, with the best in bold."""
    cells = ((f"{value:.3g}: {ap:.1f}", ap) for value, ap in sorted(scores.items()))
    return ", ".join(f"**{text}**" if ap == max(scores.values()) else text for text, ap in cells)
