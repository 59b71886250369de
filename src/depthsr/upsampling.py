"""Enlarge one depth map."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthsr.color import as_color
from depthsr.depth import as_depth, fill_nearest, restore, to_float
from depthsr.grid import Shape, output_shape, resize, resize_nearest


def upsample(
    depth: ArrayLike,
    scale: float | None = None,
    *,
    guide: ArrayLike | None = None,
    size: Shape | None = None,
    method: Any = "edge-guided",
    fill_holes: bool = False,
    confidence: ArrayLike | None = None,
    disparity: bool = False,
    device: str = "cpu",
) -> np.ndarray:
    stored = as_depth(depth)
    color = None if guide is None else as_color(guide)
    shape = output_shape(stored.shape, scale, size, None if color is None else color.shape)
    values = to_float(stored)
    missing = np.isnan(values)
    if missing.all():
        raise ValueError("depth has no valid pixel: all are 0, NaN, inf or 65535; check the file and its unit")
    if method == "nearest":
        result = resize_nearest(fill_nearest(values), shape)
    elif method == "bicubic":
        result = resize(fill_nearest(values), shape)
    else:
        from depthsr.edge_guided import EdgeGuided

        result = (EdgeGuided() if method == "edge-guided" else method).enlarge(values, shape)
    if not fill_holes and missing.any():
        result[resize_nearest(missing, shape)] = np.nan
    if disparity:
        result *= shape[1] / stored.shape[1]
    return restore(result, stored.dtype)
