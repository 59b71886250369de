"""ROS 1 and ROS 2 bags."""

import re
import struct
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from depthsr.io.errors import choose, reading
from depthsr.io.handles import keep_open
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source, numbered
from depthsr.io.recordings.pairing import MATCH_WITHIN, pair_by_time
from depthsr.io.ros import camera_info, images, realsense
from depthsr.io.ros.bag import Bag, frame_id, in_one_frame
from depthsr.io.ros.transforms import TransformTree
from depthsr.io.text import mark_read

_NOT_DEPTH = re.compile(r"infra|(\b|_)ir(\b|_)|confidence|amplitude|intensity|disparity|thermal", re.IGNORECASE)
_IN_COLOR = re.compile("rgb|bgr|yuv|yuy|uyvy|bayer|8uc3|jpe?g|png")
_WIDEST_MATCH = 0.1  # seconds


@dataclass(frozen=True)
class _Entry:
    stamp: float  # in the header, in seconds
    place: tuple[str, int, int]  # the topic, when it was recorded, and how many messages before it share that time


def read(path: Path, choices: Choices) -> Recording:
    with reading(path, "a ROS bag"):
        bag = keep_open(Bag, path)
        bag.topics_read.clear()
        samples = {name: bag.message(name) for name in bag.image_topics}
        topic, color_topic = _choose_topics(samples, choices, path)
        images.check_lossless(samples[topic], f"{path}: {topic}")
        notes: list[str] = []
        frames = _frames(bag, path, topic, color_topic, notes)
        if realsense.IMAGES.fullmatch(topic):
            layout, known = "RealSense bag", realsense.read_fields(bag, topic, color_topic)
            frames = [replace(frame, **known) for frame in frames]
            origins = {"unit_origin": "the sensor's Depth Units", "camera_origin": "the stream's camera_info"}
        else:
            layout = "ROS 1 bag" if bag.ros1 else "ROS 2 bag"
            frames = _described(frames, bag, samples, topic, color_topic)
            origins = {"unit_origin": "REP 118", "camera_origin": camera_info.find_topic(bag, topic) or ""}
    for file in bag.files:
        mark_read(file)
    # RealSense writes a hundred topics of settings.
    topics = samples if layout == "RealSense bag" else bag.types
    used = {topic, color_topic} | {name for name in bag.topics_read if name not in samples}
    return Recording(path, layout, frames, notes=notes, unused=[name for name in topics if name not in used], **origins)  # type: ignore[arg-type]


def _choose_topics(samples: dict[str, Any], choices: Choices, path: Path) -> tuple[str, str | None]:
    depths = [name for name, message in samples.items() if choices.topic or _is_depth(name, message)]
    topic = choose(depths, choices.topic, path, "depth topic", "topic")
    colors = [name for name in samples if _IN_COLOR.match(images.encoding(samples[name])) and name != topic]
    colors = [name for name in colors if frame_id(samples[name]) == frame_id(samples[topic])] or colors
    colors = list(samples) if choices.color_topic else colors
    if not (choices.color and colors):
        return topic, None
    return topic, choose(colors, choices.color_topic, path, "colour topic", "color_topic")


def _is_depth(topic: str, message: Any) -> bool:
    if stream := realsense.IMAGES.fullmatch(topic):
        return stream["kind"] == "Depth"
    encoding = images.encoding(message)
    could_be = encoding in images.UNITS or (encoding == "mono16" and "depth" in topic.lower())
    return could_be and not _NOT_DEPTH.search(topic)


def _frames(bag: Bag, path: Path, topic: str, color_topic: str | None, notes: list[str]) -> list[Frame]:
    entries = _index(bag, [topic, color_topic] if color_topic else [topic])
    depths, colors = entries[topic], entries.get(color_topic or "", [])
    pairs = _pair(depths, colors, notes) if colors else {}
    return [
        Frame(
            numbered(index),
            Source(images.read_depth, path, entry.place),
            Source(images.read_color, path, colors[pairs[index]].place) if index in pairs else None,
            time=entry.stamp,
        )
        for index, entry in enumerate(depths)
    ]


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
    tolerance = min(max(MATCH_WITHIN, period / 2), _WIDEST_MATCH)
    if pairs := pair_by_time(stamps[0], stamps[1], tolerance):
        return pairs
    recorded = [[entry.place[1] / 1e9 for entry in stream] for stream in (depths, colors)]
    pairs = pair_by_time(recorded[0], recorded[1], tolerance)
    outcome = "they are paired by the time of recording" if pairs else "colour is not used"
    notes.append(f"No colour stamp is within {1000 * tolerance:.0f} ms of a depth stamp, so {outcome}.")
    return pairs


def _described(
    frames: list[Frame], bag: Bag, samples: dict[str, Any], topic: str, color_topic: str | None
) -> list[Frame]:
    """With the unit of their encoding, their cameras, and what TF says."""
    own, other = frame_id(samples[topic]), frame_id(samples[color_topic or topic])
    registered = in_one_frame(samples[topic], samples[color_topic or topic])
    known: dict[str, Any] = {
        "depth_scale": images.UNITS.get(images.encoding(samples[topic])),
        "calibration": camera_info.read(bag, topic),
        "color_calibration": camera_info.read(bag, color_topic) if color_topic else None,
        "registered": registered,
    }
    tree, times = TransformTree(bag), [frame.time or 0 for frame in frames]
    motions = [None] * len(times) if registered else tree.between(own, other, times)
    return [
        replace(frame, extrinsics=motion, pose=pose, **known)
        for frame, motion, pose in zip(frames, motions, tree.poses(own, times), strict=True)
    ]
