import tracemalloc

import cv2
import numpy as np
import pytest

from depthsr import Stream, upsample
from depthsr.scenes import generate_room, hand_held
from depthsr.sensors import Sensor


def alone(depth, color=None):
    return upsample(depth, 4, guide=color, method="fast")


def flicker(frames):
    return np.nanmean(np.abs(np.diff(frames[4:], axis=0)))


@pytest.mark.parametrize("rough", [False, True])
def test_a_still_scene_is_steadier_and_truer_than_frame_by_frame(scene, capture, error, rough):
    noise = 0.01 * float(np.ptp(scene.depth))
    frames = list(
        zip(
            *capture(14, shake=0, sensor=Sensor("point" if rough else "area", noise=noise, ragged=0.1 * rough)),
            strict=True,
        )
    )
    stream = Stream(4)
    steady, plain = [stream.push(*frame) for frame in frames], [alone(*frame) for frame in frames]
    assert flicker(steady) < 0.4 * flicker(plain)
    assert error(steady[-1]) < error(plain[-1])


def test_a_camera_that_pans_and_walks_forward_does_not_lag(scene):
    rng, stream, sensor = np.random.default_rng(0), Stream(4), Sensor(noise=0.01 * float(np.ptp(scene.depth)))
    for step in range(10):
        truth = scene.depth[:, 3 * step : 3 * step + 200] - 1.5 * sensor.noise * step
        frame = sensor.capture(truth, (48, 50), rng), scene.color[:, 3 * step : 3 * step + 200]
        result = stream.push(*frame)
    assert np.abs(result - truth).mean() < 1.05 * np.abs(alone(*frame) - truth).mean()
    assert abs(np.median(result - truth)) < 0.5 * sensor.noise


@pytest.mark.parametrize("with_color", [True, False])
@pytest.mark.parametrize(("speed", "noise"), [(1, 0), (3, 0.02), (6, 0)])
def test_a_moving_block_leaves_no_trail(passing_block, with_color, speed, noise):
    stream = Stream(4)
    for truth, depth, photo in zip(*passing_block(speed, noise), strict=True):
        frame = depth, photo if with_color else None
        result, expected = stream.push(*frame), np.kron(truth, np.ones((4, 4)))
        clear_of_the_outline = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((5, 5))) == 0
        assert (np.abs(result - expected) - np.abs(alone(*frame) - expected))[clear_of_the_outline].max() < 0.15


def test_it_recovers_at_once_from_a_cut_and_from_an_empty_frame(capture):
    (depths, colors), stream = capture(6, shake=0), Stream(4)
    for frame in zip(depths[:4], colors[:4], strict=True):
        stream.push(*frame)
    elsewhere = 1.3 * depths[4][::-1, ::-1], colors[4][::-1, ::-1]
    np.testing.assert_array_equal(stream.push(*elsewhere), alone(*elsewhere))
    assert np.isnan(stream.push(0 * depths[0], colors[0])).all()
    np.testing.assert_array_equal(stream.push(depths[5], colors[5]), alone(depths[5], colors[5]))


def test_dropped_frames_and_a_dropped_photo_leave_no_ghost(passing_block):
    (_, depths, photos), stream = passing_block(5), Stream(4)
    for index in 0, 0, 0, 1, 6:
        result = stream.push(depths[index], photos[index])
    assert np.abs(result - alone(depths[6], photos[6])).max() < 0.1
    np.testing.assert_array_equal(stream.push(depths[7]), alone(depths[7]))


def test_a_blinking_hole_is_bridged_and_a_lasting_one_shows():
    stream, whole = Stream(2), np.full((12, 16), 2000, np.uint16)
    holed = whole.copy()
    holed[4:6, 4:6] = 0
    results = [stream.push(frame) for frame in [whole] * 4 + [holed] * 10]
    assert results[4].dtype == np.uint16 and (results[4] == 2000).all()
    np.testing.assert_array_equal(results[-1], np.kron(holed, np.ones((2, 2))))


def test_confidence_disparity_and_holes_are_as_in_upsample():
    depth, confidence = np.full((4, 4), 10.0), np.ones((4, 4))
    confidence[0, 0] = 0
    assert np.isnan(Stream(4).push(depth, confidence=confidence)).sum() == 16
    stream = Stream(4, disparity=True, fill_holes=True, method="bicubic")
    for _ in range(3):
        np.testing.assert_allclose(stream.push(depth, confidence=confidence), 40, rtol=1e-5)


def test_a_change_of_size_is_an_error_until_reset():
    stream = Stream()
    stream.push(np.ones((6, 8)), np.ones((12, 16)))
    with pytest.raises(ValueError, match="depth frame 1 is 4x3, but the stream began with 8x6"):
        stream.push(np.ones((3, 4)), np.ones((12, 16)))
    with pytest.raises(ValueError, match="colour frame 1 is 32x24"):
        stream.push(np.ones((6, 8)), np.ones((24, 32)))
    stream.reset()
    assert stream.push(np.ones((3, 4)), np.ones((9, 12))).shape == (9, 12)


def test_memory_stays_constant_and_results_belong_to_the_caller(capture):
    (depths, _), stream, used = capture(2, shake=0), Stream(2, method="bicubic"), []
    tracemalloc.start()
    for index in range(30):
        result = stream.push(depths[index % 2])
        assert result.min() > 0
        result[:] = -1
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] < used[5] + 2 * result.nbytes


@pytest.mark.parametrize("hole", [False, True])
def test_a_new_obstacle_shows_in_its_first_frame(hole):
    frames, stream = np.random.default_rng(0).normal(3000, 10, (7, 48, 64)), Stream(1, fill_holes=True)
    frames[:, 10:40, 20:44] *= not hole
    frames[-1, 14:36, 30] = 1200
    photo = np.full((48, 64), 90, np.uint8)
    assert np.abs([stream.push(frame, photo) for frame in frames][-1][16:34, 30] - 1200).max() < 50


def test_true_poses_do_no_harm_and_nor_do_wrong_ones():
    rng = np.random.default_rng(0)
    views = hand_held(generate_room(np.random.default_rng(5), (96, 128)), rng, 6, turning=2, stepping=2)
    frames = [view.depth * rng.normal(1, 0.01, view.depth.shape) for view in views]

    def error(poses):
        stream = Stream(1, camera=views[0].camera)
        results = [
            stream.push(depth, view.color, pose=pose) for depth, view, pose in zip(frames, views, poses, strict=True)
        ]
        return np.median(np.abs(results[-1] / views[-1].depth - 1))

    poses = [view.pose for view in views]
    assert max(error(poses), error(poses[::-1])) < 1.05 * error([None] * 6)
