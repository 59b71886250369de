"""Holes too wide for a network to see across. Left alone, each would get a step where its two sides meet."""

import cv2
import numpy as np

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize_nearest
from depthsr.learned.enlarging import enlarge
from depthsr.learned.weights_file import Graph

SIGHT = 16  # output pixels: how far into a hole a network carries a surface
NO_LINE = 1e9
FOOTING = 6  # readings beside a gap that show the slope there


def bridge_wide_holes(graph: Graph, values: np.ndarray, scale: float, color: np.ndarray | None) -> np.ndarray:
    """Carry surfaces across wide holes, and fill the middle of what is left from a map a quarter as wide."""
    if not np.isnan(values).any():
        return values
    (across, width), (down, height) = (_span_rows(lines, 2 * SIGHT / scale) for lines in (values, values.T))
    values = np.ascontiguousarray(np.where(width <= height.T, across, down.T))

    from_reading = cv2.distanceTransform(np.isnan(values).view(np.uint8), cv2.DIST_L2, 5)
    deep = from_reading > max(SIGHT / scale, 2)
    if not deep.any():
        return values
    small = -(-values.shape[0] // 4), -(-values.shape[1] // 4)
    near = resize_nearest(from_reading, small)
    coarse = np.where(near <= max(near.min(), 2), resize_nearest(fill_nearest(values), small), np.float32(np.nan))
    return np.where(deep, enlarge(graph, bridge_wide_holes(graph, coarse, 4, color), values.shape, color, None), values)


def _span_rows(values: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw a line over each gap wider than `least` whose two ends slope like it. Also gives each line's length."""
    padded = np.pad(values, ((0, 0), (FOOTING + 1,) * 2), constant_values=np.nan)
    missing, index = np.isnan(padded), np.arange(padded.shape[1], dtype=np.int32)
    rows, columns = np.nonzero(np.isnan(values))
    at = columns + FOOTING + 1
    before = np.maximum.accumulate(np.where(missing, FOOTING, index), 1)[rows, at]
    after = np.minimum.accumulate(np.where(missing, index[-1] - FOOTING, index)[:, ::-1], 1)[:, ::-1][rows, at]
    slope = (padded[rows, after] - padded[rows, before]) / (after - before)
    rises = padded[rows, before] - padded[rows, before - FOOTING], padded[rows, after + FOOTING] - padded[rows, after]
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = (rise / (FOOTING * slope) for rise in rises)
        # On a plane in perspective, the slope over the gap is the geometric mean of those at its ends.
        fits = (after - before > least) & (np.minimum(first, second) > 0.3) & (np.abs(first * second - 1.25) < 0.85)
    spanned, length = values.copy(), np.full(values.shape, NO_LINE, np.float32)
    spanned[rows[fits], columns[fits]] = (padded[rows, before] + slope * (at - before))[fits]
    length[rows[fits], columns[fits]] = (after - before)[fits]
    # One line alone fits by chance, and would leave a streak.
    longest = cv2.dilate(length, np.ones((5, 1), np.uint8))
    return np.where(longest < NO_LINE, spanned, values), longest
