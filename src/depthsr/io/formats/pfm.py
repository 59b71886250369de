"""Portable float maps, with one channel or three. Pillow writes them, and reads only the first kind."""

import re
from pathlib import Path

import numpy as np

from depthsr.io.errors import check_header

_HEADER = re.compile(rb"P([Ff])\s+(?:#.*\n\s*)*(\d+)\s+(\d+)\s+([-+\d.eE]+)[ \t\r]*\n")
_LONGEST_HEADER = 1000


def read(path: Path) -> np.ndarray:
    """Rows run from the bottom up. Only the sign of the scale counts: it gives the byte order."""
    with path.open("rb") as file:
        if not (header := _HEADER.match(file.read(_LONGEST_HEADER))):
            raise ValueError("it has no PFM header")
        height, width, channels = int(header[3]), int(header[2]), 3 if header[1] == b"F" else 1
        check_header((height, width, channels), path)
        file.seek(header.end())
        pixels = np.fromfile(file, "<f4" if float(header[4]) < 0 else ">f4", height * width * channels)
    return pixels.reshape(height, width, channels)[::-1]
