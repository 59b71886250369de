import struct

import numpy as np
import pytest
from recorded import QUARTER_TURN, BagWriter, color_of, depth_of, encode_rvl, encoded, index_of

from depthsr import Camera, open_recording
from depthsr.io.ros.images import decode_rvl

CAMERA = Camera(30, 30, 15.5, 11.5, 32, 24)


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap"])
def test_a_bag_gives_pairs_cameras_and_poses(tmp_path, kind):
    with BagWriter(tmp_path, kind) as bag:
        bag.camera("/depth/camera_info", frame="depth")
        bag.camera("/color/camera_info", 80, (48, 64), "color", (0.1, 0, 0, 0, 0))
        bag.link("/tf_static", 1, "body", "depth", 0.5)
        bag.link("/tf_static", 1, "body", "color", 0.48)
        for n, time in enumerate((10, 10.033, 10.067, 10.1)):
            bag.link("/tf", time, "odom", "body", n)
            bag.image("/depth/image_raw", time, depth_of(n).astype(">u2"), "16UC1", "depth", padding=4)
            bag.image("/ir/image_raw", time, depth_of(9), "16UC1", "depth")
            if n != 1:
                bag.image("/color/image_raw", time + 0.002, color_of(n, (48, 64))[..., ::-1].copy(), "bgr8", "color")
    recording = open_recording(bag.path)
    assert [index_of(frame.color) for frame in recording] == [0, 2, 3] and recording.unpaired == ["000001"]
    frame = recording[1]
    assert (
        np.array_equal(frame.depth, depth_of(2)) and frame.depth_scale == 1000 and frame.time == pytest.approx(10.067)
    )
    assert frame.camera == CAMERA and frame.color_camera == Camera(80, 80, 31.5, 23.5, 64, 48, (0.1,))
    assert not frame.registered and (frame.extrinsics[0, 3], frame.pose[0, 3]) == pytest.approx((0.02, 2.5))


@pytest.mark.parametrize("codec", ["", " png", " rvl"])
@pytest.mark.parametrize("source", ["16UC1", "32FC1"])
def test_compressed_depth(tmp_path, codec, source):
    millimetres = depth_of(0)
    millimetres[:2] = 0
    gain, offset = 100 * 101, 1 - 100 * 101 / 10
    inverse = np.where(millimetres > 0, gain * 1000 / millimetres.clip(1) + offset, 0).astype(np.uint16)
    levels = millimetres if source == "16UC1" else inverse
    body = encode_rvl(levels) if codec == " rvl" else encoded(levels, "PNG")
    with BagWriter(tmp_path, "ros1") as bag:
        bag.camera("/depth/camera_info")
        header = struct.pack("<iff", 0, gain, offset)
        bag.compressed("/depth/image/compressedDepth", 5, f"{source}; compressedDepth{codec}", header + body)
        bag.compressed("/rgb/image/compressed", 5, "rgb8; jpeg compressed bgr8", encoded(color_of(3), "JPEG"))
    (frame,) = open_recording(bag.path)
    assert np.allclose(np.nan_to_num(frame.depth) / frame.depth_scale, millimetres / 1000, atol=1e-3)
    assert frame.registered and frame.camera == CAMERA and index_of(frame.color) == 3 and frame.pose is None


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_rvl_agrees_with_a_plain_encoder(share):
    rng = np.random.default_rng(0)
    depth = (rng.integers(1, 65536, (30, 41)) * (rng.random((30, 41)) < share)).astype(np.uint16)
    assert np.array_equal(decode_rvl(encode_rvl(depth), "test"), depth)
    with pytest.raises(ValueError, match="RVL"):
        decode_rvl(encode_rvl(depth)[:-4], "test")


def test_several_topics_are_listed_and_one_is_chosen(tmp_path):
    with BagWriter(tmp_path, "ros1") as bag:
        bag.image("/left/depth", 5, depth_of(0), "16UC1")
        bag.image("/right/depth", 5, np.full((24, 32), 1.5, np.float32), "32FC1")
    with pytest.raises(ValueError, match="/left/depth, /right/depth; choose with topic="):
        open_recording(bag.path)
    (frame,) = open_recording(bag.path, topic="/right/depth")
    assert frame.depth_scale == 1 and (frame.depth == 1.5).all() and frame.camera is None


def test_camera_info_is_for_the_whole_raw_sensor(tmp_path):
    with BagWriter(tmp_path, "ros1") as bag:
        bag.camera("/a/camera_info", 60, (96, 128), binning=2, roi=(32, 24, 48, 64))
        bag.camera("/b/camera_info", terms=(0.1, 0, 0, 0))
        bag.camera("/c/camera_info", focal=0)
        for topic in ("/a/image_raw", "/b/image_rect", "/c/image_raw"):
            bag.image(topic, 5, depth_of(0), "16UC1")
    assert open_recording(bag.path, topic="/a/image_raw")[0].camera == CAMERA
    assert open_recording(bag.path, topic="/b/image_rect")[0].camera == Camera(33, 33, 15.5, 11.5, 32, 24)
    assert open_recording(bag.path, topic="/c/image_raw")[0].camera is None


@pytest.mark.parametrize(("unit", "option", "expected"), [(1e-4, "_", 10_000), (0, "_", 4000), (None, " ", 4000)])
def test_realsense_bag(tmp_path, unit, option, expected):
    depth, color = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    version = {"frame": "0"} if unit is None else {"frame": "1", "trailer": struct.pack("<f", unit)}
    with BagWriter(tmp_path, "ros1") as bag:
        bag.write(f"/device_0/sensor_0/option/Depth{option}Units/value", 1, bag.make("std_msgs/Float32", 0.00025))
        for stream, focal, x in ((depth, 30, 0.005), (color, 40, 0.02)):
            bag.camera(f"{stream}/info/camera_info", focal, frame="")
            bag.write(f"{stream}/tf/0", 1, bag.transform(x))
        bag.image(f"{depth}/image/data", 5, depth_of(0), "mono16", **version)
        bag.image("/device_0/sensor_0/Infrared_1/image/data", 5, depth_of(9), "16UC1", **version)
        # The colour's clock is not the depth's.
        bag.image(f"{color}/image/data", 5.001, color_of(3), "rgb8", stamp=77, **version)
    (frame,) = open_recording(bag.path)
    assert np.array_equal(frame.depth, depth_of(0)) and index_of(frame.color) == 3 and frame.depth_scale == expected
    assert (frame.camera.fx, frame.color_camera.fx, frame.extrinsics[0, 3]) == pytest.approx((30, 40, 0.015))


def test_a_cut_bag_is_named(tmp_path):
    with BagWriter(tmp_path, "ros1") as bag:
        bag.image("/depth", 5, depth_of(0), "16UC1")
    bag.path.write_bytes(bag.path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="scan.bag cannot be read as a ROS bag"):
        open_recording(bag.path)


@pytest.mark.parametrize("form", ["plain", "zstd", "png"])
def test_realsense_db3(tmp_path, form):
    from rosbags.rosbag2.storage_mcap import zstd

    depth, color = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    camera = "width=32;height=24;fx={0};ppx=15.5;fy={0};ppy=11.5;model=Inverse Brown Conrady;coeffs={1},0,0,0,0"
    texts = {
        "/device_0/sensor_0/option/Depth_Units/value": "0.000100",
        f"{depth}/camera_info": camera.format(30, 0),
        f"{color}/camera_info": camera.format(40, -0.05),
        f"{depth}/tf/ref_1": "rotation=1,0,0,0,1,0,0,0,1;translation=0,0,0",
        f"{color}/tf/ref_1": "rotation=0,1,0,-1,0,0,0,0,1;translation=0.015,0,0",  # by columns
    }
    with BagWriter(tmp_path, "sqlite3") as bag:
        if form == "zstd":
            write = bag.writer.write
            bag.writer.write = lambda connection, time, content: write(connection, time, zstd.compress(content))
        for topic, text in texts.items():
            bag.write(topic, 0, bag.make("std_msgs/String", text))
        if form == "png":
            content = bytes(12) + encoded(depth_of(0), "PNG")
            bag.compressed(f"{depth}/image/data/compressedDepth", 5, "16UC1; compressedDepth png", content, "Depth")
        else:
            bag.image(f"{depth}/image/data", 5, depth_of(0), "mono16", "Depth")
        bag.image(f"{color}/image/data", 5, color_of(3), "rgb8", "Color")
    (frame,) = open_recording(bag.path / "scan.db3")
    assert np.array_equal(frame.depth, depth_of(0)) and frame.depth_scale == 10_000 and index_of(frame.color) == 3
    assert frame.camera == CAMERA and frame.color_camera == Camera(40, 40, 15.5, 11.5, 32, 24, (-0.05,))
    assert np.allclose(frame.extrinsics[:3], np.c_[QUARTER_TURN, [0.015, 0, 0]])
