"""What `fuse` promises, for each of its methods."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import depthsr
from depthsr import Photogeometric, fuse
from depthsr.fusion import METHODS
from depthsr.sensors import Sensor

every_method = pytest.mark.parametrize("method", METHODS)
robust_methods = pytest.mark.parametrize("method", [name for name in METHODS if not name.startswith("map")])


@pytest.mark.parametrize("method", [*METHODS, Photogeometric.published()])
@pytest.mark.parametrize("with_color", [True, False])
def test_a_burst_beats_one_frame(capture, error, method, with_color):
    depths, colors = capture()
    result = fuse(depths, colors if with_color else None, 4, reference=0, method=method)
    assert error(result.depth) < 0.65 * error(depthsr.upsample(depths[0], 4, method="bicubic"))
    assert (result.color is not None) == with_color


def test_robust_methods_shrug_off_wild_readings(scene, capture, error):
    depths, colors = capture(sensor=Sensor(blur=0.28, noise=0.01 * float(np.ptp(scene.depth)), outliers=0.05))
    errors = {method: error(fuse(depths, colors, 4, reference=0, method=method).depth) for method in METHODS}
    assert all(value < 0.6 * errors["map-l2"] for method, value in errors.items() if method != "map-l2")


def test_quantised_frames_are_smoothed_and_not_copied():
    rng, plane = np.random.default_rng(0), np.add.outer(np.arange(96) * 0.3, np.arange(128) * 0.6) + 2000
    frames = [np.rint(plane[2::4, 2::4] / 6 + rng.normal(0, 0.15, (24, 32))) * 6 for _ in range(12)]
    for method in "photogeometric", "map-l2":
        assert np.std(fuse(frames, None, 4, method=method).depth - plane) < 0.6 * np.std(frames[6] - plane[2::4, 2::4])


def test_modelling_parallax_pays(capture, error):
    frames = capture(parallax=3)
    ours, slides = (
        fuse(*frames, 4, reference=0, method=m).depth for m in ("photogeometric", Photogeometric.published())
    )
    assert error(ours) < 0.85 * error(slides)


def test_the_rounds_settle_and_are_reported(capture):
    steps = []
    result = fuse(*capture(), 4, method=Photogeometric(rounds=7), progress=lambda *step: steps.append(step))
    assert len(result.history) == 8 and result.history[-1].change < 0.2 * result.history[0].change
    assert steps == [(done, 20) for done in range(1, 21)]


def test_the_guided_filter_term_pulls_depth_towards_the_colour(capture):
    depths, colors = capture()
    plain, coupled, blind = (
        fuse(depths, guide, 4, method=Photogeometric(coupling=weight)).depth
        for guide, weight in ((colors, 0), (colors, 1), (None, 1))
    )
    assert np.abs(plain - coupled).mean() > 1e-3
    np.testing.assert_array_equal(blind, fuse(depths, None, 4, method=Photogeometric(coupling=0)).depth)


def test_the_network_improves_on_the_solver_and_on_one_frame(scene, capture):
    depths, colors = capture(parallax=1)
    results = [fuse(depths, colors, 4, reference=0, method=name).depth for name in ("learned", "photogeometric")]
    learned, *others = (
        depthsr.evaluate(depth, scene.depth) for depth in (*results, depthsr.upsample(depths[0], 4, guide=colors[0]))
    )
    assert all(learned.mae < 0.9 * other.mae for other in others) and learned.flying < 0.7 * others[0].flying


@pytest.mark.parametrize("others", ["none", "copies", "empty", "unrelated"])
def test_where_other_frames_do_not_help_the_result_is_upsamples(capture, others):
    (depth,), (color,) = capture(1)
    extra = {"copies": (depth, color), "empty": (0 * depth, color), "unrelated": (depth[::-1, ::-1], color[::-1, ::-1])}
    frames = [(depth, color)] + ([] if others == "none" else [extra[others]] * 2)
    result = fuse(*zip(*frames, strict=True), 4, reference=0)
    np.testing.assert_array_equal(result.depth, depthsr.upsample(depth, 4, guide=color))


def test_a_noisy_step_has_no_flying_pixels_and_no_rim():
    frames = np.tile([1.0, 1, 3, 3], (6, 4, 1)) + np.random.default_rng(0).normal(0, 0.002, (6, 4, 4))
    np.testing.assert_allclose(fuse(frames, None, 4).depth, np.tile([1] * 8 + [3] * 8, (16, 1)), atol=0.04)


@robust_methods
def test_error_falls_as_confidence_rises(scene, capture, method):
    result = fuse(*capture(parallax=1), 4, reference=0, method=method)
    errors = np.abs(result.depth - scene.depth).ravel()[np.argsort(result.confidence, axis=None)]
    fifths = [part.mean() for part in np.array_split(errors, 5)]
    assert fifths == sorted(fifths, reverse=True) and fifths[0] > 5 * fifths[-1]
    assert result.confidence.min() >= 0 and result.confidence.max() <= 1


@pytest.mark.parametrize("color_shape", [(48, 64), (96, 128)])
def test_colour_is_enlarged_too(scene, capture, color_shape):
    depths, colors = capture(color_shape=color_shape)
    ours = fuse(depths, colors, 4, reference=0).color
    bicubic = cv2.resize(colors[0], (256, 192), interpolation=cv2.INTER_CUBIC)
    assert ours.dtype == np.uint8 and cv2.PSNR(ours, scene.color) > cv2.PSNR(bicubic, scene.color) + 1


def test_large_photos_set_the_size(capture):
    depths, colors = capture(3, color_shape=(192, 256))
    result = fuse(depths, colors)
    assert result.depth.shape == (192, 256)
    np.testing.assert_array_equal(result.color, colors[1])


@robust_methods
@pytest.mark.parametrize("channels", [(), (2,), (7,)])
def test_a_guide_may_have_any_channels_and_the_last_one_guides_too(scene, capture, error, method, channels):
    depths, colors = capture()
    guides = np.full((len(colors), 48, 64, *channels), 9000, np.uint16)
    last = (..., -1) if channels else ...
    guides[last] = np.array(colors)[..., 1].astype(np.uint16) * 200
    result = fuse(depths, guides, 4, reference=0, method=method)
    assert result.color.shape == (192, 256, *channels) and result.color.dtype == np.uint16
    bicubic = cv2.resize(guides[0][last], (256, 192), interpolation=cv2.INTER_CUBIC)
    ours, theirs = (np.std(image / 200 - scene.color[..., 1]) for image in (result.color[last], bicubic))
    assert ours < 0.9 * theirs
    assert error(result.depth) < 1.02 * error(fuse(depths, None, 4, reference=0, method=method).depth)


@every_method
def test_units_and_offsets_pass_through(capture, method):
    depths, colors = capture(6)
    depths = np.array(depths)
    metres = fuse(depths, colors, 2, method=method).depth
    tolerance = 0.002 * np.ptp(depths)
    assert np.abs(fuse(depths * 1000, colors, 2, method=method).depth / 1000 - metres).mean() < tolerance / 10
    assert np.abs(fuse(depths + 50, colors, 2, method=method).depth - 50 - metres).mean() < tolerance
    stored = fuse((depths * 1000).round().astype(np.uint16), colors, 2, method=method).depth
    assert stored.dtype == np.uint16 and np.abs(stored / 1000 - metres).mean() < tolerance


@every_method
def test_holes_keep_their_extent_and_do_not_bleed(method):
    frames = [np.array([[2000, 2000, 0, 0]] * 4, np.uint16)] * 3
    result = fuse(frames, None, 2, method=method)
    np.testing.assert_array_equal(result.depth, [[2000] * 4 + [0] * 4] * 8)
    np.testing.assert_array_equal(result.confidence > 0, result.depth > 0)
    assert (fuse(frames, None, 2, method=method, fill_holes=True).depth == 2000).all()


@every_method
def test_values_that_are_not_finite_are_holes(method):
    frame = np.full((8, 8), 2.0)
    frame[1, 1], frame[4, 5], frame[7, 2] = np.nan, np.inf, -np.inf
    depth = fuse([frame] * 3, None, 4, method=method).depth
    assert depth.dtype == np.float64 and np.isnan(depth).sum() == 48
    np.testing.assert_allclose(depth[~np.isnan(depth)], 2, rtol=1e-5)


@robust_methods
def test_a_hole_in_the_reference_is_rebuilt_from_the_other_frames(scene, capture, method):
    depths, colors = capture()
    depths[0][15:30, 20:40] = np.nan
    errors = np.abs(fuse(depths, colors, 4, reference=0, method=method).depth - scene.depth)[60:120, 80:160]
    whole = np.abs(fuse(*capture(), 4, reference=0, method=method).depth - scene.depth)[60:120, 80:160]
    assert np.isnan(errors).mean() < 0.01 and np.nanmean(errors) < 2 * whole.mean()


@robust_methods
@pytest.mark.parametrize("with_color", [True, False])
@pytest.mark.parametrize(("speed", "noise"), [(1, 0), (3, 0.02), (6, 0)])
def test_a_moving_block_leaves_no_trail(passing_block, method, with_color, speed, noise):
    truth, depths, photos = passing_block(speed, noise)
    depth = fuse(depths, photos if with_color else None, 4, reference=-1, method=method).depth
    expected = np.kron(truth[-1], np.ones((4, 4)))
    clear_of_the_outline = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((9, 9))) == 0
    assert np.abs(depth - expected)[clear_of_the_outline].max() < 0.1


@robust_methods
def test_stripes_in_the_photo_stay_out_of_a_tilted_plane(method):
    def plane(height, width):
        y, x = (np.indices((height, width)) + 0.5) / height
        return (2 + 0.3 * x + 0.1 * y).astype(np.float32)

    stripes = np.tile(np.arange(128) // 6 % 2 * 255, (96, 1)).astype(np.uint8)
    depth = fuse([plane(24, 32)] * 5, [stripes] * 5, method=method).depth
    assert np.abs(depth - plane(96, 128))[12:-12, 12:-12].max() < (1e-3 if method == "learned" else 5e-3)


@robust_methods
def test_one_wild_reading_stays_local(capture, method):
    depths, colors = capture(6)
    plain = fuse(depths, colors, 4, reference=0, method=method).depth
    depths[0][3, 3] = depths[2][5, 5] = 20 * np.max(depths)
    assert np.abs(fuse(depths, colors, 4, reference=0, method=method).depth - plain)[64:].mean() < 1e-3 * np.ptp(plain)


@every_method
@pytest.mark.parametrize(
    ("small", "size"), [((3, 3), (5, 5)), ((1, 1), (4, 4)), ((1, 6), (2, 12)), ((12, 16), (90, 120))]
)
def test_odd_and_tiny_sizes(method, small, size):
    result = fuse(np.full((2, *small), -3.0), np.zeros((2, *small, 3), np.uint8), size=size, method=method)
    np.testing.assert_allclose(result.depth, np.full(size, -3), rtol=1e-5)
    assert result.color.shape == (*size, 3) and not result.color.any()


@every_method
def test_disparity_grows_with_the_image(method):
    np.testing.assert_allclose(
        fuse(np.full((3, 4, 4), 10.0), None, 4, method=method, disparity=True).depth, 40, rtol=1e-5
    )


@robust_methods
def test_disparity_is_near_where_it_is_large(capture, scene, method):
    depths, colors = capture(parallax=3, sensor=Sensor("point"))
    right, wrong = (
        fuse(10 / np.array(depths), colors, 4, reference=0, method=method, disparity=d).depth for d in (True, False)
    )
    alone = depthsr.upsample(10 / depths[0], 4, guide=colors[0], disparity=True)
    error, undeclared, single = (np.abs(each - 10 / scene.depth).mean() for each in (right / 4, wrong, alone / 4))
    assert error < (single if method == "learned" else undeclared)


def test_inputs_are_unchanged_and_threads_agree(capture):
    depths, colors = map(np.array, capture(5))
    depths.flags.writeable = colors.flags.writeable = False
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: fuse(depths, colors, 2), range(2))
    np.testing.assert_array_equal(first.depth, second.depth)


def test_a_result_can_cross_to_another_process(capture):
    result = fuse(*capture(3), 2, method="map-l2")
    copied = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copied.color, result.color)
    assert copied.history == result.history


FRAME, PHOTO = np.ones((6, 8), np.float32), np.ones((6, 8, 3), np.uint8)
CAMERA = depthsr.Camera(10, 10, 3.5, 2.5, 8, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"depths": []}, "no depth frames"),
        ({"depths": FRAME}, "use upsample"),
        ({"depths": "scan/"}, "list of arrays"),
        ({"depths": [FRAME, FRAME, FRAME[:5]]}, "depth frame 2 is 8x5, but frame 0 is 8x6"),
        ({"depths": [FRAME, FRAME.astype(np.uint16)]}, "depth frame 1 is uint16"),
        ({"depths": [FRAME, 0 * FRAME]}, "depth frame 1, has no valid pixel"),
        ({"depths": [np.broadcast_to(FRAME[0, 0], (3000, 4000))] * 30}, "past the limit"),
        ({"colors": [PHOTO]}, "depth frame 1 has no colour frame"),
        ({"colors": [PHOTO] * 3}, "colour frame 2 has no depth"),
        ({"colors": [PHOTO, PHOTO[..., :2]]}, "colour frame 1"),
        ({"colors": [PHOTO, PHOTO.astype(np.uint16)]}, "colour frame 1"),
        ({"colors": [np.ones((9, 16))] * 2}, "calibration"),
        ({"scale": None}, "size is unknown"),
        ({"reference": 2}, "from 0 to 1"),
        ({"method": "median"}, "map-l2"),
        ({"poses": [np.eye(4)] * 2}, "need intrinsics"),
        ({"poses": [np.eye(4)], "camera": CAMERA}, "depth frame 1 has no pose"),
        ({"poses": [np.eye(4), np.eye(3)], "camera": CAMERA}, "pose 1"),
        ({"camera": np.eye(3)}, "depthsr.Camera"),
        ({"depth_scale": 0}, "units per metre"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fuse(**{"depths": [FRAME] * 2, "scale": 2, **arguments})


@pytest.mark.parametrize(
    "setting", [{"rounds": -1}, {"smoothness": 0}, {"coupling": np.nan}, {"blur": -1}, {"motion": "x"}]
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Photogeometric(**setting)
