"""Each baseline's defining step, against its definition or another library."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from sklearn.decomposition import sparse_encode
from sklearn.linear_model import Ridge, orthogonal_mp

from depthsr.bench.baselines import BASELINES, xie
from depthsr.bench.baselines.pipeline import Corpus
from depthsr.bench.baselines.yang import lasso
from depthsr.bench.study import capture
from depthsr.bench.zhou import bicubic

CORPUS = Corpus("point", scenes=6, patches=6000, atoms=48)


@cache
def model(name):
    return BASELINES[name].train(CORPUS)


def some_features():
    return CORPUS.examples[1][::400]


def predicted(name):
    return BASELINES[name].predict(model(name), some_features())


def ridge_detail(patch, features, details, ridge):
    return Ridge(ridge, fit_intercept=False).fit(features.T.astype(float), patch).coef_ @ details


@pytest.mark.parametrize("name", BASELINES)
def test_it_keeps_a_constant_and_beats_bicubic_at_its_own_game(name):
    truth = np.where(np.hypot(*(np.indices((96, 96)) - 45.3)) < 33, 200, 50).astype(np.float32)
    samples, baseline = capture(truth, "point", 4)[0], BASELINES[name]
    power = 1 if name == "Xie" else 2  # Xie's buys fewer bad pixels, the others a lower RMSE
    errors = [
        np.sum(abs(r - truth) ** power) for r in (baseline.enlarge(model(name), samples), bicubic(samples, 4, None))
    ]
    assert errors[0] < (0.99 if name == "GR" else 0.95) * errors[1]
    np.testing.assert_allclose(baseline.enlarge(model(name), np.full((9, 7), 80, np.float32)), 80, atol=1e-3)


def test_zeyde_applies_omp_codes_to_the_details():
    codes = orthogonal_mp(model("Zeyde")["low"].T, some_features().T, n_nonzero_coefs=3).T
    np.testing.assert_allclose(predicted("Zeyde"), codes @ model("Zeyde")["high"], atol=0.02)


def test_global_regression_is_ridge_over_all_atoms():
    expected = [ridge_detail(patch, *CORPUS.dictionaries.values(), BASELINES["GR"].ridge) for patch in some_features()]
    np.testing.assert_allclose(predicted("GR"), expected, atol=0.02)


@pytest.mark.parametrize("name", ["ANR", "A+"])
def test_anchored_regression_is_ridge_over_the_nearest_atoms_neighbors(name):
    (atoms, details), features = CORPUS.dictionaries.values(), CORPUS.dictionaries["low"]
    if name == "A+":
        features, details = (part / np.linalg.norm(CORPUS.examples[1], axis=1)[:, None] for part in CORPUS.examples[1:])
    for patch, detail in zip(some_features(), predicted(name), strict=True):
        near = np.argsort(-abs(features @ atoms[abs(atoms @ patch).argmax()]))[: BASELINES[name].neighbors]
        expected = ridge_detail(patch, features[near], details[near], BASELINES[name].ridge)
        assert np.linalg.norm(detail - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["NE+LS", "NE+NNLS", "NE+LLE"])
def test_embeddings_mix_the_nearest_atoms_under_their_constraint(name):
    atoms, details = (np.vstack([part, -part]) for part in CORPUS.dictionaries.values())
    count, ridge = BASELINES[name].neighbors, BASELINES[name].ridge
    summing = 1e4 * (name == "NE+LLE")  # a heavy row that makes the weights sum to 1
    for patch, detail in zip(some_features(), predicted(name), strict=True):
        length = np.linalg.norm(patch)
        near = np.argsort(np.linalg.norm(atoms - patch / length, axis=1))[:count]
        system = np.vstack([atoms[near].T, ridge**0.5 * np.eye(count), np.full(count, summing)])
        wanted = np.r_[patch / length, np.zeros(count), summing]
        weights = lsq_linear(system, wanted, (0 if name == "NE+NNLS" else -np.inf, np.inf), "bvls").x
        np.testing.assert_allclose(detail, length * weights @ details[near], atol=0.05)


def test_yang_codes_by_the_lasso():
    lengths, atoms = np.linalg.norm(some_features(), axis=1)[:, None], model("Yang")["low"]
    signals, penalty = some_features() / lengths, BASELINES["Yang"].penalty
    expected = sparse_encode(signals, atoms, algorithm="lasso_lars", alpha=penalty)
    np.testing.assert_allclose(lasso(signals, atoms, penalty, 2000), expected, atol=5e-3)
    details = expected @ model("Yang")["high"] * lengths
    assert np.linalg.norm(predicted("Yang") - details) < 0.1 * np.linalg.norm(details)


def test_yang_projects_back_onto_blurred_samples():
    samples, blurred = capture(CORPUS.truths[0], "bicubic", 4)[0], {**model("Yang"), "kernel": np.array("bicubic")}
    without, projected = (
        np.std(capture(baseline.enlarge(blurred, samples), "bicubic", 4)[0] - samples)
        for baseline in (replace(BASELINES["Yang"], back_projections=0), BASELINES["Yang"])
    )
    assert projected < 0.2 * without


def test_belief_propagation_is_exact_on_a_tree():
    rng, pairs = np.random.default_rng(0), np.array([[0, 1], [1, 2], [3, 1], [3, 4]])
    for _ in range(10):
        costs, prices = rng.random((5, 3)), rng.random((4, 3, 3))
        labels = np.array(list(itertools.product(range(3), repeat=5)))
        energy = costs[range(5), labels].sum(1) + prices[range(4), labels[:, pairs[:, 0]], labels[:, pairs[:, 1]]].sum(
            1
        )
        np.testing.assert_array_equal(xie.best_labels(costs, pairs, prices), labels[energy.argmin()])


def test_xies_seams_are_free_only_between_patches_that_agree():
    image, method = np.random.default_rng(0).random((7, 7)) < 0.5, xie.Xie(patch=5, stride=2, smoothness=1)
    right = np.array([image[y : y + 5, x : x + 5] for y in (0, 2) for x in (0, 2)])
    pairs, prices = method._seams(np.ones((2, 2), bool), np.c_[0:4, 4:8], np.concatenate([right, ~right]))
    assert sorted(pairs.tolist()) == [[0, 1], [0, 2], [1, 3], [2, 3]]
    np.testing.assert_array_equal(prices, [[[0, 15], [15, 0]]] * 4)
