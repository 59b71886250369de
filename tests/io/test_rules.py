"""A unit is read, never guessed; and nothing is left out in silence."""

import json

import numpy as np
import pytest
import tifffile
from recorded import (
    CAMERA_JSON,
    BagWriter,
    color_of,
    depth_of,
    index_of,
    open3d_folder,
    save,
    stray_folder,
    tum_folder,
)

from depthsr import open_recording, read_depth


def names(recording):
    return [frame.name for frame in recording]


@pytest.mark.parametrize("extra", [[], ["depth_1"], ["hall_depth", "undisputed", "confetti", "label_printer"]])
def test_a_word_inside_a_name_drops_no_frame(tmp_path, extra):
    expected = sorted(["kitchen", "display_case", "soap_dispenser", "conf_room", *extra])
    for name in expected:
        save(tmp_path / f"{name}.png", depth_of(0))
    recording = open_recording(tmp_path)
    assert names(recording) == expected and not recording.unused and not recording.unpaired


def test_depth_saved_in_two_formats_is_not_its_own_photo(tmp_path):
    save(tmp_path / "0.png", depth_of(0))
    for n in range(2):
        np.save(tmp_path / f"{n}.npy", depth_of(n))
    recording = open_recording(tmp_path)
    assert [frame.color for frame in recording] == [None, None] and recording.unused == ["0.png"]


def test_each_loose_file_has_a_role_or_is_named(tmp_path):
    for n in (1, 2):
        save(tmp_path / f"depthMap{n}.png", depth_of(n))
        save(tmp_path / f"{n}.png", color_of(n))
        save(tmp_path / f"conf_{n}.png", np.full((24, 32), 2, np.uint8))
        save(tmp_path / f"label_{n}.png", depth_of(9))
    save(tmp_path / "depth_1_preview.png", color_of(0))
    save(tmp_path / "more/3.png", depth_of(3))
    recording = open_recording(tmp_path)
    assert [(index_of(frame.color), frame.confidence.min()) for frame in recording] == [(1, 1), (2, 1)]
    assert recording.unused == ["depth_1_preview.png", "label_1.png", "label_2.png", "more/"]


@pytest.mark.parametrize("name", ["transforms.json", "metadata.json", "cameras/0.json", "other.pose.txt"])
def test_metadata_that_is_not_used_is_named(tmp_path, name):
    save(tmp_path / "depth/0.png", depth_of(0))
    save(tmp_path / name, '{"frames": [{"file_path": "a.jpg"}]}')
    assert open_recording(tmp_path).unused == [name.replace("0.json", "")]


def test_poses_beside_their_frames_are_used(tmp_path):
    for n in (1, 2):
        save(tmp_path / f"{n}.png", depth_of(n))
        save(tmp_path / f"{n}.pose.txt", f"1 0 0 {n}\n0 1 0 0\n0 0 1 0\n0 0 0 1")
    assert [frame.pose[0, 3] for frame in open_recording(tmp_path)] == [1, 2]


def test_spare_photos_and_topics_are_named(tmp_path):
    save(tmp_path / "d/0.png", depth_of(0))
    for n in (0, 1):
        save(tmp_path / f"c/{n}.jpg", color_of(n))
    assert open_recording(tmp_path / "d", color=tmp_path / "c").unused == ["c/1.jpg"]
    with BagWriter(tmp_path, "mcap") as bag:
        bag.camera("/depth/camera_info")
        bag.image("/depth/image", 5, depth_of(0), "16UC1")
        bag.image("/ir/image", 5, depth_of(0), "16UC1")
        bag.write("/battery", 5, bag.make("std_msgs/Float32", 0.5))
    assert open_recording(bag.path).unused == ["/ir/image", "/battery"]


@pytest.mark.parametrize("name", ["a.npz", "a.npy", "a.tif"])
def test_a_stack_is_its_frames(tmp_path, name):
    stack, path = np.stack([depth_of(n, (12, 16)) for n in range(5)]), tmp_path / name
    if name == "a.tif":
        for page in stack:
            tifffile.imwrite(path, page, append=True)
    else:
        np.save(path, stack) if name == "a.npy" else np.savez(path, depth=stack, poses=np.ones((5, 7)))
    recording = open_recording(path)
    assert np.array_equal([frame.depth for frame in recording], stack) and recording.unused == ["poses"] * (
        name == "a.npz"
    )
    with pytest.raises(ValueError, match="5 frames"):
        read_depth(path)


def test_other_arrays_of_a_folders_files_are_named(tmp_path):
    np.savez(tmp_path / "0.npz", depth=depth_of(0), normals=np.zeros((24, 32, 3)))
    assert open_recording(tmp_path).unused == ["normals in *.npz"]


@pytest.mark.parametrize("photos", ["rgb", "image", "color"])
def test_a_folder_named_depth_states_no_unit(tmp_path, photos):
    save(tmp_path / "depth/0.png", depth_of(0))
    save(tmp_path / f"{photos}/0.jpg", color_of(0))
    save(tmp_path / "intrinsics.txt", "30 0 15.5\n0 30 11.5\n0 0 1")
    assert open_recording(tmp_path)[0].depth_scale is None


@pytest.mark.parametrize("gone", ["rgb.txt", "groundtruth.txt"])
def test_lists_of_files_do_not_prove_tums_unit(tmp_path, gone):
    save(tum_folder(tmp_path) / "color.txt", (tmp_path / "rgb.txt").read_text())
    (tmp_path / gone).unlink()
    recording = open_recording(tmp_path)
    assert recording[0].depth_scale is None and [index_of(frame.color) for frame in recording] == [0, 1, 2]
    save(tmp_path / "depth.txt", "# file: 'rgbd_dataset_freiburg1_xyz.bag'\n" + (tmp_path / "depth.txt").read_text())
    assert open_recording(tmp_path)[0].depth_scale == 5000
    save(
        tmp_path / "camera.yaml",
        "%YAML:1.0\nCamera.fx: 30\nCamera.fy: 30\nCamera.cx: 15\nCamera.cy: 11\nDepthMapFactor: 1000.0",
    )
    assert open_recording(tmp_path)[0].depth_scale == 1000


def test_a_stated_unit_goes_before_a_convention(tmp_path):
    folder = open3d_folder(tmp_path / "scan")
    (folder / "camera_intrinsic.json").unlink()
    camera = save(folder / "intrinsic.json", json.dumps(CAMERA_JSON | {"depth_scale": 3999.999755859375}))
    assert (open_recording(folder)[0].depth_scale, open_recording(folder).unit_origin) == (4000, "intrinsic.json")
    assert open_recording(folder / "depth/0.png", camera=camera)[0].depth_scale == 4000
    save(folder / "config.json", '{"depth_scale": 1000}')
    assert open_recording(folder)[0].depth_scale is None and "disagree" in open_recording(folder).notes[0]


def test_a_unit_of_unknown_meaning_is_named(tmp_path):
    save(tmp_path / "0.png", depth_of(0))
    save(tmp_path / "camera.json", '{"fx": 30, "fy": 30, "cx": 15.5, "cy": 11.5, "depth_scale": 0.1}')
    recording = open_recording(tmp_path)
    assert recording[0].depth_scale is None and "unit in camera.json is not used" in recording.notes[0]


def test_mono16_in_a_bag_states_no_unit(tmp_path):
    with BagWriter(tmp_path, "ros1") as bag:
        bag.image("/depth/image", 5, depth_of(0), "mono16")
    assert open_recording(bag.path)[0].depth_scale is None


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_declared_codes_and_ranges_are_missing(tmp_path, dtype):
    np.save(tmp_path / "d.npy", np.array([[299, 300, 2047, 4000, 5000, 5001]], dtype))
    frame = open_recording(tmp_path / "d.npy", invalid=[2047, 4000, -1], valid_range=(300, 5000))[0]
    assert np.nan_to_num(frame.depth).tolist() == [[0, 300, 0, 0, 5000, 0]] and frame.depth.dtype == dtype


def test_confidence_may_run_backwards(tmp_path):
    save(tmp_path / "d.png", depth_of(0, (1, 3)))
    np.save(tmp_path / "c.npy", np.float32([[1, 50.5, 100]]))
    frame = open_recording(tmp_path / "d.png", confidence=tmp_path / "c.npy", confidence_range=(100, 1))[0]
    assert frame.confidence.tolist() == [[1, 0.5, 0]]
    with pytest.raises(ValueError, match="confidence_range="):
        _ = open_recording(tmp_path / "d.png", confidence=tmp_path / "c.npy")[0].confidence


def test_the_apps_own_video_keeps_its_hidden_first_frame(tmp_path):
    assert [index_of(frame.color) for frame in open_recording(stray_folder(tmp_path, filmed=range(5), start=-1))] == [
        *range(5)
    ]


def test_a_video_that_lost_its_first_frame_is_not_paired(tmp_path):
    with pytest.raises(ValueError, match="4 frames for 5 depth frames.*color=False"):
        open_recording(stray_folder(tmp_path, filmed=range(1, 5)))
    assert len(open_recording(tmp_path, color=False)) == 5
