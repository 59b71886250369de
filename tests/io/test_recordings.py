import pickle
import shutil
import struct
import zipfile

import numpy as np
import pytest
from recorded import (
    QUARTER_TURN,
    color_of,
    depth_of,
    index_of,
    open3d_folder,
    record3d_file,
    save,
    snapshot,
    stray_folder,
    tum_folder,
)

from depthsr import Camera, open_recording
from depthsr.io.recordings.pairing import natural_order, pair_by_time

CAMERA = Camera(30, 30, 15.5, 11.5, 32, 24)


def numbers(recording):
    """Which depth and which colour each frame holds."""
    return [((int(frame.depth.max()) - 2000) // 10, index_of(frame.color)) for frame in recording]


def test_a_dropped_colour_frame_is_reported_and_later_pairs_do_not_slip(tmp_path):
    recording = open_recording(tum_folder(tmp_path))
    assert numbers(recording) == [(0, 0), (2, 1), (3, 2)] and recording.unpaired == ["1000.033000"]
    frame = recording[1]
    assert frame.depth_scale == 5000 and frame.time == 1000.067
    assert np.allclose(frame.pose[:3], np.c_[QUARTER_TURN, [0.067, 0.5, 0]])
    assert len(open_recording(tmp_path, color=False)) == 4


def test_the_closest_pair_wins():
    assert pair_by_time([0, 0.01, 0.5], [0.012, 0.3]) == {1: 0}


@pytest.mark.parametrize("separator", [" ", "\t", ",", ", ", ";"])
def test_index_and_pose_files_as_people_save_them(tmp_path, separator):
    for folder in (tum_folder(tmp_path / "tum"), open3d_folder(tmp_path / "open3d")):
        clean = open_recording(folder)
        for file in [*folder.glob("*.txt"), *folder.glob("*.log")]:
            save(
                file, "\ufeff" + file.read_text().replace(" ", separator).replace("\n", " \r\n\r\n").replace("/", "\\")
            )
        saved = open_recording(folder)
        assert numbers(saved) == numbers(clean) and np.array_equal([f.pose for f in saved], [f.pose for f in clean])


def test_a_broken_pose_names_its_line(tmp_path):
    save(tum_folder(tmp_path) / "groundtruth.txt", "# poses\n1000 0 0 0 0 0 0 1\n1001 0 0\n")
    with pytest.raises(ValueError, match="groundtruth.txt, line 3"):
        open_recording(tmp_path)


def test_a_trimmed_tum_recording_has_the_usual_camera(tmp_path):
    (tum_folder(tmp_path, (0, 67), (2, 69), (480, 640)) / "depth/1000.000000.png").unlink()
    recording = open_recording(tmp_path)
    assert numbers(recording) == [(1, 1)] and recording[0].camera == Camera(525, 525, 319.5, 239.5, 640, 480)
    assert "1 of the 2" in recording.notes[0]


def test_icl_nuim(tmp_path):
    for n in (1, 2):
        save(tmp_path / f"depth/{n}.png", depth_of(n, (480, 640)))
        save(tmp_path / f"rgb/{n}.png", color_of(n))
    save(tmp_path / "associations.txt", "".join(f"{n} depth/{n}.png {n} rgb/{n}.png\n" for n in range(4)))
    save(tmp_path / "livingRoom0.gt.freiburg", "".join(f"{n} {n} 0 0 0 0 0 1\n" for n in range(1, 4)))
    recording = open_recording(tmp_path)
    assert recording.layout == "ICL-NUIM" and numbers(recording) == [(1, 1), (2, 2)]
    assert (recording[1].camera.fy, recording[1].pose[0, 3], recording[1].time) == (-480, 2, 2 / 30)


def test_files_come_in_natural_order_each_with_its_pose(tmp_path):
    recording = open_recording(open3d_folder(tmp_path, (1, 2, 10)))
    assert numbers(recording) == [(1, 1), (2, 2), (10, 10)]
    assert [frame.pose[0, 3] for frame in recording] == [0.01, 0.02, 0.1]
    assert recording[0].camera == CAMERA and recording[0].depth_scale == 1000
    assert sorted(["9.500", "10.100", "9.2500"], key=natural_order) == ["9.2500", "9.500", "10.100"]


def test_a_trimmed_open3d_folder_keeps_each_pose(tmp_path):
    (open3d_folder(tmp_path, range(4)) / "depth/1.png").unlink()
    save(tmp_path / "depth/._0.png", b"left by macOS")
    assert [frame.pose[0, 3] for frame in open_recording(tmp_path)] == [0, 0.02, 0.03]


def test_no_default_stands_in_for_a_broken_camera_or_unit(tmp_path):
    save(open3d_folder(tmp_path, [0]) / "depth/0.png", depth_of(0, (480, 640)))
    save(tmp_path / "camera_intrinsic.json", "{")
    assert open_recording(tmp_path)[0].camera is None
    (tmp_path / "camera_intrinsic.json").unlink()
    assert open_recording(tmp_path)[0].camera.fx == 525
    with pytest.raises(ValueError, match="depth_scale -1"):
        open_recording(save(tmp_path / "config.json", '{"depth_scale": -1}').parent)


def test_scannet(tmp_path):
    for n in (0, 2, 10):
        save(tmp_path / f"depth/{n}.png", depth_of(n))
        save(tmp_path / f"color/{n}.jpg", color_of(n, (48, 64)))
        save(
            tmp_path / f"pose/{n}.txt",
            "-inf -inf -inf -inf\n" * 4 if n == 2 else f"1 0 0 {n}\n0 1 0 0\n0 0 1 0\n0 0 0 1",
        )
    # The matrices are for 640x480 and 1296x968, whatever size was exported.
    save(tmp_path / "intrinsic/intrinsic_depth.txt", "577.6 0 318.9 0\n0 578.7 242.7 0\n0 0 1 0\n0 0 0 1")
    save(tmp_path / "intrinsic/intrinsic_color.txt", "1170.2 0 647.8 0\n0 1170.2 483.8 0\n0 0 1 0\n0 0 0 1")
    for stream in "depth", "color":  # the exporter writes these too, though the frames are already registered
        save(tmp_path / f"intrinsic/extrinsic_{stream}.txt", "1 0 0 0.04\n0 1 0 0\n0 0 1 0\n0 0 0 1")
    recording = open_recording(tmp_path)
    frame = recording[2]
    assert recording.layout == "ScanNet" and recording[1].pose is None and frame.pose[0, 3] == 10 and frame.registered
    assert (frame.camera.fx, frame.color_camera.fx) == pytest.approx((577.6 / 20, 1170.2 * 64 / 1296))


@pytest.mark.parametrize(
    ("depth", "color"),
    [
        ("depth_{:03d}.png", "rgb_{}.png"),
        ("frame-{}.depth.png", "frame-{}.color.png"),
        ("{}.png", "{}.jpg"),
        ("scene{}_disp.png", "scene{}.png"),
        ("aligned_depth_to_color_{}.png", "aligned_to_color_{}.png"),
        ("depth_1700000000{:02d}0.png", "rgb_1700000000{:02d}1000000.png"),
        ("depth/1700000000.{:02d}0.png", "rgb/1700000000.{:02d}1.png"),
    ],
)
def test_one_folder_may_hold_both(tmp_path, depth, color):
    for n in (1, 5, 10):
        save(tmp_path / depth.format(n), depth_of(n))
        if n != 5:
            save(tmp_path / color.format(n), color_of(n))
    recording = open_recording(tmp_path)
    assert numbers(recording) == [(1, 1), (10, 10)] and len(recording.unpaired) == 1


def test_unrelated_names_pair_by_order_only_if_the_counts_agree(tmp_path):
    for n in (1, 2):
        save(tmp_path / f"d/tof{n}.png", depth_of(n))
        save(tmp_path / f"c/DSC{n + 40}.jpg", color_of(n))
    assert numbers(open_recording(tmp_path / "d", color=tmp_path / "c")) == [(1, 1), (2, 2)]
    save(tmp_path / "c/DSC43.jpg", color_of(3))
    with pytest.raises(ValueError, match=r"3 and 2"):
        open_recording(tmp_path / "d", color=tmp_path / "c")


def test_two_different_cameras_are_not_taken_for_one(tmp_path):
    save(open3d_folder(tmp_path) / "color_intrinsics.txt", "45 45 15.5 11.5")
    recording = open_recording(tmp_path)
    assert not recording[0].registered and "extrinsics=" in recording.notes[0]
    save(tmp_path / "depth_to_color.txt", "1 0 0 0.02\n0 1 0 0\n0 0 1 0\n0 0 0 1")
    assert open_recording(tmp_path)[0].extrinsics[0, 3] == 0.02


def test_snapshots_skip_the_coloured_picture(tmp_path):
    snapshot(tmp_path)
    save(tmp_path / "shot_Color.png", color_of(4))
    (frame,) = open_recording(tmp_path)
    assert np.array_equal(frame.depth, depth_of(0)) and index_of(frame.color) == 4 and not frame.registered
    assert (frame.camera.fx, frame.time, frame.depth_scale) == (30.5, 1.50025, None)


@pytest.mark.parametrize(("columns", "focal"), [(7, 30), (9, 30), (15, 31)])
def test_stray_scanner(tmp_path, columns, focal):
    (stray_folder(tmp_path, columns=columns) / "depth/000001.png").unlink()
    recording = open_recording(tmp_path)
    assert numbers(recording) == [(0, 0), (2, 2), (3, 3), (4, 4)]
    frame = recording[1]
    assert frame.camera == Camera(focal, focal, 15.5, 11.5, 32, 24) and frame.color_camera.fx == 4 * focal
    assert np.allclose(frame.pose[:3], np.c_[QUARTER_TURN, [2, 0, 0]]) and frame.confidence[0, :3].tolist() == [
        0,
        0.5,
        1,
    ]


def test_odometry_is_read_by_its_column_names(tmp_path):
    path = stray_folder(tmp_path) / "odometry.csv"
    save(path, "frame;qw;qx;qy;qz;x;y;z;remark\n1;1;0;0;0;0,5;0;0;good\n")
    assert open_recording(tmp_path)[1].pose[0].tolist() == [1, 0, 0, 0.5]
    save(path, "timestamp,frame,x,y,z,qx,qy,qz,qw\nn/a,0,0,0,0,0,0,0,1\n")
    with pytest.raises(ValueError, match="line 2"):
        open_recording(tmp_path)


def test_video_frames_can_be_read_in_any_order(tmp_path):
    recording = open_recording(stray_folder(tmp_path, count=128))
    order = [127, 0, 1, 90, 89, 23, 24, 11, 100, 12, 126, 127]
    assert [np.abs(recording[n].color.mean((0, 1)) - color_of(n)[0, 0]).max() < 4.5 for n in order] == [True] * 12


def test_a_playlist_is_not_a_video(tmp_path):
    save(stray_folder(tmp_path) / "rgb.mp4", "ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(ValueError, match="MP4"):
        open_recording(tmp_path)


@pytest.mark.parametrize("stated", [{}, {"dw": 32, "dh": 24, "perFrameIntrinsicCoeffs": [[120, 120, 63.5, 47.5]] * 11}])
def test_record3d(tmp_path, stated):
    path = record3d_file(tmp_path / "scan.r3d", changes={"rgbd/../../7.depth": b""}, **stated)
    shutil.unpack_archive(path, tmp_path / "unpacked", "zip")
    for recording in (open_recording(path), open_recording(tmp_path / "unpacked")):
        frame = pickle.loads(pickle.dumps(recording[10]))
        assert len(recording) == 11 and index_of(frame.color) == 10 and np.allclose(frame.depth, depth_of(10) / 1000)
        assert frame.camera == CAMERA and frame.depth_scale == 1 and (frame.confidence == 1).all()
        # What lies ahead of an OpenGL camera lies along -z.
        assert np.allclose(frame.pose @ [0, 1, 2, 1], [10, -1, -2, 1])


def test_record3d_bombs_are_refused(tmp_path):
    claim = b"bvxn" + struct.pack("<II", 2**32 - 1, 0) + b"bvx$"
    with pytest.raises(ValueError, match="past the limit"):
        _ = open_recording(record3d_file(tmp_path / "a.r3d", 1, {"rgbd/0.depth": claim}))[0].depth
    with zipfile.ZipFile(tmp_path / "b.r3d", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("metadata", bytes(2**26 + 1))
    with pytest.raises(ValueError, match="past the limit"):
        open_recording(tmp_path / "b.r3d")


def test_frames_load_lazily_and_the_recording_keeps_no_pixels(tmp_path):
    recording = open_recording(open3d_folder(tmp_path))
    size = len(pickle.dumps(recording))
    assert numbers(recording[::2]) == [(0, 0), (2, 2)] and len(pickle.dumps(recording)) == size
    save(tmp_path / "depth/1.png", b"broken")
    with pytest.raises(ValueError, match="1.png"):
        _ = open_recording(tmp_path)[1].depth


def test_arguments_replace_what_the_recording_says(tmp_path):
    frame = open_recording(open3d_folder(tmp_path), depth_scale=4000, camera="40,40,15.5,11.5")[0]
    assert (frame.depth_scale, frame.camera.fx, frame.color_camera.fx) == (4000, 40, 40)
    with pytest.raises(ValueError, match="also give color_camera="):
        open_recording(tmp_path, extrinsics=np.eye(4))


def test_nothing_to_open(tmp_path):
    with pytest.raises(ValueError, match="no depth frames"):
        open_recording(tmp_path)
    with pytest.raises(FileNotFoundError):
        open_recording(tmp_path / "absent")
