"""Damage each kind of file at random. It must then be read, or refused with an error that names it."""

import os
import re
import shutil

import numpy as np
import pytest
from recorded import (
    BagWriter,
    color_of,
    depth_of,
    encode_rvl,
    open3d_folder,
    record3d_file,
    save,
    snapshot,
    stray_folder,
    tum_folder,
)

from depthsr import open_recording, write_depth

ROUNDS = int(os.environ.get("DEPTHSR_FUZZ_ROUNDS", 25))
TOKENS = [
    b"nan",
    b"-inf",
    b"-1",
    b"0",
    b"1e999",
    b"99999999999999999999",
    b"null",
    b"[]",
    b"{}",
    b'"a"',
    b"",
    b"1,5",
    "²".encode(),
]


def damaged(content, rng):
    numbers = list(re.finditer(rb"[\d.]+", content))
    at = int(rng.integers(min(len(content), rng.choice([64, 10**9]))))
    match rng.integers(4):
        case 0:
            return content[:at]
        case 1 if numbers:
            number = numbers[rng.integers(len(numbers))]
            return content[: number.start()] + TOKENS[rng.integers(len(TOKENS))] + content[number.end() :]
        case 2:
            return content[:at] + content[at + int(rng.integers(1, 20)) :]
    return content[:at] + rng.bytes(2) + content[at + 2 :]


def read_everything(path):
    recording = open_recording(path)
    for frame in (recording[0], recording[-1]):
        assert frame.depth.ndim == 2 and (frame.pose is None or np.isfinite(frame.pose).all())
        assert frame.depth_scale is None or 0 < frame.depth_scale < np.inf
        _ = frame.color, frame.confidence, frame.camera, frame.color_camera


def single(name):
    def build(folder):
        if name == "d.bin":
            return save(folder / name, b"32&24&1&" + depth_of(0).astype("<f4").tobytes())
        write_depth(folder / name, depth_of(0))
        return folder / name

    return build


def with_file(name, text):
    def build(folder):
        save(folder / "0.png", depth_of(0))
        return save(folder / name, text).parent

    return build


def unpacked_record3d(folder):
    shutil.unpack_archive(record3d_file(folder / "a.r3d", 1), folder / "scan", "zip")
    return folder / "scan"


def bag(folder):
    with BagWriter(folder, "ros1") as writer:
        writer.camera("/depth/camera_info")
        writer.compressed("/depth/image", 5, "16UC1; compressedDepth rvl", bytes(12) + encode_rvl(depth_of(0)))
        writer.image("/color/image", 5, color_of(0, (6, 8)), "rgb8")
    return writer.path


def configured(folder):
    return save(open3d_folder(folder, [0]) / "config.json", '{"depth_scale": 5000}').parent


CASES = {
    **{name: (single(name), name) for name in ["d.png", "d.pgm", "d.pfm", "d.tif", "d.npy", "d.npz", "d.exr", "d.bin"]},
    "TUM index": (tum_folder, "depth.txt"),
    "TUM poses": (tum_folder, "groundtruth.txt"),
    "log": (open3d_folder, "trajectory.log"),
    "JSON": (open3d_folder, "camera_intrinsic.json"),
    "settings": (configured, "config.json"),
    "YAML": (with_file("camera.yaml", "width: 32\nheight: 24\nK: [30,0,15,0,30,11,0,0,1]\nD: [0.1]"), "camera.yaml"),
    "Middlebury": (
        with_file("calib.txt", "cam0=[30 0 15;0 30 11;0 0 1]\nbaseline=9\nwidth=32\nheight=24"),
        "calib.txt",
    ),
    "snapshot": (snapshot, "shot_Depth_metadata.csv"),
    "odometry": (lambda folder: stray_folder(folder, 2, 15), "odometry.csv"),
    "video": (lambda folder: stray_folder(folder, 2), "rgb.mp4"),
    "archive": (lambda folder: record3d_file(folder / "a.r3d", 1), "a.r3d"),
    "metadata": (unpacked_record3d, "scan/metadata"),
    "LZFSE": (unpacked_record3d, "scan/rgbd/0.depth"),
    "bag": (bag, "scan.bag"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_a_damaged_file_is_read_or_clearly_refused(tmp_path, case):
    build, name = CASES[case]
    path, rng = build(tmp_path), np.random.default_rng(0)
    read_everything(path)
    whole, refused = (tmp_path / name).read_bytes(), 0
    for round_ in range(ROUNDS):
        os.utime(save(tmp_path / name, damaged(whole, rng)), (round_, round_))
        try:
            read_everything(path)
        except (ValueError, OSError) as error:
            refused += 1
            assert str(tmp_path) in str(error) or "the camera" in str(error)
    assert refused or case in ("JSON", "YAML", "Middlebury")  # A camera that was only found, not given, is passed over.
