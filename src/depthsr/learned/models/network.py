"""The single-frame network. It never draws depth: it weighs readings into smooth layers, and picks one per pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from depthsr.learned.models.cells import PIXELS, bilinear, dilate, dot, erode, neighbours, pixel_shuffle, squash, total
from depthsr.learned.models.features import RESOLUTION, STEP, Anchors, Inputs, describe, feature_count, sample
from depthsr.learned.models.picks import Prediction, pick
from depthsr.learned.models.unet import Readout, Residual, UNet
from depthsr.learned.weights_file import FRAME_INPUTS, FRAME_OUTPUTS

LOGIT_GAIN = 3.0  # sharp choices need large logits, which small weights reach sooner this way
LARGEST_RATIO = 4.0  # between cells that are interpolated


@dataclass(frozen=True)
class Design:
    widths: tuple[int, ...]
    blocks: tuple[tuple[int, int], ...]
    windows: tuple[int, ...]  # in cells, over which depth is regressed on colour
    dilations: tuple[int, ...]  # of the smoothing steps
    detailed: bool  # more features, and one more block that sees the smoothed surface


DESIGNS = {
    "learned": Design((48, 64, 96, 96), ((1, 1), (1, 1), (1, 1), (1, 1)), (3, 7), (1, 2, 4, 2, 1), True),
    "fast": Design((32, 32, 48, 48), ((0, 1), (1, 0), (1, 1), (1, 0)), (5,), (4, 2, 1), False),
}


class Network(nn.Module):
    kind, outputs = "frame", FRAME_OUTPUTS

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, width, steps, cues = design, design.widths[0], len(design.dilations), len(design.windows) + 1
        self.stem = nn.Conv2d(feature_count(design.windows, design.detailed), width, 1)
        self.body = UNet(design.widths, design.blocks, width - 16)
        if design.detailed:
            self.feedback, self.last = nn.Conv2d(11, width, 1), Residual(width, width - 16)

        def logits(*starts: Sequence[float]) -> Readout:
            return Readout(width, starts, LOGIT_GAIN)

        self.choice = logits([1.0] + [0.0] * 12, [0.0, 3.0] + [0.0] * steps)
        self.kernels = logits(*[[0.0] * 4 + [2.0] + [0.0] * 4] * steps)
        self.layers = logits([0.0] * 15, [0.0] * 15, [-4.5, 4.5, 0, 0, 0, 0, 0, 1.5, 0, -2, -1, -1])
        self.picks = logits([0.0] * PIXELS, [1.0] * PIXELS, [-1.5] * PIXELS, [2.0, 0.6] + [0.0] * (cues + 2))
        self.residual = Readout(width, [[0.0] * PIXELS])
        self.confidence = logits([2.0] * PIXELS, [0.0, 0.0])

    def example_inputs(self) -> dict[str, Tensor]:
        depth, guide = torch.ones(1, 1, 41, 45), torch.ones(1, 82, 90, 3, dtype=torch.uint8)
        return dict(zip(FRAME_INPUTS, (depth, depth.clone(), guide), strict=True))

    def describe(self, inputs: Inputs) -> tuple[Tensor, Anchors]:
        return describe(inputs, self.design.windows, self.design.detailed)

    def predict(self, features: Tensor, at: Anchors) -> Prediction:
        hidden = self.body(self.stem(features))
        field = self._smooth(hidden, at)
        level = field.log()
        steps = neighbours(level) - level
        if self.design.detailed:
            change = level - at.level
            seen = torch.cat([squash(steps, 0.3 * at.span), squash(change, 3 * at.noise), squash(change, STEP)], 1)
            hidden = self.last(hidden + self.feedback((seen * 2).contiguous(memory_format=torch.channels_last)))

        far_logits, near_logits, controls = self.layers(hidden)
        far_lean, near_lean, *moves, lift, own_stop, layer_stop, sharpness, reach, rim = controls.split(1, 1)
        options, span = torch.cat([steps, at.extremes - level], 1), at.span.clamp(max=1)
        heights = (options * (1.5 / at.span)).tanh().detach()
        far = field * _layer(options, far_logits + far_lean * heights, moves[0], moves[1] * span)
        near = field * _layer(options, near_logits + near_lean * heights, moves[2], moves[3] * span)
        smooth = _enlarge(field * (1 + (lift * at.noise).clamp(-0.5, 0.5)), at.span * _exp(own_stop))
        stop = at.span * _exp(layer_stop)

        # Finer relief than a cell's comes from the readings, and from the network.
        detail, (residual,) = (at.interpolated / smooth).clamp(max=2) - 1, self.residual(hidden)
        surface = smooth * (1 + detail * sharpness.sigmoid() + residual * (span * reach.sigmoid())).clamp(min=0.1)
        rounded = (1 + residual * (span.clamp(max=2 * STEP) * rim.sigmoid())).clamp(min=0.1)

        # The cues bypass the body, which only says how far to trust each in each cell.
        side, flat, keep, controls = self.picks(hidden)
        *trust, flat_trust, keep_apart, keep_near = controls.split(1, 1)
        gap = (near - far).abs() + RESOLUTION * field
        height = ((at.interpolated - (near + far) / 2) * (2 / gap)).clamp(-1.5, 1.5).detach()
        apart = (detail * (3 / span)).tanh().detach()
        side, distance = side + dot(trust, [height, *at.cues]), apart.abs()
        margin = (side.abs() * 0.4).tanh().detach()
        logits = [side, flat + flat_trust * margin, keep + keep_apart * distance + keep_near * apart]

        confidence, controls = self.confidence(hidden)
        confidence = confidence + dot(controls.split(1, 1), [margin, distance])
        layers = (_enlarge(layer, stop) * rounded for layer in (far, near))
        return Prediction([*layers, surface, at.readings], logits, confidence)

    def _smooth(self, hidden: Tensor, at: Anchors) -> Tensor:
        """Choose a value for each cell, then spread values along learned affinities (CSPN: Cheng et al., 2018)."""
        logits, controls = self.choice(hidden)
        lean, loyalty, *stops = controls.split(1, 1)
        options = torch.cat([at.level, at.extremes, at.guesses], 1) - at.level
        heights = (options * (1.5 / at.span)).tanh()
        odds = _exp(logits + lean * heights - loyalty * heights.abs())
        field, span = (at.level + total(options * odds) / total(odds)).exp(), at.span.clamp(max=0.5)
        for dilation, kernel, stop in zip(self.design.dilations, self.kernels(hidden), stops, strict=True):
            steps = (neighbours(field, dilation) / field - 1).clamp(max=LARGEST_RATIO)
            away = steps.detach() * (_exp(stop) / span)
            weights = _exp(kernel) / (1 + away * away)
            field = field * (1 + total(steps * weights) / total(weights)).clamp(min=1 / LARGEST_RATIO)
        return field

    def forward(self, depth: Tensor, confidence: Tensor, guide: Tensor) -> tuple[Tensor, Tensor]:
        """The arguments of `sample`, to (N, 1, H, W) depth and its confidence."""
        features, at = self.describe(sample(depth, confidence, guide))
        prediction = self.predict(features, at)
        # No overshoot: nothing is nearer or farther than all the readings around it.
        low = torch.minimum(erode(at.extremes[:, 4:5], 9), at.guesses.amin(1, keepdim=True)).exp()
        high = torch.maximum(dilate(at.extremes[:, 5:], 9), at.guesses.amax(1, keepdim=True)).exp()
        result = 1 / torch.minimum(torch.maximum(pick(prediction), low), high)
        height, width = guide.shape[1:3]
        assert prediction.confidence is not None
        result, sure = (pixel_shuffle(cells) for cells in (result, prediction.confidence.sigmoid()))
        return result[:, :, :height, :width], sure[:, :, :height, :width]


def _exp(logits: Tensor) -> Tensor:
    return logits.clamp(-30, 30).exp()


def softmax(logits: Tensor) -> Tensor:
    odds = _exp(logits)
    return odds / total(odds)


def mean_and_spread(options: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of the options under a softmax, and their mean distance from it."""
    odds = _exp(logits)
    mass = total(odds)
    mean = total(options * odds) / mass
    return mean, total((options - mean).abs() * odds) / mass


def _layer(options: Tensor, logits: Tensor, shift: Tensor, nudge: Tensor) -> Tensor:
    """A ratio: a mean of the options, which may be moved by about their spread, to undo a sensor's blur."""
    mean, spread = mean_and_spread(options, logits)
    return (mean + (0.6 * shift * spread.clamp(max=0.5) + 0.03 * nudge).clamp(-2, 2)).exp()


def _enlarge(values: Tensor, stop: Tensor) -> Tensor:
    """Bilinear between cells, except across a step that is well over `stop`."""
    steps = (neighbours(values) / values - 1).clamp(max=LARGEST_RATIO)
    away = (steps / stop).clamp(-100, 100).square()
    return bilinear(values + values * steps / (1 + away * away))
