"""A scene of a BOP data set: the unit, the camera and the pose of each frame are in one JSON file."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from depthsr.io.cameras import Calibration, from_numbers, round_unit
from depthsr.io.errors import Refusal, reading
from depthsr.io.poses import from_matrix
from depthsr.io.recordings.files import MILLIMETRES, file_frames, list_files, subfolder, with_photos
from depthsr.io.recordings.frame import Choices, Frame, Recording
from depthsr.io.text import read_json


def read(folder: Path, choices: Choices) -> Recording:
    path = folder / "scene_camera.json"
    with reading(path, "BOP's cameras"):
        entries = {int(number): entry for number, entry in read_json(path).items()}
        frames = file_frames([file for file in list_files(folder / "depth") if file.stem.isdecimal()])
        frames = [_described(frame, entries.get(int(frame.name), {}), path) for frame in frames]
    frames = with_photos(frames, subfolder(folder, "rgb", "gray"), choices.color)
    return Recording(folder, "BOP", frames, unit_origin=path.name, camera_origin=path.name)


def _described(frame: Frame, entry: dict, path: Path) -> Frame:
    if "cam_K" in entry:
        frame = replace(frame, calibration=Calibration(from_numbers(entry["cam_K"], path)))
    if "depth_scale" in entry:  # millimetres per stored unit
        if not 0 < entry["depth_scale"] < math.inf:
            raise Refusal(f"{path} gives the depth_scale {entry['depth_scale']}; correct it")
        frame = replace(frame, depth_scale=round_unit(MILLIMETRES / entry["depth_scale"]))
    if "cam_R_w2c" in entry:
        rotation, shift = np.reshape(entry["cam_R_w2c"], (3, 3)), np.ravel(entry["cam_t_w2c"]) / MILLIMETRES
        frame = replace(frame, pose=from_matrix(np.c_[rotation, shift], path, invert=True))
    return frame
