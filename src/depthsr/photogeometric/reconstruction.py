"""The method from end to end: align the frames, then solve for colour and depth in turn."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import Shape, resize, resize_nearest
from depthsr.motion.alignment import Burst, align
from depthsr.motion.parallax import revisit
from depthsr.motion.views import BOX, despeckle, smooth
from depthsr.photogeometric.coloring import Coloring
from depthsr.photogeometric.imaging import Imaging, estimate_blur, pooled
from depthsr.photogeometric.priors import guided_filter
from depthsr.photogeometric.settings import Photogeometric
from depthsr.photogeometric.solver import Round, Solver

REALIGNED = (1, 2, 3)  # the rounds that begin with another look at parallax
POINT_BLUR = 0.125  # small pixels: a sensor with less blur reads points, each of which lies on one surface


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
        self.coloring = Coloring(burst, self.alignment, shape, settings, self.blur) if burst.colors else None

    def _depth_samples(self) -> tuple[Imaging, np.ndarray, np.ndarray]:
        trust = self.alignment.agreement * self.alignment.visible
        imaging = Imaging(self.alignment.positions, trust > 0.02, self.shape, self.blur)
        return imaging, (imaging.pick(self.alignment.depths)[None] - self.level) / self.unit, imaging.pick(trust)

    def _realign(self) -> None:
        if revisit(self.burst, self.alignment, self.depth(), self.blur):
            planes = self.solver.planes
            del self.solver  # its samples are as large as the new ones
            self.solver = Solver(*self._depth_samples(), planes, self.noise)

    def solve(self) -> np.ndarray:
        """Run the MAP-L2 start and every round, and return the depth, without holes."""
        settings = self.settings
        for index in range(settings.rounds + 1):
            if settings.occlusion and index in REALIGNED:
                self._realign()
            if index == 1 and settings.threshold == np.inf and self.blur < POINT_BLUR:
                self.solver.admit_misfit()  # least squares would fit the conflicts at ragged edges with a lattice
            anchor = None
            if index and settings.coupling and self.coloring:
                anchor = guided_filter(self.solver.planes[0], self.coloring.after(index))
            done = self.solver.step(
                settings.iterations,
                settings.smoothness,
                edge=settings.edge if index else np.inf,
                threshold=settings.threshold if index else np.inf,
                coupling=0 if anchor is None else settings.coupling,
                anchor=anchor,
            )
            if self.blur < 1 / 3:  # with more, the bounds are too wide to matter
                np.clip(self.solver.planes, *self._bounds(), out=self.solver.planes)
            self.history.append(Round(done.residual * self.unit, done.change * self.unit))
            self.tick()
        return self.depth()

    def depth(self) -> np.ndarray:
        """The estimate so far, in the frames' unit."""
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

    @cached_property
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
