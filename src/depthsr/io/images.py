"""Read and write one depth map or one colour image. The suffix picks the format."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.atomic import replacing
from depthsr.core.camera import units_per_metre
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, restore, to_float, valid_mask, without
from depthsr.io.errors import PathLike, Refusal, reading
from depthsr.io.formats import colmap_map, exr, mat, npy, pfm, pictures, realsense_raw, table, tiff
from depthsr.io.formats.contents import Contents
from depthsr.io.formats.lacking import check_not_lacking
from depthsr.io.orientation import turn_to_match


@dataclass(frozen=True)
class Format:
    """`read` takes the path, the key, and the index in a stack. It may mask what the file declares missing."""

    read: Callable[[Path, str | None, int | None], np.ndarray]
    write: Callable[[IO[bytes], np.ndarray], None] | None = None
    contents: Callable[[Path, str | None], Contents] | None = None  # if a file may hold more than one image


def _picture(kind: str) -> Format:
    return Format(lambda path, *_: pictures.decode(path, path), partial(pictures.write, kind=kind))


_FORMATS = {
    ".png": _picture("PNG"),
    ".bmp": _picture("BMP"),
    ".webp": _picture("WEBP"),
    **dict.fromkeys((".jpg", ".jpeg"), _picture("JPEG")),
    **dict.fromkeys((".pgm", ".ppm"), _picture("PPM")),
    ".pfm": Format(lambda path, *_: pfm.read(path), partial(pictures.write, kind="PPM")),
    **dict.fromkeys((".tif", ".tiff"), Format(tiff.read, tiff.write, tiff.contents)),
    ".npy": Format(npy.read, np.save, npy.contents),
    ".npz": Format(npy.read, npy.write_npz, npy.contents),
    ".mat": Format(lambda path, key, _: mat.read(path, key), mat.write, mat.contents),
    ".exr": Format(lambda path, key, _: exr.read(path, key), exr.write, exr.contents),
    ".bin": Format(lambda path, *_: colmap_map.read(path)),
    ".raw": Format(lambda path, *_: realsense_raw.read(path)),
    **dict.fromkeys((".csv", ".tsv", ".txt"), Format(lambda path, *_: table.read(path))),
}
WRITABLE_SUFFIXES = ".png", ".tif", ".tiff", ".pgm", ".pfm", ".exr", ".npy", ".npz", ".mat"
INTEGER_SUFFIXES = ".png", ".pgm"
DEPTH_SUFFIXES = *WRITABLE_SUFFIXES, ".bin", ".raw"
COLOR_SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm"
_BANDED_SUFFIXES = ".tif", ".tiff", ".npy"  # They keep a guide of any dtype and number of channels.
_STACK_SUFFIXES = *_BANDED_SUFFIXES, ".npz"
_CONFIDENCE_TOPS = 1, 2, 255, 65535  # a mask, a phone's levels, and 8 or 16 bits


def _format(path: Path) -> Format:
    path.stat()
    check_not_lacking(path)
    return _FORMATS.get(path.suffix.lower(), _FORMATS[".png"])  # Pillow knows a picture by its content.


def read_contents(path: Path, key: str | None = None) -> Contents:
    """How many depth frames a file holds, and what else, from its headers."""
    contents = _format(path).contents
    with reading(path, "a depth map"):
        return contents(path, key) if contents else Contents()


def read_depth(path: PathLike, key: str | None = None) -> np.ndarray:
    """Read one depth map from PNG, TIFF, PGM, PFM, NPY, NPZ, MAT, EXR, CSV, COLMAP's .bin or RealSense Viewer's .raw.

    Args:
        path: The file. Its suffix picks the format.
        key: The array or channel, in a file that holds several.

    Returns:
        (height, width), with values, unit and dtype as stored. What the file declares missing is 0 or NaN.

    >>> write_depth("wall.png", np.full((2, 3), 1500, np.uint16))
    >>> read_depth("wall.png")
    array([[1500, 1500, 1500],
           [1500, 1500, 1500]], dtype=uint16)
    """
    path = Path(path)
    if path.suffix.lower() in _STACK_SUFFIXES and (count := read_contents(path, key).frames) > 1:
        raise Refusal(f"{path} holds {count} frames; open it alone as a recording, or save one map per file")
    return read_frame(path, key, None)


def read_frame(path: Path, key: str | None, index: int | None) -> np.ndarray:
    """The depth map of a file, or one of its stack."""
    with reading(path, "a depth map"):
        pixels = _format(path).read(path, key, index)
    return single_channel(pixels, path)


def single_channel(pixels: np.ndarray, name: object) -> np.ndarray:
    """The one map that `pixels` holds, be it in a batch of one or as R=G=B. Refuses a coloured preview."""
    if pixels.ndim > 2:
        pixels = pixels.reshape([n for n in pixels.shape[:-3] if n != 1] + list(pixels.shape[-3:]))
    if pixels.ndim == 3 and pixels.shape[0] == 1 and pixels.shape[2] > 4:
        pixels = pixels[0]
    if pixels.dtype.kind not in "uif":
        raise Refusal(f"{name} holds {pixels.dtype} values; save the depth as integers or floats")
    if pixels.ndim == 3 and pixels.shape[2] in (2, 3, 4):
        pixels = _grey(pixels, name)
    depth = as_depth(np.ma.getdata(pixels), str(name))
    depth = np.ascontiguousarray(depth, depth.dtype.newbyteorder("="))
    if depth.dtype == np.float16:  # Blender's sky, like any value that is too far, saturates.
        depth = np.where(depth == np.finfo(np.float16).max, np.float16("inf"), depth)
    return without(depth, np.ma.getmaskarray(pixels).reshape(depth.shape)) if np.ma.is_masked(pixels) else depth


def _grey(pixels: np.ndarray, name: object) -> np.ndarray:
    """The grey of equal channels, masked where alpha is 0."""
    values, channels = np.ma.getdata(pixels), pixels.shape[2]
    if channels == 2 and (values.dtype.kind == "f" or not np.isin(values[..., 1], (0, 255, 65535)).any()):
        raise Refusal(f"{name} has two channels; save the depth alone")
    if channels > 2 and not all(np.array_equal(values[..., 0], values[..., n], equal_nan=True) for n in (1, 2)):
        raise Refusal(
            f"{name} is a colour picture. A photo or a coloured preview holds no depth values: export the depth as "
            "16-bit PNG or as raw data. Depth packed into RGB, in bytes or as hue, must be unpacked as its maker says"
        )
    return pixels[..., 0] if channels == 3 else np.ma.masked_where(values[..., -1] == 0, pixels[..., 0])


def read_color(path: PathLike, depth: np.ndarray | None = None) -> np.ndarray:
    """Read a guide from PNG, JPEG, TIFF, WebP, BMP, PPM or NPY.

    Args:
        path: The file. Its pixels stay as the sensor stored them, like its depth's, whatever its EXIF orientation says.
        depth: (height, width). Given this, a tagged photo is turned upright if that is how the depth lies.

    Returns:
        (height, width, channels), in RGB order and its own dtype, without alpha.

    >>> write_color("photo.png", np.zeros((48, 64, 3), np.uint8))
    >>> read_color("photo.png").shape
    (48, 64, 3)
    """
    path = Path(path)
    with reading(path, "an image"):
        if path.suffix.lower() in (".tif", ".tiff") and read_contents(path).frames > 1:
            raise Refusal(f"{path} has several pages; save one photo per file")
        pixels = _format(path).read(path, None, None)
    color = as_color(pixels, str(path))
    if (
        path.suffix.lower() in COLOR_SUFFIXES
        and path.suffix.lower() not in _BANDED_SUFFIXES
        and color.shape[2] % 2 == 0
    ):
        color = np.ascontiguousarray(color[..., :-1])
    if depth is None or path.suffix.lower() not in (".jpg", ".jpeg", ".webp"):
        return color
    with reading(path, "an image"):
        orientation = pictures.orientation(path)
    return turn_to_match(color, orientation, depth)


def read_confidence(path: PathLike, best: float | None = None, worst: float = 0) -> np.ndarray:
    """Read confidence as float32 from 0 to 1. Without `best`, floats stay, and integers are on the scale that fits."""
    levels = read_depth(path)
    if best is None and levels.dtype.kind == "f":
        if np.any(levels > 1) or np.any(levels < 0):
            raise Refusal(
                f"{path} runs from {np.nanmin(levels):g} to {np.nanmax(levels):g}, not from 0 to 1; "
                "give the sensor's worst and best values as confidence_range= (for ZED, 100 and 1)"
            )
        return levels.astype(np.float32)
    if best is None:
        best = next((top for top in _CONFIDENCE_TOPS if levels.max() <= top), _CONFIDENCE_TOPS[-1])
    return np.clip((levels.astype(np.float32) - np.float32(worst)) / np.float32(best - worst), 0, 1)


def check_suffix(path: PathLike, suffixes: tuple[str, ...], kind: str) -> str:
    """The suffix of `path` in lower case, which must be one of `suffixes`."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise ValueError(f"{kind} cannot be written to {path}; end the name in one of {', '.join(suffixes)}")
    return suffix


def write_depth(path: PathLike, depth: ArrayLike, depth_scale: float | None = None) -> None:
    """Write a depth map as PNG, PGM, TIFF, PFM, EXR, NPY, NPZ or MAT. The file is either whole or absent.

    Args:
        path: The file. Its suffix picks the format; a value that the format cannot hold is an error.
        depth: (height, width). Integers are stored as they are.
        depth_scale: The stored units per metre, by which floats are multiplied. PNG and PGM need it for floats.

    >>> write_depth("wall.png", np.full((48, 64), 1.5), depth_scale=1000)  # metres to millimetres
    >>> int(read_depth("wall.png").max())
    1500
    """
    suffix = check_suffix(path, WRITABLE_SUFFIXES, "depth")
    stored = as_depth(depth)
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    if stored.dtype.kind == "f" and depth_scale is not None:
        stored = np.multiply(stored, units_per_metre(stored, depth_scale), dtype=np.result_type(stored, np.float32))
    elif stored.dtype.kind == "f" and suffix in INTEGER_SUFFIXES:
        raise ValueError(
            f"{path} can hold only whole numbers, and the depth is {stored.dtype}; "
            "pass depth_scale=1000 to store metres as millimetres, or write .npy or .tif"
        )
    if suffix in INTEGER_SUFFIXES and stored.dtype not in (np.uint8, np.uint16):
        stored = to_uint16(stored, Path(path).name)
    elif suffix in (".pfm", ".exr") and stored.dtype.kind != "f":
        stored = to_float(stored)
    elif (suffix in (".pfm", ".exr") and stored.dtype == np.float64) or (
        suffix in (".pfm", ".mat") and stored.dtype == np.float16
    ):
        stored = stored.astype(np.float32)
    _write(path, np.ascontiguousarray(stored), suffix)


def _write(path: PathLike, pixels: np.ndarray, suffix: str) -> None:
    # Encoded in memory, since several of the libraries overlook or obscure a full disk.
    content, write = io.BytesIO(), _FORMATS[suffix].write
    assert write is not None
    write(content, pixels)
    with replacing(path) as file:
        file.write_bytes(content.getbuffer())


def to_uint16(depth: np.ndarray, name: str) -> np.ndarray:
    readings = depth[valid_mask(depth)]
    if readings.size and (readings.min() < 0 or readings.max() >= 65534.5):
        raise ValueError(
            f"{name} can hold 1 to 65534, and the values to store run from {readings.min():g} to {readings.max():g}; "
            "write .npy or .tif, or use a coarser unit"
        )
    return restore(to_float(depth), np.uint16)


def write_color(path: PathLike, color: ArrayLike) -> None:
    """Write an image as PNG, JPEG, WebP, BMP or PPM in 8 bits, or as TIFF or NPY in its own dtype and channels.

    Args:
        path: The file. Its suffix picks the format.
        color: (height, width) or (height, width, channels), in RGB order; floats may run from 0 to 1.

    >>> write_color("white.png", np.ones((48, 64, 3)))
    >>> int(read_color("white.png").min())
    255
    """
    suffix = check_suffix(path, (*COLOR_SUFFIXES, ".npy"), "colour")
    pixels = as_color(color, "color")
    if suffix not in _BANDED_SUFFIXES:
        pixels = to_rgb8(pixels)
    _write(path, pixels[..., 0] if pixels.shape[2] == 1 else pixels, suffix)
