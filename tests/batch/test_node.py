"""The node against a real rclpy, whose discovery is held to this machine and to a domain of the test's own."""

import array
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from recorded import color_of, depth_of

from depthsr.batch import Upsample

rclpy = pytest.importorskip("rclpy")
pytestmark = pytest.mark.usefixtures("ros")


@pytest.fixture(scope="module")
def ros(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        patch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("log")))
        patch.delenv("ROS_STATIC_PEERS", raising=False)
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        yield
        rclpy.shutdown()


class Camera:
    """Publishes frames, and collects what comes back."""

    def __init__(self, node):
        from rclpy.qos import qos_profile_sensor_data
        from sensor_msgs.msg import CameraInfo, Image

        self.node, self.got, self.publishers = node, {"image_raw": [], "camera_info": [], "confidence": []}, {}
        for name, found in self.got.items():
            kind = CameraInfo if name == "camera_info" else Image
            node.create_subscription(kind, f"depthsr/depth/{name}", found.append, qos_profile_sensor_data)
            for stream in ("depth", "color") if name != "confidence" else ():
                self.publishers[stream, name] = node.create_publisher(kind, f"{stream}/{name}", qos_profile_sensor_data)

    def send(self, stream, stamp, pixels, frame="optical"):
        from builtin_interfaces.msg import Time
        from sensor_msgs.msg import CameraInfo, Image
        from std_msgs.msg import Header

        header, (height, width) = (
            Header(stamp=Time(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)), frame_id=frame),
            pixels.shape[:2],
        )
        matrix = np.array([width, 0, (width - 1) / 2, 0, width, (height - 1) / 2, 0, 0, 1])
        self.publishers[stream, "camera_info"].publish(CameraInfo(header=header, height=height, width=width, k=matrix))
        encoding, data = "rgb8" if stream == "color" else "16UC1", array.array("B", pixels.tobytes())
        image = Image(header=header, height=height, width=width, encoding=encoding, step=pixels[0].nbytes, data=data)
        self.publishers[stream, "image_raw"].publish(image)

    def spin_until(self, done, each=lambda: None):
        deadline = time.monotonic() + 60
        while not done():
            assert time.monotonic() < deadline
            each()
            for _ in range(8):
                rclpy.spin_once(self.node, timeout_sec=0.01)

    def last_depth(self):
        image = self.got["image_raw"][-1]
        return np.frombuffer(image.data, "<u2").reshape(image.height, image.width)


@pytest.fixture
def camera(request):
    node = rclpy.create_node("camera", namespace=request.node.originalname)
    yield Camera(node)
    node.destroy_node()


def attach(camera, scale=None, color_topic="color/image_raw", **more):
    from depthsr.batch.node import Cleaner, Settings

    settings = Settings("depth/image_raw", color_topic, "depthsr/depth/image_raw", **more)
    Cleaner(camera.node, Upsample(scale, method="nearest", temporal=True), settings)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_publishes_depth_and_its_camera_and_stops_on_a_signal(camera, stop):
    line = f"ros --color-topic color/image_raw --ros-args -r __ns:={camera.node.get_namespace()}"
    options = {
        "stderr": subprocess.PIPE,
        "text": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }

    def send():
        camera.send("depth", 7.25, depth_of(0))
        camera.send("color", 7.26, color_of(0, (48, 64)))

    with subprocess.Popen([sys.executable, "-m", "depthsr", *line.split()], **options) as process:
        try:
            camera.spin_until(lambda: all(camera.got.values()), send)
            send()  # so that the signal finds it at work
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode in (0, 130)
    image, info = camera.got["image_raw"][-1], camera.got["camera_info"][-1]
    assert image.header == info.header and (image.header.stamp.nanosec, image.header.frame_id) == (
        250_000_000,
        "optical",
    )
    assert list(info.k) == [64, 0, 31.5, 0, 64, 23.5, 0, 0, 1] and image.encoding == "16UC1"
    assert camera.last_depth()[[20, 40], 24].tolist() == pytest.approx([1000, 2000], abs=20)
    sure = camera.got["confidence"][-1]
    assert (sure.encoding, sure.height, sure.width) == ("32FC1", 48, 64) and sure.header == image.header
    assert 0.5 < np.median(np.frombuffer(sure.data, "<f4")) <= 1


def test_frames_that_arrive_during_the_work_are_dropped_for_the_newest(camera):
    attach(camera, 2, None)
    for n in range(1, 20):
        camera.send("depth", n, depth_of(n))
    camera.spin_until(lambda: camera.got["image_raw"])
    assert [image.header.stamp.sec for image in camera.got["image_raw"]] == [19] and camera.last_depth().shape == (
        48,
        64,
    )


def test_depth_goes_on_when_its_colour_stops(camera):
    attach(camera, 2)
    stamps = iter(np.arange(1, 1000, 0.25))
    camera.spin_until(lambda: camera.got["image_raw"], lambda: camera.send("depth", next(stamps), depth_of(0)))
    assert camera.got["image_raw"][0].header.stamp.sec == 2 and camera.last_depth().max() == 2000


@pytest.mark.parametrize(("shift", "frame", "shape"), [(None, "optical", (24, 32)), (0.125, "color", (48, 64))])
def test_colour_of_another_frame_guides_only_with_extrinsics(camera, shift, frame, shape):
    attach(camera, extrinsics=shift and np.eye(4) + np.eye(4, k=3) * shift)

    def send():
        camera.send("color", 1, color_of(0, (48, 64)), "color")
        camera.send("depth", 1, depth_of(0))

    camera.spin_until(lambda: len(camera.got["image_raw"]) > 2, send)
    assert camera.got["image_raw"][-1].header.frame_id == frame and camera.last_depth().shape == shape
    assert np.flatnonzero((camera.last_depth() == 1000).any(axis=0))[0] == (24 if shift else 8)
