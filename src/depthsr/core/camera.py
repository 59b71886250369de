"""The pinhole camera. Its axes point right, down and forward, and the first pixel's centre is (0, 0)."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.grid import Shape, check_aspect, describe
from depthsr.core.limits import check_pixels

_UNDISTORTION_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 2e-3  # iterations, and error in pixels
_STEEPEST_SLOPE = 12  # the tangent of 85 degrees
_STEP_LIMITS = 0.01, 0.1  # of the depth: above a sensor's noise, and below what coarse pixels would allow
_BAND_PIXELS = 2**15
_ROUNDING, _SKEW = 1e-5, 0.02  # allowed in a pose's last row, and in a rotation that was typed with few digits


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, for images of `width` by `height`.

    `distortion` is in OpenCV's order, k1, k2, p1, p2, k3, k4, k5, k6; terms left out are zero.

    >>> Camera(fx=10, fy=10, cx=3.5, cy=2.5, width=8, height=6).resized((24, 32))
    Camera(fx=40.0, fy=40.0, cx=15.5, cy=11.5, width=32, height=24, distortion=())
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        terms = np.trim_zeros(np.asarray(self.distortion, float).ravel(), "b").tolist()
        numbers = [float(n) for n in (self.fx, self.fy, self.cx, self.cy)]
        if not all(map(math.isfinite, numbers + terms)) or 0 in numbers[:2]:
            raise ValueError(f"{self} is not calibrated; fx and fy must not be zero, and every number must be finite")
        if len(terms) > 8:
            raise ValueError(f"the camera has {len(terms)} distortion terms; pass at most k1, k2, p1, p2, k3 to k6")
        if not all(n >= 1 and n % 1 == 0 for n in (self.width, self.height)):
            raise ValueError(f"the camera's size is {describe(self.shape)}; pass two positive whole numbers")
        check_pixels(self.shape, "the camera")
        # Plain numbers keep the camera hashable, and keep float32 arithmetic in float32.
        plain = *numbers, int(self.width), int(self.height), tuple(terms)
        for name, value in zip(self.__dataclass_fields__, plain, strict=True):
            object.__setattr__(self, name, value)

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    @property
    def matrix(self) -> np.ndarray:
        """The 3x3 matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, shape: tuple[int, ...]) -> "Camera":
        """The same view on a grid of (height, width), with pixel centres aligned."""
        x, y = shape[1] / self.width, shape[0] / self.height
        if (x, y) == (1, 1):
            return self
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Camera(self.fx * x, self.fy * y, cx, cy, shape[1], shape[0], self.distortion)

    def cropped(self, shape: tuple[int, ...]) -> "Camera":
        """The camera of the image's top left (height, width) pixels."""
        return replace(self, height=shape[0], width=shape[1])

    def undistorted(self) -> "Camera":
        """The same camera with no lens distortion."""
        return replace(self, distortion=())

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """X/Z and Y/Z of each pixel's line of sight, as float32 arrays that broadcast to (height, width)."""
        if self.distortion:
            return _distorted_rays(self)
        x, y = (np.arange(self.width) - self.cx) / self.fx, (np.arange(self.height) - self.cy) / self.fy
        return x.astype(np.float32)[None], y.astype(np.float32)[:, None]

    def back_project(self, depth: np.ndarray) -> np.ndarray:
        """Points of shape (height, width, 3), in the unit of `depth`, which is float with NaN where it is missing."""
        if depth.shape != self.shape:
            raise ValueError(
                f"the depth is {describe(depth.shape)} and the camera is for {describe(self.shape)}; "
                "pass camera.resized(depth.shape)"
            )
        x, y = self.rays()
        return np.stack([x * depth, y * depth, depth], axis=-1)

    def to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and row at which the rays X/Z, Y/Z land. The inverse of `rays`."""
        x, y = distort(x, y, all_terms(self)) if self.distortion else (x, y)
        return x * self.fx + self.cx, y * self.fy + self.cy


def all_terms(camera: Camera) -> tuple[float, ...]:
    return (*camera.distortion, *[0.0] * 8)[:8]


def distort(x: Any, y: Any, terms: Any) -> tuple[Any, Any]:
    """OpenCV's lens model, on rays X/Z and Y/Z. It is plain arithmetic, so that it serves arrays and kernels alike."""
    k1, k2, p1, p2, k3, k4, k5, k6 = terms
    r2, xy = x * x + y * y, 2 * x * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    return x * radial + p1 * xy + p2 * (r2 + 2 * x * x), y * radial + p2 * xy + p1 * (r2 + 2 * y * y)


@lru_cache(maxsize=3)
def _distorted_rays(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.indices(camera.shape, np.float32)
    undistort_points = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 5 joins the two.
    pixels, terms = np.dstack([columns, rows]).reshape(-1, 1, 2), np.array(all_terms(camera))
    rays = undistort_points(pixels, camera.matrix, terms, R=None, P=None, criteria=_UNDISTORTION_CRITERIA)
    x, y = np.ascontiguousarray(rays.reshape(*camera.shape, 2).transpose(2, 0, 1))
    # Past the radius at which a lens model folds back, a pixel has no ray.
    with np.errstate(all="ignore"):
        u, v = camera.to_pixels(x, y)
        x[~(np.hypot(u - columns, v - rows) <= 0.5)] = np.nan
    x.flags.writeable = y.flags.writeable = False
    return x, y


def fit_camera(camera: Camera, shape: tuple[int, ...] | None = None) -> Camera:
    """Check that `camera` is one that shows the view of a depth map of `shape`, and resize it to that."""
    if not isinstance(camera, Camera):
        raise TypeError(f"a camera must be a depthsr.Camera, not {type(camera).__name__}; see depthsr.read_camera")
    check_aspect(shape or camera.shape, camera.shape, "its camera")
    return camera.resized(shape or camera.shape)


def units_per_metre(depth: np.ndarray, depth_scale: float | None) -> float:
    """Check `depth_scale`. Without one, floats are metres."""
    if depth_scale is None and depth.dtype.kind == "f":
        return 1.0
    if depth_scale is None or not 0 < depth_scale < math.inf:
        raise ValueError(f"depth_scale is {depth_scale}; pass the stored units per metre, such as 1000 for millimetres")
    return float(depth_scale)


def as_pose(matrix: ArrayLike, name: str = "the pose") -> np.ndarray:
    """Check that `matrix` (4x4, or its top three rows) is a rigid motion, and return it as 4x4 float64."""
    pose = np.asarray(matrix, float)
    if pose.shape == (3, 4):
        pose = np.vstack([pose, [0, 0, 0, 1]])
    if pose.shape != (4, 4):
        raise ValueError(f"{name} has shape {pose.shape}; pass a 4x4 matrix")
    if not np.abs(pose[3] - (0, 0, 0, 1)).max() <= _ROUNDING:
        raise ValueError(f"{name} ends in the row {pose[3].tolist()}, not 0 0 0 1; if it is column-major, transpose it")
    if not np.isfinite(pose).all() or np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max() > _SKEW:
        raise ValueError(f"{name} is not a rotation and a translation; pass a rigid 4x4 matrix")
    return pose


def ray_length_to_depth(lengths: np.ndarray, camera: Camera) -> np.ndarray:
    """Turn distances from the camera's centre into distances along its axis."""
    x, y = camera.rays()
    return lengths / np.sqrt(1 + x * x + y * y)


def smooth_cells(values: np.ndarray, camera: Camera) -> np.ndarray:
    """For each 2x2 block of pixels, whether all four lie on one surface. The shape is (height - 1, width - 1)."""
    corners = values[:-1, :-1], values[:-1, 1:], values[1:, :-1], values[1:, 1:]
    nearest = np.minimum(np.minimum(*corners[:2]), np.minimum(*corners[2:]))
    farthest = np.maximum(np.maximum(*corners[:2]), np.maximum(*corners[2:]))
    return farthest <= nearest * (1 + step_threshold(camera))


def step_threshold(camera: Camera) -> float:
    """The relative change of depth between neighbours that counts as a step: a slope of 85 degrees, or sensor noise."""
    return float(np.clip(_STEEPEST_SLOPE / abs(camera.fx), *_STEP_LIMITS))


def row_bands(shape: tuple[int, ...]) -> list[slice]:
    """Bands of rows that are small enough for per-pixel geometry to stay in the processor's cache."""
    rows = max(1, _BAND_PIXELS // max(shape[1], 1))
    return [slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows)]


def undistort(image: np.ndarray, camera: Camera, interpolation: int) -> np.ndarray:
    """`image` as `camera.undistorted()` would have seen it, and 0 where it saw nothing."""
    return cv2.remap(image, *_undistortion_maps(camera), interpolation)


@lru_cache(maxsize=1)
def _undistortion_maps(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    matrix, terms = camera.matrix, np.array(all_terms(camera))
    return cv2.initUndistortRectifyMap(matrix, terms, np.eye(3), matrix, camera.shape[::-1], cv2.CV_32FC1)
