"""COLMAP's dense maps: the text `width&height&channels&`, then float32 rows."""

import re
from pathlib import Path

import numpy as np

from depthsr.io.errors import Refusal, check_header

_HEADER = re.compile(rb"(\d{1,9})&(\d{1,9})&(\d{1,9})&")


def read(path: Path) -> np.ndarray:
    """COLMAP marks missing pixels with any value up to 0; they are returned as 0."""
    with path.open("rb") as file:
        if not (header := _HEADER.match(file.read(30))):
            raise Refusal(f"{path} is no COLMAP depth map, the one .bin format that is read; save the depth as NPY")
        width, height, channels = map(int, header.groups())
        if channels != 1:
            raise Refusal(f"{path} has {channels} channels, like a normal map; take the file from depth_maps/")
        check_header((height, width), path)
        file.seek(header.end())
        return np.maximum(np.fromfile(file, "<f4", height * width).reshape(height, width), 0)
