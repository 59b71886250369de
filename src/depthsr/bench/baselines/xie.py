"""Xie, Feris and Sun (2016): edges pieced together from examples by a Markov random field, then the same filter."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsr._support import extras
from depthsr._support.compiled import kernel
from depthsr.bench.baselines.pipeline import SCALE, Baseline, Corpus
from depthsr.bench.cache import Arrays
from depthsr.edge_guided import EdgeGuided, Training, patches, sparse
from depthsr.edge_guided.edges import coarse_edges, step_threshold, unmix
from depthsr.edge_guided.interpolation import interpolate
from depthsr.edge_guided.training import edge_examples

FARTHEST = 4.0  # pixels; distances to an edge are cut off here


def edge_proximity(edge_patches: np.ndarray, size: int) -> np.ndarray:
    """Each patch's distance transform, turned so that an empty patch is 0. Unlike edges, these compare gradually."""
    apart = np.pad(edge_patches.reshape(-1, size, size) == 0, ((0, 0), (0, int(FARTHEST)), (0, 0)), constant_values=1)
    distances = cv2.distanceTransform(apart.reshape(-1, size).view(np.uint8), cv2.DIST_L2, 3).reshape(apart.shape)
    return np.maximum(1 - distances[:, :size] / FARTHEST, 0).reshape(len(apart), -1)


def best_labels(costs: np.ndarray, pairs: np.ndarray, pair_costs: np.ndarray, rounds: int = 10) -> np.ndarray:
    """Min-sum belief propagation. `pair_costs[n, a, b]` is the price of labels a and b on the two nodes `pairs[n]`."""
    senders, receivers = pairs.T.ravel(), pairs.T[::-1].ravel()
    prices = np.concatenate([pair_costs, pair_costs.transpose(0, 2, 1)])
    messages, beliefs = np.zeros(prices.shape[:2], costs.dtype), costs
    for _ in range(rounds):
        replies = np.roll(messages, len(pairs), axis=0)
        messages = ((beliefs[senders] - replies)[:, :, None] + prices).min(1)
        messages -= messages.min(1, keepdims=True)
        beliefs = costs.copy()
        np.add.at(beliefs, receivers, messages)
    return beliefs.argmin(1)


@dataclass(frozen=True)
class Xie(Baseline):
    patch: int = 21
    stride: int = 2
    candidates: int = 5
    smoothness: float = 0.05
    shock_time: float = 0.125
    blend: float = 3.5

    @property
    def settings(self) -> EdgeGuided:
        return EdgeGuided(shock_time=self.shock_time, sharpening=0)

    def train(self, corpus: Corpus) -> Arrays:
        training, rng = Training(self.patch, patches=corpus.patches // 6), np.random.default_rng(corpus.seed)
        coarse, fine = edge_examples(corpus.truths, SCALE, training, self.settings, rng)
        distances = edge_proximity(coarse, self.patch)
        projection = sparse.principal_axes(distances, 0.99)
        return {"projection": projection, "coarse": distances @ projection, "fine": fine > 0}

    def enlarge(self, model: Arrays, samples: np.ndarray) -> np.ndarray:
        threshold = step_threshold(samples)
        coarse = coarse_edges(samples, threshold, (len(samples) * SCALE, samples.shape[1] * SCALE), self.settings)
        edges = self.recover(model, coarse) if coarse.any() else coarse
        return interpolate(unmix(samples, threshold), edges, threshold, True, self.blend)

    def recover(self, model: Arrays, coarse: np.ndarray) -> np.ndarray:
        size, padded = self.patch, np.pad(coarse, self.patch, "symmetric")
        occupied = patches.occupied(padded, size)[:: self.stride, :: self.stride]
        rows, columns = (self.stride * index for index in np.nonzero(occupied))
        features = edge_proximity(patches.cut(padded, rows, columns, size), size) @ model["projection"]
        costs, options = self._candidates(model["coarse"], features)
        labels = best_labels(costs, *self._seams(occupied, options, model["fine"].reshape(-1, size, size)))
        fine = model["fine"][options[np.arange(len(options)), labels]]

        total, taper = np.zeros(padded.shape, np.float32), patches.taper(size)
        patches.paste(total, rows, columns, size, fine * np.outer(taper, taper).ravel())
        return total[size:-size, size:-size] / patches.overlap(padded.shape, taper, self.stride)[size:-size, size:-size]

    def _candidates(self, examples: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each patch, the squared distances to its nearest examples, and their indices."""
        search = extras.require("sklearn.neighbors", "bench", "Xie's method").NearestNeighbors(algorithm="brute")
        distances, indices = search.fit(examples).kneighbors(features, self.candidates)
        return distances**2, indices

    def _seams(self, occupied: np.ndarray, options: np.ndarray, fine: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of neighbouring patches, and how much each two of their candidates differ where they overlap."""
        nodes, pairs, prices = occupied.cumsum().reshape(occupied.shape) - 1, [], []
        for present, index, pieces in (occupied, nodes, fine), (occupied.T, nodes.T, fine.swapaxes(1, 2)):
            both = present[:-1] & present[1:]
            pairs.append(np.column_stack([index[:-1][both], index[1:][both]]))
            upper, lower = (
                part.reshape(len(fine), -1).copy() for part in (pieces[:, self.stride :], pieces[:, : -self.stride])
            )
            prices.append(_differences(upper, lower, options[pairs[-1][:, 0]], options[pairs[-1][:, 1]]))
        return np.vstack(pairs), self.smoothness * np.vstack(prices)


@kernel
def _differences(upper: np.ndarray, lower: np.ndarray, above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """[n, a, b]: in how many pixels upper[above[n, a]] and lower[below[n, b]] differ."""
    counts = np.zeros((len(above), above.shape[1], below.shape[1]), np.float32)
    for n, a, b in np.ndindex(counts.shape):
        first, second, count = upper[above[n, a]], lower[below[n, b]], 0
        for pixel in range(len(first)):
            count += first[pixel] != second[pixel]
        counts[n, a, b] = count
    return counts
