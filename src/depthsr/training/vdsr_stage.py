"""VDSR (Kim, Lee and Lee, CVPR 2016), which `depthsr bench` runs as a baseline, and how it is trained."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from depthsr.core.grid import resize_bicubic
from depthsr.scenes.corpus import CORPUS_SCENES, SCALE, corpus_truths
from depthsr.sensors import Sensor
from depthsr.sensors.generic import Kernel
from depthsr.training.batches import Supply
from depthsr.training.loop import TrainingStage

STEPS, RATE = 3_000, 1.5e-3
CROPS, CROP = 8, 48
MIDDLE, SPREAD = 128, 32  # of depth from 0 to 255


@dataclass(frozen=True)
class VdsrDesign:
    layers: int = 20
    width: int = 16  # the paper has 64, which costs 16 times as much to train


class Vdsr(nn.Module):
    """Plain 3×3 convolutions that predict what bicubic enlargement lacks."""

    kind, outputs = "baseline", ("depth",)

    def __init__(self, design: VdsrDesign) -> None:
        super().__init__()
        self.design, width = design, design.width
        self.first, self.residual = nn.Conv2d(1, width, 3, padding=1), nn.Conv2d(width, 1, 3, padding=1)
        self.body = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(design.layers - 2))
        for layer in self.body.children():  # near the identity, so that a signal gets through all of them
            assert isinstance(layer, nn.Conv2d) and layer.bias is not None
            layer.weight.data = nn.init.dirac_(torch.empty_like(layer.weight)) + 0.3 * layer.weight.data
            nn.init.zeros_(layer.bias)
        self.first.weight.data -= self.first.weight.data.mean((2, 3), keepdim=True)  # edges matter, and levels do not
        for parameter in self.residual.parameters():
            nn.init.zeros_(parameter)

    def forward(self, bicubic: Tensor) -> Tensor:
        with torch.autocast(bicubic.device.type, enabled=False):  # 8 bits are too few for depth itself
            hidden = self.first((bicubic - MIDDLE) / SPREAD).relu().contiguous(memory_format=torch.channels_last)
        for layer in self.body:
            hidden = layer(hidden).relu()
        return bicubic + self.residual(hidden).float() * SPREAD

    def example_inputs(self) -> dict[str, Tensor]:
        return {"bicubic": torch.ones(1, 1, 48, 80)}


def vdsr_stage(kernel: Kernel, supply: Supply, steps: int | None) -> TrainingStage:
    """On the scenes of the other learned baselines, reduced by `kernel`."""
    torch.manual_seed(supply.seed)
    network, steps, rng = Vdsr(VdsrDesign()), steps or STEPS, np.random.default_rng(supply.seed)
    pairs = [
        np.stack([resize_bicubic(Sensor(kernel).sample(truth, (len(truth) // SCALE,) * 2, rng), truth.shape), truth])
        for truth in corpus_truths(min(CORPUS_SCENES, steps), supply.seed)
    ]

    def loss(bicubic: Tensor, truth: Tensor) -> Tensor:
        return F.mse_loss(network(bicubic), truth) / SPREAD

    batch = partial(_batch, pairs, CROPS * supply.batch)
    return TrainingStage(network, batch, loss, supply, steps, RATE, {"model": "vdsr", "kernel": kernel})


def _batch(pairs: list[np.ndarray], count: int, step: int, rng: Generator) -> list[Tensor]:
    def crop() -> np.ndarray:
        pair = pairs[rng.integers(len(pairs))]
        top, left = rng.integers(pair.shape[1] - CROP + 1, size=2)
        return np.rot90(pair[:, top : top + CROP, left : left + CROP], int(rng.integers(4)), (1, 2))

    # Most of a depth map is flat, and teaches nothing.
    crops = [max((crop() for _ in range(3)), key=lambda x: np.abs(x[0] - x[1]).mean()) for _ in range(count)]
    return list(torch.from_numpy(np.stack(crops)).split(1, 1))
