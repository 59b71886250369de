"""The frames of an MP4 video, by number."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from depthsr._support.extras import require
from depthsr._support.threads import thread_count
from depthsr.core.grid import Shape
from depthsr.io.errors import check_header, reading
from depthsr.io.handles import keep_open

_KEPT = 16  # decoded frames: a sliding window steps back over a few
_SEEK_PAST = 60  # frames: up to here, decoding on is faster than seeking


def _open(path: Path, **options: str) -> Any:
    # A fixed format, since a playlist by this name would make FFmpeg fetch what it lists.
    return require("av", "video", "A recording's video").open(str(path), format="mp4", options=options)


class _Video:
    def __init__(self, path: Path) -> None:
        # An edit list may hide the first frame, though that frame has its depth map.
        self._container = _open(path, ignore_editlist="1")
        self._stream = self._container.streams.video[0]
        codec = self._stream.codec_context
        codec.thread_count, self.shape = thread_count(), (codec.height, codec.width)
        check_header(self.shape, path)
        packets = [(p.pts, p.dts, p.is_keyframe) for p in self._container.demux(self._stream) if p.pts is not None]
        self.times = sorted(shown for shown, _, _ in packets)
        self._key_frames = [(shown, decoded) for shown, decoded, is_key in packets if is_key]
        self._decoded: dict[int, Any] = {}
        self._decoder: Iterator[Any] = iter(())
        self._reached = -1 - _SEEK_PAST

    def frame(self, index: int) -> np.ndarray:
        time = self.times[index]
        if time not in self._decoded and not self._reached < index <= self._reached + _SEEK_PAST:
            # Seeking goes by the order of decoding, which is not the order of showing.
            start = max((decoded for shown, decoded in self._key_frames if shown <= time), default=0)
            self._container.seek(start, stream=self._stream)
            self._decoder = self._container.decode(self._stream)
        while time not in self._decoded:
            self._reached = -1 - _SEEK_PAST
            picture = next(self._decoder, None)
            if picture is None or picture.pts > time:
                raise ValueError(f"frame {index} does not decode")
            self._decoded = dict(list(self._decoded.items())[1 - _KEPT :]) | {picture.pts: picture}
            self._reached = index
        return self._decoded[time].to_ndarray(format="rgb24")

    def close(self) -> None:
        self._container.close()


def describe(path: Path) -> tuple[int, Shape]:
    """The number of frames, and their shape."""
    with reading(path, "an MP4 video"):
        video = keep_open(_Video, path)
    return len(video.times), video.shape


def hides_first_frame(path: Path) -> bool:
    """Whether the first frame is stamped before the start, so that players and converters drop it."""
    with reading(path, "an MP4 video"), _open(path) as container:
        return (next(container.demux(video=0)).pts or 0) < 0


def read_frame(path: Path, index: int) -> np.ndarray:
    with reading(path, "an MP4 video"):
        return keep_open(_Video, path).frame(index)
