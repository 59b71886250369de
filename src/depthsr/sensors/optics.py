"""Effects that several kinds of sensor share."""

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.randomness import displace, smooth_noise


def disc(radius: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


def fattened(depth: np.ndarray, radius: float) -> np.ndarray:
    """Near things grow over what is behind them. A slope stays where it is."""
    nearest, farthest = cv2.erode(depth, disc(radius)), cv2.dilate(depth, disc(radius))
    return np.where(depth - nearest > 2 * (farthest - depth) + 0.005 * depth, nearest, depth)


def warp(image: np.ndarray, rng: Generator, grain: float, size: float, kernel: int = cv2.INTER_NEAREST) -> np.ndarray:
    """Bend outlines in waves that are `grain` pixels long and `size` pixels high."""
    down, right = (smooth_noise(rng, image.shape[:2], grain) * np.float32(size) for _ in range(2))
    return displace(image, down, right, kernel)


def step_height(depth: np.ndarray) -> np.ndarray:
    """The range of depth around each pixel, over its own."""
    return cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, disc(1)) / depth


def reflectance(radiance: np.ndarray) -> np.ndarray:
    """Infrared reflectance, about 1 on average. It follows the visible brightness, but varies less."""
    grey = cv2.pow(radiance @ np.array([0.6, 0.3, 0.1], np.float32) + np.float32(1e-4), 0.6)
    return grey / grey.mean()
