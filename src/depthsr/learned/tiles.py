"""Run a network over a large image piece by piece, with no seams."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from depthsr.core.grid import Shape

ALIGNMENT = 32  # the U-Net's coarsest cell, in output pixels; tiles start on it, so that all see the same cells
MARGIN = 64  # what lies past this has almost no effect on a pixel
LARGEST_SIDE = 1024


def run_tiled(shape: Shape, run: Callable[[slice, slice], list[np.ndarray]], most: int = 0) -> list[np.ndarray]:
    """Assemble float32 planes of this shape from `run(rows, columns)`, whose own may be larger than was asked.

    `most` is the largest side of a tile without its margins, for a network that needs more memory than usual.
    """
    parts = list(product(*(_spans(length, most or LARGEST_SIDE) for length in shape)))
    planes: list[np.ndarray] = []
    for (rows, kept_rows, to_rows), (columns, kept_columns, to_columns) in parts:
        tiles = [tile[kept_rows, kept_columns] for tile in run(rows, columns)]
        if len(parts) == 1:
            return tiles
        planes = planes or [np.empty(shape, np.float32) for _ in tiles]
        for plane, tile in zip(planes, tiles, strict=True):
            plane[to_rows, to_columns] = tile
    return planes


def _spans(length: int, most: int) -> Iterator[tuple[slice, slice, slice]]:
    """For each tile along one axis: what it reads, the part of that which is kept, and where that goes."""
    count = -(-length // most)
    cuts = [length * n // count // ALIGNMENT * ALIGNMENT for n in range(count)]
    for start, stop in pairwise([*cuts, length]):
        first = max(start - MARGIN, 0)
        yield slice(first, min(stop + MARGIN, length)), slice(start - first, stop - first), slice(start, stop)
