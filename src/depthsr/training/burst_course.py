"""What the fusion network learns from: generated scenes, seen in bursts, and put through the real solver."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from depthsr.bursts import simulate_burst
from depthsr.core.randomness import displace, log_uniform, smooth_noise
from depthsr.learned.models.burst_network import BurstDesign, BurstNetwork, describe_burst
from depthsr.learned.models.cells import CELL
from depthsr.learned.refinement import collect, enlarge_alone
from depthsr.motion.alignment import Burst
from depthsr.photogeometric.reconstruction import POINT_BLUR, Reconstruction
from depthsr.photogeometric.settings import Photogeometric
from depthsr.scenes import generate_scene
from depthsr.sensors import Sensor
from depthsr.training.crops import Crops
from depthsr.training.degradations import random_guide, random_scale, random_sensor
from depthsr.training.examples import varied
from depthsr.training.loop import Course

SIDE = 240
STEPS = 10_000
RATE = 2e-3


def fusion_course(seed: int, steps: int | None) -> Course:
    steps = steps or STEPS
    torch.manual_seed(seed)
    crops = Crops(partial(burst_example, seed), seed, 12, 20, in_use=min(steps, 600), new_per_step=0.04)
    return Course(BurstNetwork(BurstDesign()), crops, steps, RATE, {"model": "fusion", "seed": seed})


def burst_example(seed: int, number: int) -> list[Tensor]:
    """The arguments of `BurstNetwork.loss` for one whole burst, as (channels, rows, columns) of cells."""
    rng = np.random.default_rng([seed, 3, number])
    truth, known, color = varied(rng, generate_scene(rng, (SIDE, SIDE)))
    truth, burst = _random_burst(rng, truth, color)
    reconstruction = Reconstruction(burst, truth.shape, Photogeometric.for_network(), lambda: None)
    reconstruction.solve()
    # Both single-frame models serve, so that this network learns to judge their work and not to rely on one's habits.
    alone = enlarge_alone(reconstruction, "fast" if rng.random() < 0.1 else "learned")
    planes, traits = collect(
        reconstruction, alone, reconstruction.coloring.sketch() if reconstruction.coloring else None
    )
    features, anchors = describe_burst(torch.from_numpy(planes)[None], torch.from_numpy(traits)[None])

    truth = (truth - reconstruction.level) / reconstruction.unit
    weight = known * np.where(reconstruction.seen(), np.float32(1), np.float32(0.1))
    error, tolerance = np.abs(planes[0] - truth), 0.006 * float(np.ptp(truth))
    typical, spread = np.mean(error * weight) + 0.2 * tolerance, np.sqrt(np.mean(error**2 * weight)) + 2 * tolerance
    scales = torch.tensor([typical, spread, tolerance, float(reconstruction.blur < POINT_BLUR)], dtype=torch.float32)
    per_pixel = (F.pixel_unshuffle(torch.from_numpy(plane)[None].float(), CELL) for plane in (truth, weight))
    return [features[0].bfloat16(), anchors[0], *per_pixel, scales[:, None, None].expand(-1, *anchors.shape[2:])]


def _random_burst(rng: Generator, truth: np.ndarray, color: np.ndarray) -> tuple[np.ndarray, Burst]:
    """A burst, and the truth as its reference frame saw it."""
    side = round(SIDE / (4 if rng.random() < 0.4 else 5 if rng.random() < 0.3 else random_scale(rng)))
    scale, small = SIDE / side, (side, side)
    sensor = _random_sensor(rng, scale, float(np.ptp(truth)))
    large_color = rng.random() < (0.7 if sensor.ragged else 0.2)
    photo = random_guide(rng, color, scale) if large_color or rng.random() < 0.4 else color
    frames = int(rng.integers(20, 36)) if rng.random() < 0.5 else round(log_uniform(rng, 2, 20))
    depths, colors = simulate_burst(
        truth,
        color if photo is None else photo,
        small,
        rng,
        frames=frames if scale >= 2 else min(frames, 8),
        sensor=sensor,
        shake=log_uniform(rng, 0.05, 1) if rng.random() < (0.4 if sensor.ragged else 0.1) else 1.5,
        parallax=rng.uniform(0.3, 4) * min(1, 4 / scale) if rng.random() < 0.45 else 0,
        sway=log_uniform(rng, 0.2, 3) if rng.random() < (0.5 if sensor.ragged else 0.1) else 0,
        color_shape=truth.shape if large_color else None,
    )
    if sensor.ragged and rng.random() < 0.6:  # outlines that waver, as hair and leaves do: the reference's are wanted
        grain, size = log_uniform(rng, 2, 12), sensor.ragged * scale
        down, right = (smooth_noise(rng, truth.shape, grain) * size for _ in range(2))
        truth = displace(truth, down, right, cv2.INTER_NEAREST)
        depths[0] = replace(sensor, ragged=0).capture(truth, small, rng)
    depths[0][0, 0] = truth[0, 0] if np.isnan(depths[0]).all() else depths[0][0, 0]
    return truth, Burst(np.array(depths), None if photo is None else colors, reference=0)


def _random_sensor(rng: Generator, scale: float, span: float) -> Sensor:
    """People take bursts with the sensors that need them: noisy ones and rough ones."""
    kind = rng.random()
    if kind < 0.55:
        faults = {name: log_uniform(rng, 0.005, 0.05) for name in ("outliers", "missing") if rng.random() < 0.25}
        return Sensor("area", rng.uniform(0.05, 0.45), span * log_uniform(rng, 0.006, 0.035), **faults)  # type: ignore[arg-type]
    while not (sensor := random_sensor(rng, scale, span)).ragged and kind < 0.85:
        pass
    return sensor
