"""Messages of ROS 1 and ROS 2 bags."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from depthsr._support.extras import require

_TF_MESSAGE = "geometry_msgs/TransformStamped[] transforms"


@cache
def _standard_types(ros1: bool) -> Any:
    """A bag's own message definitions would be turned into Python code and run, so they are never used."""
    typesys = require("rosbags.typesys", "ros", "A bag")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)
    if ros1:
        for name in ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"):
            store.register(typesys.get_types_from_msg(_TF_MESSAGE, name))
    return store


class Bag:
    def __init__(self, path: Path) -> None:
        self.ros1 = path.suffix.lower() == ".bag" and not path.is_dir()
        self._reader = require("rosbags.rosbag1" if self.ros1 else "rosbags.rosbag2", "ros", "A bag").Reader(path)
        self._reader.open()
        self._store = _standard_types(self.ros1)
        self.types = {c.topic: c.msgtype.rpartition("/")[2] for c in self._reader.connections if c.msgcount}

    def raw(self, topics: list[str], time: int | None = None) -> Iterator[tuple[Any, int, bytes]]:
        """Connection, time of recording in nanoseconds, and bytes: of all the messages, or of those at `time`."""
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        return self._reader.messages(connections, time, None if time is None else time + 1) if connections else iter(())

    def decode(self, connection: Any, content: bytes) -> Any:
        if not self.ros1:
            return self._store.deserialize_cdr(content, connection.msgtype)
        # RealSense appends the depth unit to an image whose frame_id is "1".
        unit_follows = connection.topic.endswith("/image/data") and content[12:17] == b"\1\0\0\0" + b"1"
        return self._store.deserialize_ros1(memoryview(content)[: -4 if unit_follows else None], connection.msgtype)

    def messages(self, topics: list[str]) -> Iterator[tuple[str, int, Any]]:
        return ((link.topic, time, self.decode(link, content)) for link, time, content in self.raw(topics))

    def message(self, topic: str, time: int | None = None, skip: int = 0) -> Any:
        """The first message of `topic`, or the one recorded at `time` after `skip` others."""
        connection, _, content = next(islice(self.raw([topic], time), skip, None))
        return self.decode(connection, content)

    def close(self) -> None:
        self._reader.close()


def seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
