"""Rigid motions: quaternions, timed tracks, matrix files and Open3D's trajectory log."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.atomic import replacing
from depthsr.core.camera import as_pose
from depthsr.io.errors import Refusal
from depthsr.io.text import read_matrix, read_text, table_rows, to_numbers

OPENGL = np.diag([1.0, -1, -1, 1])  # Times this, a pose changes between our axes and right, up, backward.
_REACH = 0.02  # seconds
_WIDEST_RIG = 5  # metres; more is a translation in millimetres


def _rotations() -> Any:
    from scipy.spatial import transform  # slow to load, and only quaternions need it

    return transform


def rigid(rotations: ArrayLike, translations: ArrayLike) -> np.ndarray:
    """(..., 4, 4) from (..., 3, 3) and (..., 3)."""
    poses = np.tile(np.eye(4), (*np.shape(translations)[:-1], 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = rotations, translations
    return poses


def _is_tracked(rows: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.isfinite((rows**2).sum(axis=1)) & ((rows[:, -4:] ** 2).sum(axis=1) > 0)


def to_poses(rows: ArrayLike) -> list[np.ndarray | None]:
    """The 4x4 matrix for each row of tx, ty, tz, qx, qy, qz, qw. None where tracking failed."""
    table = np.array(rows, float).reshape(-1, 7)
    tracked = _is_tracked(table)
    if not tracked.any():
        return [None] * len(table)
    poses = iter(rigid(_rotations().Rotation.from_quat(table[tracked, 3:]).as_matrix(), table[tracked, :3]))
    return [next(poses) if is_tracked else None for is_tracked in tracked]


def to_rows(poses: ArrayLike) -> np.ndarray:
    """Undo `to_poses`."""
    stack = np.reshape(poses, (-1, 4, 4))
    return np.c_[stack[:, :3, 3], _rotations().Rotation.from_matrix(stack[:, :3, :3]).as_quat()]


def from_angles(angles: ArrayLike, translations: ArrayLike, axes: str | None = None) -> np.ndarray:
    """(n, 4, 4) from rotation vectors, or from Euler angles about these fixed `axes`, in radians."""
    rotation = _rotations().Rotation
    return rigid(
        (rotation.from_euler(axes, angles) if axes else rotation.from_rotvec(angles)).as_matrix(), translations
    )


def interpolate(rows: ArrayLike, times: Sequence[float], longest_gap: float = 0.25) -> list[np.ndarray | None]:
    """The pose at each of `times` on a track of time, tx, ty, tz, qx, qy, qz, qw.

    It lies between the two samples around it, unless they are over `longest_gap` seconds apart. Else it is that of a
    sample within reach, else None.
    """
    table = np.array(rows, float).reshape(-1, 8)
    table = table[_is_tracked(table)]
    stamps, first = np.unique(table[:, 0], return_index=True)
    if not len(stamps) or not len(times):
        return [None] * len(times)
    table, at = table[first], np.array(times, float)
    after = np.searchsorted(stamps, at)
    earlier, later = stamps[(after - 1).clip(0)], stamps[after.clip(max=len(stamps) - 1)]
    nearest = np.where(at - earlier < later - at, earlier, later)
    bridged = (earlier < later) & (later - earlier <= longest_gap)
    known, at = bridged | (np.abs(at - nearest) <= _REACH), np.where(bridged, at, nearest)
    turns = _rotations().Rotation.from_quat(table[:, 4:])
    turns = _rotations().Slerp(stamps, turns)(at) if len(stamps) > 1 else turns
    poses = rigid(turns.as_matrix(), np.column_stack([np.interp(at, stamps, column) for column in table[:, 1:4].T]))
    return [pose if is_known else None for pose, is_known in zip(poses, known, strict=True)]


def from_matrix(entries: ArrayLike, name: object, *, opengl: bool = False, invert: bool = False) -> np.ndarray | None:
    """The pose for 12 or 16 numbers, by rows. None if any is not finite, which is how trackers mark a lost frame.

    The numbers may be for a camera with `opengl` axes, or lead from the world to the camera, which we `invert`.
    """
    numbers = np.array(entries, float)
    if numbers.size not in (12, 16):
        raise Refusal(f"{name} holds {numbers.size} numbers; give a 4x4 matrix, row by row")
    if not np.isfinite(numbers).all():
        return None
    pose = as_pose(numbers.reshape(-1, 4), str(name))
    pose = np.linalg.inv(pose) if invert else pose
    return pose @ OPENGL if opengl else pose


def read_pose(path: Path) -> np.ndarray | None:
    return from_matrix(read_matrix(path), path)


def read_extrinsics(path: Path) -> np.ndarray:
    motion = read_pose(path)
    if motion is None or np.linalg.norm(motion[:3, 3]) > _WIDEST_RIG:
        raise Refusal(f"{path} does not put the cameras within {_WIDEST_RIG} m of each other; give it in metres")
    return motion


def read_log(path: Path) -> dict[float, np.ndarray | None]:
    """The poses of a trajectory log in its order, by their frame numbers."""
    rows = [(place, to_numbers(fields, place)) for place, fields in table_rows(read_text(path), path)]
    for index, (place, numbers) in enumerate(rows):
        if len(numbers) != (4 if index % 5 else 3) or (index == len(rows) - 1 and index % 5 != 4):
            raise Refusal(f"{place} breaks the pattern of a trajectory log; each pose is three integers, then 4x4")
    labels = [numbers[0] for _, numbers in rows[::5]]
    poses = [from_matrix([row for _, row in rows[n + 1 : n + 5]], rows[n][0]) for n in range(0, len(rows), 5)]
    return dict(zip(labels if len(set(labels)) == len(labels) else range(len(poses)), poses, strict=True))


def write_log(path: Path, poses: Sequence[np.ndarray | None]) -> None:
    """Write a trajectory log. A frame without a pose keeps its place, as NaN."""
    with replacing(path) as partial, partial.open("w") as file:
        for index, pose in enumerate(poses):
            file.write(f"{index} {index} {index + 1}\n")
            np.savetxt(file, np.full((4, 4), np.nan) if pose is None else pose, fmt="%.12g")
