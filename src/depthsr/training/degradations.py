"""Random sensors and guides for training: the ideal ones of the literature, and the rough ones that people own."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.randomness import displace, log_uniform, smooth_noise
from depthsr.sensors import Sensor


def random_scale(rng: Generator) -> float:
    scale = rng.choice([1, 2, 4, 5, 8, 0], p=[0.1, 0.03, 0.53, 0.09, 0.09, 0.16])
    return float(scale) or log_uniform(rng, 1.3, 18)


def random_sensor(rng: Generator, scale: float, span: float) -> Sensor:
    """A sensor for a scene whose depths cover `span`."""
    kind = rng.random()
    if scale == 1 and kind < 0.55:  # sparse: scattered points or LiDAR lines
        sensor = Sensor("point", noise=span * log_uniform(rng, 0.0005, 0.01) * (rng.random() < 0.3))
        if rng.random() < 0.7:
            return replace(sensor, missing=1 - log_uniform(rng, 0.01, 0.2))
        return replace(sensor, line_spacing=int(rng.integers(3, 12)), missing=rng.uniform(0, 0.7))
    if kind > (0.62 if scale == 1 else 0.75):
        return _rough_sensor(rng, scale, span)
    if kind < 0.26:
        sensor = Sensor(rng.choice(["area"] * 5 + ["point", "bicubic"]), noise=span * log_uniform(rng, 0.003, 0.03))
    elif kind < 0.31:
        sensor = Sensor(blur=rng.uniform(0.15, 0.8), noise=span * log_uniform(rng, 0.0003, 0.01))
    else:
        sensor = Sensor(rng.choice(["bicubic", "point", "area"], p=[0.62, 0.28, 0.1]))
    if rng.random() < 0.15:
        sensor = replace(sensor, step=span * log_uniform(rng, 0.001, 0.01))
    if rng.random() < 0.12:
        sensor = replace(sensor, missing=log_uniform(rng, 0.01, 0.3), hole_size=log_uniform(rng, 1, 30 / scale + 1))
    return sensor


def _rough_sensor(rng: Generator, scale: float, span: float) -> Sensor:
    """Structured light, stereo and time of flight."""

    def sometimes(share: float, low: float, high: float) -> float:
        return log_uniform(rng, low, high) if rng.random() < share else 0.0

    return Sensor(
        kernel="point" if rng.random() < 0.85 else "area",
        blur=sometimes(0.08, 0.2, 0.8),
        noise=span * log_uniform(rng, 0.0005, 0.015),
        noise_grain=max(1, sometimes(0.6, 2, 10) / scale),
        step=span * sometimes(0.8, 0.002, 0.025),
        growth=float(rng.choice([0, 1.5, 2], p=[0.3, 0.1, 0.6])),
        ragged=log_uniform(rng, 0.2, 1.3) / scale,
        shadow=sometimes(0.5, 3, 25) / scale,
        edge_dropout=sometimes(0.35, 0.1, 0.9),
        edge_outliers=sometimes(0.35, 0.08, 0.6),
        outliers=sometimes(0.2, 0.0005, 0.02),
        missing=sometimes(0.6, 0.005, 0.3),
        hole_size=log_uniform(rng, 1, 50 / scale + 1),
    )


def phone_sensor(rng: Generator, span: float) -> Sensor:
    """A phone fills in its few LiDAR points with a network of its own, which leaves smooth depth with soft edges."""
    noise, step = (span * log_uniform(rng, 0.0001, 0.002) for _ in range(2))
    return Sensor(blur=rng.uniform(0.25, 0.7), noise=noise, noise_grain=log_uniform(rng, 1, 5), step=step)


def as_phone_sees(rng: Generator, depth: np.ndarray, scale: float) -> np.ndarray:
    """Near things fattened, with wavy outlines up to a reading away from the photo's."""
    width = 2 * round(rng.uniform(0, 0.7) * scale) + 1
    grain, size = log_uniform(rng, 1.5, 8) * scale, rng.uniform(0.1, 0.45) * scale
    return _misplaced(rng, depth, width, grain, size, shift=0.25 * scale)


def as_matched(rng: Generator, depth: np.ndarray) -> np.ndarray:
    """Depth as window matching sees it: near things fattened, corners rounded, and outlines off the photo's."""
    width = 2 * int(rng.integers(0, 4)) + 1
    grain, size = log_uniform(rng, 5, 14), rng.uniform(0.4, 1.4)
    return _misplaced(rng, cv2.medianBlur(depth, 5), width, grain, size, shift=1.2)


def _misplaced(rng: Generator, depth: np.ndarray, width: int, grain: float, size: float, shift: float) -> np.ndarray:
    """Fatten near things by a disc of `width`, bend outlines in waves of `grain` and `size`, and shift the whole."""
    fattened = cv2.erode(depth, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)))
    down, right = (smooth_noise(rng, depth.shape, grain) * size + rng.normal(0, shift) for _ in range(2))
    return displace(fattened, down, right, cv2.INTER_NEAREST)


def random_guide(rng: Generator, color: np.ndarray, scale: float) -> np.ndarray | None:
    """The scene's photo as it might arrive: true, a little off, spoilt, unrelated, or not at all."""
    kind = rng.random()
    if kind < 0.22:
        return None
    if kind < 0.26:
        return np.ascontiguousarray(color[::-1, ::-1])
    spoilt = kind < 0.40
    warp = log_uniform(rng, 0.2, 2) if spoilt else rng.uniform(0, 0.4)
    shift = log_uniform(rng, 0.6, 3.5) * max(scale / 4, 1) ** 0.5 if spoilt else 0.12
    down, right = (
        smooth_noise(rng, color.shape[:2], log_uniform(rng, 6, 100)) * warp + rng.normal(0, shift) for _ in range(2)
    )
    color = displace(color, down, right, cv2.INTER_LINEAR)[..., rng.permutation(3)]
    return _photographed(rng, np.ascontiguousarray(color), 0.5 if spoilt else 0.1)


def _photographed(rng: Generator, color: np.ndarray, fault_share: float) -> np.ndarray:
    if rng.random() < fault_share / 2:
        color = cv2.GaussianBlur(color, (0, 0), rng.uniform(0.5, 2))
    elif rng.random() < 0.5:  # cameras sharpen
        amount = rng.uniform(0.3, 1.5)
        color = cv2.addWeighted(color, 1 + amount, cv2.GaussianBlur(color, (5, 5), 0.9), -amount, 0)
    exposure = log_uniform(rng, 0.08, 0.6) if rng.random() < fault_share / 2 else rng.uniform(0.7, 1.2)
    grain = (rng.random(color.shape, np.float32) - 0.5) * log_uniform(rng, 1.5, 12)
    color = (color * np.float32(exposure) + grain).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.06:
        color = cv2.cvtColor(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < fault_share:
        encoded = cv2.imencode(".jpg", color, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 96))])[1]
        color = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return color
