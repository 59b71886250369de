"""Alignment, against a ray-traced room whose camera path is known."""

import cv2
import numpy as np
import pytest

import depthsr
from depthsr.motion.alignment import Burst, align
from depthsr.motion.parallax import _draw

CAMERA = depthsr.Camera(90, 90, 47.5, 35.5, 96, 72)
BALLS = [((-0.35, 0.1, 1.5), 0.3), ((0.5, -0.25, 2.1), 0.35), ((0.15, 0.5, 1.9), 0.2)]


def pose(turn, step):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], step
    return matrix


def render(pose, camera=CAMERA):
    """Depth, a grey photo, and the points in the world: three balls before a wall at 3 m."""
    rays, eye = camera.back_project(np.ones(camera.shape)) @ pose[:3, :3].T, pose[:3, 3]
    depth = (3 - eye[2]) / rays[..., 2]
    for center, radius in BALLS:
        a, b, c = (rays**2).sum(-1), rays @ (center - eye), np.sum((center - eye) ** 2) - radius**2
        depth = np.where(b * b > a * c, np.minimum(depth, (b - np.sqrt(np.abs(b * b - a * c))) / a), depth)
    points = eye + rays * depth[..., None]
    x, y, z = np.moveaxis(points, -1, 0)
    photo = 120 + 40 * np.sin(9 * x + 2 * np.sin(5 * y)) + 40 * np.sin(11 * y + 3 * z + np.sin(7 * x))
    return depth.astype(np.float32), photo.astype(np.uint8)[..., None], points


def walk(count=7, pace=1.0):
    poses = [
        pose(np.multiply([0.004, -0.012, 0.006], n * pace), np.multiply([0.02, 0.006, 0.03], n * pace))
        for n in range(count)
    ]
    depths, photos, points = zip(*map(render, poses), strict=True)
    return np.array(depths), list(photos), np.array(points), poses


def misplacement(alignment, points):
    """The median error of the last frame's samples, in pixels and in metres."""
    x, y, z = np.moveaxis(points[-1], -1, 0)
    trusted = alignment.agreement[-1] > 0.5
    assert trusted.mean() > 0.4
    sideways = np.hypot(*(alignment.positions[-1] - CAMERA.to_pixels(x / z, y / z)))
    return np.median(sideways[trusted]), np.median(np.abs(alignment.depths[-1] - z)[trusted])


@pytest.mark.parametrize("intrinsics", [None, CAMERA.matrix])
def test_a_walking_camera_is_followed_in_position_and_in_depth(intrinsics):
    depths, photos, points, _ = walk()
    pixels, metres = misplacement(align(Burst(depths, photos, 0, intrinsics=intrinsics)), points)
    assert pixels < 0.1 and metres < 0.003


def test_depth_alone_is_enough_to_follow_it():
    depths, _, points, _ = walk()
    pixels, metres = misplacement(align(Burst(depths, None, 0, intrinsics=CAMERA.matrix)), points)
    assert pixels < 0.3 and metres < 0.003


def test_a_rough_pose_bridges_a_long_way_and_is_corrected():
    depths, photos, points, poses = walk(2, pace=22)
    rough = [poses[0], poses[1] @ pose([0.005, 0.01, 0], [0.01, 0, 0.02])]
    pixels, metres = misplacement(align(Burst(depths, photos, 0, intrinsics=CAMERA.matrix, poses=rough)), points)
    assert pixels < 0.15 and metres < 0.005


def test_poses_are_camera_to_world_in_metres_whatever_the_depths_unit():
    depths, photos, _, poses = walk(3, pace=14)
    depths[0, 4:16, 30:45] = 0
    world = pose([0.3, 1, 0], [5, 1, 2])
    known = {"camera": CAMERA.resized((144, 192)), "poses": [world @ p for p in poses], "depth_scale": 5000}
    result = depthsr.fuse((depths * 5000).astype(np.uint16), photos, 1, reference=0, method="photogeometric", **known)
    assert np.median(np.abs(result.depth / 5000 - render(poses[0])[0])[4:16, 30:45]) < 0.01


def test_poses_that_are_lost_or_plain_wrong_do_no_harm():
    depths, photos, points, poses = walk()
    wrong = [poses[0], None, *(pose([0, 0.4, 0], [1, 0, 0]) for _ in poses[2:])]
    assert misplacement(align(Burst(depths, photos, 0, intrinsics=CAMERA.matrix, poses=wrong)), points)[0] < 0.1


def test_points_that_the_reference_cannot_see_lose_their_weight():
    depths, photos, points, _ = walk(pace=2)
    alignment = align(Burst(depths, photos, 0))
    x, y, z = np.moveaxis(points[-1], -1, 0).astype(np.float32)
    hidden = (
        cv2.remap(cv2.dilate(depths[0], None), *CAMERA.to_pixels(x / z, y / z), cv2.INTER_NEAREST, borderValue=9)
        < z - 0.5
    )
    assert hidden.sum() > 50
    assert (alignment.agreement * alignment.visible)[-1][hidden].mean() < 0.1


def test_blurred_unrelated_and_empty_frames_lose_their_weight_and_a_darker_one_does_not():
    depths, photos, _, _ = walk(6, pace=0.3)
    photos[1], depths[1] = cv2.blur(photos[1], (9, 3))[..., None], cv2.blur(depths[1], (9, 3))
    photos[2], depths[2] = photos[2][::-1, ::-1], depths[2, ::-1, ::-1] * np.linspace(0.3, 2, 96, dtype=np.float32)
    depths[3] = np.nan
    photos[4] = photos[4] // 2
    _, blurred, unrelated, empty, darker, plain = align(Burst(depths, photos, 0)).agreement.mean((1, 2))
    assert plain > 0.85 and darker > 0.85
    assert blurred < 0.3 and unrelated < 0.01 and empty == 0


def test_a_thing_that_moves_on_its_own_is_followed_by_the_flow():
    depths, photos, _, _ = walk(3, pace=0)
    patch = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (26, 26), np.uint8), (0, 0), 1)
    for index in range(3):
        place = np.s_[4:30, 4 + 2 * index : 30 + 2 * index]
        depths[index][place], photos[index][*place, 0] = 1, cv2.equalizeHist(patch)
    shift = align(Burst(depths, photos, 0)).positions[2, 0] - np.arange(96)
    assert np.median(shift[10:24, 14:28]) == pytest.approx(-4, abs=0.3)
    assert np.abs(shift[40:]).max() < 0.2


def test_drawing_matches_a_loop_over_pixels():
    rng = np.random.default_rng(0)
    heights, inverse_depth = rng.random((2, 12, 17), np.float32)
    matrix = (np.eye(4) + rng.normal(0, 0.01, (4, 4)) + 3 * np.eye(4, k=2)).astype(np.float32)
    matrix[1, 3], expected = 0, np.zeros_like(heights)
    for y, x in np.ndindex(heights.shape):
        u, v, _, w = matrix @ [x, y, inverse_depth[y, x], 1]
        if 0 <= (row := round(v / w)) < 12 and 0 <= (column := round(u / w)) < 17:
            expected[row, column] = max(expected[row, column], heights[y, x])
    np.testing.assert_array_equal(_draw(heights, inverse_depth, matrix), expected)
