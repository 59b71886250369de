"""Random outlines of things. Each function draws into a square uint8 mask, in coordinates from -1 to 1."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.randomness import log_uniform, smooth_noise

Outline = Callable[[Generator, np.ndarray], None]


def _pixels(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.rint((points + 1) * len(mask) / 2).astype(np.int32)


def _turned(rng: Generator, points: np.ndarray, upright_share: float = 0.0) -> np.ndarray:
    angle = rng.normal(0, 0.05) + rng.integers(4) * np.pi / 2 if rng.random() < upright_share else rng.uniform(0, 7)
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _circle(count: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _stroke(mask: np.ndarray, points: np.ndarray, width: float, closed: bool = False) -> None:
    cv2.polylines(mask, [_pixels(mask, points)], closed, 255, max(1, round(width)))


def blob(rng: Generator, mask: np.ndarray) -> None:
    angles, waves = np.linspace(0, 2 * np.pi, 120, endpoint=False), np.arange(2, 12)
    strengths = rng.normal(0, rng.uniform(0, 0.7), len(waves)) / waves ** rng.uniform(1, 2)
    radius = np.exp(strengths @ np.sin(np.outer(waves, angles) + rng.uniform(0, 7, (len(waves), 1))))
    points = _circle(120) * radius[:, None] / radius.max() * [1, rng.uniform(0.3, 1)]
    cv2.fillPoly(mask, [_pixels(mask, _turned(rng, points))], 255)


def polygon(rng: Generator, mask: np.ndarray) -> None:
    count = int(rng.integers(3, 9))
    points = _circle(count) * rng.uniform(0.4, 0.9, (count, 1)) + rng.uniform(-0.1, 0.1, (count, 2))
    cv2.fillPoly(mask, [_pixels(mask, _turned(rng, points))], 255)


def board(rng: Generator, mask: np.ndarray) -> None:
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [0.68, log_uniform(rng, 0.05, 0.68)]
    corners *= 1 + rng.normal(0, 0.04, (4, 2))
    cv2.fillPoly(mask, [_pixels(mask, _turned(rng, corners, 0.7))], 255)


def bar(rng: Generator, mask: np.ndarray) -> None:
    _stroke(mask, _turned(rng, np.array([[-0.9, 0], [0.9, 0]]), 0.5), log_uniform(rng, 3, 45))


def branches(rng: Generator, mask: np.ndarray) -> None:
    points, width = np.zeros((1, 2)), log_uniform(rng, 4, 36)
    for _ in range(rng.integers(1, 7)):
        heading = rng.uniform(0, 7) + np.cumsum(rng.normal(rng.normal(0, 0.08), 0.12, 20))
        steps = np.column_stack([np.cos(heading), np.sin(heading)]) * rng.uniform(0.02, 0.05)
        path = rng.choice(points) + np.cumsum(steps, 0) - steps[0]
        _stroke(mask, path, width)
        points, width = np.vstack([points, path]), max(3, width * rng.uniform(0.6, 1))


def wheel(rng: Generator, mask: np.ndarray) -> None:
    rim = _turned(rng, _circle(60) * [0.8, rng.uniform(0.3, 0.8)])
    _stroke(mask, rim, len(mask) * log_uniform(rng, 0.015, 0.15), closed=True)
    width = log_uniform(rng, 3, 14)
    for end in rim[:: rng.choice([4, 6, 12, 20])] if rng.random() < 0.5 else ():
        _stroke(mask, np.array([[0, 0], end]), width)


def lattice(rng: Generator, mask: np.ndarray) -> None:
    width, frame = log_uniform(rng, 4, 24), _turned(rng, np.eye(2) * rng.uniform(0.35, 0.7, 2), 0.7)
    most = max(3, int(len(mask) / 4 / (width + 8)))
    for axes in frame, frame[::-1]:
        for at in np.linspace(-1, 1, rng.integers(2, min(most, 9) + 1)):
            _stroke(mask, np.array([[at, -1], [at, 1]]) @ axes, width)


def speckle(rng: Generator, mask: np.ndarray) -> None:
    side = len(mask)
    falloff = np.linspace(-1.6, 1.6, side, dtype=np.float32) ** 2
    field = smooth_noise(rng, (side, side), max(9, side * log_uniform(rng, 0.05, 0.3))) - falloff - falloff[:, None]
    mask[field > rng.uniform(-1.5, 0)] = 255


SOLID: tuple[Outline, ...] = (blob, blob, blob, polygon, board, board, board, speckle)
THIN: tuple[Outline, ...] = (bar, bar, branches, branches, wheel, lattice)
