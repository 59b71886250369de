"""Record3D. An .r3d is a ZIP archive of JSON metadata, photos, and LZFSE-compressed depth and confidence.

The app's EXR export has the same metadata.
"""

import io
import json
import re
import struct
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from depthsr._support.extras import require
from depthsr.core.color import as_color
from depthsr.core.grid import Shape
from depthsr.core.limits import MAX_MEMBER_BYTES
from depthsr.io.cameras import Calibration, from_numbers
from depthsr.io.errors import Refusal, check_header, reading
from depthsr.io.formats import exr, pictures
from depthsr.io.handles import keep_open, open_member
from depthsr.io.poses import OPENGL, to_poses
from depthsr.io.recordings.files import ARKIT_HIGH_CONFIDENCE, file_frames, list_files, with_photos
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.text import mark_read, peek_json, read_json


def read(path: Path, choices: Choices) -> Recording | None:
    if path.is_dir() and not (path / "rgbd").is_dir():
        return _read_export(path, choices)
    with reading(path, "a Record3D file"):
        if path.is_dir():
            members = {f"rgbd/{file.name}" for file in (path / "rgbd").iterdir()}
        else:
            members = {name for name in keep_open(zipfile.ZipFile, path).namelist() if not name.endswith("/")}
        metadata = json.loads(_read_member(path, "metadata"))
        shapes = (int(metadata["dh"]), int(metadata["dw"])) if "dh" in metadata else None, _photo_shape(metadata)
        names = [depth[1] for member in members if (depth := re.fullmatch(r"rgbd/(\d{1,9})\.depth", member))]
        frames = []
        for name in sorted(names, key=int):
            depth_map, photo, levels = (f"rgbd/{name}.{suffix}" for suffix in ("depth", "jpg", "conf"))
            color = Source(_read_photo, path, (photo,)) if photo in members else None
            confidence = Source(_read_confidence, path, (levels, *shapes)) if levels in members else None
            frames.append(Frame(name, Source(_read_depth, path, (depth_map, *shapes)), color, confidence))
        used = {"metadata", *(source.place[0] for frame in frames for source in frame.sources)}
        for member in used:
            mark_read(path / member)
        unused = [] if path.is_dir() else sorted(members - used)
        return Recording(path, "Record3D", _described(frames, metadata, path), unused=unused, camera_origin="metadata")


def _read_export(folder: Path, choices: Choices) -> Recording | None:
    path = folder / "metadata.json"
    files = [file for file in list_files(folder / "depth", (".exr",)) if file.stem.isdecimal()]
    if not (files and {"K", "w", "h"} <= peek_json(path).keys()):
        return None
    with reading(files[0], "a depth map"):
        frames = file_frames(files, "R" if "R" in exr.channel_names(files[0]) else None)
    with reading(path, "Record3D's metadata"):
        frames = _described(frames, read_json(path), path)
    return Recording(folder, "Record3D", with_photos(frames, folder / "rgb", choices.color), camera_origin=path.name)


def _photo_shape(metadata: dict[str, Any]) -> Shape:
    return int(metadata["h"]), int(metadata["w"])


def _described(frames: list[Frame], metadata: dict[str, Any], path: Path) -> list[Frame]:
    """Frames that are named by their numbers, with what the metadata's lists say."""
    rows = np.roll(np.reshape(metadata.get("poses") or [], (-1, 7)), 3, axis=1)  # Its quaternion comes first.
    poses = {at: pose @ OPENGL for at, pose in enumerate(to_poses(rows)) if pose is not None}
    times, cameras = (
        dict(enumerate(metadata.get(key) or [])) for key in ("frameTimestamps", "perFrameIntrinsicCoeffs")
    )
    return [
        replace(
            frame,
            depth_scale=1.0,
            calibration=Calibration(from_numbers(cameras.get(at) or metadata["K"], path), _photo_shape(metadata)),
            pose=poses.get(at),
            time=float(times.get(at, at / float(metadata.get("fps") or 30))),
        )
        for at, frame in ((int(frame.name), frame) for frame in frames)
    ]


def _read_member(path: Path, member: str) -> bytes:
    """A member of the archive, or of the folder into which it was unpacked."""
    with (path / member).open("rb") if path.is_dir() else open_member(keep_open(zipfile.ZipFile, path), member) as file:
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
    return _read_map(path, member, "u1", stated, photo) / np.float32(ARKIT_HIGH_CONFIDENCE)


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
