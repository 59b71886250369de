"""Registration, point clouds and meshes."""

import cv2
import numpy as np
import pytest
from recorded import color_of, depth_of, read_ply

from depthsr import Camera, register, write_ply
from depthsr.core.registration import register_with_confidence

DEPTH_CAMERA = Camera(60, 60, 39.5, 29.5, 80, 60)
COLOR_CAMERA = Camera(300, 300, 159.5, 119.5, 320, 240)


def motion(x=0.0, turn=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[0, 3] = cv2.Rodrigues(np.array(turn, float))[0], x
    return matrix


def plane(camera, normal, distance):
    x, y = camera.rays()
    return distance / (normal[0] * x + normal[1] * y + normal[2])


@pytest.mark.parametrize("terms", [(), (-0.1, 0.02, 0.003, -0.002)])
@pytest.mark.parametrize("turn", [(0, 0, 0), (0.01, -0.02, 0.05), (0, 0, np.pi)])
def test_a_tilted_wall_has_no_lattice_of_holes_and_stays_flat(terms, turn):
    own, other = Camera(60, 60, 39.5, 29.5, 80, 60, terms), Camera(330, 330, 159.5, 119.5, 320, 240, terms[::-1])
    normal, extrinsics = np.array([0.5, 0.2, 1]), motion(0.05, turn)
    result = register(plane(own, normal, 2), own, other, extrinsics)
    turned = extrinsics[:3, :3] @ normal
    assert (
        np.abs(result - plane(other, turned, 2 + turned @ extrinsics[:3, 3])).max() < 2e-3
    )  # OpenCV 4 rounds to 1/32 pixel


def test_the_nearer_surface_wins_and_its_shadow_stays_missing():
    depth = np.full((60, 80), 2000, np.uint16)
    depth[:, 36:44] = 1000
    row = register(depth, DEPTH_CAMERA, COLOR_CAMERA, motion(0.1), depth_scale=1000)[120]
    # The strip spans columns 140 to 179 and moves by 30; the wall moves by 15.
    assert row.dtype == np.uint16 and set(row[170:210]) == {1000}
    assert set(row[:155]) == set(row[210:]) == {2000} and set(row[155:170]) == {0}


def test_the_same_camera_changes_nothing():
    depth = np.random.default_rng(0).integers(0, 4, (60, 80)).astype(np.uint16) * 1000
    assert np.array_equal(register(depth, DEPTH_CAMERA, DEPTH_CAMERA, np.eye(4), 1000), depth)


def test_points_behind_or_beside_the_colour_camera_are_dropped():
    wall = np.full((60, 80), 2.0)
    assert np.isnan(register(wall, DEPTH_CAMERA, COLOR_CAMERA, motion(0, (0, np.pi, 0)))).all()
    # Far off its axis, this lens model folds points back into the image.
    folding = Camera(300, 300, 159.5, 119.5, 320, 240, (-0.2,))
    assert np.isnan(register(wall, DEPTH_CAMERA, folding, motion(0, (0, 1.4, 0)))).all()


def test_geometry_needs_a_unit_and_a_camera_that_fits(tmp_path):
    with pytest.raises(ValueError, match="depth_scale"):
        register(depth_of(0), DEPTH_CAMERA, COLOR_CAMERA, np.eye(4))
    with pytest.raises(ValueError, match="depth_scale"):
        write_ply(tmp_path / "c.ply", depth_of(0), DEPTH_CAMERA)
    with pytest.raises(ValueError, match="aspect"):
        write_ply(tmp_path / "c.ply", np.ones((40, 80)), DEPTH_CAMERA)
    with pytest.raises(TypeError, match="read_camera"):
        register(np.ones((60, 80)), np.eye(3), COLOR_CAMERA, np.eye(4))


def test_a_cloud_is_in_metres_with_its_colours(tmp_path):
    depth = depth_of(0, (60, 80))
    depth[0, :3] = 0, 65535, 0
    write_ply(tmp_path / "c.ply", depth, DEPTH_CAMERA, color_of(5), depth_scale=1000, pose=motion(1))
    cloud = read_ply(tmp_path / "c.ply")
    rows, columns = np.divmod(np.arange(3, 4800), 80)
    z = depth[rows, columns] / 1000
    assert np.abs(cloud.vertices - np.c_[(columns - 39.5) * z / 60 + 1, (rows - 29.5) * z / 60, z]).max() < 1e-6
    assert (cloud.colors[:, :3] == (50, 100, 200)).all()


@pytest.mark.parametrize("fy", [60, -60])
def test_a_mesh_faces_the_camera_and_bridges_no_step(tmp_path, fy):
    depth = np.full((60, 80), 2.0)
    depth[:, 40:], depth[10, 10] = 3, np.nan
    write_ply(tmp_path / "m.ply", depth, Camera(60, fy, 39.5, 29.5, 80, 60), mesh=True)
    mesh = read_ply(tmp_path / "m.ply")
    assert len(mesh.faces) == 2 * (59 * 78 - 4) and np.allclose(mesh.face_normals, (0, 0, -1))


def test_an_empty_map_gives_an_empty_mesh(tmp_path):
    write_ply(tmp_path / "m.ply", np.zeros((60, 80)), DEPTH_CAMERA, color_of(0), pose=np.eye(4), mesh=True)
    assert b"element vertex 0" in (tmp_path / "m.ply").read_bytes()


@pytest.mark.parametrize("zoom", [1, 2.5])
@pytest.mark.parametrize("shift", [(0.1, 0, 0), (-0.07, 0.05, 0.1)])
def test_register_agrees_with_casting_each_ray_at_each_pixel(zoom, shift):
    depth = np.full((24, 32), 3.0)
    depth[4:14, 6:14], depth[:, 22], depth[18:20, 3:6] = 1.5, 1, np.nan
    own, extrinsics = Camera(40, 40, 15.5, 11.5, 32, 24), motion(0, (0.01, 0.02, 0.03))
    other, extrinsics[:3, 3] = own.resized((int(24 * zoom), int(32 * zoom))), shift
    inverse, expected = np.linalg.inv(extrinsics), np.full(other.shape, np.nan)
    rays = other.back_project(np.ones(other.shape)) @ inverse[:3, :3].T
    for z in (3, 1.5, 1):
        lengths = (z - inverse[2, 3]) / rays[..., 2]
        columns, rows, _ = np.moveaxis(((rays * lengths[..., None] + inverse[:3, 3]) @ own.matrix.T / z).round(), 2, 0)
        hit = np.pad(depth, 20)[rows.astype(int) + 20, columns.astype(int) + 20] == z
        expected[hit] = lengths[hit]
    assert np.isclose(register(depth, own, other, extrinsics), expected, rtol=1e-3, equal_nan=True).mean() > 0.995


def test_noise_opens_no_holes_and_confidence_moves_with_its_pixel():
    depth = np.random.default_rng(0).normal(2, 0.02, (60, 80)).astype(np.float32)
    depth[:, 36:44] = 1
    near = (depth == 1).astype(np.float32)
    result, moved = register_with_confidence(depth, near, DEPTH_CAMERA, COLOR_CAMERA, motion(0.1), None)
    assert not np.isnan(np.delete(result, np.s_[154:171], axis=1)).any()
    assert np.array_equal(moved[result > 0] == 1, result[result > 0] < 1.5)


def test_what_a_lens_model_folds_into_view_hides_nothing():
    wide, folding = Camera(15, 15, 39.5, 29.5, 80, 60), Camera(60, 60, 19.5, 14.5, 40, 30, (-0.2,))
    depth = np.where(np.hypot(*wide.rays()) < 1, 3.0, 1.0)
    assert np.allclose(register(depth, wide, folding, motion(0.1)), 3)
