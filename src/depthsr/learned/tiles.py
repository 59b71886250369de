"""Run a network over a large image piece by piece, with no seams."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from depthsr.core.grid import Shape

ALIGNMENT = 16  # the U-Net's coarsest cell, in output pixels; tiles start on it, so that all see the same cells
MARGIN = 48  # what lies past this has almost no effect on a pixel
LARGEST_SIDE = 1024


def run_tiled(shape: Shape, run: Callable[[slice, slice], np.ndarray], most: int | None = None) -> np.ndarray:
    """Assemble (..., height, width) from `run(rows, columns)`, which may return more rows and columns than asked.

    `most` is the largest side of a tile without its margins, for a network that needs more memory than usual.
    """
    result, spans = None, (_spans(length, most or LARGEST_SIDE) for length in shape)
    for (rows, kept_rows, to_rows), (columns, kept_columns, to_columns) in product(*spans):
        tile = run(rows, columns)
        if result is None:
            result = np.empty((*tile.shape[:-2], *shape), tile.dtype)
        result[..., to_rows, to_columns] = tile[..., kept_rows, kept_columns]
    assert result is not None
    return result


def _spans(length: int, most: int) -> Iterator[tuple[slice, slice, slice]]:
    """For each tile along one axis: what it reads, the part of that which is kept, and where that goes."""
    count = -(-length // most)
    cuts = [length * n // count // ALIGNMENT * ALIGNMENT for n in range(count)]
    for start, stop in pairwise([*cuts, length]):
        first = max(start - MARGIN, 0)
        yield slice(first, min(stop + MARGIN, length)), slice(start - first, stop - first), slice(start, stop)
