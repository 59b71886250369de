"""Frames prepared for comparison: small, smooth, and free of holes and wild readings."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr.core.color import to_unit
from depthsr.core.depth import fill_nearest, noise_level
from depthsr.core.grid import resize

BOX = np.ones((3, 3), np.uint8)
RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
SMOOTHING = 0.8  # pixels; enough to hide the aliasing of a sensor that samples points
EDGE_SLACK = 0.2  # pixels by which two aligned views may still seem to differ at an edge


def smooth(image: np.ndarray, sigma: float = SMOOTHING) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def gradient(image: np.ndarray) -> list[np.ndarray]:
    """The slopes along x and along y."""
    return [cv2.Sobel(image, -1, dx, 1 - dx, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE) for dx in (1, 0)]


def despeckle(depth: np.ndarray) -> np.ndarray:
    """Pull each lone reading back into its neighbours' range. Lines one pixel wide stay."""
    if depth.size == 1:
        return depth
    return np.minimum(np.maximum(depth, cv2.erode(depth, RING)), cv2.dilate(depth, RING))


def look_up(image: np.ndarray, positions: np.ndarray, kernel: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The image's values at positions (2, rows, columns), x first."""
    return cv2.remap(image, positions[0], positions[1], kernel, borderMode=cv2.BORDER_REPLICATE)


def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's own position: (2, height, width), x first."""
    return np.indices(shape[:2], np.float32)[::-1].copy()


def inside(positions: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y = positions
    return (x >= -0.5) & (x <= shape[1] - 0.5) & (y >= -0.5) & (y <= shape[0] - 0.5)


def to_grey(color: np.ndarray, shape: tuple[int, int], white: float) -> np.ndarray:
    """The mean of all channels, from 0 to 1, at the given size."""
    small = resize(color if color.dtype == np.uint8 else to_unit(color, white), shape)
    share = 1 / (color.shape[2] * (white if color.dtype == np.uint8 else 1))
    return small.astype(np.float32) @ np.full(color.shape[2], share, np.float32)


@dataclass(frozen=True)
class View:
    """One frame, at the depth's size."""

    raw: np.ndarray  # the readings, with each hole given its nearest one
    valid: np.ndarray
    depth: np.ndarray  # smoothed
    front: np.ndarray  # the nearest surface within a pixel: an edge moves with it, and so must the samples that see it
    grey: np.ndarray | None  # smoothed
    disparity: bool

    @classmethod
    def of(cls, values: np.ndarray, grey: np.ndarray | None, disparity: bool) -> "View":
        raw = fill_nearest(values)
        clean = despeckle(raw)
        front = (cv2.dilate if disparity else cv2.erode)(clean, BOX)
        return cls(raw, ~np.isnan(values), smooth(clean), front, None if grey is None else smooth(grey), disparity)


class Target:
    """One plane of the reference frame, with what it takes to judge another frame's plane against it."""

    def __init__(self, smoothed: np.ndarray, noise: float, valid: np.ndarray | bool = True) -> None:
        slopes = gradient(smoothed)
        slope = np.hypot(*slopes)
        # Smoothing leaves half of the noise in the difference between two frames.
        tolerance = np.hypot(np.float32(0.5 * noise), EDGE_SLACK * cv2.dilate(slope, BOX))
        self.planes = cv2.merge([smoothed, *slopes, valid / tolerance])
        self.texture = slope / tolerance
        self.detail = cv2.Laplacian(smoothed, -1)

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Value, slope along x, slope along y, and one over the tolerance (0 in holes), stacked on the first axis."""
        return np.ascontiguousarray(np.moveaxis(look_up(self.planes, positions), -1, 0))


def quantisation(view: View, depths: np.ndarray) -> np.ndarray:
    """The gap between a sensor's possible readings at each of `depths`. It is 0 unless slopes show as terraces."""
    levels = np.unique(view.raw)
    if 8 <= levels.size <= view.raw.size / 8:
        terraces = np.abs(np.diff(np.searchsorted(levels, view.raw[::3]))) == 1
        if terraces.size and terraces.mean() > 0.03:
            # A level that the scene happens to miss must not count as a wide gap.
            gaps = np.lib.stride_tricks.sliding_window_view(np.diff(levels), 5)
            return np.interp(depths, levels[2:-3], np.sort(gaps)[:, 2])
    return np.zeros(np.shape(depths))


class Reference:
    """The frame that the others are aligned to."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.low, self.high = (float(end) for end in np.percentile(view.raw[view.valid], [2, 98]))
        extent = self.high - self.low or float(np.ptp(view.raw)) or abs(self.low)
        # Quantised or simulated depth shows no noise at all, so its steps and the scene's extent set a floor.
        floor = max(float(quantisation(view, np.array([self.low]))[0]) / 2, 1e-3 * extent)
        self.noise = max(noise_level(np.where(view.valid, view.raw, np.float32(np.nan))), floor)
        self.depth = Target(view.depth, self.noise, view.valid)
        # Smoothing hides all but a sixteenth of the noise from `noise_level`.
        self.grey = None if view.grey is None else Target(view.grey, max(16 * noise_level(view.grey), 0.008))


def match_exposure(values: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The gain and offset that bring `values` to `wanted`. Matching spreads, unlike regression, is fair to noise."""
    weights = weights.ravel() / np.float32(weights.sum() + 1e-20)
    means = [float(plane.ravel() @ weights) for plane in (values, wanted)]
    own, other = (float(np.square(p.ravel() - m) @ weights) for p, m in zip((values, wanted), means, strict=True))
    floor = 1e-3 * (own + other) + 1e-20
    gain = float(np.clip(np.sqrt((other + floor) / (own + floor)), 0.2, 5))
    return gain, means[1] - gain * means[0]
