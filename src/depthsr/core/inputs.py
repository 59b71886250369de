"""From the caller's arrays to the form that every method takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.camera import Camera, fit_camera
from depthsr.core.color import as_guide
from depthsr.core.depth import as_depth, to_float, with_confidence
from depthsr.core.grid import Shape, output_shape, shrink_to_fit, unpadded_shape


@dataclass(frozen=True)
class Inputs:
    values: np.ndarray  # float32 with NaN holes; it covers the output's whole view, and is no larger
    confidence: np.ndarray | None  # float32, of the same shape
    guide: np.ndarray | None  # (height, width, channels), of any size
    shape: Shape  # the output's
    dtype: np.dtype  # the caller's
    unpadded: Shape  # the part of the caller's depth that `values` shows

    @property
    def growth(self) -> float:
        """The factor by which disparity grows."""
        return self.shape[1] / self.unpadded[1]


def check_inputs(
    depth: ArrayLike,
    guide: ArrayLike | None,
    confidence: ArrayLike | None,
    scale: Any,
    size: Any,
    stretch: bool = False,
    unpadded: Shape | None = None,
) -> Inputs:
    """Check the arguments of `upsample`. A stream passes its first frame's `unpadded`, so that all are cut alike."""
    stored = as_depth(depth)
    color = None if guide is None else as_guide(guide)
    view = None if color is None else color.shape
    values, weights = with_confidence(to_float(stored), confidence)
    height, width = unpadded = unpadded or unpadded_shape(values, None if stretch else view)
    shape = output_shape(unpadded, scale, size, view, stretch)
    values = shrink_to_fit(np.ascontiguousarray(values[:height, :width]), shape)
    weights = None if weights is None else shrink_to_fit(weights[:height, :width], shape)
    return Inputs(values, weights, color, shape, stored.dtype, unpadded)


def check_burst_inputs(
    frames: list[np.ndarray], view: tuple[int, ...] | None, camera: Camera | None, scale: Any, size: Any, stretch: bool
) -> tuple[Inputs, Camera | None]:
    """The same for checked frames, with colours of shape `view`. The values are stacked, and the camera is theirs."""
    values = to_float(np.stack(frames))
    height, width = unpadded = unpadded_shape(values, None if stretch else view)
    shape = output_shape(unpadded, scale, size, view, stretch)
    values = np.stack([shrink_to_fit(frame[:height, :width], shape) for frame in values])
    if camera is not None:
        camera = fit_camera(camera)
        camera = camera.cropped(unpadded) if camera.shape == frames[0].shape else camera
        camera = (camera if stretch else fit_camera(camera, unpadded)).resized(values.shape[1:])
    return Inputs(values, None, None, shape, frames[0].dtype, unpadded), camera
