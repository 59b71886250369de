"""What holds for each output pixel, whatever the network says."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsr.learned.inputs import LAST, LATER, NOISE
from depthsr.learned.models.cells import CELL, highest, to_cells
from depthsr.learned.models.features import Anchors, Readings
from depthsr.learned.traits import CLEAN_STEPS, HOLES, QUANTISATION

POINT_SENSOR = 1.1  # of the trait CLEAN_STEPS
_INNER, _BEFORE, _AFTER = slice(1, -1), slice(None, -2), slice(2, None)
_SIDES = (_INNER, _BEFORE), (_INNER, _AFTER), (_BEFORE, _INNER), (_AFTER, _INNER)


def bounded(result: Tensor, at: Anchors, read: Readings, traits: Tensor, thorough: bool) -> Tensor:
    """Take pixels out of mid-air, cut overshoot, and keep to a plane that the readings follow."""
    trait = traits[:, :, None, None].split(1, 1)
    # Only the last pass hardens edges: to the next pass, a blend says where an edge is in doubt.
    last, points = trait[LAST] > 0, trait[CLEAN_STEPS] > POINT_SENSOR
    real = trait[HOLES] + trait[QUANTISATION] > 0
    least_step = 0.06 + 5 * trait[NOISE]  # a smaller one may be noise or quantisation, which should be smoothed
    if thorough:
        reach = 0.06 + 0.03 * (trait[LATER] > 0)  # the most that costs under 2% in RMSE on generated scenes
        result = _polished(result, at, reach * (last & ~points))
    result = _on_closest_reading(result, read.corners, read.bend * (last & points & real), least_step)
    two_levels = _has_two_levels(at, read, 2.5 * least_step)
    result = _on_low_or_high(result, at.low, at.high, at.nearest, read.featureless, two_levels)
    result = torch.minimum(result, torch.minimum(at.bilinear + 3 * read.bend, read.ceiling))
    return torch.maximum(result, torch.maximum(at.bilinear - 3 * read.bend, read.floor))


def _polished(result: Tensor, at: Anchors, reach: Tensor) -> Tensor:
    """Smooth out the seams between cells, and take a pixel part-way up a step to the closer side, if within `reach`."""
    image = F.pixel_shuffle(result, CELL)
    sharpness, least_step = (F.interpolate(part, scale_factor=CELL) for part in (20 / at.wide, 0.3 * at.narrow + 0.03))
    for _ in range(2):
        image = image + sum(way * (1.5 - way.abs() * sharpness).clamp(0, 1) for way in _to_neighbours(image)) * 0.2
    left, right, above, below = _to_neighbours(image)
    sideways = _is_positive((left - right).abs() - (above - below).abs())
    before, after = above + (left - above) * sideways, below + (right - below) * sideways
    way = _shorter(before, after)
    leeway = torch.minimum(
        (before - after).abs() - least_step, torch.minimum(reach - way.abs(), (before + after).abs())
    )
    image = image + way * (before * after < 0) * _is_positive(leeway)
    return to_cells(image[:, 0, :, :, None])[:, 0]


def _is_positive(margin: Tensor) -> Tensor:
    """0 or 1, but by a steep ramp, so that rounding in another unit cannot make a pixel jump."""
    return (margin * 250).clamp(0, 1)


def _to_neighbours(image: Tensor) -> list[Tensor]:
    padded = F.pad(image, (1, 1, 1, 1), "replicate")
    return [padded[..., rows, columns] - image for rows, columns in _SIDES]


def _has_two_levels(at: Anchors, read: Readings, least_step: Tensor) -> Tensor:
    off_level = torch.minimum(at.nearest - at.low, at.high - at.nearest).amax(1, keepdim=True)
    return (highest(torch.maximum(off_level, read.third_level), 3) < 0.01 * at.wide) & (at.wide > least_step)


# These two are scripted, so that the exported graph keeps their early returns.
@torch.jit.script_if_tracing
def _on_closest_reading(result: Tensor, corners: list[Tensor], bend: Tensor, least_step: Tensor) -> Tensor:
    """A point sensor's readings are never blends, so a pixel between them at a step belongs on one."""
    if not (bend > 0).any():
        return result
    down = up = shortest = corners[0] - result
    for n in 1, 2, 3:
        way = corners[n] - result
        down, up, shortest = torch.minimum(down, way), torch.maximum(up, way), _shorter(shortest, way)
    step = up - down
    at_step = (step > least_step) & (step < 2 * bend) & (down * up < 0)
    return result + shortest * (at_step & (shortest.abs() > 0.1 * step))


@torch.jit.script_if_tracing
def _on_low_or_high(
    result: Tensor, low: Tensor, high: Tensor, nearest: Tensor, featureless: Tensor, two_levels: Tensor
) -> Tensor:
    """Where every reading lies on one of two flat surfaces, so does every pixel."""
    if not two_levels.any():
        return result
    middle, half = (high + low) / 2, (high - low) * 0.495
    # A step along a row or a column, with nothing in the guide, goes midway between the readings.
    side = (result - middle + (nearest - middle) * (100 * featureless)).sign()
    return result + side * F.relu(half - side * (result - middle)) * two_levels


def _shorter(first: Tensor, second: Tensor) -> Tensor:
    """The one nearer to zero. Arithmetic, since ONNX Runtime's Where is slow."""
    change = second - first
    return first + change * (change * (first + second) < 0)
