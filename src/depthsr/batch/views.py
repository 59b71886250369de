"""A view: depth and colour that line up, with their geometry. Frames become views, and views become files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from depthsr.core.camera import Camera, ray_length_to_depth, undistort
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import restore, to_float, valid_mask
from depthsr.core.grid import Shape, describe, resize, unpadded_shape
from depthsr.core.registration import register_with_confidence
from depthsr.io.formats.ply import write_ply
from depthsr.io.images import INTEGER_SUFFIXES, write_depth
from depthsr.io.recordings import Frame

Intrinsics = TypeVar("Intrinsics")


@dataclass(frozen=True, eq=False)
class View:
    name: str
    depth: np.ndarray
    read_color: Callable[[], np.ndarray | None]  # A fused colour takes time, and is often not wanted.
    confidence: np.ndarray | None
    read_camera: Callable[[], Camera | None]  # A camera that does not fit is an error only if it is needed.
    pose: np.ndarray | None
    depth_scale: float | None
    disparity: bool = False
    baseline: float | None = None  # in metres
    disparity_offset: float = 0.0  # in focal lengths

    @classmethod
    def of(cls, frame: Frame, stretch: bool = False) -> "View":
        """The frame as its depth camera saw it. Colour from another camera is left out."""
        if frame.confidence is not None and frame.confidence.shape != frame.depth.shape:
            raise ValueError(
                f"the confidence of {frame.name} is {describe(frame.confidence.shape)} and its depth is "
                f"{describe(frame.depth.shape)}; give a map of the depth's size"
            )
        photo = frame.color if frame.registered else None
        whole = frame.depth.shape
        height, width = shape = (
            whole if stretch or photo is None else unpadded_shape(to_float(frame.depth), photo.shape)
        )

        def camera() -> Camera | None:
            if frame.calibration is None or photo is None or (shape == whole and not stretch):
                return frame.camera
            if frame.calibration.shape == whole:
                return frame.calibration.camera(whole).cropped(shape)
            return frame.calibration.camera(photo.shape if stretch else shape, photo.shape).resized(shape)

        depth, confidence = (None if a is None else a[:height, :width] for a in (frame.depth, frame.confidence))
        return cls(frame.name, depth, lambda: photo, confidence, camera, frame.pose, frame.depth_scale)  # type: ignore[arg-type]

    def camera_for(self, purpose: str) -> Camera:
        return known_camera(self.read_camera(), purpose).resized(self.depth.shape)

    def unit_for(self, purpose: str) -> float:
        return known_unit(self.depth_scale, purpose)

    def fitted_color(self) -> np.ndarray | None:
        """8-bit RGB of the depth's size."""
        color = self.read_color()
        return None if color is None else resize(to_rgb8(as_color(color)), self.depth.shape)

    def by_rep_118(self) -> np.ndarray:
        """The depth as ROS wants it: uint16 millimetres if it is that, and else float32 metres."""
        unit = self.unit_for("ROS")
        return self.depth if (self.depth.dtype, unit) == (np.uint16, 1000) else to_float(self.depth) / np.float32(unit)

    def undistorted(self) -> "View":
        """The view through a pinhole camera, with colour and camera of the depth's size."""
        color, lens = self.fitted_color(), self.read_camera()
        camera = lens and lens.resized(self.depth.shape)
        depth, confidence = self.depth, self.confidence
        if camera and camera.distortion:
            straight = undistort(to_float(depth), camera, cv2.INTER_NEAREST)
            depth = restore(np.where(straight == 0, np.float32("nan"), straight), depth.dtype)
            color = None if color is None else undistort(color, camera, cv2.INTER_LINEAR)
            confidence = None if confidence is None else undistort(confidence, camera, cv2.INTER_NEAREST)
        pinhole = camera and camera.undistorted()
        return replace(self, depth=depth, read_color=lambda: color, confidence=confidence, read_camera=lambda: pinhole)

    def along_axis(self) -> "View":
        """The view, whose values are lengths along each ray, with depth along the camera's axis instead."""
        values = ray_length_to_depth(to_float(self.depth), self.camera_for("ray_length=True"))
        return replace(self, depth=restore(values, self.depth.dtype))

    def registered(self, frame: Frame, limit: Shape) -> "View":
        """The view from the frame's colour camera, about as finely sampled as before and no larger than `limit`."""
        own, target = self.camera_for("registration"), frame.color_camera
        assert target is not None and frame.extrinsics is not None
        if self.disparity:
            raise ValueError("disparity cannot be registered to another camera; convert it to depth first")
        zoom = min(abs(own.fx / target.fx), limit[0] / target.height, limit[1] / target.width)
        # The shorter side is rounded first, which keeps the aspect ratio closest.
        zoom = max(round(min(target.shape) * zoom), 1) / min(target.shape)
        coarse = target.resized((min(round(target.height * zoom), limit[0]), min(round(target.width * zoom), limit[1])))
        unit = self.unit_for("registration")
        depth, confidence = register_with_confidence(self.depth, self.confidence, own, coarse, frame.extrinsics, unit)
        return replace(
            self,
            depth=depth,
            read_color=lambda: frame.color,
            confidence=confidence,
            read_camera=lambda: target,
            pose=None if self.pose is None else self.pose @ np.linalg.inv(frame.extrinsics),
        )


def known_camera(camera: Intrinsics | None, purpose: str) -> Intrinsics:
    if camera is None:
        raise ValueError(f"{purpose} needs the camera's intrinsics; give camera=, as a file or as fx,fy,cx,cy")
    return camera


def known_unit(depth_scale: float | None, purpose: str) -> float:
    """A unit is read, never guessed: whatever needs metres asks here."""
    if depth_scale is None:
        raise ValueError(
            f"{purpose} needs the depth's unit, which nothing states; "
            "give depth_scale=, the stored units per metre: 1000 for millimetres, 1 for metres"
        )
    return depth_scale


def typical(depth: np.ndarray) -> float:
    """The median size of the valid values."""
    readings = depth[valid_mask(depth)]
    return float(np.median(np.abs(readings[:: 1 + readings.size // 10_000]))) if readings.size else 0.0


def write_view(path: Path, view: View, output_scale: float | None = None, mesh: bool = False) -> float | None:
    """Write the depth map, or for .ply its points in the camera's frame. Returns the file's units per metre."""
    if path.suffix.lower() == ".ply":
        write_points(path, view, None, mesh)
        return 1.0
    to_integers = view.depth.dtype.kind == "f" and path.suffix.lower() in INTEGER_SUFFIXES
    if output_scale is None and not to_integers:
        write_depth(path, view.depth)
        return view.depth_scale
    if output_scale is None and (view.depth_scale is None or (view.disparity and view.depth_scale == 1)):
        remedy = "output_scale= (levels per pixel)" if view.disparity else "depth_scale= (1 for metres)"
        raise ValueError(
            f"{path.suffix} holds only whole numbers, and the depth is {view.depth.dtype}; "
            f"give {remedy} to convert it, or write .npy or .tif, which keep its values"
        )
    unit = (view.depth_scale or 1) if view.disparity else view.unit_for("output_scale=")
    output_scale = output_scale or (unit if unit >= 1000 or view.disparity else 1000.0)
    write_depth(path, to_float(view.depth), output_scale / unit)
    return output_scale


def write_confidence(path: Path, view: View) -> None:
    """From 0 to 1, or to 255 where the format holds whole numbers."""
    assert view.confidence is not None
    as_levels = path.suffix.lower() in INTEGER_SUFFIXES
    write_depth(path, (255 * view.confidence).round().astype(np.uint8) if as_levels else view.confidence)


def write_points(path: Path, view: View, pose: np.ndarray | None, mesh: bool) -> None:
    camera = view.camera_for("a point cloud")
    if not view.disparity:
        depth, unit = view.depth, view.unit_for("a point cloud")
    elif view.baseline is None:
        raise ValueError("a point cloud from disparity needs the stereo baseline; give baseline=, in metres")
    else:
        angle = to_float(view.depth) / ((view.depth_scale or 1) * camera.fx) + view.disparity_offset
        depth, unit = view.baseline / np.where(angle > 0, angle, np.float32("nan")), 1.0
    write_ply(path, depth, camera, view.fitted_color(), depth_scale=unit, pose=pose, mesh=mesh)
