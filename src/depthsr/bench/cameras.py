"""Our methods beside the filters that people run today, on a real matcher's depth and on each kind of sensor."""

import time
from functools import partial

import numpy as np

from depthsr.bench.peers import Filter, peers
from depthsr.bench.report import Report
from depthsr.bench.shots import Shot, default_shots
from depthsr.bench.study import Study
from depthsr.metrics import BAD, FLYING_TOLERANCES, evaluate
from depthsr.upsampling import upsample

MEASURES = {
    "Error, % of the distance": 2,
    "Pixels off by over 3%, %": 1,
    "Error of the normals, degrees": 1,
    "Flying pixels, %": 2,
    "Milliseconds": 1,
}  # with their digits


def run(study: Study, report: Report) -> None:
    cases, filters = study.shots or default_shots(study.plan.rooms), peers()
    report.say(
        "Every method fills the holes, and gives the truth's size. Each filter has the settings, of those in "
        "`depthsr.bench.peers`, with the least error on the frames that it is scored on; ours have none. Errors count "
        "up to half the distance. Columns other than real stereo and your frames are generated rooms."
    )
    for name, peer in filters.items():
        if peer.install:
            report.say(f"{name} is not installed: `{peer.install}`.")
    scores: dict[str, dict[str, np.ndarray]] = {}
    for case, shots in study.each(cases.items()):
        methods: dict[str, Filter] = {f"depthsr {name}": partial(_ours, method=name) for name in ("learned", "fast")}
        methods |= {name: peer.tuned([s[:3] for s in shots]) for name, peer in filters.items() if not peer.install}
        for name, method in methods.items():
            method(*shots[0][:2])  # the first call loads what it needs
            scores.setdefault(name, {})[case] = np.mean([_score(method, shot) for shot in shots], axis=0)

    first = next(iter(cases))
    rows = {name: by_case[first] for name, by_case in scores.items()}
    report.table(first.capitalize(), list(MEASURES), rows, list(MEASURES.values()))
    report.error_against_time({name: (row[0], row[-1]) for name, row in rows.items()}, f"Error on {first}, %")
    for index, (measure, digits) in enumerate(MEASURES.items() if len(cases) > 1 else ()):
        report.table(measure, list(cases), {name: [s[index] for s in scores[name].values()] for name in scores}, digits)


def _ours(depth: np.ndarray, photo: np.ndarray, method: str) -> np.ndarray:
    return upsample(depth, guide=photo, method=method, fill_holes=True)


def _score(method: Filter, shot: Shot) -> list[float]:
    start = time.perf_counter()
    result = method(shot.depth, shot.photo)
    milliseconds = 1000 * (time.perf_counter() - start)
    tolerance = BAD * float(np.nanmedian(shot.truth)) / FLYING_TOLERANCES
    scores = evaluate(result, shot.truth, tolerance=tolerance, camera=shot.camera)
    return [scores.relative_error, scores.percent_bad, scores.normal_error, scores.flying, milliseconds]
