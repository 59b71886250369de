"""Which layout a path has."""

from importlib import import_module
from pathlib import Path

from depthsr.io.recordings.frame import Choices, Recording

BAG_SUFFIXES = ".bag", ".db3", ".mcap"
_FILES = {".r3d": "record3d", **dict.fromkeys(BAG_SUFFIXES, "ros_bag")}
# A module, and what a folder must hold to be offered to its `read`, which returns None if it is not that layout.
_FOLDERS = (
    ("ros_bag", "metadata.yaml", "*.db3*"),
    ("ros_bag", "metadata.yaml", "*.mcap*"),
    ("record3d", "metadata", "rgbd"),
    ("record3d", "metadata.json", "depth/*.exr"),
    ("stray", "camera_matrix.csv", "odometry.csv"),
    ("polycam", "keyframes/depth"),
    ("polycam", "depth", "*cameras/*.json"),
    ("scanner_app", "frame_*.json", "depth_*.png"),
    ("arkit_scenes", "lowres_depth"),
    ("nerfstudio", "transforms.json"),
    ("colmap", "stereo/depth_maps"),
    ("colmap", "depth_maps/*metric.bin"),
    ("colmap", "*metric.bin"),
    ("bop", "scene_camera.json"),
    ("seven_scenes", "frame-*.depth.png", "frame-*.pose.txt"),
    ("replica", "traj.txt", "results/depth*.png"),
    ("kitti", "proj_depth"),
    ("kitti", "../../../proj_depth"),
    ("kitti", "velodyne_raw", "intrinsics"),
    ("tum", "depth.txt"),
    ("tum", "associations.txt"),
    ("folder",),
)


def read_layout(path: Path, choices: Choices) -> Recording:
    if path.is_dir():
        names = (name for name, *patterns in _FOLDERS if all(any(path.glob(pattern)) for pattern in patterns))
    else:
        names = (name for name in [_FILES.get(path.suffix.lower(), "single_file")])
    found = (import_module(f"{__package__}.{name}").read(path, choices) for name in names)
    return next(recording for recording in found if recording is not None)
