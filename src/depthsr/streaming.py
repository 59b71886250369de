"""Enlarge depth video frame by frame, steadied by the frames before."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.memory import keep_freed_memory
from depthsr._support.threads import limit_opencv
from depthsr.core.color import white_level
from depthsr.core.depth import as_depth, grow_disparity, restore
from depthsr.core.grid import Shape, describe, resize, resize_nearest
from depthsr.core.inputs import Inputs, check_inputs
from depthsr.motion.changes import Change, compare
from depthsr.motion.views import Reference, View, to_grey
from depthsr.upsampling import Method, choose_method, upsample

MEMORY = 8  # frames: the most that a pixel's past may outweigh its present
SAME_SURFACE = 3.5  # noise levels


class Stream:
    """Causal upsampling of video, in constant memory: steady on what stands still, with no trail behind what moves.

    The arguments are those of `upsample`. One stream follows one camera, from one thread at a time.

    >>> stream = Stream(scale=4)
    >>> stream.push(np.full((12, 16), 1500, np.uint16)).shape
    (48, 64)
    """

    def __init__(
        self,
        scale: float | None = None,
        *,
        size: Shape | None = None,
        method: Method = "fast",
        fill_holes: bool = False,
        disparity: bool = False,
        stretch: bool = False,
        device: str = "cpu",
    ) -> None:
        self.scale, self.size, self.method, self.device = scale, size, choose_method(method, device), device
        self.fill_holes, self.disparity, self.stretch = fill_holes, disparity, stretch
        keep_freed_memory()
        self.reset()

    def reset(self) -> None:
        """Forget all frames so far, and their size."""
        self._shapes: tuple[tuple[int, ...], Shape, Shape] | None = None  # of the first frame: stored, unpadded, output
        self._past: _Past | None = None
        self._pushed = 0

    def push(self, depth: ArrayLike, color: ArrayLike | None = None, confidence: ArrayLike | None = None) -> np.ndarray:
        """The next frame, enlarged, in its own unit and dtype. A frame with no valid pixel comes back all missing."""
        inputs = self._check(as_depth(depth, f"depth frame {self._pushed}"), color, confidence)
        values, weights, guide, shape = inputs.values, inputs.confidence, inputs.guide, inputs.shape
        self._pushed += 1
        if np.isnan(values).all():
            self._past = None
            return restore(np.full(shape, np.nan, np.float32), inputs.dtype)

        limit_opencv()
        options = {"method": self.method, "fill_holes": self.fill_holes, "device": self.device, "stretch": True}
        large = upsample(values, size=shape, guide=guide, confidence=weights, **options)  # type: ignore[arg-type]
        grey = None if guide is None else to_grey(guide, values.shape, white_level(guide))
        view = View.of(values, grey, self.disparity)
        change = None if self._past is None else compare(view, self._past.frame)
        votes = np.ones(shape, np.float32)
        if self._past is not None and change is not None:
            large, votes = _steadied(large, self._past, change)
        self._past = _Past(Reference(view), large, votes)
        if self.disparity:
            large = grow_disparity(large, inputs.growth, inputs.dtype)
        return restore(large, inputs.dtype)

    def _check(self, depth: np.ndarray, color: ArrayLike | None, confidence: ArrayLike | None) -> Inputs:
        if self._shapes is None:
            inputs = check_inputs(depth, color, confidence, self.scale, self.size, self.stretch)
            self._shapes = depth.shape, inputs.unpadded, inputs.shape
            return inputs
        first, unpadded, shape = self._shapes
        sizing = np.shape(color) if color is not None and self.scale is None and self.size is None else ()
        for name, now, before in ("depth", depth.shape, first), ("colour", sizing, shape):
            if len(now) >= 2 and now[:2] != before:
                raise ValueError(
                    f"{name} frame {self._pushed} is {describe(now)}, but the stream began with {describe(before)}; "
                    "keep one size, or call reset() first"
                )
        return check_inputs(depth, color, confidence, None, shape, self.stretch, unpadded)


@dataclass(frozen=True)
class _Past:
    frame: Reference  # the last small frame
    depth: np.ndarray  # the last output
    votes: np.ndarray  # how many frames stand behind each of its pixels


def _steadied(fresh: np.ndarray, past: _Past, change: Change) -> tuple[np.ndarray, np.ndarray]:
    """Average each pixel with its past while both lie on one surface. Returns the depth and its votes.

    Where nothing moves, a pixel that jumps to another surface, or goes missing, must first outvote its past. A surface
    is held only while the new frame shows it within one small pixel, so it cannot leave a trail.
    """
    shape = fresh.shape
    before, votes = past.depth, past.votes
    if change.shift.any():
        where = resize(change.shift * np.float32(shape[1] / change.shift.shape[1]), shape, cv2.INTER_LINEAR)
        where[..., 0] += np.arange(shape[1], dtype=np.float32)
        where[..., 1] += np.arange(shape[0], dtype=np.float32)[:, None]
        before, votes = (cv2.remap(plane, where, None, cv2.INTER_NEAREST) for plane in (before, votes))  # type: ignore[call-overload]
    rise, noise, kept, lowest, highest = (
        resize_nearest(plane, shape)
        for plane in (change.rise, change.noise, change.kept, change.lowest, change.highest)
    )
    before, votes = before + rise, votes * kept
    gap = before - fresh
    same = np.abs(gap) < SAME_SURFACE * noise
    held = ~same & (votes > 1) & (before >= lowest) & (before <= highest)
    depth = np.where(same, fresh + gap * (votes / (votes + 1)), np.where(held, before, fresh))
    return depth, np.where(same, np.minimum(votes + 1, MEMORY), np.where(held, votes - 1, np.float32(1)))
