"""Ghesu's experiments: the table on simulated sequences, convergence, and the comparison on a real recording."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from depthsr.bench.report import Report
from depthsr.bench.scenes import Scene, middle
from depthsr.bench.study import Study
from depthsr.bursts import SLIDES_SENSOR, simulate_burst
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.grid import resize, resize_nearest
from depthsr.fusion import fuse
from depthsr.io.formats.ply import write_ply
from depthsr.io.preview import colorize, depth_limits, relief
from depthsr.io.recordings import Recording
from depthsr.metrics import evaluate
from depthsr.photogeometric.settings import Photogeometric

SCALE, BORDER = 4, 8
SENSOR = replace(SLIDES_SENSOR, noise=5)
INPUT = "input"
COMPARED = {
    "MAP-L1": Photogeometric.map_l1(),
    "MAP-L2": Photogeometric.map_l2(),
    "as published": Photogeometric.published(),
    "photogeometric": Photogeometric(),
}
COUPLED = "as published", "photogeometric"
VIEW = 120, 160  # the part of a recording's frames that is shown


def run(study: Study, report: Report) -> None:
    if scenes := [scene for scene in study.crops(SCALE) if scene.color is not None]:
        compare_on_sequences(study, report, scenes)
        plot_convergence(study, report, scenes[0])
    else:
        report.say("The scenes have no colour, which the simulated sequences need.")
    report.say("## A real recording")
    if study.recording is None:
        report.say("None was given. `--recording FOLDER` adds range, colour and a coloured mesh for each method.")
    else:
        compare_on_recording(study, report, study.recording)


def sequence(scene: Scene, number: int, frames: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    assert scene.color is not None
    shape = len(scene.truth) // SCALE, scene.truth.shape[1] // SCALE
    return simulate_burst(scene.whole, scene.color, shape, np.random.default_rng(number), frames=frames, sensor=SENSOR)


def quality(result: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """PSNR and SSIM of a map; of a photo, their means over its channels."""
    if truth.ndim == 3:  # one is added, since 0 would mean "missing"
        return np.mean([quality(result[..., n] + 1.0, truth[..., n] + 1.0) for n in range(3)], axis=0)
    scores = evaluate(result, truth, peak=255, border=BORDER)
    return np.array([scores.psnr, scores.ssim])


def compare_on_sequences(study: Study, report: Report, scenes: list[Scene]) -> None:
    plan, uncoupled = study.plan, {f"{name}, term off": replace(COMPARED[name], coupling=0) for name in COUPLED}
    ranges, colors = defaultdict(list), defaultdict(list)
    for scene, number in study.each([(scene, number) for scene in scenes for number in range(plan.sequences)]):
        assert scene.color is not None
        depths, photos = sequence(scene, number, plan.frames)
        ranges[INPUT].append(quality(resize(depths[0], scene.truth.shape), scene.truth))
        colors[INPUT].append(quality(resize(photos[0], scene.truth.shape), scene.color))
        for name, settings in (COMPARED | uncoupled).items():
            fusion = fuse(depths, photos, SCALE, reference=0, method=settings, fill_holes=True)
            ranges[name].append(quality(fusion.depth, scene.truth))
            if name in COMPARED and fusion.color is not None:
                colors[name].append(quality(fusion.color, scene.color))

    def by_scene(results: list[np.ndarray]) -> np.ndarray:
        means = np.reshape(results, (len(scenes), plan.sequences, 2)).mean(1)
        return np.vstack([means, means.mean(0)])

    report.say(
        f"Means over {plan.sequences} x {plan.frames} frames per scene, enlarged by {SCALE}, with range noise of "
        f"{SENSOR.noise} in 255. The input is the reference frame, enlarged bicubically."
    )
    columns = [*(scene.name for scene in scenes), "mean"]
    for kind, results in ("Range", ranges), ("Colour", colors):
        for index, (measure, digits) in enumerate([("PSNR", 2), ("SSIM", 3)]):
            rows = {name: by_scene(results[name])[:, index] for name in (INPUT, *COMPARED)}
            report.table(f"{kind}: {measure}", columns, rows, digits)
    gains = {name: (by_scene(ranges[name]) - by_scene(ranges[f"{name}, term off"]))[:, 0] for name in COUPLED}
    report.table("The guided-filter term: PSNR of range with it, minus without", columns, gains)


def plot_convergence(study: Study, report: Report, scene: Scene) -> None:
    burst, rounds = sequence(scene, 0, study.plan.frames), study.plan.rounds

    def psnr(settings: Photogeometric) -> float:
        return quality(fuse(*burst, SCALE, reference=0, method=settings, fill_holes=True).depth, scene.truth)[0]

    rows = {name: [psnr(replace(COMPARED[name], rounds=n)) for n in rounds] for name in study.each(COUPLED)}
    report.table("Convergence: PSNR of range after each round", list(map(str, rounds)), rows, 2)
    with report.plot("convergence") as axes:
        for name, row in rows.items():
            axes[0, 0].plot(rounds, row, "o-", label=name)
        axes[0, 0].set(xlabel="IRLS round", ylabel="PSNR of range, dB", title=scene.name)
        axes[0, 0].legend()


def compare_on_recording(study: Study, report: Report, recording: Recording) -> None:
    frames = list(recording[: study.plan.frames])
    reference = frames[len(frames) // 2]
    shape, whole = reference.depth.shape, study.plan.crop is None
    view = middle(shape, *VIEW)
    part = np.s_[:, :] if whole else view
    depths = [frame.depth[part] for frame in frames]
    photos = [resize(to_rgb8(as_color(frame.color)), shape)[part] for frame in frames]  # type: ignore[arg-type]
    large = len(depths[0]) * SCALE, depths[0].shape[1] * SCALE
    results = {
        INPUT: (resize_nearest(depths[len(frames) // 2], large), resize_nearest(photos[len(frames) // 2], large))
    }
    for name, settings in study.each(COMPARED.items()):
        fusion = fuse(depths, photos, SCALE, method=settings)
        results[name] = fusion.depth, fusion.color  # type: ignore[assignment]
    if whole:
        box = tuple(slice(side.start * SCALE, side.stop * SCALE) for side in view)
        results = {name: (depth[box], color[box]) for name, (depth, color) in results.items()}

    report.say(f"The middle of {len(frames)} frames. Rows: range, its relief, colour, and the coloured surface, lit.")
    limits = depth_limits(results[INPUT][0])
    with report.plot("recording", 4, len(results), (4, 3.1)) as axes:
        for column, (name, (depth, color)) in zip(axes.T, results.items(), strict=True):
            lit = relief(depth, limits)
            surface = (color * (lit / 200)).clip(0, 255).astype(np.uint8)
            for axis, picture in zip(column, (colorize(depth, limits), lit, color, surface), strict=True):
                axis.imshow(picture)
                axis.set_axis_off()
            column[0].set_title(name)

    camera = reference.camera
    if camera is None or (reference.depth_scale is None and reference.depth.dtype.kind != "f"):
        report.say("Meshes need the recording's camera and unit: pass `--camera` and `--depth-scale`.")
        return
    height, width = reference.depth[view].shape
    camera = replace(camera, cx=camera.cx - view[1].start, cy=camera.cy - view[0].start, width=width, height=height)
    paths = {name: report.path(name.lower().replace(" ", "-"), ".ply") for name in results}
    for name, (depth, color) in results.items():
        write_ply(paths[name], depth, camera, color, depth_scale=reference.depth_scale, mesh=True)
    report.say("Coloured meshes: " + ", ".join(f"[{name}]({path.name})" for name, path in paths.items()))
