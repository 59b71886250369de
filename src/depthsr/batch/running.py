"""Run a job on a recording, and write one result, a folder of them, or a bag. A single file is a batch of one."""

import math
import mimetypes
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from depthsr.batch.jobs import Job
from depthsr.batch.output import Output
from depthsr.batch.ownership import protect
from depthsr.batch.tasks import Report, Run
from depthsr.batch.to_file import write_file, write_preview
from depthsr.batch.to_folder import write_folder
from depthsr.batch.views import typical
from depthsr.io.cameras import CAMERA_SUFFIXES
from depthsr.io.errors import PathLike
from depthsr.io.formats.lacking import LACKING
from depthsr.io.images import COLOR_SUFFIXES, DEPTH_SUFFIXES, INTEGER_SUFFIXES, WRITABLE_SUFFIXES, check_suffix
from depthsr.io.recordings import Recording, open_recording
from depthsr.io.recordings.frame import SINGLE_FILE
from depthsr.io.recordings.layouts import BAG_SUFFIXES

LAYOUTS = "open3d", "nerfstudio", "ros2"
_FILE_SUFFIXES = {*DEPTH_SUFFIXES, *COLOR_SUFFIXES, *CAMERA_SUFFIXES, *LACKING, *mimetypes.types_map}
_FILE_SUFFIXES |= {".r3d", ".onnx", ".stl", ".xyz", ".gltf", ".usdz", ".splat"}
_FEWEST_LEVELS = 10  # Floats below this cannot be meant to be rounded to whole numbers.
_NEAREST_SCENE = 0.2  # metres
_SAMPLED = 10  # frames, of which the first that holds readings is looked at


def names_one_file(output: Path) -> bool:
    """Whether `output` is the file of one result, and not a folder or a bag."""
    return output.suffix.lower() in _FILE_SUFFIXES and not output.is_dir()


def run(
    recording: Recording | PathLike,
    output: PathLike,
    job: Job,
    *,
    executor: Executor | None = None,
    frames: slice = slice(None),
    reference: int | None = None,
    layout: str | None = None,
    format: str | None = None,
    output_scale: float | None = None,
    mesh: bool = False,
    overwrite: bool = False,
    preview: PathLike | None = None,
    color_output: PathLike | None = None,
    confidence_output: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Write the results of `job`, an `Upsample` or a `Fuse`, for the frames of `recording`.

    In a folder, results of an earlier run are kept if their settings and inputs are unchanged, and else made again.
    A frame that cannot be read or written is skipped, and named in the report.

    Args:
        recording: What `open_recording` returns, or a path for it.
        output: A file for one result, a bag (.mcap, .db3 or .bag), or a folder.
        job: What is done to each frame.
        executor: Where frames are worked on: threads, processes, or a Dask client's `get_executor()`. By default, here.
        frames: The frames to work on in this run.
        reference: For one fused result, the index of the frame whose view it shows.
        layout: Of a folder: "open3d", "nerfstudio" or "ros2". By default "open3d", and loose files for loose files.
        format: Of a folder's files: a suffix such as "npy", or "ply" for points, in the world's frame if it has poses.
        output_scale: The results' stored units per metre, if not the inputs'.
        mesh: Write PLY as a mesh.
        overwrite: In a folder, also replace files that are not our own unchanged results, and mix settings.
        preview: A picture of an input beside its result.
        color_output: For one result, a file for its colour.
        confidence_output: A file for the result's confidence, or a folder directly inside the output folder.
        progress: Called with (steps done, steps in all).

    >>> for n in range(2):
    ...     depthsr.write_depth(f"small/{n}.png", np.full((24, 32), 1500, np.uint16))
    >>> run("small", "big", depthsr.batch.Upsample(scale=2, method="nearest")).written
    2
    """
    recording = recording if isinstance(recording, Recording) else open_recording(recording)
    path, format = Path(output), format and format.lower().lstrip(".")
    picture, color_path, confidence_path = (Path(p) if p else None for p in (preview, color_output, confidence_output))
    kind = _kind(path, layout, format, recording)
    _check_options(kind, reference, output_scale, picture, color_path)
    protect([*recording.files, *job.files], [path, picture, color_path, confidence_path])
    if not (chosen := range(len(recording))[frames]):
        raise ValueError(f"frames= selects none of the {len(recording)} frames; they are counted from 0")

    stated = recording.frames[0].depth_scale
    suffix = path.suffix.lower() if kind == "file" else f".{format or ('' if kind == 'loose' else 'png')}"
    if output_scale is None and suffix in INTEGER_SUFFIXES and kind != "bag" and _means_output_unit(recording, job):
        recording, output_scale, stated = recording.with_unit(1.0), stated, 1.0
    elif kind == "open3d" and len({frame.depth_scale for frame in recording.frames}) > 1:
        output_scale = output_scale or stated  # The layout has one unit for all frames.
    if confidence_path or (kind == "nerfstudio" and job.gives_confidence):
        job = replace(job, with_confidence=True)
    work, shown = Run(recording, job, chosen, executor, progress), None

    if kind == "file":
        shown = write_file(work, path, reference, output_scale, mesh, color_path, confidence_path)
    elif kind == "bag":
        from depthsr.batch.to_bag import write_bag

        if format or output_scale or mesh or confidence_path:
            raise ValueError(
                "a bag holds depth by REP 118; leave out format=, output_scale=, mesh= and confidence_output="
            )
        write_bag(work, path.absolute(), overwrite)
    else:
        form = _folder_output(work, kind, format, output_scale, mesh, _inner_folder(path, confidence_path))
        if picture and picture.resolve().is_relative_to(path.resolve()):
            protect([], [picture, *(path / file for frame in recording.frames for file in form.files(frame).values())])
        write_folder(work, path.absolute(), form, overwrite)

    report = work.report
    if report.depth_scale not in (None, stated) and suffix != ".ply":
        name = " (millimetres)" if report.depth_scale == 1000 else ""
        report.notes.insert(0, f"Converted to {report.depth_scale:g} units per metre{name}.")
    if picture and (good := [index for index in chosen if recording.frames[index].name not in report.failed]):
        index = shown[0] if shown else good[len(good) // 2]
        depth = shown[1] if shown else job.result(recording.frames, index).depth
        write_preview(picture, job.prepare(recording.frames[index])[0], depth)
    return report


def _kind(path: Path, layout: str | None, format: str | None, recording: Recording) -> str:
    """One of "file", "bag", "loose" for a folder of loose files, and the layouts of other folders."""
    if layout not in (None, *LAYOUTS):
        raise ValueError(f"layout= is {layout!r}; choose one of {', '.join(LAYOUTS)}")
    is_bag = path.suffix.lower() in BAG_SUFFIXES and not path.is_dir()
    is_single = recording.layout == SINGLE_FILE and len(recording) == 1 and not layout
    if not is_bag and (names_one_file(path) or (is_single and path.suffix and not path.is_dir())):
        if layout:
            raise ValueError(f"layout= is for a folder of results, and {path} names a file; leave out its suffix")
        if format not in (None, path.suffix.lower()[1:]):
            raise ValueError(f"format= is for a folder of results; for one file, end its name in .{format}")
        check_suffix(path, (*WRITABLE_SUFFIXES, ".ply", *BAG_SUFFIXES), "depth")
        return "file"
    if is_bag and layout not in (None, "ros2"):
        raise ValueError(f"layout= is for a folder of results, and {path} names a bag; leave out its suffix")
    if is_bag or layout == "ros2":
        return "bag"
    if layout == "nerfstudio":
        return layout
    return "open3d" if (layout or recording.has_layout) and format != "ply" else "loose"


def _check_options(
    kind: str, reference: int | None, output_scale: float | None, preview: Path | None, color_output: Path | None
) -> None:
    if kind != "file" and (color_output or reference is not None):
        raise ValueError("reference= and color_output= are for one result; give a file as the output")
    if output_scale is not None and not 0 < output_scale < math.inf:
        raise ValueError(f"output_scale= is {output_scale}; give the stored units per metre, such as 1000")
    if preview:
        check_suffix(preview, COLOR_SUFFIXES, "a preview")


def _inner_folder(path: Path, confidence_output: Path | None) -> str | None:
    if confidence_output is None:
        return None
    name = confidence_output.name
    if confidence_output.resolve().parent != path.resolve() or names_one_file(confidence_output):
        raise ValueError(f"with many results, confidence_output= is a folder among them, such as {path / 'confidence'}")
    return name


def _folder_output(
    run: Run, kind: str, format: str | None, output_scale: float | None, mesh: bool, confidence: str | None
) -> Output:
    frames = [run.recording.frames[index] for index in run.chosen]
    has_poses = any(frame.pose is not None for frame in run.recording.frames)
    if kind != "nerfstudio":
        return Output(kind == "open3d", format, output_scale, mesh, has_poses, confidence_folder=confidence)
    from depthsr.batch.nerfstudio import NerfstudioOutput

    if run.job.disparity or not (has_poses and frames[0].has_guide):
        lack = "depth, not disparity" if run.job.disparity else "photos of the depth's view" if has_poses else "poses"
        raise ValueError(f"Nerfstudio needs {lack}, which {run.recording.path} lacks; depthsr info shows what it has")
    run.job.check_geometry(frames[0], "Nerfstudio")
    return NerfstudioOutput(True, format, output_scale or 1000.0, mesh, True, confidence_folder=confidence)


def _means_output_unit(recording: Recording, job: Job) -> bool:
    """Whether float metres go to whole numbers with the caller's depth_scale, as they do in `write_depth`."""
    scale = recording.frames[0].depth_scale or 1
    for frame in recording[:_SAMPLED] if scale > 1 and recording.unit_origin == "depth_scale=" else ():
        try:
            size = typical(frame.depth)
        except (ValueError, OSError):
            continue  # It is reported when its turn comes.
        if frame.depth.dtype.kind != "f" or size / scale > _NEAREST_SCENE:
            return False
        if size >= _FEWEST_LEVELS and not job.disparity:
            raise ValueError(
                f"the depth is about {size:.3g}, which could be metres or units of 1/{scale:g} m; give the "
                "input's unit as depth_scale= and the output's as output_scale="
            )
        if size:
            return True
    return False
