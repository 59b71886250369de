"""Results as a ROS bag: in place of the depth topic of the bag that they came from, or as a new one."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from depthsr._support.atomic import scratch_beside
from depthsr.batch.journal import Entry
from depthsr.batch.ownership import protect, writing_together
from depthsr.batch.tasks import Run
from depthsr.batch.views import View
from depthsr.core.camera import Camera
from depthsr.io.errors import listing, reading
from depthsr.io.recordings import Frame
from depthsr.io.recordings.layouts import BAG_SUFFIXES
from depthsr.io.ros import camera_info, images, realsense
from depthsr.io.ros.bag import Bag
from depthsr.io.ros.writing import BagWriter

DEPTH_TOPIC, _COLOR_TOPIC = "/depthsr/depth/image_raw", "/depthsr/color/image_raw"
_WORLD, _OPTICAL = "world", "camera_optical"
_RATE = 30  # frames a second, where a recording has no times


def write_bag(run: Run, path: Path, overwrite: bool) -> None:
    if run.job.disparity:
        raise ValueError("a bag holds depth, not disparity; write a folder instead")
    run.job.check_geometry(run.recording.frames[run.chosen[0]], "a bag", with_camera=False)
    if path.suffix.lower() in BAG_SUFFIXES and not path.is_dir():
        with scratch_beside(path) as staging:
            _write(run, staging, path.stem, path.suffix.lower()).replace(path)
        return
    files = [f"{path.name}.mcap", "metadata.yaml"]
    protect(run.recording.files, [path / file for file in files])
    with writing_together(path, files, overwrite, str(run.recording.path)) as staging:
        for file in _write(run, staging, path.name, ".mcap").parent.iterdir():
            shutil.move(file, staging)


def _write(run: Run, staging: Path, name: str, suffix: str) -> Path:
    """Write the bag somewhere in `staging`. Returns the file with its messages."""
    from_bag = run.recording.frames[0].depth_source.read is images.read_depth
    with BagWriter(staging / "bag" / name, suffix) as writer, closing(_Results(run, staging, from_bag)) as results:
        (_replace_depth if from_bag else _publish_frames)(run, results, writer)
        if not run.report.written:
            raise ValueError(next(iter(run.report.failed.values())))
    return writer.file


def _stage(staging: Path, frame: Frame, view: View, with_color: bool) -> Entry:
    parts = {"depth": view.by_rep_118()} | ({"color": view.fitted_color()} if with_color and frame.has_guide else {})
    camera = view.read_camera()
    staging.mkdir(parents=True, exist_ok=True)
    np.savez(staging / f"{frame.name}.npz", **parts)  # type: ignore[arg-type]
    pose = None if view.pose is None else view.pose.tolist()
    return Entry(frame.name, {}, pose, vars(camera.resized(view.depth.shape)) if camera else None)


class _Results:
    """The results on demand. Those that workers finish early wait on disk."""

    def __init__(self, run: Run, staging: Path, from_bag: bool) -> None:
        self._run, self._staging = run, staging / "frames"
        self._outcomes = run.results(sorted(run.chosen), partial(_stage, with_color=not from_bag), self._staging)
        self._ready: dict[str, Entry | str] = {}

    def take(self, frame: Frame) -> Iterator[tuple[Entry, dict[str, np.ndarray]]]:
        """The frame's result and its images, or nothing if it failed."""
        while frame.name not in self._ready:
            self._ready.update([next(self._outcomes)])
        if isinstance(entry := self._ready.pop(frame.name), Entry):
            with np.load(path := self._staging / f"{frame.name}.npz") as archive:
                parts = dict(archive)
            path.unlink()
            self._run.report.written += 1
            yield entry, parts

    def close(self) -> None:
        self._outcomes.close()


def _publish(writer: BagWriter, topic: str, time: int, header: object, pixels: np.ndarray, entry: Entry) -> None:
    writer.publish(topic, time, "sensor_msgs/msg/Image", header=header, **images.to_fields(pixels))
    if entry.camera:
        writer.publish_camera(camera_info.topic_beside(topic), time, header, Camera(**entry.camera))


def _publish_frames(run: Run, results: _Results, writer: BagWriter) -> None:
    frames = run.recording.frames
    is_timed = all(frame.time is not None and frame.time >= 0 for frame in frames)
    for index in sorted(run.chosen):
        time = round(1e6 * (frames[index].time if is_timed else 1 + index / _RATE)) * 1000  # type: ignore[operator]
        for entry, parts in results.take(frames[index]):
            if entry.pose:
                writer.publish_pose(time, _WORLD, _OPTICAL, np.array(entry.pose))
            for topic, pixels in zip((DEPTH_TOPIC, _COLOR_TOPIC), parts.values(), strict=False):
                _publish(writer, topic, time, writer.header(time, _OPTICAL), pixels, entry)
    run.report.notes += [] if is_timed else [f"The frames have no times, and are stamped at {_RATE} a second."]
    run.report.notes.append(f"The depth is on {DEPTH_TOPIC}.")


def _replace_depth(run: Run, results: _Results, writer: BagWriter) -> None:
    frames = {frame.depth_source.place: frame for frame in (run.recording.frames[index] for index in run.chosen)}
    first = next(iter(frames.values()))
    with reading(run.recording.path, "a ROS bag"):
        bag = Bag(first.depth_source.path)
    with closing(bag):
        source, color = first.depth_source.place[0], first.color_source if first.needs_registration else None
        topic = _choose_topic(bag, source)
        # Registered depth lies in the colour camera's frame.
        color_frame = bag.message(color.place[0]).header.frame_id if color else None
        left_out = writer.prepare_copies(bag, {source, topic, camera_info.topic_beside(topic)})
        earlier: Counter[int] = Counter()
        for connection, time, content in bag.raw(list(bag.types)):
            if connection.topic != source:
                writer.copy(bag, connection, time, content)
                continue
            frame = frames.get((source, time, earlier[time]))
            earlier[time] += 1
            for entry, parts in results.take(frame) if frame else ():
                old = bag.decode(connection, content).header
                header = writer.header(old.stamp.sec * 10**9 + old.stamp.nanosec, color_frame or old.frame_id)
                _publish(writer, topic, time, header, parts["depth"], entry)
    if left_out:
        run.report.notes.append(f"Not copied, since their types differ between ROS 1 and ROS 2: {listing(left_out)}")
    in_frame = f", in the frame {color_frame}" if color_frame else ""
    run.report.notes.append(f"The depth is on {topic}{in_frame}. The other topics are copied.")


def _choose_topic(bag: Bag, source: str) -> str:
    """The source's own topic, unless other images rely on its camera, or on RealSense's conventions."""
    info = camera_info.topic_beside(source)
    is_shared = any(camera_info.find_topic(bag, other) == info for other in bag.image_topics if other != source)
    return DEPTH_TOPIC if is_shared or realsense.IMAGES.fullmatch(source) else camera_info.without_transport(source)
