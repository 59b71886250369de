"""KITTI's depth completion set: a drive, which may share its folder with the raw data, or a cropped selection."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from depthsr.io.cameras import Calibration, from_numbers, read_calibration
from depthsr.io.errors import reading
from depthsr.io.formats.pictures import read_shape
from depthsr.io.images import read_color
from depthsr.io.poses import from_angles, rigid
from depthsr.io.recordings.files import file_frames, list_files, subfolder, with_photos
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.text import read_fields, read_matrix, read_text

_UNITS_PER_METRE = 256.0
_EARTH_RADIUS = 6378137  # metres, as in the development kit
_SCANS = [f"proj_depth/{kind}/image_0{side}" for kind in ("velodyne_raw", "groundtruth") for side in "23"]


def read(folder: Path, choices: Choices) -> Recording | None:
    if (folder / "intrinsics").is_dir():
        frames = [_selected(frame, folder) for frame in file_frames(list_files(folder / "velodyne_raw"))]
        return Recording(folder, "KITTI", frames, camera_origin="intrinsics/").with_unit(_UNITS_PER_METRE)
    scans = subfolder(folder, *_SCANS) or folder
    if "/".join(scans.parts[-3:]) not in _SCANS:
        return None
    drive, side = scans.parents[2], scans.name[-2:]
    frames = with_photos(file_frames(list_files(scans)), drive / scans.name / "data", choices.color)
    if (path := drive.parent / "calib_cam_to_cam.txt").is_file():
        with reading(drive.parent, "KITTI's calibration and GPS data"):
            frames = _calibrated(frames, _read_numbers(path), drive, side)
    return Recording(folder, "KITTI", frames, camera_origin=path.name).with_unit(_UNITS_PER_METRE)


def _selected(frame: Frame, folder: Path) -> Frame:
    name = frame.name.replace("velodyne_raw", "image")
    photo, camera = folder / "image" / f"{name}.png", folder / "intrinsics" / f"{name}.txt"
    frame = replace(frame, color_source=Source(read_color, photo) if photo.is_file() else None)
    if not camera.is_file():
        return frame
    # The crop leaves the centre far from the middle, so the size cannot be told from it.
    return replace(frame, calibration=replace(read_calibration(camera), shape=read_shape(frame.depth_source.path)))


def _read_numbers(path: Path) -> dict[str, np.ndarray]:
    fields = read_fields(read_text(path), ":")
    return {name: np.array(values, float) for name, values in fields.items() if name != "calib_time"}


def _calibrated(frames: list[Frame], cameras: dict[str, np.ndarray], drive: Path, side: str) -> list[Frame]:
    projection, (width, height) = cameras[f"P_rect_{side}"], cameras[f"S_rect_{side}"]
    calibration = Calibration(from_numbers(projection, drive.parent), (int(height), int(width)))
    frames = [replace(frame, calibration=calibration) for frame in frames]
    links = [drive.parent / f"calib_{name}.txt" for name in ("velo_to_cam", "imu_to_velo")]
    fixes = list_files(drive / "oxts/data", (".txt",))
    if not (fixes and all(map(Path.is_file, links))):
        return frames
    projection = projection.reshape(3, 4)
    from_imu = rigid(cameras["R_rect_00"].reshape(3, 3), np.linalg.solve(projection[:, :3], projection[:, 3]))
    for link in map(_read_numbers, links):
        from_imu = from_imu @ rigid(link["R"].reshape(3, 3), link["T"])
    poses = dict(zip((file.stem for file in fixes), _imu_poses(fixes) @ np.linalg.inv(from_imu), strict=True))
    return [replace(frame, pose=poses.get(frame.name)) for frame in frames]


def _imu_poses(fixes: list[Path]) -> np.ndarray:
    """East, north and up from the first fix, in Mercator's projection."""
    rows = np.array([read_matrix(file)[:6] for file in fixes])
    latitude, longitude = np.radians(rows[:, :2]).T
    radius = _EARTH_RADIUS * np.cos(latitude[0])
    places = np.c_[radius * longitude, radius * np.arcsinh(np.tan(latitude)), rows[:, 2]]
    return from_angles(rows[:, 3:], places - places[0], "xyz")
