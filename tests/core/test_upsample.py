"""The conventions that every method of `upsample` keeps, and its errors."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthsr import upsample
from depthsr.upsampling import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)
shapes = st.tuples(st.integers(1, 20), st.integers(1, 20))
scales = st.sampled_from([1, 1.5, 2, 3.3, 4, 9])
seeds = st.integers(0, 1000)
FLAT = np.ones((6, 8), np.float32)


def holed(depth, seed):
    holes = np.random.default_rng(seed).random(depth.shape) < 0.3
    holes[0, 0] = False
    return np.where(holes, 0, depth).astype(depth.dtype)


@every_method
@quick
@given(shapes, scales, seeds, st.sampled_from(["u1", "u2", ">u2", "i2", "i4", "u4", "i8", "f2", "f4", "f8"]))
def test_a_constant_keeps_its_value_its_dtype_and_its_holes(method, shape, scale, seed, dtype):
    depth = holed(np.full(shape, 117, dtype), seed)
    result = upsample(depth, scale, method=method)
    assert result.dtype == np.dtype(dtype).newbyteorder("=")
    assert result.shape == tuple(int(n * scale + 0.5) for n in shape)
    rows, columns = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(shape, result.shape, strict=True))
    np.testing.assert_allclose(np.nan_to_num(result), depth[rows][:, columns], rtol=1e-6)
    np.testing.assert_allclose(upsample(depth, scale, method=method, fill_holes=True), 117, rtol=1e-6)


@every_method
@quick
@given(shapes, scales, seeds, st.sampled_from([2.0**-20, 2.0**-10, 1024.0]))
def test_the_unit_passes_through_and_inputs_stay_unchanged(method, shape, scale, seed, unit):
    rng = np.random.default_rng(seed)
    depth, guide = holed(1 + rng.random(shape, np.float32), seed), rng.integers(0, 255, (*shape, 3), np.uint8)
    depth.flags.writeable = guide.flags.writeable = False
    result = upsample(depth, scale, guide=guide, method=method)
    difference = np.nan_to_num(np.abs(upsample(depth * unit, scale, guide=guide, method=method) / unit - result))
    # Near a tie between two surfaces, a network magnifies rounding.
    assert np.mean(difference > 1e-3) < 0.01 if method in ("learned", "fast") else difference.max() < 1e-4


@every_method
def test_what_a_hole_holds_does_not_matter(method):
    depth = np.random.default_rng(0).integers(1000, 3000, (12, 16)).astype(np.uint16)
    holes = holed(depth, 0) == 0
    right = upsample(np.where(holes, 0, depth), 3, method=method)
    assert np.array_equal(upsample(np.where(holes, 65535, depth), 3, method=method), right)
    assert np.array_equal(upsample(depth, 3, confidence=~holes, method=method), right)
    assert np.array_equal(upsample(np.ma.masked_array(depth, holes), 3, method=method), right)


@every_method
def test_a_valid_result_never_becomes_a_missing_code(method):
    result = upsample(np.array([[1, 1, 65534, 65534]] * 4, np.uint16), 4, method=method)
    assert result.min() >= 1 and result.max() <= 65534 and np.all(result[:, :4] < 9000)
    for dtype in np.float32, np.int16:
        assert np.all(upsample(np.array([[-3, -1, 1, 3]] * 4, dtype), 1.25, method=method) != 0)


@every_method
def test_threads_agree(method):
    depths = list(1 + np.random.default_rng(0).random((6, 12, 16)))
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda depth: upsample(depth, 4, method=method), depths))
    assert np.array_equal(results, [upsample(depth, 4, method=method) for depth in depths])


def test_size_wins_over_scale_and_scale_over_the_guide():
    guide = np.zeros((30, 40), np.uint8)
    assert upsample(FLAT, 2, size=(18, 24), guide=guide).shape == (18, 24)
    assert upsample(FLAT, 2, guide=guide).shape == (12, 16)
    assert upsample(FLAT, guide=guide).shape == (30, 40)


@pytest.mark.parametrize(
    ("depth", "options", "message"),
    [
        (np.ones((424, 512)), {"guide": np.zeros((1080, 1920), np.uint8)}, "512x424.*1920x1080.*calibration"),
        (FLAT, {}, "give scale=, size= or guide="),
        (FLAT, {"scale": 0.5}, "1 or more"),
        (FLAT, {"scale": float("nan")}, "finite"),
        (FLAT, {"scale": FLAT}, "pass a photo as guide="),
        (FLAT, {"scale": 1e5}, "past the limit"),
        (FLAT, {"scale": 1e308}, "past the limit"),
        (FLAT, {"size": (16, 12)}, "aspect ratios"),
        (FLAT, {"size": 12}, r"\(height, width\)"),
        (FLAT, {"guide": np.zeros((3, 4))}, "smaller than the depth"),
        (FLAT, {"guide": np.zeros((3, 120, 160))}, "channels last"),
        (FLAT, {"scale": 2, "method": "cubic"}, "choose one of learned"),
        (FLAT, {"scale": 2, "method": "bicubic", "device": "cuda"}, "only the learned methods"),
        (FLAT, {"scale": 2, "confidence": FLAT * 2}, "scale it to 0 to 1"),
        (FLAT, {"scale": 2, "confidence": FLAT[:3]}, "shape"),
        (np.full((4, 4), 100, np.uint8), {"scale": 4, "disparity": True}, "does not fit in uint8"),
        (FLAT * 0, {"scale": 2}, "no valid pixel"),
        (FLAT[:0], {"scale": 2}, "empty"),
        (np.ones((6, 8, 3)), {"scale": 2}, "single-channel"),
        ("depth.png", {"scale": 2}, "read_depth"),
    ],
)
def test_bad_input_names_the_cause_and_the_remedy(depth, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        upsample(depth, **options)
