"""Run a network over a large image piece by piece, with no seams."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from depthsr.grid import Shape

ALIGNMENT = 16  # the U-Net's coarsest cell, in output pixels; tiles start on it, so that all see the same cells
MARGIN = 64  # past this, a pixel has no measurable effect on another
LARGEST_SIDE = 768


def run_tiled(shape: Shape, run: Callable[[slice, slice], np.ndarray]) -> np.ndarray:
    """Assemble (..., height, width) from `run(rows, columns)`, which may return more rows and columns than asked."""
    result = None
    for (rows, kept_rows, to_rows), (columns, kept_columns, to_columns) in product(*map(_spans, shape)):
        tile = run(rows, columns)
        if result is None:
            result = np.empty((*tile.shape[:-2], *shape), tile.dtype)
        result[..., to_rows, to_columns] = tile[..., kept_rows, kept_columns]
    assert result is not None
    return result


def _spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
    """For each tile along one axis: what it reads, the part of that which is kept, and where that goes."""
    count = -(-length // LARGEST_SIDE)
    cuts = [length * n // count // ALIGNMENT * ALIGNMENT for n in range(count)]
    for start, stop in pairwise([*cuts, length]):
        first = max(start - MARGIN, 0)
        yield slice(first, min(stop + MARGIN, length)), slice(start - first, stop - first), slice(start, stop)
