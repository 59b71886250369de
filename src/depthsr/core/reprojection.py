"""The depth that another camera would see.

Points that are moved one by one leave cracks, so they serve only as guesses. Each pixel of the other camera follows
its ray to a guessed depth, and looks up what the depth camera measured there. If that agrees, the surface is found.
The work is in inverse depth, to which parallax is proportional, and in which a plane is linear.
"""

import math
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from depthsr._support.compiled import in_blocks, kernel
from depthsr._support.memory import keep_freed_memory
from depthsr._support.threads import limit_opencv
from depthsr.core.camera import Camera, all_terms, distort, step_threshold
from depthsr.core.grid import nearest_indices

_PARALLAX = 0.5  # pixels: depths that move a point by less than this count as one
_FIELD_MARGIN = 1.1  # of the widest ray: points beyond it are dropped, since a lens model folds them back into view
_BLOCK_PIXELS = 2**16
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_HALF = np.float32(0.5)  # A plain number would turn the arithmetic into float64.
_distort = kernel(distort)


class _Projection(NamedTuple):
    """From one camera's rays to another's pixels, in numbers that a kernel takes."""

    motion: np.ndarray
    intrinsics: np.ndarray  # fx, fy, cx, cy
    terms: tuple[float, ...]
    field: float  # the greatest squared slope of a ray that the lens model holds for; inf without distortion

    @classmethod
    def of(cls, motion: np.ndarray, camera: Camera, field: float) -> "_Projection":
        intrinsics = np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float32)
        return cls(motion.astype(np.float32), intrinsics, all_terms(camera), field)


def reproject(
    depth: np.ndarray, camera: Camera, target: Camera, motion: np.ndarray, with_sources: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Float32 `depth`, which is overwritten, as `target` sees it after `motion`; and the flat index of each source."""
    limit_opencv()
    keep_freed_memory()
    with np.errstate(over="ignore"):
        inverse_depth = np.reciprocal(depth, out=depth)
    guesses = _guess(inverse_depth, camera, target, motion)
    cells = tuple(np.uint32(nearest_indices(guesses[0].shape[n] - 2, target.shape[n]) + 1) for n in (0, 1))
    baseline = abs(camera.fx) * float(np.linalg.norm(motion[:3, 3]))
    tolerances = np.float32(step_threshold(camera)), np.float32(_PARALLAX / baseline if baseline else math.inf)
    back, start = _Projection.of(np.linalg.inv(motion), camera, _field(camera)), np.float32(motion[2, 3])
    found, sources = np.empty(target.shape, np.float32), np.zeros(target.shape if with_sources else (0, 0), np.int32)
    search = partial(_search, inverse_depth, guesses, cells, target.rays(), back, start, tolerances, found, sources)
    in_blocks(search, target.height, max(_BLOCK_PIXELS // target.width, 1))
    return found, sources


@lru_cache(maxsize=4)
def _field(camera: Camera) -> float:
    return (
        (_FIELD_MARGIN * float(np.fmax.reduce(np.hypot(*camera.rays()), None))) ** 2 if camera.distortion else math.inf
    )


def _guess(inverse_depth: np.ndarray, camera: Camera, target: Camera, motion: np.ndarray) -> tuple[np.ndarray, ...]:
    """Maps of the inverse depths that the target may see, the nearest first, on a grid no finer than the depth's.

    The grid has a rim of one cell, for the points just outside the view.
    """
    zooms = min(abs(camera.fy / target.fy), 1), min(abs(camera.fx / target.fx), 1)
    height, width = (max(int(side * zoom), 1) for side, zoom in zip(target.shape, zooms, strict=True))
    nearest = np.zeros((height + 2, width + 2), np.float32)
    _splat(
        inverse_depth, camera.rays(), _Projection.of(motion, target.resized((height, width)), _field(target)), nearest
    )
    near = cv2.dilate(nearest, _NEIGHBOURS)
    nearest[nearest == 0] = np.inf
    return near, nearest, cv2.erode(nearest, _NEIGHBOURS)


@kernel
def _rays_of_row(rays: Any, row: int, x: np.ndarray, y: np.ndarray) -> None:
    """Without distortion, `Camera.rays` has one row of x and one column of y."""
    is_full = rays[1].shape[1] > 1
    for at in range(len(x)):
        x[at], y[at] = (rays[0][row, at], rays[1][row, at]) if is_full else (rays[0][0, at], rays[1][row, 0])


@kernel
def _project(x: np.ndarray, y: np.ndarray, w: np.ndarray, count: int, to: _Projection, out: np.ndarray) -> None:
    """Write the column, row and inverse depth of the first `count` points on the rays (x, y, 1) at inverse depth w."""
    a, b, c, (fx, fy, cx, cy) = to.motion[0], to.motion[1], to.motion[2], to.intrinsics
    u, v, moved = out[0], out[1], out[2]
    for at in range(count):
        scale = np.float32(1) / (c[0] * x[at] + c[1] * y[at] + c[2] + c[3] * w[at])
        u[at] = (a[0] * x[at] + a[1] * y[at] + a[2] + a[3] * w[at]) * scale
        v[at] = (b[0] * x[at] + b[1] * y[at] + b[2] + b[3] * w[at]) * scale
        moved[at] = w[at] * scale
    for at in range(count if to.field < math.inf else 0):
        moved[at] = moved[at] if u[at] * u[at] + v[at] * v[at] <= to.field else np.nan
        u[at], v[at] = _distort(u[at], v[at], to.terms)
    for at in range(count):
        u[at], v[at] = u[at] * fx + cx, v[at] * fy + cy


@kernel
def _splat(inverse_depth: np.ndarray, rays: Any, to: _Projection, nearest: np.ndarray) -> None:
    count = inverse_depth.shape[1]
    x, y, points = np.empty(count, np.float32), np.empty(count, np.float32), np.empty((3, count), np.float32)
    for row in range(len(inverse_depth)):
        _rays_of_row(rays, row, x, y)
        _project(x, y, inverse_depth[row], count, to, points)
        for at in range(count):
            u, v, w = points[0, at] + 1.5, points[1, at] + 1.5, points[2, at]
            if inverse_depth[row, at] > 0 and 0 <= u < nearest.shape[1] and 0 <= v < len(nearest) and w > 0:
                nearest[int(v), int(u)] = max(nearest[int(v), int(u)], w)


@kernel
def _agree(first: float, second: float, tolerances: Any) -> bool:
    return abs(first - second) < max(first * tolerances[0], tolerances[1])


@kernel
def _search(
    inverse_depth: np.ndarray,
    guesses: Any,
    cells: Any,
    rays: Any,
    back: _Projection,
    start: float,
    tolerances: Any,
    found: np.ndarray,
    sources: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Fill these rows of `found`. Each guess is tried on the pixels for which none has held so far."""
    count, (rows, columns) = found.shape[1], cells
    x, y, tried = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    points, seen = np.empty((3, count), np.float32), np.empty(count, np.float32)
    pending, origins = np.empty(count, np.uint32), np.empty(count, np.int32)
    for row in range(first, stop):
        _rays_of_row(rays, row, x, y)
        near, far, result, left = guesses[0][rows[row]], guesses[2][rows[row]], found[row], count
        for at in range(count):  # On one surface, the middle of the neighbours is the best guess.
            a, b = near[columns[at]], far[columns[at]]
            pending[at], tried[at] = at, (a + b) * _HALF if _agree(a, b, tolerances) else a
        for attempt in range(3):
            _project(x, y, tried, left, back, points)
            _sample(inverse_depth, points[0], points[1], left, tolerances[0], seen, origins)
            _confirm(tried, points[2], left, start, tolerances, seen)
            for n in range(left if sources.size else 0):
                sources[row, pending[n]] = origins[n]
            tries, left, further = left, 0, guesses[min(attempt + 1, 2)][rows[row]]
            for n in range(tries):
                at = pending[n]
                result[at] = seen[n]
                if np.isnan(seen[n]) and tried[n] > 0:
                    pending[left], x[left], y[left], tried[left] = at, x[n], y[n], further[columns[at]]
                    left += 1


@kernel
def _sample(
    values: np.ndarray, u: np.ndarray, v: np.ndarray, count: int, step: float, seen: np.ndarray, origins: np.ndarray
) -> None:
    """Write the value at each place, and its nearest pixel. It is bilinear between four pixels of one surface."""
    flat, width, one = values.ravel(), np.uint32(values.shape[1]), np.uint32(1)
    right, bottom = np.float32(values.shape[1] - 1), np.float32(len(values) - 1)
    for n in range(count):
        x, y, value, origin = u[n], v[n], np.float32(np.nan), np.uint32(0)
        if x >= -_HALF and y >= -_HALF and x < right + _HALF and y < bottom + _HALF:
            origin = np.uint32(np.uint32(min(y + _HALF, bottom)) * width + np.uint32(min(x + _HALF, right)))
            value = flat[origin]
        if x >= 0 and y >= 0 and x < right and y < bottom:
            at, across, down = np.uint32(y) * width + np.uint32(x), x - np.floor(x), y - np.floor(y)
            a, b, c, d = flat[at], flat[at + one], flat[at + width], flat[at + width + one]
            upper, lower = a + (b - a) * across, c + (d - c) * across
            mixed, least = upper + (lower - upper) * down, min(min(a, b), min(c, d))
            value = mixed if (mixed > 0) & (max(max(a, b), max(c, d)) - least <= least * step) else value
        seen[n], origins[n] = value, origin


@kernel
def _confirm(
    tried: np.ndarray, expected: np.ndarray, count: int, start: float, tolerances: Any, seen: np.ndarray
) -> None:
    """Turn what was `seen` into the target's depth, or into NaN if it is not what the guess led to expect."""
    for n in range(count):
        # The point slides along the depth camera's ray, which begins `start` along the target's axis.
        depth = (np.float32(1) - start * tried[n]) * expected[n] / (tried[n] * seen[n]) + start
        holds = (expected[n] > 0) & (seen[n] > 0) & (depth > 0) & _agree(expected[n], seen[n], tolerances)
        seen[n] = depth if holds else np.float32(np.nan)
