import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import scans
from recorded import contents, read_ply, record3d_file, save
from scans import build, in_world, off_the_wall

from depthsr import open_recording
from depthsr.core.points import merge_on_voxels

LINE = "upsample scan -m bicubic --fill-holes --layout nerfstudio -o splat"


@pytest.mark.parametrize("layout", [scans.polycam, scans.record3d_export, scans.bop, scans.tum])
def test_cameras_and_poses_survive_a_round_trip(run, layout):
    build(layout, Path())
    run(LINE)
    for before, after in zip(open_recording("scan"), open_recording("splat"), strict=True):
        assert np.allclose(after.pose, before.pose) and np.allclose(after.camera.matrix, before.color_camera.matrix)
        assert after.depth.shape == after.color.shape[:2] == before.color.shape[:2] and after.depth_scale == 1000
        assert off_the_wall(in_world(after)[8:-8, 8:-8]) < 0.04


def test_the_files_follow_nerfstudios_conventions(run):
    build(scans.redwood, Path())
    run(LINE)
    transforms = json.loads(Path("splat/transforms.json").read_text())
    for n, frame in enumerate(transforms["frames"]):
        z = cv2.imread(f"splat/{frame['depth_file_path']}", cv2.IMREAD_ANYDEPTH) * 1e-3
        rows, columns = np.indices((frame["h"], frame["w"])) + 0.5
        rays = np.dstack(
            [(columns - frame["cx"]) / frame["fl_x"], (frame["cy"] - rows) / frame["fl_y"], -np.ones_like(z)]
        )
        pose = np.array(frame["transform_matrix"])
        assert off_the_wall(((rays * z[..., None]) @ pose[:3, :3].T + pose[:3, 3])[8:-8, 8:-8]) < 0.002
        assert Path("splat", frame["file_path"]).read_bytes() == Path(f"scan/image/{n}.jpg").read_bytes()
    cloud = read_ply(Path("splat", transforms["ply_file_path"]))
    assert len(cloud.vertices) > 4000 and off_the_wall(cloud.vertices) < 0.03
    assert np.abs(cloud.colors[:, 1:3] - [100, 200]).max() <= 2


def test_a_resumed_run_gives_the_same_files(run):
    record3d_file(Path("scan.r3d"), 4)
    line = LINE.replace("scan", "scan.r3d")
    run(line + " --frames 2:")
    assert "2 kept" in run(line).err
    run(line.replace("splat", "whole"))
    assert contents("splat") == contents("whole")


def test_a_frame_without_a_pose_is_reported(run):
    save(build(scans.scannet, Path()) / "pose/0.txt", "-inf -inf -inf -inf\n" * 4)
    assert "0 has no pose" in run(LINE, 1).err and len(open_recording("splat")) == 1


@pytest.mark.parametrize(
    ("layout", "more", "message"),
    [
        (scans.colmap, "", "--depth-scale"),
        (scans.tum, "-s 2 --no-guide", "photos"),
        (scans.tum, "--format exr", "PNG or NPY"),
    ],
)
def test_what_nerfstudio_needs_is_asked_for(run, layout, more, message):
    build(layout, Path())
    assert message in run(f"{LINE} {more}", 1).err and not Path("splat").exists()


def test_thinning_keeps_to_its_limit_and_covers_every_cloud():
    rng = np.random.default_rng(0)
    clouds = [np.rec.fromarrays([rng.random(900) + n, rng.random(900), np.zeros(900)], names="x,y,z") for n in range(8)]
    counts = np.bincount(merge_on_voxels(clouds, 1000)["x"].astype(int))
    assert 500 < counts.sum() <= 1000 and counts.max() < 1.5 * counts.min()
