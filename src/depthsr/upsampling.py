"""Enlarge one depth map."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.threads import limit_opencv
from depthsr.core.depth import fill_nearest, grow_disparity, restore
from depthsr.core.grid import Shape, resize_bicubic, resize_nearest
from depthsr.core.holes import check_max_hole, unfilled
from depthsr.core.inputs import Inputs, check_inputs
from depthsr.edge_guided import EdgeGuided
from depthsr.learned import Learned
from depthsr.learned.enlarging import enlarge
from depthsr.learned.runtime import load_graph

METHODS = ("learned", "fast", "edge-guided", "bicubic", "nearest")
Method = str | Learned | EdgeGuided


@overload
def upsample(
    depth: ArrayLike, scale: float | None = None, *, return_confidence: Literal[False] = False, **options: Any
) -> np.ndarray: ...
@overload
def upsample(
    depth: ArrayLike, scale: float | None = None, *, return_confidence: Literal[True], **options: Any
) -> tuple[np.ndarray, np.ndarray]: ...
def upsample(  # type: ignore[misc]
    depth: ArrayLike,
    scale: float | None = None,
    *,
    guide: ArrayLike | None = None,
    size: Shape | None = None,
    method: Method = "learned",
    fill_holes: bool = False,
    max_hole: float | None = None,
    confidence: ArrayLike | None = None,
    disparity: bool = False,
    stretch: bool = False,
    device: str = "cpu",
    return_confidence: bool = False,
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """Enlarge and clean one depth map. Its unit and dtype pass through.

    Args:
        depth: (height, width). Missing is 0, NaN, ±inf, and 65535 in uint16.
        scale: 1 or more. The output's size is `size`, else `scale` times the depth's, else the guide's.
        guide: A photo of the same view: grey, RGB or RGBA, of any dtype and size.
        size: The output's (height, width).
        method: One of `METHODS`, or the settings of one.
        fill_holes: Fill what is missing. Otherwise holes keep their extent, as NaN in floats and 0 in integers.
        max_hole: Fill only the holes that are at most this wide, in the input's pixels.
        confidence: The sensor's own, from 0 to 1, of the depth's size; 0 is missing.
        disparity: The values are disparity in pixels, so they grow with the width.
        stretch: The depth covers the whole guide, or the whole `size`, at another aspect ratio.
        device: "cpu", or "cuda" for the learned methods.
        return_confidence: Also return each pixel's chance of lying within 3% of the truth, as float32 from 0 to 1.
            It is 0 where the result is missing. Only the learned methods have one.

    >>> upsample(np.array([[1000, 1000, 3000, 3000]] * 4, np.uint16), 4).shape
    (16, 16)
    """
    settings = choose_method(method, device, return_confidence)
    check_max_hole(max_hole)
    inputs = check_inputs(depth, guide, confidence, scale, size, stretch)
    missing = np.isnan(inputs.values)
    if missing.all():
        raise ValueError(
            "depth has no valid pixel: each is 0, NaN, inf or 65535, or has no confidence; check the file and its unit"
        )
    holes = unfilled(missing, fill_holes, max_hole)
    if settings == "nearest":  # it changes no value, so the cheap way round is to enlarge last
        small = inputs.values if holes is missing else np.where(holes, np.nan, fill_nearest(inputs.values))
        return resize_nearest(in_callers_form(small, inputs, disparity), inputs.shape)
    result, sure = enlarge_frame(inputs, settings, holes, disparity, device, return_confidence)
    result = in_callers_form(result, inputs, disparity)
    return result if sure is None else (result, sure)


def enlarge_frame(
    inputs: Inputs, settings: Method, holes: np.ndarray, disparity: bool, device: str, return_confidence: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Checked input to float32 depth that is NaN over `holes`, and its confidence if that is asked for."""
    limit_opencv()
    values, shape, sure = inputs.values, inputs.shape, None
    if isinstance(settings, Learned):
        given = load_graph(settings.path, device), values, shape, inputs.guide, inputs.confidence
        result, sure = enlarge(*given, disparity=disparity, return_confidence=return_confidence)
    elif isinstance(settings, EdgeGuided):
        from depthsr.edge_guided import pipeline  # it brings Numba, which is slow to load

        result = pipeline.enlarge(values, shape, settings)
    else:
        result = (resize_bicubic if settings == "bicubic" else resize_nearest)(fill_nearest(values), shape)
    if holes.any():
        holes = resize_nearest(holes, shape)
        result[holes] = np.nan
        if sure is not None:
            sure[holes] = 0
    return result, sure


def in_callers_form(values: np.ndarray, inputs: Inputs, disparity: bool) -> np.ndarray:
    """A new array in the input's dtype. Disparity is in the output's pixels."""
    return restore(grow_disparity(values, inputs.growth, inputs.dtype) if disparity else values, inputs.dtype)


def choose_method(method: Method, device: str = "cpu", return_confidence: bool = False) -> Method:
    """Check a method, and turn its name into its settings if it has any."""
    if not isinstance(method, Learned | EdgeGuided) and not (isinstance(method, str) and method in METHODS):
        raise ValueError(f"method is {method!r}; choose one of {', '.join(METHODS)}")
    named: dict[Method, Method] = {"learned": Learned(), "fast": Learned("fast"), "edge-guided": EdgeGuided()}
    settings = named.get(method, method) if isinstance(method, str) else method
    if device != "cpu" and not isinstance(settings, Learned):
        raise ValueError(f'only the learned methods run on device {device!r}; choose "learned" or "fast", or use "cpu"')
    if return_confidence and not isinstance(settings, Learned):
        raise ValueError('only the learned methods give a confidence; choose "learned" or "fast"')
    return settings
