"""Enlarge one frame with a network."""

from functools import partial

import cv2
import numpy as np

from depthsr.core.color import to_rgb8
from depthsr.core.grid import Shape, resize, resize_nearest
from depthsr.learned import tiles
from depthsr.learned.obstacles import DOUBT, THIN, lost_obstacles
from depthsr.learned.resampling import EXTREME, positive_offset, resample, working_scale
from depthsr.learned.weights_file import FORMAT_VERSION, FRAME_INPUTS, Graph

OVERVIEW_SIDE = 384  # of the small copy on which holes that cross tiles are filled
BOX = np.ones((3, 3), np.uint8)


def enlarge(
    graph: Graph,
    values: np.ndarray,
    shape: Shape,
    color: np.ndarray | None,
    confidence: np.ndarray | None = None,
    *,
    disparity: bool = False,
    return_confidence: bool = False,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Depth with NaN holes to float32 depth of `shape` without any, and its confidence if that is asked for."""
    if graph.version < FORMAT_VERSION:
        from depthsr.learned import legacy

        return legacy.enlarge(graph, values, shape, color, confidence, return_confidence), None
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    offset = np.float32(positive_offset(*np.clip([least, most], -EXTREME, EXTREME)))
    positive = (values + offset).clip(1 / EXTREME, EXTREME)
    readings = np.fmax(1 / positive if disparity else positive, 0)
    weights = np.sign(readings) if confidence is None else np.sign(readings) * confidence
    scale = working_scale(values.shape[1], shape[1])
    size = values.shape[0] * scale, values.shape[1] * scale
    colors = np.zeros((*size, 3), np.uint8) if color is None else resize(to_rgb8(color), size, cv2.INTER_LINEAR)

    weights = weights if confidence is None else weights / weights.max()
    depth, sure = _estimate(graph, readings, weights, colors)
    _put_back_obstacles(depth, sure, readings, weights)
    depth = _resampled(depth, shape)
    depth = 1 / depth if disparity else depth
    if offset:
        depth -= offset
    if most > EXTREME:  # a renderer's sky at the largest float
        depth[depth > EXTREME / 2] = most
    return depth.clip(least, most, out=depth), resize(sure, shape, cv2.INTER_LINEAR) if return_confidence else None


def _estimate(graph: Graph, readings: np.ndarray, weights: np.ndarray, colors: np.ndarray) -> list[np.ndarray]:
    """The network's depth and confidence, at the size of `colors`."""
    size, scale, ceiling = (colors.shape[0], colors.shape[1]), len(colors) // len(readings), None
    if max(size) > tiles.LARGEST_SIDE and not readings.all():
        readings, weights, ceiling = _bridged(graph, readings, weights, colors)

    def run(rows: slice, columns: slice) -> list[np.ndarray]:
        small = None, None, *(slice(span.start // scale, span.stop // scale) for span in (rows, columns))
        parts = map(np.ascontiguousarray, (readings[small], weights[small], colors[None, rows, columns]))
        return [plane[0, 0] for plane in graph.run(dict(zip(FRAME_INPUTS, parts, strict=True)))]

    depth, sure = tiles.run_tiled(size, run)
    return [depth, sure if ceiling is None else np.minimum(sure, resize_nearest(ceiling, size))]


def lost_in(depth: np.ndarray, readings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The `lost_obstacles` of a positive result of any size."""
    if depth.shape != readings.shape:
        starts = (np.arange(few) * many // few for few, many in zip(readings.shape, depth.shape, strict=True))
        footprint = np.ones((-(-len(depth) // len(readings)),) * 2)
        depth = cv2.erode(depth, footprint, anchor=(0, 0)).take(next(starts), 0).take(next(starts), 1)
    erode, dilate = (partial(each, kernel=np.ones((THIN, THIN))) for each in (cv2.erode, cv2.dilate))
    return lost_obstacles(
        readings, weights, depth, erode, dilate, lambda x: cv2.boxFilter(x.view("B"), cv2.CV_32F, (3, 3))
    )


def _put_back_obstacles(depth: np.ndarray, sure: np.ndarray, readings: np.ndarray, weights: np.ndarray) -> None:
    scale = len(depth) // len(readings)
    rows, columns = np.divmod(np.flatnonzero(lost_in(depth, readings, weights)), readings.shape[1])
    for down, across in np.ndindex(scale, scale):
        at = rows * scale + down, columns * scale + across
        depth[at], sure[at] = readings[rows, columns], sure[at].clip(max=DOUBT)


def _bridged(
    graph: Graph, readings: np.ndarray, weights: np.ndarray, colors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Fill the middle of each hole that a tile might not see across. Also gives the most confidence that it earns."""
    reach = tiles.MARGIN / 2 * len(readings) / len(colors)
    deep = cv2.distanceTransform((readings == 0).view(np.uint8), cv2.DIST_L1, 3) > reach
    if not deep.any():
        return readings, weights, None
    step = -(-max(readings.shape) // min(OVERVIEW_SIDE, tiles.LARGEST_SIDE))
    small = -(-readings.shape[0] // step), -(-readings.shape[1] // step)
    spread = cv2.dilate(readings, np.ones((step | 1,) * 2, np.uint8))  # so that thinning loses no lone reading
    overview = resize_nearest(np.where(readings > 0, readings, spread), small)
    depth, sure = _estimate(graph, overview, np.sign(overview), resize(colors, small))
    shape = readings.shape[0], readings.shape[1]
    ceiling = np.where(deep, resize_nearest(sure, shape), np.float32(1))
    return np.where(deep, _resampled(depth, shape), readings), np.maximum(weights, deep), ceiling


def _resampled(depth: np.ndarray, shape: Shape) -> np.ndarray:
    if depth.shape == shape:
        return depth
    return resample(depth, partial(cv2.resize, dsize=shape[::-1]), partial(cv2.dilate, kernel=BOX))
