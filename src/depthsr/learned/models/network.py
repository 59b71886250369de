"""The single-frame network: it proposes four surfaces at each pixel, and chooses between them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsr.learned.inputs import prepare
from depthsr.learned.models.bounds import bounded
from depthsr.learned.models.cells import PIXELS, dot, from_cells
from depthsr.learned.models.features import DRAFT_FEATURES, Anchors, cue_count, describe, feature_count, wrongness
from depthsr.learned.models.unet import Residual, UNet


@dataclass(frozen=True)
class Design:
    thorough: bool  # whether it sees the costlier colour features, and takes a second look at its own answer
    widths: tuple[int, ...]
    blocks: tuple[tuple[int, int], ...]


DESIGNS = {
    "learned": Design(True, (48, 64, 64), ((1, 1), (1, 1), (1, 0))),
    "fast": Design(False, (32, 32, 32), ((0, 1), (1, 0), (1, 0))),
}


class Choice(NamedTuple):
    surfaces: list[Tensor]
    shares: list[Tensor]
    result: Tensor


class Head(nn.Module):
    """The surfaces are the smooth one, the lowest and the highest nearby, and the nearest reading, each corrected."""

    def __init__(self, width: int, cues: int) -> None:
        super().__init__()
        self.cues = cues
        self.offsets = nn.Conv2d(width, 4 * PIXELS, 1)
        self.votes = nn.Conv2d(width, 3 * PIXELS, 1)
        self.gates = nn.Conv2d(width, 2 * cues, 1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, hidden: Tensor, features: Tensor, at: Anchors) -> Choice:
        # The cues bypass the network, which only says how far to trust each in each cell.
        cues = [features[:, n * PIXELS : (n + 1) * PIXELS].float() for n in range(self.cues)]
        gates = self.gates(hidden).float().split(1, 1)
        upward, shading = (dot(gates[n::2], cues) for n in (0, 1))
        offsets, votes = _per_pixel(self.offsets, hidden), _per_pixel(self.votes, hidden)
        narrow, wide = at.narrow / 4, at.wide / 4
        surfaces = [
            at.bilinear + narrow * (offsets[0] + shading),
            at.low + wide * offsets[1],
            at.high + wide * offsets[2],
            at.nearest + narrow * offsets[3],
        ]
        odds = [torch.exp((2 * vote - 1).clamp(-30, 30)) for vote in (votes[0] - upward, votes[1] + upward, votes[2])]
        smooth_share = 1 / (1 + odds[0] + odds[1] + odds[2])
        shares = [smooth_share, *(smooth_share * each for each in odds)]
        return Choice(surfaces, shares, dot(shares, surfaces))


def _per_pixel(layer: nn.Conv2d, hidden: Tensor) -> list[Tensor]:
    """The layer's output as separate images. Splitting the weights costs nothing, and splitting the output a copy."""
    assert layer.bias is not None
    parts = zip(layer.weight.split(PIXELS), layer.bias.split(PIXELS), strict=True)
    return [F.conv2d(hidden, weight, bias).float() for weight, bias in parts]


class Network(nn.Module):
    kind = "frame"

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, width = design, design.widths[0]
        self.stem = nn.Conv2d(feature_count(design.thorough), width, 1)
        nn.init.zeros_(self.stem.weight[:, -DRAFT_FEATURES:])  # until the second course, a draft is like any pass
        self.body = nn.ModuleList([UNet(design.widths, design.blocks)])
        self.head = Head(width, cue_count(design.thorough))
        if design.thorough:
            self.feedback = nn.Conv2d(PIXELS, width, 3, padding=1)
            self.body.append(Residual(width))

    def choices(self, features: Tensor, at: Anchors) -> list[Choice]:
        hidden = self.body[0](self.stem(features))
        first = self.head(hidden, features, at)
        if not self.design.thorough:
            return [first]
        disagreement = (first.result - at.nearest) * (3 / at.narrow)
        return [first, self.head(self.body[1](hidden + self.feedback(disagreement)), features, at)]

    def forward(
        self, depth: Tensor, samples: Tensor, guide: Tensor, rows: Tensor, columns: Tensor, traits: Tensor
    ) -> Tensor:
        """(N, H, W) depth from the arrays of `Prepared.window`."""
        features, at, readings = describe(depth, samples, guide, rows, columns, traits, self.design.thorough)
        return from_cells(bounded(self.choices(features, at)[-1].result, at, readings, traits, self.design.thorough))

    def graph_inputs(self) -> tuple[dict[str, Tensor], dict[str, list[int]]]:
        """Inputs to trace the graph with, and their axes that may have any length."""
        window = prepare(np.ones((12, 20), np.float32), (48, 80)).window(slice(0, 48), slice(0, 80))
        free_axes = {"depth": [2, 3], "samples": [2, 3], "guide": [1, 2], "rows": [0], "columns": [0]}
        return {name: torch.from_numpy(array) for name, array in window.items()}, free_axes

    def loss(
        self,
        features: Tensor,
        truth: Tensor,
        weight: Tensor,
        square_weight: Tensor,
        strictness: Tensor,
        *anchors: Tensor,
    ) -> Tensor:
        at = Anchors(*anchors)
        *drafts, final = self.choices(features, at)
        error = (final.result - truth).abs()
        # A softmax that has saturated passes no gradient through the error, but does through the likelihood.
        width = 0.08 * at.wide
        fits = [torch.exp(-((surface - truth).abs() / width).clamp(max=12)) for surface in final.surfaces]
        surprise = -torch.log(dot(final.shares, fits) + 1e-9) * width
        linear = error + 0.3 * (surprise + sum((draft.result - truth).abs() for draft in drafts))
        root_mean_square = ((error * error * square_weight).mean((1, 2, 3)) + 1e-4).sqrt().mean()
        return (linear * weight + wrongness(error, at) * strictness).mean() + root_mean_square
