"""Pairs of edge dictionaries: edge recovery with them (the paper's Algorithm 2), and their file."""

import math
import os
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from depthsr._support.atomic import replacing
from depthsr._support.compiled import in_blocks
from depthsr.core.limits import MAX_DICTIONARY_BYTES
from depthsr.edge_guided import patches, sparse
from depthsr.edge_guided.settings import Training

SHIPPED = Path(__file__).with_name("dictionary.npz")
FORMAT_VERSION = 1
BAND = 32  # rows of patches that are recovered together


@dataclass(frozen=True, eq=False)
class DictionaryPair:
    """The weights that build a coarse patch's features from `coarse` build its true edges from `fine`."""

    projection: np.ndarray  # (pixels in a patch, features)
    coarse: np.ndarray  # (atoms, features), each of length 1
    fine: np.ndarray  # (atoms, pixels in a patch)
    sparsity: int

    @property
    def patch(self) -> int:
        return math.isqrt(len(self.projection))

    @cached_property
    def probes(self) -> np.ndarray:
        return self.projection @ self.coarse.T

    @cached_property
    def gram(self) -> np.ndarray:
        return self.coarse @ self.coarse.T

    def recover(self, edges: np.ndarray, stride: int) -> np.ndarray:
        """From a boolean map of coarse edges, how likely each pixel is to lie beside a true step, from 0 to 1."""
        size = self.patch
        if stride > size:
            raise ValueError(f"stride is {stride}, which leaves gaps between patches of {size}; pass 1 to {size}")
        padded = np.pad(edges, size, "symmetric")
        occupied = patches.occupied(padded, size)[::stride, ::stride]
        total = np.zeros(padded.shape, np.float32)
        for top, band in in_blocks(partial(self._recover_band, padded, occupied, stride), len(occupied), BAND):
            total[top : top + len(band)] += band
        inner = np.s_[size:-size, size:-size]
        return (total[inner] / patches.overlap(padded.shape, patches.taper(size), stride)[inner]).clip(0, 1)

    def _recover_band(
        self, edges: np.ndarray, occupied: np.ndarray, stride: int, start: int, stop: int
    ) -> tuple[int, np.ndarray]:
        band = edges[start * stride : (stop - 1) * stride + self.patch]
        rows, columns = (stride * index for index in np.nonzero(occupied[start:stop]))
        codes = sparse.pursue(patches.cut(band, rows, columns, self.patch), self.probes, self.gram, self.sparsity)
        total, taper = np.zeros(band.shape, np.float32), patches.taper(self.patch)
        patches.paste(
            total, rows, columns, self.patch, sparse.decode(codes, self.fine * np.outer(taper, taper).ravel())
        )
        return start * stride, total


def save_dictionary(path: str | os.PathLike[str], pairs: dict[int, DictionaryPair]) -> None:
    """Write one pair per scale, as plain half-precision arrays in an NPZ file."""
    arrays = {"format_version": np.array(FORMAT_VERSION), "scales": np.array(list(pairs))}
    for scale, pair in pairs.items():
        arrays[f"sparsity_{scale}"] = np.array(pair.sparsity)
        for name in "projection", "coarse", "fine":
            arrays[f"{name}_{scale}"] = getattr(pair, name).astype(np.float16)
    with replacing(path) as hidden, hidden.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def load_dictionary(path: str | os.PathLike[str]) -> dict[int, DictionaryPair]:
    """The pairs in a file, by scale. A file is read again only when it has changed."""
    status = Path(path).stat()
    return _load(Path(path).resolve(), (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=4)
def _load(path: Path, _stamp: tuple[int, ...]) -> dict[int, DictionaryPair]:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive, np.lib.npyio.NpzFile(file) as arrays:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_DICTIONARY_BYTES:
                raise ValueError(f"it holds over {MAX_DICTIONARY_BYTES >> 20} MB")
            if arrays["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format is version {arrays['format_version']}, not {FORMAT_VERSION}")
            if not len(scales := arrays["scales"]) or scales.min() < 1:
                raise ValueError("it names no valid scale")
            return {int(scale): _read_pair(arrays, scale) for scale in scales}
    except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is no edge dictionary ({error}); make one with: depthsr train dictionary") from error


def _read_pair(arrays: np.lib.npyio.NpzFile, scale: int) -> DictionaryPair:
    projection, coarse, fine = (
        arrays[f"{name}_{scale}"].astype(np.float32) for name in ("projection", "coarse", "fine")
    )
    (pixels, features), atoms, sparsity = projection.shape, len(coarse), int(arrays[f"sparsity_{scale}"])
    Training(patch=math.isqrt(pixels), atoms=atoms, sparsity=sparsity)  # refuses sizes that training cannot give
    if (coarse.shape, fine.shape) != ((atoms, features), (atoms, math.isqrt(pixels) ** 2)) or fine.shape[1] != pixels:
        raise ValueError("its arrays do not fit together")
    if not all(np.isfinite(array).all() for array in (projection, coarse, fine)):
        raise ValueError("it holds values that are not finite")
    return DictionaryPair(projection, sparse.unit_rows(coarse), fine, sparsity)
