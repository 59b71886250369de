"""A folder of results: one file per frame, or a recording in the layout of Open3D's reconstruction system."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from depthsr._support.atomic import replacing
from depthsr.batch.journal import Entry
from depthsr.core.camera import Camera, undistort
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import restore, to_float
from depthsr.core.grid import resize
from depthsr.io.cameras import write_camera
from depthsr.io.images import WRITABLE_SUFFIXES, write_color
from depthsr.io.poses import write_log
from depthsr.io.recordings import Frame
from depthsr.io.views import View, write_points, write_view

FORMATS = (*(suffix[1:] for suffix in WRITABLE_SUFFIXES), "ply")
_CAMERA, _TRAJECTORY, _SETTINGS = "intrinsic.json", "trajectory.log", "config.json"


@dataclass(frozen=True)
class Output:
    """How results are written."""

    as_recording: bool
    format: str | None  # by default PNG in a recording, and otherwise each input's own
    output_scale: float | None
    mesh: bool
    in_world: bool  # points are moved by their frame's pose

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise ValueError(f"the format is {self.format!r}; choose one of {', '.join(FORMATS)}")
        if self.mesh and self.format != "ply":
            raise ValueError("a mesh is written as PLY; also give --format ply")

    def depth_file(self, frame: Frame) -> str:
        """Where in the folder a frame's depth goes."""
        own = frame.depth_source.path.suffix.lower()[1:]
        own = own if own in FORMATS else "npy" if own == "bin" else "png"
        if self.as_recording:
            # Only with a known unit can every depth become a PNG.
            return f"depth/{frame.name}.{self.format or ('png' if frame.depth_scale else own)}"
        return f"{frame.name}.{self.format or own}"

    def write(self, folder: Path, frame: Frame, view: View) -> Entry:
        files, camera, scale = [self.depth_file(frame)], None, None
        if self.format == "ply":
            if self.in_world and view.pose is None:
                raise ValueError(f"{frame.name} has no pose, so its points would not line up with the others")
            write_points(folder / files[0], view, view.pose, self.mesh)
        elif not self.as_recording:
            scale = write_view(folder / files[0], view, self.output_scale)
        else:
            view, color, camera = _for_open3d(view)
            scale = write_view(folder / files[0], view, self.output_scale)
            if color is not None:
                files.append(f"color/{frame.name}.jpg")
                write_color(folder / files[1], color)
        sizes = {file: (folder / file).stat().st_size for file in files}
        return Entry(
            frame.name,
            sizes,
            None if view.pose is None else view.pose.tolist(),
            vars(camera) if camera else None,
            scale,
        )

    def finish(self, folder: Path, entries: Sequence[Entry]) -> None:
        """Write what describes a whole recording, for these frames in this order."""
        if not (self.as_recording and entries):
            return
        settings = {"name": "depthsr", "path_dataset": ".", "path_intrinsic": "", "depth_scale": entries[0].depth_scale}
        if entries[0].camera:
            write_camera(folder / _CAMERA, Camera(**entries[0].camera))
            settings["path_intrinsic"] = _CAMERA
        else:
            (folder / _CAMERA).unlink(missing_ok=True)
        if any(entry.pose for entry in entries):
            write_log(folder / _TRAJECTORY, [np.array(entry.pose) if entry.pose else None for entry in entries])
        else:
            (folder / _TRAJECTORY).unlink(missing_ok=True)
        with replacing(folder / _SETTINGS) as partial:
            partial.write_text(json.dumps(settings, indent=2) + "\n")


def _for_open3d(view: View) -> tuple[View, np.ndarray | None, Camera | None]:
    """Open3D takes colour of the depth's size, and knows no lens distortion."""
    color, camera = view.read_color(), view.read_camera()
    color = None if color is None else resize(to_rgb8(as_color(color)), view.depth.shape)
    camera = camera and camera.resized(view.depth.shape)
    if camera is None or not camera.distortion:
        return view, color, camera
    straight = undistort(to_float(view.depth), camera, cv2.INTER_NEAREST)
    straight[straight == 0] = np.nan
    color = None if color is None else undistort(color, camera, cv2.INTER_LINEAR)
    return replace(view, depth=restore(straight, view.depth.dtype)), color, camera.undistorted()
