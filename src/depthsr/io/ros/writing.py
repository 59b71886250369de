"""Write a bag of either version of ROS: new messages, and copies of another bag's."""

from collections.abc import Set
from pathlib import Path
from typing import Any, Self

import numpy as np

from depthsr.core.camera import Camera
from depthsr.io.errors import reading
from depthsr.io.poses import to_rows
from depthsr.io.ros import camera_info
from depthsr.io.ros.bag import Bag, library, standard_types

_METADATA_VERSION = 8  # the oldest that rosbags writes
_UNKNOWN_HASH = "RIHS01_" + "0" * 64
_HEADER, _TF = "std_msgs/msg/Header", "tf2_msgs/msg/TFMessage"


class BagWriter:
    """Writes `file`, which has the `suffix` .bag, .db3 or .mcap, in the new `folder`."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self.ros1, self.file = suffix == ".bag", folder / f"{folder.name}{suffix}"
        self._store = standard_types(self.ros1)
        self._published: dict[str, Any] = {}
        self._copies: dict[int, Any] = {}  # by the connection's number in the other bag
        if self.ros1:
            folder.mkdir(parents=True)
            self._writer = library("rosbag1").Writer(self.file)
        else:
            storage = library("rosbag2").StoragePlugin["MCAP" if suffix == ".mcap" else "SQLITE3"]
            self._writer = library("rosbag2").Writer(folder, version=_METADATA_VERSION, storage_plugin=storage)

    def __enter__(self) -> Self:
        self._writer.open()
        return self

    def __exit__(self, *error: Any) -> None:
        self._writer.__exit__(*error)

    def _make(self, kind: str, *values: Any, **fields: Any) -> Any:
        return self._store.types[kind](*values, **fields)

    def header(self, stamp: int, frame: str) -> Any:
        """For a stamp in nanoseconds."""
        time = self._make("builtin_interfaces/msg/Time", *divmod(stamp, 10**9))
        return self._make(_HEADER, *[0] * self.ros1, time, frame)

    def publish(self, topic: str, time: int, kind: str, **fields: Any) -> None:
        if topic not in self._published:
            self._published[topic] = self._writer.add_connection(topic, kind, typestore=self._store)
        serialize = self._store.serialize_ros1 if self.ros1 else self._store.serialize_cdr
        self._writer.write(self._published[topic], time, serialize(self._make(kind, **fields), kind))

    def publish_camera(self, topic: str, time: int, header: Any, camera: Camera) -> None:
        fields = camera_info.to_fields(camera)
        fields = {name.upper() if self.ros1 and len(name) == 1 else name: value for name, value in fields.items()}
        roi = self._make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
        self.publish(
            topic, time, "sensor_msgs/msg/CameraInfo", header=header, binning_x=0, binning_y=0, roi=roi, **fields
        )

    def publish_pose(self, time: int, parent: str, child: str, pose: np.ndarray) -> None:
        row = to_rows(pose)[0].tolist()
        parts = self._make("geometry_msgs/msg/Vector3", *row[:3]), self._make("geometry_msgs/msg/Quaternion", *row[3:])
        motion = self._make("geometry_msgs/msg/Transform", *parts)
        link = self._make("geometry_msgs/msg/TransformStamped", self.header(time, parent), child, motion)
        self.publish("/tf", time, _TF, transforms=[link])

    def prepare_copies(self, bag: Bag, replaced: Set[str]) -> list[str]:
        """Take all topics of `bag` but the `replaced`. Returns those that the other version of ROS cannot hold."""
        added: dict[str, Any] = {}
        left_out = set()
        for old in filter(lambda connection: connection.topic not in replaced, bag.connections):
            if bag.ros1 != self.ros1 and not _is_convertible(old, bag.ros1):
                left_out.add(old.topic)
                continue
            details = self._same_details(old) if bag.ros1 == self.ros1 else self._converted_details(old)
            key = repr((old.topic, old.msgtype, details))
            if key not in added:
                added[key] = self._writer.add_connection(old.topic, old.msgtype, typestore=self._store, **details)
            self._copies[old.id] = added[key]
        return sorted(left_out)

    def _same_details(self, old: Any) -> dict[str, Any]:
        if self.ros1:
            return {"msgdef": old.msgdef.data, "md5sum": old.digest, **old.ext._asdict()}
        # Old bags hold no definitions, and MCAP files no hashes.
        is_standard = old.msgtype in self._store.fielddefs
        definition = old.msgdef.data or (
            self._store.generate_msgdef(old.msgtype, ros_version=2)[0] if is_standard else ""
        )
        digest = old.digest or (self._store.hash_rihs01(old.msgtype) if is_standard else _UNKNOWN_HASH)
        return {"msgdef": definition, "rihs01": digest, **old.ext._asdict()}

    def _converted_details(self, old: Any) -> dict[str, Any]:
        """A latched topic, such as /tf_static, stays latched."""
        if self.ros1:
            offers = (profile.durability.name for profile in old.ext.offered_qos_profiles)
            return {"latching": int("TRANSIENT_LOCAL" in offers or old.topic == "/tf_static")}
        is_latched = old.ext.latching or old.topic == "/tf_static"
        return {"offered_qos_profiles": library("convert.converter").LATCH if is_latched else ()}

    def copy(self, bag: Bag, old: Any, time: int, content: bytes) -> None:
        if old.id not in self._copies:
            return
        if bag.ros1 != self.ros1:
            ros2 = standard_types(False)
            with reading(f"{bag.path}: {old.topic}", old.msgtype):
                convert = ros2.ros1_to_cdr if bag.ros1 else ros2.cdr_to_ros1
                content = convert(bag.standard_part(old, content), old.msgtype)
        self._writer.write(self._copies[old.id], time, content)


def _is_convertible(connection: Any, from_ros1: bool) -> bool:
    """Whether a type is a standard one, with the same fields in both versions."""
    ros1, ros2 = standard_types(True), standard_types(False)
    if not all(connection.msgtype in store.fielddefs for store in (ros1, ros2)):
        return False
    is_standard = not from_ros1 or connection.digest == ros1.generate_msgdef(connection.msgtype)[1]
    return is_standard and _layout(connection.msgtype, ros1) == _layout(connection.msgtype, ros2)


def _layout(node: Any, store: Any) -> Any:
    """A type's fields down to plain numbers, without their names. rosbags converts the header itself."""
    if isinstance(node, tuple):
        return [_layout(part, store) for part in node]
    is_nested = isinstance(node, str) and node in store.fielddefs and node != _HEADER
    return [_layout(kind, store) for _, kind in store.fielddefs[node][1]] if is_nested else node
