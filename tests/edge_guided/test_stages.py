import numpy as np
import pytest
from edge_guided import plain
from scipy import ndimage
from skimage import feature

from depthsr.edge_guided import edges, patches, regions, sparse
from depthsr.edge_guided.dictionary import SHIPPED, load_dictionary
from depthsr.edge_guided.interpolation import interpolate
from depthsr.edge_guided.shock import shock_filter


def blobs(shape, grain, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain)
    return (field / field.std()).astype(np.float32)


@pytest.mark.parametrize("across", [0, 0.5])
def test_shock_filter_follows_its_equation(across):
    image = 128 + 100 * np.tanh(blobs((150, 20), 3))  # taller than one band
    expected = plain.shock_filter(image, 6, across)
    assert np.abs(expected - image).max() > 5
    np.testing.assert_allclose(shock_filter(image, 6, across), expected, atol=0.25)


def test_shock_filter_steepens_a_soft_step():
    ramp = np.tile(100 * np.tanh(np.linspace(-4, 4, 30, dtype=np.float32)), (5, 1))
    assert np.diff(shock_filter(ramp, 20, 0.2)).max() > 1.5 * np.diff(ramp).max()


def test_canny_finds_what_scikit_image_finds():
    image = ndimage.gaussian_filter(np.float32(100) * (blobs((80, 80), 6) > 0), 1.5)
    ours = edges.canny(image, np.full_like(image, 5))[2:-2, 2:-2]
    theirs = feature.canny(image, 0, 8 * 5 * edges.WEAK, 8 * 5 * edges.STRONG)[2:-2, 2:-2]
    assert (ours & theirs).sum() > 0.9 * (ours | theirs).sum()


def test_canny_keeps_a_weak_edge_only_where_it_joins_a_strong_one():
    def marked(heights):
        image = np.outer(heights, [0, 0, 0, 1, 1, 1]).astype(np.float32)
        return np.flatnonzero(edges.canny(image, np.full_like(image, 0.5)).all(0)).tolist()

    assert marked(np.full(20, 1.0)) == []
    assert marked(np.linspace(1, 1.5, 20)) == [2, 3]


def test_slopes_and_noise_are_no_edges():
    plane = np.add.outer(np.arange(40) * 9, np.arange(40) * 5).astype(np.float32)
    for values in plane, plane + np.random.default_rng(0).normal(0, 20, plane.shape).astype(np.float32):
        found = edges.coarse_edges(values, edges.step_threshold(values), (160, 160), edges.EdgeGuided())
        assert found.mean() < 0.002


def test_a_sample_across_a_step_moves_to_the_closer_side():
    row = np.float32([[1, 1, 1.6, 3, 3, 9, 3]])
    np.testing.assert_array_equal(edges.unmix(row, np.full_like(row, 0.1)), [[1, 1, 1, 3, 3, 9, 3]])


@pytest.mark.parametrize("sparsity", [1, 3, 8])
def test_omp_agrees_with_scikit_learn(sparsity):
    rng = np.random.default_rng(0)
    atoms, signals = sparse.unit_rows(rng.standard_normal((70, 20), "f")), rng.standard_normal((300, 20), "f")
    signals[:2] = 0 * atoms[0], -2 * atoms[5]
    weights = sparse.decode(sparse.encode(signals, atoms, sparsity), np.eye(70, dtype=np.float32))
    np.testing.assert_allclose(weights, plain.omp(signals, atoms, sparsity), atol=1e-4)


@pytest.mark.parametrize("batch", [None, 600])
def test_ksvd_finds_planted_atoms_and_their_partners(batch):
    rng = np.random.default_rng(0)
    planted, partners = sparse.unit_rows(rng.standard_normal((20, 30), "f")), rng.standard_normal((20, 7), "f")
    hidden = sparse.Codes(rng.integers(20, size=(3000, 2), dtype=np.int32), rng.standard_normal((3000, 2), "f"))
    signals, targets = sparse.decode(hidden, planted), sparse.decode(hidden, partners)
    atoms = sparse.learn_atoms(signals, 28, 2, 25, rng, batch)
    assert np.abs(planted @ atoms.T).max(1).min() > 0.99
    codes = sparse.encode(signals, atoms, 2)
    assert np.std(sparse.decode(codes, sparse.fit_partner(codes, targets, 28)) - targets) < 0.1 * targets.std()


def test_pca_keeps_the_asked_energy():
    signals = np.diag(np.sqrt(np.float32([1, 90, 9])))
    np.testing.assert_allclose(np.abs(sparse.principal_axes(signals, 0.95)), [[0, 0], [1, 0], [0, 1]], atol=1e-6)


def test_paste_is_the_adjoint_of_cut():
    rng = np.random.default_rng(0)
    image, rows, columns = rng.random((12, 15), "f"), rng.integers(8, size=30), rng.integers(11, size=30)
    pieces, total = rng.random((30, 25), "f"), np.zeros_like(image)
    patches.paste(total, rows, columns, 5, pieces)
    assert np.vdot(patches.cut(image, rows, columns, 5), pieces) == pytest.approx(np.vdot(image, total))


@pytest.mark.parametrize("stride", [2, 5])
def test_recovery_agrees_with_coding_every_patch(stride):
    pair, coarse = load_dictionary(SHIPPED)[4], np.abs(blobs((130, 21), 4)) < 0.12
    np.testing.assert_allclose(pair.recover(coarse, stride), plain.recover(coarse, pair, stride), atol=0.01)


def test_flood_agrees_with_labelling():
    free = np.random.default_rng(0).random((40, 70)) < 0.62
    window, region = np.zeros((2, regions.WIDEST + 2), np.int64)
    regions.read_window(regions.pack(free), 3, 38, 7, 7 + regions.WIDEST, window)
    labels = ndimage.label(free[3:38, 7 : 7 + regions.WIDEST])[0]
    for y, x in np.argwhere(labels)[::40]:
        regions.flood(window, 35, y + 1, x, region)
        np.testing.assert_array_equal(region[1:36, None] >> np.arange(regions.WIDEST) & 1, labels == labels[y, x])


@pytest.mark.parametrize(
    ("shape", "connected", "blend"), [((24, 32), True, 3), ((15, 19), False, 0), ((6, 8), True, 1)]
)
def test_filter_agrees_with_the_obvious_one(shape, connected, blend):
    samples, tolerance = blobs((6, 8), 0.5), np.full((6, 8), 0.7, np.float32)
    strength = np.maximum(0.8 - 2 * np.abs(blobs(shape, 3)), 0) * (np.arange(shape[1]) < shape[1] / 2)
    arguments = samples, strength.astype(np.float32), tolerance, connected, blend
    np.testing.assert_allclose(interpolate(*arguments), plain.interpolate(*arguments), atol=1e-4)


def test_a_sample_behind_the_end_of_an_edge_counts_only_by_its_region():
    samples, stub = np.tile(np.float32([0, 0, 1, 1]), (4, 1)), np.zeros((16, 16), bool)
    stub[:10, 7:9] = True

    def beside_the_edge(connected):
        return interpolate(samples, stub, np.full_like(samples, 9), connected, 0)[2, 6]

    assert beside_the_edge(connected=False) < 1e-6
    assert beside_the_edge(connected=True) > 0.1
