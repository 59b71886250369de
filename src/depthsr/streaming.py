"""Enlarge depth video frame by frame, steadied by the frames before."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.memory import keep_freed_memory
from depthsr.core.camera import Camera, fit_camera
from depthsr.core.color import to_rgb8
from depthsr.core.depth import as_depth
from depthsr.core.grid import Shape, describe, resize, resize_nearest
from depthsr.core.holes import check_max_hole, unfilled
from depthsr.core.inputs import Inputs, check_inputs
from depthsr.motion.changes import Change, compare
from depthsr.motion.poses import checked_pose, pose_units, relative_pose
from depthsr.motion.views import Reference, View
from depthsr.upsampling import Method, choose_method, enlarge_frame, in_callers_form

if TYPE_CHECKING:
    from depthsr.motion.temporal import History

MOTION_PIXELS = 14_000  # motion and noise are measured on about this many of a frame's readings


class Stream:
    """Causal upsampling of video, in constant memory: steady on what stands still, with no trail behind what moves.

    The arguments are those of `upsample`, and `camera` and `depth_scale`, which tie poses to the depth as in `fuse`.
    One stream follows one camera, from one thread at a time.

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
        max_hole: float | None = None,
        disparity: bool = False,
        stretch: bool = False,
        device: str = "cpu",
        return_confidence: bool = False,
        camera: Camera | None = None,
        depth_scale: float | None = None,
    ) -> None:
        check_max_hole(max_hole)
        self.method, self.device = choose_method(method, device, return_confidence), device
        self.scale, self.size, self.stretch, self.disparity = scale, size, stretch, disparity
        self.fill_holes, self.max_hole, self.return_confidence = fill_holes, max_hole, return_confidence
        self.camera, self.depth_scale = None if camera is None else fit_camera(camera), depth_scale
        keep_freed_memory()
        self.reset()

    def reset(self) -> None:
        """Forget all frames so far, and their size."""
        self._shapes: tuple[tuple[int, ...], Shape, Shape] | None = None  # of the first frame: stored, unpadded, output
        self._past: _Past | None = None
        self._pushed = 0

    def push(
        self,
        depth: ArrayLike,
        color: ArrayLike | None = None,
        confidence: ArrayLike | None = None,
        pose: ArrayLike | None = None,
    ) -> Any:
        """The next frame, enlarged, in its own unit and dtype; with `return_confidence`, that and its confidence.

        `pose` is a 4x4 camera-to-world matrix in metres, and need only be roughly right. A frame with no valid pixel
        comes back all missing.
        """
        inputs, pose = (
            self._check(as_depth(depth, f"depth frame {self._pushed}"), color, confidence),
            checked_pose(pose),
        )
        if pose is not None and self.camera is None:
            warnings.warn("a pose needs intrinsics, so the motion is measured; give Stream a camera=", stacklevel=2)
        self._pushed += 1
        if np.isnan(inputs.values).all():
            self._past, large = None, np.full(inputs.shape, np.nan, np.float32)
            sure = np.zeros_like(large)
        else:
            large, sure, *_ = self._advance(inputs, pose)
        result = in_callers_form(large, inputs, self.disparity)
        return (result, sure.copy()) if self.return_confidence else result

    def _advance(self, inputs: Inputs, pose: np.ndarray | None) -> "History":
        from depthsr.motion.temporal import History, steady  # it brings Numba, which is slow to load

        missing, shape = np.isnan(inputs.values), inputs.values.shape
        holes = unfilled(missing, self.fill_holes, self.max_hole)
        large, sure = enlarge_frame(inputs, self.method, holes, self.disparity, self.device, self.return_confidence)
        grey = np.empty((0, 0), np.uint8)
        if inputs.guide is not None:
            grey = resize(cv2.cvtColor(to_rgb8(inputs.guide), cv2.COLOR_RGB2GRAY), shape)
        sure = np.empty((0, 0), np.float32) if sure is None else sure
        history = History(np.ascontiguousarray(large), np.ascontiguousarray(sure), np.ones_like(large), grey)
        view = self._overview(inputs.values, grey)
        if self._past and view and (change := self._change(view, self._past, pose, inputs.dtype)):
            history = steady(history, self._past.history, change, ~missing, self.disparity)
        self._past = _Past(Reference(view), history, pose) if view else None
        return history

    def _overview(self, values: np.ndarray, grey: np.ndarray) -> View | None:
        step = max(round((values.size / MOTION_PIXELS) ** 0.5), 1)
        shape = max(values.shape[0] // step, 1), max(values.shape[1] // step, 1)
        if np.isnan(small := resize_nearest(values, shape)).all():
            return None
        return View.of(small, resize(grey, shape) / np.float32(255) if grey.size else None, self.disparity)

    def _change(self, view: View, past: "_Past", pose: np.ndarray | None, dtype: np.dtype) -> Change | None:
        if self.camera is None or self.disparity:  # disparity's baseline is unknown
            return compare(view, past.frame)
        motion = relative_pose(pose, past.pose, pose_units(dtype, self.depth_scale))
        return compare(view, past.frame, self.camera.resized(view.raw.shape).matrix, motion)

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
    frame: Reference  # an overview of the last frame
    history: "History"
    pose: np.ndarray | None
