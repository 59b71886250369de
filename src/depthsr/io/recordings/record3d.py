"""Record3D's .r3d: a ZIP archive of JSON metadata, JPEG photos, and LZFSE-compressed depth and confidence."""

import io
import json
import re
import struct
import zipfile
from pathlib import Path

import numpy as np

from depthsr._support.extras import require
from depthsr.core.color import as_color
from depthsr.core.grid import Shape
from depthsr.core.limits import MAX_MEMBER_BYTES
from depthsr.io import pictures
from depthsr.io.cameras import Calibration, from_numbers
from depthsr.io.errors import Refusal, check_header, reading
from depthsr.io.poses import to_pose
from depthsr.io.recordings.frame import Frame, Recording, Source
from depthsr.io.recordings.handles import keep_open

_FROM_OPENGL = np.diag([1.0, -1, -1, 1])  # Its cameras look along -z, with y up.
_HIGH_CONFIDENCE = 2


def open_record3d(path: Path) -> Recording:
    with reading(path, "a Record3D file"):
        if path.is_dir():
            members = {f"rgbd/{file.name}" for file in (path / "rgbd").iterdir()}
        else:
            members = set(keep_open(zipfile.ZipFile, path).namelist())
        metadata = json.loads(_read_member(path, "metadata"))
        photo_shape = int(metadata["h"]), int(metadata["w"])
        stated = (int(metadata["dh"]), int(metadata["dw"])) if "dh" in metadata else None
        poses, times = metadata.get("poses") or [], metadata.get("frameTimestamps") or []
        per_frame = metadata.get("perFrameIntrinsicCoeffs") or []
        depths = (re.fullmatch(r"rgbd/(\d{1,9})\.depth", member) for member in members)
        frames = []
        for index, name in sorted((int(depth[1]), depth[1]) for depth in depths if depth):
            photo, levels = f"rgbd/{name}.jpg", f"rgbd/{name}.conf"
            pose = to_pose(np.roll(poses[index], 3)) if index < len(poses) else None
            intrinsics = from_numbers(per_frame[index] if index < len(per_frame) else metadata["K"], path)
            frames.append(
                Frame(
                    name,
                    Source(_read_depth, path, (f"rgbd/{name}.depth", stated, photo_shape)),
                    Source(_read_photo, path, (photo,)) if photo in members else None,
                    Source(_read_confidence, path, (levels, stated, photo_shape)) if levels in members else None,
                    depth_scale=1.0,
                    calibration=Calibration(intrinsics, photo_shape),
                    pose=None if pose is None else pose @ _FROM_OPENGL,
                    time=float(times[index]) if index < len(times) else index / float(metadata.get("fps") or 30),
                )
            )
    return Recording(path, "Record3D", frames)


def _read_member(path: Path, member: str) -> bytes:
    """A member of the archive, or of the folder into which it was unpacked."""
    with (path / member).open("rb") if path.is_dir() else keep_open(zipfile.ZipFile, path).open(member) as file:
        content = file.read(MAX_MEMBER_BYTES + 1)
    _check_size(len(content), f"{path}: {member}")
    return content


def _check_size(size: int, name: str) -> None:
    if size > MAX_MEMBER_BYTES:
        raise Refusal(f"{name} unpacks past the limit of {MAX_MEMBER_BYTES // 2**20} MB; export the recording again")


def _read_photo(path: Path, member: str) -> np.ndarray:
    with reading(f"{path}: {member}", "a photo"):
        return as_color(pictures.decode(io.BytesIO(_read_member(path, member)), f"{path}: {member}"))


def _read_depth(path: Path, member: str, stated: Shape | None, photo: Shape) -> np.ndarray:
    return _read_map(path, member, "<f4", stated, photo).copy()


def _read_confidence(path: Path, member: str, stated: Shape | None, photo: Shape) -> np.ndarray:
    return _read_map(path, member, "u1", stated, photo) / np.float32(_HIGH_CONFIDENCE)


def _read_map(path: Path, member: str, dtype: str, stated: Shape | None, photo: Shape) -> np.ndarray:
    lzfse, name = require("liblzfse", "record3d", "A Record3D file"), f"{path}: {member}"
    with reading(name, "LZFSE-compressed pixels"):
        packed = _read_member(path, member)
        _check_size(_unpacked_size(packed), name)
        values = np.frombuffer(lzfse.decompress(packed), dtype)
        # Older files do not state the depth's size, but it has the photo's proportions.
        height = round((values.size * photo[0] / photo[1]) ** 0.5)
        shape = stated or (height, values.size // height)
        check_header(shape, name)
        return values.reshape(shape)


def _unpacked_size(packed: bytes) -> int:
    """Add up the blocks' headers, since the decoder grows its buffer without bound."""
    at = total = 0
    while (magic := packed[at : at + 4]) != b"bvx$":
        size = struct.unpack_from("<I", packed, at + 4)[0]
        if magic == b"bvx-":
            at += 8 + size
        elif magic == b"bvxn":
            at += 12 + struct.unpack_from("<I", packed, at + 8)[0]
        elif magic == b"bvx2":
            literals, matches, header = struct.unpack_from("<QQI", packed, at + 8)
            at += max(header, 32) + (literals >> 20 & 0xFFFFF) + (matches >> 40 & 0xFFFFF)
        else:
            raise ValueError("a block has no LZFSE header")
        total += size
    return total
