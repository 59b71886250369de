"""Move depth into the view of another camera."""

import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.camera import Camera, as_pose, fit_camera, units_per_metre
from depthsr.core.depth import as_depth, restore, to_float


def register(
    depth: ArrayLike, camera: Camera, color_camera: Camera, extrinsics: ArrayLike, depth_scale: float | None = None
) -> np.ndarray:
    """`depth` as `color_camera` would have measured it.

    Where two surfaces overlap the nearer wins, and what the depth camera did not see is missing.

    Args:
        depth: (height, width).
        camera: The depth's camera, of any size.
        color_camera: The camera whose view and size the result has.
        extrinsics: The 4x4 matrix from the depth camera's frame to the colour camera's, in metres.
        depth_scale: Stored units per metre. Integer depth needs it; floats are metres by default.

    Returns:
        (height, width) of `color_camera`, in the unit and dtype of `depth`.

    >>> camera, beside = Camera(10, 10, 2.5, 1.5, 6, 4), np.eye(4)
    >>> beside[0, 3] = 0.2
    >>> register(np.full((4, 6), 1000, np.uint16), camera, camera, beside, depth_scale=1000)[0]
    array([   0,    0, 1000, 1000, 1000, 1000], dtype=uint16)
    """
    return register_with_confidence(depth, None, camera, color_camera, extrinsics, depth_scale)[0]


def register_with_confidence(
    depth: ArrayLike,
    confidence: np.ndarray | None,
    camera: Camera,
    color_camera: Camera,
    extrinsics: ArrayLike,
    depth_scale: float | None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """`register`, with a map of the depth's size that moves with it."""
    from depthsr.core.reprojection import reproject  # it brings Numba, which is slow to load

    stored = as_depth(depth)
    camera, target = fit_camera(camera, stored.shape), fit_camera(color_camera)
    motion = as_pose(extrinsics, "extrinsics").copy()
    motion[:3, 3] *= units_per_metre(stored, depth_scale)
    values, sources = reproject(to_float(stored), camera, target, motion, with_sources=confidence is not None)
    return restore(values, stored.dtype), None if confidence is None else confidence.take(sources)
