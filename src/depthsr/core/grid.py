"""The pixel grid: output sizes, and resampling that keeps pixel centres aligned."""

import math
from itertools import product
from numbers import Integral, Real
from typing import Any

import cv2
import numpy as np
from PIL import Image

from depthsr.core.limits import MAX_PIXELS, check_pixels

Shape = tuple[int, int]  # height, width
ASPECT_TOLERANCE = 0.02
_PADDED_TO = 4
_OR_STRETCH = "If the depth covers the whole picture, as a network's square output does, pass stretch=True. "


def describe(shape: tuple[int, ...]) -> str:
    """A shape as people write image sizes: WIDTHxHEIGHT."""
    return f"{shape[1]}x{shape[0]}"


def output_shape(
    depth: tuple[int, ...],
    scale: Any = None,
    size: Any = None,
    guide: tuple[int, ...] | None = None,
    stretch: bool = False,
) -> Shape:
    """The output's shape: `size`, else `scale` times the depth's, else the guide's.

    All must have one aspect ratio, unless the depth is to `stretch`; then one of its sides may also shrink.
    """
    if guide is not None and not stretch:
        check_aspect(depth, guide, "the guide", _OR_STRETCH)
    if size is not None:
        if np.shape(size) != (2,) or not all(isinstance(n, Integral) and int(n) > 0 for n in size):
            raise ValueError(f"size is {size!r}; pass (height, width) as two positive whole numbers")
        shape = int(size[0]), int(size[1])
        if not stretch:
            check_aspect(depth, shape, "the requested size", _OR_STRETCH)
    elif scale is not None:
        if isinstance(scale, bool) or not isinstance(scale, Real):
            raise TypeError(
                f"scale must be a number, not {type(scale).__name__}; pass a photo as guide=, a size as size="
            )
        if not 1 <= float(scale) < math.inf:
            raise ValueError(f"scale is {scale}; pass a finite number of 1 or more")
        scale = min(float(scale), MAX_PIXELS)  # still past the limit, but safe to multiply
        shape = math.floor(depth[0] * scale + 0.5), math.floor(depth[1] * scale + 0.5)
    elif guide is not None:
        shape = guide[0], guide[1]
    else:
        raise ValueError("the output's size is unknown; give scale=, size= or guide=")
    if (all if stretch else any)(shape[axis] < depth[axis] for axis in (0, 1)):
        raise ValueError(
            f"the output, {describe(shape)}, would be smaller than the depth, {describe(depth)}; "
            "give a scale of 1 or more, or a larger size or guide"
        )
    check_pixels(shape, "the output")
    return shape


def check_aspect(depth: tuple[int, ...], other: tuple[int, ...], name: str, remedy: str = "") -> None:
    """Refuse two grids that cannot show the same view."""
    if abs(other[1] * depth[0] / (other[0] * depth[1]) - 1) <= ASPECT_TOLERANCE:
        return
    # A tiny grid cannot hit a ratio within 2%, so allow for the rounding of each side to a whole pixel.
    if max((other[n] - 0.5) / depth[n] for n in (0, 1)) <= min((other[n] + 0.5) / depth[n] for n in (0, 1)):
        return
    raise ValueError(
        f"the depth is {describe(depth)} and {name} is {describe(other)}: their aspect ratios differ by over 2%. "
        f"If they come from two cameras, registration needs their calibration (see depthsr.register). {remedy}"
        "Otherwise crop or rotate one to match"
    )


def unpadded_shape(values: np.ndarray, guide: tuple[int, ...] | None) -> Shape:
    """The part of `values`, (..., height, width) with NaN holes, that shows the view of a guide of this shape.

    librealsense's decimation pads each side to a multiple of four with empty pixels, at the right and the bottom.
    """
    height, width = values.shape[-2:]
    if guide is None or height % _PADDED_TO or width % _PADDED_TO or height * guide[1] == width * guide[0]:
        return height, width
    heights = [height - n for n in range(_PADDED_TO) if np.isnan(values[..., height - n :, :]).all()]
    widths = [width - n for n in range(_PADDED_TO) if np.isnan(values[..., width - n :]).all()]

    def mismatch(shape: Shape) -> tuple[bool, float]:
        factor = max(guide[1] // shape[1], 1)
        return (guide[0] // factor, guide[1] // factor) != shape, abs(shape[1] / shape[0] - guide[1] / guide[0])

    return min(product(heights, widths), key=mismatch)


def nearest_indices(count: int, new_count: int) -> np.ndarray:
    """For each of `new_count` pixels along one axis, the one of `count` pixels that holds its centre."""
    return (2 * np.arange(new_count) + 1) * count // (2 * new_count)


def resize_nearest(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Nearest-neighbour resampling of any dtype. This is also how a hole keeps its extent."""
    columns = image.take(nearest_indices(image.shape[1], shape[1]), axis=1)
    return columns.take(nearest_indices(image.shape[0], shape[0]), axis=0)


def shrink_to_fit(image: np.ndarray, shape: Shape) -> np.ndarray:
    """`image`, with no side longer than that of `shape`. Only stretched depth has one; no value is mixed."""
    fitted = min(image.shape[0], shape[0]), min(image.shape[1], shape[1])
    return image if fitted == image.shape[:2] else resize_nearest(image, fitted)


def resize_bicubic(values: np.ndarray, shape: Shape) -> np.ndarray:
    """The literature's bicubic, for float32 depth without holes. Unlike OpenCV's, it keeps a plane flat."""
    return np.array(Image.fromarray(values).resize(shape[::-1], Image.Resampling.BICUBIC))


def shrunk(shape: Shape, scale: float) -> Shape:
    """This many times smaller, and at least one pixel."""
    return max(round(shape[0] / scale), 1), max(round(shape[1] / scale), 1)


def resize(image: np.ndarray, shape: Shape, enlarge: int = cv2.INTER_CUBIC) -> np.ndarray:
    """Resample an image without holes: by area to shrink it, by the `enlarge` kernel otherwise."""
    if image.shape[:2] == shape:
        return image
    kernel = cv2.INTER_AREA if shape[0] * shape[1] < image.shape[0] * image.shape[1] else enlarge
    return cv2.resize(image, shape[::-1], interpolation=kernel).reshape(*shape, *image.shape[2:])
