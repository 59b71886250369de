"""Move the pixels that hang beside a step onto the surface that they are closest to."""

import cv2
import numpy as np

from depthsr._support.compiled import in_blocks, kernel

RADIUS = 5
SHIFTS = 2


def settle(depth: np.ndarray, reach: float, least: np.ndarray | float = 0.0) -> np.ndarray:
    """Mean shift among the neighbours that lie on flat ground. `depth` is in noise levels.

    A pixel looks `reach` times the local range of depth away. Slopes, flat ground and steps under `least` stay.
    """
    window = np.ones((2 * RADIUS + 1,) * 2, np.uint8)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    span = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, window)
    steepness = np.maximum(cv2.dilate(depth, cross) - depth, depth - cv2.erode(depth, cross))
    flatness = 1 / (1 + np.square(steepness / (0.015 * span + 0.3)))
    # Even where the border cuts its window in half, a plane rises by only a fifth of the span in one pixel.
    hanging = (flatness < 0.9) & (cv2.dilate(steepness, window) > 0.22 * span) & (span > least)
    offsets = np.arange(-RADIUS, RADIUS + 1, dtype=np.float32)
    closeness = 1 / (1 + (offsets[:, None] ** 2 + offsets**2) / 4)
    padded, (rows, columns), result = (
        (np.pad(depth, RADIUS), np.pad(flatness, RADIUS)),
        np.nonzero(hanging),
        depth.copy(),
    )

    def shift(start: int, stop: int) -> None:
        at = rows[start:stop], columns[start:stop]
        result[at] = _mean_shift(*padded, closeness, *at, np.float32(reach) * span[at])

    in_blocks(shift, rows.size, 20_000)
    return result


@kernel
def _mean_shift(
    depth: np.ndarray,
    flatness: np.ndarray,
    closeness: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    reach: np.ndarray,
) -> np.ndarray:
    """`depth` and `flatness` are padded by `RADIUS`, so a pixel's own row and column are its window's first."""
    values = np.empty(rows.size, np.float32)
    around, weights = np.empty(closeness.size, np.float32), np.empty(closeness.size, np.float32)
    side = 2 * RADIUS + 1
    for n in range(rows.size):
        value = depth[rows[n] + RADIUS, columns[n] + RADIUS]
        for y in range(side):
            line, flat = depth[rows[n] + y, columns[n] :], flatness[rows[n] + y, columns[n] :]
            for x in range(side):
                around[y * side + x], weights[y * side + x] = line[x], flat[x] * closeness[y, x]
        for _ in range(SHIFTS):
            pull = total = np.float32(0)
            for i in range(around.size):
                gap = (around[i] - value) / reach[n]
                alike = max(np.float32(1) - gap * gap, np.float32(0))
                pull += alike * alike * alike * weights[i] * gap
                total += alike * alike * alike * weights[i]
            value += reach[n] * pull / max(total, np.float32(1e-20))
        values[n] = value
    return values
