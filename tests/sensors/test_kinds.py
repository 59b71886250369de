import numpy as np
import pytest

from depthsr import read_depth
from depthsr.cli import simulate
from depthsr.core.grid import resize_nearest
from depthsr.scenes import generate_room, hand_held
from depthsr.sensors.kinds import KINDS

SHAPE = 160, 240


@pytest.fixture(scope="module")
def view():
    return generate_room(np.random.default_rng(3), SHAPE)


def test_two_views_of_a_room_agree_in_the_world(view):
    other = view.moved((0.05, -0.02, 0.03), (0.01, 0.02, 0))
    x, y = other.camera.rays()
    points = np.stack(np.broadcast_arrays(x * other.depth, y * other.depth, other.depth, 1), -1)
    x, y, z, _ = np.moveaxis(points @ np.linalg.solve(view.pose, other.pose).T, -1, 0)
    columns, rows = np.rint(view.camera.to_pixels(x / z, y / z)).astype(int)
    seen = view.depth[rows.clip(0, SHAPE[0] - 1), columns.clip(0, SHAPE[1] - 1)]
    assert np.median(np.abs(seen / z - 1)) < 0.003 < np.median(np.abs(view.depth / other.depth - 1))


def test_a_hand_held_path_passes_through_its_view(view):
    views = hand_held(view, np.random.default_rng(0), 5, turning=1, stepping=1)
    assert views[2] is view and not np.allclose(views[0].pose, views[4].pose)


@pytest.mark.parametrize("name", KINDS)
def test_each_sensor_reads_metres_and_follows_its_seed(view, name):
    shape = KINDS[name].shape_for(SHAPE)
    first, again = (
        KINDS[name].random(rng, view).capture(view, shape, rng) for rng in map(np.random.default_rng, (1, 1))
    )
    np.testing.assert_array_equal(first, again)
    assert first.shape == shape and first.dtype == np.float32
    assert np.nanquantile(np.abs(first / resize_nearest(view.depth, shape) - 1), 0.2) < (
        0.2 if name == "zones" else 0.05
    )


def test_the_command_knows_each_kind(run):
    assert tuple(KINDS) == simulate._KINDS
    run("simulate --sensor tof -o frame.png")
    assert read_depth("frame.png").shape == (240, 320)
    assert "choose from stereo" in run("simulate --sensor sonar -o frame.png", 1).err
