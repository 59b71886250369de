"""Small recordings in each device's layout, built from its specification or with its own library."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

SHAPE = 24, 32
CAMERA_JSON = {"width": 32, "height": 24, "intrinsic_matrix": [30, 0, 0, 0, 30, 0, 15.5, 11.5, 1]}
QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])  # about z: the quaternion 0, 0, √½, √½
HALF_ROOT = 0.5**0.5


def depth_of(index, shape=SHAPE):
    """A wall whose distance tells the frame, with a nearer block."""
    depth = np.full(shape, 2000 + 10 * index, np.uint16)
    depth[shape[0] // 3 : shape[0] // 2, shape[1] // 4 : shape[1] // 2] = 1000
    return depth


def color_of(index, shape=SHAPE):
    return np.full((*shape, 3), (10 * index % 256, 100, 200), np.uint8)


def index_of(color):
    return round(float(color[..., 0].mean()) / 10)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def encoded(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def open3d_folder(folder, numbers=range(3), color_shape=SHAPE):
    for n in numbers:
        save(folder / f"depth/{n}.png", depth_of(n))
        save(folder / f"color/{n}.jpg", color_of(n, color_shape))
    save(folder / "camera_intrinsic.json", json.dumps(CAMERA_JSON))
    log = (f"{i} {i} {i + 1}\n1 0 0 {n / 100}\n0 1 0 0\n0 0 1 0\n0 0 0 1\n" for i, n in enumerate(numbers))
    save(folder / "trajectory.log", "".join(log))
    return folder


def tum_folder(folder, depth_times=(0, 33, 67, 100), color_times=(2, 69, 102), shape=SHAPE):
    for stream, times, image in (("depth", depth_times, depth_of), ("rgb", color_times, color_of)):
        stamps = [f"{1000 + time / 1000:.6f}" for time in times]
        for n, stamp in enumerate(stamps):
            save(folder / stream / f"{stamp}.png", image(n, shape))
        save(folder / f"{stream}.txt", "# timestamp filename\n" + "".join(f"{s} {stream}/{s}.png\n" for s in stamps))
    poses = (f"{1000 + n / 100:.4f} {n / 100} 0.5 0 0 0 {HALF_ROOT} {HALF_ROOT}\n" for n in range(12))
    save(folder / "groundtruth.txt", "# timestamp tx ty tz qx qy qz qw\n" + "".join(poses))
    return folder


def stray_folder(folder, count=5, columns=9, filmed=None, start=0):
    import av

    for n in range(count):
        save(folder / f"depth/{n:06d}.png", depth_of(n))
        save(folder / f"confidence/{n:06d}.png", np.tile(np.uint8([0, 1, 2, 2]), (24, 8)))
    with av.open(str(folder / "rgb.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=60, options={"bf": "2", "g": "12", "qmax": "2"})
        stream.codec_context.width, stream.codec_context.height = 128, 96
        for stamp, n in enumerate(filmed or range(count), start):
            picture = av.VideoFrame.from_ndarray(color_of(n, (96, 128)), "rgb24")
            picture.pts = stamp
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    save(folder / "camera_matrix.csv", "120.0, 0.0, 63.5\n0.0, 120.0, 47.5\n0.0, 0.0, 1.0")
    names = "timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x, distortion_center_y"
    rows = [names.split(", ")]
    rows += [
        [5 + n / 60, f"{n:06d}", n, 0, 0, 0, 0, HALF_ROOT, HALF_ROOT, 124, 124, 63.5, 47.5, "", ""]
        for n in range(count)
    ]
    kept = slice(2, 9) if columns == 7 else slice(columns)
    save(folder / "odometry.csv", "".join(", ".join(map(str, row[kept])) + "\n" for row in rows))
    return folder


def record3d_file(path, count=11, changes=None, **metadata):
    import liblzfse

    known = {"w": 128, "h": 96, "fps": 30, "K": [120, 0, 0, 0, 120, 0, 63.5, 47.5, 1]}
    members = {"metadata": json.dumps(known | {"poses": [[0, 0, 0, 1, n, 0, 0] for n in range(count)]} | metadata)}
    for n in range(count):
        members[f"rgbd/{n}.jpg"] = encoded(color_of(n, (96, 128)), "JPEG")
        members[f"rgbd/{n}.depth"] = liblzfse.compress((depth_of(n) / 1000).astype("<f4").tobytes())
        members[f"rgbd/{n}.conf"] = liblzfse.compress(np.full(SHAPE, 2, np.uint8).tobytes())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | (changes or {})).items():
            archive.writestr(name, content)
    return path


def snapshot(folder, name="shot_Depth"):
    save(folder / f"{name}.png", color_of(1))
    rows = "Frame Info: \nType,Depth\nFormat,Z16\nFrame Number,7\nTimestamp (ms),1500.25\nResolution x,32\n"
    rows += "Resolution y,24\nBytes per pixel,2\n\nIntrinsic:,\nFx,30.5\nFy,30.5\nPPx,15.5\nPPy,11.5\n"
    save(folder / f"{name}_metadata.csv", rows + "Distorsion,Brown Conrady\n")
    return save(folder / f"{name}.raw", depth_of(0).astype("<u2").tobytes())


def encode_rvl(depth):
    """Wilson's encoder, a value at a time."""
    numbers, values, at, previous = [], depth.ravel().tolist(), 0, 0
    while at < len(values):
        start = at
        while at < len(values) and not values[at]:
            at += 1
        first = at
        while at < len(values) and values[at]:
            at += 1
        numbers += [first - start, at - first]
        for value in values[first:at]:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    digits = ""
    for number in numbers:
        while number > 7:
            digits += f"{8 | number & 7:x}"
            number >>= 3
        digits += str(number)
    words = [int(digits[n : n + 8].ljust(8, "0"), 16) for n in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", depth.shape[1], depth.shape[0], *words)


class BagWriter:
    """Writes "ros1", "sqlite3" or "mcap" with rosbags."""

    def __init__(self, folder, kind):
        from rosbags import rosbag1, rosbag2, typesys

        self.ros1 = kind == "ros1"
        self.store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if self.ros1 else typesys.Stores.ROS2_HUMBLE)
        self.path = folder / ("scan.bag" if self.ros1 else "scan")
        if self.ros1:
            definition = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(typesys.get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
            self.writer = rosbag1.Writer(self.path)
        else:
            self.writer = rosbag2.Writer(self.path, version=9, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
        self.connections = {}

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def make(self, kind, *values):
        return self.store.types[kind.replace("/", "/msg/")](*values)

    def header(self, time, frame):
        stamp = self.make("builtin_interfaces/Time", int(time), round(time % 1 * 1e9))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, frame)

    def write(self, topic, time, message, trailer=b""):
        kind = message.__msgtype__
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        content = (self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr)(message, kind)
        self.writer.write(self.connections[topic], round(time * 1e9), bytes(content) + trailer)

    def image(self, topic, time, pixels, encoding, frame="optical", padding=0, trailer=b"", stamp=None):
        rows = np.pad(pixels.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
        fields = *pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1], rows.ravel()
        self.write(topic, time, self.make("sensor_msgs/Image", self.header(stamp or time, frame), *fields), trailer)

    def compressed(self, topic, time, description, content, frame="optical"):
        fields = self.header(time, frame), description, np.frombuffer(content, np.uint8)
        self.write(topic, time, self.make("sensor_msgs/CompressedImage", *fields))

    def camera(self, topic, focal=30, shape=SHAPE, frame="optical", terms=(), binning=0, roi=(0, 0, 0, 0)):
        matrix = np.array([[focal, 0, (shape[1] - 1) / 2], [0, focal, (shape[0] - 1) / 2], [0, 0, 1.0]])
        projection = np.column_stack([matrix * [[1.1, 1, 1], [1, 1.1, 1], [1, 1, 1]], np.zeros(3)])
        arrays = np.array(terms, float), matrix.ravel(), np.eye(3).ravel(), projection.ravel()
        region = self.make("sensor_msgs/RegionOfInterest", *roi, False)
        fields = self.header(1, frame), *shape, "plumb_bob", *arrays, binning, binning, region
        self.write(topic, 1, self.make("sensor_msgs/CameraInfo", *fields))

    def transform(self, x):
        parts = self.make("geometry_msgs/Vector3", x, 0, 0), self.make("geometry_msgs/Quaternion", 0, 0, 0, 1)
        return self.make("geometry_msgs/Transform", *parts)

    def link(self, topic, time, parent, child, x):
        stamped = self.make("geometry_msgs/TransformStamped", self.header(time, parent), child, self.transform(x))
        self.write(topic, time, self.make("tf2_msgs/TFMessage", [stamped]))


def read_ply(path):
    import trimesh

    return trimesh.load(path, process=False)


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
