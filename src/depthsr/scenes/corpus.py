"""The scenes that the literature's learned baselines are trained on, in its form: 8-bit levels, to be enlarged by 4."""

import numpy as np

from depthsr.scenes.layers import generate_scene

SCALE = 4
CORPUS_SCENES, CORPUS_SHAPE = 60, (320, 320)


def to_levels(depth: np.ndarray) -> np.ndarray:
    """Stretch a map over 10 to 255, like the 8-bit disparities of the literature."""
    return (10 + (depth - np.nanmin(depth)) * (245 / (np.nanmax(depth) - np.nanmin(depth) or 1))).astype(np.float32)


def corpus_truths(count: int, seed: int) -> list[np.ndarray]:
    rng = np.random.default_rng(seed)
    return [to_levels(generate_scene(rng, CORPUS_SHAPE).depth) for _ in range(count)]
