"""Edge maps of depth. Depth has no fixed unit, so each threshold follows the map's own range, slope and noise."""

import cv2
import numpy as np

from depthsr._support.compiled import kernel
from depthsr.core.grid import Shape, resize
from depthsr.edge_guided.settings import EdgeGuided
from depthsr.edge_guided.shock import TIME_STEP, shock_filter

# A step is a difference between neighbours that exceeds the sum of:
RANGE_SHARE = 3 / 255
SLOPES = 2.0
NOISE_SIGMAS = 5.0

STRONG, WEAK = 1.3, 0.9  # Canny's thresholds, in steps per input pixel
RIDGE_REACH = 0.52  # pixels from a peak of the gradient; over a half, so that a tie marks both pixels
LEAST_MIX = 0.05  # of a step: a sample closer than this to one side lies on that side


def robust_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest value and the span of a map without holes. Lone wild readings do not count."""
    calm = cv2.medianBlur(values, 3)
    return float(calm.min()), float(np.ptp(calm)) or float(np.ptp(values)) or 1.0


def step_threshold(values: np.ndarray) -> np.ndarray:
    """For each pixel, the smallest difference from a neighbour that neither the slope nor the noise there explains."""
    differences = (np.diff(values, axis=axis, append=values.take([-1], axis)) for axis in (0, 1))
    slope = np.hypot(*(cv2.medianBlur(difference, 5) for difference in differences))
    roughness = cv2.medianBlur(np.abs(cv2.Sobel(values, -1, 2, 2)), 5)
    # Edges raise the roughness, so take the lowest nearby. For white noise that is about 2.5 sigma.
    noise = cv2.erode(roughness, np.ones((7, 7), np.uint8)) / 2.5
    threshold: np.ndarray = RANGE_SHARE * robust_range(values)[1] + SLOPES * slope + NOISE_SIGMAS * noise
    return cv2.blur(threshold, (3, 3))


def coarse_edges(values: np.ndarray, threshold: np.ndarray, shape: Shape, settings: EdgeGuided) -> np.ndarray:
    """The paper's low-resolution edge map, at the output's shape: bicubic enlargement, shock filter, Canny."""
    scale, (lowest, span) = shape[1] / values.shape[1], robust_range(values)
    levels = ((values - np.float64(lowest)) * (255 / span)).clip(-1e4, 1e4).astype(np.float32)
    image = shock_filter(
        _bicubic(levels, shape), round(settings.shock_time * scale**2 / TIME_STEP), settings.sharpening
    )
    return canny(image, resize(threshold / span * (255 / scale), shape, cv2.INTER_LINEAR))


def _bicubic(values: np.ndarray, shape: Shape) -> np.ndarray:
    """Bicubic enlargement without its overshoot, in which Canny would find a ring around each edge."""
    around = np.ones((3, 3), np.uint8)
    lowest, highest = (resize(limit(values, around), shape, cv2.INTER_LINEAR) for limit in (cv2.erode, cv2.dilate))
    return np.minimum(np.maximum(resize(values, shape), lowest), highest)


def canny(image: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Canny's edges, where the gradient is STRONG times `threshold`, or WEAK times and connected to such a place.

    OpenCV's takes one threshold for all pixels, and moves an edge that lies between two pixels to the left one.
    """
    right, down = (
        cv2.Scharr(image, -1, *axis, scale=1 / 32, borderType=cv2.BORDER_REPLICATE) for axis in ((1, 0), (0, 1))
    )
    steepness = np.sqrt(right * right + down * down)
    ridges = _ridges(right, down, np.pad(steepness, 1, "edge"), steepness > WEAK * threshold)
    count, curves = cv2.connectedComponents(ridges.view(np.uint8))
    strong = np.zeros(count, bool)
    strong[curves[ridges & (steepness > STRONG * threshold)]] = True
    ridges[ridges] = strong[curves[ridges]]
    return ridges


@kernel
def _ridges(right: np.ndarray, down: np.ndarray, steepness: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Drop the candidates with no peak within RIDGE_REACH along the gradient. `steepness` has a margin of 1."""
    for y in range(1, len(right) + 1):
        for x in range(1, right.shape[1] + 1):
            if not candidates[y - 1, x - 1]:
                continue
            a, b = right[y - 1, x - 1], down[y - 1, x - 1]
            dx, dy = (1 if a > 0 else -1), (1 if b > 0 else -1)
            # The gradient leaves the 3x3 square between a straight neighbour (sy, sx) and a diagonal one (dy, dx).
            sy, sx, slant = (0, dx, abs(b / a)) if abs(a) > abs(b) else (dy, 0, abs(a / b))
            ahead = (1 - slant) * steepness[y + sy, x + sx] + slant * steepness[y + dy, x + dx]
            behind = (1 - slant) * steepness[y - sy, x - sx] + slant * steepness[y - dy, x - dx]
            # The parabola through the three values peaks at (ahead - behind) / (2 * bend).
            bend = 2 * steepness[y, x] - ahead - behind
            candidates[y - 1, x - 1] = bend > 1e-3 * steepness[y, x] and abs(ahead - behind) <= 2 * RIDGE_REACH * bend
    return candidates


def true_edges(values: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """The edges of a sharp map: the pixels on both sides of each step."""
    edges = np.zeros(values.shape, bool)
    for lines, limit, marked in (values, threshold, edges), (values.T, threshold.T, edges.T):
        steps = np.abs(np.diff(lines, axis=0)) > limit[1:]
        marked[1:] |= steps
        marked[:-1] |= steps
    return edges


def unmix(values: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Give each sample that straddles a step, as a blurred sensor's do, the value of the side that it is closer to."""
    padded, result, highest = np.pad(values, 1, "edge"), values, np.zeros_like(values)
    for before, after in (padded[:-2, 1:-1], padded[2:, 1:-1]), (padded[1:-1, :-2], padded[1:-1, 2:]):
        back, ahead, step = np.abs(values - before), np.abs(after - values), np.abs(after - before)
        between = (before < values) == (values < after)
        mixed = between & (np.minimum(back, ahead) > np.maximum(threshold, LEAST_MIX * step)) & (step > highest)
        result = np.where(mixed, np.where(back < ahead, before, after), result)
        highest = np.where(mixed, step, highest)
    return result
