"""Enlarge one depth map."""

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.threads import limit_opencv
from depthsr.core.depth import fill_nearest, grow_disparity, restore
from depthsr.core.grid import Shape, resize_bicubic, resize_nearest
from depthsr.core.inputs import check_inputs
from depthsr.edge_guided import EdgeGuided
from depthsr.learned import Learned
from depthsr.learned.enlarging import enlarge
from depthsr.learned.holes import bridge_wide_holes
from depthsr.learned.runtime import load_graph

METHODS = ("learned", "fast", "edge-guided", "bicubic", "nearest")
Method = str | Learned | EdgeGuided


def upsample(
    depth: ArrayLike,
    scale: float | None = None,
    *,
    guide: ArrayLike | None = None,
    size: Shape | None = None,
    method: Method = "learned",
    fill_holes: bool = False,
    confidence: ArrayLike | None = None,
    disparity: bool = False,
    stretch: bool = False,
    device: str = "cpu",
) -> np.ndarray:
    """Enlarge and clean one depth map. Its unit and dtype pass through.

    Args:
        depth: (height, width). Missing is 0, NaN, ±inf, and 65535 in uint16.
        scale: 1 or more. The output's size is `size`, else `scale` times the depth's, else the guide's.
        guide: A photo of the same view: grey, RGB or RGBA, of any dtype and size.
        size: The output's (height, width).
        method: One of `METHODS`, or the settings of one.
        fill_holes: Fill what is missing. Otherwise holes keep their extent, as NaN in floats and 0 in integers.
        confidence: The sensor's own, from 0 to 1, of the depth's size; 0 is missing.
        disparity: The values are disparity in pixels, so they grow with the width.
        stretch: The depth covers the whole guide, or the whole `size`, at another aspect ratio.
        device: "cpu", or "cuda" for the learned methods.

    >>> upsample(np.array([[1000, 1000, 3000, 3000]] * 4, np.uint16), 4).shape
    (16, 16)
    """
    settings = choose_method(method, device)
    inputs = check_inputs(depth, guide, confidence, scale, size, stretch)
    values, weights, color, shape = inputs.values, inputs.confidence, inputs.guide, inputs.shape
    missing = np.isnan(values)
    if missing.all():
        raise ValueError(
            "depth has no valid pixel: each is 0, NaN, inf or 65535, or has no confidence; check the file and its unit"
        )

    limit_opencv()
    if disparity:
        values = grow_disparity(values, inputs.growth, inputs.dtype)
    if isinstance(settings, Learned):
        graph = load_graph(settings.path, device)
        if fill_holes:
            values = bridge_wide_holes(graph, values, shape[1] / values.shape[1], color)
        result = enlarge(graph, values, shape, color, weights)
    elif isinstance(settings, EdgeGuided):
        from depthsr.edge_guided import pipeline  # it brings Numba, which is slow to load

        result = pipeline.enlarge(values, shape, settings)
    elif settings == "bicubic":
        result = resize_bicubic(fill_nearest(values), shape)
    else:
        return resize_nearest(restore(fill_nearest(values) if fill_holes else values, inputs.dtype), shape)
    if not fill_holes and missing.any():
        result[resize_nearest(missing, shape)] = np.nan
    return restore(result, inputs.dtype)


def choose_method(method: Method, device: str = "cpu") -> Method:
    """Check a method, and turn its name into its settings if it has any."""
    if not isinstance(method, Learned | EdgeGuided) and not (isinstance(method, str) and method in METHODS):
        raise ValueError(f"method is {method!r}; choose one of {', '.join(METHODS)}, or pass Learned or EdgeGuided")
    named: dict[Method, Method] = {"learned": Learned(), "fast": Learned("fast"), "edge-guided": EdgeGuided()}
    settings = named.get(method, method) if isinstance(method, str) else method
    if device != "cpu" and not isinstance(settings, Learned):
        raise ValueError(f'only the learned methods run on device {device!r}; choose "learned" or "fast", or use "cpu"')
    return settings
