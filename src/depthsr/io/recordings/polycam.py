"""Polycam's raw export: keyframes that are named by their time in microseconds."""

from dataclasses import replace
from pathlib import Path

from depthsr.io.cameras import from_mapping
from depthsr.io.errors import reading
from depthsr.io.poses import from_matrix
from depthsr.io.recordings.files import MILLIMETRES, attach_files, file_frames, list_files, with_photos
from depthsr.io.recordings.frame import Choices, Frame, Recording
from depthsr.io.text import peek_json, read_json

_HIGH_CONFIDENCE = 255


def read(folder: Path, choices: Choices) -> Recording | None:
    home = folder / "keyframes" if (folder / "keyframes").is_dir() else folder
    # The corrected poses are optimised together, so they are never mixed with the others.
    prefix = "corrected_" if all(any(home.glob(f"corrected_{kind}/*.*")) for kind in ("cameras", "images")) else ""
    cameras = {file.stem: file for file in list_files(home / f"{prefix}cameras", (".json",))}
    if not cameras or "t_00" not in peek_json(min(cameras.values())):
        return None
    frames = [_described(frame, cameras.get(frame.name)) for frame in file_frames(list_files(home / "depth"))]
    frames = with_photos(frames, home / f"{prefix}images", choices.color)
    frames = attach_files(frames, "confidence", list_files(home / "confidence"), _HIGH_CONFIDENCE)
    return Recording(folder, "Polycam", frames, camera_origin=f"{prefix}cameras/").with_unit(MILLIMETRES)


def _described(frame: Frame, path: Path | None) -> Frame:
    frame = replace(frame, time=int(frame.name) / 1e6 if frame.name.isdecimal() else None)
    if path is None:
        return frame
    with reading(path, "a Polycam camera"):
        fields = read_json(path)
        pose = from_matrix([fields[f"t_{row}{column}"] for row in "012" for column in "0123"], path, opengl=True)
        return replace(frame, calibration=from_mapping(fields, path), pose=pose)
