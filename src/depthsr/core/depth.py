"""Depth arrays: what is missing, and how values leave and return to the caller's dtype.

Between the entry points, depth is always float32 in the caller's unit, with NaN where it is missing.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from depthsr.core.limits import check_pixels

STRAY_NEGATIVES = 1e-4  # the share of pixels that noise may push below zero, beside a no-data code


def as_depth(depth: ArrayLike, name: str = "depth") -> np.ndarray:
    """Check that `depth` is one map of real numbers, and return it as a (height, width) array in its own dtype."""
    array = np.asarray(depth)
    if array.dtype.kind not in "uif":
        hint = "read files with depthsr.read_depth" if array.dtype.kind in "USO" else "pass integers or floats"
        raise TypeError(f"{name} must be an array of numbers, not {type(depth).__name__} of {array.dtype}; {hint}")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {array.shape}; pass one single-channel map of shape (height, width)")
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}); pass a map with at least one pixel")
    check_pixels(array.shape, name)
    return np.ma.filled(depth, 0).reshape(array.shape) if hasattr(depth, "recordmask") else array


def valid_mask(depth: np.ndarray) -> np.ndarray:
    """True where a pixel holds a reading. Missing is 0, NaN, ±inf, 65535 in uint16, and a `no_data_code`."""
    valid = depth != 0
    if depth.dtype.kind == "f":
        valid &= np.isfinite(depth)
    elif depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        valid &= depth != 65535
    if depth.dtype.kind != "u" and (code := no_data_code(depth)) is not None:
        valid &= depth != code
    return valid


def no_data_code(depth: np.ndarray) -> np.number | None:
    """The one negative value that is repeated among positive ones, as stereo matchers write -1 or -16, if any."""
    negatives = depth[depth < 0]
    negatives = negatives[np.isfinite(negatives)]
    if negatives.size < 2:
        return None
    allowed = max(1, int(depth.size * STRAY_NEGATIVES))
    sample = np.sort(negatives[: 2 * allowed + 1])  # If there is a code, it is the majority of these.
    code = sample[len(sample) // 2]
    strays = np.count_nonzero(negatives != code)
    is_repeated = strays <= allowed and negatives.size - strays > 2 * strays
    return code if is_repeated and np.any((depth > 0) & (depth < np.inf)) else None


def to_float(depth: np.ndarray) -> np.ndarray:
    """A new float32 copy of `depth`, with NaN where it is missing."""
    values = depth.astype(np.float32, order="C")
    values[~valid_mask(depth)] = np.nan
    return values


def without(depth: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A copy of `depth`, in its own dtype, in which these pixels are missing."""
    return np.where(missing, depth.dtype.type(np.nan if depth.dtype.kind == "f" else 0), depth)


def with_confidence(values: np.ndarray, confidence: ArrayLike | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Check a sensor's confidence map. Returns `values` with NaN where it is 0, and the map as float32."""
    if confidence is None:
        return values, None
    weights = np.asarray(confidence)
    if weights.dtype.kind not in "buif" or weights.shape != values.shape:
        raise ValueError(
            f"confidence is {weights.dtype} of shape {weights.shape}; pass numbers of shape {values.shape}"
        )
    weights = np.nan_to_num(weights.astype(np.float32))
    if weights.min() < 0 or weights.max() > 1:
        raise ValueError(
            f"confidence runs from {weights.min():g} to {weights.max():g}; scale it to 0 to 1 "
            "(divide ARKit's levels by 2, and 8-bit values by 255)"
        )
    return np.where(weights > 0, values, np.float32(np.nan)), weights


def restore(values: np.ndarray, stored: DTypeLike) -> np.ndarray:
    """Undo `to_float`. A valid value never wraps, and never lands on a missing code."""
    dtype: np.dtype = np.dtype(stored).newbyteorder("=")
    if dtype.kind == "f":
        info = np.finfo(dtype)
        result = (values.clip(info.min, info.max) if dtype.itemsize < 4 else values).astype(dtype)
        result[result == 0] = info.smallest_normal
        return result
    limits = np.iinfo(dtype)
    # float32 cannot hold the ends of the wider integers, and would round past them.
    rounded = np.rint(values if dtype.itemsize <= 2 else values.astype(np.float64))
    highest = 65534 if dtype == np.uint16 else min(limits.max, 2**63 - 1024)
    np.clip(rounded, limits.min or 1, highest, out=rounded)
    if dtype.kind == "i":
        rounded = np.where(rounded == 0, np.copysign(1, values), rounded)
    rounded[np.isnan(rounded)] = 0
    return rounded.astype(dtype)


def grow_disparity(values: np.ndarray, growth: float, dtype: np.dtype) -> np.ndarray:
    """Disparity in the pixels of an image `growth` times as wide. It must still fit in `dtype`."""
    grown = values * np.float32(growth)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    if np.any(grown > limits.max) or (limits.min and np.any(grown < limits.min)):
        raise ValueError(f"the enlarged disparity does not fit in {dtype}; convert the input to float32")
    return grown


def fill_nearest(values: np.ndarray) -> np.ndarray:
    """Give each NaN the nearest valid pixel's value; there must be one. Returns `values` itself if it is whole."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    _, labels = cv2.distanceTransformWithLabels(missing.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return values[~missing][labels - 1]


def noise_level(values: np.ndarray) -> float:
    """The standard deviation of a map's pixel-to-pixel noise, in its own unit. Planes, steps and holes do not count."""
    along_rows = values[:, :-2] - 2 * values[:, 1:-1] + values[:, 2:]
    both_ways = np.abs(along_rows[:-2] - 2 * along_rows[1:-1] + along_rows[2:])
    known = both_ways[~np.isnan(both_ways)]
    # This kernel multiplies white noise by 6, and a normal variable's median size is 0.6745.
    return float(np.median(known)) / (6 * 0.6745) if known.size else 0.0
