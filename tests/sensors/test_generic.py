import numpy as np
import pytest

from depthsr import Sensor
from depthsr.core.depth import noise_level
from depthsr.scenes import generate_scene

STEP = np.broadcast_to(np.where(np.arange(400) < 202, 1, 3).astype(np.float32), (400, 400))


def capture(truth=STEP, **settings):
    return Sensor(**settings).capture(truth, (100, 100), np.random.default_rng(0))


def test_each_kernel_treats_a_step_in_its_own_way():
    assert capture(kernel="area")[0, 49:52].tolist() == [1, 2, 3]
    assert set(capture(kernel="point").ravel()) == {1, 3}
    assert capture(kernel="bicubic").max() > 3.01
    assert 1.1 < capture(blur=1)[0, 49] < 2


def test_noise_grows_with_distance_and_can_be_measured():
    assert noise_level(capture(noise=0.05)) == pytest.approx(0.05, rel=0.1)
    frame = capture(noise=0.01, growth=2)
    assert frame[:, 60:].std() / frame[:, :40].std() == pytest.approx(9, rel=0.1)


def test_stereo_steps_are_even_in_disparity():
    ramp = np.broadcast_to(np.linspace(1, 5, 400, dtype=np.float32), (400, 400))
    gaps = np.diff(1 / np.unique(capture(ramp, step=0.5, growth=2)))
    np.testing.assert_allclose(gaps, gaps[0], rtol=1e-4)


def test_a_shadow_falls_on_the_far_side_of_a_step():
    assert np.flatnonzero(np.isnan(capture(kernel="point", shadow=5)[0])).size == 4
    assert np.all(capture(kernel="point", shadow=5)[:, :50] == 1)
    assert not np.isnan(capture(STEP[:, ::-1], kernel="point", shadow=5)).any()


def test_holes_take_their_share():
    assert np.isnan(capture(missing=0.3, hole_size=5)).mean() == pytest.approx(0.3, abs=0.01)
    assert np.isnan(capture(line_spacing=4)).mean() == 0.75
    assert np.array_equal(np.isnan(capture(np.where(STEP > 2, np.nan, STEP)))[0, :50], np.zeros(50, bool))


@pytest.mark.parametrize("settings", [{"kernel": "box"}, {"noise": -1}, {"missing": 2}, {"blur": float("nan")}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Sensor(**settings)


def test_a_scene_follows_its_seed():
    first, again, other = (generate_scene(np.random.default_rng(seed), (60, 90)) for seed in (1, 1, 2))
    assert np.array_equal(first.depth, again.depth) and np.array_equal(first.color, again.color)
    assert not np.array_equal(first.depth, other.depth)
    assert first.color.shape == (60, 90, 3) and first.depth.dtype == np.float32 and first.depth.min() > 0
