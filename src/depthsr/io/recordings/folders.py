"""Folders of image files: plain ones, Open3D's and Redwood's layout, ScanNet exports and RealSense snapshots."""

import json
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from depthsr.io import snapshots
from depthsr.io.cameras import CAMERA_SUFFIXES, Calibration, read_calibration
from depthsr.io.errors import Refusal, reading
from depthsr.io.images import COLOR_SUFFIXES, DEPTH_SUFFIXES, read_color, read_confidence, read_depth
from depthsr.io.poses import read_extrinsics, read_log, read_pose
from depthsr.io.recordings.frame import PLAIN, Frame, Recording, Source
from depthsr.io.recordings.pairing import natural_order, pair_files, stamps, words
from depthsr.io.text import read_text

PRIMESENSE = Calibration((525.0, 525.0, 319.5, 239.5), (480, 640))
_DEPTH_WORD, _COLOR_WORD = re.compile("depth|disp", re.IGNORECASE), re.compile("colou?r|rgb", re.IGNORECASE)


def list_files(folder: Path | None, suffixes: tuple[str, ...]) -> list[Path]:
    """The files of these kinds, in natural order, without hidden ones such as macOS leaves."""
    if folder is None or not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        names = [e.name for e in entries if e.name.lower().endswith(suffixes) and e.name[0] != "." and not e.is_dir()]
    return [folder / name for name in sorted(names, key=lambda n: (natural_order(n.rpartition(".")[0]), n))]


def subfolder(folder: Path, *names: str) -> Path | None:
    spellings = (folder / spelling for name in names for spelling in (name, name.title(), name.upper()))
    return next((path for path in spellings if path.is_dir()), None)


def sort_by_role(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """The depth, colour and confidence files of a folder that may hold all three."""
    files = list_files(folder, (*DEPTH_SUFFIXES, *COLOR_SUFFIXES))
    confidences = [file for file in files if {"conf", "confidence"} & {*words(file.stem)}]
    files = [file for file in files if not {"conf", "confidence"} & {*words(file.stem)}]
    arrays = {file.stem for file in files if file.suffix.lower() not in COLOR_SUFFIXES}
    any_named = any(_DEPTH_WORD.search(file.stem) for file in files)
    depths: list[Path] = []
    colors: list[Path] = []
    for file in files:
        suffix, named, coloured = file.suffix.lower(), _DEPTH_WORD.search(file.stem), _COLOR_WORD.search(file.stem)
        if suffix not in COLOR_SUFFIXES:
            depths += [file] if named or not (coloured or any_named) else []
        elif named:
            # Otherwise it is a preview: raw_depth_color.png, or the Viewer's picture of its .raw.
            preview = file.stem in arrays or suffix not in DEPTH_SUFFIXES or _COLOR_WORD.fullmatch(words(file.stem)[-1])
            depths += [] if preview and "to" not in words(file.stem) else [file]
        else:
            is_color = coloured or any_named or file.stem in arrays or suffix not in DEPTH_SUFFIXES
            (colors if is_color else depths).append(file)
    return depths, colors, confidences


def file_frames(depths: list[Path], key: str | None) -> list[Frame]:
    frames, times = [], stamps([file.stem for file in depths])
    for index, file in enumerate(depths):
        frame = Frame(file.stem, Source(read_depth, file, (key,)), time=times[index] if times else None)
        if file.suffix.lower() == ".raw":
            calibration, time = snapshots.read_camera_and_time(file)
            frame = replace(frame, calibration=calibration, time=time, registered=False)
        frames.append(frame)
    return frames


def attach_files(frames: list[Frame], role: str, files: list[Path], *place: Any) -> list[Frame]:
    """Give each frame its partner among `files` as its "color" or its "confidence"."""
    if not files:
        return frames
    partners = pair_files([frame.name for frame in frames], files)
    if role == "color" and not any(partners):
        raise Refusal(
            f"no colour file, such as {files[0]}, has the name or time of a depth frame, such as {frames[0].name}, and "
            f"their numbers differ ({len(files)} and {len(frames)}); rename them, or pass --no-guide"
        )
    read = read_color if role == "color" else read_confidence
    changes: list[dict[str, Any]] = [{f"{role}_source": file and Source(read, file, place)} for file in partners]
    return [replace(frame, **change) for frame, change in zip(frames, changes, strict=True)]


def open_folder(folder: Path, key: str | None, with_color: bool) -> Recording:
    if depth_folder := subfolder(folder, "depth", "depths"):
        depths = sort_by_role(depth_folder)[0]
        colors = list_files(subfolder(folder, "image", "rgb", "color", "images", "colour"), COLOR_SUFFIXES)
        confidences = list_files(subfolder(folder, "confidence"), DEPTH_SUFFIXES)
        layout = "ScanNet" if subfolder(folder, "intrinsic") else "Open3D"
    else:
        (depths, colors, confidences), layout = sort_by_role(folder), PLAIN
    frames = file_frames(depths, key)
    if frames:
        frames = attach_files(attach_files(frames, "color", colors if with_color else []), "confidence", confidences)
    notes: list[str] = []
    known = find_cameras(folder, notes)
    poses = _find_poses(folder, depths, notes)
    if layout != PLAIN and depths:
        known["depth_scale"] = _configured_scale(folder) or (1000.0 if depths[0].suffix.lower() == ".png" else None)
    frames = [replace(frame, pose=pose, **known) for frame, pose in zip(frames, poses, strict=True)]
    if layout == "Open3D" and "calibration" not in known and any(pose is not None for pose in poses):
        frames = assume_camera(frames, PRIMESENSE, "Open3D's default camera", notes)
    return Recording(folder, layout, frames, notes=notes)


def assume_camera(frames: list[Frame], calibration: Calibration, name: str, notes: list[str]) -> list[Frame]:
    """Give the frames a layout's usual camera, if they have its size."""
    for frame in frames[:3]:
        try:
            if replace(frame).depth.shape != calibration.shape:
                return frames
        except (ValueError, OSError):
            continue  # The frame is reported when its turn comes.
        numbers = ",".join(f"{n:g}" for n in calibration.intrinsics)
        notes.append(f"Without a camera file, the camera is {name} ({numbers}); --camera replaces it.")
        return [replace(frame, calibration=calibration) for frame in frames]
    return frames


def _configured_scale(folder: Path) -> float | None:
    """The unit that Open3D's reconstruction settings give."""
    path = folder / "config.json"
    with reading(path, "Open3D's settings"):
        scale = json.loads(read_text(path)).get("depth_scale") if path.is_file() else None
        if scale is not None and not 0 < scale < math.inf:
            raise Refusal(f"{path} gives the depth_scale {scale}; correct it to the stored units per metre")
    return None if scale is None else float(scale)


def find_cameras(folder: Path, notes: list[str]) -> dict[str, Any]:
    """The fields of a Frame that the folder's camera files give."""
    files = list_files(folder, CAMERA_SUFFIXES) + list_files(subfolder(folder, "intrinsic"), CAMERA_SUFFIXES)
    found: dict[str, dict[tuple[float, ...], Calibration]] = {"calibration": {}, "color_calibration": {}}
    known: dict[str, Any] = {}
    for file in files:
        if re.search("depth_?(to|2)_?(colou?r|rgb)", file.stem, re.IGNORECASE):
            known |= {"extrinsics": read_extrinsics(file), "registered": False}
        elif re.search("intrinsic|camera|calib", file.stem, re.IGNORECASE) and "pose" not in file.stem:
            try:
                calibration = read_calibration(file)
            except Refusal as error:
                notes.append(f"Not used as a camera: {error}")
                known["calibration"] = None  # so that no default takes its place
                continue
            same = found["color_calibration" if _COLOR_WORD.search(file.stem) else "calibration"]
            if calibration.shape or calibration.intrinsics not in same:
                same[calibration.intrinsics] = calibration
    for role, candidates in found.items():
        if len(candidates) == 1:
            known[role] = candidates.popitem()[1]
        elif candidates:
            known[role] = None
            notes.append(f"{folder} has camera files that disagree; choose with --camera and --color-camera.")
    return known


def _find_poses(folder: Path, depths: list[Path], notes: list[str]) -> list[np.ndarray | None]:
    if files := list_files(subfolder(folder, "pose", "poses"), (".txt",)):
        return [read_pose(file) if file else None for file in pair_files([file.stem for file in depths], files)]
    logs = (folder / name for name in ("trajectory.log", "scene/trajectory.log", "odometry.log", f"{folder.name}.log"))
    if log := next((path for path in logs if path.is_file()), None):
        poses = read_log(log)
        if len(poses) == len(depths):
            return list(poses.values())
        numbers = [[int(word) for word in words(file.stem) if word.isdecimal()] for file in depths]
        if all(len(number) == 1 for number in numbers):
            return [poses.get(number[0]) for number in numbers]
        notes.append(f"{log} is not used: it has {len(poses)} poses for {len(depths)} frames without numbers.")
    return [None] * len(depths)
