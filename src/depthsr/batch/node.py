"""A job on a live camera, as a ROS 2 node."""

import array
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from depthsr.batch.jobs import Upsample
from depthsr.batch.views import View
from depthsr.core.color import as_color
from depthsr.io.cameras import Calibration
from depthsr.io.images import single_channel
from depthsr.io.recordings.frame import Frame, Source
from depthsr.io.recordings.pairing import MATCH_WITHIN
from depthsr.io.ros import camera_info, images
from depthsr.io.ros.bag import in_one_frame, seconds

_PATIENCE = 1.0  # seconds without a photo that matches, after which depth goes on alone
_KEPT_PHOTOS = 4
_QUIET = 5.0  # seconds between two warnings


@dataclass(frozen=True)
class Settings:
    topic: str
    color_topic: str | None
    output_topic: str
    depth_scale: float | None = None  # by default that of the encoding, by REP 118
    extrinsics: np.ndarray | None = None  # from the depth camera to the colour camera

    def __post_init__(self) -> None:
        if self.depth_scale is not None and not 0 < self.depth_scale < math.inf:
            raise ValueError(f"depth_scale= is {self.depth_scale}; give the stored units per metre, such as 1000")
        if self.extrinsics is not None and not self.color_topic:
            raise ValueError("the extrinsics lead to a colour camera; also give color_topic=")


def spin(job: Upsample, settings: Settings, arguments: list[str]) -> None:
    """Run the node until ROS shuts it down."""
    rclpy.init(args=["depthsr", *arguments])
    try:
        Cleaner(node := rclpy.create_node("depthsr"), job, settings)
        rclpy.spin(node)
    except Exception:
        if rclpy.ok():  # Otherwise a signal has shut ROS down, perhaps in the middle of a frame.
            raise
    finally:
        rclpy.try_shutdown()


class Cleaner:
    """The subscriptions and publishers of `node`. Only the newest frame waits, so a slow job drops the others."""

    def __init__(self, node: Any, job: Upsample, settings: Settings) -> None:
        self._node, self._job, self._settings = node, replace(job, with_confidence=job.gives_confidence), settings
        self._push: Callable[[Frame], View]
        self._depth: Any = None
        self._photos: deque[Any] = deque(maxlen=_KEPT_PHOTOS)
        self._infos: dict[str, Any] = {}
        self._is_guided: bool | None = None
        self._matched = math.inf  # the stamp of the last depth that had its photo, or of the first
        beside = camera_info.topic_beside(settings.output_topic)
        if camera_info.topic_beside(node.resolve_topic_name(settings.topic)) == node.resolve_topic_name(beside):
            raise ValueError("the results would be mixed with the camera's own topics; choose another output_topic=")

        newest = QoSProfile(depth=1, reliability=qos_profile_sensor_data.reliability)
        self._results = node.create_publisher(Image, settings.output_topic, newest)
        self._cameras = node.create_publisher(CameraInfo, beside, newest)
        self._confidences = node.create_publisher(Image, beside.removesuffix("camera_info") + "confidence", newest)
        for topic, receive in (settings.color_topic, self._on_color), (settings.topic, self._on_depth):
            if topic:
                info = camera_info.topic_beside(node.resolve_topic_name(topic))
                node.create_subscription(CameraInfo, info, partial(self._on_info, topic), newest)
                is_raw = camera_info.without_transport(topic) == topic
                node.create_subscription(Image if is_raw else CompressedImage, topic, receive, newest)
        node.get_logger().info(f"Cleaning {settings.topic} to {settings.output_topic}")

    def _on_info(self, topic: str, message: Any) -> None:
        self._infos[topic] = message

    def _on_depth(self, message: Any) -> None:
        self._depth = message
        self._matched = min(self._matched, seconds(message))  # A bag may start again.
        self._advance()

    def _on_color(self, message: Any) -> None:
        self._photos.append(message)
        self._advance()

    def _advance(self) -> None:
        if (depth := self._depth) is None:
            return
        photo = min(self._photos, key=lambda photo: abs(seconds(photo) - seconds(depth)), default=None)
        if self._settings.color_topic and (photo is None or abs(seconds(photo) - seconds(depth)) > MATCH_WITHIN):
            if seconds(depth) - self._matched < _PATIENCE:
                return
            self._warn(f"no image on {self._settings.color_topic} is within 20 ms of the depth, which goes unguided")
            photo = None
        else:
            self._matched = seconds(depth)
        self._depth = None
        try:
            self._clean(depth, photo)
        except (ValueError, OSError) as error:
            self._warn(f"skipped a frame: {error}")

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text, throttle_duration_sec=_QUIET)

    def _frame(self, depth: Any, photo: Any) -> Frame:
        settings = self._settings
        images.check_lossless(depth, settings.topic)
        pixels = single_channel(images.decode(depth, settings.topic), settings.topic)
        unit = settings.depth_scale or images.UNITS.get(images.encoding(depth))
        frame = Frame(settings.topic, _held(pixels), depth_scale=unit, calibration=self._calibration(settings.topic))
        if photo is None or settings.color_topic is None:
            return frame
        frame = replace(
            frame,
            color_source=_held(as_color(images.decode(photo, settings.color_topic))),
            color_calibration=self._calibration(settings.color_topic),
            registered=settings.extrinsics is None and in_one_frame(depth, photo),
            extrinsics=settings.extrinsics,
        )
        if not frame.has_guide:
            self._warn(
                "the colour is of another frame, and guides only with both camera_info topics and the extrinsics"
            )
        return frame

    def _calibration(self, topic: str) -> Calibration | None:
        info = self._infos.get(topic)
        return info and camera_info.to_calibration(info, "rect" in self._node.resolve_topic_name(topic), topic)

    def _clean(self, depth: Any, photo: Any) -> None:
        frame = self._frame(depth, photo)
        if frame.has_guide != self._is_guided:  # The view may change with it.
            job = self._job if frame.has_guide else replace(self._job, scale=self._job.scale or 1)
            self._is_guided, self._push = frame.has_guide, job.streaming()
        view = self._push(frame)
        header = Header(
            stamp=depth.header.stamp, frame_id=(photo if frame.needs_registration else depth).header.frame_id
        )
        if camera := view.read_camera():
            fields = camera_info.to_fields(camera.resized(view.depth.shape))
            self._cameras.publish(CameraInfo(header=header, **fields | {"d": fields["d"].tolist()}))
        for publisher, pixels in (self._results, view.by_rep_118()), (self._confidences, view.confidence):
            if pixels is not None:
                fields = images.to_fields(pixels)
                # rclpy takes an array as it is, and checks any other sequence byte by byte.
                publisher.publish(Image(header=header, **fields | {"data": array.array("B", fields["data"].tobytes())}))


def _held(pixels: np.ndarray) -> Source:
    return Source(lambda _: pixels, Path())
