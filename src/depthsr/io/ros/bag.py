"""Messages of ROS 1 and ROS 2 bags."""

import bz2
import io
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from depthsr._support.extras import require
from depthsr.core.limits import unpacked_limit
from depthsr.io.errors import Refusal, check_unpacked

_TF_MESSAGE = "geometry_msgs/TransformStamped[] transforms"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def library(module: str) -> Any:
    return require(f"rosbags.{module}", "ros", "A bag")


@cache
def standard_types(ros1: bool) -> Any:
    """A bag's own message definitions would be turned into Python code and run, so they are never used."""
    typesys = library("typesys")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)
    if ros1:
        for name in ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"):
            store.register(typesys.get_types_from_msg(_TF_MESSAGE, name))
    return store


def _unpack(codec: Any, packed: bytes, *_: int) -> bytes:
    limit = unpacked_limit(len(packed))
    with codec.open(io.BytesIO(packed), "rb") as file:
        content = file.read(limit + 1)
    check_unpacked(len(content), limit, "a chunk of the bag", "write the bag again with smaller chunks")
    return content


@cache
def _limit_chunks(ros1: bool) -> None:
    """rosbags unpacks all that a chunk holds, whatever its header claims, and has only these tables to change that."""
    table = library("rosbag1.reader").decompressors if ros1 else library("rosbag2.storage_mcap").DECOMPRESSORS
    codecs = {"lz4": require("lz4.frame", "ros", "A bag")} | ({"bz2": bz2} if ros1 else {"zstd": _zstd()})
    table.update({name: partial(_unpack, codec) for name, codec in codecs.items()})


def _zstd() -> Any:
    return library("rosbag2.storage_mcap").zstd  # the standard library's, or its backport


class Bag:
    def __init__(self, path: Path) -> None:
        self.path, self.ros1 = path, path.suffix.lower() == ".bag" and not path.is_dir()
        _limit_chunks(self.ros1)
        self._reader = library("rosbag1" if self.ros1 else "rosbag2").Reader(path)
        self._reader.open()
        if not self.ros1:  # We unpack single messages ourselves, since RealSense packs them without saying so.
            self._reader.storage.metadata = self._reader.storage.metadata._replace(compression_mode=None)
        self._store = standard_types(self.ros1)
        self.connections = list(self._reader.connections)
        self.types = {c.topic: c.msgtype.rpartition("/")[2] for c in self.connections if c.msgcount}
        self.image_topics = [topic for topic, kind in self.types.items() if kind in ("Image", "CompressedImage")]
        self.topics_read: set[str] = set()
        parts = (file for pattern in ("metadata.yaml", "*.db3*", "*.mcap*") for file in path.glob(pattern))
        self.files = list(parts) if path.is_dir() else [path]

    def raw(self, topics: list[str], time: int | None = None) -> Iterator[tuple[Any, int, bytes]]:
        """Connection, time of recording in nanoseconds, and bytes: of all the messages, or of those at `time`."""
        self.topics_read.update(topics)
        if connections := [connection for connection in self.connections if connection.topic in topics]:
            for connection, at, content in self._reader.messages(connections, time, None if time is None else time + 1):
                is_packed = not self.ros1 and content[:4] == _ZSTD_MAGIC
                yield connection, at, _unpack(_zstd(), content) if is_packed else content

    def standard_part(self, connection: Any, content: bytes) -> memoryview:
        """RealSense appends the depth unit to a ROS 1 image whose frame_id is "1"."""
        unit_follows = self.ros1 and connection.topic.endswith("/image/data") and content[12:17] == b"\1\0\0\0" + b"1"
        return memoryview(content)[: -4 if unit_follows else None]

    def decode(self, connection: Any, content: bytes) -> Any:
        deserialize = self._store.deserialize_ros1 if self.ros1 else self._store.deserialize_cdr
        return deserialize(self.standard_part(connection, content), connection.msgtype)

    def messages(self, topics: list[str]) -> Iterator[Any]:
        return (self.decode(connection, content) for connection, _, content in self.raw(topics))

    def message(self, topic: str, time: int | None = None, skip: int = 0) -> Any:
        """The first message of `topic`, or the one recorded at `time` after `skip` others."""
        for connection, _, content in islice(self.raw([topic], time), skip, None):
            return self.decode(connection, content)
        raise Refusal(f"{self.path} lacks a message of {topic} that its index lists; reindex it")

    def close(self) -> None:
        self._reader.close()


def seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def frame_id(message: Any) -> str:
    return message.header.frame_id.strip("/")


def in_one_frame(first: Any, second: Any) -> bool:
    """Whether two images are registered, as far as their headers tell."""
    return len({frame_id(first), frame_id(second)} - {""}) < 2
