"""What the layouts share: listing files, making frames of them, and pairing them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from depthsr.io.cameras import Calibration
from depthsr.io.errors import Refusal
from depthsr.io.formats import realsense_raw
from depthsr.io.images import COLOR_SUFFIXES, DEPTH_SUFFIXES, read_color, read_confidence, read_depth
from depthsr.io.recordings.frame import Frame, Recording, Source
from depthsr.io.recordings.pairing import file_order, pair_files, stamps

MILLIMETRES = 1000.0
ARKIT_HIGH_CONFIDENCE = 2


def list_files(folder: Path | None, suffixes: tuple[str, ...] = DEPTH_SUFFIXES) -> list[Path]:
    """The files of these kinds, in natural order, without hidden ones such as macOS leaves."""
    if folder is None or not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        names = [e.name for e in entries if e.name.lower().endswith(suffixes) and e.name[0] != "." and not e.is_dir()]
    return [folder / name for name in sorted(names, key=file_order)]


def subfolder(folder: Path, *names: str) -> Path | None:
    """The first of `names` that is a folder in `folder`."""
    spellings = (folder / spelling for name in names for spelling in (name, name.title(), name.upper()))
    return next((path for path in spellings if path.is_dir()), None)


def file_frames(depths: Sequence[Path], key: str | None = None, **fields: Any) -> list[Frame]:
    """A frame for each depth file, with the time in its name and these other `fields`."""
    frames, times = [], stamps([file.stem for file in depths])
    for index, file in enumerate(depths):
        frame = Frame(file.stem, Source(read_depth, file, (key,)), time=times[index] if times else None, **fields)
        if file.suffix.lower() == ".raw":
            calibration, time = realsense_raw.read_camera_and_time(file)
            frame = replace(frame, calibration=calibration, time=time, registered=False)
        frames.append(frame)
    return frames


def with_photos(frames: list[Frame], folder: Path | None, wanted: bool = True) -> list[Frame]:
    """Give each frame its photo from a folder of them."""
    return attach_files(frames, "color", list_files(folder, COLOR_SUFFIXES) if wanted else [])


def attach_files(frames: list[Frame], role: str, files: list[Path], *place: Any) -> list[Frame]:
    """Give each frame its partner among `files` as its "color" or its "confidence"."""
    if not files or not frames:
        return frames
    partners = pair_files([frame.name for frame in frames], files)
    if role == "color" and not any(partners):
        raise Refusal(
            f"no colour file, such as {files[0]}, has the name or time of a depth frame, such as {frames[0].name}, and "
            f"their numbers differ ({len(files)} and {len(frames)}); rename them, or pass color=False"
        )
    read = read_color if role == "color" else read_confidence
    changes: list[dict[str, Any]] = [{f"{role}_source": file and Source(read, file, place)} for file in partners]
    return [replace(frame, **change) for frame, change in zip(frames, changes, strict=True)]


def with_usual_camera(recording: Recording, calibration: Calibration, name: str) -> Recording:
    """Give the frames their data set's published camera, if they have its size."""
    for frame in recording[:3]:
        try:
            if frame.depth.shape != calibration.shape:
                break
        except (ValueError, OSError):
            continue  # The frame is reported when its turn comes.
        numbers = ",".join(f"{n:g}" for n in calibration.intrinsics)
        note = f"Without a camera file, the camera is {name} ({numbers}); camera= replaces it."
        frames = [replace(frame, calibration=calibration) for frame in recording.frames]
        return replace(recording, frames=frames, notes=[*recording.notes, note], camera_origin=name)
    return recording
