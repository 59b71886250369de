"""Thinning of point clouds."""

from collections.abc import Iterable

import numpy as np

_FINEST = 1 / 500  # of the first cloud's extent: the side of a voxel until the points are too many
_GROWTH = 1.25  # of that side, whenever they are
_AXIS_BITS = 21  # A voxel's three indices share one integer.


def merge_on_voxels(clouds: Iterable[np.ndarray], most: int) -> np.ndarray:
    """At most `most` points of `clouds`, one per voxel. Points are records with x, y and z. Memory stays bounded."""
    pending: list[np.ndarray] = []
    side, count = 0.0, 0
    for cloud in clouds:
        side = side or (_FINEST * max(float(np.ptp(cloud[axis])) for axis in "xyz") if len(cloud) else 0)
        pending.append(cloud)
        count += len(cloud)
        if count > 2 * most:
            merged, side = _thin(np.concatenate(pending), side, most)
            pending, count = [merged], len(merged)
    return _thin(np.concatenate(pending), side, most)[0]


def _thin(points: np.ndarray, side: float, most: int) -> tuple[np.ndarray, float]:
    """The first point of each voxel, and the side at which those are few enough."""
    while side:
        x, y, z = (np.floor(points[axis] / side).astype(np.int64) % 2**_AXIS_BITS for axis in "xyz")
        points = points[np.sort(np.unique((x << _AXIS_BITS | y) << _AXIS_BITS | z, return_index=True)[1])]
        if len(points) <= most:
            break
        side *= _GROWTH
    return points, side
