"""Open whatever a device saved as one sequence of frames, with what the caller says in place of what it says."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.camera import Camera, as_pose
from depthsr.core.limits import MAX_FRAMES
from depthsr.io.cameras import Calibration, read_calibration, read_stated_units
from depthsr.io.errors import PathLike, Refusal, listing
from depthsr.io.images import COLOR_SUFFIXES, DEPTH_SUFFIXES, read_color, read_confidence
from depthsr.io.poses import read_extrinsics, rigid
from depthsr.io.recordings.files import attach_files, list_files
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.recordings.layouts import read_layout
from depthsr.io.recordings.leftovers import check_no_lacking_format, unused_files
from depthsr.io.recordings.pairing import natural_order
from depthsr.io.text import tracking_reads

_SAME_VIEW = 0.02  # the largest relative difference between the fields of view of registered images


def open_recording(
    path: PathLike,
    *,
    color: PathLike | bool = True,
    confidence: PathLike | None = None,
    confidence_range: tuple[float, float] | None = None,
    depth_scale: float | None = None,
    invalid: float | Sequence[float] | None = None,
    valid_range: tuple[float, float] | None = None,
    camera: Camera | PathLike | None = None,
    color_camera: Camera | PathLike | None = None,
    extrinsics: ArrayLike | PathLike | None = None,
    key: str | None = None,
    topic: str | None = None,
    color_topic: str | None = None,
) -> Recording:
    """Open a recording, a folder of depth maps, or one depth file. No pixels are kept until a frame's are read.

    Each argument replaces what the recording itself says.

    Args:
        path: A file or a folder.
        color: A photo or a folder of photos, or False to ignore colour and so keep every depth frame.
        confidence: A confidence map, or a folder of them.
        confidence_range: The sensor's worst and best confidence. ZED's runs backwards: (100, 1).
        depth_scale: Stored units per metre.
        invalid: Stored values that mean no data.
        valid_range: The least and the greatest stored value that is a reading.
        camera: A Camera, a camera file, or "fx,fy,cx,cy".
        color_camera: The same, for a separate colour camera.
        extrinsics: The 4x4 matrix from the depth camera to the colour camera, in metres, or a file that holds it.
        key: The array or channel, in files that hold several.
        topic: The depth topic, in a bag that holds several.
        color_topic: The colour topic.

    Returns:
        A sequence of frames. Depth frames without colour, where others have it, are left out and named in
        `.unpaired`. Files, arrays and topics that were not read are named in `.unused`.

    >>> for n in range(2):
    ...     depthsr.write_depth(f"scan/{n}.png", np.full((24, 32), 1500, np.uint16))
    >>> [(frame.name, frame.depth.shape, frame.depth_scale) for frame in open_recording("scan")]
    [('0', (24, 32), None), ('1', (24, 32), None)]
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 - workers have another current folder; links keep their names
    path.stat()
    given = {"color": color, "confidence": confidence}
    partners = {role: Path(where).absolute() for role, where in given.items() if not isinstance(where, bool | None)}
    with tracking_reads() as metadata:
        recording = read_layout(path, Choices(key, topic, color_topic, color is True))
        _check_count(recording)
        recording = _with_unit(recording, depth_scale, camera)
        fields = _camera_fields(camera, color_camera, extrinsics) | _missing_fields(invalid, valid_range)
    frames = recording.frames if color is True else [replace(frame, color_source=None) for frame in recording.frames]
    for role, where in partners.items():  # type: ignore[assignment]
        frames = _attach(frames, role, where)  # type: ignore[arg-type]
    if confidence_range is not None:
        frames = _with_confidence_range(frames, *confidence_range)
    frames = _with_distinct_names([_settle_cameras(replace(frame, **fields)) for frame in frames])

    files = frozenset(metadata | {source.path for frame in frames for source in frame.sources})
    unused = recording.unused + unused_files([path, *partners.values()], files)
    recording = replace(recording, frames=frames, files=files, unused=unused)
    if camera is not None:
        notes = [note for note in recording.notes if "camera=" not in note]
        recording = replace(recording, notes=notes, camera_origin="camera=")
    if extrinsics is not None and not any(frame.color_source for frame in frames):
        raise Refusal("the extrinsics lead to a colour camera, and there is no colour; also give color=")
    return _paired(recording, must_register=extrinsics is not None or color_camera is not None or color is not True)


def _check_count(recording: Recording) -> None:
    path, count = recording.path, len(recording)
    if not count:
        check_no_lacking_format(path)
        holds = f", but {listing(names)}" if (names := unused_files([path], frozenset())) else ""
        raise Refusal(f"{path} holds no depth frames{holds}; give a depth file, a bag, or the folder of the frames")
    if count > MAX_FRAMES:
        raise Refusal(f"{path} has {count:,} frames, past the limit of {MAX_FRAMES:,}; split it")


def _with_unit(recording: Recording, depth_scale: float | None, camera: Any) -> Recording:
    """A unit is read, never guessed: the caller's, else that in the caller's camera file, else the recording's."""
    origin = "depth_scale="
    if depth_scale is None and isinstance(camera, str | os.PathLike) and os.path.isfile(camera):  # noqa: PTH113
        depth_scale, origin = next(iter(read_stated_units(Path(camera))), None), Path(camera).name
    if depth_scale is None:
        return recording
    if not 0 < depth_scale < math.inf:
        raise ValueError(f"depth_scale= is {depth_scale}; give the stored units per metre, such as 1000")
    if recording.poses_in_stored_units:
        poses = (frame.pose for frame in recording.frames)
        metric = (None if pose is None else rigid(pose[:3, :3], pose[:3, 3] / depth_scale) for pose in poses)
        frames = [replace(frame, pose=pose) for frame, pose in zip(recording.frames, metric, strict=True)]
        recording = replace(recording, frames=frames, poses_in_stored_units=False)
    return recording.with_unit(float(depth_scale), origin)


def _attach(frames: list[Frame], role: str, path: Path) -> list[Frame]:
    path.stat()
    if path.is_dir():
        every = list_files(path, (*COLOR_SUFFIXES, ".npy") if role == "color" else DEPTH_SUFFIXES)
        depths = {frame.depth_source.path for frame in frames}
        if not (files := [file for file in every if file not in depths]):
            check_no_lacking_format(path)
            raise Refusal(f"{path} holds no {role} images; check the folder")
        frames = attach_files(frames, role, files)
        if not any(frame.confidence_source or role == "color" for frame in frames):
            raise Refusal(f"no file in {path} has the name of a depth frame, such as {frames[0].name}; rename them")
        return frames
    if len(frames) > 1:
        raise Refusal(f"{path} is one image for {len(frames)} depth frames; give a folder with one image per frame")
    source: dict[str, Any] = {f"{role}_source": Source(read_color if role == "color" else read_confidence, path)}
    return [replace(frames[0], **source)]


def _with_confidence_range(frames: list[Frame], worst: float, best: float) -> list[Frame]:
    if worst == best or not math.isfinite(worst - best):
        raise ValueError(f"confidence_range= is {worst:g} to {best:g}; give the worst and the best value")
    maps = [frame.confidence_source for frame in frames]
    if not any(source and source.read is read_confidence for source in maps):
        raise ValueError("confidence_range= describes confidence files, and there are none; also give confidence=")
    return [
        replace(frame, confidence_source=source and replace(source, place=(best, worst)))
        for frame, source in zip(frames, maps, strict=True)
    ]


def _missing_fields(invalid: float | Sequence[float] | None, valid_range: tuple[float, float] | None) -> dict[str, Any]:
    if valid_range is not None and not valid_range[0] < valid_range[1]:
        raise ValueError(f"valid_range= is {valid_range[0]:g} to {valid_range[1]:g}; give the least value first")
    codes = () if invalid is None else tuple(np.ravel(invalid).astype(float).tolist())
    return {"invalid": codes, "valid_range": valid_range and (float(valid_range[0]), float(valid_range[1]))}


def _camera_fields(camera: Any, color_camera: Any, extrinsics: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, given in (("calibration", camera), ("color_calibration", color_camera)):
        if given is not None:
            fields[name] = Calibration.of(given) if isinstance(given, Camera) else read_calibration(given)
    if extrinsics is not None:
        is_file = isinstance(extrinsics, str | os.PathLike)
        motion = read_extrinsics(Path(extrinsics)) if is_file else as_pose(extrinsics, "extrinsics")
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


def _paired(recording: Recording, must_register: bool) -> Recording:
    """Without the frames that lack colour, if the colour of the others can guide."""
    paired = [frame for frame in recording.frames if frame.color_source]
    if not paired:
        return recording
    first = paired[0]
    needs = {"camera=": first.calibration, "color_camera=": first.color_calibration, "extrinsics=": first.extrinsics}
    if not first.registered and (lacking := " and ".join(name for name, value in needs.items() if value is None)):
        if must_register:
            raise Refusal(f"the depth and the colour come from two cameras; to register them, also give {lacking}")
        note = f"The colour comes from another camera, and guides the depth only with {lacking}."
        return replace(recording, notes=[*recording.notes, note])
    return replace(recording, frames=paired, unpaired=[f.name for f in recording.frames if not f.color_source])


def _with_distinct_names(frames: list[Frame]) -> list[Frame]:
    """Names become file names, and other programs take their order for the order of the frames."""
    if len({frame.name.lower() for frame in frames}) < len(frames):
        frames = [replace(frame, name=frame.depth_source.path.name) for frame in frames]
    order = [natural_order(frame.name) for frame in frames]
    in_order = frames[0].time is None or order == sorted(order)
    if in_order and len({frame.name.lower() for frame in frames}) == len(frames):
        return frames
    return [replace(frame, name=f"{index:06d}_{frame.name}") for index, frame in enumerate(frames)]
