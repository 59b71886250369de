"""depthsr fuse"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr.cli import options
from depthsr.cli.terminal import announce_compiling, note, progress_bar

_BURST, _SLIDING = 63, 7  # frames in the default windows


def fuse(
    source: Annotated[Path, Argument(metavar="INPUT", help="A recording, or a folder of depth maps.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A file for one result, or a folder for a result per frame.")
    ],
    colors: Annotated[
        Path | None, Argument(metavar="[COLORS]", help="A folder of photos; the same as --guide.")
    ] = None,
    scale: options.Scale = None,
    size: options.Size = None,
    guide: options.Guide = None,
    no_guide: options.NoGuide = False,
    method: Annotated[
        str | None, Option("--method", "-m", help="learned, photogeometric, map-l2 or map-l1. [default: learned]")
    ] = None,
    reference: Annotated[
        int | None, Option(help="The frame whose view one result shows, counted from 0. [default: the middle]")
    ] = None,
    window: Annotated[
        int | None, Option(min=1, help=f"Frames per result. [default: {_BURST} for a file, {_SLIDING} for a folder]")
    ] = None,
    fill_holes: options.FillHoles = False,
    preview: options.Preview = None,
    color_output: Annotated[Path | None, Option(help="Also write the enlarged colour.")] = None,
    confidence_output: Annotated[
        Path | None, Option(help="Also write the confidence: 0 to 1, or to 255 in PNG.")
    ] = None,
    confidence: options.Confidence = None,
    model: options.Model = None,
    depth_scale: options.DepthScale = None,
    output_scale: options.OutputScale = None,
    disparity: options.Disparity = False,
    baseline: options.Baseline = None,
    ray_length: options.RayLength = False,
    camera: options.Camera = None,
    color_camera: options.ColorCamera = None,
    extrinsics: options.Extrinsics = None,
    key: options.Key = None,
    topic: options.Topic = None,
    color_topic: options.ColorTopic = None,
    mesh: options.Mesh = False,
    format: options.Format = None,
    frames: options.Frames = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fuse a burst of frames into one sharp depth map."""
    from depthsr.batch.jobs import Fuse
    from depthsr.cli import files
    from depthsr.io.images import (
        COLOR_SUFFIXES,
        INTEGER_SUFFIXES,
        WRITABLE_SUFFIXES,
        check_suffix,
        write_color,
        write_depth,
    )
    from depthsr.learned import Learned

    if model and method not in (None, "learned"):
        raise ValueError("--model is for the learned method; leave out --method")
    settings = Learned(model.resolve(strict=True)) if model else method
    destination, selection = (
        files.Destination(output, preview, format, output_scale, mesh),
        options.parse_frames(frames),
    )
    window = window or (_BURST if destination.is_file else _SLIDING)
    job = Fuse(scale, options.parse_size(size), fill_holes, disparity, baseline, ray_length, settings, window)
    recording = files.open_input(
        source,
        guide or colors,
        no_guide,
        confidence=confidence,
        depth_scale=depth_scale,
        camera=camera,
        color_camera=color_camera,
        extrinsics=extrinsics,
        key=key,
        topic=topic,
        color_topic=color_topic,
    )
    files.protect([*files.input_files(recording), model], [output, preview, color_output, confidence_output])
    recording = destination.settle_units(recording, job)
    chosen = files.choose_frames(recording, selection)
    announce_compiling()
    if not destination.is_file:
        if color_output or confidence_output or reference is not None:
            raise ValueError("--reference, --color-output and --confidence-output are for one result; give -o a file")
        destination.write_folder(recording, job, selection, workers, scheduler)
        return

    destination.check_file()
    indices = range(len(recording))[selection]
    if reference is not None and reference + len(recording) * (reference < 0) not in indices:
        raise ValueError(f"--reference is {reference}; give one of the frames {indices[0]} to {indices[-1]}")
    middle = len(chosen) // 2 if reference is None else indices.index(reference % len(recording))
    context = job.context(middle, len(chosen))
    if len(context) < len(chosen):
        note(f"Fusing the {len(context)} frames around {chosen[middle].name}; --window takes more.")
    own, shape = job.prepare(chosen[middle])
    destination.check_view(own)
    if color_output:
        check_suffix(color_output, (*COLOR_SUFFIXES, ".npy"), "colour")
        if own.read_color() is None:
            raise ValueError("--color-output needs colour frames; give a folder of them with --guide")
    as_levels = (
        confidence_output and check_suffix(confidence_output, WRITABLE_SUFFIXES, "confidence") in INTEGER_SUFFIXES
    )

    with progress_bar("Fusing") as progress:
        views = [own if index == middle else job.prepare(chosen[index])[0] for index in context]
        result = job.fuse(views, middle - context.start, shape, progress)
        color = result.read_color() if color_output else None
    destination.write_file(result)
    if color_output and color is not None:
        write_color(color_output, color)
    if confidence_output and (weights := result.confidence) is not None:
        write_depth(confidence_output, (255 * weights).round().astype("uint8") if as_levels else weights)
    if preview:
        fused = result.depth
        del result  # It holds the whole solver, in case its colour is asked for.
        files.write_preview(preview, job, chosen[middle], fused)
