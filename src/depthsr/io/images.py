"""Read and write one depth map or one colour image. The suffix picks the format."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.atomic import replacing
from depthsr.core.camera import units_per_metre
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, restore, to_float, valid_mask
from depthsr.io import arrays, pictures
from depthsr.io.errors import PathLike, Refusal, reading
from depthsr.io.orientation import turn_to_match

_PICTURES = {
    ".png": "PNG",
    ".pgm": "PPM",
    ".pfm": "PPM",
    ".ppm": "PPM",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".bmp": "BMP",
    ".webp": "WEBP",
}
_WRITERS: dict[str, Callable[[IO[bytes], np.ndarray], None]] = {
    **{suffix: partial(pictures.write, kind=kind) for suffix, kind in _PICTURES.items()},
    ".tif": pictures.write_tiff,
    ".tiff": pictures.write_tiff,
    ".npy": np.save,
    ".npz": lambda file, depth: np.savez_compressed(file, depth=depth),
    ".mat": arrays.write_mat,
    ".exr": arrays.write_exr,
}
WRITABLE_SUFFIXES = ".png", ".tif", ".tiff", ".pgm", ".pfm", ".exr", ".npy", ".npz", ".mat"
INTEGER_SUFFIXES = ".png", ".pgm"
DEPTH_SUFFIXES = *WRITABLE_SUFFIXES, ".bin", ".raw"
COLOR_SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm"


def _read_array(path: Path, key: str | None, kind: str) -> np.ndarray:
    with reading(path, kind):
        match path.suffix.lower():
            case ".npy":
                return arrays.read_npy(path)
            case ".npz":
                return arrays.read_npz(path, key)
            case ".mat":
                return arrays.read_mat(path, key)
            case ".exr":
                return arrays.read_exr(path, key)
            case ".bin":
                return arrays.read_colmap(path)
            case ".tif" | ".tiff":
                return pictures.read_tiff(path)
            case _:
                return pictures.decode(path, path)


def read_depth(path: PathLike, key: str | None = None) -> np.ndarray:
    """Read a (height, width) depth map, with its values and dtype as stored.

    Reads PNG, TIFF, PGM, PFM, NPY, NPZ, MAT, EXR, COLMAP's .bin and RealSense Viewer's .raw.
    `key` names the array or channel in a file that holds several.
    """
    path = Path(path)
    if path.suffix.lower() == ".raw":
        from depthsr.io.snapshots import read_raw

        return read_raw(path)
    return single_channel(_read_array(path, key, "a depth map"), path)


def single_channel(pixels: np.ndarray, name: object) -> np.ndarray:
    """The one map that `pixels` holds, be it in a batch of one or as R=G=B. Refuses a coloured preview."""
    if pixels.ndim > 2:
        pixels = pixels.reshape([n for n in pixels.shape[:-3] if n != 1] + list(pixels.shape[-3:]))
    if pixels.ndim == 3 and pixels.shape[0] == 1 and pixels.shape[2] > 4:
        pixels = pixels[0]
    if pixels.ndim == 3 and pixels.shape[2] in (3, 4):
        if not all(np.array_equal(pixels[..., 0], pixels[..., n], equal_nan=True) for n in (1, 2)):
            raise Refusal(
                f"{name} is a colour picture, such as a photo or a coloured preview, and holds no depth values; "
                "export the depth as 16-bit PNG or as raw data"
            )
        pixels = pixels[..., 0]
    elif pixels.ndim == 3 and pixels.shape[2] == 2 and np.isin(pixels[..., 1], (0, 255, 65535)).all():
        pixels = pixels[..., 0]  # Grey with alpha.
    if pixels.dtype.kind not in "uif":
        raise Refusal(f"{name} holds {pixels.dtype} values; save the depth as integers or floats")
    depth = as_depth(pixels, str(name))
    return np.ascontiguousarray(depth, depth.dtype.newbyteorder("="))


def read_color(path: PathLike, depth: np.ndarray | None = None) -> np.ndarray:
    """Read a guide as (height, width, channels), in RGB order and its own dtype, without alpha.

    The pixels stay as the sensor stored them, like those of its depth, whatever the EXIF orientation says.
    Given the `depth`, a tagged photo is turned upright if that is how the depth lies.
    """
    path = Path(path)
    pixels = _read_array(path, None, "an image")
    color = as_color(pixels, str(path))
    if path.suffix.lower() in _PICTURES and color.shape[2] in (2, 4):  # in TIFF and NPY, that may be one more band
        color = np.ascontiguousarray(color[..., :-1])
    if depth is None or path.suffix.lower() not in (".jpg", ".jpeg", ".webp"):
        return color
    with reading(path, "an image"):
        orientation = pictures.orientation(path)
    return turn_to_match(color, orientation, depth)


def read_confidence(path: PathLike, highest: int | None = None) -> np.ndarray:
    """Read confidence as float32 from 0 to 1: floats as they are, a phone's levels 0 to 2, or a whole integer range."""
    levels = read_depth(path)
    if highest is None and levels.dtype.kind != "f":
        highest = next((top for top in (1, 2, 255) if levels.max() <= top), 65535)
    return levels.astype(np.float32) / np.float32(highest or 1)


def check_suffix(path: PathLike, suffixes: tuple[str, ...], kind: str) -> str:
    """The suffix of `path` in lower case, which must be one of `suffixes`."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise ValueError(f"{kind} cannot be written to {path}; end the name in one of {', '.join(suffixes)}")
    return suffix


def write_depth(path: PathLike, depth: ArrayLike, depth_scale: float | None = None) -> None:
    """Write a depth map as PNG, PGM, TIFF, PFM, EXR, NPY, NPZ or MAT. The file is either whole or absent.

    Integers are stored as they are. Floats are multiplied by `depth_scale`, the stored units per metre, which PNG and
    PGM need: 1000 turns metres into millimetres. A value that the format cannot hold is an error.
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
        stored = _to_uint16(stored, path)
    elif suffix in (".pfm", ".exr") and stored.dtype.kind != "f":
        stored = to_float(stored)
    elif (suffix in (".pfm", ".exr") and stored.dtype == np.float64) or (
        suffix in (".pfm", ".mat") and stored.dtype == np.float16
    ):
        stored = stored.astype(np.float32)
    _write(path, np.ascontiguousarray(stored), suffix)


def _write(path: PathLike, pixels: np.ndarray, suffix: str) -> None:
    # Encoded in memory, since several of the libraries overlook or obscure a full disk.
    content = io.BytesIO()
    _WRITERS[suffix](content, pixels)
    with replacing(path) as file:
        file.write_bytes(content.getbuffer())


def _to_uint16(depth: np.ndarray, path: PathLike) -> np.ndarray:
    readings = depth[valid_mask(depth)]
    if readings.size and (readings.min() < 0 or readings.max() >= 65534.5):
        raise ValueError(
            f"{path} can hold 1 to 65534, and the values to store run from {readings.min():g} to {readings.max():g}; "
            "write .npy or .tif, or use a coarser unit"
        )
    return restore(to_float(depth), np.uint16)


def write_color(path: PathLike, color: ArrayLike) -> None:
    """Write a grey or RGB image in 8 bits; TIFF and NPY keep any dtype and number of channels."""
    suffix = check_suffix(path, (*COLOR_SUFFIXES, ".npy"), "colour")
    pixels = as_color(color, "color")
    if suffix not in (".tif", ".tiff", ".npy"):
        pixels = to_rgb8(pixels)
    _write(path, pixels[..., 0] if pixels.shape[2] == 1 else pixels, suffix)
