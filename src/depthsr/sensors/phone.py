"""A phone's LiDAR: a few hundred points, which the phone's own network spreads into smooth depth with soft edges."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape, resize
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes.viewpoints import Viewpoint
from depthsr.sensors.optics import fattened, warp


@dataclass(frozen=True)
class Phone:
    """Lengths are in the sensor's pixels, and errors are shares of the depth."""

    fattening: float
    wander: float  # how far outlines lie from the photo's
    blur: float
    vagueness: float  # how much of the frame it sees only through a much wider blur
    ripple: float
    swell: float
    paint: float  # how much of the photo's shading it takes for relief

    @classmethod
    def random(cls, rng: Generator, view: Viewpoint) -> "Phone":
        return cls(
            fattening=max(rng.uniform(-0.3, 0.65), 0),
            wander=rng.uniform(0.05, 0.4),
            blur=rng.uniform(0.25, 0.9),
            vagueness=rng.uniform(-0.3, 0.45),
            ripple=log_uniform(rng, 0.0001, 0.001),
            swell=log_uniform(rng, 0.0002, 0.002),
            paint=rng.normal(0, 0.002),
        )

    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        scale = view.camera.width / shape[1]
        in_range = np.minimum(view.depth, 4 * np.median(view.depth[::4, ::4]))
        seen = warp(
            fattened(in_range, self.fattening * scale), rng, log_uniform(rng, 2, 12) * scale, self.wander * scale
        )
        depth = resize(cv2.GaussianBlur(seen, (0, 0), self.blur * scale), shape)
        vague = cv2.GaussianBlur(cv2.medianBlur(depth, 5), (0, 0), rng.uniform(1, 2.5))
        depth = depth + (vague - depth) * (0.3 * smooth_noise(rng, shape, 15) + self.vagueness).clip(0, 1)
        shading = cv2.GaussianBlur(resize(view.color, shape).mean(2, np.float32) / 128, (0, 0), 0.8)
        error = self.ripple * smooth_noise(rng, shape, log_uniform(rng, 1.5, 4))
        error += self.swell * smooth_noise(rng, shape, log_uniform(rng, 5, 14))
        return depth * (1 + error + self.paint * (shading - cv2.GaussianBlur(shading, (0, 0), 3)))
