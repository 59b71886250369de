"""Zhou's Tables 1 to 5, and a sheet of crops like Figures 5 and 6."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from scipy.ndimage import median_filter

from depthsr.bench.baselines import BASELINES, vdsr
from depthsr.bench.baselines.pipeline import SCALE, Baseline, Corpus
from depthsr.bench.cache import Arrays, cached, entry
from depthsr.bench.report import Report
from depthsr.bench.scenes import Scene
from depthsr.bench.study import Method, Study, built_in, enlarge
from depthsr.io.preview import colorize, depth_limits
from depthsr.metrics import evaluate
from depthsr.upsampling import upsample

BORDER = 14
LEVELS = {"venus": 8, "tsukuba": 16}  # grey levels per disparity; Cones, Teddy and all other scenes count 4
MEASURES = {"RMSE": 3, "SSIM": 4, "PSNR": 2, "percent of error": 2, "seconds": 4}  # with their digits
PICTURED = "bicubic", "A+", "Zeyde", "Xie", "edge-guided"
CROP = 64
bicubic = built_in("bicubic")


def run(study: Study, report: Report) -> None:
    scenes, methods = study.crops(SCALE), compared_methods(study, study.plan.corpus)
    report.say(
        f"Xie's protocol: every fourth pixel, from (2, 2) and from (1, 1); a border of {BORDER} left out; errors in "
        "disparities. No method is given a guide."
    )
    scores = {name: np.array([score(methods[name], scene) for scene in scenes]) for name in study.each(methods)}
    for index, (measure, digits) in enumerate(MEASURES.items()):
        rows = {name: [*values[:, index], values[:, index].mean()] for name, values in scores.items()}
        report.table(f"Table {index + 1}: {measure}", [*(scene.name for scene in scenes), "mean"], rows, digits)
    report_shares(report, "Point samples", scores)
    draw_crops(report, scenes[:4], {name: methods[name] for name in (*PICTURED, *study.own_methods)})
    if study.plan.blurred_too:
        methods = compared_methods(study, replace(study.plan.corpus, kernel="bicubic"))
        scores = {name: np.array([score(methods[name], s, "bicubic") for s in scenes]) for name in study.each(methods)}
        report_shares(report, "Blurred samples, as the paper's text has them", scores)


def compared_methods(study: Study, corpus: Corpus) -> dict[str, Method]:
    def trained(baseline: Baseline, model: Arrays) -> Method:
        return lambda samples, scale, guide: baseline.enlarge(model, samples)

    corpus = replace(corpus)  # a copy, so that its training data is freed afterwards
    methods = {"bicubic": bicubic, "nearest": built_in("nearest"), "median": median_baseline}
    for name, baseline in study.each(BASELINES.items()):
        methods[name] = trained(baseline, cached(entry(study.cache, baseline, corpus), partial(baseline.train, corpus)))
    methods[vdsr.NAME] = partial(vdsr.enlarge, kernel=corpus.kernel)
    return {**methods, "edge-guided": built_in("edge-guided"), **study.own_methods}


def median_baseline(samples: np.ndarray, scale: int, guide: np.ndarray | None) -> np.ndarray:
    """Nearest-neighbour, a 7x7 median, and a tenth of bicubic: what a method has to beat to be worth its code."""
    return 0.9 * median_filter(upsample(samples, scale, method="nearest"), 7) + 0.1 * bicubic(samples, scale, guide)


def score(method: Method, scene: Scene, sensor: str = "point") -> np.ndarray:
    """The MEASURES of one method on one scene."""
    (results, seconds), levels = enlarge(method, scene, sensor, SCALE), LEVELS.get(scene.name.lower(), 4)
    scores = [evaluate(r / levels, scene.truth / levels, peak=255, tolerance=1, border=BORDER) for r in results]
    return np.mean([(s.rmse, s.ssim, s.psnr, s.percent_error, seconds) for s in scores], axis=0)


def shares(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """RMSE and percent of error over the reference's, as means over the scenes."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.mean(scores[:, [0, 3]] / reference[:, [0, 3]], axis=0)


def report_shares(report: Report, title: str, scores: dict[str, np.ndarray]) -> None:
    rows = {name: [*shares(s, scores["bicubic"]), *shares(s, scores["Zeyde"])] for name, s in scores.items()}
    report.table(title, ["RMSE / bicubic's", "PE / bicubic's", "RMSE / Zeyde's", "PE / Zeyde's"], rows)


def draw_crops(report: Report, scenes: list[Scene], methods: dict[str, Method]) -> None:
    """For each scene, the square in which bicubic does worst."""
    report.say("## Figures 5 and 6")
    with report.plot("crops", len(scenes), 1 + len(methods), (2.2, 2.3)) as axes:
        for row, scene in zip(axes, scenes, strict=True):
            pictures = {name: enlarge(method, scene, "point", SCALE)[0][0] for name, method in methods.items()}
            error = cv2.blur(np.abs(pictures["bicubic"] - scene.whole), (CROP, CROP), anchor=(0, 0))
            error = error[: len(error) - CROP + 1, : error.shape[1] - CROP + 1]
            box = tuple(slice(at, at + CROP) for at in np.unravel_index(error.argmax(), error.shape))
            for axis, (name, picture) in zip(row, [(scene.name, scene.whole), *pictures.items()], strict=True):
                axis.imshow(colorize(picture[box], depth_limits(scene.whole[box])), interpolation="nearest")
                axis.set_title(name, fontsize=10)
                axis.set_axis_off()
