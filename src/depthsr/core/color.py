"""Guide images. Between the entry points, colour is (height, width, channels), as uint8 or as float32 from 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.limits import MAX_CHANNELS, check_pixels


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


def white_level(image: np.ndarray) -> float:
    """The value that stands for full brightness: 255 for 8-bit values, 1 for floats up to 1, else the maximum."""
    if image.dtype == np.uint8:
        return 255.0
    brightest = float(np.max(image, where=np.isfinite(image), initial=0))
    return 1.0 if brightest <= 1 else 255.0 if 8 < brightest <= 255 else brightest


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
