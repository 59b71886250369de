"""A sequence of 7-Scenes or 3DMatch: frame-N.depth.png, frame-N.color.png and frame-N.pose.txt."""

from dataclasses import replace
from pathlib import Path

from depthsr.io.cameras import Calibration, read_calibration
from depthsr.io.poses import read_pose
from depthsr.io.recordings.files import MILLIMETRES, attach_files, file_frames, list_files, with_usual_camera
from depthsr.io.recordings.frame import Choices, Recording
from depthsr.io.recordings.sidecars import with_sidecars

_KINECT = Calibration((585.0, 585.0, 320.0, 240.0), (480, 640))
_CAMERA = "camera-intrinsics.txt"  # 3DMatch's, for all the sequences of a scene


def read(folder: Path, choices: Choices) -> Recording:
    camera = next((path for path in (folder / _CAMERA, folder.parent / _CAMERA) if path.is_file()), None)
    calibration = read_calibration(camera) if camera else None
    # 7-Scenes has the raw images of the Kinect's two cameras, also where 3DMatch repeats it.
    registered = camera is not None and "7-scenes" not in camera.parent.name
    frames = []
    for frame in file_frames(list_files(folder, (".depth.png",)), calibration=calibration, registered=registered):
        name = frame.name.rpartition(".")[0]
        pose = folder / f"{name}.pose.txt"
        frames.append(replace(frame, name=name, pose=read_pose(pose) if pose.is_file() else None))
    frames = attach_files(frames, "color", list_files(folder, (".color.png", ".color.jpg")) if choices.color else [])
    recording = Recording(folder, "3DMatch" if camera else "7-Scenes", frames).with_unit(MILLIMETRES)
    if camera:
        return replace(recording, camera_origin=_CAMERA)
    recording = with_sidecars(recording)
    return recording if recording.camera_origin else with_usual_camera(recording, _KINECT, "that of 7-Scenes")
