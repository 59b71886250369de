"""How the fusion network is trained: on bursts that have been through the real alignment and solver."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.learned.models import weights
from depthsr.learned.models.burst_network import BurstDesign, BurstNetwork, describe_burst
from depthsr.learned.models.cells import pixel_unshuffle
from depthsr.learned.models.features import STEP
from depthsr.learned.refinement import collect, enlarge_alone
from depthsr.photogeometric.reconstruction import POINT_BLUR, Reconstruction
from depthsr.photogeometric.settings import Photogeometric
from depthsr.sensors.optics import warp
from depthsr.training.batches import SlidingPool, Supply
from depthsr.training.burst_examples import SIDE, random_burst
from depthsr.training.crops import Targets, pixel_weights
from depthsr.training.loop import TrainingStage
from depthsr.training.losses import LossWeights, prediction_loss

FROM_SCRATCH, FURTHER = (14_000, 2e-3), (4_500, 6e-4)  # steps, and the learning rate
BURSTS, NEW_PER_STEP = 260, 0.03
CROPS, CROP = 10, 80
# Many samples place an edge well enough for its square error to count, and the single frame wins a tie.
WEIGHTS = LossWeights(
    least_error=0.003, square=5.0, flying=3.0, far_flying=0.15, blurred_flying=2.4, normals=0.5, ties=(0, 0.15, 0.02)
)


class BurstExample(NamedTuple):
    planes: np.ndarray
    descriptor: np.ndarray
    targets: np.ndarray  # the true inverse depth, and each pixel's weight
    numbers: np.ndarray  # the solver's unit and level, and 1 if readings are blurred


def burst_stage(supply: Supply, steps: int | None, start: Path | None = None) -> TrainingStage:
    torch.manual_seed(supply.seed)
    network = weights.load_as(BurstNetwork, BurstDesign, start) if start else BurstNetwork(BurstDesign())
    usual_steps, rate = FURTHER if start else FROM_SCRATCH
    steps = steps or usual_steps
    pool = SlidingPool(burst_examples, supply, min(BURSTS, 2 + steps // 10), NEW_PER_STEP)

    def loss(planes: Tensor, descriptor: Tensor, targets: Tensor, numbers: Tensor) -> Tensor:
        with torch.autocast(planes.device.type, enabled=False):
            features, anchors = describe_burst(planes, descriptor)
        prediction = network.predict(features.contiguous(memory_format=torch.channels_last), anchors)
        unit, level, blurred = numbers[..., None, None].split(1, 1)
        truth, weight = (pixel_unshuffle(plane[..., None]) for plane in targets.unbind(1))
        inverse = [1 / torch.maximum(depth * unit + level, 0.1 / truth) for depth in prediction.candidates]
        return prediction_loss(
            prediction._replace(candidates=inverse), inverse[-1], Targets(truth, weight, blurred), WEIGHTS
        )

    identity = {"model": "fusion", "start": start and weights.training_record(start, BurstNetwork.kind)}
    return TrainingStage(network, partial(_batch, pool, supply.batch), loss, supply, steps, rate, identity)


def _batch(pool: SlidingPool[BurstExample], multiple: int, step: int, rng: Generator) -> list[Tensor]:
    crops = (_busy_crop(pool.draw(step, rng), rng) for _ in range(CROPS * multiple))
    return [torch.from_numpy(np.stack(parts)) for parts in zip(*crops, strict=True)]


def burst_examples(rng: Generator) -> list[BurstExample]:
    truth, burst = random_burst(rng)
    reconstruction = Reconstruction(burst, (SIDE, SIDE), Photogeometric.for_network(), lambda: None)
    reconstruction.solve()
    # The smaller single-frame network serves, so that this one learns to judge its work and not to rely on it.
    planes, descriptor = collect(reconstruction, _spoiled(rng, enlarge_alone(reconstruction, "fast")))
    inverse, weight = pixel_weights(truth, burst.depths[burst.reference])
    targets = np.stack([inverse, weight * np.where(reconstruction.seen(), np.float32(1), np.float32(0.2))])
    numbers = np.array([reconstruction.unit, reconstruction.level, reconstruction.blur >= POINT_BLUR], np.float32)
    return [BurstExample(planes, descriptor, targets, numbers)]


def _spoiled(rng: Generator, depth: np.ndarray) -> np.ndarray:
    """A real sensor is stranger to the single-frame network than a generated one, so its surfaces and edges stray."""
    if rng.random() < 0.4:
        return depth
    waves = smooth_noise(rng, depth.shape, log_uniform(rng, 4, 40)) + np.float32(rng.normal())
    strayed = warp(depth, rng, log_uniform(rng, 6, 30), rng.uniform(0, 1))
    return strayed * (1 + waves * np.float32(log_uniform(rng, 0.0005, 0.004)))


def _busy_crop(example: BurstExample, rng: Generator) -> BurstExample:
    """Usually the one of three with the most steps, since there is little to learn between them."""
    crops = [_crop(example, rng) for _ in range(3 if rng.random() < 0.7 else 1)]
    return max(crops, key=lambda crop: _step_count(crop.targets[0, ::2, ::2]))


def _step_count(inverse: np.ndarray) -> int:
    return int(np.count_nonzero(np.abs(inverse[1:, 1:] / inverse[:-1, :-1] - 1) > STEP))


def _crop(example: BurstExample, rng: Generator) -> BurstExample:
    """In any of the eight turns and mirrorings."""
    (top, left), turns, mirror = (
        rng.integers(SIDE - CROP + 1, size=2) // 4 * 4,
        int(rng.integers(4)),
        rng.choice([-1, 1]),
    )
    planes, targets = (
        np.rot90(stack[:, top : top + CROP, left : left + CROP][..., ::mirror], turns, (1, 2))
        for stack in (example.planes, example.targets)
    )
    return example._replace(planes=planes, targets=targets)
