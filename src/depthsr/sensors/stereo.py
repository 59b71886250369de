"""A stereo camera: two rendered images through OpenCV's semi-global matcher.

Fattened outlines, streaks on blank walls and holes beside steps all come from the matcher itself.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape, resize
from depthsr.core.randomness import log_uniform
from depthsr.scenes.viewpoints import Viewpoint, develop
from depthsr.sensors.optics import reflectance

PATTERN_SIDE = 512
MARGIN = 4  # pixels of disparity that are searched past the scene's own range


@dataclass(frozen=True)
class Stereo:
    baseline: float  # metres
    block: int  # the side of the matching window, in pixels
    penalties: tuple[float, float]  # of a small and a large change in disparity, per sample of the window
    uniqueness: int  # percent by which the best match must win
    speckle: int  # islands of fewer pixels are dropped
    left_right: int  # pixels by which the two views' matches may differ
    mode: int  # which paths the matcher aggregates
    in_color: bool
    dots: float  # the contrast of a projector's pattern; 0 is none
    dot_share: float
    noise: float  # grey levels
    imbalance: tuple[float, float]  # the right camera's gain, and its vertical misalignment in pixels
    refined: bool  # a gradient step finds the fraction of a pixel, with less pixel locking than the matcher's parabola

    @classmethod
    def random(cls, rng: Generator, view: Viewpoint, projector: bool = False) -> "Stereo":
        far, middle, near = np.percentile(1 / view.depth[::4, ::4], [1, 50, 99.5])
        spread = log_uniform(rng, 0.03, 0.28) * view.camera.width  # disparity between the nearest and the farthest
        small = log_uniform(rng, 2, 24)
        return cls(
            baseline=float(min(spread / (near - far + 1e-9) / view.camera.fx, 0.2 / middle)),
            block=int(rng.choice([3, 5, 5, 5, 7, 7, 9, 11])),
            penalties=(small, small * rng.uniform(3, 6)),
            uniqueness=int(rng.integers(3, 18)),
            speckle=int(rng.choice([0, 30, 100, 100, 200])),
            left_right=int(rng.choice([1, 1, 2, 20])),
            mode=int(rng.choice([cv2.STEREO_SGBM_MODE_SGBM] * 2 + [cv2.STEREO_SGBM_MODE_SGBM_3WAY])),
            in_color=not projector and rng.random() < 0.7,
            dots=log_uniform(rng, 0.05, 0.8) * projector,
            dot_share=log_uniform(rng, 0.01, 0.15),
            noise=log_uniform(rng, 0.3, 4) if projector else log_uniform(rng, 0.15, 1.5),
            imbalance=(rng.normal(1, 0.03), rng.normal(0, 0.15)),
            refined=rng.random() < (0.7 if projector else 0.15),
        )

    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        right, convergence = _right_view(view, self.baseline)
        focal_baseline, zoom = view.camera.fx * self.baseline, shape[1] / view.camera.width
        gain, slip = self.imbalance
        pair = self._image(view, -0.5, 1, 0, shape, rng), self._image(right, 0.5, gain, slip, shape, rng)
        most = (focal_baseline / np.percentile(view.depth[::4, ::4], 0.3) - convergence) * zoom + MARGIN
        found = self._match(*pair, levels=16 * int(most // 16 + 1))
        disparity = (_refine(found, *pair, self.block) if self.refined else found) / zoom + convergence
        return np.where((found > 0) & (disparity > 0.3), focal_baseline / disparity.clip(0.3), np.float32(np.nan))

    def _image(
        self, view: Viewpoint, side: float, gain: float, slip: float, shape: Shape, rng: Generator
    ) -> np.ndarray:
        """One camera's 8-bit image. `side` is its offset from the projector, in baselines."""
        light = view.radiance if self.in_color else view.radiance.mean(2)
        if self.dots:
            x, y = view.camera.rays()
            ray = np.broadcast_arrays(x + np.float32(side * self.baseline) / view.depth, y)
            at = (np.ascontiguousarray(axis * np.float32(view.camera.fx * shape[1] / len(x.T))) for axis in ray)
            dots = cv2.remap(_pattern(self.dot_share), *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)  # type: ignore[call-overload]
            falloff = np.minimum(np.square(np.median(view.depth[::8, ::8]) / view.depth), 3)
            light = light + dots * falloff * reflectance(view.radiance) * np.float32(0.2 * self.dots)
        light = cv2.warpAffine(
            light, np.array([[1, 0, 0], [0, 1.0, slip]]), light.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
        )
        light = cv2.GaussianBlur(resize(light, shape), (3, 3), 0.45) * np.float32(gain)
        grain = rng.standard_normal(light.shape, np.float32) * np.float32(self.noise)
        return cv2.convertScaleAbs(np.maximum(develop(light) + grain, 0))

    def _match(self, left: np.ndarray, right: np.ndarray, levels: int) -> np.ndarray:
        small, large = (round(penalty * self.block**2 * (3 if self.in_color else 1)) for penalty in self.penalties)
        matcher = cv2.StereoSGBM.create(
            0, levels, self.block, small, large, self.left_right, 0, self.uniqueness, self.speckle, 2, self.mode
        )
        return disparities(matcher, left, right)


def disparities(matcher: cv2.StereoSGBM, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """In pixels, and not positive where there is no match."""
    levels = matcher.getNumDisparities()  # the matcher leaves out as many columns
    padded = [cv2.copyMakeBorder(image, 0, 0, levels, 0, cv2.BORDER_REPLICATE) for image in (left, right)]
    return matcher.compute(padded[0], padded[1])[:, levels:] / np.float32(cv2.STEREO_MATCHER_DISP_SCALE)


@lru_cache(maxsize=1)
def _right_view(view: Viewpoint, baseline: float) -> tuple[Viewpoint, float]:
    """The second camera, and the pixels by which its centre is shifted so that far things have little disparity."""
    convergence = max(float(view.camera.fx * baseline / np.percentile(view.depth[::4, ::4], 99.9)) - 2 * MARGIN, 0)
    return view.moved((baseline, 0, 0), camera=replace(view.camera, cx=view.camera.cx + convergence)), convergence


@lru_cache(maxsize=1)
def _pattern(share: float) -> np.ndarray:
    dots = np.random.default_rng(0).random((PATTERN_SIDE, PATTERN_SIDE)) < share
    blurred = cv2.GaussianBlur(dots.astype(np.float32), (0, 0), 0.9)
    return blurred / blurred.std()


def _refine(disparity: np.ndarray, left: np.ndarray, right: np.ndarray, block: int) -> np.ndarray:
    """One step of Lucas and Kanade, in the 32nds of a pixel that cameras report."""
    own, other = (
        cv2.Laplacian(cv2.GaussianBlur(np.atleast_3d(image).mean(2, np.float32), (0, 0), 1), -1)
        for image in (left, right)
    )
    rows, columns = np.indices(own.shape, np.float32)
    slope = cv2.Sobel(own, -1, 1, 0, ksize=1, scale=0.5)
    wanted = (cv2.remap(other, columns - disparity, rows, cv2.INTER_CUBIC) - own) * slope + disparity * slope**2
    weights, window = (disparity > 0).astype(np.float32), (block + 2,) * 2
    refined = cv2.blur(wanted * weights, window) / (cv2.blur(slope**2 * weights, window) + 1e-9)
    return np.rint(32 * np.where(np.abs(refined - disparity) < 0.7, refined, disparity)) / 32
