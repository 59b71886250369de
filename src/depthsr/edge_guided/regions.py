"""Connected regions of a small window (the paper's Algorithm 3). A window is one integer per row, a bit per pixel."""

import numpy as np

from depthsr._support.compiled import kernel

WIDEST = 56  # pixels in a row of a window: what eight bytes hold at any bit offset


def pack(free: np.ndarray) -> np.ndarray:
    """For each row and each eighth column of a boolean image, the 64 pixels that start there."""
    octets = np.pad(np.packbits(free, axis=1, bitorder="little"), ((0, 0), (0, 7)))
    return np.lib.stride_tricks.sliding_window_view(octets, 8, axis=1).copy().view("<i8")[..., 0]


@kernel
def read_window(packed: np.ndarray, top: int, bottom: int, left: int, right: int, window: np.ndarray) -> None:
    """Copy a window into rows 1 onwards of `window`, between two empty rows."""
    window[0] = window[bottom - top + 1] = 0
    for y in range(top, bottom):
        window[y - top + 1] = packed[y, left >> 3] >> (left & 7) & (1 << right - left) - 1


@kernel
def flood(window: np.ndarray, height: int, row: int, column: int, region: np.ndarray) -> None:
    """Set `region` to the pixels of `window` that steps up, down and sideways reach from (row, column)."""
    region[: height + 2] = 0
    region[row] = _spread(1 << column, window[row])
    growing = True
    while growing:
        growing = False
        for sweep in range(2 * height):
            y = sweep + 1 if sweep < height else 2 * height - sweep
            reached = (region[y - 1] | region[y + 1]) & window[y] & ~region[y]
            if reached:
                region[y] |= _spread(reached, window[y])
                growing = True


@kernel
def _spread(seeds: int, free: int) -> int:
    """Grow `seeds` to the whole runs of `free` bits that hold them."""
    seeds |= (seeds + free ^ free) & free  # the carry runs upwards
    for shift in (1, 2, 4, 8, 16, 32):
        seeds |= seeds >> shift & free
        free &= free >> shift
    return seeds
