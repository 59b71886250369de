"""What generated rooms hold too little of, drawn over a view: soft relief, thin things and paint."""

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.randomness import log_uniform, smooth_noise


def with_details(
    rng: Generator, depth: np.ndarray, color: np.ndarray, scale: int, chance: float
) -> tuple[np.ndarray, np.ndarray]:
    """`scale` is the pixels per reading, and `chance` is that of relief."""
    if rng.random() < chance:
        depth = depth * _relief(rng, depth.shape, scale)
        color = _painted(rng, color) if rng.random() < 0.6 else color
    return _with_thin_things(rng, depth, color, scale) if rng.random() < chance / 2 else (depth, color)


def _waves(rng: Generator, shape: tuple[int, ...], length: float, bending: float) -> np.ndarray:
    (rows, columns), angle = np.indices(shape, np.float32), rng.choice([0, np.pi / 2, *rng.uniform(0, np.pi, 4)])
    across = (rows * np.cos(angle) + columns * np.sin(angle)) * (2 * np.pi / length)
    return np.sin(across + smooth_noise(rng, across.shape, 3 * length) * bending * rng.random() ** 2)


def _relief(rng: Generator, shape: tuple[int, ...], scale: int) -> np.ndarray:
    """Folds or bumps that the photo does not show, as a factor of depth. They resemble a sensor's waves."""
    length = scale * log_uniform(rng, 7, 32)
    folds = _waves(rng, shape, length, 2)
    heights = folds if rng.random() < 0.75 else smooth_noise(rng, folds.shape, length / 2)
    where = (smooth_noise(rng, folds.shape, shape[0] / 3) + 1).clip(0, 1)
    return np.exp(heights * where * log_uniform(rng, 0.005, 0.09)).astype(np.float32)


def _painted(rng: Generator, color: np.ndarray) -> np.ndarray:
    """Hard bands or patches, as from the shadow of a blind or a print on cloth."""
    length = log_uniform(rng, 6, 90)
    pattern = _waves(rng, color.shape[:2], length, 1.5)
    pattern = pattern * _waves(rng, color.shape[:2], length, 1.5) if rng.random() < 0.5 else pattern
    return np.where(pattern[..., None] > 0, color, (color * rng.uniform(0.15, 0.9)).astype(np.uint8))


def _with_thin_things(
    rng: Generator, depth: np.ndarray, color: np.ndarray, scale: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rods and small lumps, each one to three readings wide, in front of all that they cross."""
    (rows, columns), (height, width) = np.indices(depth.shape, np.float32), depth.shape
    for _ in range(rng.integers(4, 16)):
        angle = rng.choice([*np.arange(4) * np.pi / 4, *rng.uniform(0, np.pi, 4)])
        sides = scale * log_uniform(rng, 0.7, 3.5), scale * 3 if rng.random() < 0.4 else log_uniform(rng, 40, 400)
        y, x = rows - rng.uniform(0, height), columns - rng.uniform(0, width)
        across, along = (np.float32(np.cos(a)) * y + np.float32(np.sin(a)) * x for a in (angle, angle + np.pi / 2))
        inside = (np.abs(across) < sides[0] / 2) & (np.abs(along) < sides[1] / 2)
        if inside.any():
            depth = np.where(inside, depth[inside].min() * np.float32(rng.uniform(0.25, 0.9)), depth)
            paint = np.full_like(color, rng.integers(0, 256, 3))
            color = cv2.copyTo(paint, inside.view(np.uint8), color.copy())
    return depth, color
