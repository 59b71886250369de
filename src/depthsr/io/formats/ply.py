"""Point clouds and meshes as binary PLY."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.atomic import replacing
from depthsr.core.camera import Camera, as_pose, fit_camera, row_bands, smooth_cells, units_per_metre
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, to_float
from depthsr.core.grid import check_aspect, resize
from depthsr.io.errors import PathLike

_POINT = np.dtype([(axis, "<f4") for axis in "xyz"])
COLORED_POINT = np.dtype([*_POINT.descr, ("rgb", "V3")])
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
        path: The file, which is binary PLY.
        depth: (height, width).
        camera: Of any size, for the same view.
        color: A photo of any size, for the same view.
        depth_scale: Stored units per metre. Integer depth needs it; floats are metres by default.
        pose: Camera to world, 4x4 in metres. Without it the points are in the camera's frame: right, down, forward.
        mesh: Also join neighbouring pixels with triangles, except across a step in depth.

    >>> write_ply("wall.ply", np.full((6, 8), 1.5), Camera(10, 10, 3.5, 2.5, 8, 6))
    >>> b"element vertex 48" in open("wall.ply", "rb").read()
    True
    """
    stored = as_depth(depth)
    camera = fit_camera(camera, stored.shape)
    metres = to_float(stored) / np.float32(units_per_metre(stored, depth_scale))
    if camera.distortion:
        metres[np.isnan(camera.rays()[0])] = np.nan
    valid = ~np.isnan(metres)
    cells = smooth_cells(metres, camera) if mesh else None
    motion = None if pose is None else as_pose(pose)[:3]

    photo = None if color is None else as_color(color, "color")
    if photo is not None:
        check_aspect(stored.shape, photo.shape, "the colour")
        photo = resize(to_rgb8(photo), stored.shape)
    header = _header(np.count_nonzero(valid), photo is not None, None if cells is None else 2 * np.count_nonzero(cells))

    x, y = np.broadcast_arrays(*camera.rays())
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(header)
        for band in row_bands(stored.shape):
            kept, z = valid[band], metres[band]
            vertices = np.empty(np.count_nonzero(kept), _POINT if photo is None else COLORED_POINT)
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


def write_vertices(path: PathLike, vertices: np.ndarray) -> None:
    """Write an array of `COLORED_POINT`."""
    with replacing(path) as partial:
        partial.write_bytes(_header(len(vertices), True, None) + vertices.tobytes())


def _header(vertices: SupportsIndex, colored: bool, faces: SupportsIndex | None) -> bytes:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {vertices}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"property uchar {channel}" for channel in ("red", "green", "blue") if colored]
    lines += [] if faces is None else [f"element face {faces}", "property list uchar int vertex_indices"]
    return "\n".join([*lines, "end_header\n"]).encode()


def _faces(top: np.ndarray, bottom: np.ndarray, mirrored: bool) -> np.ndarray:
    """Two triangles, facing the camera, for each block of four pixels whose left vertices are `top` and `bottom`."""
    faces = np.empty((len(top), 2), _FACE)
    faces["count"] = 3
    for half, corners in enumerate([(top, bottom, top + 1), (top + 1, bottom, bottom + 1)]):
        for n, corner in enumerate(corners[::-1] if mirrored else corners):
            faces["corners"][:, half, n] = corner
    return faces.ravel()
