"""From one frame to the inputs of a network's graph. Nothing here needs a gradient."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr.core.color import to_rgb, to_unit, white_level
from depthsr.core.depth import fill_nearest, noise_level
from depthsr.core.grid import Shape, resize
from depthsr.learned.tiles import ALIGNMENT
from depthsr.learned.traits import MOST_LINES, TRAIT_COUNT, frame_traits

LARGEST_SCALE = 5.5  # of one pass
LATER, _SCALE, NOISE, LAST = range(TRAIT_COUNT, TRAIT_COUNT + 4)  # what follows the frame's traits
GRAPH_INPUTS = ("depth", "samples", "guide", "rows", "columns", "traits")


@dataclass(frozen=True)
class Prepared:
    """One frame, ready to be cut into windows. Depth is `(original - offset) / unit`."""

    depth: np.ndarray  # (h, w), each hole filled from the nearest reading
    samples: np.ndarray  # (7, h, w): confidence, then RGB at the reading as its cell's mean and at its centre
    guide: np.ndarray | None  # (H, W, 3), in its own dtype
    white: float
    traits: np.ndarray  # the sensor's traits, and this pass's
    shape: Shape
    offset: float
    unit: float

    def window(self, rows: slice, columns: slice) -> dict[str, np.ndarray]:
        """The graph's inputs for this part of the output, which grows to a multiple of `ALIGNMENT`."""
        (small_rows, row_at), (small_columns, column_at) = (
            _coordinates(span, self.depth.shape[axis], self.shape[axis]) for axis, span in enumerate((rows, columns))
        )
        if self.guide is None:
            guide = np.zeros((len(row_at), len(column_at), 3), np.float32)
        else:
            part = self.guide[rows, columns]
            below, beside = len(row_at) - part.shape[0], len(column_at) - part.shape[1]
            guide = to_unit(cv2.copyMakeBorder(part, 0, below, 0, beside, cv2.BORDER_REPLICATE), self.white)
        depth, samples = (a.take(small_rows, -2).take(small_columns, -1) for a in (self.depth[None], self.samples))
        arrays = depth[None], samples[None], guide[None], row_at, column_at, self.traits[None]
        return dict(zip(GRAPH_INPUTS, arrays, strict=True))


def stages(small: tuple[int, ...], large: Shape) -> list[Shape]:
    """The output of each pass. A large scale starts with ×4, which is more accurate than taking it in one."""
    if large[1] <= LARGEST_SCALE * small[1]:
        return [large]
    first = min(4 * small[0], large[0]), 4 * small[1]
    return [first, *stages(first, large)]


def prepare(
    values: np.ndarray,
    shape: Shape,
    color: np.ndarray | None = None,
    confidence: np.ndarray | None = None,
    earlier: Prepared | None = None,
    last: bool = True,
) -> Prepared:
    """Get depth with NaN holes ready for an output of this shape. `earlier` is the pass that made it, if one did."""
    valid = ~np.isnan(values)
    readings = values[valid]
    low, offset, high = np.quantile(readings[:: len(readings) // 4096 + 1], [0.05, 0.5, 0.95], method="nearest")
    unit = float(high - low) or float(np.ptp(readings)) or 1.0
    depth = (values - offset) / np.float32(unit)

    samples, guide, white, mean_color = np.zeros((8, *values.shape), np.float32), None, 1.0, None
    samples[0] = depth
    if color is not None:
        guide = to_rgb(color)
        white = white_level(guide)
        guide = guide if guide.dtype == np.uint8 else to_unit(guide, white)
        white = white_level(guide) if guide.dtype == np.uint8 else 1.0
        guide = resize(guide, shape)
        mean_color = to_unit(resize(guide, values.shape), white)
        samples[2:5] = mean_color.transpose(2, 0, 1)
        samples[5:] = to_unit(cv2.resize(guide, values.shape[::-1]), white).transpose(2, 0, 1)
    if not valid.all():
        samples = samples.reshape(8, -1).take(nearest_reading(valid), axis=1)
    # A value with no confidence was bridged into a hole, and counts as a plain reading.
    samples[1] = (
        valid if confidence is None else valid * np.where(confidence > 0, confidence / confidence[valid].max(), 1)
    )

    scale = np.log2(shape[1] / values.shape[1]) - 2
    if earlier is None:
        noise = noise_level(depth[:: len(depth) // MOST_LINES + 1])
        traits = np.append(frame_traits(depth, mean_color), [0, scale, noise, last]).astype(np.float32)
    else:
        traits = np.append(earlier.traits[:LATER], [2, scale, earlier.traits[NOISE], last]).astype(np.float32)
    return Prepared(samples[0], samples[1:], guide, white, traits, shape, float(offset), unit)


def nearest_reading(valid: np.ndarray) -> np.ndarray:
    """For each pixel, the flat index of the nearest valid one."""
    return fill_nearest(np.where(valid, np.arange(valid.size).reshape(valid.shape), np.nan)).astype(np.intp)


def _coordinates(span: slice, small: int, large: int) -> tuple[np.ndarray, np.ndarray]:
    """Which small pixels a span of the output needs, with a rim, and where its pixels' centres lie among them."""
    count = -(-(span.stop - span.start) // ALIGNMENT) * ALIGNMENT
    at = (np.minimum(np.arange(count) + span.start, large - 1) + 0.5) * small / large - 0.5
    first = max(int(at[0]) - 1, 0)
    needed = np.arange(first, max(min(int(at[-1]) + 3, small), first + 3))
    return needed.clip(max=small - 1), (at - first).astype(np.float32)
