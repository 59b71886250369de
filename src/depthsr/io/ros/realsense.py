"""The topics of RealSense's own recordings: messages in a ROS 1 .bag, and text of key=value pairs in a .db3."""

import math
import re
import struct
from typing import Any

import numpy as np

from depthsr.io.cameras import Calibration, from_mapping, round_unit
from depthsr.io.poses import from_matrix, to_poses
from depthsr.io.ros.bag import Bag, frame_id
from depthsr.io.ros.camera_info import to_calibration
from depthsr.io.ros.transforms import transform_numbers

IMAGES = re.compile(
    r"(?P<stream>(?P<sensor>/device_\d+/sensor_\d+)/(?P<kind>[A-Za-z]+)_\d+)/image/data(/compressed\w*)?"
)


def read_fields(bag: Bag, topic: str, color_topic: str | None) -> dict[str, Any]:
    """The unit, the cameras and the extrinsics, as fields of a Frame."""
    depth, color = (name.partition("/image/")[0] for name in (topic, color_topic or ""))
    to_color = _transforms(bag, color) if color else {}
    shared = [(motion, to_color.get(group)) for group, motion in _transforms(bag, depth).items()]
    motions = [other @ np.linalg.inv(own) for own, other in shared if own is not None and other is not None]
    return {
        "depth_scale": _unit(bag, topic, depth),
        "calibration": _camera(bag, depth),
        "color_calibration": _camera(bag, color) if color else None,
        "registered": color_topic is None,
        "extrinsics": motions[0] if motions else None,
    }


def _pairs(message: Any) -> dict[str, Any]:
    pairs = (entry.partition("=") for entry in message.data.split(";"))
    return {name: value.split(",") if "," in value else value for name, _, value in pairs}


def _unit(bag: Bag, topic: str, stream: str) -> float | None:
    """From the first frame, else from the sensor's option. Both are metres per stored unit."""
    stated: list[Any] = []
    if bag.ros1 and frame_id(bag.message(topic)) == "1":
        stated += struct.unpack("<f", next(bag.raw([topic]))[2][-4:])
    if bag.types.get(metadata := f"{stream}/image/metadata") == "String":
        stated.append(_pairs(bag.message(metadata)).get("depth_units", 0))
    options = [f"{stream.rpartition('/')[0]}/option/Depth{gap}Units/value" for gap in "_ "]
    stated += [message.data for message in bag.messages(options)]
    return next((round_unit(1 / unit) for unit in map(float, stated) if 0 < unit < math.inf), None)


def _camera(bag: Bag, stream: str) -> Calibration | None:
    for topic in filter(bag.types.__contains__, (f"{stream}/info/camera_info", f"{stream}/camera_info")):
        message, name = bag.message(topic), f"{bag.path}: {topic}"
        is_text = bag.types[topic] == "String"
        return from_mapping(_pairs(message), name) if is_text else to_calibration(message, False, name)
    return None


def _transforms(bag: Bag, stream: str) -> dict[str, np.ndarray | None]:
    """By group: from the group's reference to the stream."""
    found = {}
    for topic in filter(lambda topic: topic.startswith(f"{stream}/tf/"), bag.types):
        message, group = bag.message(topic), topic.rpartition("/")[2]
        if bag.types[topic] == "String":
            fields = _pairs(message)
            by_columns = np.array(fields["rotation"] + fields["translation"], float).reshape(4, 3)
            found[group] = from_matrix(by_columns.T, f"{bag.path}: {topic}")
        else:
            found[group] = to_poses(transform_numbers(message))[0]
    return found
