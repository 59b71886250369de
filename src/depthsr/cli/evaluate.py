"""depthsr eval"""

import json
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr.cli import options
from depthsr.cli.terminal import note, progress_bar

_LABELS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "psnr": "PSNR, dB",
    "ssim": "SSIM",
    "percent_error": "Bad pixels, %",
    "flying": "Flying pixels, %",
    "missing": "Missing, %",
    "relative_error": "Relative error, %",
    "percent_bad": "Off by over 3%, %",
    "normal_error": "Normals, degrees",
}


def evaluate(
    result: Annotated[Path, Argument(help="A depth map, or a folder of them.")],
    truth: Annotated[Path, Argument(help="The true depth, of the same size and unit; folders are paired by name.")],
    peak: Annotated[
        float | None, Option(help="The range for PSNR and SSIM. [default: 255 in 8 bits, else the truth's]")
    ] = None,
    tolerance: Annotated[float | None, Option(help="The largest error of a good pixel. [default: peak / 255]")] = None,
    border: Annotated[int, Option(help="Pixels left out on each side.")] = 0,
    camera: Annotated[
        str | None, Option(help="For the error of the normals: a file, or fx,fy,cx,cy. [default: the truth's own]")
    ] = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Score a result against the truth."""
    from depthsr import metrics
    from depthsr.io.errors import listing
    from depthsr.io.recordings import open_recording
    from depthsr.io.recordings.pairing import pair_files

    results, truths = (
        open_recording(result, color=False, key=key),
        open_recording(truth, color=False, key=key, camera=camera),
    )
    by_name = {Path(f"{frame.name}.depth"): index for index, frame in enumerate(truths)}
    partners = pair_files([frame.name for frame in results], list(by_name))
    pairs = [(index, by_name[partner]) for index, partner in enumerate(partners) if partner]
    if not pairs:
        raise ValueError(f"no frame of {result} has the name of one in {truth}; name them alike")
    if alone := [frame.name for frame, partner in zip(results, partners, strict=True) if not partner]:
        note(f"Left out for want of a truth: {listing(alone)}")

    means = dict.fromkeys(_LABELS, 0.0)
    with progress_bar("Scoring") as progress:
        for done, (own, true) in enumerate(pairs, 1):
            try:
                wanted = truths[true]
                scores = metrics.evaluate(
                    results[own].depth,
                    wanted.depth,
                    peak=peak,
                    tolerance=tolerance,
                    border=border,
                    camera=wanted.camera,
                )
            except ValueError as error:
                raise ValueError(f"{results[own].name}: {error}" if len(pairs) > 1 else error) from error
            means = {name: mean + getattr(scores, name) / len(pairs) for name, mean in means.items()}
            progress(done, len(pairs))
    if as_json:
        # JSON has no infinity, which is the PSNR of a perfect result.
        print(json.dumps({name: mean if math.isfinite(mean) else None for name, mean in means.items()}, indent=2))
        return
    if len(pairs) > 1:
        print(f"Mean of {len(pairs)} frames")
    for name, label in _LABELS.items():
        if not math.isnan(means[name]):
            print(f"{label:<18}{means[name]:.5g}")
