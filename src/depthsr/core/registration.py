"""Move depth into the view of another camera."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.threads import limit_opencv
from depthsr.core.camera import Camera, as_pose, fit_camera, row_bands, smooth_cells, step_threshold, units_per_metre
from depthsr.core.depth import as_depth, restore, to_float

_NOTHING = np.iinfo(np.int64).max
_STRETCH = 8  # a pixel that covers this many times its usual width is grazing the other lens


def register(
    depth: ArrayLike, camera: Camera, color_camera: Camera, extrinsics: ArrayLike, depth_scale: float | None = None
) -> np.ndarray:
    """`depth` as `color_camera` would have measured it: of that camera's size, in the same unit and dtype.

    Where two surfaces overlap the nearer wins, and what the depth camera did not see is missing.

    Args:
        extrinsics: the 4x4 matrix from the depth camera's frame to the colour camera's, in metres.
        depth_scale: stored units per metre. Integer depth needs it; floats are metres by default.
    """
    return register_with_sources(depth, camera, color_camera, extrinsics, depth_scale)[0]


def register_with_sources(
    depth: ArrayLike, camera: Camera, color_camera: Camera, extrinsics: ArrayLike, depth_scale: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """`register`, and for each valid pixel the flat index of the depth pixel that it came from."""
    stored = as_depth(depth)
    camera, color_camera = fit_camera(camera, stored.shape), fit_camera(color_camera)
    motion = as_pose(extrinsics, "extrinsics").copy()
    motion[:3, 3] *= units_per_metre(stored, depth_scale)
    values = to_float(stored)
    limit_opencv()
    with np.errstate(all="ignore"):
        values[values < 0] = np.nan
        smooth = smooth_cells(values, camera)
        nearest, sources = _draw_pixels(values, smooth, camera, color_camera, motion)
        _interpolate_surfaces(nearest, values, smooth, camera, color_camera, motion)
    return restore(nearest, stored.dtype), sources


def _turn(motion: np.ndarray, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The three coordinates of the rays (x, y, 1), rotated by `motion`."""
    return [a * x + (b * y + c) for a, b, c in motion[:3, :3].tolist()]


def _move(motion: np.ndarray, turned: Iterable[np.ndarray], z: np.ndarray) -> list[np.ndarray]:
    """The three coordinates, after `motion`, of the points at depth `z` on rays that are already turned."""
    return [ray * z + shift for ray, shift in zip(turned, motion[:3, 3].tolist(), strict=True)]


def _rays(rays: tuple[np.ndarray, np.ndarray], rows: slice) -> list[np.ndarray]:
    """Some rows of `Camera.rays`, of which x is a single row if there is no distortion."""
    return [ray if len(ray) == 1 else ray[rows] for ray in rays]


def _draw_pixels(
    values: np.ndarray, smooth: np.ndarray, camera: Camera, target: Camera, motion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the box that each depth pixel covers in the target's image, keeping the nearest."""
    height, width = values.shape
    corners = Camera(camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5, width + 1, height + 1, camera.distortion)
    rays = corners.rays()
    # Pixels of one surface meet at a shared corner, so no crack opens between them.
    mean = (values[:-1, :-1] + values[:-1, 1:] + values[1:, :-1] + values[1:, 1:]) / 4
    shared = np.pad(np.where(smooth, mean, np.nan), 1, constant_values=np.nan)
    # A lens model folds back outside its field of view.
    field = 1.2 * float(np.nanmax(np.hypot(*target.rays()))) ** 2 + (2 / camera.fx) ** 2 if target.distortion else None
    widest = _STRETCH * max(abs(target.fx / camera.fx), abs(target.fy / camera.fy), 1)
    # One integer holds a depth and its source; positive floats sort as their bits do.
    keys = np.full(target.height * target.width, _NOTHING)
    for band in row_bands(values.shape):
        own, columns, rows, distance = values[band], [], [], np.zeros_like(values[band])
        edges = slice(band.start, band.stop + 1)
        turned, meeting = _turn(motion, *_rays(rays, edges)), shared[edges]
        apart = np.isnan(meeting)
        for down, right in np.ndindex(2, 2):
            at = np.s_[down : len(own) + down, right : width + right]
            px, py, pz = _move(motion, (ray[at] for ray in turned), np.where(apart[at], own, meeting[at]))
            u, v = target.to_pixels(px / pz, py / pz)
            columns.append(u)
            rows.append(v)
            distance += turned[2][at]
        distance = distance / 4 * own + float(motion[2, 3])
        left, across = _span(columns, target.width)
        top, tall = _span(rows, target.height)
        seen = (distance > 0) & (across > 0) & (across <= widest) & (tall > 0) & (tall <= widest)
        if field is not None:
            seen &= px * px + py * py <= field * pz * pz
        sources = np.flatnonzero(seen) + band.start * width
        first = top[seen].astype(np.int64) * target.width + left[seen].astype(np.int64)
        key = distance[seen].view(np.int32).astype(np.int64) << 32 | sources
        _fill_boxes(keys, target.width, first, across[seen], tall[seen], key)
    nearest = (keys >> 32).astype(np.int32).view(np.float32)  # _NOTHING has the bits of a NaN.
    return nearest.reshape(target.shape), keys.astype(np.int32).clip(0).reshape(target.shape)


def _span(edges: list[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel centre between the least and the greatest of `edges`, and how many there are."""
    low = np.minimum(np.minimum(*edges[:2]), np.minimum(*edges[2:]))
    high = np.maximum(np.maximum(*edges[:2]), np.maximum(*edges[2:]))
    first = np.ceil(low - 1e-3).clip(0, count)
    return first, np.ceil(high + 1e-3).clip(0, count) - first


def _fill_boxes(
    keys: np.ndarray, width: int, first: np.ndarray, across: np.ndarray, tall: np.ndarray, key: np.ndarray
) -> None:
    for right in range(int(across.max(initial=0))):
        wide = across > right
        at, left_to_draw, value = first[wide] + right, tall[wide], key[wide]
        while at.size:
            np.minimum.at(keys, at, value)
            more = left_to_draw > 1
            at, left_to_draw, value = at[more] + width, left_to_draw[more] - 1, value[more]


def _interpolate_surfaces(
    nearest: np.ndarray, values: np.ndarray, smooth: np.ndarray, camera: Camera, target: Camera, motion: np.ndarray
) -> None:
    """Boxes make a slope a staircase. Look each point up again in the depth image, between pixels of its surface."""
    inverse, forward = np.linalg.inv(motion), float(motion[2, 3])
    cells = np.pad(smooth, ((0, 1), (0, 1))).view(np.uint8)
    rays = target.rays()
    for band in row_bands(nearest.shape):
        z = nearest[band]
        px, py, pz = _move(inverse, _turn(inverse, *_rays(rays, band)), z)
        u, v = (np.fmin(n, 2**15).clip(-9) for n in camera.to_pixels(px / pz, py / pz))
        ratio = cv2.remap(values, u, v, cv2.INTER_LINEAR) / pz
        on_surface = cv2.remap(cells, np.floor(u), np.floor(v), cv2.INTER_NEAREST).view(bool)
        on_surface &= np.abs(ratio - 1) < step_threshold(camera)
        np.copyto(z, (z - forward) * ratio + forward, where=on_surface)
