"""What goes wrong for people who resize depth, and the right result, for both networks."""

import numpy as np
import pytest

from depthsr import Sensor, evaluate, upsample
from depthsr.scenes import generate_scene

pytestmark = pytest.mark.parametrize("method", ["learned", "fast"])


def view(seed=0, shape=(192, 256), scale=4, sensor=Sensor(noise=0.01)):  # noqa: B008
    rng = np.random.default_rng([1234, seed])
    scene = generate_scene(rng, shape)
    return scene, sensor.capture(scene.depth, (round(shape[0] / scale), round(shape[1] / scale)), rng)


def mae(result, scene):
    return np.abs(result - scene.depth).mean()


@pytest.mark.parametrize("rows", [1, 4, 9])
@pytest.mark.parametrize("row", [[1, 1, 3, 3], [3, 3, 1, 1]])
def test_a_step_has_no_flying_pixels_and_no_overshoot(method, rows, row):
    depth = np.array([row] * rows, np.float32)
    right = np.kron(depth, np.ones((4, 4)))
    for result in upsample(depth, 4, method=method), upsample(depth.T, 4, method=method).T:
        np.testing.assert_allclose(result, right, atol=0.04)
        assert result.min() >= 1 and result.max() <= 3


@pytest.mark.parametrize("scale", [1, 2, 2.5, 7.5, 16])
def test_a_slanted_step_has_no_flying_pixels_at_any_scale(method, scale):
    depth = np.where(np.add.outer(np.arange(12), 0.4 * np.arange(16)) < 9, 1, 3).astype(np.float32)
    result = upsample(depth, scale, method=method)
    # The output is continuous in the input, so a pixel can be caught just as it changes sides.
    assert np.sum(np.minimum(np.abs(result - 1), np.abs(result - 3)) > 0.04) <= 0.1 * len(result)
    assert np.mean(result < 2) == pytest.approx(np.mean(depth < 2), abs=0.03)


def test_holes_do_not_bleed(method):
    result = upsample(np.array([[2000, 2000, 0, 0]] * 2, np.uint16), 2, method=method)
    assert result.tolist() == [[2000] * 4 + [0] * 4] * 4


def test_values_that_are_not_finite_stay_where_they_are(method):
    depth = np.full((8, 8), 2.0)
    depth[1, 1], depth[4, 6], depth[7, 0] = np.nan, np.inf, -np.inf
    result = upsample(depth, 4, method=method)
    assert np.isnan(result).sum() == 48 and np.all(result[~np.isnan(result)] == 2)


def test_lidar_lines_are_filled(method):
    depth = np.zeros((16, 16), np.float32)
    depth[::4] = 10
    assert np.all(upsample(depth, 1, method=method, fill_holes=True) == 10)


@pytest.mark.parametrize("scale", [1, 4])
def test_a_wide_hole_in_a_floor_gets_no_step_and_one_across_a_step_gets_no_ramp(method, scale):
    floor = 1 / np.broadcast_to(np.linspace(0.4, 0.9, 90)[:, None], (90, 120))
    step = np.broadcast_to(np.where(np.arange(120) < 60, 1.0, 3.0), (90, 120))
    hole = np.zeros(floor.shape, bool)
    hole[20:70, 25:95] = True
    on_floor, on_step = (upsample(depth * ~hole, scale, method=method, fill_holes=True) for depth in (floor, step))
    assert np.abs(on_floor - upsample(floor, scale, method=method)).max() < 0.15
    assert np.mean(np.minimum(np.abs(on_step - 1), np.abs(on_step - 3)) > 0.15) < 0.01


def test_scattered_points_are_filled_better_than_by_their_nearest(method):
    scene, sparse = view(scale=1, sensor=Sensor("point", missing=0.95))
    ours, nearest = (upsample(sparse, guide=scene.color, method=m, fill_holes=True) for m in (method, "nearest"))
    assert mae(ours, scene) < 0.9 * mae(nearest, scene)


@pytest.mark.parametrize("scale", [4, 8])
def test_texture_is_not_copied_into_depth(method, scale):
    def plane(shape):
        down, across = ((np.arange(count) + 0.5) / count for count in shape)
        return 1 + 0.7 * down[:, None] + 1.9 * across

    shape = 24 * scale, 32 * scale
    stripes = np.broadcast_to(np.arange(shape[1]) // 5 % 2 * 255, shape).astype(np.uint8)
    error = np.abs(upsample(plane((24, 32)), guide=stripes, method=method) - plane(shape))
    assert error[3 * scale : -3 * scale, 3 * scale : -3 * scale].max() < 0.001


def test_units_give_the_same_surface(method):
    scene, depth = view()
    metres = upsample(depth, guide=scene.color, method=method)
    millimetres = upsample(depth * 1000, guide=scene.color, method=method)
    assert np.isclose(millimetres / 1000, metres, 1e-4).mean() > 0.998  # rounding can tip a choice of side


@pytest.mark.parametrize("offset", [-20, -2.5, 5000])
def test_values_with_no_true_zero_are_enlarged_too(method, offset):
    scene, depth = view()
    ours, bicubic = (upsample(depth + offset, guide=scene.color, method=m) - offset for m in (method, "bicubic"))
    assert mae(ours, scene) < 0.75 * mae(bicubic, scene)


def test_one_wild_reading_changes_nothing_far_away(method):
    scene, depth = view(shape=(128, 512))
    depth = np.interp(depth, (depth.min(), depth.max()), (1000, 3000)).astype(np.uint16)
    wild = depth.copy()
    wild[6, 6] = 60_000
    before, after = (upsample(d, guide=scene.color, method=method).astype(int) for d in (depth, wild))
    assert np.abs(after - before)[:, 96:].mean() < 1 and np.abs(after - before)[:, 384:].max() == 0


def test_odd_ratios_have_the_exact_size_and_no_shift(method):
    ramp = upsample(np.array([[101.0, 102, 103]] * 3), size=(5, 5), method=method)
    assert ramp.shape == (5, 5) and ramp.mean() == pytest.approx(102, abs=0.15)  # half a pixel is 0.3
    ramp = np.broadcast_to(np.arange(64, dtype=np.float32) + 100, (48, 64))
    result = upsample(ramp, guide=np.zeros((360, 480, 3), np.uint8), method=method)
    assert result.shape == (360, 480)
    np.testing.assert_allclose(result[180, 22:-22], ((np.arange(480) + 0.5) / 7.5 + 99.5)[22:-22], atol=0.01)


def test_disparity_grows_with_the_width(method):
    assert np.all(upsample(np.full((4, 4), 10.0), 4, disparity=True, method=method) == 40)


@pytest.mark.parametrize("sensor", [Sensor("bicubic"), Sensor("point"), Sensor(noise=0.02), Sensor(step=0.05)])
@pytest.mark.parametrize("scale", [2, 4, 7.5, 16])
def test_it_beats_bicubic_with_fewer_flying_pixels(method, sensor, scale):
    scene, depth = view(1, (240, 240), scale, sensor)
    ours, bicubic = (evaluate(upsample(depth, guide=scene.color, method=m), scene.depth) for m in (method, "bicubic"))
    share = 0.7 if scale < 16 else 0.85  # at ×16, most things in these scenes are smaller than a reading
    assert ours.mae < (share + 0.05) * bicubic.mae and ours.flying < share * bicubic.flying


def test_a_true_guide_helps_and_a_bad_one_costs_little(method):
    scene, depth = view(2, (256, 320))
    alone = mae(upsample(depth, 4, method=method), scene)

    def share(guide):
        return mae(upsample(depth, guide=guide, method=method), scene) / alone

    assert share(scene.color) < 0.97
    for bad in np.roll(scene.color, (2, 3), (0, 1)), scene.color[::-1, ::-1], scene.color // 40:
        assert share(bad) < 1.1


def test_a_phones_fattened_edges_move_to_the_photos(method):
    rng = np.random.default_rng(0)
    y, x = np.indices((360, 480)) - np.array([180, 240])[:, None, None]
    outside = np.maximum(np.abs(0.9 * x + 0.3 * y) - 130, np.abs(0.9 * y - 0.3 * x) - 90)  # pixels from a box
    photo = np.where(outside[..., None] < 0, (50, 70, 40), (200, 180, 150)) + rng.integers(-4, 5, (360, 480, 3))
    seen = np.where(outside < 4, 1.5, 2.5) + y / 1500
    depth = Sensor(blur=0.5, noise=0.001, step=0.001).capture(seen, (48, 64), rng)
    near = upsample(depth, guide=photo.astype(np.uint8), method=method) < 2
    assert np.sum(near != (outside < 0)) < 0.25 * np.sum((seen < 2) != (outside < 0))


def test_a_guide_means_the_same_in_any_format(method):
    scene, depth = view()
    rgb = scene.color
    rgb[0, 0] = 255
    right = upsample(depth, guide=rgb, method=method)
    for guide in np.dstack([rgb, rgb[..., :1] * 0 + 255]), rgb.astype(np.uint16) * 257, rgb / 255, rgb.astype(float):
        assert np.abs(upsample(depth, guide=guide, method=method) - right).mean() < 0.002


def test_low_confidence_readings_count_for_less(method):
    scene, depth = view(3)
    rng = np.random.default_rng(0)
    doubtful = rng.random(depth.shape) < 0.15
    depth = depth + doubtful * rng.normal(0, 0.3, depth.shape)
    told = upsample(depth, guide=scene.color, confidence=np.where(doubtful, 0.2, 1), method=method)
    assert mae(told, scene) < 0.97 * mae(upsample(depth, guide=scene.color, method=method), scene)


def test_tiles_leave_no_seams(method, monkeypatch):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((96, 128))
    depth = 1 / (0.3 + rows / 300 + columns / 900) * rng.normal(1, 0.003, rows.shape)
    whole = upsample(depth, 4, method=method)
    monkeypatch.setattr("depthsr.learned.tiles.LARGEST_SIDE", 160)
    difference = upsample(depth, 4, method=method) / whole - 1
    assert difference.any() and max(np.abs(np.diff(difference, axis=axis)).max() for axis in (0, 1)) < 0.0005
