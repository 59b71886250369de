"""The paper's joint bilateral filter: a Gaussian mean of the samples on a pixel's own side of the edges.

A sample keeps its whole weight if it lies in the pixel's connected region, or if the segment to it meets no edge.
The paper leaves out the pixels that this gives no sample, and they hold most of the error. Here a segment that does
meet an edge lowers the weight by how much of it is crossed, and the weighted median picks the pixel's surface.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from depthsr._support.compiled import in_blocks, kernel
from depthsr.core.grid import nearest_indices
from depthsr.edge_guided import regions

SIGMA = 0.5  # in samples
WINDOW = 3  # the radius of the paper's 7x7 window, in which regions are found
REACH = 2  # samples beyond this radius weigh under 4e-6, and are skipped
SIDE = 2 * REACH + 1
NEAR = (6, 7, 8, 11, 12, 13, 16, 17, 18)  # the middle 3x3 of SIDE x SIDE samples: those that segments are drawn to
CUT = 0.2  # a pixel of at least this strength is an edge pixel
OPACITY = 24.0  # crossing one pixel of strength s multiplies a weight by exp(-OPACITY * s**3)
DENSEST = np.float32(60)  # no segment counts for more than this, so that no weight underflows


class Axis(NamedTuple):
    """How output pixels and samples lie along one axis."""

    starts: np.ndarray  # per sample, the first pixel of its cell; then the number of pixels
    centers: np.ndarray  # per sample, its position among the pixels; REACH extra at each end
    weights: np.ndarray  # per pixel, the Gaussian weights of the SIDE samples around it; 0 beyond the border


def interpolate(
    samples: np.ndarray, edges: np.ndarray, tolerance: np.ndarray, connected: bool, blend: float
) -> np.ndarray:
    """Enlarge `samples` to the shape of `edges`, whose strengths run from 0 to 1.

    Samples within `tolerance` of each other lie on one surface. Those off the pixel's surface keep the share
    `blend * s * (1 - s)` of their weight, where s is the pixel's strength: none where the edge map is certain.
    """
    strength = edges.astype(np.float32, copy=False)
    rows, columns = (_axis(old, new) for old, new in zip(samples.shape, edges.shape, strict=True))
    is_edge = strength >= CUT
    in_cell = _any_per_cell(_any_per_cell(is_edge, rows).T, columns).T
    near_edge = cv2.dilate(in_cell.view(np.uint8), np.ones((SIDE, SIDE), np.uint8))

    result = _gaussian_means(np.pad(samples, REACH, "edge"), rows, columns)
    barrier = np.pad(OPACITY * strength * strength * strength, ((0, 1), (0, 1)))
    guides = near_edge, regions.pack(~is_edge & connected), barrier, np.float32(blend) * strength * (1 - strength)
    work = partial(_filter_near_edges, np.pad(samples, REACH, "edge"), tolerance, *guides, rows, columns, result)
    in_blocks(work, len(samples), 16)
    return result


def _axis(samples: int, pixels: int) -> Axis:
    cells, scale = nearest_indices(samples, pixels), pixels / samples
    around = cells[:, None] + np.arange(-REACH, REACH + 1)
    distance = (np.arange(pixels)[:, None] + 0.5) / scale - 0.5 - around
    weights = np.exp(-(distance**2) / (2 * SIGMA**2)) * ((around >= 0) & (around < samples))
    return Axis(
        np.searchsorted(cells, np.arange(samples + 1)),
        np.pad((np.arange(samples) + 0.5) * scale - 0.5, REACH, "edge").astype(np.float32),
        (weights / weights.sum(1, keepdims=True)).astype(np.float32),
    )


def _any_per_cell(marks: np.ndarray, axis: Axis) -> np.ndarray:
    first, last = axis.starts[:-1], axis.starts[1:] - 1
    return np.any([marks[np.minimum(first + n, last)] for n in range((last - first).max() + 1)], axis=0)


def _gaussian_means(padded: np.ndarray, rows: Axis, columns: Axis) -> np.ndarray:
    """The filter where there is no edge, one axis at a time."""
    return _enlarge_rows(np.ascontiguousarray(_enlarge_rows(np.ascontiguousarray(padded.T), columns).T), rows)


@kernel
def _enlarge_rows(padded: np.ndarray, axis: Axis) -> np.ndarray:
    result = np.empty((len(axis.weights), padded.shape[1]), np.float32)
    for i in range(len(axis.starts) - 1):
        for y in range(axis.starts[i], axis.starts[i + 1]):
            for x in range(padded.shape[1]):
                own, offset = padded[i + REACH, x], np.float32(0)  # offsets keep a constant exactly constant
                for a in range(SIDE):
                    offset += axis.weights[y, a] * (padded[i + a, x] - own)
                result[y, x] = own + offset
    return result


@kernel
def _filter_near_edges(
    padded: np.ndarray,
    tolerance: np.ndarray,
    near_edge: np.ndarray,
    free: np.ndarray,
    barrier: np.ndarray,
    doubt: np.ndarray,
    rows: Axis,
    columns: Axis,
    result: np.ndarray,
    start: int,
    stop: int,
) -> None:
    window, region = np.zeros(regions.WIDEST + 2, np.int64), np.zeros(regions.WIDEST + 2, np.int64)
    values, weights = np.zeros(SIDE * SIDE, np.float32), np.zeros(SIDE * SIDE, np.float32)
    joined, order = np.zeros(SIDE * SIDE, np.float32), np.zeros(len(NEAR), np.int64)
    height, width = near_edge.shape
    for i in range(start, stop):
        top, bottom = rows.starts[max(i - WINDOW, 0)], rows.starts[min(i + WINDOW + 1, height)]
        for j in range(width):
            if not near_edge[i, j]:
                continue
            left, right = columns.starts[max(j - WINDOW, 0)], columns.starts[min(j + WINDOW + 1, width)]
            regions.read_window(free, top, bottom, left, right, window)
            _gather(padded, i, j, values, order)
            flooded = False
            for y in range(rows.starts[i], rows.starts[i + 1]):
                for x in range(columns.starts[j], columns.starts[j + 1]):
                    is_free = window[y - top + 1] >> x - left & 1
                    if is_free and not (flooded and region[y - top + 1] >> x - left & 1):
                        regions.flood(window, bottom - top, y - top + 1, x - left, region)
                        _mark_joined(region, rows.centers, columns.centers, i, j, top - 1, left, joined)
                        flooded = True
                    for a in range(SIDE):
                        for b in range(SIDE):
                            gaussian = rows.weights[y, a] * columns.weights[x, b]
                            weights[a * SIDE + b] = gaussian * joined[a * SIDE + b] * np.float32(is_free)
                    for k in order:
                        a, b = int(k) // SIDE, int(k) % SIDE
                        if not weights[k]:
                            crossed = _crossing(barrier, y, x, rows.centers[i + a], columns.centers[j + b])
                            weights[k] = rows.weights[y, a] * columns.weights[x, b] * np.exp(-min(crossed, DENSEST))
                    result[y, x] = _surface_mean(values, weights, order, tolerance[i, j], doubt[y, x])


@kernel
def _gather(padded: np.ndarray, i: int, j: int, values: np.ndarray, order: np.ndarray) -> None:
    """Fill `values` with the samples around (i, j), and `order` with NEAR, sorted by value."""
    for k in range(SIDE * SIDE):
        values[k] = padded[i + k // SIDE, j + k % SIDE]
    for count, k in enumerate(NEAR):
        place = count
        while place and values[order[place - 1]] > values[k]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = k


@kernel
def _mark_joined(
    region: np.ndarray, ys: np.ndarray, xs: np.ndarray, i: int, j: int, top: int, left: int, joined: np.ndarray
) -> None:
    """Which samples around (i, j) lie in `region`. One that falls between pixels does if any of those does."""
    for a in range(SIDE):
        line = region[int(ys[i + a]) - top] | region[int(np.ceil(ys[i + a])) - top]
        for b in range(SIDE):
            joined[a * SIDE + b] = (line >> int(xs[j + b]) - left | line >> int(np.ceil(xs[j + b])) - left) & 1


@kernel
def _crossing(barrier: np.ndarray, y: int, x: int, to_y: float, to_x: float) -> np.float32:
    """The integral of `barrier` along the segment from a pixel to a sample, in steps of under a pixel."""
    down, right = to_y - np.float32(y), to_x - np.float32(x)
    length = np.sqrt(down * down + right * right)
    steps, total = int(length) + 1, np.float32(0)
    for step in range(steps):
        along = (np.float32(step) + np.float32(0.5)) / np.float32(steps)
        at_y, at_x = np.float32(y) + along * down, np.float32(x) + along * right
        i, j = np.uint32(at_y), np.uint32(at_x)
        v, u = at_y - np.float32(i), at_x - np.float32(j)
        upper = barrier[i, j] + u * (barrier[i, j + 1] - barrier[i, j])
        lower = barrier[i + 1, j] + u * (barrier[i + 1, j + 1] - barrier[i + 1, j])
        total += upper + v * (lower - upper)
    return total * length / np.float32(steps)


@kernel
def _surface_mean(
    values: np.ndarray, weights: np.ndarray, order: np.ndarray, tolerance: float, doubt: float
) -> np.float32:
    """The weighted mean of the values within `tolerance` of the NEAR ones' median. The others count `doubt` as much."""
    above = below = median = np.float32(0)
    for k in order:
        above += weights[k]
    for k in order:
        median = values[k] if below < above else median
        below, above = below + weights[k], above - weights[k]
    offset = total = np.float32(0)
    for k in range(SIDE * SIDE):
        weight = weights[k] * (np.float32(1) if abs(values[k] - median) <= tolerance else doubt)
        offset, total = offset + weight * (values[k] - median), total + weight
    return median + offset / total
