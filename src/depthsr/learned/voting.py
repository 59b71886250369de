"""At a step seen by a sensor that reads points, let the samples vote on which surface each pixel shows."""

import cv2
import numpy as np

from depthsr._support.compiled import kernel
from depthsr.core.depth import fill_nearest
from depthsr.photogeometric.imaging import Imaging
from depthsr.photogeometric.reconstruction import Reconstruction

# How far a vote carries, in small pixels. The reference's samples are a whole pixel apart, so theirs carry further.
REACH, REFERENCE_REACH = 0.35, 0.55
REFERENCE_SHARE = 0.3  # against all other frames together, whose outlines may all have moved the same way
ESTIMATE_SHARE, ALONE_SHARE = 0.2, 0.1  # the two networks' own votes: they have seen the colour and the wider shape
LEAST_STEP = 4  # noise levels


def vote(reconstruction: Reconstruction, estimate: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """Choose between the estimate, the solver's value and the reference's four readings around each pixel.

    `alone` is the reference frame enlarged by itself. Depth is in the solver's unit.
    """
    alignment, burst, shape = reconstruction.alignment, reconstruction.burst, reconstruction.shape
    own = (fill_nearest(burst.depths[burst.reference]) - reconstruction.level) / reconstruction.unit
    corners, least = _corners(own, shape), LEAST_STEP * reconstruction.noise
    span = np.maximum(corners.max(0), estimate) - np.minimum(corners.min(0), estimate)
    contested = span > least
    candidates = np.column_stack([plane[contested] for plane in (estimate, reconstruction.solver.planes[0], *corners)])
    tolerance = np.maximum(0.12 * span, least)[contested]
    ballot = np.full(shape, -1, np.int32)
    ballot[contested] = np.arange(len(candidates))

    votes = np.zeros_like(candidates)
    for plane, share in (estimate, ESTIMATE_SHARE), (alone, ALONE_SHARE):
        alike = np.maximum(1 - np.square((candidates - plane[contested][:, None]) / tolerance[:, None]), 0)
        votes += alike * (share / (REFERENCE_REACH * shape[1] / own.shape[1]) ** 2)
    # Visibility is left out: it distrusts every sample beside a step, which are the ones that tell where it is.
    others = alignment.agreement / len(burst.depths)
    others[burst.reference] = 0
    only = slice(burst.reference, burst.reference + 1)
    voters = (slice(None), others, REACH), (only, REFERENCE_SHARE * alignment.agreement[only], REFERENCE_REACH)
    for frames, weights, reach in voters:
        imaging = Imaging(alignment.positions[frames], weights > 0, shape, 0)
        samples = (imaging.pick(alignment.depths[frames]) - reconstruction.level) / reconstruction.unit
        sigma = reach * imaging.scales[0]
        _count(votes, candidates, tolerance, ballot, imaging.xs, imaging.ys, samples, imaging.pick(weights), sigma)
    result = estimate.copy()
    result[contested] = np.take_along_axis(candidates, votes.argmax(1)[:, None], 1)[:, 0]
    return result


def _corners(small: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The four readings around each large pixel: (4, height, width)."""
    padded = cv2.copyMakeBorder(small, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new + 0.5).astype(int) for old, new in zip(small.shape, shape, strict=True)
    )
    return np.array([padded[rows + down][:, columns + right] for down in (0, 1) for right in (0, 1)])


@kernel
def _count(
    votes: np.ndarray,
    candidates: np.ndarray,
    tolerance: np.ndarray,
    ballot: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    samples: np.ndarray,
    weights: np.ndarray,
    sigma: float,
) -> None:
    """Each sample votes, at the pixels around it that have a `ballot`, for the candidates close to its own depth."""
    radius = int(2.3 * sigma + 0.5)
    height, width = ballot.shape
    for i in range(samples.size):
        row, column = int(ys[i] + 0.5), int(xs[i] + 0.5)
        for y in range(max(row - radius, 0), min(row + radius + 1, height)):
            for x in range(max(column - radius, 0), min(column + radius + 1, width)):
                n = ballot[y, x]
                if n >= 0:
                    say = weights[i] * np.exp(-((y - ys[i]) ** 2 + (x - xs[i]) ** 2) / (2 * sigma**2)) / sigma**2
                    for k in range(candidates.shape[1]):
                        votes[n, k] += say * max(1 - ((candidates[n, k] - samples[i]) / tolerance[n]) ** 2, 0)
