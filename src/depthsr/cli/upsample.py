"""depthsr upsample"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from depthsr.cli import options
from depthsr.cli.terminal import announce_compiling


def upsample(
    source: options.Input,
    output: Annotated[Path, Option("--output", "-o", help="A file, whose suffix picks the format, or a folder.")],
    scale: options.Scale = None,
    size: options.Size = None,
    guide: options.Guide = None,
    no_guide: options.NoGuide = False,
    method: Annotated[
        str | None, Option("--method", "-m", help="learned, fast, edge-guided, bicubic or nearest. [default: learned]")
    ] = None,
    fill_holes: options.FillHoles = False,
    preview: options.Preview = None,
    temporal: Annotated[
        bool, Option("--temporal", help="Steady each frame with the ones before it; the method defaults to fast.")
    ] = False,
    confidence: options.Confidence = None,
    device: Annotated[str, Option(help="cpu, or cuda for the learned methods.")] = "cpu",
    model: options.Model = None,
    dictionary: Annotated[Path | None, Option(help="A file from `depthsr train dictionary`, for edge-guided.")] = None,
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
    """Enlarge a depth map, or each frame of a recording."""
    from depthsr.batch.jobs import Upsample
    from depthsr.cli import files
    from depthsr.io.recordings import SINGLE_FILE

    settings = _settings(method, model, dictionary)
    job = Upsample(
        scale, options.parse_size(size), fill_holes, disparity, baseline, ray_length, settings, device, temporal
    )
    destination, selection = (
        files.Destination(output, preview, format, output_scale, mesh),
        options.parse_frames(frames),
    )
    recording = files.open_input(
        source,
        guide,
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
    files.protect([*files.input_files(recording), model, dictionary], [output, preview])
    recording = destination.settle_units(recording, job)
    chosen = files.choose_frames(recording, selection)
    if job.compiles:
        announce_compiling()
    if not destination.is_file and (recording.layout != SINGLE_FILE or output.is_dir() or not output.suffix):
        destination.write_folder(recording, job, selection, workers, scheduler)
        return
    destination.check_file()
    if len(chosen) > 1:
        raise ValueError(
            f"{source} has {len(chosen)} frames; give a folder as the output, or choose one with --frames N"
        )
    index = range(len(recording))[selection][0]
    result = job.result(recording.frames, index)
    destination.write_file(result)
    if preview:
        files.write_preview(preview, job, recording[index], result.depth)


def _settings(method: str | None, model: Path | None, dictionary: Path | None) -> Any:
    from depthsr.edge_guided import EdgeGuided
    from depthsr.learned import Learned

    if model and (dictionary or method not in (None, "learned", "fast")):
        raise ValueError("--model is for the learned methods; leave out --method and --dictionary")
    if dictionary and method not in (None, "edge-guided"):
        raise ValueError("--dictionary is for the edge-guided method; leave out --method")
    if model:
        return Learned(model.resolve(strict=True))
    return EdgeGuided(dictionary=dictionary.resolve(strict=True)) if dictionary else method
