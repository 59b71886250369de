"""MATLAB's files, up to version 7."""

import re
import struct
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from depthsr.core.limits import unpacked_limit
from depthsr.io.errors import Refusal, check_header, check_unpacked
from depthsr.io.formats.contents import Contents, choose_array

_HEADER_BYTES, _COMPRESSED = 128, 15
_PIECE = 2**13  # packed bytes, which unpack to 8 MB at most


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    from scipy.io import matlab

    with path.open("rb") as file:
        version = matlab.matfile_version(file)[0]
        if version == 2:
            raise Refusal(f"{path} is a version 7.3 MAT file, which is HDF5; in MATLAB, save it with the option -v7")
        if version == 1:
            _check_variables(file, path)
        file.seek(0)
        listed = matlab.whosmat(file)
    return {name: shape if re.fullmatch(r"double|single|u?int\d+", kind) else () for name, shape, kind in listed}


def _check_variables(file: IO[bytes], path: Path) -> None:
    """SciPy unpacks all that a variable holds, whatever its shape, so count the bytes first."""
    file.seek(0)
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    while tag := file.read(8):
        kind, packed = struct.unpack(f"{order}II", tag)
        end, size, unpacker = file.tell() + packed, 0, zlib.decompressobj()
        while kind == _COMPRESSED and (piece := file.read(min(_PIECE, end - file.tell()))):
            size += len(unpacker.decompress(piece))
            check_unpacked(size, unpacked_limit(packed), path, "in MATLAB, save it with the option -v6")
        file.seek(end)


def contents(path: Path, key: str | None) -> Contents:
    shapes = _shapes(path)
    name = choose_array(shapes, key, path)
    return Contents(unused=tuple(other for other in shapes if other != name))


def read(path: Path, key: str | None) -> np.ndarray:
    from scipy.io import loadmat

    shapes = _shapes(path)
    name = choose_array(shapes, key, path)
    if not shapes[name]:
        raise Refusal(f"{path} holds no numbers under {name}; save the depth as a plain matrix")
    check_header(shapes[name], path)
    return loadmat(path, variable_names=[name], mat_dtype=True)[name]


def write(file: IO[bytes], depth: np.ndarray) -> None:
    from scipy.io import savemat

    savemat(file, {"depth": depth})
