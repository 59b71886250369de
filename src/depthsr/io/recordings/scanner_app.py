"""3D Scanner App's "All Data" export: depth_N.png, conf_N.png, frame_N.json, and frame_N.jpg for some frames."""

from dataclasses import replace
from pathlib import Path

from depthsr.io.cameras import Calibration, from_numbers
from depthsr.io.errors import reading
from depthsr.io.poses import from_matrix
from depthsr.io.recordings.files import ARKIT_HIGH_CONFIDENCE, MILLIMETRES, attach_files, file_frames, list_files
from depthsr.io.recordings.frame import Choices, Frame, Recording
from depthsr.io.text import peek_json, read_json

_POSE = "cameraPoseARFrame"


def read(folder: Path, choices: Choices) -> Recording | None:
    def named(prefix: str, suffix: str) -> list[Path]:
        return [file for file in list_files(folder, (suffix,)) if file.stem.removeprefix(prefix).isdecimal()]

    if not any(_POSE in peek_json(file) for file in named("frame_", ".json")[:1]):
        return None
    frames = [_described(frame, folder) for frame in file_frames(named("depth_", ".png"))]
    frames = attach_files(frames, "color", named("frame_", ".jpg") if choices.color else [])
    frames = attach_files(frames, "confidence", named("conf_", ".png"), ARKIT_HIGH_CONFIDENCE)
    return Recording(folder, "3D Scanner App", frames, camera_origin="frame_*.json").with_unit(MILLIMETRES)


def _described(frame: Frame, folder: Path) -> Frame:
    path = folder / f"{frame.name.replace('depth', 'frame')}.json"
    if not path.is_file():
        return frame
    with reading(path, "a frame of 3D Scanner App"):
        fields = read_json(path)
        return replace(
            frame,
            calibration=Calibration(from_numbers(fields["intrinsics"], path)),
            pose=from_matrix(fields[_POSE], path, opengl=True),
            time=float(fields["time"]) if "time" in fields else None,
        )
