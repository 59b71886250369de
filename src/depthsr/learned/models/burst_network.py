"""The fusion network. At each pixel it picks a side of a step, the fused surface, or the single frame's own answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from depthsr.learned.burst_inputs import BURST_INPUTS, DESCRIPTOR_LENGTH, DIFFERENCES, PLANES
from depthsr.learned.models.cells import (
    PIXELS,
    bilinear,
    box,
    dilate,
    dot,
    erode,
    neighbours,
    pixel_shuffle,
    pixel_unshuffle,
    total,
)
from depthsr.learned.models.network import LOGIT_GAIN, mean_and_spread, softmax
from depthsr.learned.models.picks import Prediction, pick
from depthsr.learned.models.unet import Readout, Residual, UNet

MOST_FRAMES = 40  # training sees no longer bursts, so longer ones are described as this long
FEATURES = 16 * PIXELS + 27 + DESCRIPTOR_LENGTH
OPTIONS = 17  # from which each layer is weighed


@dataclass(frozen=True)
class BurstDesign:
    widths: tuple[int, ...] = (48, 64, 64)
    blocks: tuple[tuple[int, int], ...] = ((1, 1), (1, 1), (1, 0))


class BurstAnchors(NamedTuple):
    """Depth in noise levels, as cells."""

    solved: Tensor
    alone: Tensor
    misfit: Tensor  # of `alone` to the samples
    mean: Tensor  # per cell
    options: Tensor  # per cell, less the mean
    span: Tensor
    edges: Tensor  # per pixel: the mean of all samples, even those beside a step
    cues: list[Tensor]  # per pixel: what the photo and the misfits say of its side of a step


def describe_burst(planes: Tensor, descriptor: Tensor) -> tuple[Tensor, BurstAnchors]:
    """Each depth feature is a difference over a local range."""
    cells = {
        name: pixel_unshuffle(plane.squeeze(1)[..., None])
        for name, plane in zip(PLANES, planes.split(1, 1), strict=True)
    }
    solved, alone = cells["solved"], cells["alone"]
    mean, noise, scatter, count = (total(cells[name]) / PIXELS for name in ("solved", "noise", "scatter", "near_count"))
    lows, highs = [x.amin(1, keepdim=True) for x in (solved, alone)], [x.amax(1, keepdim=True) for x in (solved, alone)]
    lows, highs = lows + [erode(low, 3) for low in lows], highs + [dilate(high, 3) for high in highs]
    low, high = torch.minimum(lows[2], lows[3]), torch.maximum(highs[2], highs[3])
    wide = dilate(high, 5) - erode(low, 5) + noise
    span = high - low + 0.05 * wide
    share, options = 2 / span, torch.cat([neighbours(mean), *lows, *highs], 1) - mean
    contrast = box(total(cells["luma"].abs())) / PIXELS + 0.01
    apart, own = solved - alone, box(total((cells["reference"] - alone).abs())) / PIXELS + 0.01 * noise
    errors = [cells[name] * (4 * share) for name in DIFFERENCES]
    features = [
        (solved - mean) * share,
        apart * (2 * share),
        (apart * (0.5 / noise)).tanh(),
        *((cells[name] - solved) * (2 * share) for name in ("reference", "close_mean", "edge_mean")),
        *errors,
        cells["luma"] * (0.5 / contrast),
        cells["scatter"] * (2 * share),
        *(1 - 3 / (cells[name].clamp(max=MOST_FRAMES) + 1.5) for name in ("close_count", "edge_count")),
        cells["closeness"] * 2 - 1,
        options * share,
        (torch.cat([noise, noise / (count.clamp(max=MOST_FRAMES) + 1).sqrt(), wide, own], 1) / span).log() * 0.4 + 1,
        (torch.cat([box(scatter), box(total(apart.abs())) / PIXELS, own], 1) / noise + 0.1).log() * 0.7,
        (box(total(apart), 5) / PIXELS / noise).tanh(),
        (count.clamp(max=MOST_FRAMES) + 0.5).log() * 0.5 - 0.7,
        contrast.log() + 3.5,
        descriptor[:, :, None, None] + torch.zeros_like(mean),
    ]
    anchors = BurstAnchors(
        solved, alone, cells["alone_error"], mean, options, span, cells["edge_mean"], [e.tanh() for e in errors]
    )
    return torch.cat(features, 1).clamp(-6, 6), anchors


def _extremes(cells: Tensor, extreme: Callable[[Tensor, int], Tensor]) -> list[Tensor]:
    """For each pixel, within 3×3 pixels and within 5×5."""
    close = extreme(pixel_shuffle(cells), 3)
    return [pixel_unshuffle(image.squeeze(1)[..., None]) for image in (close, extreme(close, 3))]


class BurstNetwork(nn.Module):
    kind, outputs = "burst", ("depth",)

    def __init__(self, design: BurstDesign) -> None:
        super().__init__()
        self.design, width = design, design.widths[0]
        self.stem = nn.Conv2d(FEATURES, width, 1)
        self.body = UNet(design.widths, design.blocks, width - 16)
        self.values = Readout(width, [[0.0] * PIXELS] * 2 + [[0.5] * PIXELS, [0.0] * 4])
        self.feedback, self.last = nn.Conv2d(3 * PIXELS, width, 1), Residual(width, width - 16)
        self.layers = Readout(width, [[0.0] * OPTIONS] * 2 + [[-4.0, 4.0, 0, 0]] + [[0.0] * 3] * 2, LOGIT_GAIN)
        trust = [2.0, 1.0, 0, 0] + [0.0] * len(DIFFERENCES)
        self.picks = Readout(width, [[0.0] * PIXELS, [1.0] * PIXELS, [-1.0] * PIXELS, trust, [0.0] * 4], LOGIT_GAIN)

    def predict(self, features: Tensor, at: BurstAnchors) -> Prediction:
        hidden = self.body(self.stem(features))
        rim, residual, fused, controls = self.values(hidden)
        distrust, pull, broad_pull, reach = controls.split(1, 1)
        apart = at.solved - at.alone
        distance, rim = (apart.abs() * (3 / at.span)).tanh(), rim * (0.05 * at.span)
        surface = at.alone + apart * (2 * fused + 4 * distrust * distance).sigmoid() + pull * at.misfit
        surface = surface + bilinear(broad_pull * neighbours(box(total(at.misfit) / PIXELS)))
        surface = surface + residual * (0.2 * at.span * reach.sigmoid())

        # In clutter a cell holds more than two layers, so each pixel also gets the extremes of the surface around it.
        fixed = surface.detach()
        fars, nears = _extremes(fixed, dilate), _extremes(fixed, erode)
        seen = (fars[1] - fixed, fixed - nears[1], fars[0] + nears[0] - 2 * fixed)
        heights = (torch.cat(seen, 1) * (4 / at.span)).tanh()
        hidden = self.last(hidden + self.feedback(heights.contiguous(memory_format=torch.channels_last)))

        far_logits, near_logits, controls, far_shares, near_shares = self.layers(hidden)
        far_lean, near_lean, far_shift, near_shift = controls.split(1, 1)
        heights = (at.options * (-1.5 / at.span)).tanh()
        far, far_spread = mean_and_spread(at.options, far_logits + far_lean * heights)
        near, near_spread = mean_and_spread(at.options, near_logits + near_lean * heights)
        far = dot(softmax(far_shares).split(1, 1), [at.mean + far + far_shift * far_spread, *fars])
        near = dot(softmax(near_shares).split(1, 1), [at.mean + near + near_shift * near_spread, *nears])

        side, flat, keep, trust, controls = self.picks(hidden)
        middle, slope = ((near + far) / 2).detach(), (-2 / ((far - near).abs() + 0.02 * at.span)).detach()
        votes = [((depth - middle) * slope).clamp(-1.5, 1.5) for depth in (at.solved, at.alone, fixed, at.edges)]
        side = side + dot(trust.split(1, 1), [*votes, *at.cues])
        gates, doubts = controls.split(1, 1), [(side.abs() * 0.4).tanh().detach(), distance]
        logits = [side, flat + dot(gates[:2], doubts), keep + dot(gates[2:], doubts)]
        return Prediction([far + rim, near + rim, surface, at.alone], logits, None)

    def forward(self, planes: Tensor, descriptor: Tensor) -> Tensor:
        """(N, planes, H, W), with sides that 4 divides, to (N, 1, H, W)."""
        return pixel_shuffle(pick(self.predict(*describe_burst(planes, descriptor))))

    def example_inputs(self) -> dict[str, Tensor]:
        return dict(
            zip(BURST_INPUTS, (torch.ones(1, len(PLANES), 48, 80), torch.ones(1, DESCRIPTOR_LENGTH)), strict=True)
        )
