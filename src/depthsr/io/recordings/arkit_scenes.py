"""A video of ARKitScenes: one folder per asset, with files named VIDEO_SECONDS."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from depthsr.io.cameras import Calibration
from depthsr.io.errors import reading
from depthsr.io.poses import from_angles, interpolate, to_rows
from depthsr.io.recordings.files import (
    ARKIT_HIGH_CONFIDENCE,
    MILLIMETRES,
    attach_files,
    file_frames,
    list_files,
    subfolder,
    with_photos,
)
from depthsr.io.recordings.frame import Choices, Recording
from depthsr.io.recordings.pairing import pair_files
from depthsr.io.text import read_matrix, read_rows


def read(folder: Path, choices: Choices) -> Recording:
    frames = file_frames(list_files(folder / "lowres_depth"))
    home = subfolder(folder, "lowres_wide_intrinsics", "vga_wide_intrinsics", "wide_intrinsics")
    cameras = pair_files([frame.name for frame in frames], list_files(home, (".pincam",)))
    poses = interpolate(_read_track(folder / "lowres_wide.traj"), [frame.time or 0 for frame in frames])
    frames = [
        replace(frame, calibration=_read_pincam(camera) if camera else None, pose=pose)
        for frame, camera, pose in zip(frames, cameras, poses, strict=True)
    ]
    frames = with_photos(frames, subfolder(folder, "wide", "vga_wide", "lowres_wide"), choices.color)
    frames = attach_files(frames, "confidence", list_files(folder / "confidence"), ARKIT_HIGH_CONFIDENCE)
    return Recording(folder, "ARKitScenes", frames, camera_origin="*.pincam").with_unit(MILLIMETRES)


def _read_pincam(path: Path) -> Calibration:
    with reading(path, "a camera of width, height, fx, fy, cx and cy"):
        width, height, fx, fy, cx, cy = read_matrix(path).tolist()
        return Calibration((fx, fy, cx, cy), (int(height), int(width)))


def _read_track(path: Path) -> np.ndarray:
    """The file leads from the world to the camera, with rotation vectors."""
    rows = read_rows(path, "time rx ry rz tx ty tz") if path.is_file() else np.empty((0, 7))
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.c_[rows[:, 0], to_rows(np.linalg.inv(from_angles(rows[:, 1:4], rows[:, 4:])))] if len(rows) else rows
