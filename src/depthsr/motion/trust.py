"""Which of an aligned frame's samples show the same surface as the reference."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr.motion.views import BOX, Reference, View, inside, look_up, match_exposure, smooth

MISMATCHED = 5  # the `mismatch` at which a sample has half its weight


@dataclass(frozen=True)
class NoiseCurve:
    """The sensor's noise as a function of the depth that it reads."""

    depths: np.ndarray
    levels: np.ndarray

    @classmethod
    def measure(
        cls, reference: Reference, positions: np.ndarray, depths: np.ndarray, costs: np.ndarray
    ) -> "NoiseCurve":
        """From the differences between aligned frames (count, height, width) and the reference, in bands of depth."""
        stride = max(1, int(np.sqrt(depths.size / 60_000)))
        known = np.where(reference.view.valid, reference.view.raw, np.float32(np.nan))
        wanted = np.array([look_up(known, frame[:, ::stride, ::stride]) for frame in positions], np.float32).ravel()
        own = depths[:, ::stride, ::stride].ravel()
        both = ~np.isnan(own + wanted) & (costs[:, ::stride, ::stride].ravel() < MISMATCHED)
        if both.sum() < 500:
            return cls(np.zeros(1), np.array([reference.noise]))
        middle, gaps = ((own + wanted) / 2)[both], np.abs(own - wanted)[both]
        bands = np.array_split(np.argsort(middle), 12)
        # Fewer gaps would miss the flicker of quantised depth. For pure noise, 70% are within 1.25 deviations.
        levels = np.array([np.percentile(gaps[band], 70) / 1.25 for band in bands])
        centers = np.array([middle[band[len(band) // 2]] for band in bands])
        return cls(centers, levels.clip(reference.noise, 10 * reference.noise))

    def __call__(self, depth: np.ndarray) -> np.ndarray:
        return np.interp(depth, self.depths, self.levels).astype(np.float32)


def mismatch(view: View, moved_depth: np.ndarray, positions: np.ndarray, reference: Reference) -> np.ndarray:
    """How badly the surroundings of each pixel match the reference: under 1 is noise, and the most is 16."""
    hit = reference.depth.at(positions)
    cost = np.minimum(np.square((hit[0] - moved_depth) * hit[3]), 16)
    if reference.grey is not None and view.grey is not None:
        grey, hit = smooth(view.grey), reference.grey.at(positions)
        weights = inside(positions[:, ::3, ::3], grey.shape) / (1 + cost[::3, ::3])
        gain, offset = match_exposure(grey[::3, ::3], hit[0, ::3, ::3], weights)
        cost = (cost + np.minimum(np.square((hit[0] - gain * grey - offset) * hit[3]), 16)) / 2
    return cv2.blur(cost, (5, 5))


def likeness(cost: np.ndarray) -> np.ndarray:
    """A `mismatch` as a weight from 0 to 1."""
    return 1 / (1 + np.square(np.square(cost / MISMATCHED)))


def sharpness(view: View, positions: np.ndarray, reference: Reference) -> float:
    """The frame's contrast at the reference's edges, as a share of the reference's. Motion blur lowers it."""
    own, theirs = (view.depth, reference.view.depth)
    if view.grey is not None and reference.view.grey is not None:
        own, theirs = smooth(view.grey), smooth(reference.view.grey)
    seen = inside(positions, own.shape)
    planes = own, look_up(theirs, positions)
    gain, _ = match_exposure(planes[0][::3, ::3], planes[1][::3, ::3], seen[::3, ::3].astype(np.float32))
    detail = [cv2.norm(cv2.Laplacian(plane, cv2.CV_32F), cv2.NORM_L2, seen.view(np.uint8)) for plane in planes]
    return min(1.0, gain * detail[0] / detail[1]) if detail[1] > 0 else 1.0


class Judge:
    """Weighs samples against the range of depths that the reference shows around them."""

    def __init__(self, reference: Reference, noise: NoiseCurve) -> None:
        view = reference.view
        low, high = cv2.erode(view.raw, BOX), cv2.dilate(view.raw, BOX)
        level = noise(view.depth)
        # Deep inside a hole the reference knows nothing, so whatever another frame saw there is welcome.
        blind = np.where(view.valid, 0, np.inf).astype(np.float32)
        self.bounds = cv2.merge([low - 2.5 * level - blind, high + 2.5 * level + blind])

    def __call__(self, positions: np.ndarray, depth: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """A weight from 0 to 1 for each sample of one frame, given its `mismatch`."""
        bounds = look_up(self.bounds, positions, cv2.INTER_NEAREST)
        seen = inside(positions, depth.shape) & ~np.isnan(depth)
        agrees = seen & (depth >= bounds[..., 0]) & (depth <= bounds[..., 1])
        if agrees.sum() < 0.5 * seen.sum():
            return np.zeros_like(cost)  # another scene, or a failed alignment: what agrees does so by chance
        return agrees * likeness(cost)
