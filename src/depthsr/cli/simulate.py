"""depthsr simulate"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from depthsr.cli import options
from depthsr.cli.terminal import note, progress_bar

_GENERATED_SHAPE = 480, 640
# Those of `sensors.kinds`, which is slow to load.
_KINDS = "stereo", "active-stereo", "structured-light", "phone", "tof", "zones", "lidar", "point", "bicubic", "noisy"


def simulate(
    output: Annotated[Path, Option("--output", "-o", help="A file for one frame, or a folder for a burst.")],
    truth: Annotated[Path | None, Argument(help="A sharp depth map. Without one, a scene is generated.")] = None,
    kind: Annotated[
        str | None,
        Option(
            "--sensor", help=f"A random device of one kind, in place of --kernel to --missing: {', '.join(_KINDS)}."
        ),
    ] = None,
    scale: Annotated[
        float | None,
        Option("--scale", "-s", min=1, help="How many times smaller. [default: 4, or as usual for --sensor]"),
    ] = None,
    guide: Annotated[Path | None, Option("--guide", "--color", "-g", help="The scene's photo, for a burst.")] = None,
    kernel: Annotated[str, Option(help="How a pixel samples the scene: area, bicubic or point.")] = "area",
    blur: Annotated[float, Option(help="The lens's Gaussian blur, in the sensor's pixels.")] = 0,
    noise: Annotated[float, Option(help="Standard deviation, in the depth's unit.")] = 0,
    step: Annotated[float, Option(help="Quantisation, in the depth's unit.")] = 0,
    growth: Annotated[float, Option(help="Noise and step grow with depth to this power: 2 for stereo.")] = 0,
    ragged: Annotated[float, Option(help="How far edges wander, in the sensor's pixels.")] = 0,
    shadow: Annotated[float, Option(help="The width of the holes beside steps, in the sensor's pixels.")] = 0,
    outliers: Annotated[float, Option(help="The share of wild pixels, 0 to 1.")] = 0,
    missing: Annotated[float, Option(help="The share of missing pixels, 0 to 1.")] = 0,
    frames: Annotated[int, Option(min=1, help="Frames in a burst. The middle one is aligned with the truth.")] = 31,
    shake: Annotated[float, Option(help="The camera's shake in a burst, in the sensor's pixels.")] = 1.5,
    parallax: Annotated[float, Option(help="The camera's sideways steps in a burst, in the sensor's pixels.")] = 0,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same frames.")] = 0,
    key: options.Key = None,
) -> None:
    """Degrade sharp depth as a sensor would."""
    import numpy as np

    from depthsr import scenes
    from depthsr.batch.ownership import protect
    from depthsr.bursts import record_burst, simulate_burst
    from depthsr.core.depth import restore, to_float
    from depthsr.core.grid import check_aspect, describe, shrunk
    from depthsr.io.images import read_color, read_depth, write_color, write_depth
    from depthsr.sensors import Sensor

    sampling: Any = kernel
    sensor = Sensor(
        sampling,
        blur,
        noise,
        step=step,
        growth=growth,
        ragged=ragged,
        shadow=shadow,
        outliers=outliers,
        missing=missing,
    )
    if kind is not None and kind not in _KINDS:
        raise ValueError(f"there is no sensor named {kind}; choose from {', '.join(_KINDS)}")
    if kind and sensor != Sensor():
        raise ValueError(
            "--sensor draws its own faults; leave out either it, or the options from --kernel to --missing"
        )
    protect([truth, guide], [output])
    single = bool(output.suffix) and not output.is_dir()
    if output.is_dir() and any(output.iterdir()):
        raise ValueError(f"{output} is not empty, and its files would mix with the burst; choose a new folder")
    rng, view, units = np.random.default_rng(seed), None, 1000.0
    if truth is None and kind:
        view = scenes.generate_room(rng, _GENERATED_SHAPE)
        depth, photo = restore(np.where(view.depth < 65, view.depth * units, np.nan), np.uint16), view.color
    elif truth is None:
        scene = scenes.generate_scene(rng, _GENERATED_SHAPE)
        depth, photo = restore(scene.depth * (2000 / np.median(scene.depth)), np.uint16), scene.color
    else:
        depth = read_depth(truth, key)
        photo = read_color(guide, depth) if guide else np.zeros_like(depth, np.uint8)
        check_aspect(depth.shape, photo.shape, "the guide")
        if np.isnan(to_float(depth)).all():
            raise ValueError(f"{truth} has no valid pixel: each is 0, NaN, inf or 65535; check the file")
        if kind and guide is None:
            raise ValueError("--sensor needs the scene's photo, since what a device reads depends on it; add --guide")
    large = depth.shape[0], depth.shape[1]
    shape = shrunk(large, scale or 4)

    if kind:
        from depthsr.sensors.kinds import KINDS

        shape = KINDS[kind].shape_for(large, scale)
        view, units = (view, units) if view else scenes.Viewpoint.of_frame(to_float(depth), photo)
        device = KINDS[kind].random(rng, view)
        depths, colors = record_burst(view, device, shape, rng, 1 if single else frames, shake, parallax)
        depths = [each * np.float32(units) for each in depths]
    elif single:
        depths = [sensor.capture(to_float(depth), shape, rng)]
    else:
        burst = simulate_burst(depth, photo, shape, rng, frames=frames, sensor=sensor, shake=shake, parallax=parallax)
        # The aligned frame is simulated first, and `fuse` takes the middle one as its reference.
        depths, colors = ([each[(index - frames // 2) % frames] for index in range(frames)] for each in burst)
    if single:
        write_depth(output, restore(depths[0], depth.dtype))
        note(f"Wrote {output} ({describe(shape)})")
        return
    suffix = ".png" if depth.dtype in (np.uint8, np.uint16) else ".npy"
    with progress_bar("Writing") as progress:
        for index in range(frames):
            write_depth(output / "depth" / f"{index:06d}{suffix}", restore(depths[index], depth.dtype))
            if guide or truth is None:
                write_color(output / "color" / f"{index:06d}.png", colors[index])
            progress(index + 1, frames)
    write_depth(output / f"truth{suffix}", depth)
    note(f"Wrote {frames} frames of {describe(shape)} and their truth to {output}")
