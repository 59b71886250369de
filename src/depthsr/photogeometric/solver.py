"""Iteratively reweighted least squares for one large image with any number of channels."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from depthsr.photogeometric import kernels
from depthsr.photogeometric.imaging import Imaging, Normal
from depthsr.photogeometric.priors import link_totals, variation_links
from depthsr.threads import thread_count

ROUNDING = 0.15
PRE = 0.3


@dataclass(frozen=True)
class Round:
    """One round of the solver, in the depth's unit."""

    residual: float  # the robust standard deviation of the samples about the image that the round began with
    change: float  # the root mean square of what the round did to the image


class Solver:
    """Minimises, over an image x, in units of the noise:

        sum_i trust_i * rho(sample_i - forward(x)_i)  +  strength * BTV(x)  +  coupling * |x - anchor|^2 / 2

    Each `step` replaces rho and BTV by the quadratics that touch them at the current image, and runs conjugate
    gradients. `samples` is (channels, count), `start` is (channels, height, width), and `noise` is a standard
    deviation for each pixel.
    """

    def __init__(
        self, imaging: Imaging, samples: np.ndarray, trust: np.ndarray, start: np.ndarray, noise: np.ndarray
    ) -> None:
        self.imaging, self.samples, self.trust, self.noise = imaging, samples, trust, noise
        self.planes = start
        self.sample_noise = kernels.gather(noise, imaging.xs, imaging.ys)
        self.density = float(trust.sum()) / noise.size  # samples per pixel

    def residuals(self) -> np.ndarray:
        return self.samples - np.array([self.imaging.forward(plane) for plane in self.planes])

    def step(
        self,
        iterations: int,
        strength: float,
        *,
        edge: float = np.inf,
        threshold: float = np.inf,
        coupling: float = 0.0,
        anchor: np.ndarray | None = None,
    ) -> Round:
        """One round. A sample's confidence falls as 1 / residual past `threshold` robust standard deviations."""
        residuals = self.residuals()
        sizes = np.abs(residuals[0]) if len(residuals) == 1 else np.sqrt(np.square(residuals).mean(0))
        some = np.s_[:: max(1, sizes.size // 20_000) | 1]
        deviation = 1.4826 * float(np.median(sizes[some]))
        weights = self.trust / np.square(self.sample_noise)
        if threshold < np.inf:
            sizes /= self.sample_noise
            # A fit to few frames passes through its samples, so their spread says too little about the noise.
            limit = threshold * max(1.4826 * float(np.median(sizes[some])), 0.7)
            weights *= limit / np.maximum(sizes, limit)
        data = Normal(self.imaging, weights)
        # More samples average more noise away, so the prior needs to grow only as their square root.
        links = variation_links(self.planes, self.noise, strength * np.sqrt(self.density), ROUNDING, min(edge, 1e9))
        tie = np.float32(coupling * self.density) / np.square(self.noise)
        scaling = 1 / (PRE * self.imaging.blur(data.mass) + link_totals(links) + tie + 1e-12).ravel()
        np.negative(links, out=links)

        def solve(channel: int) -> float:
            plane = self.planes[channel]
            applied, scratch, change = np.zeros((3, *plane.shape), np.float32)
            kernels.add_stencil(applied, plane, scratch, links)
            residual = self.imaging.adjoint(weights * residuals[channel]) - applied
            if anchor is not None:
                residual += tie * (anchor - plane)
            direction = residual * scaling.reshape(plane.shape)
            for _ in range(iterations):
                data.apply(direction, applied, scratch)
                kernels.add_stencil(applied, direction, tie, links)
                kernels.descend(change.ravel(), residual.ravel(), direction.ravel(), applied.ravel(), scaling)
            plane += change
            return float(np.mean(np.square(change)))

        with ThreadPoolExecutor(thread_count()) as pool:
            return Round(deviation, float(np.sqrt(np.mean(list(pool.map(solve, range(len(self.planes))))))))
