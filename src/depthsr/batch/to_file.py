"""One result in a file, with the pictures that may go with it."""

from pathlib import Path

import numpy as np

from depthsr.batch.tasks import Run
from depthsr.batch.views import View, write_confidence, write_view
from depthsr.core.depth import to_float
from depthsr.core.grid import describe
from depthsr.io.images import COLOR_SUFFIXES, WRITABLE_SUFFIXES, check_suffix, write_color


def write_file(
    run: Run,
    path: Path,
    reference: int | None,
    output_scale: float | None,
    mesh: bool,
    color_output: Path | None,
    confidence_output: Path | None,
) -> tuple[int, np.ndarray]:
    """Returns the index of the frame whose view the result shows, and its depth."""
    index, context = run.job.choose_one(run.chosen, reference, len(run.recording))
    frames, report = run.recording.frames, run.report
    if path.suffix.lower() == ".ply":
        run.job.check_geometry(frames[index], "a point cloud")
    elif mesh:
        raise ValueError("a mesh is written as PLY; end the output's name in .ply")
    if color_output:
        check_suffix(color_output, (*COLOR_SUFFIXES, ".npy"), "colour")
        if not frames[index].has_guide:
            raise ValueError("color_output= needs colour frames; give a folder of them as color=")
    if confidence_output:
        check_suffix(confidence_output, WRITABLE_SUFFIXES, "confidence")
    if len(context) < len(run.chosen):
        report.notes.append(f"Fused the {len(context)} frames around {frames[index].name}; window= takes more.")

    result = run.job.one([frames[n] for n in context], context.index(index), run.progress)
    color = result.read_color() if color_output else None
    report.depth_scale, report.written = write_view(path, result, output_scale, mesh), 1
    if color_output and color is not None:
        write_color(color_output, color)
    if confidence_output:
        write_confidence(confidence_output, result)
    report.notes.append(f"Wrote {path} ({describe(result.depth.shape)})")
    return index, result.depth


def write_preview(path: Path, source: View, result: np.ndarray) -> None:
    from depthsr.io.preview import depth_limits, sheet

    small, large = (to_float(depth) / (source.depth_scale or 1) for depth in (source.depth, result))
    # Disparity grows with the width, and all panels share one colour bar.
    growth = large.shape[1] / small.shape[1] if source.disparity else 1
    color = source.read_color()
    panels = {} if color is None else {"Guide": color}
    panels |= {f"Input, {describe(small.shape)}": small * growth, f"Result, {describe(large.shape)}": large}
    unit = "px" if source.disparity else "m" if source.depth_scale else ""
    write_color(path, sheet(panels, unit, depth_limits(large)))
