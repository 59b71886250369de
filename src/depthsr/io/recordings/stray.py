"""Stray Scanner, for iPhones and iPads with LiDAR."""

from pathlib import Path

from depthsr.io.cameras import Calibration, read_calibration
from depthsr.io.errors import Refusal, reading
from depthsr.io.formats import video
from depthsr.io.images import read_depth
from depthsr.io.poses import to_poses
from depthsr.io.recordings.files import ARKIT_HIGH_CONFIDENCE, MILLIMETRES, attach_files, list_files
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.text import read_text, split_fields, table_rows, to_numbers

_POSE, _INTRINSICS = ("x", "y", "z", "qx", "qy", "qz", "qw"), ("fx", "fy", "cx", "cy")
_PHOTO_SHAPE = 1440, 1920
_OFF_CENTRE = 0.1  # of the width: how far the principal point may lie from the middle


def read(folder: Path, choices: Choices) -> Recording:
    movie = folder / "rgb.mp4"
    count, shape = video.describe(movie) if choices.color and movie.is_file() else (0, None)
    intrinsics = read_calibration(folder / "camera_matrix.csv").intrinsics
    # The video may have been shrunk since; the matrix tells which size it is for.
    own_size = shape is not None and abs(intrinsics[2] / shape[1] - 0.5) < _OFF_CENTRE
    shape = shape if own_size or abs(intrinsics[2] / _PHOTO_SHAPE[1] - 0.5) > _OFF_CENTRE else _PHOTO_SHAPE
    odometry = _read_odometry(folder / "odometry.csv")
    poses = dict(zip(odometry, to_poses([[row[name] for name in _POSE] for row in odometry.values()]), strict=True))
    files = [file for file in list_files(folder / "depth") if file.stem.isdecimal()]
    filmed = max([len(odometry), *(int(file.stem) + 1 for file in files)])
    if 0 < count < filmed and not video.hides_first_frame(movie):
        raise Refusal(
            f"{movie} has {count} frames for {filmed} depth frames and was converted, which drops the first frame, so "
            "photos may not be their depth's; give the app's own video, a folder of photos as color=, or color=False"
        )
    frames = []
    for file in files:
        index = int(file.stem)
        row = odometry.get(index, {})
        with reading(folder / "odometry.csv", "odometry"):
            calibration = Calibration(tuple(row[n] for n in _INTRINSICS) if "fx" in row else intrinsics, shape)
        frames.append(
            Frame(
                file.stem,
                Source(read_depth, file),
                Source(video.read_frame, movie, (index,)) if index < count else None,
                depth_scale=MILLIMETRES,
                calibration=calibration,
                pose=poses.get(index),
                time=row.get("timestamp"),
            )
        )
    frames = attach_files(frames, "confidence", list_files(folder / "confidence"), ARKIT_HIGH_CONFIDENCE)
    origin = "odometry.csv" if any("fx" in row for row in odometry.values()) else "camera_matrix.csv"
    return Recording(folder, "Stray Scanner", frames, camera_origin=origin)


def _read_odometry(path: Path) -> dict[float, dict[str, float]]:
    """Rows by frame. Old files hold only the pose; new ones add the intrinsics, which change as the lens refocuses."""
    text = read_text(path)
    headers = (split_fields(line.lower().lstrip("#")) for line in text[:2000].splitlines())
    names = next((fields for fields in headers if {*_POSE} <= {*fields}), list(_POSE))
    optional = sum(name.startswith("distortion") for name in names)  # They are last, and often empty.
    used = {"timestamp", "frame", *_POSE, *_INTRINSICS}
    rows: dict[float, dict[str, float]] = {}
    for place, fields in table_rows(text, path):
        if len(fields) not in (len(names), len(names) - optional):
            raise Refusal(f"{place} has {len(fields)} fields; give one for each of: {', '.join(names)}")
        row = {name: to_numbers([field], place)[0] for name, field in zip(names, fields, strict=False) if name in used}
        rows[row.get("frame", len(rows))] = row
    return rows
