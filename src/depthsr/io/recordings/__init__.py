"""Open whatever a device saved as one sequence of frames."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from depthsr.core.camera import Camera, as_pose
from depthsr.core.limits import MAX_FRAMES
from depthsr.io.cameras import Calibration, read_calibration
from depthsr.io.errors import PathLike, Refusal
from depthsr.io.images import COLOR_SUFFIXES, DEPTH_SUFFIXES, read_color, read_confidence
from depthsr.io.poses import read_extrinsics
from depthsr.io.recordings import folders, tum
from depthsr.io.recordings.frame import SINGLE_FILE, Frame, Recording, Source
from depthsr.io.recordings.pairing import natural_order

__all__ = ["SINGLE_FILE", "Frame", "Recording", "open_recording"]

_SAME_VIEW = 0.02  # the largest relative difference between the fields of view of registered images


def open_recording(
    path: PathLike,
    *,
    color: PathLike | bool = True,
    confidence: PathLike | None = None,
    depth_scale: float | None = None,
    camera: Camera | PathLike | None = None,
    color_camera: Camera | PathLike | None = None,
    extrinsics: ArrayLike | PathLike | None = None,
    key: str | None = None,
    topic: str | None = None,
    color_topic: str | None = None,
) -> Recording:
    """Open a recording, a folder of depth maps, or one depth file. No pixels are kept until a frame's are read.

    Depth frames that have no colour frame, where others do, are left out and named in `.unpaired`.
    Each argument replaces what the recording itself says.

    Args:
        color: a photo or a folder of photos, or False to ignore colour and so keep every depth frame.
        confidence: a confidence map, or a folder of them.
        depth_scale: stored units per metre.
        camera, color_camera: a Camera, a camera file, or "fx,fy,cx,cy".
        extrinsics: the 4x4 matrix from the depth camera to the colour camera, in metres, or a file that holds it.
        key: the array or channel in files that hold several.
        topic, color_topic: the topics in a bag that holds several.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 - workers have another current folder; links keep their names
    path.stat()
    recording = _open_layout(path, key, topic, color_topic, with_color=color is True)
    frames = recording.frames
    if not frames:
        raise Refusal(f"{path} holds no depth frames; give a depth file, a bag, or the folder that holds the frames")
    if len(frames) > MAX_FRAMES:
        raise Refusal(f"{path} has {len(frames):,} frames, past the limit of {MAX_FRAMES:,}; split it")
    if color is False or not isinstance(color, bool):
        frames = [replace(frame, color_source=None) for frame in frames]
    for role, given in (("color", color), ("confidence", confidence)):
        if given is not None and not isinstance(given, bool):
            frames = _attach(frames, role, Path(given).absolute())

    given_fields = _given_fields(depth_scale, camera, color_camera, extrinsics)
    frames = _with_distinct_names([_settle_cameras(replace(frame, **given_fields)) for frame in frames])
    notes = [note for note in recording.notes if camera is None or "--camera" not in note]
    has_color = any(frame.color_source for frame in frames)
    if extrinsics is not None and not has_color:
        raise Refusal("the extrinsics lead to a colour camera, and there is no colour; also give --guide")
    paired = [frame for frame in frames if frame.color_source or not has_color]
    if has_color and not paired[0].registered and (lacking := _lacking_for_registration(paired[0])):
        if extrinsics is not None or color_camera is not None or color is not True:
            raise Refusal(f"the depth and the colour come from two cameras; to register them, also give {lacking}")
        notes.append(f"The colour comes from another camera, and guides the depth only with {lacking}.")
        paired = frames
    unpaired = [frame.name for frame in frames if not frame.color_source] if len(paired) < len(frames) else []
    return replace(recording, frames=paired, unpaired=unpaired, notes=notes)


def _open_layout(
    path: Path, key: str | None, topic: str | None, color_topic: str | None, with_color: bool
) -> Recording:
    suffix = path.suffix.lower() if path.is_file() else ""
    is_ros2 = (path / "metadata.yaml").is_file() and any(any(path.glob(kind)) for kind in ("*.db3*", "*.mcap*"))
    if suffix in (".bag", ".db3", ".mcap") or is_ros2:
        from depthsr.io.recordings.ros import open_bag

        return open_bag(path, topic, color_topic, with_color)
    if suffix == ".r3d" or ((path / "metadata").is_file() and (path / "rgbd").is_dir()):
        from depthsr.io.recordings.record3d import open_record3d

        return open_record3d(path)
    if not path.is_dir():
        return Recording(path, SINGLE_FILE, folders.file_frames([path], key))
    if (path / "camera_matrix.csv").is_file() and (path / "odometry.csv").is_file():
        from depthsr.io.recordings.stray import open_stray

        return open_stray(path, with_color)
    if any((path / name).is_file() for name in tum.INDEX_FILES):
        return tum.open_tum(path)
    return folders.open_folder(path, key, with_color)


def _attach(frames: list[Frame], role: str, path: Path) -> list[Frame]:
    path.stat()
    if path.is_dir():
        every = folders.list_files(path, (*COLOR_SUFFIXES, ".npy") if role == "color" else DEPTH_SUFFIXES)
        depths = {frame.depth_source.path for frame in frames}
        if not (files := [file for file in every if file not in depths]):
            raise Refusal(f"{path} holds no {role} images; check the folder")
        frames = folders.attach_files(frames, role, files)
        if not any(frame.confidence_source or role == "color" for frame in frames):
            raise Refusal(f"no file in {path} has the name of a depth frame, such as {frames[0].name}; rename them")
        return frames
    if len(frames) > 1:
        raise Refusal(f"{path} is one image for {len(frames)} depth frames; give a folder with one image per frame")
    source: dict[str, Any] = {f"{role}_source": Source(read_color if role == "color" else read_confidence, path)}
    return [replace(frames[0], **source)]


def _given_fields(depth_scale: float | None, camera: Any, color_camera: Any, extrinsics: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if depth_scale is not None:
        if not 0 < depth_scale < math.inf:
            raise ValueError(f"the depth scale is {depth_scale}; give the stored units per metre, such as 1000")
        fields["depth_scale"] = float(depth_scale)
    for name, given in (("calibration", camera), ("color_calibration", color_camera)):
        if given is not None:
            fields[name] = Calibration.of(given) if isinstance(given, Camera) else read_calibration(given)
    if extrinsics is not None:
        motion = (
            read_extrinsics(Path(extrinsics))
            if isinstance(extrinsics, str | os.PathLike)
            else as_pose(extrinsics, "extrinsics")
        )
        fields |= {"extrinsics": motion, "registered": False}
    return fields


def _settle_cameras(frame: Frame) -> Frame:
    """Registered images share one view: one camera serves for both, and two that differ show that they are not."""
    own, other = frame.calibration, frame.color_calibration
    if not frame.registered or other is None:
        return frame
    if own is None:
        return replace(frame, calibration=other)
    # The focal length over the centre's distance from the edge does not depend on the size.
    views = [(camera.intrinsics[0], camera.intrinsics[2] + 0.5) for camera in (own, other)]
    same = math.isclose(views[0][0] * views[1][1], views[1][0] * views[0][1], rel_tol=_SAME_VIEW)
    return frame if same else replace(frame, registered=False)


def _lacking_for_registration(frame: Frame) -> str:
    needs = {"--camera": frame.calibration, "--color-camera": frame.color_calibration, "--extrinsics": frame.extrinsics}
    return " and ".join(option for option, value in needs.items() if value is None)


def _with_distinct_names(frames: list[Frame]) -> list[Frame]:
    """Names become file names, and other programs take their order for the order of the frames."""
    if len({frame.name.lower() for frame in frames}) < len(frames):
        frames = [replace(frame, name=frame.depth_source.path.name) for frame in frames]
    order = [natural_order(frame.name) for frame in frames]
    in_order = frames[0].time is None or order == sorted(order)
    if in_order and len({frame.name.lower() for frame in frames}) == len(frames):
        return frames
    return [replace(frame, name=f"{index:06d}_{frame.name}") for index, frame in enumerate(frames)]
