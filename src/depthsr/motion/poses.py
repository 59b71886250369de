"""From the poses that a tracker gives to the motions that alignment starts from."""

import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.camera import as_pose, units_per_metre


def checked_pose(pose: ArrayLike | None, name: str = "pose") -> np.ndarray | None:
    """A tracker marks a lost frame with None, NaN or inf."""
    return as_pose(pose, name) if pose is not None and np.isfinite(np.asarray(pose, float)).all() else None


def pose_units(dtype: np.dtype, depth_scale: float | None) -> float:
    """Stored units per metre. A pose is only a start, so trying millimetres for integers of no stated unit is safe."""
    return units_per_metre(np.empty(0, dtype), 1000 if depth_scale is None and dtype.kind != "f" else depth_scale)


def relative_pose(pose: np.ndarray | None, origin: np.ndarray | None, units: float) -> np.ndarray | None:
    """The motion from the camera at `pose` to the one at `origin`, in the depth's unit."""
    if pose is None or origin is None:
        return None
    motion = np.linalg.solve(origin, pose)
    motion[:3, 3] *= units
    return motion
