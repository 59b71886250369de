"""Zeyde, Elad and Protter (2010): code the features with OMP, and apply the same code to the dictionary of details."""

from dataclasses import dataclass

import numpy as np

from depthsr.bench.baselines.pipeline import Corpus, PatchMethod
from depthsr.bench.cache import Arrays
from depthsr.edge_guided import sparse


@dataclass(frozen=True)
class Zeyde(PatchMethod):
    sparsity: int = 3
    ridge: float = 5.0

    def fit(self, corpus: Corpus) -> Arrays:
        (_, features, details), atoms = corpus.examples, corpus.dictionaries["low"]
        codes = sparse.encode(features, atoms, self.sparsity)
        return {"low": atoms, "high": sparse.fit_partner(codes, details, len(atoms), self.ridge)}

    def predict(self, model: Arrays, features: np.ndarray) -> np.ndarray:
        return sparse.decode(sparse.encode(features, model["low"], self.sparsity), model["high"])
