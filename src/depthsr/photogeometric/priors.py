"""What the solver expects of an image: few edges, and depth that follows the colour."""

import cv2
import numpy as np

from depthsr._support.compiled import kernel
from depthsr.photogeometric.kernels import NEIGHBOURS

DECAY = 0.7  # bilateral total variation's alpha: a diagonal neighbour counts this much less
GUIDED_EPSILON = 1e-4  # for colour from 0 to 1


@kernel
def variation_stencil_weights(
    planes: np.ndarray, noise: np.ndarray, strength: float, rounding: float, edge: float
) -> np.ndarray:
    """The weights of the quadratic that touches bilateral total variation, of radius 1, at `planes`.

    A difference of d noise levels costs strength * |d|, rounded off below `rounding`. Above `edge` the cost grows only
    as a logarithm, so that a tall step is not worn down. All planes (channels, height, width) share their edges.
    """
    channels, height, width = planes.shape
    stencil_weights = np.zeros((4, height, width), np.float32)
    floor, softening, share = np.float32(rounding**2), np.float32(1 / edge), np.float32(1 / channels)
    for kind in range(4):
        down, right = NEIGHBOURS[kind]
        weight = np.float32(strength * (DECAY if down and right else 1))
        first, last = max(-right, 0), width - max(right, 0)
        for y in range(height - down):
            row, level = stencil_weights[kind, y, first:last], noise[y, first:last]
            for channel in range(channels):
                own, other = planes[channel, y, first:last], planes[channel, y + down, first + right :]
                for x in range(row.size):
                    row[x] += (own[x] - other[x]) * (own[x] - other[x])
            for x in range(row.size):
                precision = np.float32(1) / (level[x] * level[x])
                size = np.sqrt(row[x] * share * precision + floor)
                row[x] = weight * precision / (size + size * size * softening)
    return stencil_weights


def stencil_totals(stencil_weights: np.ndarray) -> np.ndarray:
    """The sum of the stencil weights that meet at each pixel."""
    totals = stencil_weights.sum(0)
    for kind, (down, right) in enumerate(NEIGHBOURS):
        step = down * stencil_weights.shape[2] + right
        totals.ravel()[step:] += stencil_weights[kind].ravel()[: max(totals.size - step, 0)]
    return totals


def guided_filter(image: np.ndarray, guide: np.ndarray, radius: int = 1) -> np.ndarray:
    """He's guided filter: the image as a locally linear function of the guide (channels, height, width).

    The channels share one variance. That is exact for one channel, and for any number at an edge between two colours.
    """

    def mean(plane: np.ndarray) -> np.ndarray:
        return cv2.blur(plane, (2 * radius + 1,) * 2, borderType=cv2.BORDER_REFLECT)

    centers, level = [mean(channel) for channel in guide], mean(image)
    variance = mean(np.einsum("chw,chw->hw", guide, guide)) - sum(center**2 for center in centers)
    precision = 1 / (np.maximum(variance, 0) + len(guide) * GUIDED_EPSILON)
    result, offset = np.zeros_like(image), level.copy()
    for channel, center in zip(guide, centers, strict=True):
        slope = (mean(channel * image) - center * level) * precision
        offset -= slope * center
        result += mean(slope) * channel
    return result + mean(offset)
