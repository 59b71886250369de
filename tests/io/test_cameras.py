import json

import cv2
import numpy as np
import pytest
from recorded import CAMERA_JSON, QUARTER_TURN, save

from depthsr import Camera, read_camera
from depthsr.core.camera import as_pose, ray_length_to_depth
from depthsr.io.cameras import read_calibration, write_camera
from depthsr.io.poses import interpolate, read_extrinsics, read_log, to_poses, write_log

CAMERA = Camera(30, 30, 15.5, 11.5, 32, 24)
LENS = Camera(500, 510, 320, 240, 640, 480, (-0.2, 0.05, 0.001, -0.002, 0.01, 0.02))


def test_intrinsics_follow_pixel_centres():
    assert Camera(10, 10, 3.5, 2.5, 8, 6).resized((24, 32)) == Camera(40, 40, 15.5, 11.5, 32, 24)


def test_distortion_agrees_with_opencv():
    points = LENS.back_project(np.full(LENS.shape, 2, np.float32))[::40, ::40].reshape(-1, 3).astype(float)
    terms = np.array([*LENS.distortion, 0, 0])
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), LENS.matrix, terms)[0].reshape(12, 16, 2)
    assert np.abs(pixels - np.dstack(np.meshgrid(range(0, 640, 40), range(0, 480, 40)))).max() < 0.01


def test_ray_lengths_of_a_wall_become_one_depth():
    lengths = np.linalg.norm(CAMERA.back_project(np.full(CAMERA.shape, 2.0)), axis=2)
    assert np.allclose(ray_length_to_depth(lengths, CAMERA), 2)


@pytest.mark.parametrize(
    "numbers", [(0, 1, 1, 1, 4, 4), (1, 1, np.nan, 1, 4, 4), (1, 1, 1, 1, 0, 4), (1, 1, 1, 1, 2.5, 4)]
)
def test_an_impossible_camera_is_refused(numbers):
    with pytest.raises(ValueError, match="calibrated|size"):
        Camera(*numbers)


FILES = {
    "open3d.json": json.dumps(CAMERA_JSON),
    "trajectory.json": json.dumps({"parameters": [{"intrinsic": CAMERA_JSON}]}),
    "realsense.json": '{"width": 32, "height": 24, "fx": 30, "fy": 30, "ppx": 15.5, "ppy": 11.5}',
    "ros.yaml": "image_width: 32\nimage_height: 24\ncamera_matrix:\n  rows: 3\n  data: [30,0,15.5, 0,30,11.5, 0,0,1]\n",
    "echo.yaml": "height: 24\nwidth: 32\nd: []\nk: [30, 0, 15.5, 0, 30, 11.5, 0, 0, 1]\n---\n",
    "opencv.yml": "%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n  data: [30., 0, 15.5, 0, 30., 11.5, 0, 0, 1]\n",
    "calib.txt": "cam0=[30 0 15.5; 0 30 11.5; 0 0 1]\ndoffs=3\nbaseline=160\nwidth=32\nheight=24\n",
    "k.txt": "30 0 15.5\n0 30 11.5\n0 0 1",
    "columns.txt": "30 0 0\n0 30 0\n15.5 11.5 1",
    "scannet.txt": "30 0 15.5 0\n0 30 11.5 0\n0 0 1 0\n0 0 0 1\n",
    "numpy.txt": "[[3.0e+01  0.  15.5]\n [ 0.  30.  11.5]\n [ 0.   0.   1. ]]",
    "comma.csv": "fx,fy,cx,cy\n30,30,15.5,11.5\n",
    "european.csv": "30;0;15,5\n0;30;11,5\n0;0;1\n;;\n",
    "tabs.txt": "30\t0\t15,5\n0\t30\t11,5\n0\t0\t1\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_camera_file_reads_the_same_however_it_was_saved(tmp_path, name):
    for text in (FILES[name], "\ufeff" + FILES[name].replace("\n", "  \r\n\r\n")):
        assert read_camera(save(tmp_path / name, text), (24, 32)) == CAMERA


def test_numbers_and_round_trip(tmp_path):
    assert read_camera("30,30,15.5,11.5", (24, 32)) == read_camera("30 30 15.5 11.5 32x24") == CAMERA
    assert read_camera("30,30,15.5,11.5,32x24", (48, 64)) == CAMERA.resized((48, 64))
    write_camera(tmp_path / "c.json", LENS)
    assert read_camera(tmp_path / "c.json") == LENS


def test_a_matrix_for_the_photo_is_recognised_by_its_size():
    phone = read_calibration("1440,1440,955.2,722.9")
    assert phone.camera((192, 256), (1440, 1920)).fx == phone.camera((192, 256)).fx == 192
    assert read_calibration("1000,1000,805,598").camera((192, 256), (1200, 1600)).fx == 160
    assert read_calibration("192,192,127,96").camera((192, 256), (1440, 1920)).fx == 192
    with pytest.raises(ValueError, match="WIDTHxHEIGHT"):
        read_calibration("1000,1000,805,598").camera((192, 256))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "1 2 3\n4 5 6\n7 8 9", "no camera"),
        ("b.txt", "30 0 15.5\n0 thirty 11.5\n0 0 1", "line 2"),
        ("c.json", '{"name": 1}', "no intrinsic_matrix"),
        ("d.json", '{"width": ', "cannot be read as a camera"),
        ("e.yaml", FILES["ros.yaml"] + "distortion_model: equidistant\n", "fisheye"),
        ("f.yaml", "!!python/object/apply:os.getpid []", "cannot be read as a camera"),
        ("g.json", json.dumps(CAMERA_JSON | {"height": 18}), "another aspect ratio"),
        ("h.txt", "0 " * 200_000, "past the limit"),
    ],
    ids=list("abcdefgh"),
)
def test_a_bad_camera_file_names_the_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_camera(save(tmp_path / name, text), (24, 32))


def test_bad_extrinsics_name_the_cause(tmp_path):
    with pytest.raises(ValueError, match="in metres"):
        read_extrinsics(save(tmp_path / "e.txt", "1 0 0 32\n0 1 0 0\n0 0 1 0\n0 0 0 1"))
    with pytest.raises(ValueError, match="transpose"):
        read_extrinsics(save(tmp_path / "e.txt", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0.03 0 0 1"))
    with pytest.raises(ValueError, match="not a rotation"):
        as_pose(np.diag([2, 1, 1, 1]))


def test_a_track_interpolates_the_short_way_and_not_across_gaps():
    track = [[0, 0, 0, 0, 0, 0, 0, 1], [0.2, 2, 0, 0, 0, 0, -(0.5**0.5), -(0.5**0.5)], [9, 0, 0, 0, 0, 0, 0, 1]]
    halfway, in_gap, before, after = interpolate(track, [0.1, 5, -1, 9.01])
    assert halfway[0, 3] == pytest.approx(1) and np.allclose(halfway[:3, :3] @ halfway[:3, :3], QUARTER_TURN)
    assert in_gap is None and before is None and np.allclose(after, np.eye(4))


def test_a_log_keeps_the_place_of_a_lost_pose(tmp_path):
    (pose,) = to_poses([1, 2, 3, 0.1, 0.2, 0.3, 0.9])
    write_log(tmp_path / "t.log", [None, pose])
    poses = read_log(tmp_path / "t.log")
    assert poses[0] is None and np.allclose(poses[1], pose)
    with pytest.raises(ValueError, match="line 2"):
        read_log(save(tmp_path / "t.log", "0 0 1\n1 0 0 0\n"))
