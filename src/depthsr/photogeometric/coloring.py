"""Enlarge a burst's colour, with any number of channels, by the same solver as the depth."""

from functools import cached_property

import cv2
import numpy as np

from depthsr.core.color import to_unit
from depthsr.core.depth import noise_level
from depthsr.core.grid import Shape, resize
from depthsr.motion.alignment import Alignment, Burst
from depthsr.motion.views import look_up, match_exposure, pixel_grid, smooth
from depthsr.photogeometric.imaging import Imaging, pooled
from depthsr.photogeometric.settings import Photogeometric
from depthsr.photogeometric.solver import Solver


class Coloring:
    """Solves only when asked, and keeps no more of the burst than it needs, since a `Fusion` holds on to it.

    Results are (channels, height, width), from 0 to 1, with the reference frame's exposure.
    """

    def __init__(self, burst: Burst, alignment: Alignment, shape: Shape, settings: Photogeometric, blur: float) -> None:
        assert burst.colors is not None
        self.frames, self.reference, self.white = burst.colors, burst.reference, burst.white
        self.positions, self.agreement, self.visible = alignment.positions, alignment.color_agreement, alignment.visible
        # A lens and a pixel's area blur colour even where the depth is a point sample.
        self.shape, self.settings, self.blur = shape, settings, max(blur, 0.35)
        self._solver: Solver | None = None
        self._steps = 0

    def after(self, rounds: int) -> np.ndarray:
        """The colour after the start and at least this many rounds."""
        if self._photo is not None:
            return self._photo
        solver = self._solver = self._solver or self._start()
        while self._steps <= rounds:
            if self._steps == 1:
                solver.admit_misfit()
            threshold = self.settings.threshold if self._steps else np.inf
            solver.step(self.settings.iterations, self.settings.color_smoothness, threshold=threshold)
            self._steps += 1
        return solver.planes

    def sketch(self) -> np.ndarray:
        """The colour, solved just far enough to show its edges. The samples are large, so they are not kept."""
        if self._photo is not None:
            return self._photo
        solver = self._start()
        if self.shape[1] > 2 * self.frames[0].shape[1]:  # up to there, the samples' local means are sharp enough
            solver.step(self.settings.iterations, self.settings.color_smoothness, threshold=np.inf)
        return solver.planes

    @cached_property
    def _photo(self) -> np.ndarray | None:
        """The reference's own colour, if it is larger than the depth and as large as the output."""
        photo = self.frames[self.reference]
        if photo.shape[1] < self.shape[1] or photo.shape[1] == self.positions.shape[3]:
            return None
        return np.ascontiguousarray(np.moveaxis(resize(to_unit(photo, self.white), self.shape), -1, 0))

    def _start(self) -> Solver:
        own = np.ascontiguousarray(np.moveaxis(to_unit(self.frames[self.reference], self.white), -1, 0))
        positions, weights = self._on_own_grid(own.shape[1:])
        imaging = Imaging(positions, weights > 0.02, self.shape, self.blur)
        trust = imaging.pick(weights)
        samples = np.empty((len(own), trust.size), np.float32)
        for channel, row in enumerate(samples):
            row[:] = imaging.pick(self._equally_exposed(channel, positions, weights))
        start = pooled(imaging, samples, trust, [resize(channel, self.shape) for channel in own])
        noise = max(float(np.mean([noise_level(channel) for channel in own])), 1 / 255)
        return Solver(imaging, samples, trust, start, np.full(self.shape, noise, np.float32))

    def _on_own_grid(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The positions and weights of the colour's pixels, which may be finer than the depth's."""
        weights = self.agreement * self.visible
        small = weights.shape[1:]
        if small == shape:
            return self.positions, weights
        scales = np.array([shape[1] / small[1], shape[0] / small[0]], np.float32)[:, None, None]
        grid, shifts = pixel_grid(shape), (self.positions - pixel_grid(small)) * scales
        positions = np.array([grid + [resize(axis, shape, cv2.INTER_LINEAR) for axis in shift] for shift in shifts])
        return positions, np.array([resize(frame, shape, cv2.INTER_LINEAR) for frame in weights])

    def _equally_exposed(self, channel: int, positions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One channel of all the frames, with the reference's gain and offset."""
        planes = np.array([to_unit(frame[..., channel], self.white) for frame in self.frames])
        wanted = smooth(planes[self.reference], 1.5)
        for plane, where, counted in zip(planes, positions[..., ::3, ::3], weights[:, ::3, ::3], strict=True):
            gain, offset = match_exposure(smooth(plane, 1.5)[::3, ::3], look_up(wanted, where), counted)
            plane[:] = gain * plane + offset
        return planes
