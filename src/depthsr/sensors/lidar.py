"""A spinning LiDAR, projected into a camera. From its own place it sees behind things, so some points show through."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape
from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes.viewpoints import Viewpoint


@dataclass(frozen=True)
class ScanningLidar:
    """Spacings and errors of direction are in the camera's pixels."""

    offset: tuple[float, float, float]  # metres from the camera
    ring_spacing: float
    point_spacing: float
    tilt: tuple[float, float]  # the rings' slope and curvature
    top: float  # the share of the image above the highest ring
    noise: float  # metres, for each point and for each ring
    misalignment: tuple[float, float]
    dropout: float  # the share of points that return nothing
    reach: float  # metres

    @classmethod
    def random(cls, rng: Generator, view: Viewpoint) -> "ScanningLidar":
        distance = float(np.median(view.depth[::4, ::4]))
        x, y, z = rng.normal(0, log_uniform(rng, 1, 14) * distance / view.camera.fx, 3)
        return cls(
            offset=(x, y, z),
            ring_spacing=log_uniform(rng, 3, 14),
            point_spacing=log_uniform(rng, 1, 5),
            tilt=(rng.normal(0, 0.02), rng.normal(0, 0.04)),
            top=max(rng.uniform(-0.5, 0.3), 0),
            noise=distance * log_uniform(rng, 0.0003, 0.003),
            misalignment=(rng.normal(0, 0.7), rng.normal(0, 0.5)),
            dropout=rng.uniform(0, 0.35),
            reach=distance * rng.uniform(4, 12),
        )

    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        scanner, (height, width) = view.moved(self.offset), view.camera.shape
        inverse = view.room.rasterize(np.linalg.inv(scanner.pose), view.camera)[0]
        rings = np.arange(self.top * height, height, self.ring_spacing)[:, None]
        columns = np.arange(0, width, self.point_spacing) + rng.uniform(0, self.point_spacing, rings.shape)
        aside = columns / width - 0.5
        rows = rings + rng.normal(0, 0.12 * self.ring_spacing, rings.shape)
        rows = rows + width * aside * (self.tilt[0] + self.tilt[1] * aside)
        rows, columns = np.rint(rows).clip(0, height - 1).astype(int), columns.clip(0, width - 1).astype(int)
        z = 1 / np.maximum(inverse[rows, columns], 1e-9)
        patchy = smooth_noise(rng, view.camera.shape, 25)[rows, columns]
        hit = (z < self.reach) & (rng.random(z.shape) > self.dropout * np.exp(patchy))
        z = z + self.noise * (rng.normal(size=z.shape) + rng.normal(size=rings.shape))
        x, y = view.camera.rays()
        points = np.stack([x[0, columns] * z, y[rows, 0] * z, z], -1)[hit] + self.offset
        return self._project(points[points[:, 2] > 0], view, shape)

    def _project(self, points: np.ndarray, view: Viewpoint, shape: Shape) -> np.ndarray:
        at = view.camera.resized(shape).to_pixels(points[:, 0] / points[:, 2], points[:, 1] / points[:, 2])
        columns, rows = np.rint(np.array(at) + np.array(self.misalignment)[:, None]).astype(int)
        inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
        depth = np.full(shape, np.nan, np.float32)
        np.fmin.at(depth, (rows[inside], columns[inside]), points[inside, 2].astype(np.float32))
        return depth
