"""Folders of image files: plain ones, Open3D's and Redwood's layout, ScanNet exports and RealSense snapshots."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from depthsr.io.cameras import from_mapping
from depthsr.io.errors import reading
from depthsr.io.images import read_contents
from depthsr.io.poses import read_log, read_pose
from depthsr.io.recordings.files import (
    MILLIMETRES,
    attach_files,
    file_frames,
    list_files,
    subfolder,
    with_photos,
    with_usual_camera,
)
from depthsr.io.recordings.frame import JOURNAL, PLAIN, Choices, Recording
from depthsr.io.recordings.pairing import pair_files, scene
from depthsr.io.recordings.roles import sort_by_role
from depthsr.io.recordings.sidecars import PRIMESENSE, is_metadata, with_sidecars
from depthsr.io.text import mark_read, peek_json, words

VIEWS = "trajectory.json"  # Open3D's file with a camera for each frame


def read(folder: Path, choices: Choices) -> Recording:
    depths, colors, confidences = sort_by_role(folder)
    inner = subfolder(folder, "depth", "depths")
    if inner and not (depths and (inner / JOURNAL).exists()):  # Results that lie beside their originals are no input.
        depths, _, confidences = sort_by_role(inner)
        photos = subfolder(folder, "image", "rgb", "color", "images", "colour")
        frames = with_photos(file_frames(depths, choices.key), photos, choices.color)
        confidences = list_files(subfolder(folder, "confidence")) or confidences
        layout = "ScanNet" if (folder / "intrinsic/intrinsic_depth.txt").is_file() else "Open3D"
    else:
        depths = depths or [file for file in list_files(folder, (".csv", ".tsv")) if not is_metadata(file)]
        frames, layout = file_frames(depths, choices.key), PLAIN
        if choices.color and any(pair_files([frame.name for frame in frames], colors)):
            frames = attach_files(frames, "color", colors)
    notes: list[str] = []
    log = _find_log(folder)
    poses = _read_poses(folder, log, depths, notes)
    frames = [replace(frame, pose=pose) for frame, pose in zip(frames, poses, strict=True)]
    recording = Recording(folder, layout, attach_files(frames, "confidence", confidences), notes=notes)
    # depth/ alone says nothing of the unit. ScanNet's files and Redwood's log do, for PNGs.
    is_redwood = layout == "Open3D" and log is not None
    if (is_redwood or layout == "ScanNet") and all(file.suffix.lower() == ".png" for file in depths):
        recording = recording.with_unit(MILLIMETRES, f"{'Redwood' if is_redwood else layout}'s convention")
    recording = _with_views(with_sidecars(recording))
    if layout == "Open3D" and not recording.camera_origin and any(pose is not None for pose in poses):
        recording = with_usual_camera(recording, PRIMESENSE, "Open3D's default camera")
    return replace(recording, unused=_unused_arrays(depths, choices.key))


def _with_views(recording: Recording) -> Recording:
    path = recording.path / VIEWS
    with reading(path, "Open3D's trajectory"):
        views = peek_json(path).get("parameters", []) if path.is_file() else []
        if not views or len(views) != len(recording):
            return recording
        cameras = [from_mapping(view["intrinsic"], mark_read(path)) for view in views]
    frames = [replace(frame, calibration=camera) for frame, camera in zip(recording.frames, cameras, strict=True)]
    return replace(recording, frames=frames, camera_origin=VIEWS)


def _unused_arrays(depths: list[Path], key: str | None) -> list[str]:
    """What else the first file of each format holds."""
    samples = {file.suffix: file for file in reversed(depths) if file.suffix.lower() in (".npz", ".mat", ".exr")}
    try:
        return [f"{name} in *{suffix}" for suffix, file in samples.items() for name in read_contents(file, key).unused]
    except ValueError:
        return []  # The frame is reported when its turn comes.


def _find_log(folder: Path) -> Path | None:
    logs = (folder / name for name in ("trajectory.log", "scene/trajectory.log", "odometry.log", f"{folder.name}.log"))
    return next((path for path in logs if path.is_file()), None)


def _read_poses(folder: Path, log: Path | None, depths: list[Path], notes: list[str]) -> list[np.ndarray | None]:
    beside = [file for file in list_files(folder, (".txt",)) if "pose" in words(file.stem) and scene(file.stem)]
    if files := list_files(subfolder(folder, "pose", "poses"), (".txt",)):
        return [read_pose(file) if file else None for file in pair_files([file.stem for file in depths], files)]
    if by_scene := {scene(file.stem): file for file in beside}:
        partners = [by_scene.get(scene(file.stem)) for file in depths]
        if any(partners):
            return [read_pose(file) if file else None for file in partners]
    if log:
        poses = read_log(log)
        if len(poses) == len(depths):
            return list(poses.values())
        numbers = [[int(word) for word in words(file.stem) if word.isdecimal()] for file in depths]
        if all(len(number) == 1 for number in numbers):
            return [poses.get(number[0]) for number in numbers]
        notes.append(f"{log} is not used: it has {len(poses)} poses for {len(depths)} frames without numbers.")
    return [None] * len(depths)
