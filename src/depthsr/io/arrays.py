"""Depth in array files: NumPy, MATLAB, OpenEXR and COLMAP."""

import re
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from depthsr._support.extras import require
from depthsr.io.errors import Refusal, check_header, choose

_COLMAP_HEADER = re.compile(rb"(\d{1,9})&(\d{1,9})&(\d{1,9})&")
_BLENDER_BACKGROUND = 1e10


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    first = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0)(file)
    return shape, dtype


def _load_npy(file: IO[bytes], path: Path) -> np.ndarray:
    shape, dtype = _npy_header(file)
    if dtype.kind not in "uif":
        raise Refusal(f"{path} holds {dtype} values; save the depth as a plain array of numbers")
    check_header(shape, path)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _is_map(shape: tuple[int, ...]) -> bool:
    """Whether an array could be depth rather than a photo, a number or a camera matrix."""
    sides = [n for n in shape if n != 1]
    return len(sides) == 2 and max(sides) > 4


def _choose_array(shapes: dict[str, tuple[int, ...]], key: str | None, path: Path) -> str:
    maps = [name for name, shape in shapes.items() if _is_map(shape)]
    return choose(maps if maps and key is None else list(shapes), key, path, "array", "key")


def read_npy(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        return _load_npy(file, path)


def read_npz(path: Path, key: str | None) -> np.ndarray:
    with zipfile.ZipFile(path) as archive:
        shapes = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    shapes[member.removesuffix(".npy")] = _npy_header(file)[0]
        with archive.open(_choose_array(shapes, key, path) + ".npy") as file:
            return _load_npy(file, path)


def read_mat(path: Path, key: str | None) -> np.ndarray:
    from scipy.io import matlab

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise Refusal(f"{path} is a version 7.3 MAT file; in MATLAB, save the depth with the option -v7")
        numeric = re.compile(r"double|single|u?int\d+")
        shapes = {name: shape for name, shape, kind in matlab.whosmat(file) if numeric.fullmatch(kind)}
        name = _choose_array(shapes, key, path)
        check_header(shapes[name], path)
        return matlab.loadmat(file, variable_names=[name], mat_dtype=True)[name]


def write_mat(file: IO[bytes], depth: np.ndarray) -> None:
    from scipy.io import savemat

    savemat(file, {"depth": depth})


def read_exr(path: Path, key: str | None) -> np.ndarray:
    """The channel named `key`, else the depth pass, else the colour channels, which must be equal."""
    exr = require("OpenEXR", "exr", "An EXR file")
    path.open("rb").close()  # The library's own error does not say that a file is absent.
    for part in exr.File(str(path), header_only=True).parts:
        low, high = (corner.astype(np.int64) for corner in part.header["dataWindow"])
        check_header((*(high - low + 1)[::-1], len(part.header["channels"])), path)
    parts = exr.File(str(path), separate_channels=True).parts
    channels = {name: channel.pixels for part in parts for name, channel in part.channels.items()}
    if not channels:
        raise ValueError("its pixels do not decode")
    passes = [name for name in channels if re.search(r"^z$|depth", name, re.IGNORECASE) and not name.endswith(".A")]
    if key is None and not passes and channels.keys() >= set("RGB"):
        pixels = np.dstack([channels[name] for name in "RGB"])
    else:
        candidates = list(channels) if key else passes or [name for name in channels if name != "A"]
        pixels = channels[choose(candidates, key, path, "channel", "key")]
    # Blender marks the sky with this number, and half floats turn it into inf.
    return np.where(pixels >= _BLENDER_BACKGROUND, np.float32("inf"), pixels) if pixels.dtype == np.float32 else pixels


def write_exr(file: IO[bytes], depth: np.ndarray) -> None:
    exr = require("OpenEXR", "exr", "An EXR file")
    exr.File({"compression": exr.ZIP_COMPRESSION, "type": exr.scanlineimage}, {"Z": depth}).write(file)


def read_colmap(path: Path) -> np.ndarray:
    """COLMAP marks missing pixels with any value up to 0; they are returned as 0."""
    with path.open("rb") as file:
        header = _COLMAP_HEADER.match(file.read(30))
        if header is None:
            raise ValueError("a COLMAP map starts with width&height&channels&")
        width, height, channels = map(int, header.groups())
        if channels != 1:
            raise Refusal(f"{path} has {channels} channels, like a normal map; take the file from depth_maps/")
        check_header((height, width), path)
        file.seek(header.end())
        return np.maximum(np.fromfile(file, "<f4", height * width).reshape(height, width), 0)
