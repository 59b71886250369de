"""Cameras from sensor_msgs/CameraInfo, and to it."""

import re
from typing import Any

import numpy as np

from depthsr.core.camera import Camera
from depthsr.io.cameras import Calibration, from_numbers, lens_terms
from depthsr.io.ros.bag import Bag, frame_id


def without_transport(images: str) -> str:
    """An image topic without the ending that says how it is compressed."""
    return re.sub(r"/(compressed|compressedDepth)$", "", images)


def topic_beside(images: str) -> str:
    """Where ROS's convention puts the camera of an image topic."""
    return "".join(without_transport(images).rpartition("/")[:2]) + "camera_info"


def find_topic(bag: Bag, images: str) -> str | None:
    """The camera_info beside an image topic, else one in the same frame."""
    topics, own = [topic for topic, kind in bag.types.items() if kind == "CameraInfo"], frame_id(bag.message(images))
    if topic_beside(images) in topics:
        return topic_beside(images)
    return next((topic for topic in topics if own and frame_id(bag.message(topic)) == own), None)


def read(bag: Bag, images: str) -> Calibration | None:
    topic = find_topic(bag, images)
    return to_calibration(bag.message(topic), "rect" in images, f"{bag.path}: {topic}") if topic else None


def to_calibration(info: Any, is_rectified: bool, name: str) -> Calibration | None:
    """The camera of the images as they are published, after the region of interest and binning."""
    matrix, projection, terms = (info.K, info.P, info.D) if hasattr(info, "K") else (info.k, info.p, info.d)
    is_rectified = is_rectified and projection[0] != 0
    if matrix[0] == 0 and not is_rectified:
        return None
    fx, fy, cx, cy = from_numbers(projection if is_rectified else matrix, name)
    roi = info.roi
    shape = (roi.height, roi.width) if roi.height and roi.width else (info.height, info.width)
    distortion = () if is_rectified else lens_terms(info.distortion_model, terms, name)
    whole = Calibration((fx, fy, cx - roi.x_offset, cy - roi.y_offset), shape if all(shape) else None, distortion)
    if whole.shape is None:
        return whole
    binned = shape[0] // (info.binning_y or 1), shape[1] // (info.binning_x or 1)
    return Calibration.of(whole.camera(shape).resized(binned))


def to_fields(camera: Camera) -> dict[str, Any]:
    """The message's fields, by ROS 2's names, but for the header, the binning and the region."""
    count = 5 if len(camera.distortion) <= 5 else 8
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "plumb_bob" if count == 5 else "rational_polynomial",
        "d": np.array([*camera.distortion, *[0.0] * count][:count]),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.c_[camera.matrix, np.zeros(3)].ravel(),
    }
