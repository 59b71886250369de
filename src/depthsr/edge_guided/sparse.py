"""Sparse coding: orthogonal matching pursuit (OMP), and K-SVD to learn its atoms. Signals and atoms are rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from depthsr._support.compiled import in_blocks, kernel


class Codes(NamedTuple):
    """Signal n is about the sum of `weights[n, k] * atoms[indices[n, k]]`. An unused slot has weight 0."""

    indices: np.ndarray
    weights: np.ndarray


def encode(signals: np.ndarray, atoms: np.ndarray, sparsity: int) -> Codes:
    """OMP with up to `sparsity` of the unit-length float32 `atoms`."""
    probes, gram = atoms.T.copy(), atoms @ atoms.T
    parts = in_blocks(lambda start, stop: pursue(signals[start:stop], probes, gram, sparsity), len(signals), 4096)
    return Codes(*map(np.concatenate, zip(*parts, strict=True)))


def pursue(signals: np.ndarray, probes: np.ndarray, gram: np.ndarray, sparsity: int) -> Codes:
    """OMP, where `signals @ probes` are the correlations with the atoms, and `gram` those among the atoms.

    A signal's zeros cost nothing, so a patch of edges is coded faster from its pixels than from its features.
    """
    codes = Codes(np.zeros((len(signals), sparsity), np.int32), np.zeros((len(signals), sparsity), np.float32))
    _pursue(np.ascontiguousarray(signals, np.float32), probes, gram, *codes)
    return codes


def decode(codes: Codes, atoms: np.ndarray) -> np.ndarray:
    """The signals that `codes` stand for."""
    signals = np.zeros((len(codes.indices), atoms.shape[1]), np.float32)
    _combine(codes.indices, codes.weights, atoms, signals)
    return signals


def learn_atoms(
    signals: np.ndarray,
    count: int,
    sparsity: int,
    rounds: int,
    rng: np.random.Generator,
    batch: int | None = None,
    on_round: Callable[[], object] = lambda: None,
) -> np.ndarray:
    """K-SVD, with one power step for each SVD (Rubinstein, 2008). With `batch`, a round sees only that many signals."""
    atoms = rng.standard_normal((count, signals.shape[1]), np.float32)
    idle = np.arange(count)
    for _ in range(rounds):
        # Atoms that no signal uses start again as signals, nudged so that no two are equal.
        fresh = signals[rng.integers(len(signals), size=len(idle))]
        atoms[idle] = unit_rows(unit_rows(fresh) + 1e-2 * unit_rows(rng.standard_normal(fresh.shape, np.float32)))
        seen = signals if batch is None or batch >= len(signals) else signals[rng.choice(len(signals), batch, False)]
        codes = encode(seen, atoms, sparsity)
        slots = np.flatnonzero(codes.weights)
        used = codes.indices.ravel()[slots]
        uses = np.bincount(used, minlength=count)
        residual = seen - decode(codes, atoms)
        _update_atoms(atoms, codes.weights, residual, slots[np.argsort(used, kind="stable")], np.cumsum(uses))
        idle = np.flatnonzero(uses == 0)
        on_round()
    return atoms


def fit_partner(codes: Codes, targets: np.ndarray, count: int, ridge: float = 0.1) -> np.ndarray:
    """The `count` atoms with which `codes` best give `targets`: P Q' (Q Q')^-1, with a ridge for atoms seldom used."""
    from scipy.sparse import csr_array

    rows = np.repeat(np.arange(len(targets)), codes.indices.shape[1])
    q = csr_array((codes.weights.ravel(), (rows, codes.indices.ravel())), (len(targets), count), np.float64)
    normal = (q.T @ q).toarray()
    normal += np.eye(count) * ridge * np.mean(np.sum(codes.weights**2, axis=1))
    return np.linalg.solve(normal, q.T @ targets).astype(np.float32)


def principal_axes(signals: np.ndarray, energy: float) -> np.ndarray:
    """The fewest orthonormal columns that keep the share `energy` of the signals' energy (PCA about zero)."""
    variances, axes = np.linalg.eigh((signals.T @ signals).astype(np.float64))
    kept = np.searchsorted(np.cumsum(variances[::-1]), energy * variances.sum()) + 1
    return np.ascontiguousarray(axes[:, ::-1][:, :kept], np.float32)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


@kernel
def _pursue(
    signals: np.ndarray, probes: np.ndarray, gram: np.ndarray, indices: np.ndarray, weights: np.ndarray
) -> None:
    """Batch OMP. Each chosen atom is made orthogonal to those before it, known only by its correlations with all."""
    sparsity, count = indices.shape[1], len(gram)
    directions, lengths = np.empty((sparsity, count), np.float32), np.empty(sparsity, np.float32)
    factor, left = np.empty((sparsity, sparsity), np.float32), np.empty(count, np.float32)
    for n in range(len(signals)):
        left[:], used, floor = 0, 0, np.float32(0)
        for index, value in enumerate(signals[n]):
            if value:
                _add(left, value, probes[index])
        for k in range(sparsity):
            best = _largest(left)
            remaining = np.float32(1)
            for j in range(k):
                factor[j, k] = directions[j, best]
                remaining -= factor[j, k] ** 2
            if abs(left[best]) <= floor or remaining < 1e-4:
                break
            floor = max(floor, np.float32(1e-5) * abs(left[best]))
            factor[k, k] = np.sqrt(remaining)
            indices[n, k], lengths[k], used = best, left[best] / factor[k, k], k + 1
            if used < sparsity:
                directions[k] = 0
                _add(directions[k], 1 / factor[k, k], gram[best])
                for j in range(k):
                    _add(directions[k], -factor[j, k] / factor[k, k], directions[j])
                _add(left, -lengths[k], directions[k])
        for k in range(used - 1, -1, -1):
            for j in range(k + 1, used):
                lengths[k] -= factor[k, j] * weights[n, j]
            weights[n, k] = lengths[k] / factor[k, k]


@kernel
def _largest(values: np.ndarray) -> int:
    """argmax(abs(values)) as two integer reductions, which vectorise: a float's bits rise with its size."""
    bits, top, first = values.view(np.int32), np.int32(0), np.int32(len(values))
    for n in range(len(bits)):
        top = max(top, np.int32(bits[n] & 0x7FFFFFFF))
    for n in range(len(bits)):
        first = min(first, np.int32(n) if np.int32(bits[n] & 0x7FFFFFFF) == top else np.int32(len(bits)))
    return int(first)


@kernel
def _add(total: np.ndarray, weight: float, row: np.ndarray) -> None:
    for n in range(len(total)):
        total[n] += np.float32(weight) * row[n]


@kernel
def _combine(indices: np.ndarray, weights: np.ndarray, atoms: np.ndarray, signals: np.ndarray) -> None:
    for n in range(len(indices)):
        for k in range(indices.shape[1]):
            _add(signals[n], weights[n, k], atoms[indices[n, k]])


@kernel
def _update_atoms(
    atoms: np.ndarray, weights: np.ndarray, left: np.ndarray, slots: np.ndarray, ends: np.ndarray
) -> None:
    """Refit each atom and its weights to what the others have `left`. `slots[: ends[0]]` use atom 0, and so on."""
    sparsity, flat = weights.shape[1], weights.ravel()
    for index in range(len(atoms)):
        atom, users = atoms[index], slots[ends[index - 1] if index else 0 : ends[index]]
        better = np.zeros_like(atom)
        for slot in users:
            _add(left[slot // sparsity], flat[slot], atom)
            _add(better, flat[slot], left[slot // sparsity])
        length = np.sqrt(np.dot(better, better))
        for n in range(len(atom) if length > 0 else 0):
            atom[n] = better[n] / length
        for slot in users:
            flat[slot] = np.dot(left[slot // sparsity], atom)
            _add(left[slot // sparsity], -flat[slot], atom)
