"""A folder of results: one file per frame, or a recording in the layout of Open3D's reconstruction system."""

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np

from depthsr.batch.journal import Entry
from depthsr.batch.ownership import staged
from depthsr.batch.views import View, write_confidence, write_points, write_view
from depthsr.core.camera import Camera
from depthsr.io.cameras import write_camera, write_views
from depthsr.io.images import WRITABLE_SUFFIXES, write_color
from depthsr.io.poses import write_log
from depthsr.io.recordings import Frame
from depthsr.io.recordings.folder import VIEWS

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
    _: KW_ONLY
    confidence_folder: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise ValueError(f"format= is {self.format!r}; choose one of {', '.join(FORMATS)}")
        if self.mesh and self.format != "ply":
            raise ValueError('a mesh is written as PLY; also give format="ply"')

    def files(self, frame: Frame) -> dict[str, str]:
        """Where in the folder each part of a frame's result goes."""
        own = frame.depth_source.path.suffix.lower()[1:]
        own = own if own in FORMATS else "npy" if own in ("bin", "csv", "tsv", "txt") else "png"
        files = {"depth": f"{frame.name}.{self.format or own}"}
        if self.as_recording:
            # Only with a known unit can every depth become a PNG.
            files = {"depth": f"depth/{frame.name}.{self.format or ('png' if frame.depth_scale else own)}"}
            files |= {"color": f"color/{frame.name}.jpg"} if frame.has_guide else {}
        return files | ({"confidence": f"{self.confidence_folder}/{frame.name}.png"} if self.confidence_folder else {})

    def write(self, folder: Path, frame: Frame, view: View) -> Entry:
        files = self.files(frame)
        view = view.undistorted() if self.as_recording else view
        scale = self._write_parts({part: folder / file for part, file in files.items()}, frame, view)
        camera = view.read_camera() if self.as_recording else None
        return replace(
            staged(frame.name, folder, files.values()),
            pose=None if view.pose is None else view.pose.tolist(),
            camera=vars(camera) if camera else None,
            depth_scale=scale,
        )

    def _write_parts(self, paths: dict[str, Path], frame: Frame, view: View) -> float | None:
        """Returns the depth's units per metre."""
        if "color" in paths:
            self._write_photo(paths["color"], frame, view)
        if "confidence" in paths:
            write_confidence(paths["confidence"], view)
        if self.format != "ply":
            return write_view(paths["depth"], view, self.output_scale)
        if self.in_world and view.pose is None:
            raise ValueError(f"{frame.name} has no pose, so its points would not line up with the others")
        write_points(paths["depth"], view, view.pose, self.mesh)
        return None

    def _write_photo(self, path: Path, frame: Frame, view: View) -> None:
        write_color(path, view.fitted_color())  # type: ignore[arg-type]

    def summary_files(self) -> list[str]:
        """The files that may describe all frames together."""
        return [_SETTINGS, _CAMERA, _TRAJECTORY, VIEWS] if self.as_recording else []

    def write_summary(self, staging: Path, folder: Path, entries: Sequence[Entry]) -> None:
        """Write those of the `summary_files` that apply into `staging`, for the results in `folder` in this order."""
        # A unit of null tells readers that it is unknown; without the key, Open3D would assume millimetres.
        settings = {"name": "depthsr", "path_dataset": ".", "path_intrinsic": "", "depth_scale": entries[0].depth_scale}
        if entries[0].camera:
            write_camera(staging / _CAMERA, Camera(**entries[0].camera))
            settings["path_intrinsic"] = _CAMERA
        poses = [np.array(entry.pose) if entry.pose else None for entry in entries]
        if any(entry.pose for entry in entries):
            write_log(staging / _TRAJECTORY, poses)
        cameras = [Camera(**entry.camera) for entry in entries if entry.camera]
        if len(cameras) == len(entries) and len(set(cameras)) > 1:
            write_views(staging / VIEWS, cameras, poses)
        (staging / _SETTINGS).write_text(json.dumps(settings, indent=2) + "\n")
