"""Timofte, De Smet and Van Gool: global and anchored neighbourhood regression (2013), and A+ (2014).

Each replaces sparse coding with ridge regression, so that a patch's detail is its features times a stored matrix.
"""

from dataclasses import dataclass

import numpy as np

from depthsr.bench.baselines.pipeline import Corpus, PatchMethod, most_alike
from depthsr.bench.cache import Arrays


def ridge_map(features: np.ndarray, details: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that writes a patch as a ridge combination of the rows of `features`, and combines `details` alike."""
    return np.linalg.solve(features.T @ features + ridge * np.eye(features.shape[1], dtype="f"), features.T @ details)


@dataclass(frozen=True)
class GlobalRegression(PatchMethod):
    """One matrix, from all the atoms."""

    ridge: float = 10.0

    def fit(self, corpus: Corpus) -> Arrays:
        return {"map": ridge_map(corpus.dictionaries["low"], corpus.dictionaries["high"], self.ridge)}

    def predict(self, model: Arrays, features: np.ndarray) -> np.ndarray:
        return features @ model["map"]


@dataclass(frozen=True)
class Anchored(PatchMethod):
    """One matrix per atom, from the atoms most like it. A patch uses that of its nearest atom."""

    neighbors: int = 10
    ridge: float = 0.01

    def pool(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Where neighbours come from: features of length 1, and their details."""
        return corpus.dictionaries["low"], corpus.dictionaries["high"]

    def fit(self, corpus: Corpus) -> Arrays:
        anchors, (features, details) = corpus.dictionaries["low"], self.pool(corpus)
        groups = np.array_split(anchors, 1 + len(anchors) // 64)
        neighborhoods = np.vstack([most_alike(np.abs(group @ features.T), self.neighbors) for group in groups])
        maps = [ridge_map(features[near], details[near], self.ridge) for near in neighborhoods]
        return {"low": anchors, "maps": np.array(maps)}

    def predict(self, model: Arrays, features: np.ndarray) -> np.ndarray:
        nearest = np.abs(features @ model["low"].T).argmax(1)
        return (features[:, None] @ model["maps"][nearest])[:, 0]


@dataclass(frozen=True)
class AdjustedAnchored(Anchored):
    """A+: the neighbours are training patches, not atoms."""

    neighbors: int = 1024
    ridge: float = 1.0

    def pool(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        _, features, details = corpus.examples
        lengths = np.linalg.norm(features, axis=1, keepdims=True)
        return features / lengths, details / lengths
