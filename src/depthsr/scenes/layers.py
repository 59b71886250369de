"""A room full of things, drawn with a z-buffer.

Geometry is held as inverse depth, in which a plane seen in perspective is linear.
Depth edges are hard and colour edges are soft, as in a real camera pair.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes import outlines
from depthsr.scenes.materials import random_color, texture

SUBPIXELS = 3  # odd, so that one of them is the pixel's centre


@dataclass(frozen=True)
class Scene:
    depth: np.ndarray  # (height, width) float32 metres
    color: np.ndarray  # (height, width, 3) uint8 RGB


def generate_scene(rng: Generator, shape: Shape = (384, 384)) -> Scene:
    """Draw one random scene of this (height, width). Its depth has no holes."""
    canvas = _Canvas(rng, shape)
    for _ in range(rng.integers(0, 4)):
        canvas.add_wall()
    for _ in range(rng.integers(1, 6)):
        canvas.add_furniture()
    for _ in range(round(log_uniform(rng, 12, 65) * max(shape[0] * shape[1] / 384**2, 0.3))):
        canvas.add_group()
    return canvas.photograph()


class _Canvas:
    def __init__(self, rng: Generator, shape: Shape) -> None:
        self.rng, self.shape = rng, shape
        self.palette = [random_color(rng) for _ in range(round(log_uniform(rng, 1, 9)))]
        self.busyness = log_uniform(rng, 0.25, 0.9)
        self.light = rng.normal(0, 0.7, 2)
        self.shadow = rng.uniform(0, 0.8)
        self.inverse_depth = 0.1 + self._plane(shape, 0.0003)
        self.radiance = self._paint(self.inverse_depth, self._color())

    def _color(self) -> np.ndarray:
        """Things share a few colours, so that many depth edges are faint in the photo."""
        if self.rng.random() < 0.22:
            return random_color(self.rng)
        return self.palette[self.rng.integers(len(self.palette))] * log_uniform(self.rng, 0.6, 1.6)

    def _plane(self, shape: Shape, slope: float) -> np.ndarray:
        down, right = ((np.arange(n, dtype=np.float32) - n / 2) * self.rng.normal(0, slope) for n in shape)
        return down[:, None] + right

    def _paint(self, surface: np.ndarray, color: np.ndarray) -> np.ndarray:
        """A textured surface, shaded by its slope."""
        gain = log_uniform(self.rng, 100, 900)
        right, down = (cv2.Sobel(surface, cv2.CV_32F, *axis, ksize=1, scale=gain) for axis in ((1, 0), (0, 1)))
        facing = (1 + float(self.light[0]) * down + float(self.light[1]) * right) / np.sqrt(1 + down**2 + right**2)
        shading = 0.25 + 0.75 * np.maximum(facing, 0)
        return texture(self.rng, surface.shape, color, self.busyness) * cv2.merge([shading] * 3)

    def add_wall(self) -> None:
        wall = self.rng.uniform(-0.1, 0.2) + self._plane(self.shape, 0.5 / max(*self.shape, 384))
        if self.rng.random() < 0.2:  # a curtain
            wall += smooth_noise(self.rng, self.shape, log_uniform(self.rng, 20, 90)) * 0.01
        self._cover(np.s_[:, :], wall, self._paint(wall, self._color()), np.ones(self.shape, np.float32), wall > -9)

    def _place(self) -> tuple[np.ndarray, float]:
        """A position, and an inverse depth in front of what is there."""
        center = self.rng.random(2) * self.shape
        level = float(self.inverse_depth[int(center[0]), int(center[1])]) + log_uniform(self.rng, 0.015, 0.45)
        return center, level if level < 1 else self.rng.uniform(0.4, 1)

    def add_furniture(self) -> None:
        center, level = self._place()
        self._add_thing(center, self.rng.uniform(150, 420), level, self._color(), thin=False)

    def add_group(self) -> None:
        """One thing, a machine of parts at similar depths, or foliage."""
        rng, kind = self.rng, self.rng.random()
        (center, level), color = self._place(), self._color()
        if kind < 0.64:
            thin = kind < 0.24
            self._add_thing(center, log_uniform(rng, 50 if thin else 24, 300), level, color, thin)
            return
        foliage, reach, spread = kind > 0.84, log_uniform(rng, 14, 55), log_uniform(rng, 0.01, 0.15)
        leaf = log_uniform(rng, 11, 40)
        for _ in range(rng.integers(6, 26) if foliage else rng.integers(3, 10)):
            thin = rng.random() < (0.08 if foliage else 0.3)
            side = leaf * rng.uniform(0.7, 1.4) * (1 + 2 * thin) if foliage else reach * log_uniform(rng, 0.6, 4)
            tint = color * log_uniform(rng, 0.6, 1.6) if foliage or rng.random() < 0.5 else self._color()
            self._add_thing(center + rng.normal(0, reach * 0.7, 2), side, level + rng.normal(0, spread), tint, thin)

    def _add_thing(self, center: np.ndarray, size: float, level: float, color: np.ndarray, thin: bool) -> None:
        rng, side = self.rng, max(6, round(size))
        top, left = (round(at - side / 2) for at in center)
        rows = slice(max(top, 0), min(top + side, self.shape[0]))
        columns = slice(max(left, 0), min(left + side, self.shape[1]))
        if rows.stop - rows.start < 2 or columns.stop - columns.start < 2:
            return
        fine = np.zeros((side * SUBPIXELS,) * 2, np.uint8)
        choices = outlines.THIN if thin else outlines.SOLID
        choices[rng.integers(len(choices))](rng, fine)
        visible = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        inside = np.ascontiguousarray(fine[SUBPIXELS // 2 :: SUBPIXELS, SUBPIXELS // 2 :: SUBPIXELS])
        coverage = cv2.blur(fine, (SUBPIXELS,) * 2)[SUBPIXELS // 2 :: SUBPIXELS, SUBPIXELS // 2 :: SUBPIXELS]
        surface = np.ascontiguousarray((level + self._relief(inside))[visible])
        paint = self._paint(surface, color)
        solid = rng.random() > 0.2  # the rest are only painted on: edges in the photo that the depth lacks
        self._cover((rows, columns), surface, paint, coverage[visible] / np.float32(255), (inside[visible] > 0) & solid)

    def _relief(self, inside: np.ndarray) -> np.ndarray:
        """A tilted surface that may be creased like a box, rounded towards its outline, or crumpled."""
        rng, shape = self.rng, inside.shape
        slope = log_uniform(rng, 0.0001, 0.002)
        relief = self._plane(shape, slope)
        for _ in range(rng.choice([0, 0, 0, 1, 2])):
            relief = np.minimum(relief, self._plane(shape, 2 * slope) + rng.uniform(0, 0.2) * slope * len(inside))
        if rng.random() < 0.55:
            inward = cv2.distanceTransform(inside, cv2.DIST_L2, 5)
            radius = max(1.5, min(float(inward.max()), len(inside)) * rng.uniform(0.3, 1))
            rise = np.minimum(inward / radius, 1)
            relief += cv2.GaussianBlur(np.sqrt(rise * (2 - rise)), (3, 3), 0) * radius * log_uniform(rng, 0.0004, 0.003)
        if rng.random() < 0.35:
            grain = log_uniform(rng, 4, 50)
            folds = smooth_noise(rng, shape, grain)
            relief += (np.abs(folds) if rng.random() < 0.4 else folds) * grain * log_uniform(rng, 0.00005, 0.0006)
        return relief

    def _cover(
        self, box: tuple[slice, slice], surface: np.ndarray, paint: np.ndarray, coverage: np.ndarray, inside: np.ndarray
    ) -> None:
        """Put a surface into the z-buffer, with its shadow on what lies behind it."""
        inverse_depth, radiance = self.inverse_depth[box], self.radiance[box]
        in_front = surface > inverse_depth
        coverage = coverage * in_front
        softness = 2 * int(log_uniform(self.rng, 1, 8)) + 1
        offset = np.column_stack([np.eye(2), self.light[::-1] * self.rng.uniform(0, 8)])
        shade = cv2.warpAffine(cv2.blur(coverage, (softness, softness)), offset, coverage.shape[::-1])
        radiance *= cv2.merge([(1 - self.shadow * shade * in_front) * (1 - coverage)] * 3)
        radiance += paint * cv2.merge([coverage] * 3)
        np.copyto(inverse_depth, surface, where=inside & in_front)

    def photograph(self) -> Scene:
        rng = self.rng
        lighting = np.exp(smooth_noise(rng, self.shape, log_uniform(rng, 40, 300)) * rng.uniform(0, 0.5))
        radiance = cv2.GaussianBlur(self.radiance * lighting[..., None], (5, 5), rng.uniform(0.3, 0.7))
        radiance *= log_uniform(rng, 0.1, 0.35) / float(radiance.mean())
        color = (np.minimum(radiance, 1) ** (1 / 2.2) * 255 + 0.5).astype(np.uint8)
        inverse_depth = self.inverse_depth - self.inverse_depth.min() + log_uniform(rng, 0.15, 0.8)
        return Scene(rng.uniform(1, 2) / inverse_depth, color)
