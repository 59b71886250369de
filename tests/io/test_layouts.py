import json

import numpy as np
import pytest
import scans
from recorded import color_of, depth_of, index_of, save
from scans import LAYOUTS, build, in_world, off_the_wall

from depthsr import open_recording


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_frames_see_one_wall(tmp_path, layout):
    is_colmap = LAYOUTS[layout] == "COLMAP"
    recording = open_recording(build(layout, tmp_path), depth_scale=4 if is_colmap else None)
    assert recording.layout == LAYOUTS[layout] and [index_of(frame.color) for frame in recording] == [0, 1]
    assert all(off_the_wall(in_world(frame)) < 0.003 for frame in recording)
    assert recording.camera_origin and recording[0].registered == (layout is not scans.seven_scenes)
    expected = {"Polycam": ["keyframes/cameras/", "keyframes/images/"]}.get(recording.layout, [])
    assert [name for name in recording.unused if "photometric" not in name] == expected


@pytest.mark.parametrize("layout", [scans.polycam, scans.arkit_scenes, scans.scanner_app])
def test_a_phones_confidence_has_three_levels(tmp_path, layout):
    frame = open_recording(build(layout, tmp_path))[1]
    assert frame.confidence[0, :3] == pytest.approx([0, 0.5, 1], abs=0.01) and frame.time > 7


@pytest.mark.parametrize("inner", ["", "stereo", "stereo/depth_maps"])
def test_colmap_has_one_frame_per_image_and_no_unit(tmp_path, inner):
    recording = open_recording(build(scans.colmap, tmp_path) / inner)
    assert [(frame.name, frame.depth_scale, index_of(frame.color)) for frame in recording] == [
        ("view 0", None, 0),
        ("view 1", None, 1),
    ]
    assert np.allclose(recording[1].depth, 4 * scans.metres(scans.POSES[1])) and len(recording.unused) == 2
    assert np.allclose(recording[1].pose[:3, 3], 4 * scans.POSES[1][:3, 3])


def test_colmaps_maps_beside_the_images_need_no_model(tmp_path):
    folder = build(scans.colmap, tmp_path)
    (folder / "stereo/depth_maps").rename(folder / "depth_maps")
    (folder / "sparse").rename(tmp_path / "elsewhere")
    assert [index_of(frame.color) for frame in open_recording(folder)] == [0, 1]


def test_kittis_cropped_selection(tmp_path):
    name = "2011_09_26_drive_0002_sync_{}_0000000005_image_02"
    save(tmp_path / f"velodyne_raw/{name.format('velodyne_raw')}.png", depth_of(0))
    save(tmp_path / f"groundtruth_depth/{name.format('groundtruth_depth')}.png", depth_of(1))
    save(tmp_path / f"image/{name.format('image')}.png", color_of(3))
    save(tmp_path / f"intrinsics/{name.format('image')}.txt", "30 0.0 15 0.0 30 4 0.0 0.0 1.0 \n")
    recording = open_recording(tmp_path)
    assert (recording[0].depth_scale, recording[0].camera.cy, index_of(recording[0].color)) == (256, 4, 3)
    assert recording.unused == ["groundtruth_depth/"]


def test_one_camera_of_a_kitti_drive(tmp_path):
    frame = open_recording(build(scans.kitti, tmp_path) / "proj_depth/velodyne_raw/image_02")[1]
    assert off_the_wall(in_world(frame)) < 0.003


@pytest.mark.parametrize(
    ("layout", "name", "old", "new", "message"),
    [
        (scans.nerfstudio, "transforms.json", '"OPENCV"', '"OPENCV_FISHEYE"', "fisheye"),
        (scans.nerfstudio, "transforms.json", '"OPENCV"', '"EQUIRECTANGULAR"', "rectify"),
        (scans.nerfstudio, "transforms.json", '"k1": 0', '"k4": 0.1', "lens model"),
        (scans.nerfstudio, "transforms.json", '"fl_y"', '"other"', "no 'fl_y'"),
        (scans.colmap, "sparse/cameras.txt", "PINHOLE", "OPENCV_FISHEYE", "image_undistorter"),
        (scans.bop, "scene_camera.json", "0.25", "-1", "depth_scale -1"),
        (scans.replica, "traj.txt", "1.0\n", "\n", "line 1"),
    ],
)
def test_what_cannot_be_right_is_refused(tmp_path, layout, name, old, new, message):
    path = build(layout, tmp_path) / name
    save(path, path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        open_recording(tmp_path / "scan")


def test_nerfstudio_frames_without_depth_are_counted(tmp_path):
    folder = build(scans.nerfstudio, tmp_path)
    (folder / "depths/d0.png").unlink()
    save(
        folder / "transforms.json",
        json.dumps(json.loads((folder / "transforms.json").read_text()) | {"integer_depth_scale": 1e-4}),
    )
    recording = open_recording(folder)
    assert "1 of the 2" in recording.notes[0] and recording.unused == ["images/0.jpg"]
    assert recording[0].depth_scale == 10_000
