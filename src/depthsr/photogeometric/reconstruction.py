"""The method from end to end: align the frames, then solve for colour and depth in turn."""

from collections.abc import Callable, Sequence
from functools import cached_property

import cv2
import numpy as np

from depthsr.color import to_unit
from depthsr.depth import fill_nearest, noise_level
from depthsr.grid import Shape, resize, resize_nearest
from depthsr.motion import Alignment, Burst, align
from depthsr.motion.parallax import revisit
from depthsr.motion.views import BOX, despeckle, look_up, match_exposure, pixel_grid, smooth
from depthsr.photogeometric import Photogeometric
from depthsr.photogeometric.imaging import Imaging, estimate_blur
from depthsr.photogeometric.priors import guided_filter
from depthsr.photogeometric.solver import Round, Solver

LOOKS = (1, 2, 3)  # the rounds that begin with another look at parallax
POINT_BLUR = 0.125  # small pixels: a sensor with less blur reads points, each of which lies on one surface
POOLING = 0.25  # small pixels: the first estimate is the mean of the samples this close


class Reconstruction:
    """One burst on its way to a large image. `tick` is called once per frame, and once per round."""

    def __init__(self, burst: Burst, shape: Shape, settings: Photogeometric, tick: Callable[[], None]) -> None:
        self.burst, self.shape, self.settings, self.tick = burst, shape, settings, tick
        self.history: list[Round] = []
        self.alignment = align(burst, flow_only=settings.motion == "flow", occlusion=settings.occlusion, tick=tick)
        noise, own = self.alignment.noise, burst.depths[burst.reference]
        # Working about the median, in noise levels, keeps float32 exact enough in any unit and at any distance.
        self.level, self.unit = float(np.nanmedian(own)), float(np.median(noise.levels))
        some_frames = burst.depths[:: -(-burst.depths.size // 100_000)]
        self.blur = estimate_blur(some_frames, self.unit) if settings.blur is None else settings.blur
        whole = despeckle(fill_nearest(own))
        self.noise = resize(noise(smooth(whole)) / self.unit, shape, cv2.INTER_LINEAR)
        imaging, samples, trust = self._depth_samples()
        start = pooled(imaging, samples, trust, [resize((whole - self.level) / self.unit, shape, cv2.INTER_LINEAR)])
        self.solver = Solver(imaging, samples, trust, start, self.noise)
        self._color_rounds = 0

    def _depth_samples(self) -> tuple[Imaging, np.ndarray, np.ndarray]:
        trust = self.alignment.agreement * self.alignment.visible
        imaging = Imaging(self.alignment.positions, trust > 0.02, self.shape, self.blur)
        return imaging, (imaging.pick(self.alignment.depths)[None] - self.level) / self.unit, imaging.pick(trust)

    def _look_again(self) -> None:
        planes = self.solver.planes
        if revisit(self.burst, self.alignment, planes[0] * self.unit + self.level, self.blur):
            del self.solver  # its samples are as large as the new ones
            self.solver = Solver(*self._depth_samples(), planes, self.noise)

    def solve(self) -> np.ndarray:
        """Run the MAP-L2 start and every round, and return the depth, without holes."""
        settings = self.settings
        for index in range(settings.rounds + 1):
            if settings.occlusion and index in LOOKS:
                self._look_again()
            if index == 1 and settings.threshold == np.inf and self.blur < POINT_BLUR:
                self.solver.admit_misfit()  # least squares would fit the conflicts at ragged edges with a lattice
            coupled = index and settings.coupling and self.burst.colors is not None
            anchor = guided_filter(self.solver.planes[0], self._color_after(index)) if coupled else None
            done = self.solver.step(
                settings.iterations,
                settings.smoothness,
                edge=settings.edge if index else np.inf,
                threshold=settings.threshold if index else np.inf,
                coupling=settings.coupling if coupled else 0,
                anchor=anchor,
            )
            if self.blur < 1 / 3:  # with more, the bounds are too wide to matter
                np.clip(self.solver.planes, *self._bounds(), out=self.solver.planes)
            self.history.append(Round(done.residual * self.unit, done.change * self.unit))
            self.tick()
        return self.solver.planes[0] * self.unit + self.level

    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The range of the readings around each pixel, in the solver's unit. Conflicting samples overshoot it."""
        own, samples = self.burst.depths[self.burst.reference], self.solver.samples
        whole = (fill_nearest(own) - self.level) / self.unit
        low, high = cv2.erode(whole, BOX, iterations=3), cv2.dilate(whole, BOX, iterations=3)
        slack = 3 * self.blur * (high - low)  # blur hides part of a thin thing's height
        low, high = low - slack, high + slack
        hole = np.isnan(own)  # where other frames may have seen anything
        low[hole], high[hole] = np.minimum(low[hole], samples.min()), np.maximum(high[hole], samples.max())
        return resize_nearest(low, self.shape), resize_nearest(high, self.shape)

    def color(self) -> np.ndarray:
        """The enlarged colour, (height, width, channels), from 0 to 1, with the reference frame's exposure."""
        return np.moveaxis(self._color_after(self.settings.rounds), 0, -1)

    def color_guide(self) -> np.ndarray | None:
        """The colour as (channels, height, width), solved just far enough to show its edges."""
        if self.burst.colors is None:
            return None
        guide = self._color_after(0)
        # The colour's samples are large, and most callers never ask for more.
        vars(self).pop("_color_solver", None)
        self._color_rounds = 0
        return guide

    def support(self) -> np.ndarray:
        """How many samples the other frames add around each pixel, per small pixel."""
        alignment, small = self.alignment, self.burst.depths.shape[1:]
        others = alignment.agreement * alignment.visible
        # A copy of the reference is no news, and neither is the reference.
        own = self.burst.depths[self.burst.reference]
        others[[np.array_equal(depth, own, equal_nan=True) for depth in self.burst.depths]] = 0
        imaging = Imaging(alignment.positions, others > 0.02, small, 0)
        return resize(imaging.pool(imaging.pick(others), 0.7), self.shape, cv2.INTER_LINEAR)

    def seen(self) -> np.ndarray:
        """Which pixels some frame saw."""
        own = resize_nearest(~np.isnan(self.burst.depths[self.burst.reference]), self.shape)
        return own if own.all() else own | self.solver.imaging.covered(self.solver.trust > 0.3)

    def confidence(self, depth: np.ndarray) -> np.ndarray:
        """From 0 to 1, falling as the expected error grows: with few samples, ones that disagree, or a step nearby."""
        solver, imaging = self.solver, self.solver.imaging
        area = imaging.scales[0] * imaging.scales[1]
        count = imaging.pool(solver.trust, 0.5) * area + 0.01
        scatter = imaging.pool(solver.trust * np.square(solver.residuals()[0]), 0.5) * area
        step = smooth(cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, BOX), 0.2 * imaging.scales[0]) / self.unit
        variance = (scatter + np.square(solver.noise)) / (count + 1) / count + np.square(0.2 * step) / np.sqrt(count)
        return 1 / (1 + np.sqrt(variance))

    def _color_after(self, rounds: int) -> np.ndarray:
        if self._photo is not None:
            return self._photo
        solver, settings = self._color_solver, self.settings
        while self._color_rounds <= rounds:
            if self._color_rounds == 1:
                solver.admit_misfit()
            threshold = settings.threshold if self._color_rounds else np.inf
            solver.step(settings.iterations, settings.color_smoothness, threshold=threshold)
            self._color_rounds += 1
        return solver.planes

    @cached_property
    def _photo(self) -> np.ndarray | None:
        """The reference's own colour, if it is as large as the output and so needs no enlarging."""
        assert self.burst.colors is not None
        photo = self.burst.colors[self.burst.reference]
        if photo.shape[1] < self.shape[1] or photo.shape[1] == self.burst.depths.shape[2]:
            return None
        return np.ascontiguousarray(np.moveaxis(resize(to_unit(photo, self.burst.white), self.shape), -1, 0))

    @cached_property
    def _color_solver(self) -> Solver:
        assert self.burst.colors is not None
        own = to_unit(self.burst.colors[self.burst.reference], self.burst.white)
        positions, match = _on_color_grid(self.alignment, own.shape[:2])
        # A lens and a pixel's area blur colour even where the depth is a point sample.
        imaging = Imaging(positions, match > 0.02, self.shape, max(self.blur, 0.35))
        trust = imaging.pick(match)
        samples = np.empty((own.shape[2], trust.size), np.float32)
        for channel, row in enumerate(samples):
            row[:] = imaging.pick(_equally_exposed(self.burst, channel, positions, match))
        channels = [np.ascontiguousarray(channel) for channel in np.moveaxis(own, -1, 0)]
        start = pooled(imaging, samples, trust, [resize(channel, self.shape) for channel in channels])
        noise = max(float(np.mean([noise_level(channel) for channel in channels])), 1 / 255)
        return Solver(imaging, samples, trust, start, np.full(self.shape, noise, np.float32))


def pooled(imaging: Imaging, samples: np.ndarray, trust: np.ndarray, fallback: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of the samples (channels, count) near each pixel, and `fallback` where there are few."""
    doubt = np.float32(0.3 / (imaging.scales[0] * imaging.scales[1]))
    total = imaging.pool(trust, POOLING) + doubt
    sums = [
        imaging.pool(trust * values, POOLING) + doubt * plane for values, plane in zip(samples, fallback, strict=True)
    ]
    return np.array(sums) / total


def _on_color_grid(alignment: Alignment, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The positions and weights of the colour's pixels, which may be finer than the depth's."""
    weights = alignment.color_agreement * alignment.visible
    small = weights.shape[1:]
    if small == shape:
        return alignment.positions, weights
    scales = np.array([shape[1] / small[1], shape[0] / small[0]], np.float32)[:, None, None]
    grid, shifts = pixel_grid(shape), (alignment.positions - pixel_grid(small)) * scales
    positions = np.array([grid + [resize(axis, shape, cv2.INTER_LINEAR) for axis in shift] for shift in shifts])
    return positions, np.array([resize(match, shape, cv2.INTER_LINEAR) for match in weights])


def _equally_exposed(burst: Burst, channel: int, positions: np.ndarray, match: np.ndarray) -> np.ndarray:
    """One channel of all the colour frames, with the reference's gain and offset."""
    assert burst.colors is not None
    planes = np.array([to_unit(color[..., channel], burst.white) for color in burst.colors])
    wanted = smooth(planes[burst.reference], 1.5)
    for plane, where, weights in zip(planes, positions[..., ::3, ::3], match[:, ::3, ::3], strict=True):
        gain, offset = match_exposure(smooth(plane, 1.5)[::3, ::3], look_up(wanted, where), weights)
        plane[:] = gain * plane + offset
    return planes
