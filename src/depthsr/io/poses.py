"""Rigid motions: quaternions, timed tracks, matrix files and Open3D's trajectory log."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from depthsr._support.atomic import replacing
from depthsr.core.camera import as_pose
from depthsr.io.errors import Refusal
from depthsr.io.text import read_matrix, read_text, table_rows, to_numbers

_WIDEST_RIG = 5  # metres; more is a translation in millimetres


def to_pose(numbers: Sequence[float] | np.ndarray) -> np.ndarray | None:
    """The 4x4 matrix for tx, ty, tz, qx, qy, qz, qw. None where tracking failed."""
    tx, ty, tz, x, y, z, w = map(float, numbers)
    sine = math.hypot(x, y, z)
    if not math.isfinite(tx + ty + tz + sine + w) or sine == w == 0:
        return None
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([x, y, z]) / (sine or 1) * (2 * math.atan2(sine, w)))[0]
    pose[:3, 3] = tx, ty, tz
    return pose


class Track:
    """Poses over time, from rows of time, tx, ty, tz, qx, qy, qz, qw."""

    def __init__(self, rows: Sequence[Sequence[float]], reach: float = 0.02, longest_gap: float = 0.25) -> None:
        table = np.array(rows, float).reshape(-1, 8)
        table = table[np.isfinite(table).all(axis=1)]
        table = table[table[:, 0].argsort()]
        self._times, self._poses = table[:, 0].copy(), table[:, 1:]
        self._reach, self._longest_gap = reach, longest_gap

    def at(self, time: float) -> np.ndarray | None:
        """The pose between the samples around `time`, else that of a sample within reach, else None."""
        after = int(np.searchsorted(self._times, time))
        if 0 < after < len(self._times) and (gap := self._times[after] - self._times[after - 1]) <= self._longest_gap:
            start, end = self._poses[after - 1], self._poses[after].copy()
            end[3:] *= math.copysign(1, start[3:] @ end[3:])  # q and -q are the same rotation.
            return to_pose(start + (end - start) * (time - self._times[after - 1]) / gap)
        near = [
            n for n in (after - 1, after) if 0 <= n < len(self._times) and abs(self._times[n] - time) <= self._reach
        ]
        return to_pose(self._poses[near[-1]]) if near else None


def _tracked(numbers: np.ndarray, name: str) -> np.ndarray | None:
    if numbers.size not in (12, 16):
        raise Refusal(f"{name} holds {numbers.size} numbers; give a 4x4 matrix, row by row")
    return as_pose(numbers.reshape(-1, 4), name) if np.isfinite(numbers).all() else None


def read_pose(path: Path) -> np.ndarray | None:
    """A 4x4 matrix as text. None where it is not finite, which is how ScanNet marks lost tracking."""
    return _tracked(read_matrix(path), str(path))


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
    poses = [_tracked(np.array([row for _, row in rows[n + 1 : n + 5]]), rows[n][0]) for n in range(0, len(rows), 5)]
    return dict(zip(labels if len(set(labels)) == len(labels) else range(len(poses)), poses, strict=True))


def write_log(path: Path, poses: Sequence[np.ndarray | None]) -> None:
    """Write a trajectory log. A frame without a pose keeps its place, as NaN."""
    with replacing(path) as partial, partial.open("w") as file:
        for index, pose in enumerate(poses):
            file.write(f"{index} {index} {index + 1}\n")
            np.savetxt(file, np.full((4, 4), np.nan) if pose is None else pose, fmt="%.12g")
