import cv2
import numpy as np
import pytest

from depthsr.bursts import simulate_burst
from depthsr.sensors import Sensor


def test_the_first_frame_is_aligned_and_the_others_move(scene, capture):
    depths, colors = capture(3, sensor=Sensor(), color_shape=(96, 128))
    np.testing.assert_allclose(depths[0], cv2.resize(scene.depth, (64, 48), interpolation=cv2.INTER_AREA), rtol=1e-5)
    assert np.abs(depths[1] - depths[0]).mean() > 0.01
    assert colors[2].shape == (96, 128, 3) and colors[2].dtype == np.uint8
    np.testing.assert_array_equal(capture(3, sensor=Sensor(), color_shape=(96, 128))[0], depths)


def test_with_parallax_near_and_far_things_move_apart_and_keep_their_colour():
    depth, color = np.full((64, 64), 4.0), np.zeros((64, 64, 3), np.uint8)
    depth[24:40, 24:40], color[24:40, 24:40, 0], color[10:14, 10:14, 1] = 1, 255, 255
    options = {"frames": 2, "sensor": Sensor("point"), "shake": 0, "parallax": 5}
    depths, colors = simulate_burst(depth, color, (64, 64), np.random.default_rng(1), **options)
    near, far = (np.median(np.argwhere(colors[1][..., n] > 128), 0) - middle for n, middle in ((0, 31.5), (1, 11.5)))
    assert set(np.unique(depths[1])) == {1, 4} and near @ far < -2
    assert ((colors[1][..., 0] > 128) == (depths[1] == 1)).all()


def test_sway_moves_only_parts_of_the_scene(capture):
    depths, _ = capture(2, sensor=Sensor(), shake=0, sway=3)
    assert 0.1 < np.mean(np.abs(depths[1] - depths[0]) > 1e-6) < 0.9


@pytest.mark.parametrize("option", [{"frames": 0}, {"frames": 10**7}, {"shake": -1}, {"parallax": np.nan}])
def test_bad_arguments_are_refused(capture, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        capture(**option)
