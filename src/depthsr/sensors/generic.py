"""The one model of a depth camera, for simulation, training and tests."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import Shape, resize_bicubic, resize_nearest
from depthsr.core.randomness import displace, log_uniform, smooth_noise

Kernel = Literal["area", "bicubic", "point"]
STEP_SHARE = 0.04  # of the depth's range: a larger jump between neighbours is a step


@dataclass(frozen=True)
class Sensor:
    """How a camera degrades true depth. Values are in the depth's unit, and lengths in the sensor's own pixels.

    >>> truth = np.full((48, 64), 2.0, np.float32)
    >>> Sensor("point", noise=0.01).capture(truth, (12, 16), np.random.default_rng(0)).shape
    (12, 16)
    """

    kernel: Kernel = "area"  # a pixel is its cell's mean, a bicubic reduction, or the one sample at its centre
    blur: float = 0.0  # σ of a Gaussian lens, ahead of the kernel
    noise: float = 0.0  # standard deviation, at the median depth
    noise_grain: float = 1.0  # how many pixels share an error
    step: float = 0.0  # quantisation, at the median depth
    growth: float = 0.0  # noise and step grow with depth to this power: 2 for stereo and structured light
    ragged: float = 0.0  # standard deviation of a sample's sideways displacement
    shadow: float = 0.0  # width of the missing band that the nearest thing casts on the farthest
    edge_dropout: float = 0.0  # share of the pixels at steps that are missing
    edge_outliers: float = 0.0  # share of the pixels at steps that read too near
    outliers: float = 0.0  # share of all pixels that are wild
    missing: float = 0.0  # share of all pixels that are missing
    hole_size: float = 1.0  # how wide those holes are
    line_spacing: int = 1  # a LiDAR keeps one row in this many

    def __post_init__(self) -> None:
        if self.kernel not in get_args(Kernel):
            raise ValueError(f"kernel is {self.kernel!r}; choose one of {', '.join(get_args(Kernel))}")
        for name, value in vars(self).items():
            highest = 1 if name in ("edge_dropout", "edge_outliers", "outliers", "missing") else 1e30
            if name != "kernel" and not 0 <= value <= highest:
                raise ValueError(f"{name} is {value}; pass {'0 to 1' if highest == 1 else 'a finite 0 or more'}")

    def capture(self, truth: np.ndarray, shape: Shape, rng: Generator) -> np.ndarray:
        """One float32 frame of this (height, width). Missing is NaN, in `truth` and in the frame."""
        values = self.measure(self.sample(fill_nearest(truth.astype(np.float32)), shape, rng), rng)
        values[resize_nearest(np.isnan(truth), shape)] = np.nan
        return values

    def sample(self, truth: np.ndarray, shape: Shape, rng: Generator) -> np.ndarray:
        """The optics: ragged edges, blur and subsampling of a float32 map without holes."""
        scale = truth.shape[1] / shape[1]
        if self.ragged:
            grain = scale * log_uniform(rng, 0.3, 3)
            down, right = (smooth_noise(rng, truth.shape, grain) * self.ragged * scale for _ in range(2))
            truth = displace(truth, down, right, cv2.INTER_NEAREST)
        if self.blur:
            truth = cv2.GaussianBlur(truth, (0, 0), self.blur * scale, borderType=cv2.BORDER_REPLICATE)
        if self.kernel == "bicubic":
            return resize_bicubic(truth, shape)
        if self.kernel == "area":
            return cv2.resize(truth, shape[::-1], interpolation=cv2.INTER_AREA)
        # An even cell has no centre pixel, so each axis takes the one before it or the one after it.
        rows, columns = (
            ((np.arange(new) + 0.5) * old / new + rng.choice([-1e-6, 1e-6])).astype(int)
            for old, new in zip(truth.shape, shape, strict=True)
        )
        return truth[rows][:, columns]

    def measure(self, clean: np.ndarray, rng: Generator) -> np.ndarray:
        """The electronics: noise, quantisation, wild readings and holes, on a map of the sensor's own size."""
        low, high = float(clean.min()), float(clean.max())
        values = self._noisy(clean, rng)
        wild = rng.random(clean.shape) < self.outliers if self.outliers else np.zeros(clean.shape, bool)
        lost, short = self._holes(clean.shape, rng), np.zeros(clean.shape, bool)
        if self.edge_outliers or self.edge_dropout:
            at_step = cv2.morphologyEx(clean, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > STEP_SHARE * (high - low)
            short = at_step & (rng.random(clean.shape) < self.edge_outliers)
            lost |= at_step & (rng.random(clean.shape) < self.edge_dropout)
        if self.shadow and high > low:
            # Where a projector to one side sees each point; it cannot light one that an earlier point overtook.
            seen_at = np.arange(clean.shape[1]) + self.shadow * (high - clean) / (high - low)
            lost |= seen_at < np.maximum.accumulate(seen_at, axis=1) - 0.25
        # At a step the return is split, and reads short; elsewhere a wild reading may be anything.
        values[short] *= 1 - 0.8 * rng.random(short.sum()) ** 2
        values[wild] = rng.uniform(low, high, wild.sum())
        values[lost] = np.nan
        return values

    def _noisy(self, clean: np.ndarray, rng: Generator) -> np.ndarray:
        middle = abs(float(np.median(clean))) if self.growth else 0.0
        values = clean.copy()
        if self.noise:
            spread = self.noise * np.abs(clean / middle) ** self.growth if middle else self.noise
            values += smooth_noise(rng, clean.shape, self.noise_grain) * spread
        if not self.step:
            return values
        if not middle or self.growth == 1:
            return np.rint(values / self.step) * self.step
        # Even steps in depth ** power are steps in depth that grow as they should: power -1 is disparity.
        power = 1 - self.growth
        step = abs(power) * self.step / middle
        levels = np.maximum(np.rint(np.abs(values / middle).clip(1e-6) ** power / step), 1)
        return np.copysign(middle * (levels * step) ** (1 / power), values)

    def _holes(self, shape: Shape, rng: Generator) -> np.ndarray:
        lost = np.zeros(shape, bool)
        if self.missing:
            field = smooth_noise(rng, shape, self.hole_size)
            lost = field <= np.quantile(field, self.missing)
        if self.line_spacing > 1:
            tilt = np.rint(np.arange(shape[1]) * rng.normal(0, 0.03) + rng.uniform(0, self.line_spacing)).astype(int)
            lost |= (np.arange(shape[0])[:, None] + tilt) % self.line_spacing > 0
        return lost
