import math
from dataclasses import astuple

import numpy as np
import pytest
from skimage.metrics import structural_similarity

from depthsr import Camera, evaluate


def step():
    return np.tile(np.repeat(np.float32([1, 3]), 10), (20, 1))


def test_a_perfect_result():
    assert astuple(evaluate(step(), step()))[:7] == pytest.approx((0, 0, math.inf, 1, 0, 0, 0))


def test_known_errors():
    result = step()
    result[:, 9] = 2  # in mid-air
    result[:, 10] = 1  # wrong, but on a surface nearby
    scores = evaluate(result, step())
    assert (scores.rmse, scores.mae, scores.percent_error, scores.flying) == pytest.approx((0.5, 0.15, 10, 5))
    assert scores.psnr == pytest.approx(20 * math.log10(2 / 0.5))
    assert evaluate(result, step(), tolerance=1.5).percent_error == pytest.approx(5)


def test_ssim_is_wangs():
    rng = np.random.default_rng(0)
    truth = rng.integers(50, 200, (150, 50), np.uint8)
    result = truth + rng.integers(0, 40, truth.shape, np.uint8)
    expected = structural_similarity(result, truth, gaussian_weights=True, use_sample_covariance=False)
    assert evaluate(result, truth, border=5).ssim == pytest.approx(expected)


def test_only_the_errors_change_with_the_unit():
    result = step() + np.random.default_rng(0).normal(0, 0.02, (20, 20))
    metres, millimetres = evaluate(result, step()), evaluate(1000 * result, (1000 * step()).astype(np.uint16))
    scaled = np.multiply(astuple(metres), [1000, 1000] + [1] * 8)
    assert astuple(millimetres) == pytest.approx(scaled, rel=1e-4, nan_ok=True)


def test_unknown_truth_is_left_out():
    truth, result = step(), step()
    truth[5, 5], result[5, 5] = np.nan, 100
    assert evaluate(result, truth) == evaluate(step(), step())


def test_holes_in_the_result_count_against_it():
    result = step()
    result[:, 10:] = 0
    scores = evaluate(result, step())
    assert (scores.missing, scores.percent_error, scores.mae) == (50, 50, 1)


def test_tiny_and_constant_maps():
    assert evaluate([[2.2]], [[2.0]]).psnr == pytest.approx(20)


@pytest.mark.parametrize(
    ("result", "truth", "options", "message"),
    [
        (np.ones((2, 3)), np.ones((4, 6)), {}, "3x2 and the truth is 6x4"),
        (np.zeros((2, 2)), np.ones((2, 2)), {}, "result has no valid"),
        (np.ones((2, 2)), np.zeros((2, 2)), {}, "truth has no valid"),
        (np.ones((2, 2)), np.ones((2, 2)), {"border": 1}, "border"),
        (np.ones((2, 2)), np.ones((2, 2)), {"peak": 0}, "peak"),
    ],
)
def test_bad_input(result, truth, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(result, truth, **options)


def test_bad_pixels_and_normals():
    camera, wall = Camera(100, 100, 19.5, 14.5, 40, 30), np.full((30, 40), 2.0)
    turned = 2 / (1 + np.tan(np.radians(10)) * (np.indices(wall.shape)[1] - 19.5) / 100)
    assert evaluate(turned, wall, camera=camera).normal_error == pytest.approx(10, abs=0.01)
    assert np.isnan(evaluate(turned, wall).normal_error)
    assert evaluate(wall * np.where(np.arange(40) < 10, 1.04, 1.02), wall).percent_bad == pytest.approx(25)
