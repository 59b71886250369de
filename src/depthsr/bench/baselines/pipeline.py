"""What the example-based methods share: Zeyde's features, training pairs, dictionaries, and the merging of patches."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from depthsr.bench.cache import Arrays
from depthsr.core.grid import resize
from depthsr.edge_guided import patches, sparse
from depthsr.scenes.corpus import CORPUS_SCENES, SCALE, corpus_truths
from depthsr.sensors.generic import Kernel, Sensor

PATCH = 3 * SCALE
MARGIN = 2  # samples added on each side, so that every pixel lies in as many patches
FLAT = 2.0  # a patch whose features are shorter than this, on depth from 0 to 255, stays bicubic
CHUNK = 2048  # patches predicted at once


@dataclass(frozen=True)
class Corpus:
    """Generated scenes as one sensor sees them. Each product is computed when a method first trains on it."""

    kernel: Kernel
    scenes: int = CORPUS_SCENES
    patches: int = 100_000
    atoms: int = 1024
    seed: int = 0

    @cached_property
    def truths(self) -> list[np.ndarray]:
        return corpus_truths(self.scenes, self.seed)

    @cached_property
    def examples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The PCA projection, each patch's features, and the detail that bicubic enlargement lacks there."""
        rng, gradients, details = np.random.default_rng(self.seed), [], []
        for truth in self.truths:
            samples = Sensor(self.kernel).sample(truth, (len(truth) // SCALE,) * 2, rng)
            smooth, rows, columns, found = describe(samples)
            busy = rng.permutation(np.flatnonzero(np.linalg.norm(found, axis=1) > FLAT))[: self.patches // self.scenes]
            gradients.append(found[busy])
            details.append(patches.cut(truth - smooth, rows[busy], columns[busy], PATCH))
        stacked = np.concatenate(gradients)
        projection = sparse.principal_axes(stacked, 0.999)
        return projection, stacked @ projection, np.concatenate(details)

    @cached_property
    def dictionaries(self) -> Arrays:
        """Zeyde's pair, which Timofte's methods and the neighbour embeddings also take as their anchors."""
        _, features, details = self.examples
        atoms = sparse.learn_atoms(features, self.atoms, 3, 20, np.random.default_rng(self.seed))
        return {"low": atoms, "high": sparse.fit_partner(sparse.encode(features, atoms, 3), details, self.atoms)}


class Baseline(ABC):
    @abstractmethod
    def train(self, corpus: Corpus) -> Arrays: ...

    @abstractmethod
    def enlarge(self, model: Arrays, samples: np.ndarray) -> np.ndarray:
        """Float32 depth from 0 to 255, without holes, SCALE times larger."""


class PatchMethod(Baseline):
    """Bicubic enlargement, plus the detail that `predict` gives for each patch."""

    def fit(self, corpus: Corpus) -> Arrays:
        return corpus.dictionaries

    @abstractmethod
    def predict(self, model: Arrays, features: np.ndarray) -> np.ndarray: ...

    def train(self, corpus: Corpus) -> Arrays:
        return {"projection": corpus.examples[0], **self.fit(corpus)}

    def enlarge(self, model: Arrays, samples: np.ndarray) -> np.ndarray:
        smooth, rows, columns, gradients = describe(np.pad(samples, MARGIN, "edge"))
        features, total = gradients @ model["projection"], np.zeros_like(smooth)
        busy = np.flatnonzero(np.linalg.norm(features, axis=1) > FLAT)
        for start in range(0, len(busy), CHUNK):
            part = busy[start : start + CHUNK]
            patches.paste(total, rows[part], columns[part], PATCH, self.predict(model, features[part]).astype("f"))
        result = smooth + total / patches.overlap(smooth.shape, np.ones(PATCH), SCALE)
        return result[MARGIN * SCALE : -MARGIN * SCALE, MARGIN * SCALE : -MARGIN * SCALE]


def describe(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The bicubic enlargement, its patches' rows and columns, and their first and second derivatives on both axes."""
    smooth = resize(samples, (len(samples) * SCALE, samples.shape[1] * SCALE))
    first, second = np.zeros((2, 1, 2 * SCALE + 1), np.float32)
    first[0, [SCALE // 2, -1 - SCALE // 2]], second[0, ::SCALE] = (-1, 1), (0.5, -1, 0.5)
    derivatives = np.array([cv2.filter2D(smooth, -1, taps) for taps in (first, first.T, second, second.T)])
    rows, columns = np.mgrid[: len(smooth) - PATCH + 1 : SCALE, : smooth.shape[1] - PATCH + 1 : SCALE].reshape(2, -1)
    return smooth, rows, columns, np.hstack([patches.cut(plane, rows, columns, PATCH) for plane in derivatives])


def most_alike(similarity: np.ndarray, count: int) -> np.ndarray:
    """The indices of each row's `count` largest values."""
    count = min(count, similarity.shape[1])
    return np.argpartition(similarity, -count, axis=1)[:, -count:]
