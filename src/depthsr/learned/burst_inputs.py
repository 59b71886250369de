"""What the fusion network is shown, and how it is run."""

import numpy as np

from depthsr.learned.tiles import ALIGNMENT
from depthsr.learned.weights_file import Graph

DEPTHS = ("solved", "alone", "reference", "close_mean", "near_mean")
DIFFERENCES = ("solved_error", "alone_error", "reference_error", "fine_hint", "broad_hint")
PLANES = (*DEPTHS, *DIFFERENCES, "scatter", "noise", "close_count", "near_count", "closeness", "luma", "red", "blue")
TRAIT_COUNT = 5


def predict(graph: Graph, planes: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """The network's mean answer for four turns and mirrorings of the planes. Its errors differ between them."""
    _, height, width = planes.shape
    padded = np.pad(planes, ((0, 0), (0, -height % ALIGNMENT), (0, -width % ALIGNMENT)), "edge")[None]
    total = np.zeros(padded.shape[2:], np.float32)
    for step in 1, -1:
        turned = padded[..., ::step, ::step]
        views = (np.ascontiguousarray(view) for view in (turned, turned.swapaxes(2, 3)))
        plain, mirrored = (graph({"planes": view, "traits": traits[None]})[0] for view in views)
        total += (plain + mirrored.T)[::step, ::step]
    return total[:height, :width] / 4
