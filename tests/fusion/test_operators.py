"""Each operator against its adjoint, and each kernel against a slow, obvious version."""

import numpy as np
import pytest
from scipy import ndimage

from depthsr.photogeometric import kernels
from depthsr.photogeometric.imaging import Imaging, Normal, estimate_blur
from depthsr.photogeometric.priors import (
    DECAY,
    GUIDED_EPSILON,
    guided_filter,
    stencil_totals,
    variation_stencil_weights,
)
from depthsr.scenes import generate_scene
from depthsr.sensors import Sensor

SHAPES = [(24, 37), (50, 45), (1, 9), (9, 1), (2, 2)]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def random_imaging(shape, blur=0.4):
    small = np.ceil(np.divide(shape, 3)).astype(int)
    rng = np.random.default_rng(1)
    positions = (rng.uniform(0, 1, (4, 2, *small)) * small[::-1, None, None] - 0.5).astype(np.float32)
    return Imaging(positions, rng.random((4, *small)) > 0.2, shape, blur)


def neighbour_pairs(shape):
    for kind, (down, right) in enumerate(kernels.NEIGHBOURS):
        for y, x in np.ndindex(shape):
            if y + down < shape[0] and 0 <= x + right < shape[1]:
                yield kind, (y, x), (y + down, x + right)


@pytest.mark.parametrize("blur", [0, 0.4])
@pytest.mark.parametrize("shape", SHAPES)
def test_imaging_passes_the_dot_test(shape, blur):
    imaging = random_imaging(shape, blur)
    image, samples = normal(*shape), normal(imaging.xs.size, seed=2)
    assert imaging.forward(image) @ samples == pytest.approx(np.vdot(image, imaging.adjoint(samples)), abs=1e-4)


def test_forward_is_a_blur_then_bilinear_samples():
    imaging, image = random_imaging((24, 36)), normal(24, 36)
    blurred = ndimage.gaussian_filter(image, 1.2, truncate=2.8)
    expected = ndimage.map_coordinates(blurred, [imaging.ys, imaging.xs], order=1, mode="nearest")
    np.testing.assert_allclose(imaging.forward(image), expected, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_collapsed_normal_matrix_equals_adjoint_after_forward(shape):
    imaging, image = random_imaging(shape), normal(*shape)
    weights = np.abs(normal(imaging.xs.size, seed=3))
    result, scratch = np.empty((2, *shape), np.float32)
    Normal(imaging, weights).apply(image, result, scratch)
    np.testing.assert_allclose(result, imaging.adjoint(weights * imaging.forward(image)), atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_prior_matches_a_loop_over_neighbours(shape):
    planes, noise = 5 * normal(2, *shape), 1 + np.abs(normal(*shape, seed=1))
    stencil_weights = variation_stencil_weights(planes, noise, 0.3, 0.15, 4.0)
    expected, pull, totals = np.zeros_like(stencil_weights), np.zeros(shape), np.zeros(shape)
    for kind, here, there in neighbour_pairs(shape):
        size = np.hypot(np.sqrt(np.mean((planes[:, *here] - planes[:, *there]) ** 2)) / noise[here], 0.15)
        expected[kind, *here] = link = 0.3 * (DECAY if kind > 1 else 1) / noise[here] ** 2 / size / (1 + size / 4)
        for one, other in (here, there), (there, here):
            pull[one] += link * (planes[0][other] - planes[0][one])
            totals[one] += link
    np.testing.assert_allclose(stencil_weights, expected, rtol=1e-4)
    np.testing.assert_allclose(stencil_totals(stencil_weights), totals, rtol=1e-4)
    kernels.add_stencil(result := np.zeros(shape, np.float32), planes[0], noise, stencil_weights)
    np.testing.assert_allclose(result, pull + noise * planes[0], atol=1e-4)


def test_conjugate_gradients_solve_a_small_system():
    root, wanted = normal(6, 6), normal(6, seed=1)
    matrix = root @ root.T + np.eye(6, dtype=np.float32)
    x, residual, scaling = np.zeros(6, np.float32), matrix @ wanted, 1 / np.diag(matrix)
    direction = residual * scaling
    for _ in range(8):
        kernels.pcg_step(x, residual, direction, matrix @ direction, scaling)
    np.testing.assert_allclose(x, wanted, atol=1e-4)


def test_footprints_match_a_distance_test():
    imaging = random_imaging((24, 36))
    y, x = np.indices((24, 36))[..., None]
    expected = ((np.abs(x - imaging.xs[:40]) <= 1.497) & (np.abs(y - imaging.ys[:40]) <= 1.497)).any(-1)
    np.testing.assert_array_equal(imaging.covered(np.arange(imaging.xs.size) < 40), expected)


def test_the_guided_filter_matches_a_regression_in_each_window():
    image, guide = normal(9, 11), normal(9, 11, seed=1) * np.float32(0.1)
    windows = [np.lib.stride_tricks.sliding_window_view(np.pad(a, 1, "symmetric"), (3, 3)) for a in (image, guide)]
    slopes, offsets = np.zeros((2, 9, 11))
    for at in np.ndindex(9, 11):
        x, q = (window[at].ravel() for window in windows)
        slopes[at] = np.cov(x, q, bias=True)[0, 1] / (q.var() + GUIDED_EPSILON)
        offsets[at] = x.mean() - slopes[at] * q.mean()
    expected = ndimage.uniform_filter(slopes, 3) * guide + ndimage.uniform_filter(offsets, 3)
    np.testing.assert_allclose(guided_filter(image, guide[None]), expected, atol=1e-4)


@pytest.mark.parametrize("blur", [0, 0.25, 0.5])
def test_blur_is_read_off_the_frames(blur):
    rng = np.random.default_rng(0)
    frame = Sensor("point", blur, noise=0.002).capture(generate_scene(rng).depth, (96, 96), rng)
    assert estimate_blur(frame[None], 0.002) == pytest.approx(blur, abs=0.07)


def test_the_stairs_of_a_quantised_slope_are_not_taken_for_blur():
    columns = np.arange(96) + np.random.default_rng(0).normal(0, 0.5, (64, 96))
    frame = 2000 + 10 * np.rint(columns)
    frame[:16, 80:] += 3000
    assert estimate_blur(frame[None].astype(np.float32), 2) < 0.05
