"""Iteratively reweighted least squares for one large image with any number of channels."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from depthsr._support.compiled import in_blocks
from depthsr.photogeometric import kernels
from depthsr.photogeometric.imaging import Imaging, Normal
from depthsr.photogeometric.priors import stencil_totals, variation_stencil_weights

ROUNDING = 0.15  # noise levels below which the prior is quadratic
PASSES = 3  # the prior's weights are cheap and the samples' are not, so a round renews the prior's this often
MOMENTUM = 0.8  # reweighting creeps towards its goal; each pass starts this much of the last one further on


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
        self.planes = self._previous = start
        self.density = float(trust.sum()) / noise.size  # samples per pixel
        # More samples average more noise away, so the prior need grow only as their square root. Blur keeps single
        # pixels from following the noise; with less of it, the prior must.
        self.balance = self.density**0.5 * float(
            np.interp(imaging.spread, [0, 0.3, 0.6, 1.15, 1.6], [8, 6, 3.5, 1.6, 1])
        )

    def residuals(self) -> np.ndarray:
        residuals = self.samples.copy()
        for row, plane in zip(residuals, self.planes, strict=True):
            row -= self.imaging.forward(plane)
        return residuals

    def admit_misfit(self) -> None:
        """Raise the noise wherever the samples scatter by more, as they do at edges when the motion is a little off."""
        squares = np.zeros_like(self.trust)
        for row, plane in zip(self.samples, self.planes, strict=True):
            squares += np.square(row - self.imaging.forward(plane)) / len(self.planes)
        variance = self.imaging.pool(self.trust * squares, 1) / (self.imaging.pool(self.trust, 1) + 1e-6)
        self.noise = np.sqrt(np.maximum(np.square(self.noise), variance))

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
        weights, deviation = self._confidence(residuals, threshold)
        pulls = [self.imaging.adjoint(weights * channel) for channel in residuals]
        del residuals  # as large as the whole burst
        data = Normal(self.imaging, weights)
        del weights
        diagonal = 0.3 * self.imaging.blur(data.mass) + 1e-12  # roughly; it serves only as the preconditioner
        tie = np.float32(coupling * self.density) / np.square(self.noise)
        start = self.planes
        if anchor is not None and edge < np.inf:
            tie /= 1 + np.square((anchor - start[0]) / self.noise)  # a step that the colour lacks is spared too

        def improve(stencil_weights: np.ndarray, scaling: np.ndarray, channel: int, _: int) -> None:
            plane = self.planes[channel]
            # One block, which the allocator hands back whole, where separate planes would stay in each thread's heap.
            applied, scratch, residual, direction = np.empty((4, *plane.shape), np.float32)
            data.apply(np.subtract(plane, start[channel], out=direction), applied, scratch)
            kernels.add_stencil(applied, plane, tie, stencil_weights)
            np.multiply(tie, start[channel] if anchor is None else anchor, out=residual)
            residual += np.subtract(pulls[channel], applied, out=applied)
            np.multiply(residual, scaling, out=direction)
            apply = data.plus(tie, stencil_weights)
            for _ in range(iterations):
                apply(direction, applied, scratch)
                kernels.pcg_step(plane.ravel(), residual.ravel(), direction.ravel(), applied.ravel(), scaling.ravel())

        for _ in range(PASSES):
            self.planes, self._previous = self.planes + MOMENTUM * (self.planes - self._previous), self.planes
            stencil_weights = variation_stencil_weights(
                self.planes, self.noise, strength * self.balance, ROUNDING, min(edge, 1e9)
            )
            scaling = 1 / (diagonal + stencil_totals(stencil_weights) + tie)
            in_blocks(partial(improve, np.negative(stencil_weights, out=stencil_weights), scaling), len(start), 1)
            del stencil_weights
        return Round(deviation, float(np.sqrt(np.mean(np.square(self.planes - start)))))

    def _confidence(self, residuals: np.ndarray, threshold: float) -> tuple[np.ndarray, float]:
        """Each sample's weight, and the residuals' standard deviation as their median absolute value gives it."""
        sizes = (
            np.abs(residuals[0])
            if len(residuals) == 1
            else np.sqrt(np.einsum("ci,ci->i", residuals, residuals) / len(residuals))
        )
        some = np.s_[:: sizes.size // 20_000 | 1]
        deviation = 1.4826 * float(np.median(sizes[some]))
        noise = kernels.gather(self.noise, self.imaging.xs, self.imaging.ys)
        weights = self.trust / np.square(noise)
        if threshold < np.inf:
            sizes /= noise
            # A fit to few frames passes through its samples, so their spread says too little about the noise.
            limit = threshold * max(1.4826 * float(np.median(sizes[some])), 0.7)
            weights *= limit / np.maximum(sizes, limit)
        return weights, deviation
