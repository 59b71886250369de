"""How frames come from the large image: blur it once, then sample it where each frame's pixels fell."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from depthsr.core.grid import Shape
from depthsr.photogeometric import kernels

POOLING = 0.25  # small pixels: a first estimate is the mean of the samples this close


class Imaging:
    """The linear operator from a large image to all the samples of a burst, and its adjoint.

    `positions` is (frames, 2, height, width), on the small frames' grid, and `used` picks the samples. `blur` is the
    standard deviation of the sensor's Gaussian point spread, in small pixels.
    """

    def __init__(self, positions: np.ndarray, used: np.ndarray, shape: Shape, blur: float) -> None:
        self.shape = shape
        self.scales = shape[1] / used.shape[2], shape[0] / used.shape[1]  # x first, as positions are
        # Row by row across all frames, so that a pass over the samples crosses the large image only once.
        self._used = np.ascontiguousarray(used.swapaxes(0, 1))
        self.xs, self.ys = ((self.pick(positions[:, axis]) + 0.5) * self.scales[axis] - 0.5 for axis in (0, 1))
        self.spread = blur * self.scales[0]  # in large pixels
        self.taps = [gaussian_taps(blur * scale) for scale in self.scales]
        self.sharp = all(len(taps) == 1 for taps in self.taps)

    def pick(self, frames: np.ndarray) -> np.ndarray:
        """The used samples of an array (frames, height, width), in this operator's order."""
        return frames.swapaxes(0, 1)[self._used]

    def blur(self, image: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Its own adjoint, since the taps and the mirrored border are symmetric. With no blur, it is `image` itself."""
        if self.sharp:
            return image
        return cv2.sepFilter2D(image, -1, self.taps[0], self.taps[1], dst=out, borderType=cv2.BORDER_REFLECT)

    def forward(self, image: np.ndarray) -> np.ndarray:
        return kernels.gather(self.blur(image), self.xs, self.ys)

    def adjoint(self, samples: np.ndarray) -> np.ndarray:
        return self.blur(self.scatter(samples))

    def scatter(self, samples: np.ndarray) -> np.ndarray:
        return kernels.scatter(samples, self.xs, self.ys, *self.shape)

    def pool(self, samples: np.ndarray, sigma: float) -> np.ndarray:
        """The sum of the samples around each pixel, under a Gaussian of `sigma` small pixels."""
        taps = [gaussian_taps(sigma * scale) for scale in self.scales]
        return cv2.sepFilter2D(self.scatter(samples), -1, taps[0], taps[1], borderType=cv2.BORDER_REFLECT)

    def covered(self, chosen: np.ndarray) -> np.ndarray:
        """Which pixels of the large image lie in the cell of a chosen sample."""
        reach_x, reach_y = (0.499 * scale for scale in self.scales)
        return kernels.footprints(self.xs[chosen], self.ys[chosen], reach_x, reach_y, *self.shape)


class Normal:
    """x -> adjoint(weights * forward(x)), at a cost that does not grow with the number of frames."""

    def __init__(self, imaging: Imaging, weights: np.ndarray) -> None:
        self.imaging = imaging
        self.mass = imaging.scatter(weights)
        self.stencil_weights = kernels.sample_stencil_weights(weights, imaging.xs, imaging.ys, *imaging.shape)

    def apply(self, image: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
        summed = out if self.imaging.sharp else scratch
        summed.fill(0)
        kernels.add_stencil(summed, self.imaging.blur(image, out), self.mass, self.stencil_weights)
        self.imaging.blur(summed, out)

    def plus(self, mass: np.ndarray, stencil_weights: np.ndarray) -> Callable[..., None]:
        """`apply`, for the sum of this operator and a stencil. With no blur between them, the two are one stencil."""
        if sharp := self.imaging.sharp:
            mass, stencil_weights = mass + self.mass, stencil_weights + self.stencil_weights

        def apply(image: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
            if sharp:
                out.fill(0)
            else:
                self.apply(image, out, scratch)
            kernels.add_stencil(out, image, mass, stencil_weights)

        return apply


def pooled(imaging: Imaging, samples: np.ndarray, trust: np.ndarray, fallback: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of the samples (channels, count) near each pixel, and `fallback` where there are few."""
    doubt = np.float32(0.3 / (imaging.scales[0] * imaging.scales[1]))
    total = imaging.pool(trust, POOLING) + doubt
    sums = [
        imaging.pool(trust * values, POOLING) + doubt * plane for values, plane in zip(samples, fallback, strict=True)
    ]
    return np.array(sums) / total


def gaussian_taps(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * int(2.8 * sigma + 0.5) + 1, max(sigma, 1e-3), cv2.CV_32F)


def estimate_blur(frames: np.ndarray, noise: float) -> float:
    """The sensor's point spread in small pixels, from how often a step in depth has a pixel part of the way down."""
    steps = []
    for planes in (frames, frames.swapaxes(1, 2)):
        rises = np.diff(planes)
        far_left, left, middle, right, far_right = (rises[..., n : max(rises.shape[2] - 4 + n, 0)] for n in range(5))
        total = left + middle + right
        lone = (np.abs(middle) >= np.maximum(np.abs(left), np.abs(right))) & (np.abs(total) > 10 * noise)
        lone &= np.abs(far_left) + np.abs(far_right) < 0.3 * np.abs(total)
        steps.append([middle[lone] / total[lone], np.abs(total[lone])])
    shares, heights = np.concatenate(steps, 1)
    if shares.size == 0:
        return 0.3
    # Steps count by their height, since the stairs of a quantised slope look like many low, blurred ones.
    order = np.argsort(shares)
    below = np.cumsum(heights[order], dtype=float)
    median = shares[order[np.searchsorted(below, below[-1] / 2)]]
    # The median share of a step that its steepest part takes, as measured on generated scenes.
    return float(np.interp(median, [0.49, 0.57, 0.62, 0.73, 0.85, 0.96], [0.7, 0.5, 0.4, 0.25, 0.15, 0.0]))
