"""Guide images. Between the entry points, colour is (height, width, channels), as uint8 or as float32 from 0 to 1."""

import math

import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.limits import MAX_CHANNELS, check_pixels

_HOT_SHARE = 0.001  # of an image's pixels
_SAMPLED_SIDE = 256  # pixels, at most, from which the white level is taken
BRIGHTEST_HDR = 8  # Up to here, values are taken as 0 to 1 with highlights, and not as a dark picture of 0 to 255.


def as_color(image: ArrayLike, name: str = "guide") -> np.ndarray:
    """Check that `image` is one picture, and return it as (height, width, channels) in its own dtype."""
    array = np.asarray(image)
    if array.dtype.kind not in "uif":
        raise TypeError(f"{name} must be an array of numbers, not {type(image).__name__}; see depthsr.read_color")
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.size == 0 or array.shape[2] > MAX_CHANNELS:
        raise ValueError(
            f"{name} has shape {np.shape(image)}; pass (height, width) or (height, width, channels), "
            f"with 1 to {MAX_CHANNELS} channels last"
        )
    check_pixels(array.shape, name)
    return array


def as_guide(image: ArrayLike, name: str = "guide") -> np.ndarray:
    """`as_color`, with nothing brighter than the `white_level`: a hot pixel takes the median of those around it."""
    color = as_color(image, name)
    if color.dtype == np.uint8:
        return color
    color = color[..., :3] if color.shape[2] == 4 else color
    white = white_level(color)
    if np.fmax.reduce(color, axis=None) <= white:
        return color
    rows, columns, channels = np.unravel_index(np.flatnonzero(color > white), color.shape)
    around = [
        color[(rows + down).clip(0, color.shape[0] - 1), (columns + right).clip(0, color.shape[1] - 1), channels]
        for down in (-1, 0, 1)
        for right in (-1, 0, 1)
    ]
    repaired = color.copy()
    repaired[rows, columns, channels] = np.fmin(np.median(around, axis=0), white)
    return repaired


def white_level(image: np.ndarray) -> float:
    """The value that stands for full brightness, whatever a few hot pixels hold.

    It is 1 or 255 for values on those scales, the top of the bit depth in use for integers, and else the brightest.
    """
    if image.dtype == np.uint8:
        return 255.0
    stride = 1 + max(image.shape[:2]) // _SAMPLED_SIDE
    sample = np.nan_to_num(image[::stride, ::stride].ravel(), posinf=0)
    hot = min(int(sample.size * _HOT_SHARE) + math.prod(image.shape[2:]), sample.size // 2)
    brightest = float(np.partition(sample, -1 - hot)[-1 - hot])
    if brightest <= 1:
        return 1.0
    if BRIGHTEST_HDR < brightest <= 255:
        return 255.0
    return brightest if image.dtype.kind == "f" else 2.0 ** int(brightest).bit_length() - 1


def to_unit(image: np.ndarray, white: float | None = None) -> np.ndarray:
    """A new float32 copy of `image`, scaled so that `white` is 1. Values that are not finite become black."""
    unit = np.multiply(image, np.float32(1 / (white or white_level(image))), dtype=np.float32, order="C")
    return np.nan_to_num(unit, copy=False, posinf=0, neginf=0) if image.dtype.kind == "f" else unit


def to_rgb(image: np.ndarray) -> np.ndarray:
    """Any guide with three channels, in its own range. Alpha is dropped; over four channels are averaged in bands."""
    channels = image.shape[2]
    if channels > 4:
        return np.dstack([band.mean(2, np.float32) for band in np.array_split(image, 3, axis=2)]).astype(image.dtype)
    return np.ascontiguousarray(image[..., :3] if channels >= 3 else image[..., [0, channels - 1, 0]])


def to_rgb8(image: np.ndarray) -> np.ndarray:
    """Any guide as 8-bit RGB."""
    rgb = to_rgb(image)
    return rgb if rgb.dtype == np.uint8 else (to_unit(rgb).clip(0, 1) * 255 + 0.5).astype(np.uint8)
