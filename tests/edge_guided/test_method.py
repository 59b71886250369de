from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

from depthsr import EdgeGuided, evaluate, upsample
from depthsr.edge_guided import Training
from depthsr.scenes import generate_scene


def enlarge(depth, scale=None, **options):
    return upsample(depth, scale, **{"method": "edge-guided", **options})


@cache
def scene(seed=3):
    return generate_scene(np.random.default_rng([99, seed]), (192, 256)).depth


def mean_scores(method):
    scores = [evaluate(upsample(scene(n)[1::3, 1::3][:, :85], 3, method=method), scene(n)[:, :255]) for n in range(4)]
    return np.mean([(s.rmse, s.percent_error, s.flying) for s in scores], axis=0)


def test_it_has_far_fewer_bad_pixels_than_bicubic():
    assert (mean_scores("edge-guided") < [1.15, 0.5, 0.3] * mean_scores("bicubic")).all()


def test_recovered_edges_beat_unrecovered_ones():
    assert mean_scores("edge-guided")[0] < 0.96 * mean_scores(EdgeGuided(recover=False))[0]


def test_without_blending_hardly_a_pixel_flies():
    assert mean_scores(EdgeGuided(blend=0))[2] < 0.04 * mean_scores("bicubic")[2]


def test_a_dictionary_from_the_input_itself_serves():
    own = EdgeGuided(dictionary=Training(atoms=64, patches=3000, rounds=3, fast=True))
    assert mean_scores(own)[0] < mean_scores(EdgeGuided(recover=False))[0]


@pytest.mark.parametrize("scale", [1, 2, 3, 4, 5, 8, 16])
@pytest.mark.parametrize("turns", range(4))
def test_a_step_stays_a_step(scale, turns):
    rows = np.tile(np.float32([1, 1, 3, 3]), (4, 1))
    result = np.rot90(enlarge(np.rot90(rows, turns), scale), -turns)
    np.testing.assert_allclose(result, np.kron(rows, np.ones((scale, scale))), atol=0.04)
    assert result.min() >= 1 and result.max() <= 3


def test_holes_keep_their_extent_and_do_not_bleed():
    rows = np.tile(np.uint16([2000, 2000, 0, 0]), (4, 1))
    np.testing.assert_array_equal(enlarge(rows, 2), np.kron(rows, np.ones((2, 2))))
    depth = np.full((8, 8), 2.0)
    depth[[1, 4, 6], [2, 5, 0]] = np.nan, np.inf, -np.inf
    result = enlarge(depth, 4)
    assert (np.isnan(result).sum(), np.sum(result == 2)) == (48, 1024 - 48)


def test_sparse_input_is_filled():
    depth = np.zeros((16, 16))
    depth[::4] = 10
    assert (enlarge(depth, 4, fill_holes=True) == 10).all()


@pytest.mark.parametrize("shape", [(24, 32), (45, 60), (96, 128), (180, 240)])
def test_a_tilted_plane_stays_in_place(shape):
    def plane(height, width):
        return 2 + np.add.outer((np.arange(height) + 0.5) * 0.3 / height, (np.arange(width) + 0.5) * 0.6 / width)

    margin = shape[0] // 8
    error = enlarge(plane(24, 32), size=shape) - plane(*shape)
    assert np.abs(error[margin:-margin, margin:-margin]).max() < 1e-3


def test_units_and_offsets_pass_through():
    depth = scene()[::4, ::4].astype(float)
    metres = enlarge(depth, 4)
    np.testing.assert_allclose(enlarge(depth * 1000, 4) / 1000, metres, atol=1e-3)
    np.testing.assert_allclose(enlarge(depth + 50, 4) - 50, metres, atol=1e-3)
    np.testing.assert_allclose(enlarge(depth * 1e-6, 4) * 1e6, metres, atol=1e-3)


def test_one_wild_reading_stays_local():
    depth = np.interp(scene()[::4, ::4], (scene().min(), scene().max()), (1000, 3000)).astype(np.uint16)
    wild = depth.copy()
    wild[10, 10] = 60000
    changed = enlarge(wild, 4) != enlarge(depth, 4)
    changed[:80, :80] = False
    assert not changed.any()


@pytest.mark.parametrize(("start", "end"), [((1, 1), (9, 9)), ((3, 3), (5, 5)), ((1, 7), (6, 39)), ((2, 3), (70, 105))])
def test_any_size_stays_within_the_input_range(start, end):
    depth = np.random.default_rng(0).uniform(1, 2, start).astype(np.float32)
    result = enlarge(depth, size=end)
    assert result.shape == end
    assert depth.min() <= result.min() and result.max() <= depth.max()


def test_threads_agree(monkeypatch):
    depth = scene()[::2, ::2]
    alone = enlarge(depth, 4)
    monkeypatch.setattr("depthsr._support.compiled.thread_count", lambda: 3)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(enlarge, [depth] * 2, [4] * 2):
            np.testing.assert_array_equal(result, alone)


@pytest.mark.parametrize(
    "options", [{"stride": 0}, {"stride": 1.5}, {"stride": 10}, {"blend": -1}, {"sharpening": "a"}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        upsample(scene()[::8, ::8], 2, method=EdgeGuided(**options))
