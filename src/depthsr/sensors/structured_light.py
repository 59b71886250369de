"""A structured-light camera, such as the first Kinect, an Xtion or an Astra: it matches a projected pattern."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape, resize_nearest
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes.viewpoints import Viewpoint
from depthsr.sensors.optics import disc, fattened, reflectance, step_height, warp


@dataclass(frozen=True)
class StructuredLight:
    baseline: float  # metres to the projector, which may be on either side
    level: float  # the step between the inverse depths that it reports, per metre
    noise: float  # in levels
    grain: float  # pixels that share an error
    stripes: float  # levels by which columns differ
    window: int  # a reading is that of most of its window
    fattening: float  # pixels by which near things grow
    ragged: float  # pixels by which outlines waver
    least_signal: float  # darker and farther surfaces give no reading
    edge_dropout: float  # the share of steps that gives none
    seed: int  # of what stays from frame to frame

    @classmethod
    def random(cls, rng: Generator, view: Viewpoint) -> "StructuredLight":
        distance = float(np.median(view.depth[::4, ::4]))
        return cls(
            baseline=rng.choice([-1, 1]) * log_uniform(rng, 2, 25) * distance / view.camera.fx,
            level=log_uniform(rng, 0.0015, 0.014) / distance,
            noise=rng.uniform(0.1, 0.7),
            grain=log_uniform(rng, 1.2, 7),
            stripes=rng.uniform(0, 0.3),
            window=int(rng.choice([1, 3, 5])),
            fattening=rng.choice([0, 0, 1, 1, 2, 3]),
            ragged=rng.uniform(0.3, 1.4),
            least_signal=log_uniform(rng, 0.005, 0.15) / distance**2,
            edge_dropout=rng.uniform(0, 1) ** 2,
            seed=int(rng.integers(2**31)),
        )

    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        fixed, size = np.random.default_rng(self.seed), view.camera.shape
        seen = fattened(view.depth if self.window == 1 else cv2.medianBlur(view.depth, self.window), self.fattening)
        seen = warp(seen, rng, 1.5 * self.grain**0.5, self.ragged)
        error = 0.8 * smooth_noise(rng, size, self.grain) + 0.6 * smooth_noise(fixed, size, 2 * self.grain)
        levels = 1 / (seen * self.level) + self.noise * error + self.stripes * smooth_noise(fixed, (1, size[1]), 3)
        signal = cv2.blur(reflectance(view.radiance), (5, 5)) / seen**2 * np.exp(0.3 * smooth_noise(rng, size, 5))
        torn = (step_height(seen) > 0.05) & (smooth_noise(rng, size, 12) < 4 * self.edge_dropout - 2)
        lost = self._shadows(seen, view.camera.fx) | (signal < self.least_signal) | (levels < 5)
        lost |= cv2.dilate(torn.view(np.uint8), disc(2 * self.edge_dropout)) > 0
        depth = np.where(lost, np.nan, 1 / (np.rint(levels).clip(1) * self.level))
        return resize_nearest(depth.astype(np.float32), shape)

    def _shadows(self, depth: np.ndarray, focal: float) -> np.ndarray:
        """The projector cannot light a point that a nearer one overtakes on its row."""
        way = np.s_[:, :: 1 if self.baseline > 0 else -1]
        projected = np.arange(depth.shape[1]) + focal * abs(self.baseline) / depth[way]
        return (projected < np.maximum.accumulate(projected, axis=1) - 0.5)[way]
