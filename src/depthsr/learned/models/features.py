"""What a network is shown, with no weights involved.

Every depth feature is a difference divided by a local range, so units, offsets, wild readings and tiles take care
of themselves. A small network ignores raw colour, so it is also shown what the colour says about depth.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsr.learned.inputs import LAST, LATER, NOISE
from depthsr.learned.models.cells import (
    PIXELS,
    Resampler,
    channel_mean,
    dot,
    highest,
    local_mean,
    lowest,
    neighbours,
    to_cells,
)

DRAFT_FEATURES = 4  # the last ones: a flag and zeros, as ONNX Runtime's fast convolution needs a multiple of 4
FLAT = 1e-4  # of the frame's spread: a smaller range counts as this one


class Anchors(NamedTuple):
    """What the network's answer is built on, as cells."""

    bilinear: Tensor
    nearest: Tensor
    low: Tensor  # the lowest and the highest reading in 3×3 cells
    high: Tensor
    narrow: Tensor  # the range of depth in 3×3 cells, and in 7×7
    wide: Tensor


class Readings(NamedTuple):
    """What the readings around a cell allow, for `bounded`."""

    corners: list[Tensor]  # the four around each pixel
    floor: Tensor  # the lowest and the highest in 13×13 cells
    ceiling: Tensor
    bend: Tensor  # their largest second difference
    third_level: Tensor  # how far the closest ones lie inside the wider range
    featureless: Tensor  # they change along one axis only, and the guide is blank


def cue_count(thorough: bool) -> int:
    """How many groups of 16 features, at the start, hint at a pixel's side of an edge."""
    return 6 if thorough else 3


def feature_count(thorough: bool) -> int:
    return (cue_count(thorough) + 2) * PIXELS + 44 + NOISE + DRAFT_FEATURES


def wrongness(error: Tensor, at: Anchors) -> Tensor:
    """From 0 to 1. It levels off, so a pixel in mid-air is as wrong as one on the other surface."""
    return error / (error + 0.012 + 0.03 * at.wide)


def describe(
    depth: Tensor, samples: Tensor, guide: Tensor, rows: Tensor, columns: Tensor, traits: Tensor, thorough: bool
) -> tuple[Tensor, Anchors, Readings]:
    """Features, anchors and readings, all as cells.

    The arguments are those of `Prepared.window`.
    """
    resample = Resampler(rows, columns, depth.shape)
    # One plane at a time, since each then stays in the cache, and none has to be split off again.
    bilinear, *coarse_color = (resample.bilinear(plane).flatten(1, 2) for plane in (depth, *samples.split(1, 1)[1:4]))
    nearest, confidence, bend = (resample.nearest(p).flatten(1, 2) for p in (depth, samples[:, :1], _bend(depth)))
    color = to_cells(guide).unbind(1)

    mean = channel_mean(nearest)
    low, high = lowest(nearest.amin(1, keepdim=True), 3), highest(nearest.amax(1, keepdim=True), 3)
    wide_low, wide_high = lowest(low, 5), highest(high, 5)
    floor, ceiling = lowest(wide_low, 7), highest(wide_high, 7)
    wide = wide_high - wide_low + FLAT
    narrow = high - low + 0.05 * wide

    detail = [fine - coarse for fine, coarse in zip(color, coarse_color, strict=True)]
    slopes, fit = _regress(channel_mean(bilinear), [channel_mean(plane) for plane in coarse_color], narrow)
    luma, chroma = _opponents(detail)
    contrast = local_mean(channel_mean(luma.abs())) + 0.015
    per_pixel = [
        (bilinear - mean) * (2 / narrow),
        dot(detail, (slopes * 2).split(1, 1)).clamp(-2, 2),
        luma * (0.5 / contrast),
    ]
    sampled = torch.cat([depth, samples[:, 4:]], 1) if thorough else depth
    corners = [(corner.unbind(1), closeness) for corner, closeness in resample.corners(sampled)]
    if thorough:
        matched = _joint_bilateral(corners, color, contrast)
        per_pixel += [(matched - bilinear) * (3 / narrow), *(part / contrast for part in chroma)]
    per_pixel += [(nearest - mean) * (2 / narrow), confidence * resample.closeness() * 2 - 1]

    bend = highest(bend.amax(1, keepdim=True), 5)
    around, noise = neighbours(mean, 3) - mean, traits[:, NOISE : NOISE + 1, None, None]
    is_draft = (1 - traits[:, LAST : LAST + 1]) * (2 - traits[:, LATER : LATER + 1])  # the first pass of several
    of_frame = F.pad(torch.cat([traits[:, :NOISE], is_draft], 1), (0, DRAFT_FEATURES - 1))
    per_cell = [
        around * (2 / narrow),
        (neighbours(mean, 5) - mean) * (2 / wide),
        (torch.cat([low, high], 1) - mean) * (2 / narrow),
        (torch.cat([wide_low, wide_high], 1) - mean) * (2 / wide),
        torch.log(torch.cat([narrow, wide, bend + 0.01 * wide], 1) / (ceiling - floor + FLAT)) * 0.5 + 0.5,
        torch.log(noise / narrow + 0.003) * 0.5 + 2,
        torch.log(contrast) + 3,
        fit,
        of_frame[:, :, None, None] + torch.zeros_like(mean),
    ]
    anchors = Anchors(bilinear, nearest, low, high, narrow, wide)
    across, down = (highest(around[:, n : n + 1].abs(), 5) for n in (5, 7))
    readings = Readings(
        corners=[corner[0] for corner, _ in corners],
        floor=floor,
        ceiling=ceiling,
        bend=bend,
        third_level=torch.minimum(low - wide_low, wide_high - high),
        featureless=(torch.minimum(across, down) < 0.01 * wide) & (contrast < 0.02),
    )
    return torch.cat(per_pixel + per_cell, 1), anchors, readings


def _bend(depth: Tensor) -> Tensor:
    """The largest second difference at each reading: 0 on a plane."""
    along, down = depth[..., 1:] - depth[..., :-1], depth[:, :, 1:] - depth[:, :, :-1]
    along, down = (along[..., 1:] - along[..., :-1]).abs(), (down[:, :, 1:] - down[:, :, :-1]).abs()
    return torch.maximum(F.pad(along, (1, 1, 0, 0), "replicate"), F.pad(down, (0, 0, 1, 1), "replicate"))


def _opponents(color: Sequence[Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    red, green, blue = color
    luma = (red + green + blue) * (1 / 3)
    return luma, (red - luma, blue - luma)


def _regress(depth: Tensor, color: Sequence[Tensor], spread: Tensor) -> tuple[Tensor, Tensor]:
    """Ridge regression of depth / spread on RGB in each 3×3 window: three slopes, and the share that they explain."""
    around = neighbours(depth, 3)
    around = (around - channel_mean(around)) / spread
    shades = [neighbours(plane, 3) for plane in color]
    r, g, b = (shade - channel_mean(shade) for shade in shades)

    def moment(first: Tensor, second: Tensor) -> Tensor:
        return channel_mean(first * second)

    rr, gg, bb, rg, rb, gb = (moment(*pair) for pair in ((r, r), (g, g), (b, b), (r, g), (r, b), (g, b)))
    ridge = 0.02 * (rr + gg + bb) + 1e-4
    rr, gg, bb = rr + ridge, gg + ridge, bb + ridge
    dr, dg, db = moment(around, r), moment(around, g), moment(around, b)
    # Cramer's rule, as ONNX has no solver.
    c_rr, c_rg, c_rb = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
    c_gg, c_gb, c_bb = rr * bb - rb * rb, rg * rb - rr * gb, rr * gg - rg * rg
    numerators = [
        c_rr * dr + c_rg * dg + c_rb * db,
        c_rg * dr + c_gg * dg + c_gb * db,
        c_rb * dr + c_gb * dg + c_bb * db,
    ]
    slopes = torch.cat(numerators, 1) / (rr * c_rr + rg * c_rg + rb * c_rb)
    explained = (slopes * torch.cat([dr, dg, db], 1)).sum(1, keepdim=True) / (moment(around, around) + 1e-4)
    return slopes, 2 * explained


def _joint_bilateral(
    corners: list[tuple[tuple[Tensor, ...], Tensor]], color: Sequence[Tensor], contrast: Tensor
) -> Tensor:
    """Each pixel as a blend of the four readings around it, favouring those of its own colour."""
    tolerance = 0.5 * contrast * contrast
    total = weights = torch.zeros_like(tolerance)
    for (reading, *shade), closeness in corners:
        difference = [theirs - own for theirs, own in zip(shade, color, strict=True)]
        likeness = tolerance / (dot(difference, difference) + tolerance)
        weight = closeness * likeness * likeness
        total, weights = total + weight * reading, weights + weight
    return total / weights
