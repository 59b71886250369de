from pathlib import Path

import numpy as np
import pytest
import scans
from recorded import BagWriter, color_of, contents, depth_of, encoded, index_of, save
from scans import build, in_world, off_the_wall

from depthsr import Camera, batch, open_recording
from depthsr.io.ros.bag import Bag

TIMES = 1700000010.25, 1700000010.5, 1700000010.75
DEPTH = "/camera/depth/image_raw"
OUTPUTS = ["clean.mcap", "clean.bag", "clean.db3", "clean --layout ros2"]


def robot(kind, color_frame="optical"):
    from rosbags.typesys import get_types_from_msg

    with BagWriter(Path(), kind) as bag:
        if "robot/msg/Mood" not in bag.store.types:
            bag.store.register(get_types_from_msg("int32 level", "robot/msg/Mood"))
        bag.camera("/camera/depth/camera_info")
        bag.camera("/camera/color/camera_info", 60, (48, 64), color_frame)
        bag.link("/tf_static", 1, "body", "optical", 0.5)
        bag.link("/tf_static", 1, "body", "color", 0.5)
        for n, time in enumerate(TIMES):
            bag.link("/tf", time, "odom", "body", n)
            bag.image(DEPTH, time + 0.125, depth_of(n), "16UC1", stamp=time)
            bag.image("/camera/color/image_raw", time + 0.125, color_of(n, (48, 64)), "rgb8", color_frame, stamp=time)
            bag.write("/mood", time + 0.125, bag.make("robot/Mood", n))
    return bag.path


def messages(path):
    bag = Bag(Path(path))
    return [(connection.topic, time, bytes(content)) for connection, time, content in bag.raw(list(bag.types))]


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap"])
def test_a_bag_gets_new_depth_and_keeps_the_rest(run, kind, output):
    source, path = robot(kind), Path(output.split()[0])
    error = run(f"upsample {source} -m nearest -o {output}").err
    frames, bag = list(open_recording(path)), Bag(path)
    assert [(frame.time, index_of(frame.color), frame.pose[0, 3]) for frame in frames] == [
        (time, n, n + 0.5) for n, time in enumerate(TIMES)
    ]
    assert all(np.array_equal(frame.depth[::2, ::2], depth_of(n)) for n, frame in enumerate(frames))
    images, cameras = (list(bag.messages([topic])) for topic in (DEPTH, "/camera/depth/camera_info"))
    assert [image.header for image in images] == [camera.header for camera in cameras]
    assert images[0].header.frame_id == "optical" and (cameras[0].width, cameras[0].height) == (64, 48)
    assert frames[0].camera == Camera(60, 60, 31.5, 23.5, 64, 48) and frames[0].depth_scale == 1000
    before, after = ([entry for entry in messages(p) if "depth" not in entry[0]] for p in (source, path))
    if (kind == "ros1") == (path.suffix == ".bag"):
        assert sorted(after) == sorted(before)
    else:
        assert "ROS 2: /mood" in error and len(after) == len(before) - 3
        (static,) = [connection.ext for connection in bag.connections if connection.topic == "/tf_static"]
        assert static.latching if bag.ros1 else static.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"


def test_the_mcap_package_reads_what_we_write(run):
    from mcap.reader import make_reader
    from mcap_ros2.decoder import DecoderFactory

    run(f"upsample {robot('ros1')} -m nearest -o clean.mcap")
    with Path("clean.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        found = {channel.topic: message for _, channel, _, message in reader.iter_decoded_messages()}
    image, camera = found[DEPTH], found["/camera/depth/camera_info"]
    assert np.array_equal(np.frombuffer(image.data, "<u2").reshape(48, 64)[::2, ::2], depth_of(2))
    assert (image.encoding, image.header.stamp.sec, image.header.stamp.nanosec) == ("16UC1", 1700000010, 750_000_000)
    assert list(camera.k) == [60, 0, 31.5, 0, 60, 23.5, 0, 0, 1] and found["/tf"].transforms[0].child_frame_id == "body"


def test_registered_depth_lies_in_the_colour_cameras_frame(run):
    assert "frame color" in run(f"upsample {robot('mcap', 'color')} -m nearest -o clean.mcap").err
    assert (
        Bag(Path("clean.mcap")).message(DEPTH).header.frame_id == "color" and open_recording("clean.mcap")[0].registered
    )


def test_a_camera_that_other_images_share_stays(run):
    with BagWriter(Path(), "mcap") as bag:
        bag.camera("/camera/camera_info")
        bag.compressed(
            "/camera/depth/compressedDepth", 5, "16UC1; compressedDepth", bytes(12) + encoded(depth_of(0), "PNG")
        )
        bag.image("/camera/image", 5, color_of(1), "rgb8")
    assert "/depthsr/depth/image_raw" in run("upsample scan -s 2 -m nearest -o clean.mcap").err
    (frame,) = open_recording("clean.mcap")
    assert (frame.camera.fx, frame.color_camera.fx, frame.depth.shape) == (60, 30, (48, 64))


@pytest.mark.parametrize("output", OUTPUTS[:2])
@pytest.mark.parametrize(("layout", "unit"), [(scans.tum, 1), (scans.redwood, 1000)])
def test_any_recording_becomes_a_bag(run, layout, unit, output):
    run(f"upsample {build(layout, Path())} -s 1 -m nearest -o {output}")
    recording = open_recording(output)
    assert [(frame.depth_scale, index_of(frame.color)) for frame in recording] == [(unit, 0), (unit, 1)]
    assert all(off_the_wall(in_world(frame)) < 0.002 for frame in recording)


def test_workers_give_the_same_bag(run):
    from concurrent.futures import ThreadPoolExecutor

    source, job = robot("mcap"), batch.Upsample(method="nearest")
    batch.run(source, "one.mcap", job)
    with ThreadPoolExecutor(3) as pool:
        batch.run(source, "two.mcap", job, executor=pool)
    assert messages("one.mcap") == messages("two.mcap")


@pytest.mark.parametrize("output", ["clean.mcap", "clean"])
def test_nothing_has_the_final_name_until_the_bag_is_whole(run, output):
    def interrupt(*_):
        assert not [path for path in Path().glob("clean*") if path.is_file()] + list(Path().glob("clean/[!.]*"))
        raise KeyboardInterrupt

    source = robot("mcap")
    with pytest.raises(KeyboardInterrupt):
        batch.run(source, output, batch.Upsample(method="nearest"), layout="ros2", progress=interrupt)
    assert list(Path().iterdir()) == [source]


def test_a_bag_replaces_neither_its_input_nor_a_foreign_bag(run):
    robot("mcap")
    line = "upsample scan -m nearest --layout ros2 -o "
    run(line + "clean"), run(line + "clean")
    save(Path("theirs/metadata.yaml"), "mine")
    before = contents(".")
    assert (
        "is an input" in run(line + "scan/scan.mcap", 1).err and "is an input" in run(line + "scan --overwrite", 1).err
    )
    assert "metadata.yaml" in run(line + "theirs", 1).err and contents(".") == before
