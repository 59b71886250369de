"""Whether depth lies as its photo is stored, or as the photo's EXIF tag shows it."""

import cv2
import numpy as np

from depthsr.core.color import to_rgb8
from depthsr.core.depth import fill_nearest, to_float
from depthsr.core.grid import resize

# EXIF orientation: quarter turns anticlockwise, and whether a mirror comes first.
_TURNS = {2: (0, True), 3: (2, False), 4: (2, True), 5: (1, True), 6: (3, False), 7: (3, True), 8: (1, False)}
_CLEARLY_BETTER = 0.1  # in correlation


def turn_to_match(color: np.ndarray, orientation: int, depth: np.ndarray) -> np.ndarray:
    """`color` as stored, unless its shape or else its edges show that `depth` is upright."""
    if orientation not in _TURNS:
        return color
    turns, mirrored = _TURNS[orientation]
    upright = np.rot90(color[:, ::-1] if mirrored else color, turns)
    if upright.shape != color.shape:
        turn = (upright.shape[0] > upright.shape[1]) == (depth.shape[0] > depth.shape[1])
    else:
        turn = _agreement(upright, depth) > _agreement(color, depth) + _CLEARLY_BETTER
    return np.ascontiguousarray(upright) if turn else color


def _agreement(color: np.ndarray, depth: np.ndarray) -> float:
    """The correlation of the edges of a photo with those of a depth map."""
    values = to_float(depth)
    if np.isnan(values).all():
        return 0.0
    shape = min(depth.shape[0], 96), min(depth.shape[1], 128)
    edges = []
    for image in (resize(to_rgb8(color), shape), resize(fill_nearest(values), shape)[..., None]):
        contrast = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).reshape(*shape, -1)
        strength = np.sqrt(contrast.max(axis=2).astype(np.float64))
        edges.append(strength - strength.mean())
    return float(np.vdot(*edges) / (np.linalg.norm(edges[0]) * np.linalg.norm(edges[1]) + 1e-30))
