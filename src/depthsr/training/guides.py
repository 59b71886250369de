"""A scene's photo as it might arrive: true, a little off, spoilt, unrelated, or not at all."""

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.randomness import displace, log_uniform, smooth_noise


def random_guide(rng: Generator, color: np.ndarray, absent: float, misplaced: float) -> np.ndarray:
    """`absent` and `misplaced` are chances. An absent guide is black."""
    kind = rng.random()
    if kind < absent:
        return np.zeros_like(color) if kind < 0.88 * absent else np.ascontiguousarray(color[::-1, ::-1])
    off = rng.random() < misplaced
    if off or rng.random() < 0.3:
        warp, shift = (log_uniform(rng, 0.2, 1.5), log_uniform(rng, 0.6, 3)) if off else (rng.uniform(0, 0.35), 0.12)
        grain = log_uniform(rng, 8, 100)
        down, right = (smooth_noise(rng, color.shape[:2], grain) * warp + rng.normal(0, shift) for _ in range(2))
        color = displace(color, down, right, cv2.INTER_CUBIC)
    return photographed(rng, np.ascontiguousarray(color[..., rng.permutation(3)]), 0.5 if off else 0.12)


def photographed(rng: Generator, color: np.ndarray, fault_share: float) -> np.ndarray:
    color = cv2.GaussianBlur(
        color, (0, 0), rng.uniform(0.7, 2) if rng.random() < fault_share else rng.uniform(0.3, 0.7)
    )
    if rng.random() < 0.4:  # cameras sharpen
        amount = rng.uniform(0.3, 1.5)
        color = cv2.addWeighted(color, 1 + amount, cv2.GaussianBlur(color, (5, 5), 0.9), -amount, 0)
    exposure = log_uniform(rng, 0.15, 0.6) if rng.random() < fault_share / 2 else rng.uniform(0.8, 1.25)
    grain = (rng.random(color.shape, np.float32) - 0.5) * log_uniform(rng, 1.5, 12)
    color = (
        (color * np.float32(exposure) + grain - np.float32(rng.uniform(0, 25) * exposure)).clip(0, 255).astype(np.uint8)
    )
    if rng.random() < 0.05:
        color = cv2.cvtColor(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 1.5 * fault_share:
        encoded = cv2.imencode(".jpg", color, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))])[1]
        color = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return color
