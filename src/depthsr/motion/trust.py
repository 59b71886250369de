"""Which of an aligned frame's samples show the same surface as the reference."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr.motion.views import Reference, View, inside, look_up, match_exposure, quantisation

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
        bands = np.argsort(middle)[middle.size % 12 :].reshape(12, -1)
        # Fewer gaps would miss the flicker of quantised depth. For pure noise, 70% are within 1.25 deviations.
        levels = np.sort(gaps[bands])[:, int(0.7 * bands.shape[1])] / 1.25
        centers = middle[bands[:, bands.shape[1] // 2]]
        levels = levels.clip(reference.noise, 10 * reference.noise)
        return cls(centers, np.maximum(levels, quantisation(reference.view, centers) / 2))

    def __call__(self, depth: np.ndarray) -> np.ndarray:
        return np.interp(depth, self.depths, self.levels).astype(np.float32)


def mismatch(view: View, moved_depth: np.ndarray, positions: np.ndarray, reference: Reference) -> np.ndarray:
    """How badly the surroundings of each pixel match the reference: under 1 is noise, and the most is 16."""
    hit = reference.depth.at(positions)
    cost = np.minimum(np.square((hit[0] - moved_depth) * hit[3]), 16) * view.valid
    if reference.grey is not None and view.grey is not None:
        grey, hit = view.grey, reference.grey.at(positions)
        weights = inside(positions[:, ::3, ::3], grey.shape) / (1 + cost[::3, ::3])
        gain, offset = match_exposure(grey[::3, ::3], hit[0, ::3, ::3], weights)
        cost = (cost + np.minimum(np.square((hit[0] - gain * grey - offset) * hit[3]), 16)) / 2
    return cv2.blur(cost, (5, 5))


def likeness(cost: np.ndarray) -> np.ndarray:
    """A `mismatch` as a weight from 0 to 1."""
    return np.clip(2 - 1.5 * cost / MISMATCHED, 0, 1)


def sharpness(view: View, positions: np.ndarray, reference: Reference) -> float:
    """The frame's contrast at the reference's edges, as a share of the reference's. Motion blur lowers it."""
    own, target = (view.depth, reference.depth) if view.grey is None else (view.grey, reference.grey)
    assert target is not None
    where = positions[:, ::2, ::2]
    seen = inside(where, own.shape)
    gain, _ = match_exposure(own[::2, ::2], target.at(where)[0], seen.astype(np.float32))
    ours, theirs = cv2.Laplacian(own, -1)[::2, ::2], look_up(target.detail, where)
    energy = float(np.square(theirs[seen]).sum())
    return min(1.0, gain * float(np.sqrt(np.square(ours[seen]).sum() / energy))) if energy else 1.0


class InlierWeights:
    """Weighs samples against the range of depths that the reference shows around them."""

    def __init__(self, reference: Reference, noise: NoiseCurve) -> None:
        view = reference.view
        # Pixel (y, x) of the bounds holds the range of the four readings from (y - 1, x - 1) to (y, x).
        padded, square = np.pad(view.raw, ((0, 1), (0, 1)), "edge"), np.ones((2, 2), np.uint8)
        low, high = cv2.erode(padded, square), cv2.dilate(padded, square)
        slack = 3 * noise(np.pad(view.depth, ((0, 1), (0, 1)), "edge"))
        # Beside a hole the reference knows nothing, so whatever another frame saw there is welcome.
        slack[cv2.dilate(np.pad(~view.valid, ((0, 1), (0, 1))).view(np.uint8), square) > 0] = np.inf
        self.bounds = cv2.merge([low - slack, high + slack])

    def __call__(self, positions: np.ndarray, depth: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """A weight from 0 to 1 for each sample of one frame, given its `mismatch`."""
        bounds = look_up(self.bounds, positions + 0.5, cv2.INTER_NEAREST)
        seen = inside(positions, depth.shape) & ~np.isnan(depth)
        agrees = seen & (depth >= bounds[..., 0]) & (depth <= bounds[..., 1])
        weights = agrees * likeness(cost)
        # In another scene, or after a failed alignment, what agrees does so by chance.
        return weights if weights.sum() >= 0.5 * seen.sum() else np.zeros_like(weights)
