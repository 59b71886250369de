"""Search each baseline's settings, one at a time, for the lowest RMSE on generated scenes that it was not trained on.

python benchmarks/tune_baselines.py [point|bicubic] [NAME ...]
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np

from depthsr.bench.baselines import BASELINES
from depthsr.bench.baselines.pipeline import Corpus
from depthsr.core.grid import resize
from depthsr.sensors import Sensor

EMBEDDING = {"neighbors": (6, 12, 24, 48), "ridge": (0.001, 0.01, 0.1, 0.5)}
CHOICES = {
    "NE+LLE": EMBEDDING,
    "NE+LS": EMBEDDING,
    "NE+NNLS": EMBEDDING,
    "GR": {"ridge": (0.001, 0.01, 1, 10)},
    "ANR": {"neighbors": (10, 20, 40, 80), "ridge": (0.01, 0.1, 0.5)},
    "A+": {"neighbors": (256, 1024, 2048), "ridge": (0.01, 0.1, 1, 5)},
    "Yang": {"detail_weight": (0.3, 1, 2), "penalty": (0.03, 0.1, 0.2), "back_projections": (0, 1, 5)},
    "Zeyde": {"sparsity": (1, 2, 3, 6), "ridge": (0.01, 0.1, 1, 5)},
    "Xie": {"patch": (9, 13, 21), "stride": (2, 3), "smoothness": (0.01, 0.05, 0.3), "shock_time": (0.05, 0.125)},
}

if __name__ == "__main__":
    kernel, *names = sys.argv[1:] or ["point"]
    corpus, rng = Corpus(kernel), np.random.default_rng(0)
    cases = [(Sensor(kernel).sample(t, (80, 80), rng), t) for t in Corpus(kernel, scenes=5, seed=1).truths]

    @cache
    def share_of_bicubic(baseline) -> float:
        model = baseline.train(corpus)
        errors = [[baseline.enlarge(model, low) - t, resize(low, t.shape) - t] for low, t in cases]
        return float(np.mean([np.linalg.norm(ours) / np.linalg.norm(bicubic) for ours, bicubic in errors]))

    for name in names or BASELINES:
        best = BASELINES[name]
        for setting, values in CHOICES[name].items():
            scores = {value: share_of_bicubic(replace(best, **{setting: value})) for value in values}
            best = replace(best, **{setting: min(scores, key=scores.get)})
            print(name, setting, *(f"{value}: {score:.4f}" for value, score in scores.items()), sep="  ", flush=True)
