"""Point clouds and meshes as binary PLY."""

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.atomic import replacing
from depthsr.core.camera import Camera, as_pose, fit_camera, row_bands, smooth_cells, units_per_metre
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, to_float
from depthsr.core.grid import check_aspect, resize
from depthsr.io.errors import PathLike

_POINT = np.dtype([(axis, "<f4") for axis in "xyz"])
_COLORED_POINT = np.dtype([*_POINT.descr, ("rgb", "V3")])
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
    cells = smooth_cells(metres, camera) if mesh else None
    motion = None if pose is None else as_pose(pose)[:3]

    header = ["ply", "format binary_little_endian 1.0", f"element vertex {np.count_nonzero(valid)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    photo = None if color is None else as_color(color, "color")
    if photo is not None:
        check_aspect(stored.shape, photo.shape, "the colour")
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        photo = resize(to_rgb8(photo), stored.shape)
    if cells is not None:
        header += [f"element face {2 * np.count_nonzero(cells)}", "property list uchar int vertex_indices"]

    x, y = np.broadcast_arrays(*camera.rays())
    with replacing(path) as partial, partial.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        for band in row_bands(stored.shape):
            kept, z = valid[band], metres[band]
            vertices = np.empty(np.count_nonzero(kept), _POINT if photo is None else _COLORED_POINT)
            point = (x[band] * z)[kept], (y[band] * z)[kept], z[kept]
            for n, axis in enumerate("xyz"):
                vertices[axis] = point[n] if motion is None else motion[n, :3] @ point + motion[n, 3]
            if photo is not None:
                vertices["rgb"] = photo[band].view("V3")[..., 0][kept]
            file.write(vertices.data)
        if cells is not None:
            index = valid.cumsum(dtype=np.int32).reshape(valid.shape) - 1
            for band in row_bands(cells.shape):
                top, bottom = index[:-1, :-1][band][cells[band]], index[1:, :-1][band][cells[band]]
                file.write(_faces(top, bottom, mirrored=camera.fx * camera.fy < 0).data)


def _faces(top: np.ndarray, bottom: np.ndarray, mirrored: bool) -> np.ndarray:
    """Two triangles, facing the camera, for each block of four pixels whose left vertices are `top` and `bottom`."""
    faces = np.empty((len(top), 2), _FACE)
    faces["count"] = 3
    for half, corners in enumerate([(top, bottom, top + 1), (top + 1, bottom, bottom + 1)]):
        for n, corner in enumerate(corners[::-1] if mirrored else corners):
            faces["corners"][:, half, n] = corner
    return faces.ravel()
