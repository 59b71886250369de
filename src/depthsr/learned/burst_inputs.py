"""The inputs of the fusion network's graph."""

import numpy as np

from depthsr.learned.tiles import ALIGNMENT

DEPTHS = ("solved", "alone", "reference", "close_mean", "near_mean")
DIFFERENCES = ("solved_error", "alone_error", "reference_error", "fine_hint", "broad_hint")
PLANES = (*DEPTHS, *DIFFERENCES, "scatter", "noise", "close_count", "near_count", "closeness", "luma", "red", "blue")
TRAIT_COUNT = 5


def window(planes: np.ndarray, traits: np.ndarray, rows: slice, columns: slice) -> dict[str, np.ndarray]:
    """The graph's inputs for this part of the output, which grows to a multiple of `ALIGNMENT`."""
    part = planes[:, rows, columns]
    padding = [(0, 0), *((0, -side % ALIGNMENT) for side in part.shape[1:])]
    return {"planes": np.pad(part, padding, "edge")[None], "traits": traits[None]}
