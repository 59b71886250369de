"""The protocol of today's literature: three scales, each simulated sensor, and error against time."""

import numpy as np

from depthsr.bench.report import Report
from depthsr.bench.scenes import Scene
from depthsr.bench.study import SENSORS, Method, Study, built_in, enlarge
from depthsr.metrics import evaluate

SCALES = 4, 8, 16
MEASURES = "RMSE", "MAE", "Percent of flying pixels"


def run(study: Study, report: Report) -> None:
    scenes = study.crops(max(SCALES))
    methods = {name: built_in(name) for name in ("nearest", "bicubic", "edge-guided", "fast", "learned")}
    if scenes[0].color is not None:
        methods |= {f"{name}, guided": built_in(name, guided=True) for name in ("fast", "learned")}
    methods |= study.own_methods
    cases = [(sensor, scale) for sensor in SENSORS for scale in SCALES]
    scores = {
        (name, case): np.mean([score(methods[name], scene, *case) for scene in scenes], axis=0)
        for name, case in study.each([(name, case) for name in methods for case in cases])
    }

    report.say(
        "Means over the scenes, on a scale of 0 to 255. `point` takes one pixel of each cell, `bicubic` reduces "
        f"bicubically, and `noisy` takes the cell's mean and adds noise of {SENSORS['noisy'].noise}."
    )
    columns = [f"{sensor} x{scale}" for sensor, scale in cases]
    for index, measure in enumerate(MEASURES):
        report.table(measure, columns, {name: [scores[name, case][index] for case in cases] for name in methods}, 2)
    rows = {
        name: [np.mean([scores[name, (sensor, 4)][1] for sensor in SENSORS]), 1000 * scores[name, ("point", 4)][-1]]
        for name in methods
    }
    report.table("Error against time, at x4", ["MAE over the sensors", "ms per scene"], rows, [2, 1])
    report.error_against_time(rows, "MAE at x4")


def score(method: Method, scene: Scene, sensor: str, scale: int) -> np.ndarray:
    """The MEASURES, and the seconds."""
    results, seconds = enlarge(method, scene, sensor, scale, guided=True)
    scores = [evaluate(result, scene.truth, peak=255) for result in results]
    return np.mean([(s.rmse, s.mae, s.flying, seconds) for s in scores], axis=0)
