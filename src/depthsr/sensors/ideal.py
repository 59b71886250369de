"""The sensors of renderers and of the literature: true depth, reduced by a kernel, with or without white noise."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape
from depthsr.core.randomness import log_uniform
from depthsr.scenes.viewpoints import SKY, Viewpoint
from depthsr.sensors.generic import Kernel, Sensor


@dataclass(frozen=True)
class Ideal:
    sensor: Sensor

    @classmethod
    def random(cls, rng: Generator, view: Viewpoint, kernel: Kernel, noisy: bool = False) -> "Ideal":
        noise = float(np.median(view.depth[::4, ::4])) * log_uniform(rng, 0.004, 0.03) * noisy
        return cls(Sensor(kernel, noise=noise))

    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        depth = self.sensor.capture(np.where(view.depth < SKY / 2, view.depth, np.nan), shape, rng)
        return np.where(depth > 0, depth, np.float32(np.nan))
