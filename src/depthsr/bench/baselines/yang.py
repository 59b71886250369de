"""Yang, Wright, Huang and Ma (2010): one dictionary learned on features and details together, with L1 codes."""

from dataclasses import dataclass

import numpy as np

from depthsr.bench.baselines.anchored import ridge_map
from depthsr.bench.baselines.pipeline import Corpus, PatchMethod
from depthsr.bench.cache import Arrays
from depthsr.core.grid import resize
from depthsr.edge_guided import sparse
from depthsr.sensors import Sensor

ROUNDS, BATCH = 10, 4000


def lasso(signals: np.ndarray, atoms: np.ndarray, penalty: float, steps: int = 40) -> np.ndarray:
    """Per signal, the w that minimises |w @ atoms - signal|^2 / 2 + penalty * |w|_1, by ADMM."""
    stiffness = np.float32(10 * penalty)
    inverse = np.linalg.solve(atoms.T @ atoms + stiffness * np.eye(atoms.shape[1], dtype="f"), atoms.T)
    codes, dual = np.zeros((2, len(signals), len(atoms)), np.float32)
    for _ in range(steps):
        codes += (signals - (codes - dual) @ atoms) @ inverse
        codes.clip(-penalty / stiffness, penalty / stiffness, out=dual)
        codes -= dual
    return codes


@dataclass(frozen=True)
class Yang(PatchMethod):
    penalty: float = 0.2
    detail_weight: float = 2.0  # of the details beside the features, in training
    back_projections: int = 5

    def fit(self, corpus: Corpus) -> Arrays:
        (_, features, details), rng = corpus.examples, np.random.default_rng(corpus.seed)
        lengths = np.linalg.norm(features, axis=1, keepdims=True)
        joint = np.hstack([features, self.detail_weight * details]) / lengths
        atoms = sparse.unit_rows(joint[rng.integers(len(joint), size=corpus.atoms // 2)])
        for _ in range(ROUNDS):
            batch = joint[rng.integers(len(joint), size=BATCH)]
            codes = lasso(batch, atoms, self.penalty)
            atoms = sparse.unit_rows(atoms + ridge_map(codes, batch - codes @ atoms, 1.0))
        low, high = np.hsplit(atoms, [features.shape[1]])
        lengths = np.linalg.norm(low, axis=1, keepdims=True)
        return {"low": low / lengths, "high": high / lengths / self.detail_weight, "kernel": np.array(corpus.kernel)}

    def predict(self, model: Arrays, features: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(features, axis=1, keepdims=True)
        return lasso(features / lengths, model["low"], self.penalty) @ model["high"] * lengths

    def enlarge(self, model: Arrays, samples: np.ndarray) -> np.ndarray:
        """The patches' result, moved towards one in which the sensor would see `samples`."""
        result, shape = super().enlarge(model, samples), (len(samples), samples.shape[1])
        sensor, rng = Sensor(model["kernel"].item()), np.random.default_rng(0)
        # Point samples are aliased: pulling the result back onto them brings the jagged edges back.
        for _ in range(0 if sensor.kernel == "point" else self.back_projections):
            result = result + resize(samples - sensor.sample(result, shape, rng), result.shape)
        return result
