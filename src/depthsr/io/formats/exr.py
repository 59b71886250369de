"""OpenEXR."""

import re
from pathlib import Path
from typing import IO, Any

import numpy as np

from depthsr._support.extras import require
from depthsr.core.limits import unpacked_limit
from depthsr.io.errors import check_header, check_unpacked, choose
from depthsr.io.formats.contents import Contents

_BLENDER_SKY = 1e10


def _library() -> Any:
    return require("OpenEXR", "exr", "An EXR file")


def _channels(path: Path) -> list[tuple[str, int, int]]:
    """Each channel's name, the part that holds it, and its bytes at most."""
    path.open("rb").close()  # The library's own error does not say that a file is absent.
    found = []
    for index, part in enumerate(_library().File(str(path), header_only=True).parts):
        low, high = (corner.astype(np.int64) for corner in part.header["dataWindow"])
        shape = (high - low + 1)[::-1]
        check_header(shape, path)
        found += [(channel.name, index, 4 * int(shape.prod())) for channel in part.header["channels"]]
    # Parts may each have a channel of one name.
    names = [name for name, _, _ in found]
    return [(name if names.count(name) == 1 else f"{part}:{name}", part, size) for name, part, size in found]


def channel_names(path: Path) -> list[str]:
    return [name for name, _, _ in _channels(path)]


def _choose_channels(names: list[str], key: str | None, path: Path) -> list[str]:
    """The channel named `key`, else the depth pass, else the colour channels, which must be equal."""
    passes = [name for name in names if re.search(r"(^|:)z$|depth", name, re.IGNORECASE) and not name.endswith(".A")]
    if key is None and not passes and {*"RGB"} <= {*names}:
        return [name for name in "RGBA" if name in names]
    return [choose(names if key else passes or [name for name in names if name != "A"], key, path, "channel", "key")]


def contents(path: Path, key: str | None) -> Contents:
    names = channel_names(path)
    chosen = _choose_channels(names, key, path)
    return Contents(unused=tuple(name for name in names if name not in chosen))


def read(path: Path, key: str | None) -> np.ndarray:
    channels = _channels(path)
    part_of = {name: part for name, part, _ in channels}
    chosen = _choose_channels(list(part_of), key, path)
    # The library unpacks every channel of every part.
    unused = sum(size for name, _, size in channels if name not in chosen)
    check_unpacked(unused, unpacked_limit(path.stat().st_size), path, "save the depth pass in a file of its own")
    parts = _library().File(str(path), separate_channels=True).parts
    if len(parts) <= max(part_of.values()):
        raise ValueError("its pixels do not decode")
    pixels = np.dstack([parts[part_of[name]].channels[re.sub(r"^\d+:", "", name)].pixels for name in chosen])
    return np.where(pixels >= _BLENDER_SKY, np.float32("inf"), pixels) if pixels.dtype == np.float32 else pixels


def write(file: IO[bytes], depth: np.ndarray) -> None:
    exr = _library()
    exr.File({"compression": exr.ZIP_COMPRESSION, "type": exr.scanlineimage}, {"Z": depth}).write(file)
