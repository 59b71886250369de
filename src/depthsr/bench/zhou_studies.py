"""What each part of the edge-guided method is worth: Figure 4, the stages, the paper's future work, and colour."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from depthsr.bench.baselines.pipeline import SCALE, Corpus
from depthsr.bench.cache import Arrays, cached, entry
from depthsr.bench.report import Report
from depthsr.bench.scenes import Scene
from depthsr.bench.study import Method, Study, built_in, enlarge
from depthsr.bench.zhou import BORDER, bicubic, score, shares
from depthsr.edge_guided import EdgeGuided, Training
from depthsr.edge_guided.dictionary import save_dictionary
from depthsr.edge_guided.interpolation import interpolate
from depthsr.edge_guided.training import train_dictionary
from depthsr.metrics import evaluate

COLUMNS = ["RMSE / bicubic's", "PE / bicubic's", "seconds"]
STAGES = {
    "all stages": EdgeGuided(),
    "no shock filter": EdgeGuided(shock_time=0),
    "no edge recovery": EdgeGuided(recover=False),
    "no region test": EdgeGuided(regions=False),
    "no blending": EdgeGuided(blend=0),
    "Xie's shock filter": EdgeGuided(shock_time=0.125, sharpening=0),
    "Xie's shock filter, no edge recovery": EdgeGuided(shock_time=0.125, sharpening=0, recover=False),
}


def run(study: Study, report: Report) -> None:
    scenes, plan, corpus = study.crops(SCALE), study.plan, replace(study.plan.corpus)
    reference = np.array([score(bicubic, scene) for scene in scenes])

    def measure(method: EdgeGuided | Method) -> list[float]:
        scores = np.array([score(built_in(method) if isinstance(method, EdgeGuided) else method, s) for s in scenes])
        return [*shares(scores, reference), scores[:, -1].mean()]

    stages: dict[str, EdgeGuided | Method] = {**STAGES, "no edges": without_edges}
    report.table("Each stage turned off", COLUMNS, {name: measure(stages[name]) for name in study.each(stages)})

    usual = Training(patches=plan.patches)
    by_size = {
        size: measure(EdgeGuided(dictionary=trained(study, corpus, replace(usual, patch=size))[0]))
        for size in study.each(plan.patch_sizes)
    }
    by_stride = {stride: measure(EdgeGuided(stride=stride)) for stride in study.each(plan.strides)}
    sweeps = {"patch size": by_size, "stride": by_stride}
    for name, rows in sweeps.items():
        report.table(f"Figure 4: {name}", COLUMNS, {str(value): row for value, row in rows.items()})
    with report.plot("figure4", 1, 2) as axes:
        for axis, (name, rows) in zip(axes[0], sweeps.items(), strict=True):
            axis.plot(list(rows), [row[0] for row in rows.values()], "o-")
            axis.set(xlabel=name, ylabel=COLUMNS[0], xticks=list(rows))

    proposals = {}
    for name, training in study.each([("K-SVD", usual), ("fast training", replace(usual, fast=True))]):
        path, seconds = trained(study, corpus, training)
        proposals[f"generated scenes, {name}"] = [*measure(EdgeGuided(dictionary=path)), seconds]
        own = replace(training, patches=plan.patches // 5, atoms=128)
        proposals[f"the input's own pyramid, {name}"] = [*measure(EdgeGuided(dictionary=own)), np.nan]
    note = "A dictionary from the input is trained anew in each call, so its training is part of `seconds`."
    report.table("The paper's future work", [*COLUMNS, "seconds to train"], proposals, note=note)
    compare_on_color(study, report, [scene.color for scene in scenes if scene.color is not None])


def without_edges(samples: np.ndarray, scale: int, guide: np.ndarray | None) -> np.ndarray:
    """The filter's Gaussian alone."""
    return interpolate(samples, np.zeros((len(samples) * scale, samples.shape[1] * scale), bool), samples, True, 0)


def trained(study: Study, corpus: Corpus, training: Training) -> tuple[Path, float]:
    """The file of an edge dictionary, and the seconds that its training took."""
    path = entry(study.cache, training, corpus)
    timing = path.with_suffix(".time.npz")

    def build() -> Arrays:
        truths = corpus.truths
        train_dictionary(truths, replace(training, patches=100, rounds=1), [SCALE])  # loads or compiles the kernels
        start = time.perf_counter()
        save_dictionary(path, train_dictionary(truths, training, [SCALE]))
        return {"seconds": np.array(time.perf_counter() - start)}

    if not path.exists():
        timing.unlink(missing_ok=True)
    return path, float(cached(timing, build)["seconds"])


def compare_on_color(study: Study, report: Report, photos: list[np.ndarray]) -> None:
    if not photos:
        report.say("The scenes have no colour, so the claim about colour images is not tested.")
        return
    # One is added to each channel, since 0 would mean "missing".
    planes = [Scene("", photo[..., channel] + np.float32(1), None) for photo in photos for channel in range(3)]
    methods = {"bicubic": bicubic, "edge-guided": built_in("edge-guided")}
    rows: dict[str, list[float]] = {name: [] for name in methods}
    for sensor in study.each(("bicubic", "point")):
        for name, row in rows.items():
            scores = [
                evaluate(result, plane.truth, peak=255, border=BORDER)
                for plane in planes
                for result in enlarge(methods[name], plane, sensor, SCALE)[0]
            ]
            row += list(np.mean([(s.psnr, s.ssim) for s in scores], axis=0))
    columns = ["PSNR, blurred", "SSIM, blurred", "PSNR, point samples", "SSIM, point samples"]
    report.table("Colour images, one channel at a time", columns, rows, [2, 3, 2, 3])
