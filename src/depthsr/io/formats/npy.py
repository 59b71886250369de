"""NumPy's NPY and NPZ, without pickle."""

import io
import math
import zipfile
from contextlib import closing
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from depthsr.io.errors import Refusal, check_header
from depthsr.io.formats.contents import Contents, choose_array, count_frames
from depthsr.io.handles import keep_open, open_member

_LONGEST_HEADER = 10_000  # bytes: NumPy's own limit, which it checks only after reading all that a header claims


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype
    size: int


def _read_header(file: IO[bytes]) -> _Header:
    start, npy = io.BytesIO(file.read(_LONGEST_HEADER)), np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
    return _Header(*read(start), start.tell())


def _array_shapes(archive: zipfile.ZipFile) -> dict[str, tuple[int, ...]]:
    shapes = {}
    for member in archive.namelist():
        if member.endswith(".npy"):
            with open_member(archive, member) as file:
                shapes[member.removesuffix(".npy")] = _read_header(file).shape
    return shapes


class _Array:
    """The chosen array of a file, held open so that a packed stack is unpacked once and not for each frame."""

    def __init__(self, path: Path, key: str | None) -> None:
        self.unused: tuple[str, ...] = ()
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                shapes = _array_shapes(archive)
                name = choose_array(shapes, key, path)
                self._file = open_member(archive, f"{name}.npy")
            self.unused = tuple(other for other in shapes if other != name)
        else:
            self._file = path.open("rb")
        self._path, self.header = path, _read_header(self._file)

    def read(self, index: int | None) -> np.ndarray:
        shape, is_fortran, dtype, offset = self.header
        if dtype.kind not in "uif":
            raise Refusal(f"{self._path} holds {dtype} values; save the depth as a plain array of numbers")
        if index is not None and is_fortran:
            raise Refusal(f"{self._path} is a stack in Fortran's order; save numpy.ascontiguousarray of it")
        shape = shape if index is None else shape[1:]
        check_header(shape, self._path)
        pixels = np.empty(math.prod(shape), dtype)
        self._file.seek(offset + (index or 0) * pixels.nbytes)
        if self._file.readinto(pixels.view(np.uint8).data) != pixels.nbytes:  # type: ignore[attr-defined]
            raise ValueError("it ends early")
        return pixels.reshape(shape, order="F" if is_fortran else "C")

    def close(self) -> None:
        self._file.close()


def contents(path: Path, key: str | None) -> Contents:
    with closing(_Array(path, key)) as array:
        return Contents(count_frames(array.header.shape, path), array.unused)


def read(path: Path, key: str | None, index: int | None) -> np.ndarray:
    if index is not None:
        return keep_open(_Array, path, key).read(index)
    with closing(_Array(path, key)) as array:
        return array.read(None)


def write_npz(file: IO[bytes], depth: np.ndarray) -> None:
    # NumPy's own level packs depth a few percent tighter, and takes several times as long.
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("depth.npy", "w") as member,
    ):
        np.save(member, depth)
