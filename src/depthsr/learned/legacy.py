"""Run the single-frame weights that users trained with depthsr 0.1, format 1. Their graphs take these exact inputs."""

import cv2
import numpy as np

from depthsr.core.color import to_rgb8, to_unit
from depthsr.core.depth import fill_nearest, noise_level
from depthsr.core.grid import Shape, resize
from depthsr.learned.tiles import run_tiled
from depthsr.learned.weights_file import Graph

LARGEST_SCALE = 5.5  # of one pass
MOST_LINES = 128  # of each direction, in which edges are looked for
PADDED_TO = 16


def enlarge(
    graph: Graph,
    values: np.ndarray,
    shape: Shape,
    color: np.ndarray | None,
    confidence: np.ndarray | None,
    return_confidence: bool,
    sensor: tuple[np.ndarray, float] | None = None,
) -> np.ndarray:
    """A large scale takes several passes, to which the first hands its `sensor`: a descriptor and a noise level."""
    if return_confidence:
        raise ValueError("weights from depthsr 0.1 give no confidence; train them again with `depthsr train network`")
    last = shape[1] <= LARGEST_SCALE * values.shape[1]
    size = shape if last else (min(4 * values.shape[0], shape[0]), 4 * values.shape[1])
    valid = ~np.isnan(values)
    readings = values[valid]
    low, offset, high = np.quantile(readings[:: len(readings) // 4096 + 1], [0.05, 0.5, 0.95], method="nearest")
    unit = np.float32(high - low or np.ptp(readings) or 1)
    depth = (values - offset) / unit
    guide = np.zeros((*size, 3), np.uint8) if color is None else resize(to_rgb8(color), size)
    means, centres = to_unit(resize(guide, values.shape)), to_unit(cv2.resize(guide, values.shape[::-1]))
    nearest = fill_nearest(np.where(valid, np.arange(valid.size).reshape(valid.shape), np.nan)).astype(np.intp)
    samples = np.moveaxis(np.dstack([depth, valid, means, centres]).reshape(-1, 8)[nearest], 2, 0)
    samples[1] = valid if confidence is None else valid * confidence / confidence[valid].max()
    later = sensor is not None
    sensor = sensor or (
        _descriptor(depth, None if color is None else means),
        noise_level(depth[:: len(depth) // MOST_LINES + 1]),
    )
    traits = np.append(sensor[0], [2 * later, np.log2(size[1] / values.shape[1]) - 2, sensor[1], last])

    def run(*spans: slice) -> list[np.ndarray]:
        (rows, row_at), (columns, column_at) = map(_coordinates, spans, values.shape, size)
        part, window = guide[spans], samples[None].take(rows, 2).take(columns, 3)
        part = np.pad(part, ((0, len(row_at) - part.shape[0]), (0, len(column_at) - part.shape[1]), (0, 0)), "edge")
        inputs = {"depth": window[:, :1], "samples": window[:, 1:], "guide": to_unit(part)[None]}
        inputs |= {"rows": row_at, "columns": column_at, "traits": traits[None]}
        return [graph.run({name: array.astype(np.float32) for name, array in inputs.items()})[0][0]]

    result = run_tiled(size, run)[0] * unit + offset
    return result if last else enlarge(graph, result, shape, color, None, False, sensor)


def _coordinates(span: slice, small: int, large: int) -> tuple[np.ndarray, np.ndarray]:
    """Which small pixels a span of the output needs, with a rim, and where its pixels' centres lie among them."""
    count = -(-(span.stop - span.start) // PADDED_TO) * PADDED_TO
    at = (np.minimum(np.arange(count) + span.start, large - 1) + 0.5) * small / large - 0.5
    first = max(int(at[0]) - 1, 0)
    return np.arange(first, max(min(int(at[-1]) + 3, small), first + 3)).clip(max=small - 1), at - first


def _descriptor(values: np.ndarray, color: np.ndarray | None) -> np.ndarray:
    """Clean steps, ringing, blur, spikes; a guide, its match, shift and scatter; holes and quantisation."""
    across, down = _edges(values, color), _edges(values.T, None if color is None else color.swapaxes(0, 1))
    steps, contrasts = np.vstack([across[0], down[0]]), np.vstack([across[1], down[1]])
    result, lines = np.zeros(10, np.float32), values[:: len(values) // MOST_LINES + 1]
    missing = np.isnan(lines)
    result[8] = 2 * np.sqrt(max(missing.sum() - 8, 0) / missing.size)
    result[9] = np.round(4 * np.sum(lines[:, 1:] == lines[:, :-1]) / max(np.sum(~missing), 1)) / 2
    profiles, height = steps / steps[:, 2:3], np.abs(steps[:, 2])
    lesser, greater = np.minimum(profiles[:, 1], profiles[:, 3]), np.maximum(profiles[:, 1], profiles[:, 3])
    if not (spike := lesser < -0.6).all():
        strength = np.minimum(height / np.quantile(height[~spike], 0.94, method="higher"), 1) ** 2
        weights = strength * ~spike / (strength @ ~spike + 1)
        result[:3] = (
            np.array([2 * (greater < 0.06), 12 * lesser.clip(-0.1, 0.1), 2 * (lesser + greater).clip(0, 2)]) @ weights
        )
        result[3] = 3 * max(strength @ spike - 8, 0) / strength.sum()
        if color is not None:
            shares = contrasts / (contrasts.sum(1, keepdims=True) + 0.01)
            ours, theirs = ((p[:, 3] - p[:, 1]) / (p[:, 1:4].sum(1) + 1e-6) for p in (shares, profiles.clip(0)))
            shift = np.hypot(*(part.sum() for part in np.split(weights * (ours - theirs), [len(across[0])])))
            result[4:8] = 1, 5 * weights @ (shares[:, 2] - 0.2), 10 * shift, 5 * weights @ np.abs(ours - theirs)
    return np.round(result * 8) / 8


def _edges(values: np.ndarray, color: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The five differences around each peak of the slope along rows: of depth, and of colour (as sizes)."""
    stride = -(-len(values) // MOST_LINES)
    slope = np.diff(np.pad(values[::stride], ((0, 0), (2, 2)), "edge"), axis=1)
    size = np.abs(slope)
    peak, before, after = size[:, 2:-2], size[:, 1:-3], size[:, 3:-1]
    rows, columns = np.nonzero((peak >= before) & (peak > after) & (2 * peak > 1.1 * (before + after)))
    if len(rows) > (most := max(slope.size // 12, 16)):
        largest = np.argpartition(peak[rows, columns], -most)[-most:]
        rows, columns = rows[largest], columns[largest]
    steps = np.nan_to_num(slope[rows[:, None], columns[:, None] + np.arange(5)])
    if color is None:
        return steps, steps
    along = (columns[:, None] + np.arange(-2, 4)).clip(0, color.shape[1] - 1)
    return steps, np.abs(np.diff(color[rows[:, None] * stride, along], axis=1)).sum(2)
