"""ROS 1 and ROS 2 bags, and those that RealSense's tools write, which are ROS 1 bags with topics of their own."""

import re
import struct
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from depthsr.io.cameras import Calibration, from_numbers, lens_terms
from depthsr.io.errors import choose, reading
from depthsr.io.poses import to_pose
from depthsr.io.recordings import ros_images
from depthsr.io.recordings.bag import Bag
from depthsr.io.recordings.frame import Frame, Recording, Source, numbered
from depthsr.io.recordings.handles import keep_open
from depthsr.io.recordings.pairing import MATCH_WITHIN, pair_by_time
from depthsr.io.recordings.transforms import TransformTree, transform_numbers

_REALSENSE_IMAGES = re.compile(r"(/device_\d+/sensor_\d+)/([A-Za-z]+)_\d+/image/data")
_NOT_DEPTH = re.compile(r"infra|(\b|_)ir(\b|_)|confidence|amplitude|intensity|disparity|thermal", re.IGNORECASE)


@dataclass(frozen=True)
class _Entry:
    stamp: float  # in the header, in seconds
    place: tuple[str, int, int]  # the topic, when it was recorded, and how many messages before it share that time


def open_bag(path: Path, topic: str | None, color_topic: str | None, with_color: bool) -> Recording:
    with reading(path, "a ROS bag"):
        bag = keep_open(Bag, path)
        samples = {name: bag.message(name) for name, kind in bag.types.items() if kind in ("Image", "CompressedImage")}
        depths = [name for name, message in samples.items() if _is_depth(name, message)]
        topic = choose(list(samples) if topic else depths, topic, path, "depth topic", "topic")
        if with_color and (color_topic or (colors := _color_topics(samples, topic))):
            color_topic = choose(
                list(samples) if color_topic else colors, color_topic, path, "colour topic", "color_topic"
            )
        else:
            color_topic = None

        entries = _index(bag, [topic, color_topic] if color_topic else [topic])
        notes: list[str] = []
        pairs = _pair(entries[topic], entries[color_topic], notes) if color_topic else {}
        frames = [
            Frame(
                numbered(index),
                Source(ros_images.read_depth, path, entry.place),
                Source(ros_images.read_color, path, entries[color_topic or ""][pairs[index]].place)
                if index in pairs
                else None,
                time=entry.stamp,
            )
            for index, entry in enumerate(entries[topic])
        ]
        cameras: dict[str, Any] = {
            "calibration": _find_camera(bag, topic, path),
            "color_calibration": color_topic and _find_camera(bag, color_topic, path),
        }
        if _REALSENSE_IMAGES.fullmatch(topic):
            known = cameras | _realsense_fields(bag, topic, color_topic)
            return Recording(path, "RealSense bag", [replace(frame, **known) for frame in frames], notes=notes)
        frames = [replace(frame, **cameras) for frame in frames]
        frames = _with_transforms(frames, bag, samples[topic], samples.get(color_topic or ""))
        return Recording(path, "ROS 1 bag" if bag.ros1 else "ROS 2 bag", frames, notes=notes)


def _is_depth(topic: str, message: Any) -> bool:
    if stream := _REALSENSE_IMAGES.fullmatch(topic):
        return stream[2] == "Depth"
    encoding = ros_images.encoding(message)
    could_be = encoding in ("16uc1", "32fc1") or (encoding == "mono16" and "depth" in topic.lower())
    return could_be and not _NOT_DEPTH.search(topic)


def _frame_id(message: Any) -> str:
    return message.header.frame_id.strip("/")


def _color_topics(samples: dict[str, Any], depth: str) -> list[str]:
    """The topics in colour; only those in the depth's own frame, if there are any."""
    in_color = re.compile("rgb|bgr|yuv|yuy|uyvy|bayer|8uc3|jpe?g|png")
    colors = [
        name for name, message in samples.items() if in_color.match(ros_images.encoding(message)) and name != depth
    ]
    return [name for name in colors if _frame_id(samples[name]) == _frame_id(samples[depth])] or colors


def _index(bag: Bag, topics: list[str]) -> dict[str, list[_Entry]]:
    entries: dict[str, list[_Entry]] = {topic: [] for topic in topics}
    earlier: Counter[tuple[str, int]] = Counter()
    for connection, time, content in bag.raw(topics):
        # Only the stamp is read, so that a broken image costs its own frame and not the recording.
        order = ">" if not bag.ros1 and content[1] == 0 else "<"
        whole, nano = struct.unpack_from(f"{order}II", content, 4)
        place = connection.topic, time, earlier[connection.topic, time]
        entries[connection.topic].append(_Entry(whole + nano / 1e9 if whole or nano else time / 1e9, place))
        earlier[connection.topic, time] += 1
    return {topic: sorted(found, key=lambda entry: entry.stamp) for topic, found in entries.items()}


def _pair(depths: list[_Entry], colors: list[_Entry], notes: list[str]) -> dict[int, int]:
    """Match within half a frame, since slow streams that are not synchronised lie more than 20 ms apart."""
    stamps = [[entry.stamp for entry in stream] for stream in (depths, colors)]
    period = min((float(np.median(np.diff(stream))) for stream in stamps if len(stream) > 1), default=0)
    tolerance = min(max(MATCH_WITHIN, period / 2), 0.1)
    if pairs := pair_by_time(stamps[0], stamps[1], tolerance):
        return pairs
    recorded = [[entry.place[1] / 1e9 for entry in stream] for stream in (depths, colors)]
    pairs = pair_by_time(recorded[0], recorded[1], tolerance)
    outcome = "they are paired by the time of recording" if pairs else "colour is not used"
    notes.append(f"No colour stamp is within {1000 * tolerance:.0f} ms of a depth stamp, so {outcome}.")
    return pairs


def _find_camera(bag: Bag, images: str, path: Path) -> Calibration | None:
    """The camera_info beside an image topic, else one in the same frame."""
    folder = re.sub(r"/(compressed|compressedDepth|data)$", "", images).rpartition("/")[0]
    topics = [topic for topic, kind in bag.types.items() if kind == "CameraInfo"]
    frame_id = _frame_id(bag.message(images))
    beside = [topic for topic in topics if topic in (f"{folder}/camera_info", f"{folder}/info/camera_info")]
    found = beside or [topic for topic in topics if frame_id and _frame_id(bag.message(topic)) == frame_id]
    if not found:
        return None
    info = bag.message(found[0])
    matrix, projection, terms = (info.K, info.P, info.D) if bag.ros1 else (info.k, info.p, info.d)
    rectified = "rect" in images and projection[0] != 0
    if matrix[0] == 0 and not rectified:
        return None
    fx, fy, cx, cy = from_numbers(projection if rectified else matrix, f"{path}: {found[0]}")
    roi = info.roi
    shape = (roi.height, roi.width) if roi.height and roi.width else (info.height, info.width)
    distortion = () if rectified else lens_terms(info.distortion_model, terms, f"{path}: {found[0]}")
    whole = Calibration((fx, fy, cx - roi.x_offset, cy - roi.y_offset), shape if all(shape) else None, distortion)
    if whole.shape is None:
        return whole
    binned = shape[0] // (info.binning_y or 1), shape[1] // (info.binning_x or 1)
    return Calibration.of(whole.camera(shape).resized(binned))


def _with_transforms(frames: list[Frame], bag: Bag, depth: Any, color: Any) -> list[Frame]:
    tree, own = TransformTree(bag), _frame_id(depth)
    other = own if color is None else _frame_id(color)
    registered = own == other or not own or not other
    scale = 1.0 if ros_images.encoding(depth) == "32fc1" else 1000.0
    return [
        replace(
            frame,
            depth_scale=scale,
            registered=registered,
            extrinsics=None if registered else tree.between(own, other, frame.time or 0),
            pose=tree.pose(own, frame.time or 0),
        )
        for frame in frames
    ]


def _realsense_fields(bag: Bag, topic: str, color_topic: str | None) -> dict[str, Any]:
    """The unit, and the extrinsics: each stream's tf leads from its group's reference to the stream."""
    sensor = topic.rsplit("/", 3)[0]
    _, _, content = next(bag.raw([topic]))
    units = [struct.unpack("<f", content[-4:])[0]] if _frame_id(bag.message(topic)) == "1" else []
    options = [f"{sensor}/option/Depth{gap}Units/value" for gap in "_ "]
    units += [message.data for _, _, message in bag.messages(options)]
    unit = next((unit for unit in units if unit > 0), None)

    def transforms(images: str) -> dict[str, np.ndarray | None]:
        prefix = images.removesuffix("image/data") + "tf/"
        topics = [name for name in bag.types if name.startswith(prefix)]
        return {name.removeprefix(prefix): to_pose(transform_numbers(bag.message(name))) for name in topics}

    to_color = transforms(color_topic) if color_topic else {}
    shared = [(motion, to_color.get(group)) for group, motion in transforms(topic).items()]
    motions = [color @ np.linalg.inv(depth) for depth, color in shared if depth is not None and color is not None]
    return {
        "depth_scale": unit and float(f"{1 / unit:.6g}"),
        "registered": color_topic is None,
        "extrinsics": motions[0] if motions else None,
    }
