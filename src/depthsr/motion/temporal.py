"""A recursive filter over time: each pixel is averaged with its past, or held at it, or starts afresh."""

from typing import NamedTuple

import numpy as np

from depthsr._support.compiled import in_blocks, kernel
from depthsr.core.grid import nearest_indices
from depthsr.motion.changes import Change

MEMORY = 8.0  # frames: the most that a pixel's past may outweigh its present
SAME_SURFACE = 3.5  # noise levels
GUESS = 0.25  # of a frame: what a filled pixel counts for against its past
SAME_GREY = 16  # levels
DRIFT = 0.2  # an edge that moved by one reading scores a third or more, and one that wavers a tenth


class History(NamedTuple):
    """At the output's size, but for `grey`, which has the input's."""

    depth: np.ndarray
    confidence: np.ndarray  # it is empty if nobody asked for it
    weight: np.ndarray  # how many frames stand behind each pixel
    grey: np.ndarray  # uint8; it is empty without a photo


def steady(now: History, past: History, change: Change, measured: np.ndarray, disparity: bool) -> History:
    """`now`, steadied by `past`. `change` may have any size, and `measured` marks the input's readings."""
    shape, coarse = now.depth.shape, change.rise.shape
    result = History(np.empty_like(now.depth), now.confidence, now.weight, now.grey)
    shift = np.rint(change.shift * np.float32(shape[1] / coarse[1])).astype(np.int32)
    tolerance = np.where(change.kept, SAME_SURFACE * change.noise, -1).astype(np.float32)
    cells, readings = (tuple(map(nearest_indices, each, shape)) for each in (coarse, measured.shape))
    motion, reach = (shift, change.rise.astype(np.float32), tolerance), -(-shape[1] // measured.shape[1])

    def rows(start: int, stop: int) -> None:
        planes = result.depth, tuple(now), tuple(past), measured
        _filter(*planes, motion, cells, readings, reach, -1 if disparity else 1, start, stop)

    in_blocks(rows, shape[0], max(1, 2**20 // shape[1]))
    return result


@kernel
def _filter(
    out: np.ndarray,
    now: tuple,
    past: tuple,
    measured: np.ndarray,
    motion: tuple,
    cells: tuple,
    readings: tuple,
    reach: int,
    farther: int,
    start: int,
    stop: int,
) -> None:
    """Writes `out`, and the confidence and weight of `now`, which must come in as ones."""
    (depth, sure, weight, grey), (old_depth, old_sure, old_weight, old_grey) = now, past
    (shift, rise, tolerance), (height, width) = motion, out.shape
    for y in range(start, stop):
        row, reading_row = cells[0][y], readings[0][y]
        for x in range(width):
            column, fresh = cells[1][x], depth[y, x]
            out[y, x] = fresh
            u, v, limit = x + shift[0, row, column], y + shift[1, row, column], tolerance[row, column]
            if limit < 0 or not (0 <= u < width and 0 <= v < height):
                continue
            before, count = old_depth[v, u] + rise[row, column], old_weight[v, u]
            at = reading_row, readings[1][x]
            if abs(before - fresh) < limit:
                total = count + np.float32(1 if measured[at] else GUESS)
                share = count / total
                out[y, x], weight[y, x] = fresh + (before - fresh) * share, min(total, MEMORY)
            else:
                was = readings[0][v], readings[1][u]
                if np.isnan(before) or (grey.size and abs(float(grey[at]) - float(old_grey[was])) > SAME_GREY):
                    continue
                # With no photo to show that it left, a near past could be the trail of something.
                guess = not measured[at] and not np.isnan(fresh) and (grey.size > 0 or (before - fresh) * farther > 0)
                left = count - (GUESS if guess else 1)
                if left <= 0 or not (guess or (u == x and v == y and _wavers(depth, old_depth, y, x, reach, limit))):
                    continue
                out[y, x], weight[y, x], share = before, left, np.float32(1)
            if sure.size:
                sure[y, x] += (old_sure[v, u] - sure[y, x]) * share


@kernel
def _wavers(now: np.ndarray, past: np.ndarray, y: int, x: int, reach: int, limit: float) -> bool:
    """Whether a jump is an edge's jitter: both surfaces were and are close by, and the edge as a whole stands still."""
    height, width = now.shape
    near = max(limit, 0.1 * abs(now[y, x] - past[y, x]))
    stays, stood = False, np.isnan(now[y, x])
    for v in range(max(y - reach, y % reach), min(y + reach + 1, height), reach):
        for u in range(max(x - reach, x % reach), min(x + reach + 1, width), reach):
            stays |= abs(now[v, u] - past[y, x]) < near
            stood |= abs(past[v, u] - now[y, x]) < near
    if not (stays and stood):
        return False
    # The normal flow, by the signs of the steps in space and in time.
    step, across, down, edges = 0.5 * abs(now[y, x] - past[y, x]), 0, 0, 1
    for v in range(max(y - 2 * reach, y % reach), min(y + 2 * reach + 1, height), reach):
        top, bottom = max(v - reach, 0), min(v + reach, height - 1)
        for u in range(max(x - 2 * reach, x % reach), min(x + 2 * reach + 1, width), reach):
            left, right = max(u - reach, 0), min(u + reach, width - 1)
            jump = _sign(now[v, u] - past[v, u], step)
            along_x = _sign(now[v, right] + past[v, right] - now[v, left] - past[v, left], step)
            along_y = _sign(now[bottom, u] + past[bottom, u] - now[top, u] - past[top, u], step)
            across, down, edges = across + jump * along_x, down + jump * along_y, edges + abs(along_x) + abs(along_y)
    return across * across + down * down < (DRIFT * edges) ** 2


@kernel
def _sign(value: float, least: float) -> int:
    return int(value > least) - int(value < -least)
