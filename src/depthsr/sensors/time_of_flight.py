"""Time of flight, from an Azure Kinect down to a chip with 8x8 zones. A pixel mixes its surfaces by their signal."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape, resize
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes.viewpoints import Viewpoint
from depthsr.sensors.optics import reflectance, step_height


@dataclass(frozen=True)
class TimeOfFlight:
    distance: float  # metres at which an average surface gives a signal of 1
    noise: float  # metres, at that signal
    grain: float  # pixels that share an error
    blur: float  # of the lens, in the sensor's pixels
    multipath: float  # how far light that bounces twice fills in corners
    least_signal: float
    tallest_step: float  # pixels at a taller step, as a share of the depth, are dropped as flying
    peak: bool  # it reports the strongest return in a histogram, as zone sensors do, and not the mean

    @classmethod
    def random(cls, rng: Generator, view: Viewpoint, zones: bool = False) -> "TimeOfFlight":
        distance = float(np.median(view.depth[::4, ::4]))
        return cls(
            distance=distance,
            noise=distance * log_uniform(rng, 0.0004, 0.01),
            grain=1 if zones else max(rng.uniform(0, 2.2), 1),
            blur=rng.uniform(0.05, 0.4),
            multipath=0 if zones else max(rng.uniform(-0.2, 0.3), 0),
            least_signal=log_uniform(rng, 0.003, 0.08),
            tallest_step=log_uniform(rng, 0.05, 0.4) if rng.random() < 0.5 and not zones else np.inf,
            peak=zones and rng.random() < 0.6,
        )

    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        def gathered(image: np.ndarray) -> np.ndarray:
            return resize(cv2.GaussianBlur(image, (0, 0), self.blur * image.shape[1] / shape[1]), shape)

        returns = reflectance(view.radiance) * np.square(self.distance / view.depth)
        signal = gathered(returns)
        depth = gathered(returns * view.depth) / signal
        for _ in range(3 * self.peak):  # mean shift
            spread = resize(depth, view.camera.shape, cv2.INTER_NEAREST_EXACT)
            near_peak = returns / (1 + np.square(np.minimum(np.abs(view.depth / spread - 1), 10) / 0.06)) ** 2
            depth = resize(near_peak * view.depth, shape) / (resize(near_peak, shape) + 1e-30) + 1e-6
        bounced = np.abs(depth - cv2.GaussianBlur(np.minimum(depth, 5 * self.distance), (0, 0), 6))
        depth = depth + self.multipath * cv2.GaussianBlur(np.minimum(bounced, 0.03 * self.distance), (0, 0), 3)
        lost = (signal < self.least_signal) | (step_height(depth) > self.tallest_step)
        depth = depth + self.noise / np.sqrt(signal.clip(0.02, 10)) * smooth_noise(rng, shape, self.grain)
        return np.where(lost | (depth <= 0), np.float32(np.nan), depth)
