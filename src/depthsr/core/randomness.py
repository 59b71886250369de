"""Random numbers and fields for generated scenes and simulated sensors."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def smooth_noise(rng: Generator, shape: Shape, grain: float) -> np.ndarray:
    """A float32 field with a standard deviation near 1, whose features are about `grain` pixels across."""
    if grain <= 1:
        return rng.standard_normal(shape, np.float32)
    coarse = rng.standard_normal((math.ceil(shape[0] / grain) + 1, math.ceil(shape[1] / grain) + 1), np.float32)
    return cv2.resize(coarse * 1.15, shape[::-1], interpolation=cv2.INTER_CUBIC)


def displace(image: np.ndarray, down: np.ndarray, right: np.ndarray, kernel: int) -> np.ndarray:
    """Read each pixel of `image` from where the two fields point."""
    rows, columns = (np.arange(count, dtype=np.float32) for count in image.shape[:2])
    return cv2.remap(image, columns + right, rows[:, None] + down, kernel, borderMode=cv2.BORDER_REPLICATE)
