"""A folder of results for Nerfstudio and for trainers of Gaussian splats."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depthsr.batch.journal import Entry
from depthsr.batch.output import Output
from depthsr.batch.views import View
from depthsr.core.camera import Camera
from depthsr.core.depth import to_float
from depthsr.core.points import merge_on_voxels
from depthsr.io.formats import pictures
from depthsr.io.formats.ply import COLORED_POINT, write_vertices
from depthsr.io.poses import OPENGL
from depthsr.io.recordings import Frame
from depthsr.io.recordings.nerfstudio import NAME

SURE = 0.5  # the least confidence of a point in the cloud
_CLOUD = "sparse_pc.ply"
_POINTS_PER_FRAME, _POINTS_IN_ALL = 10_000, 300_000


@dataclass(frozen=True)
class NerfstudioOutput(Output):
    """Each frame keeps a sample of its points in a hidden folder, so that a resumed run need not read it again."""

    def __post_init__(self) -> None:
        if self.format not in (None, "png", "npy") or self.output_scale != 1000 or self.mesh:
            raise ValueError("Nerfstudio reads millimetres as PNG or NPY; leave out format=, output_scale= and mesh=")

    def files(self, frame: Frame) -> dict[str, str]:
        return super().files(frame) | {"color": f"images/{frame.name}.jpg", "points": f".points/{frame.name}.npy"}

    def _write_parts(self, paths: dict[str, Path], frame: Frame, view: View) -> float | None:
        if view.pose is None:
            raise ValueError(f"{frame.name} has no pose, which Nerfstudio needs")
        paths["points"].parent.mkdir(parents=True, exist_ok=True)
        np.save(paths["points"], _sample_points(view, view.pose))
        return super()._write_parts(paths, frame, view)

    def _write_photo(self, path: Path, frame: Frame, view: View) -> None:
        """A JPEG that needs no change is copied, since a splat would show the loss of encoding it again."""
        source, lens = frame.color_source, frame.color_calibration or frame.calibration
        assert source is not None and lens is not None
        is_jpeg = source.path.suffix.lower() in (".jpg", ".jpeg") and pictures.orientation(source.path) == 1
        if is_jpeg and not lens.distortion and pictures.read_shape(source.path) == view.depth.shape:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source.path, path)
        else:
            super()._write_photo(path, frame, view)

    def summary_files(self) -> list[str]:
        return [NAME, _CLOUD]

    def write_summary(self, staging: Path, folder: Path, entries: Sequence[Entry]) -> None:
        samples = (folder / file for entry in entries for file in entry.files if file.startswith(".points/"))
        write_vertices(staging / _CLOUD, merge_on_voxels(map(np.load, filter(Path.exists, samples)), _POINTS_IN_ALL))
        frames = [_describe(entry) for entry in entries if entry.camera and entry.pose]
        transforms = {"camera_model": "OPENCV", "ply_file_path": _CLOUD, "frames": frames}
        (staging / NAME).write_text(json.dumps(transforms, indent=2) + "\n")


def _sample_points(view: View, pose: np.ndarray) -> np.ndarray:
    """Coloured points in the world, on an even grid of the pixels that we are sure of."""
    stride = int(np.ceil(np.sqrt(view.depth.size / _POINTS_PER_FRAME)))
    grid = np.s_[stride // 2 :: stride, stride // 2 :: stride]
    z = to_float(view.depth)[grid] / view.unit_for("Nerfstudio")
    kept = (z > 0) if view.confidence is None else (z > 0) & (view.confidence[grid] >= SURE)
    x, y = (ray[grid] for ray in np.broadcast_arrays(*view.camera_for("Nerfstudio").rays()))
    points = np.empty(np.count_nonzero(kept), COLORED_POINT)
    points["x"], points["y"], points["z"] = pose[:3, :3] @ np.stack([x * z, y * z, z])[:, kept] + pose[:3, 3:]
    points["rgb"] = np.ascontiguousarray(view.fitted_color()[grid][kept]).view("V3")[:, 0]  # type: ignore[index]
    return points


def _describe(entry: Entry) -> dict[str, Any]:
    camera, (depth, photo) = Camera(**entry.camera or {}), list(entry.files)[:2]
    return {
        "file_path": photo,
        "depth_file_path": depth,
        **{"fl_x": camera.fx, "fl_y": camera.fy, "cx": camera.cx + 0.5, "cy": camera.cy + 0.5},
        **{"w": camera.width, "h": camera.height},
        "transform_matrix": (np.array(entry.pose) @ OPENGL).tolist(),
    }
