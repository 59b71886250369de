"""The fusion network. Like the single-frame one, it proposes a few surfaces at each pixel and chooses between them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsr.learned.burst_inputs import DEPTHS, DIFFERENCES, PLANES, TRAIT_COUNT
from depthsr.learned.models.cells import CELL, PIXELS, from_cells, highest, local_mean, lowest, neighbours
from depthsr.learned.models.features import Anchors
from depthsr.learned.models.network import Choice, Head
from depthsr.learned.models.unet import UNet

ANCHORS = (PIXELS, PIXELS, 1, 1, 1, 1)  # solved, alone, low, high, narrow range, wide range
CUES = 10  # the first features, which the output may also use directly
MOST_FRAMES = 40  # training sees no longer bursts, so longer ones are described as this long
FEATURES = 17 * PIXELS + 34 + 7 + TRAIT_COUNT


@dataclass(frozen=True)
class BurstDesign:
    widths: tuple[int, ...] = (64, 96)
    blocks: tuple[tuple[int, int], ...] = ((1, 2), (2, 0))


def describe_burst(planes: Tensor, traits: Tensor) -> tuple[Tensor, Tensor]:
    """Features and anchors as cells. Each depth feature is a difference over a local range."""
    cells = dict(zip(PLANES, F.pixel_unshuffle(planes, CELL).split(PIXELS, 1), strict=True))
    solved, alone = cells["solved"], cells["alone"]
    mean, noise, count = (cells[name].mean(1, keepdim=True) for name in ("solved", "noise", "near_count"))
    low = lowest(torch.minimum(solved, alone).amin(1, keepdim=True), 3)
    high = highest(torch.maximum(solved, alone).amax(1, keepdim=True), 3)
    wide_low, wide_high = lowest(low, 5), highest(high, 5)
    wide = wide_high - wide_low + noise
    narrow = high - low + 0.05 * wide
    share = 2 / narrow
    contrast = local_mean(cells["luma"].abs().mean(1, keepdim=True)) + 0.01
    per_pixel = [
        (solved - mean) * share,
        *((cells[name] - solved) * (2 * share) for name in DEPTHS[1:]),
        *(cells[name] * (4 * share) for name in DIFFERENCES),
        *(cells[name] * (0.5 / contrast) for name in ("luma", "red", "blue")),
        cells["scatter"] * (2 * share),
        *(torch.log(cells[name].clamp(max=MOST_FRAMES) + 0.5) * 0.5 - 0.7 for name in ("close_count", "near_count")),
        cells["closeness"] * 2 - 1,
    ]
    per_cell = [
        (neighbours(mean, 3) - mean) * share,
        (neighbours(mean, 5) - mean) * (2 / wide),
        (torch.cat([low, high], 1) - mean) * share,
        torch.log(torch.cat([noise, noise / (count.clamp(max=MOST_FRAMES) + 1).sqrt(), wide], 1) / narrow) * 0.5 + 1,
        torch.log(local_mean(cells["scatter"].mean(1, keepdim=True)) / noise + 0.1),
        torch.log(contrast) + 3.5,
        traits[:, :, None, None] + torch.zeros_like(mean),
    ]
    return torch.cat(per_pixel + per_cell, 1).clamp(-6, 6), torch.cat([solved, alone, low, high, narrow, wide], 1)


class BurstNetwork(nn.Module):
    kind = "burst"

    def __init__(self, design: BurstDesign) -> None:
        super().__init__()
        self.design, width = design, design.widths[0]
        self.stem = nn.Conv2d(FEATURES, width, 1)
        self.body = UNet(design.widths, design.blocks)
        self.head = Head(width, CUES)

    def choose(self, features: Tensor, anchors: Tensor) -> Choice:
        solved, alone, low, high, narrow, wide = anchors.split(ANCHORS, 1)
        at = Anchors(bilinear=solved, nearest=alone, low=low, high=high, narrow=narrow, wide=wide)
        return self.head(self.body(self.stem(features)), features, at)

    def forward(self, planes: Tensor, traits: Tensor) -> Tensor:
        return from_cells(self.choose(*describe_burst(planes, traits)).result)

    def graph_inputs(self) -> tuple[dict[str, Tensor], dict[str, list[int]]]:
        """Inputs to trace the graph with, and their axes that may have any length."""
        return {"planes": torch.ones(1, len(PLANES), 48, 80), "traits": torch.ones(1, TRAIT_COUNT)}, {"planes": [2, 3]}

    def loss(self, features: Tensor, anchors: Tensor, truth: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
        """`scales` holds the solver's mean and root mean square errors, a tolerance, and 1 for a sensor of points."""
        typical, spread, tolerance, points = scales.split(1, 1)
        error = (self.choose(features, anchors).result - truth).abs()
        # Points cannot say where between them an edge lies, and the square of the error would reward mid-air.
        square = (((error / spread).square() * weight * (1 - 0.97 * points)).mean((1, 2, 3)) + 1e-4).sqrt().mean()
        wrongness = error / (error + tolerance + 0.02 * anchors[:, -1:])
        return ((0.5 * error / typical + (2 + 8 * points) * wrongness) * weight).mean() + 2.5 * square
