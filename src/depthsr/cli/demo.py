"""depthsr demo"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from depthsr.cli import options
from depthsr.cli.terminal import announce_compiling, progress_bar

if TYPE_CHECKING:
    import numpy as np

    Methods = dict[str, Callable[[], np.ndarray]]

_SCALE, _FRAMES = 4, 15
_NOISE = 10.0  # millimetres
_TOLERANCE = 25.0  # millimetres: a pixel that is four times as far from any true surface is flying
_DETAIL = slice(90, 330), slice(300, 620)
_FILES = (
    *(f"{name}.png" for name in ("comparison", "methods", "fusion", "stereo", "depth", "learned")),
    *(f"{name}.ply" for name in ("stereo", "stereo-learned", "bicubic", "learned")),
    *("photo.jpg", "camera.json", "scores.json"),
)
_COLUMNS = {
    "mae": "MAE, mm",
    "percent_bad": "Over 3%, %",
    "normal_error": "Normals, deg",
    "flying": "Flying, %",
    "seconds": "Time, s",
}


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")] = Path("depthsr-demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """Clean a real stereo camera's depth, enlarge the same scene with each method, and compare."""
    from depthsr.batch.ownership import writing_together

    with writing_together(output, list(_FILES), overwrite) as staging:
        _write(staging)
    print(
        f"\nOpen {output / 'comparison.png'} first; methods.png and fusion.png show a detail, and the .ply files are "
        f"point clouds.\nThe same from files: depthsr upsample {output / 'stereo.png'} --guide {output / 'photo.jpg'} "
        "--fill-holes -o clean.png"
    )


def _write(output: Path) -> None:
    from depthsr import sample
    from depthsr.core.grid import resize_nearest
    from depthsr.io.cameras import write_camera
    from depthsr.io.formats.ply import write_ply
    from depthsr.io.images import write_color, write_depth
    from depthsr.io.preview import depth_limits, sheet

    announce_compiling()
    truth, photo = sample.motorcycle()
    write_color(output / "photo.jpg", photo)
    write_camera(output / "camera.json", sample.CAMERA)
    print("Middlebury's Motorcycle, as OpenCV's stereo matcher finds it. The filter is the best that is installed.")
    real, real_scores = _scored(_real_methods(output, truth, photo), truth)
    print(f"\nThe true depth, made {_SCALE} times smaller, with {_NOISE:g} mm of noise. Fusion has {_FRAMES} frames.")
    results, scores = _scored(_simulated_methods(output, truth, photo), truth)

    limits, images = depth_limits(truth), {"photo": photo, "truth": truth, **results}
    write_color(output / "comparison.png", sheet({**real, "truth": truth}, "mm", limits))
    for file, names in {
        "methods.png": ("photo", "bicubic", "edge-guided", "fast", "learned"),
        "fusion.png": ("learned", "fused, photogeometric", "fused", "truth"),
    }.items():
        crops = {name: resize_nearest(images[name][_DETAIL], (480, 640)) for name in names}
        write_color(output / file, sheet(crops, "mm", limits))
    write_depth(output / "learned.png", results["learned"])
    clouds = {"stereo": real["stereo, raw"], "stereo-learned": real["stereo, depthsr"]}
    for name, depth in (clouds | {name: results[name] for name in ("bicubic", "learned")}).items():
        write_ply(output / f"{name}.ply", depth, sample.CAMERA, photo, depth_scale=1000)
    (output / "scores.json").write_text(json.dumps(real_scores | scores, indent=2) + "\n")


def _real_methods(folder: Path, truth: "np.ndarray", photo: "np.ndarray") -> "Methods":
    import numpy as np

    from depthsr import sample
    from depthsr.bench.peers import peers
    from depthsr.core.depth import restore
    from depthsr.io.images import write_depth
    from depthsr.metrics import relative_error
    from depthsr.upsampling import upsample

    raw = np.rint(sample.matched())
    write_depth(folder / "stereo.png", restore(raw, np.uint16))
    filters = {name: peer.tuned([(raw, photo, truth)]) for name, peer in peers().items() if not peer.install}
    best = min(filters, key=lambda name: relative_error(filters[name](raw, photo), truth))
    ours = partial(upsample, raw, guide=photo, fill_holes=True)
    return {"stereo, raw": raw.copy, f"stereo, {best}": partial(filters[best], raw, photo), "stereo, depthsr": ours}


def _simulated_methods(folder: Path, truth: "np.ndarray", photo: "np.ndarray") -> "Methods":
    import numpy as np

    from depthsr.bursts import simulate_burst
    from depthsr.core.depth import restore
    from depthsr.fusion import fuse
    from depthsr.io.images import write_depth
    from depthsr.sensors import Sensor
    from depthsr.upsampling import upsample

    shape = truth.shape[0] // _SCALE, truth.shape[1] // _SCALE
    sensor, rng = Sensor("area", noise=_NOISE), np.random.default_rng(0)
    burst, photos = simulate_burst(truth, photo, shape, rng, frames=_FRAMES, sensor=sensor, color_shape=truth.shape)
    depths, photos[0] = [restore(frame, np.uint16) for frame in burst], photo
    write_depth(folder / "depth.png", depths[0])
    single = "bicubic", "learned", "fast", "edge-guided"
    return {
        **{name: partial(upsample, depths[0], guide=photo, method=name) for name in single},
        "fused": lambda: fuse(depths, photos, reference=0).depth,
        "fused, photogeometric": lambda: fuse(depths, photos, reference=0, method="photogeometric").depth,
    }


def _scored(methods: "Methods", truth: "np.ndarray") -> "tuple[dict[str, np.ndarray], dict[str, dict[str, float]]]":
    """Run and score each method, and print their table."""
    from depthsr import sample
    from depthsr.metrics import evaluate

    results, scores = {}, {}
    with progress_bar("Enlarging") as progress:
        for name, method in methods.items():
            method()  # The first call loads a network, or compiles.
            start = time.perf_counter()
            results[name] = method()
            seconds = {"seconds": time.perf_counter() - start}
            scores[name] = vars(evaluate(results[name], truth, tolerance=_TOLERANCE, camera=sample.CAMERA)) | seconds
            progress(len(results), len(methods))
    print(f"\n{'Method':<32}" + "".join(f"{title:>14}" for title in _COLUMNS.values()))
    for name, row in scores.items():
        print(f"{name:<32}" + "".join(f"{row[key]:14.2f}" for key in _COLUMNS))
    return results, scores
