"""What the network is shown. Every depth feature is a ratio of nearby values, so neither the unit nor the rest of the
frame matters, and a sky at 10¹⁰ m is just far away. Depth is inverted, since planes and stereo noise are even then.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsr.learned.models.cells import (
    CELL,
    PIXELS,
    box,
    dilate,
    dot,
    erode,
    neighbours,
    pixel_unshuffle,
    squash,
    total,
)
from depthsr.learned.models.inpainting import TINY, guess

RESOLUTION = 1e-4  # relative differences of depth that are smaller than this mean nothing
STEP = 0.04  # a relative difference that is usually a step
LEAST_CONTRAST = 2.0  # grey levels


class Inputs(NamedTuple):
    """One frame as cells of the output's pixels."""

    depth: Tensor  # of the nearest reading; 0 is missing
    confidence: Tensor  # 0 where it is missing
    interpolated: Tensor  # bilinear inverse depth; 0 with no reading in reach
    guide: Tensor  # red, green and blue, as uint8
    scale: Tensor  # (N, 1, 1, 1): output pixels per reading


class Anchors(NamedTuple):
    """What the output is built from. Per pixel: (N, 16, h, w); per cell: (N, 1, h, w)."""

    readings: Tensor  # per pixel, inverse depth; the cell's own where it is missing
    interpolated: Tensor  # per pixel, inverse depth
    cues: list[Tensor]  # per pixel: how near the photo says that it is, and its brightness
    level: Tensor  # per cell, the logarithm of inverse depth
    extremes: Tensor  # such logarithms: the lowest and highest in the cell, and within 3 and 7 cells
    guesses: Tensor  # such logarithms, from across a hole
    span: Tensor  # their range in the 3×3 neighbourhood
    noise: Tensor


def sample(depth: Tensor, confidence: Tensor, guide: Tensor) -> Inputs:
    """(N, 1, h, w) depth, with 0 confidence where it is 0, and an (N, H, W, 3) guide 1, 2 or 4 times as large."""
    size = guide.shape[1:3]
    padding = [0, (CELL - size[1] % CELL) % CELL, 0, (CELL - size[0] % CELL) % CELL]
    valid = confidence.ceil()

    def cells(plane: Tensor) -> Tensor:
        grown = F.pad(plane, padding, "replicate")
        return pixel_unshuffle(grown.reshape(-1, *grown.shape[2:], 1))

    nearest, weights = (cells(F.interpolate(plane, size)) for plane in (depth, confidence))
    spread, coverage = (F.interpolate(plane, size, mode="bilinear") for plane in (valid / (depth + (1 - valid)), valid))
    colors = pixel_unshuffle(F.pad(guide, [0, 0, *padding, 0, 0]))
    scale = torch.ones_like(depth[:, :, :1, :1]) * size[1] / depth.shape[3]
    return Inputs(nearest, weights, cells(spread / (coverage + TINY)), colors, scale)


def feature_count(windows: tuple[int, ...], detailed: bool) -> int:
    return (3 + len(windows) + detailed) * PIXELS + 47 + len(windows) + 31 * detailed


def describe(inputs: Inputs, windows: tuple[int, ...], detailed: bool) -> tuple[Tensor, Anchors]:
    """Depth is regressed on colour over each of `windows`. The `detailed` features are worth less than the others."""
    valid = inputs.confidence.ceil()
    missing = 1 - valid
    readings = valid / (inputs.depth + missing)
    count = total(valid)
    seen = count.clamp(max=1)
    channels = tuple(channel.float() for channel in inputs.guide.split(PIXELS, 1))
    tones = [total(channel) / PIXELS for channel in channels]
    tone, brightness = torch.cat(tones, 1), (tones[0] + tones[1] + tones[2]) / 3
    guesses = guess(total(readings) / count.clamp(min=1), seen, brightness)
    mean, unseen = guesses.filled, missing * guesses.filled
    readings = readings + unseen
    level, highest = mean.log(), readings.amax(1, keepdim=True).log()
    lowest = (seen / (inputs.depth.amax(1, keepdim=True) + (1 - seen)) + (1 - seen) * mean).log()
    extremes = [lowest, highest, erode(lowest, 3), dilate(highest, 3), erode(lowest, 7), dilate(highest, 7)]
    wide = extremes[5] - extremes[4] + RESOLUTION
    span = extremes[3] - extremes[2] + RESOLUTION + 0.03 * wide
    own_span, across = span.clamp(max=2), guesses.candidates.log()

    # Second differences at two spacings, and a fourth difference, tell noise from relief.
    bend = box(level) - level
    bends = torch.cat([bend - box(bend), bend, box(level, 7) - level], 1)
    roughness = box(bends.abs()) + RESOLUTION / 4
    noise = erode(box(roughness[:, :1]), 5)

    luma = channels[0] + channels[1] + channels[2] - 3 * brightness
    contrast = box(total(luma.abs())) / (3 * PIXELS) + LEAST_CONTRAST
    luma = (luma * (0.2 / contrast)).tanh()
    hints = [_color_hint(level, seen + 0.05, tone, channels, n, span if n == 3 else wide) for n in windows]

    offsets, steps = readings - mean, neighbours(level) - level
    features = [
        (offsets * (3 / (own_span * mean))).clamp(-3, 3),
        inputs.confidence - 1,
        luma,
        *(hint for hint, _ in hints),
        steps * (2 / span),
        _color_steps(tones, 1),
        torch.cat([across - level, extremes[4] - level, extremes[5] - level], 1).mul(3 / wide.clamp(max=0.4)).tanh(),
        squash(guesses.distances, 3),
        squash((guesses.brightness - brightness).abs(), 10),
        bends / roughness * 0.5,
        (roughness / span).log() * 0.4 + 1,
        torch.cat([wide / span, span / STEP, noise / (0.02 * STEP), contrast / 6], 1).log() * 0.4,
        *(fit for _, fit in hints),
        squash(brightness - box(brightness, 7), 12),
        brightness / 128 - 1,
        (inputs.scale - 2) / 2 + torch.zeros_like(mean),
    ]
    if detailed:
        depth_steps = neighbours(1 / mean) * mean - 1  # some sensors blur depth, not its inverse
        features += [
            squash(offsets, (4 * noise + 0.03 * own_span.clamp(max=STEP)) * mean),
            squash(steps, 6 * noise),
            depth_steps * (2 / (depth_steps.abs().amax(1, keepdim=True) + 0.1 * own_span)),
            _color_steps(tones, 3),
            squash(tone - box(tone, 7), 12),
            squash(highest - lowest, span),
        ]
    interpolated = inputs.interpolated * valid + unseen
    cues = [*(hint for hint, _ in hints), luma]
    return torch.cat(features, 1), Anchors(
        readings, interpolated, cues, level, torch.cat(extremes, 1), across, span, noise
    )


def _color_steps(tones: list[Tensor], dilation: int) -> Tensor:
    red, green, blue = ((neighbours(tone, dilation) - tone).abs() for tone in tones)
    return 1 - 60 / (red + green + blue + 30)


def _color_hint(
    level: Tensor, weights: Tensor, tone: Tensor, channels: tuple[Tensor, ...], window: int, span: Tensor
) -> tuple[Tensor, Tensor]:
    """Regress depth on colour, as the guided filter does. Gives each pixel's height, and the share that is explained.

    The channels share one variance, which is exact at an edge between two colours.
    """
    mass = box(weights, window)

    def mean(values: Tensor) -> Tensor:
        return box(values * weights, window) / mass

    # Centring first keeps float32 exact enough for the products.
    level, tone = level - box(level, 2 * window + 1), tone - 128
    centre, height = mean(tone), mean(level)
    variance = (mean(total(tone.square())) - total(centre.square())).clamp(min=0) + 3 * LEAST_CONTRAST**2
    covariance = mean(tone * level) - centre * height
    slopes = covariance / variance * (4 / span)
    fit = total(covariance.square()) / variance / ((mean(level.square()) - height.square()).abs() + (0.05 * span) ** 2)
    return (dot(slopes.split(1, 1), channels) - total(slopes * (centre + 128))).tanh(), fit * 2 - 1
