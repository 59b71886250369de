"""Point clouds and meshes as binary PLY."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr.atomic import replacing
from depthsr.camera import Camera, as_pose, fit_camera, smooth_cells, units_per_metre
from depthsr.color import as_color, to_rgb8
from depthsr.depth import as_depth, to_float
from depthsr.grid import check_aspect, resize
from depthsr.io.errors import PathLike

_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])


def write_ply(
    path: PathLike,
    depth: ArrayLike,
    camera: Camera,
    color: ArrayLike | None = None,
    *,
    depth_scale: float | None = None,
    pose: ArrayLike | None = None,
    mesh: bool = False,
) -> None:
    """Write one vertex per valid pixel, in metres, row by row.

    Args:
        camera: of any size, for the same view. So is `color`.
        depth_scale: stored units per metre. Integer depth needs it; floats are metres by default.
        pose: camera to world. Without it the points are in the camera's frame: x right, y down, z forward.
        mesh: also join neighbouring pixels with triangles, except across a step in depth.
    """
    stored = as_depth(depth)
    camera = fit_camera(camera, stored.shape)
    metres = to_float(stored) / np.float32(units_per_metre(stored, depth_scale))
    if camera.distortion:
        metres[np.isnan(camera.rays()[0])] = np.nan
    valid = ~np.isnan(metres)
    points = camera.back_project(metres).reshape(-1, 3).compress(valid.ravel(), axis=0)
    if pose is not None and points.size:
        points = cv2.transform(points[:, None], as_pose(pose)[:3])[:, 0]

    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    columns = [points.astype("<f4", copy=False).view(np.uint8)]
    if color is not None:
        photo = as_color(color, "color")
        check_aspect(stored.shape, photo.shape, "the colour")
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        columns.append(resize(to_rgb8(photo), stored.shape).reshape(-1, 3).compress(valid.ravel(), axis=0))
    faces = _faces(metres, valid, camera) if mesh else np.empty(0, _FACE)
    if mesh:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    with replacing(path) as partial, partial.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        file.write(np.concatenate(columns, axis=1).data)
        file.write(faces.data)


def _faces(metres: np.ndarray, valid: np.ndarray, camera: Camera) -> np.ndarray:
    """Two triangles for each block of four pixels on one surface, facing the camera."""
    index = valid.cumsum(dtype=np.int32).reshape(valid.shape) - 1
    cells = smooth_cells(metres, camera)
    top, bottom = index[:-1, :-1][cells], index[1:, :-1][cells]
    triangles = [(top, bottom, top + 1), (top + 1, bottom, bottom + 1)]
    faces = np.empty((len(top), 2), _FACE)
    faces["count"] = 3
    for half, corners in enumerate(triangles):
        # A negative focal length mirrors the image, and the winding with it.
        for n, corner in enumerate(corners if camera.fx * camera.fy > 0 else corners[::-1]):
            faces["corners"][:, half, n] = corner
    return faces.ravel()
