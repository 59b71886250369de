"""Pixels from sensor_msgs/Image and CompressedImage, and to the first."""

import io
import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from depthsr.core.color import as_color
from depthsr.io.errors import Refusal, check_header, reading
from depthsr.io.formats import pictures
from depthsr.io.handles import keep_open
from depthsr.io.images import single_channel
from depthsr.io.ros.bag import Bag

UNITS = {"16uc1": 1000.0, "32fc1": 1.0}  # per metre, by REP 118
# Encoding: dtype, channels, and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "16uc1": ("u2", 1, None),
    "mono16": ("u2", 1, None),
    "32fc1": ("f4", 1, None),
    "64fc1": ("f8", 1, None),
    "mono8": ("u1", 1, None),
    "8uc1": ("u1", 1, None),
    "rgb8": ("u1", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2RGB),
}


def encoding(message: Any) -> str:
    """The pixels' encoding in lower case, such as "16uc1"; for a compressed image, that of its source if stated."""
    return (message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0]).strip().lower()


def check_lossless(message: Any, name: str) -> None:
    if "jp" in getattr(message, "format", "").lower():
        raise Refusal(f"{name} is JPEG, which keeps only 8 bits of the depth; record the raw or compressedDepth topic")


def to_fields(pixels: np.ndarray) -> dict[str, Any]:
    """The fields of an Image, but for its header: of 8-bit RGB, or of one channel of uint16 or float32."""
    name = "rgb8" if pixels.ndim == 3 else "16UC1" if pixels.dtype == np.uint16 else "32FC1"
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).view(np.uint8).reshape(len(pixels), -1)
    sizes = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1]}
    return sizes | {"encoding": name, "is_bigendian": 0, "data": rows.ravel()}


def read_depth(path: Path, topic: str, time: int, skip: int) -> np.ndarray:
    name = f"{path}: {topic} at {time / 1e9:.3f} s"
    with reading(name, "a depth image"):
        return single_channel(decode(keep_open(Bag, path).message(topic, time, skip), name), name)


def read_color(path: Path, topic: str, time: int, skip: int) -> np.ndarray:
    name = f"{path}: {topic} at {time / 1e9:.3f} s"
    with reading(name, "an image"):
        return as_color(decode(keep_open(Bag, path).message(topic, time, skip), name))


def decode(message: Any, name: str) -> np.ndarray:
    if not hasattr(message, "encoding"):
        content = message.data.tobytes()
        if "compressedDepth" in message.format:
            return decode_compressed_depth(content, message.format, name)
        return pictures.decode(io.BytesIO(content), name)
    if encoding(message) not in _ENCODINGS:
        raise Refusal(f"{name} has the encoding {message.encoding}; record one of {', '.join(_ENCODINGS)}")
    kind, channels, conversion = _ENCODINGS[encoding(message)]
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    check_header((message.height, message.width), name)
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    rows = rows[:, : message.width * channels * dtype.itemsize]
    pixels = np.ascontiguousarray(rows).view(dtype).reshape(message.height, message.width, channels).astype(kind)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_compressed_depth(content: bytes, description: str, name: str) -> np.ndarray:
    """Twelve bytes of header, then PNG or RVL. Floats are stored as quantised inverse depth."""
    _, gain, offset = struct.unpack_from("<iff", content)
    body = content[12:]
    levels = decode_rvl(body, name) if description.endswith("rvl") else pictures.decode(io.BytesIO(body), name)
    if not description.upper().startswith("32FC1"):
        return levels
    with np.errstate(all="ignore"):
        return np.where(levels == 0, np.float32("nan"), np.float32(gain) / (levels - np.float32(offset)))


def decode_rvl(content: bytes, name: str) -> np.ndarray:
    """Wilson's RVL code: a count of zeros, a count of readings, their differences, and so on."""
    width, height = struct.unpack_from("<II", content)
    check_header((height, width), name)
    octets = np.frombuffer(content, "<u4", (len(content) - 8) // 4, 8).byteswap().view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    # A number is three bits per nibble, the lowest first; the fourth bit says that more follow.
    ends = np.flatnonzero(nibbles < 8)
    numbers, longer = nibbles[ends].astype(np.int64), np.arange(len(ends))
    for back in range(1, 11):
        longer = longer[(ends[longer] >= back) & (nibbles[ends[longer] - back] >= 8)]
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7

    headers, at, filled = [], 0, 0
    while filled < height * width:
        if at + 2 > len(numbers):
            raise ValueError("its RVL data ends early")
        headers += [at, at + 1]
        filled += numbers.item(at) + numbers.item(at + 1)
        at += 2 + numbers.item(at + 1)
    if filled > height * width or at > len(numbers):
        raise ValueError("its RVL data does not fit its size")
    folded = np.delete(numbers[:at], headers)
    depth = np.zeros(height * width, np.uint16)
    depth[np.repeat(np.arange(len(headers)) % 2 == 1, numbers[headers])] = np.cumsum(folded >> 1 ^ -(folded & 1))
    return depth.reshape(height, width)
