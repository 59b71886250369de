"""The method, from samples to result."""

import numpy as np

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import Shape
from depthsr.edge_guided.dictionary import SHIPPED, DictionaryPair, load_dictionary
from depthsr.edge_guided.edges import coarse_edges, step_threshold, unmix
from depthsr.edge_guided.interpolation import interpolate
from depthsr.edge_guided.settings import EdgeGuided, Training
from depthsr.edge_guided.training import SCALES, learn_pair, pyramid

LARGEST_STEP = 5.0  # beyond this scale a patch sees too few samples, so the method is applied more than once


def enlarge(values: np.ndarray, shape: Shape, settings: EdgeGuided) -> np.ndarray:
    samples = fill_nearest(values)
    for size in steps(values.shape, shape):
        threshold = step_threshold(samples)
        edges = coarse_edges(samples, threshold, size, settings)
        if settings.recover and edges.any():
            edges = choose_pair(samples, size, settings).recover(edges, settings.stride)
        samples = interpolate(unmix(samples, threshold), edges, threshold, settings.regions, settings.blend)
    return samples


def steps(start: tuple[int, ...], shape: Shape) -> list[Shape]:
    """The sizes on the way to `shape`, each at most LARGEST_STEP times the one before."""
    scale = max(shape[0] / start[0], shape[1] / start[1])
    if scale <= LARGEST_STEP:
        return [shape]
    factor = 4 if scale >= 6 else 3  # the first step should be the large one, since it sees the real samples
    between = min(start[0] * factor, shape[0]), min(start[1] * factor, shape[1])
    return [between, *steps(between, shape)]


def choose_pair(samples: np.ndarray, size: Shape, settings: EdgeGuided) -> DictionaryPair:
    def nearest(scales: list[int]) -> int:
        return min(scales, key=lambda scale: abs(np.log(scale * samples.shape[1] / size[1])))

    if isinstance(settings.dictionary, Training):
        return learn_pair(pyramid(samples), nearest(list(SCALES)), settings.dictionary, settings)
    pairs = load_dictionary(settings.dictionary or SHIPPED)
    return pairs[nearest(list(pairs))]
