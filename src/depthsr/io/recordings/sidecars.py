"""The camera files, extrinsics and unit that people leave beside their frames."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from depthsr.io.cameras import CAMERA_SUFFIXES, Calibration, read_calibration, read_stated_units
from depthsr.io.errors import Refusal
from depthsr.io.poses import read_extrinsics
from depthsr.io.recordings.files import list_files, subfolder
from depthsr.io.recordings.frame import Recording
from depthsr.io.text import peek_json

PRIMESENSE = Calibration((525.0, 525.0, 319.5, 239.5), (480, 640))
_CAMERA = re.compile("(?!.*pose).*(intrinsic|camera|calib)", re.IGNORECASE)
_EXTRINSICS = re.compile("depth_?(to|2)_?(colou?r|rgb)", re.IGNORECASE)


def is_metadata(file: Path) -> bool:
    return bool(re.search("intrinsic|extrinsic|camera|calib|pose|metadata|odometry|imu", file.stem, re.IGNORECASE))


def with_sidecars(recording: Recording) -> Recording:
    """The recording with what the files in its folder say, which goes before its layout's convention."""
    folder, notes = recording.path, list(recording.notes)
    files = list_files(folder, CAMERA_SUFFIXES) + list_files(subfolder(folder, "intrinsic"), CAMERA_SUFFIXES)
    cameras = [file for file in files if _CAMERA.match(file.stem) and not _EXTRINSICS.search(file.stem)]
    for_color = [file for file in cameras if re.search("colou?r|rgb", file.stem, re.IGNORECASE)]
    own, origin = _agreed_camera([file for file in cameras if file not in for_color], notes)
    other, other_origin = _agreed_camera(for_color, notes)
    known: dict[str, Any] = {"calibration": own, "color_calibration": other}
    for file in filter(lambda file: _EXTRINSICS.search(file.stem), files):
        known |= {"extrinsics": read_extrinsics(file), "registered": False}
    known = {name: value for name, value in known.items() if value is not None}
    frames = [replace(frame, **known) for frame in recording.frames] if known else recording.frames
    recording = replace(recording, frames=frames, notes=notes, camera_origin=origin or other_origin)

    stated = {unit: file.name for file in files if file.name == "config.json" for unit in read_stated_units(file)}
    for file in cameras:
        with suppress(Refusal):  # It has its note.
            stated |= dict.fromkeys(read_stated_units(file), file.name)
            if not stated and file.suffix.lower() == ".json" and "depth_scale" in peek_json(file):
                notes.append(f"The unit in {file.name} is not used, since programs mean different things by its key.")
    if len(stated) > 1:
        notes.append(f"{' and '.join(stated.values())} disagree on the unit; give it as depth_scale=.")
        return recording.with_unit(None, "")
    return recording.with_unit(*stated.popitem()) if stated else recording


def _agreed_camera(files: list[Path], notes: list[str]) -> tuple[Calibration | None, str]:
    """The one camera that these files give, and their names, which keep a default from taking its place."""
    found: dict[tuple[float, ...], Calibration] = {}
    used = []
    for file in files:
        try:
            calibration = read_calibration(file)
        except Refusal as error:
            notes.append(f"Not used as a camera: {error}")
            continue
        used.append(file)
        if calibration.shape or calibration.intrinsics not in found:
            found[calibration.intrinsics] = calibration
    names = ", ".join(file.name for file in used or files)
    if len(found) > 1:
        notes.append(f"{names} disagree; choose with camera= and color_camera=.")
    return (found.popitem()[1] if len(found) == 1 else None), names
