"""Training examples for the single-frame networks."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize, resize_nearest
from depthsr.core.randomness import displace, log_uniform, smooth_noise
from depthsr.learned.enlarging import last_pass
from depthsr.learned.inputs import prepare, stages
from depthsr.learned.models.cells import to_cells
from depthsr.learned.models.features import Anchors, describe, wrongness
from depthsr.learned.models.network import Network
from depthsr.learned.models.weights import as_graph
from depthsr.scenes import Scene, generate_scene
from depthsr.sensors import Sensor
from depthsr.training.degradations import (
    as_matched,
    as_phone_sees,
    phone_sensor,
    random_guide,
    random_scale,
    random_sensor,
)

SIDE = 320
SCENES_IN_USE = 200
EXAMPLES_PER_SCENE = 6
TWO_PASS_SIDES = (24, 32, 40, 40, 40, 40, 44, 48)  # multiples of 4, so that a draft is a whole number of U-Net cells
SceneSource = Callable[[Generator], Scene]


def generated_scene(rng: Generator) -> Scene:
    return generate_scene(rng, (SIDE, SIDE))


class FrameExamples:
    """`advanced` adds phones, and drafts: first passes of a large scale, which should blend an edge in doubt."""

    def __init__(self, seed: int, network: Network, source: SceneSource, advanced: bool) -> None:
        self.seed, self.network, self.advanced = seed, network, advanced
        self.scene = lru_cache(2 * SCENES_IN_USE)(lambda number: source(np.random.default_rng([seed, 0, number])))

    def __call__(self, number: int) -> list[Tensor]:
        """The arguments of `Network.loss` for one whole frame, as (channels, rows, columns) of cells."""
        rng = np.random.default_rng([self.seed, 1, number])
        picks = number // EXAMPLES_PER_SCENE + rng.integers(SCENES_IN_USE, size=4 if rng.random() < 0.15 else 1)
        truth, known, color = varied(rng, _mosaic([self.scene(int(pick)) for pick in picks]))
        large = self.advanced and rng.random() < 0.3
        side = int(rng.choice(TWO_PASS_SIDES)) if large else round(SIDE / random_scale(rng))
        scale, span = SIDE / side, float(np.ptp(truth))
        draft = large and rng.random() < 0.55
        phone = self.advanced and scale > 2 and rng.random() < (0.25 if large else 0.04)
        sensor = phone_sensor(rng, span) if phone else random_sensor(rng, scale, span)
        if rng.random() < (0.75 if sensor.ragged or phone else 0.06):
            truth, known, color = _zoomed(rng, truth, known, color)
        if sensor.ragged and scale > 1 and rng.random() < 0.45:
            truth = as_matched(rng, truth)
        guide = random_guide(rng, color, scale)
        if rng.random() < 0.015:
            truth, sensor, guide, phone = _blocks(rng, side), Sensor("point", ragged=1e-6), None, False
        values = sensor.capture(as_phone_sees(rng, truth, scale) if phone else truth, (side, side), rng)
        confidence = None
        values[0, 0] = truth[0, 0] if np.isnan(values).all() else values[0, 0]
        if rng.random() < 0.06:
            values, confidence = _doubted(rng, values, span)
        # Users pass disparity without saying so, so the network must not rely on which way is near.
        sign = 1 if rng.random() < (0.85 if sensor.ragged or phone else 0.5) else -1

        if draft:
            frame = prepare(sign * values, stages(values.shape, truth.shape)[0], guide, confidence, last=False)
            truth, known = resize(truth, frame.shape), resize_nearest(known, frame.shape)
        else:  # a later pass learns from what the network itself makes of the earlier ones
            frame = last_pass(as_graph(self.network), sign * values, truth.shape, guide, confidence)
        inputs = frame.window(slice(0, len(truth)), slice(0, len(truth)))
        tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
        features, anchors, _ = describe(**tensors, thorough=self.network.design.thorough)
        counted = known.astype(np.float32)
        if sensor.missing < 0.5 and sensor.line_spacing == 1:
            # Holes hold large errors, and are seldom shown.
            counted[resize_nearest(np.isnan(values), truth.shape)] *= 0.3
        target, counts = to_cells(
            torch.from_numpy(np.dstack([(sign * truth - frame.offset) / frame.unit, counted]))[None]
        )[0]
        at = Anchors(*(part[0] for part in anchors))
        priorities = (0.5, 1.5, 0.0) if draft else self._priorities(sensor, phone, guide is not None)
        return [features[0].bfloat16(), target, *_weights(at, target, counts, *priorities), *at]

    def _priorities(self, sensor: Sensor, phone: bool, guided: bool) -> tuple[float, float, float]:
        """Of the absolute error, the squared error and `wrongness`."""
        if sensor.ragged or phone:  # a pixel in mid-air is an obstacle, so hedging between two surfaces earns nothing
            return 1.0, 0.0, 1.6
        if sensor.kernel == "point":
            return 1.0, 1.4 if self.advanced and guided else 1.1, 0.25
        return 1.0, 0.45, 0.6


def _weights(
    at: Anchors, target: Tensor, counts: Tensor, absolute: float, hedging: float, strictness: float
) -> tuple[Tensor, Tensor, Tensor]:
    """For the absolute error, the squared error and `wrongness`.

    Each counts against that of bilinear enlargement, so that easy and hard sensors matter alike.
    """
    error = (at.bilinear - target).abs()
    mean, square = (error * counts).mean() + 1e-3, (error * error * counts).mean() + 1e-4
    wrong = (wrongness(error, at) * counts).mean() + 0.01
    # Small steps and smooth surfaces show in a point cloud as much as large steps do.
    emphasis = 0.7 + 0.6 * at.wide.mean() / (at.wide + at.wide.mean() * 0.5)
    return counts * emphasis * absolute / mean, counts * hedging**2 / square, counts * strictness / wrong


def _mosaic(scenes: list[Scene]) -> Scene:
    """One scene as it is, or four at half size: the fine detail that the first pass of a large scale meets."""
    if len(scenes) == 1:
        return scenes[0]
    depths = [scene.depth[::2, ::2] / np.nanmedian(scene.depth) for scene in scenes]
    colors = [cv2.resize(scene.color, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for scene in scenes]
    return Scene(*(np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])]) for parts in (depths, colors)))


def varied(rng: Generator, scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scene turned and mirrored, with depth as a reference scan would have it; and where that is known."""
    turns, mirror = int(rng.integers(4)), int(rng.choice([-1, 1]))
    depth, color = (np.ascontiguousarray(np.rot90(a, turns)[:, ::mirror]) for a in (scene.depth, scene.color))
    if rng.random() < 0.5:  # planes are linear in inverse depth
        depth = np.nanmax(depth) * (1.3 - np.nanmin(depth) / depth)
    if rng.random() < 0.3:
        grain, size = log_uniform(rng, 2, 10), rng.uniform(0.2, 0.7)
        down, right = (smooth_noise(rng, depth.shape, grain) * size for _ in range(2))
        depth = displace(depth, down, right, cv2.INTER_NEAREST)
    known = ~np.isnan(depth)
    if rng.random() < 0.15:  # many cameras fill their own shadows, which fattens what is near
        scan = Sensor(shadow=log_uniform(rng, 5, 40), edge_dropout=rng.uniform(0, 0.4))
        depth = scan.measure(fill_nearest(depth), rng)
        known &= ~np.isnan(depth)
    return fill_nearest(depth), known, color


def _zoomed(
    rng: Generator, depth: np.ndarray, known: np.ndarray, color: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A closer, plainer view with a softer photo, as a depth camera has of a room."""
    side = round(SIDE / rng.uniform(1.5, 3))
    part = tuple(slice(start, start + side) for start in rng.integers(SIDE - side, size=2))
    blocky, soft = resize_nearest(depth[part], depth.shape), resize(depth[part], depth.shape, cv2.INTER_LINEAR)
    rounded = cv2.medianBlur(cv2.medianBlur(blocky, 5), 5)
    on_surface = np.abs(soft - rounded) < 0.003 * np.ptp(depth)
    return (
        np.where(on_surface, soft, rounded),
        resize_nearest(known[part], depth.shape),
        resize(color[part], depth.shape),
    )


def _blocks(rng: Generator, side: int) -> np.ndarray:
    """Flat rectangles on the small grid, as in rendered and synthetic depth."""
    small = np.ones((side, side), np.float32)
    for _ in range(30):
        (top, left), (height, width) = rng.integers(0, side, 2), rng.integers(2, side // 2, 2)
        small[top : top + height, left : left + width] = rng.uniform(1, 3)
    return resize_nearest(small, (SIDE, SIDE))


def _doubted(rng: Generator, values: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Readings that are worse where a confidence map says so."""
    field = smooth_noise(rng, values.shape, log_uniform(rng, 1, 8)) + rng.uniform(0.7, 2)
    confidence = (np.ceil(field * 2) / 2 if rng.random() < 0.5 else field).clip(0.05, 1)
    errors = smooth_noise(rng, values.shape, log_uniform(rng, 0.5, 3)) * span * log_uniform(rng, 0.02, 0.25)
    return values + (1 - confidence) ** 2 * errors, confidence
