"""Neighbour embedding: write a patch's features as a mix of its nearest atoms, and mix their details alike.

The three kinds differ in what the weights may be.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from depthsr.bench.baselines.pipeline import PatchMethod, most_alike
from depthsr.bench.cache import Arrays


@dataclass(frozen=True)
class Embedding(PatchMethod):
    neighbors: int = 6
    ridge: float = 0.01

    @abstractmethod
    def weights(self, near: np.ndarray, features: np.ndarray) -> np.ndarray:
        """(patches, neighbours), from (patches, neighbours, features) and (patches, features)."""

    def predict(self, model: Arrays, features: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(features, axis=1, keepdims=True)
        similarity = features @ model["low"].T
        chosen = most_alike(np.abs(similarity), self.neighbors)
        signs = np.sign(np.take_along_axis(similarity, chosen, 1))  # an atom stands for its negative too
        weights = self.weights(model["low"][chosen] * signs[..., None], features / lengths)
        return ((weights * signs * lengths).astype(np.float32)[:, None] @ model["high"][chosen])[:, 0]

    def solve(self, vectors: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Per patch, w with (G + ridge I) w = right, where G is the Gram matrix of its `vectors`."""
        gram = vectors @ vectors.transpose(0, 2, 1) + self.ridge * np.eye(vectors.shape[1])
        return np.linalg.solve(gram, right[..., None])[..., 0]


@dataclass(frozen=True)
class LocallyLinear(Embedding):
    """Chang, Yeung and Xiong (2004): weights that sum to 1."""

    def weights(self, near: np.ndarray, features: np.ndarray) -> np.ndarray:
        weights = self.solve(near - features[:, None], np.ones(near.shape[:2]))
        return weights / weights.sum(1, keepdims=True)


@dataclass(frozen=True)
class LeastSquares(Embedding):
    """Any weights."""

    def weights(self, near: np.ndarray, features: np.ndarray) -> np.ndarray:
        return self.solve(near, np.einsum("pnf,pf->pn", near, features))


@dataclass(frozen=True)
class NonNegative(Embedding):
    """Bevilacqua, Roumy, Guillemot and Alberi Morel (2012): weights of 0 or more."""

    def weights(self, near: np.ndarray, features: np.ndarray) -> np.ndarray:
        damping, zeros = np.sqrt(self.ridge) * np.eye(near.shape[1]), np.zeros(near.shape[1])
        systems = zip(near, features, strict=True)
        return np.array([nnls(np.vstack([atoms.T, damping]), np.append(patch, zeros))[0] for atoms, patch in systems])
