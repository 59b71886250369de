"""TIFF, through tifffile, for which imagecodecs unpacks every usual compression."""

import math
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import numpy as np

from depthsr.core.limits import unpacked_limit
from depthsr.io.errors import Refusal, check_header, check_unpacked
from depthsr.io.formats.contents import Contents, count_frames
from depthsr.io.handles import keep_open

_GDAL_NODATA = 42113


class _Pages:
    """The full-size images of a file. Overviews, thumbnails and masks are no frames."""

    def __init__(self, path: Path) -> None:
        import tifffile

        self._path, self._file = path, tifffile.TiffFile(path)
        every: list[Any] = list(self._file.pages)
        self.images = [page for page in every if not (page.is_reduced or page.is_mask)] or [every[0]]
        self.masks = [page for page in every if page.is_mask and not page.is_reduced]
        # ImageJ and tifffile may describe a whole stack on its first page.
        if len(every) == 1 and math.prod(shape := self._file.series[0].shape) != every[0].size:
            raise Refusal(f"{path} holds a stack of shape {shape} on one page; save one map per page or per file")

    def read(self, index: int) -> np.ndarray:
        page = self.images[index]
        pixels = self._decode(page)
        if page.colormap is not None:
            return (page.colormap.T[pixels] >> 8).astype(np.uint8)
        if _GDAL_NODATA in page.tags:
            with np.errstate(over="ignore"):
                return np.ma.masked_array(pixels, pixels == float(page.tags[_GDAL_NODATA].value.replace(",", ".")))
        if len(self.masks) == len(self.images) and self.masks[index].shape == pixels.shape:
            return np.ma.masked_array(pixels, self._decode(self.masks[index]) == 0)
        return pixels

    def _decode(self, page: Any) -> np.ndarray:
        planar = page.axes.startswith("S")
        check_header((*page.shape[1:], page.shape[0]) if planar else page.shape, self._path)
        # A tile may be far larger than its image.
        spare = (math.prod(page.chunks) - page.size) * page.dtype.itemsize
        check_unpacked(spare, unpacked_limit(self._file.filehandle.size), self._path, "save it with smaller tiles")
        pixels = page.asarray(maxworkers=1)
        return np.moveaxis(pixels, 0, -1) if planar else pixels

    def close(self) -> None:
        self._file.close()


def contents(path: Path, _: str | None) -> Contents:
    with closing(_Pages(path)) as pages:
        return Contents(count_frames((len(pages.images), 1, 1, 1), path))


def read(path: Path, _: str | None, index: int | None) -> np.ndarray:
    if index is not None:
        return keep_open(_Pages, path).read(index)
    with closing(_Pages(path)) as pages:
        return pages.read(0)


def write(file: IO[bytes], pixels: np.ndarray) -> None:
    import tifffile

    photometric = "rgb" if pixels.shape[2:] in ((3,), (4,)) else "minisblack"
    tifffile.imwrite(
        file, pixels, photometric=photometric, planarconfig="contig" if pixels.ndim == 3 else None, metadata=None
    )
