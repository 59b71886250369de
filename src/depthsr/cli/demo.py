"""depthsr demo"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from depthsr.cli.terminal import announce_compiling, progress_bar

if TYPE_CHECKING:
    import numpy as np

    from depthsr.metrics import Scores

_SCALE, _FRAMES = 4, 15
_NOISE = 10.0  # millimetres
_TOLERANCE = 25.0  # millimetres: a pixel that is further off is bad
_DETAIL = slice(90, 330), slice(300, 620)


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")] = Path("depthsr-demo"),
) -> None:
    """Enlarge a real scene with each method, and compare."""
    import numpy as np

    from depthsr import sample
    from depthsr.bursts import simulate_burst
    from depthsr.core.depth import restore
    from depthsr.fusion import fuse
    from depthsr.io.cameras import write_camera
    from depthsr.io.formats.ply import write_ply
    from depthsr.io.images import write_color, write_depth
    from depthsr.metrics import evaluate
    from depthsr.sensors import Sensor
    from depthsr.upsampling import upsample

    announce_compiling()
    truth, photo = sample.motorcycle()
    shape = truth.shape[0] // _SCALE, truth.shape[1] // _SCALE
    sensor, rng = Sensor("area", noise=_NOISE), np.random.default_rng(0)
    burst, photos = simulate_burst(truth, photo, shape, rng, frames=_FRAMES, sensor=sensor, color_shape=truth.shape)
    depths, photos[0] = [restore(frame, np.uint16) for frame in burst], photo
    write_depth(output / "depth.png", depths[0])
    write_color(output / "photo.jpg", photo)
    write_camera(output / "camera.json", sample.CAMERA)

    methods: dict[str, Callable[[], np.ndarray]] = {
        name: partial(upsample, depths[0], guide=photo, method=name)
        for name in ("bicubic", "learned", "fast", "edge-guided")
    }
    methods["fused"] = lambda: fuse(depths, photos, reference=0).depth
    methods["fused, photogeometric"] = lambda: fuse(depths, photos, reference=0, method="photogeometric").depth
    results, seconds = {}, {}
    with progress_bar("Enlarging") as progress:
        for name, method in methods.items():
            method()  # The first call loads a network, or compiles.
            start = time.perf_counter()
            results[name] = method()
            seconds[name] = time.perf_counter() - start
            progress(len(results), len(methods))

    scores = {name: evaluate(result, truth, tolerance=_TOLERANCE) for name, result in results.items()}
    _write_pictures(output, {"photo": photo, "truth": truth, **results}, scores)
    write_depth(output / "learned.png", results["learned"])
    for name in ("bicubic", "learned"):
        write_ply(output / f"{name}.ply", results[name], sample.CAMERA, photo, depth_scale=1000)
    _report(output, shape, truth.shape, scores, seconds)


def _write_pictures(folder: Path, images: "dict[str, np.ndarray]", scores: "dict[str, Scores]") -> None:
    from depthsr.core.grid import resize_nearest
    from depthsr.io.images import write_color
    from depthsr.io.preview import depth_limits, sheet

    titles = {name: f"{name}: {scores[name].mae:.1f} mm mean error" if name in scores else name for name in images}
    limits = depth_limits(images["truth"])
    whole = {titles[name]: images[name] for name in ("bicubic", "learned", "truth")}
    write_color(folder / "comparison.png", sheet(whole, "mm", limits))
    for file, names in {
        "methods.png": ("photo", "bicubic", "edge-guided", "fast", "learned"),
        "fusion.png": ("learned", "fused, photogeometric", "fused", "truth"),
    }.items():
        crops = {titles[name]: resize_nearest(images[name][_DETAIL], (480, 640)) for name in names}
        write_color(folder / file, sheet(crops, "mm", limits))


def _report(
    folder: Path, small: tuple[int, ...], large: tuple[int, ...], scores: "dict[str, Scores]", seconds: dict[str, float]
) -> None:
    from depthsr._support.atomic import replacing
    from depthsr.core.grid import describe

    with replacing(folder / "scores.json") as file:
        rows = {name: vars(score) | {"seconds": seconds[name]} for name, score in scores.items()}
        file.write_text(json.dumps(rows, indent=2) + "\n")
    print(
        f"Middlebury's Motorcycle, from {describe(small)} with {_NOISE:g} mm of noise to {describe(large)}. "
        f"Fusion has {_FRAMES} frames.\n"
    )
    print(f"{'Method':<22}{'MAE, mm':>9}{'RMSE, mm':>10}{'Bad, %':>8}{'Flying, %':>11}{'Time, s':>9}")
    for name, score in scores.items():
        figures = f"{score.mae:9.1f}{score.rmse:10.1f}{score.percent_error:8.1f}{score.flying:11.2f}"
        print(f"{name:<22}{figures}{seconds[name]:9.3f}")
    print(
        f"\nOpen {folder / 'comparison.png'} first; methods.png and fusion.png show a detail, and the .ply files are "
        f"point clouds.\nThe same from files: depthsr upsample {folder / 'depth.png'} --guide {folder / 'photo.jpg'} "
        "-o big.png"
    )
