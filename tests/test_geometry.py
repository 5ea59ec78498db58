"""Boxes and their overlap, against shapely."""

import numpy as np
import pytest
import shapely

from bench.geometry.boxes import areas, box_corners, horizontal_boxes, oriented_boxes, outline
from bench.geometry.overlap import pairwise_iou, suppress

COUNT = 150


def rectangles(random, short=(2, 40), spread=40):
    centres = random.uniform(0, spread, (COUNT, 2))
    sides = random.uniform(40, 80, COUNT), random.uniform(*short, COUNT)
    return box_corners(np.column_stack([centres, *sides, random.uniform(-4, 4, COUNT)]))


def darts(random):
    """Non-convex: one corner, a different one each time, is pushed inside the other three."""
    triangles = random.uniform(0, 80, (COUNT, 3, 2))
    inside = np.einsum("nk,nkd->nd", random.dirichlet([2, 2, 2], COUNT), triangles)
    quads = np.concatenate([triangles, inside[:, None]], axis=1)
    return np.stack([np.roll(quad, n, axis=0) for n, quad in enumerate(quads)])


def shapely_iou(first, second):
    # Snapping to a fine grid keeps the oracle itself sound where edges nearly coincide.
    a, b = shapely.polygons(first)[:, None], shapely.polygons(second)[None]
    shared = shapely.area(shapely.intersection(a, b, grid_size=1e-12))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def touching(random):
    first = rectangles(random)
    return first, first + (first[:, 1] - first[:, 0])[:, None]


def nearly_identical(random):
    first = rectangles(random)
    noise = 10.0 ** random.integers(-13, -3, (COUNT, 1, 1))
    return first, first + noise * random.normal(size=first.shape)


PAIRS = {
    "random": lambda r: (rectangles(r), rectangles(r)),
    "identical": lambda r: (rectangles(r),) * 2,
    "nearly identical": nearly_identical,
    "touching": touching,
    "thin": lambda r: (rectangles(r, (0.01, 0.1), 2), rectangles(r, (0.01, 0.1), 2)),
    "convex and not": lambda r: (rectangles(r), darts(r)),
    "both non-convex": lambda r: (darts(r), darts(r)),
    "identical non-convex": lambda r: (darts(r),) * 2,
    "opposite windings": lambda r: (darts(r)[:, ::-1].copy(), rectangles(r)),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_overlap_agrees_with_shapely(kind):
    first, second = PAIRS[kind](np.random.default_rng(1))
    ours = pairwise_iou(first, second)
    np.testing.assert_allclose(ours.diagonal(), shapely_iou_of_pairs(first, second), atol=1e-9)
    np.testing.assert_allclose(ours[:30, :30], shapely_iou(first[:30], second[:30]), atol=1e-9)
    np.testing.assert_allclose(ours, pairwise_iou(second, first).T, atol=1e-9)


def shapely_iou_of_pairs(first, second):
    return [shapely_iou(a[None], b[None]).item() for a, b in zip(first, second, strict=True)]


@pytest.mark.parametrize("distance", [3e4, 1e6, 1e9])
def test_overlap_far_from_the_origin_equals_shapely_beside_it(distance):
    random = np.random.default_rng(2)
    # Multiples of 1/1024 survive the move exactly.
    first, second = (np.round(1024 * q[:30]) / 1024 for q in (rectangles(random), darts(random)))
    far = pairwise_iou(first + distance, second + distance)
    np.testing.assert_allclose(far, shapely_iou(first, second), atol=1e-9)


def test_shapes_without_area_overlap_nothing():
    flat = np.array([[[5.0, 5]] * 4, [[0, 0], [4, 4], [9, 9], [2, 2]], [[0, 3], [9, 3]] * 2])
    others = np.concatenate([flat, rectangles(np.random.default_rng(3), spread=10)])
    assert not shapely.area(shapely.polygons(flat)).any()
    assert not pairwise_iou(flat, others).any()
    assert not pairwise_iou(others, flat).any()


def test_whole_pixel_boxes_overlap_by_exactly_a_half():
    for left, width, height in np.random.default_rng(4).integers(1, 5000, (200, 3)).tolist():
        boxes = [outline(left, 7, left + n * width, 7 + height) for n in (1, 2)]
        corners = np.array(boxes, dtype=float).reshape(2, 4, 2)
        assert pairwise_iou(corners, corners).tolist() == [[1, 0.5], [0.5, 1]]


@pytest.mark.parametrize("threshold", [0, 0.1, 0.5])
def test_suppression_equals_the_plain_greedy_loop(threshold):
    random = np.random.default_rng(5)
    corners, groups = rectangles(random, spread=200), random.integers(3, size=COUNT)
    scores = random.integers(20, size=COUNT) / 20  # with ties
    iou, kept = shapely_iou(corners, corners), []
    for i in np.argsort(-scores, kind="stable"):
        if not any(groups[i] == groups[j] and iou[i, j] > threshold for j in kept):
            kept.append(i)
    assert suppress(corners, scores, groups, threshold).tolist() == kept


def test_angles_run_clockwise_on_screen():
    (corners,) = box_corners(np.array([[0, 0, 2 * np.sqrt(2), 0, np.pi / 4]]))
    np.testing.assert_allclose(corners, [[-1, -1], [1, 1], [1, 1], [-1, -1]], atol=1e-12)


def test_oriented_boxes_survive_a_round_trip_from_any_corner_order():
    random = np.random.default_rng(6)
    boxes = random.uniform([0, 0, 30, 1, -np.pi / 2], [900, 900, 90, 29, np.pi / 2], (COUNT, 5))
    corners = box_corners(boxes)
    for reordered in (corners, corners[:, ::-1], np.roll(corners, 1, axis=1)):
        np.testing.assert_allclose(oriented_boxes(reordered), boxes, atol=1e-9)


def test_oriented_boxes_are_the_smallest_rectangles():
    quads = np.random.default_rng(7).uniform(0, 100, (COUNT, 4, 2))
    smallest = shapely.area(shapely.oriented_envelope(shapely.multipoints(quads)))
    fitted = box_corners(oriented_boxes(quads))
    np.testing.assert_allclose(areas(fitted), smallest, rtol=1e-9)
    assert shapely.covers(
        shapely.buffer(shapely.polygons(fitted), 1e-6), shapely.multipoints(quads)
    ).all()


def test_a_tie_between_rectangles_is_not_left_to_rounding():
    """All three sides of an acute triangle give the same area."""
    triangles = np.random.default_rng(8).normal([[0, 0], [50, 0], [25, 40]], 2, (COUNT, 3, 2))
    corners = triangles[:, [0, 1, 2, 2]]
    first_side = np.linalg.norm(corners[:, 1] - corners[:, 0], axis=1)
    for moved in (corners, corners + 1000 / 3, corners * (-1, 1)):
        assert np.isclose(oriented_boxes(moved)[:, 2:4], first_side[:, None]).any(axis=1).all()


def test_horizontal_boxes_keep_their_sides_in_order():
    corners = np.array(outline(2, 4, 6, 24), dtype=float).reshape(1, 4, 2)
    assert horizontal_boxes(corners).tolist() == [[4, 14, 4, 20, 0]]
    np.testing.assert_allclose(oriented_boxes(corners), [[4, 14, 20, 4, -np.pi / 2]])
