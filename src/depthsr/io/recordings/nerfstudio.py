"""Nerfstudio's transforms.json: OpenGL axes, depth in millimetres, and the first pixel's centre at (0.5, 0.5)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from depthsr.io.cameras import Calibration, check_unit, lens_terms
from depthsr.io.errors import reading
from depthsr.io.images import read_color, read_depth
from depthsr.io.poses import from_matrix
from depthsr.io.recordings.files import MILLIMETRES
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.text import mark_read, peek_json

NAME = "transforms.json"


def read(folder: Path, _: Choices) -> Recording | None:
    path = folder / NAME
    with reading(path, "Nerfstudio's transforms"):
        shared = peek_json(path)
        entries = [shared | entry for entry in shared.get("frames", [])]
        if not any("depth_file_path" in entry for entry in entries):
            return None
        mark_read(path)
        frames = [_frame(entry, path) for entry in entries if "depth_file_path" in entry]
    present = [frame for frame in frames if frame.depth_source.path.is_file()]
    notes = [f"{len(present)} of the {len(entries)} frames in {NAME} have depth."] * (len(present) < len(entries))
    recording = Recording(folder, "Nerfstudio", present, notes=notes, camera_origin=NAME)
    return replace(recording, unit_origin=NAME) if "integer_depth_scale" in shared else recording


def _frame(entry: dict[str, Any], path: Path) -> Frame:
    depth, photo = (path.parent / entry[key].replace("\\", "/") for key in ("depth_file_path", "file_path"))
    k1, k2, k3, k4, p1, p2 = entry.get("distortion_params") or (
        entry.get(n, 0) for n in ("k1", "k2", "k3", "k4", "p1", "p2")
    )
    # Its k4 multiplies r^8, which OpenCV's model lacks.
    terms = lens_terms("k4" if k4 else entry.get("camera_model", "OPENCV"), (k1, k2, p1, p2, k3 or k4), path)
    numbers = [float(entry[key]) for key in ("fl_x", "fl_y", "cx", "cy")]
    metres = entry.get("integer_depth_scale")  # per stored unit, as Instant NGP states it
    return Frame(
        depth.stem,
        Source(read_depth, depth),
        Source(read_color, photo) if photo.is_file() else None,
        depth_scale=MILLIMETRES if metres is None else check_unit(1 / metres, path),
        calibration=Calibration.from_corner(numbers, (int(entry["h"]), int(entry["w"])), terms),
        pose=from_matrix(entry["transform_matrix"], path, opengl=True),
    )
