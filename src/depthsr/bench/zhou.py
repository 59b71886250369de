"""Zhou's Tables 1 to 5, and a sheet of crops like Figures 5 and 6."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from scipy.ndimage import median_filter

from depthsr.bench.baselines import BASELINES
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

# The row "CNN" of the paper's five tables.
VDSR_PRINTED = {
    "bowling": (2.238, 0.922, 40.667, 4.232, 6.7),
    "artl": (3.798, 0.745, 36.538, 19.169, 2.1),
    "aloe": (3.245, 0.865, 37.764, 13.454, 4.8),
    "cones": (1.778, 0.880, 43.131, 6.993, 3.5),
    "indian": (0.987, 0.987, 48.237, 1.795, 12.9),
    "venus": (0.845, 0.951, 49.587, 1.696, 3.6),
    "warrior": (4.424, 0.904, 35.214, 8.077, 10.0),
    "tsukuba": (3.505, 0.843, 37.237, 11.340, 2.3),
    "hand": (2.174, 0.983, 41.396, 2.624, 13.7),
    "dove": (1.214, 0.988, 46.444, 1.690, 12.9),
}


def run(study: Study, report: Report) -> None:
    scenes, methods = study.crops(SCALE), compared_methods(study, study.plan.corpus)
    report.say(
        f"Xie's protocol: every fourth pixel, from (2, 2) and from (1, 1); a border of {BORDER} left out; errors in "
        "disparities. No method is given a guide. VDSR is not run: its row "
        "holds the figures printed in the paper, under the paper's own protocol."
    )
    scores = {name: np.array([score(methods[name], scene) for scene in scenes]) for name in study.each(methods)}
    printed = np.array([VDSR_PRINTED.get(scene.name.lower(), [np.nan] * len(MEASURES)) for scene in scenes])
    for index, (measure, digits) in enumerate(MEASURES.items()):
        rows = {name: [*values[:, index], values[:, index].mean()] for name, values in scores.items()}
        rows["VDSR (printed)"] = [*printed[:, index], np.nan]
        report.table(f"Table {index + 1}: {measure}", [*(scene.name for scene in scenes), "mean"], rows, digits)
    if np.isnan(printed).all():
        means = {"VDSR (printed)": np.mean(list(VDSR_PRINTED.values()), axis=0)}
        report.table("Printed means over the paper's ten scenes", list(MEASURES), means, list(MEASURES.values()))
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
