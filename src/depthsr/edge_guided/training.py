"""Learning pairs of edge dictionaries (the paper's Algorithm 1)."""

import itertools
import os
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from depthsr.core.depth import as_depth, fill_nearest, to_float
from depthsr.core.grid import resize, resize_nearest
from depthsr.edge_guided import patches, sparse
from depthsr.edge_guided.dictionary import DictionaryPair
from depthsr.edge_guided.edges import coarse_edges, step_threshold, true_edges, unmix
from depthsr.edge_guided.settings import EdgeGuided, Training

Depths = Sequence[np.ndarray | str | os.PathLike[str]]

SCALES = (2, 3, 4)
CROP = 300  # the side of the view that is taken from a depth map, in pixels
PATCHES_PER_VIEW = 1000
PATIENCE = 50  # views without an edge, one after another, at which training gives up
ENERGY = 0.98  # what PCA keeps
FEATURE_BLUR = 0.5  # pixels; with it, two edges a pixel apart look alike to OMP


def train_dictionary(
    depths: Depths = (),
    training: Training = Training(),  # noqa: B008
    scales: Sequence[int] = SCALES,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> dict[int, DictionaryPair]:
    """One pair per scale, for `save_dictionary`. `depths` are sharp depth maps or their files; none means generated."""
    if not scales or not set(scales) <= {2, 3, 4, 5}:
        raise ValueError(f"the scales are {list(scales)}; choose from 2, 3, 4 and 5, which serve all others")
    done, total = itertools.count(1), len(set(scales)) * training.rounds
    return {
        scale: learn_pair(depths, scale, training, EdgeGuided(), lambda: progress(next(done), total))
        for scale in sorted(set(scales))
    }


def learn_pair(
    depths: Depths, scale: int, training: Training, settings: EdgeGuided, on_round: Callable[[], object] = lambda: None
) -> DictionaryPair:
    rng = np.random.default_rng([training.seed, scale])
    coarse, fine = edge_examples(depths, scale, training, settings, rng)
    offsets = np.subtract.outer(np.arange(training.patch), np.arange(training.patch))
    along = np.exp(-(offsets**2) / (2 * FEATURE_BLUR**2), dtype=np.float32)
    blur = np.kron(along, along)
    projection = blur @ sparse.principal_axes(coarse @ blur, ENERGY)
    features = coarse @ projection
    batch = max(len(features) // 10, 4 * training.atoms) if training.fast else None
    atoms = sparse.learn_atoms(features, training.atoms, training.sparsity, training.rounds, rng, batch, on_round)
    codes = sparse.encode(features, atoms, training.sparsity)
    return DictionaryPair(projection, atoms, sparse.fit_partner(codes, fine, training.atoms), training.sparsity)


def pyramid(values: np.ndarray) -> list[np.ndarray]:
    """A map at its own size and smaller ones, with its edges kept sharp: all that self-training has to learn from."""
    sharp = unmix(values, step_threshold(values))
    shapes = (np.ceil(np.multiply(values.shape, share)).astype(int) for share in (1, 0.9, 0.8, 0.7, 0.6))
    return [resize_nearest(sharp, (height, width)) for height, width in shapes]


def edge_examples(
    depths: Depths, scale: int, training: Training, settings: EdgeGuided, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Patches of coarse edges, and of the true edges at the same places. Empty patches and holes are left out."""
    coarse_patches, fine_patches, wanted, barren = [], [], training.patches, 0
    while wanted:
        if (barren := barren + 1) > PATIENCE:
            raise ValueError("the depth has too few edges to learn from; use larger, fuller maps of varied scenes")
        view = random_view(depths, scale, rng)
        if min(view.shape) <= training.patch or np.isnan(view).all():
            continue
        coarse, fine = edge_maps(fill_nearest(view), scale, settings, rng)
        usable = patches.occupied(coarse, training.patch) & ~patches.occupied(np.isnan(view), training.patch)
        corners = np.flatnonzero(usable)
        chosen = rng.choice(corners, min(len(corners), wanted, PATCHES_PER_VIEW), replace=False)
        rows, columns = np.unravel_index(chosen, usable.shape)
        coarse_patches.append(patches.cut(coarse, rows, columns, training.patch))
        fine_patches.append(patches.cut(fine, rows, columns, training.patch))
        wanted, barren = wanted - len(chosen), 0 if len(chosen) else barren
    return np.concatenate(coarse_patches, dtype=np.float32), np.concatenate(fine_patches, dtype=np.float32)


def edge_maps(truth: np.ndarray, scale: int, settings: EdgeGuided, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The coarse edges that the method finds in a sensor's view of `truth`, and the true ones."""
    from depthsr.sensors import Sensor

    shape = truth.shape[0], truth.shape[1]
    samples = Sensor("area" if rng.random() < 0.2 else "point").sample(
        truth, (shape[0] // scale, shape[1] // scale), rng
    )
    threshold = step_threshold(samples)
    return (
        coarse_edges(samples, threshold, shape, settings),
        true_edges(truth, 2 * resize(threshold, shape, cv2.INTER_LINEAR)),
    )


def random_view(depths: Depths, scale: int, rng: Generator) -> np.ndarray:
    """A turned or mirrored crop of one of `depths`, or a generated scene, with sides that `scale` divides."""
    from depthsr.io.images import read_depth
    from depthsr.scenes import generate_scene

    if not len(depths):
        return generate_scene(rng, (CROP, CROP)).depth
    source = depths[int(rng.integers(len(depths)))]
    depth = np.rot90(
        as_depth(read_depth(source) if isinstance(source, str | os.PathLike) else source), int(rng.integers(4))
    )
    depth = depth[::-1] if rng.random() < 0.5 else depth
    # Leave room for the crop to start at any phase of the sensor's grid.
    height, width = (max(min(CROP, (length - scale + 1) // scale * scale), 0) for length in depth.shape)
    top, left = rng.integers(depth.shape[0] - height + 1), rng.integers(depth.shape[1] - width + 1)
    return to_float(depth[top : top + height, left : left + width])
