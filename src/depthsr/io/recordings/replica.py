"""Replica, as NICE-SLAM rendered it: results/depthN.png, results/frameN.jpg and traj.txt."""

from dataclasses import replace
from pathlib import Path

from depthsr.io.cameras import Calibration, check_unit, read_calibration
from depthsr.io.errors import reading
from depthsr.io.images import COLOR_SUFFIXES
from depthsr.io.poses import from_matrix
from depthsr.io.recordings.files import attach_files, file_frames, list_files, with_usual_camera
from depthsr.io.recordings.frame import Choices, Recording
from depthsr.io.text import read_json, read_rows

_UNITS_PER_METRE = 6553.5
_CAMERA = Calibration((600.0, 600.0, 599.5, 339.5), (680, 1200))
_COLUMNS = " ".join(f"m{row}{column}" for row in "1234" for column in "1234")


def read(folder: Path, choices: Choices) -> Recording:
    files = list_files(folder / "results", COLOR_SUFFIXES)
    track = folder / "traj.txt"
    poses = {number: from_matrix(row, track) for number, row in enumerate(read_rows(track, _COLUMNS))}
    frames = file_frames([file for file in files if file.stem.removeprefix("depth").isdecimal()])
    frames = [replace(frame, pose=poses.get(int(frame.name.removeprefix("depth")))) for frame in frames]
    frames = attach_files(frames, "color", [file for file in files if file.stem.startswith("frame") and choices.color])
    recording = Recording(folder, "Replica", frames).with_unit(_UNITS_PER_METRE)
    for path in filter(Path.is_file, (home / "cam_params.json" for home in (folder, folder.parent))):
        with reading(path, "Replica's camera"):
            calibration, unit = read_calibration(path), read_json(path)["camera"].get("scale")
        frames = [replace(frame, calibration=calibration) for frame in recording.frames]
        recording = replace(recording, frames=frames, camera_origin=path.name)
        return recording if unit is None else recording.with_unit(check_unit(unit, path), path.name)
    return with_usual_camera(recording, _CAMERA, "NICE-SLAM's")
