"""RealSense Viewer's snapshots: a headerless .raw, described by a CSV beside it."""

import re
from pathlib import Path

import numpy as np

from depthsr.core.limits import MAX_CAMERA_BYTES
from depthsr.io.cameras import Calibration
from depthsr.io.errors import Refusal, check_header, reading
from depthsr.io.text import read_text, split_fields

_WIDEST_PADDING = 64  # pixels at the end of a row


def _read_metadata(raw: Path) -> tuple[Path, dict[str, str]]:
    path = raw.with_name(f"{raw.stem}_metadata.csv")
    if raw.exists() and not path.exists():
        raise Refusal(f"{raw} has no header, so its size is unknown; put the Viewer's {path.name} beside it")
    raw.stat()
    # A name runs up to the first separator, and may hold spaces.
    rows = (re.match(r"\W*([^,;\t|\"]*)\"?.?(.*)", line) for line in read_text(path, MAX_CAMERA_BYTES).splitlines())
    return path, {row[1].strip(): (split_fields("_ " + row[2]) + [""])[1] for row in rows if row}


def read(raw: Path) -> np.ndarray:
    path, fields = _read_metadata(raw)
    with reading(path, "a snapshot's metadata"):
        height, width = int(fields["Resolution y"]), int(fields["Resolution x"])
    if fields.get("Format", "Z16") != "Z16":
        raise Refusal(f"{raw} holds {fields['Format']} pixels, not depth; take the file that ends in _Depth.raw")
    check_header((height, width), path)
    stride, extra = divmod(raw.stat().st_size, 2 * height)
    if extra or not width <= stride <= width + _WIDEST_PADDING:
        raise Refusal(f"{raw} does not have the size of {width}x{height} 16-bit pixels; check that it is whole")
    return np.ascontiguousarray(np.fromfile(raw, "<u2").reshape(height, stride)[:, :width])


def read_camera_and_time(raw: Path) -> tuple[Calibration | None, float | None]:
    path, fields = _read_metadata(raw)
    with reading(path, "a snapshot's metadata"):
        time = float(fields["Timestamp (ms)"]) / 1000 if "Timestamp (ms)" in fields else None
        if "Fx" not in fields:
            return None, time
        intrinsics = tuple(float(fields[name]) for name in ("Fx", "Fy", "PPx", "PPy"))
        return Calibration(intrinsics, (int(fields["Resolution y"]), int(fields["Resolution x"]))), time
