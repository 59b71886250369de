"""What the single-frame networks learn from: a scene through one random sensor, with its photo and its truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize, resize_nearest
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes import Viewpoint, generate_room, generate_scene
from depthsr.scenes.viewpoints import SKY
from depthsr.sensors import Sensor
from depthsr.sensors.kinds import KINDS
from depthsr.sensors.optics import warp
from depthsr.sensors.stereo import Stereo
from depthsr.training.details import with_details
from depthsr.training.guides import random_guide

SIDE = 384
PER_SCENE = 5  # rendering a room costs more than many sensors' frames of it
HOPELESS = 0.45  # a frame with a greater share of wrong readings teaches nothing


@dataclass(frozen=True)
class Recipe:
    share: float
    scales: tuple[int, ...]  # equally likely
    absent: float = 0.12  # the chance that the photo is absent, and that it is misplaced
    misplaced: float = 0.15


RECIPES = {
    "stereo": Recipe(0.34, (1, 1, 1, 1, 1, 2, 2, 2, 4), absent=0.06, misplaced=0.03),
    "active-stereo": Recipe(0.08, (1, 1, 1, 2, 2, 4), misplaced=0.35),
    "structured-light": Recipe(0.1, (1, 1, 1, 2, 4, 4, 4), misplaced=0.45),
    "phone": Recipe(0.07, (4, 4, 4, 4, 4, 2, 1), misplaced=0.05),
    "tof": Recipe(0.04, (1, 2, 4, 4), misplaced=0.3),
    "zones": Recipe(0.02, (4,), absent=0.3),
    "lidar": Recipe(0.08, (1,), misplaced=0.5),
    "point": Recipe(0.24, (1, 1, 1, 2, 2, 4, 4, 4, 4, 4), absent=0.3, misplaced=0.08),
    "bicubic": Recipe(0.13, (4, 4, 4, 4, 4, 4, 2), absent=0.25, misplaced=0.04),
    "noisy": Recipe(0.12, (4, 4, 4, 4, 4, 4, 2, 1), absent=0.25, misplaced=0.15),
}
IDEAL = "point", "bicubic", "noisy"


@dataclass(frozen=True)
class Example:
    kind: str
    depth: np.ndarray  # 0 is missing
    confidence: np.ndarray
    guide: np.ndarray  # 1, 2 or 4 times as large, like the truth
    truth: np.ndarray  # 0 is unknown


def generated_examples(rng: Generator) -> list[Example]:
    """`PER_SCENE` examples of one room, or of flat layers, which are denser in outlines."""
    if rng.random() < 0.15:
        scene = generate_scene(rng, (SIDE, SIDE))
        return list(examples_of(Viewpoint.of_image(scene.depth, scene.color), rng, kinds=(*IDEAL, "phone")))
    return list(examples_of(generate_room(rng, (SIDE, SIDE)), rng))


def examples_of(view: Viewpoint, rng: Generator, kinds: tuple[str, ...] = tuple(RECIPES)) -> Iterator[Example]:
    shares = np.array([RECIPES[kind].share for kind in kinds])
    baseline, made = Stereo.random(rng, view).baseline, 0
    while made < PER_SCENE:
        kind = kinds[rng.choice(len(kinds), p=shares / shares.sum())]
        recipe = RECIPES[kind]
        scale = int(rng.choice(recipe.scales))
        if kind in IDEAL:
            truth, color = with_details(rng, *_varied(rng, view, kind), scale, 0.65 if kind == "point" else 0.12)
            depth = _ideal_frame(rng, truth, kind, SIDE // scale)
        else:
            side = int(rng.choice([32, 64, 128])) if kind == "zones" else SIDE
            device = KINDS[kind].random(rng, view)
            if isinstance(device, Stereo):
                device = replace(device, baseline=baseline)  # so that the right view is rendered once
            depth = device.capture(view, (side // scale,) * 2, rng)
            truth = resize_nearest(np.where(view.depth < SKY / 2, view.depth, np.float32(np.nan)), (side, side))
            color = resize(view.color, (side, side))
            if rng.random() < 0.5:
                depth, truth = _flattened(rng, depth, truth)
        wrong = np.abs(depth / resize_nearest(truth, depth.shape) - 1) > 0.1
        if (depth > 0).mean() > 0.003 and wrong.sum() < HOPELESS * (depth > 0).sum():
            depth, confidence = _delivered(rng, depth, truth)
            guide = random_guide(rng, color, recipe.absent, recipe.misplaced)
            yield Example(kind, depth, confidence, guide, np.nan_to_num(truth))
            made += 1


def _flattened(rng: Generator, *depths: np.ndarray) -> list[np.ndarray]:
    """The same scene from farther away, through a longer lens. Planes stay planes."""
    offset = np.float32(log_uniform(rng, 0.1, 2.5) / np.nanmedian(depths[-1][::4, ::4]))
    return [1 / (1 / depth + offset) for depth in depths]


def _varied(rng: Generator, view: Viewpoint, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Ideal sensors also stand for renderers, scans and data sets, whose values need not be metres."""
    depth, color, choice = view.depth, view.color, rng.random()
    sky, middle = depth > SKY / 2, float(np.median(depth[::4, ::4]))
    if kind == "point" and choice < 0.1:  # a renderer clips all that is behind some distance
        sky = depth > np.percentile(depth, rng.uniform(20, 90))
        color = np.where(sky[..., None], color // 8 + rng.integers(0, 224, 3, np.uint8), color)
    far = middle * (log_uniform(rng, 1e2, 1e11) if kind == "point" and rng.random() < 0.6 else log_uniform(rng, 3, 12))
    depth = np.where(sky, np.float32(max(far, 1.2 * depth[~sky].max())), depth)
    if choice > (0.75 if kind == "point" else 0.4):  # disparity, or grey levels
        inverse = 1 / depth
        depth = (inverse - inverse.min()) / (np.ptp(inverse) + 1e-9) + np.float32(log_uniform(rng, 0.04, 0.6))
    elif choice > 0.3 and rng.random() < 0.4:
        depth = _flattened(rng, depth)[0]
    if kind != "point" and rng.random() < 0.25:  # a scan's outlines are a little ragged
        depth = warp(depth, rng, log_uniform(rng, 2, 10), rng.uniform(0.2, 0.6))
    if kind != "point" and rng.random() < 0.15:  # and its own shadows are filled from the nearest pixel
        depth = fill_nearest(
            Sensor(shadow=log_uniform(rng, 5, 30), edge_dropout=rng.uniform(0, 0.4)).measure(depth, rng)
        )
    turns = int(rng.integers(4))
    return np.ascontiguousarray(np.rot90(depth, turns)), np.ascontiguousarray(np.rot90(color, turns))


def _ideal_frame(rng: Generator, truth: np.ndarray, kind: str, side: int) -> np.ndarray:
    usual = float(np.percentile(truth[::4, ::4], 40))

    def sometimes(chance: float, low: float, high: float) -> float:
        return log_uniform(rng, low, high) if rng.random() < chance else 0.0

    if kind == "bicubic":
        sensor = Sensor("bicubic" if rng.random() < 0.8 else "area")
    elif kind == "noisy":
        sensor = Sensor(
            "area",
            sometimes(0.15, 0.1, 0.5),
            usual * log_uniform(rng, 0.002, 0.045),
            outliers=sometimes(0.1, 0.002, 0.03),
        )
    else:
        sensor = Sensor("point", step=usual * sometimes(0.1, 0.001, 0.01))
    depth = sensor.capture(truth, (side, side), rng)
    if kind == "point":
        # Noise that is even, or that grows with depth up to a percent or two.
        level = sometimes(0.6, 0.0001, 0.012) * np.minimum((depth / usual).clip(1e-30) ** rng.choice([-1, 0, 1]), 4)
        depth = depth * (1 + level * (depth < 50 * usual) * rng.standard_normal(depth.shape, np.float32))
        if rng.random() < 0.2:  # the shadows of a projector on either side
            way, inverse = np.s_[:, :: rng.choice([-1, 1])], 1 / resize_nearest(truth, depth.shape)
            at = np.arange(side) + inverse[way] / (np.ptp(inverse) + 1e-9) * log_uniform(rng, 4, 25)
            depth[(at < np.maximum.accumulate(at, axis=1) - 0.5)[way]] = np.nan
        elif side == SIDE and rng.random() < 0.3:  # scattered points
            depth[rng.random(depth.shape) > log_uniform(rng, 0.005, 0.2)] = np.nan
    return np.maximum(depth, 1e-3 * truth.min(), dtype=np.float32)


def _delivered(rng: Generator, depth: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With more holes, whole millimetres, and a confidence that follows the real errors loosely."""
    scale = len(truth) / len(depth)
    if rng.random() < 0.2:
        holed = np.where(
            smooth_noise(rng, depth.shape, log_uniform(rng, 1, 60 / scale)) > rng.uniform(0.8, 2), np.nan, depth
        )
        depth = holed if (holed > 0).any() else depth
    if rng.random() < 0.6:
        millimetre = np.float32(np.nanpercentile(depth, 20) / log_uniform(rng, 500, 3000))
        depth = np.rint(depth / millimetre).clip(1) * millimetre
    confidence = np.ones_like(depth)
    if rng.random() < 0.1:
        doubtful = smooth_noise(rng, depth.shape, log_uniform(rng, 1, 8)) > rng.uniform(0.7, 2)
        depth = depth * np.exp(doubtful * smooth_noise(rng, depth.shape, 1) * np.float32(log_uniform(rng, 0.002, 0.1)))
        wrong = (doubtful | (np.abs(depth / resize_nearest(truth, depth.shape) - 1) > 0.03)).astype(np.float32)
        confidence = 1 - np.maximum(doubtful, cv2.GaussianBlur(wrong, (0, 0), 1.5) > 0.4) * np.float32(
            rng.uniform(0.4, 0.95)
        )
    return np.nan_to_num(depth), (confidence * (depth > 0)).astype(np.float32)
