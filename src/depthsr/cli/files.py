"""What `upsample` and `fuse` do around their jobs: open the input, and write one result or a folder of them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from typer import Exit

from depthsr.batch.jobs import Job
from depthsr.cli.terminal import note, progress_bar
from depthsr.core.depth import to_float
from depthsr.core.grid import describe
from depthsr.io.images import COLOR_SUFFIXES, INTEGER_SUFFIXES, WRITABLE_SUFFIXES, check_suffix, write_color
from depthsr.io.recordings import Frame, Recording, open_recording
from depthsr.io.views import View, typical, write_view

_LISTED = 10  # names in one message


def open_input(path: Path, guide: Path | None, no_guide: bool, **options: Any) -> Recording:
    if guide and no_guide:
        raise ValueError("--guide and --no-guide contradict each other; give one")
    recording = open_recording(path, color=guide or not no_guide, **options)
    for text in recording.notes:
        note(text)
    if names := recording.unpaired:
        note(f"Left out for want of a colour frame (--no-guide keeps them): {listing(names)}")
    return recording


def listing(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def first_readable(recording: Recording) -> Frame | None:
    for frame in recording[:_LISTED]:
        try:
            if typical(frame.depth):
                return frame
        except (ValueError, OSError):
            continue  # It is reported when its turn comes.
    return None


def protect(inputs: list[Path | str | None], outputs: list[Path | None]) -> None:
    """Refuse outputs that would overwrite an input, or each other."""
    wanted = [path for path in outputs if path]
    if len({path.resolve() for path in wanted}) < len(wanted):
        raise ValueError("two outputs have the same path; give each its own")
    for output in filter(Path.exists, wanted):
        if any(path and Path(path).exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input, and would be overwritten; write to another path")


def input_files(recording: Recording) -> list[Path | str | None]:
    sources = (
        s for frame in recording.frames for s in (frame.depth_source, frame.color_source, frame.confidence_source)
    )
    return [source.path for source in sources if source]


def write_preview(path: Path, job: Job, frame: Frame, result: np.ndarray) -> None:
    from depthsr.io.preview import depth_limits, sheet

    source = job.prepare(frame)[0]
    small, large = (to_float(depth) / (source.depth_scale or 1) for depth in (source.depth, result))
    # Disparity grows with the width, and all panels share one colour bar.
    growth = large.shape[1] / small.shape[1] if job.disparity else 1
    color = source.read_color()
    panels = {} if color is None else {"Guide": color}
    panels |= {f"Input, {describe(small.shape)}": small * growth, f"Result, {describe(large.shape)}": large}
    unit = "px" if job.disparity else "m" if source.depth_scale else ""
    write_color(path, sheet(panels, unit, depth_limits(large)))


@dataclass
class Destination:
    """Where results go, and in what form."""

    path: Path
    preview: Path | None
    format: str | None
    output_scale: float | None
    mesh: bool

    def __post_init__(self) -> None:
        self.format = self.format and self.format.lower().lstrip(".")
        if self.preview:
            check_suffix(self.preview, COLOR_SUFFIXES, "a preview")
        if self.output_scale is not None and not 0 < self.output_scale < math.inf:
            raise ValueError(f"--output-scale is {self.output_scale}; give the stored units per metre, such as 1000")

    @property
    def is_file(self) -> bool:
        return (
            self.path.suffix.lower() in (*WRITABLE_SUFFIXES, *COLOR_SUFFIXES, ".ply", ".obj") and not self.path.is_dir()
        )

    def check_file(self) -> None:
        suffix = check_suffix(self.path, (*WRITABLE_SUFFIXES, ".ply"), "depth")
        if self.mesh and suffix != ".ply":
            raise ValueError("a mesh is written as PLY; end the output's name in .ply")
        if self.format not in (None, suffix[1:]):
            raise ValueError(f"--format is for a folder of results; for one file, end its name in .{self.format}")

    def check_view(self, view: View) -> None:
        """Find out before the work, not after it, that a point cloud lacks its geometry."""
        if self.path.suffix.lower() == ".ply":
            view.camera_for("a point cloud")
            if not view.disparity:
                view.unit_for("a point cloud")

    def settle_units(self, recording: Recording, job: Job) -> Recording:
        """With float metres in and PNG out, people give --depth-scale 1000 and mean the output's unit."""
        default = "png" if recording.has_layout else ""
        suffix = self.path.suffix.lower() if self.is_file else f".{self.format or default}"
        scale = recording.frames[0].depth_scale or 1
        if (
            suffix not in INTEGER_SUFFIXES
            or self.output_scale
            or scale <= 1
            or not (sample := first_readable(recording))
        ):
            return recording
        distance = typical(sample.depth) / scale
        if sample.depth.dtype.kind != "f" or distance > 0.2:
            return recording
        if distance > 0.05 and not job.disparity:
            raise ValueError(
                f"the depth is about {distance * scale:.3g}, which could be metres or units of 1/{scale:g} m; give the "
                "input's unit as --depth-scale and the output's as --output-scale"
            )
        self.output_scale = scale
        return replace(recording, frames=[replace(frame, depth_scale=1.0) for frame in recording.frames])

    def write_file(self, result: View) -> None:
        scale = write_view(self.path, result, self.output_scale, self.mesh)
        if self.path.suffix.lower() != ".ply":
            _note_unit(result.depth_scale, scale)
        elif result.depth_scale is None and not result.disparity:
            note("The depth's floats are taken as metres; --depth-scale gives another unit.")
        note(f"Wrote {self.path} ({describe(result.depth.shape)})")

    def write_folder(
        self, recording: Recording, job: Job, frames: slice, workers: int | None, scheduler: str | None
    ) -> None:
        from depthsr import batch
        from depthsr.cli.workers import executor_for

        chosen = range(len(recording))[frames]
        tasks = len({job.context(index, len(recording)) for index in chosen})
        with executor_for(job, tasks, workers, scheduler) as executor, progress_bar("Frames") as progress:
            report = batch.run(
                recording,
                self.path,
                job,
                executor=executor,
                frames=frames,
                format=self.format,
                output_scale=self.output_scale,
                mesh=self.mesh,
                progress=progress,
            )
        for name, cause in sorted(report.failed.items()):
            note(f"Skipped {name}: {cause}")
        _note_unit(recording.frames[0].depth_scale, report.depth_scale)
        counts = {"written": report.written, "kept from an earlier run": report.kept, "skipped": len(report.failed)}
        note(f"Frames in {self.path}: " + ", ".join(f"{count} {what}" for what, count in counts.items() if count))
        good = [index for index in chosen if recording.frames[index].name not in report.failed]
        if self.preview and good:
            index = good[len(good) // 2]
            write_preview(self.preview, job, recording[index], job.result(recording.frames, index).depth)
        if report.failed:
            raise Exit(1)


def _note_unit(before: float | None, after: float | None) -> None:
    if after is not None and after != before:
        note(f"Converted to {after:g} units per metre{' (millimetres)' if after == 1000 else ''}.")


def choose_frames(recording: Recording, frames: slice) -> Recording:
    if not (chosen := recording[frames]):
        raise ValueError(f"--frames selects none of the {len(recording)} frames; they are counted from 0")
    return chosen
