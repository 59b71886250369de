"""A result's confidence, and the options that leave the unknown unknown."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scans
from recorded import depth_of, read_ply, save
from scans import build

import depthsr
from depthsr import open_recording, read_depth


@pytest.fixture
def depth(run):
    """A noisy wall with a speck missing, and a wide hole that hides a step."""
    values = np.random.default_rng(0).normal(2000, 5, (24, 32)).astype(np.uint16)
    values[:, 22:] += 1000
    values[3, 3] = values[6:20, 14:30] = 0
    for n in range(3):
        save(Path(f"in/{n}.png"), values)
    return values


def test_the_confidence_is_the_librarys(run, depth):
    expected = depthsr.upsample(depth, 2, method="fast", return_confidence=True)[1]
    run("upsample in/0.png -s 2 -m fast -o big.png --confidence-output sure.npy")
    assert np.array_equal(read_depth("sure.npy"), expected)
    run("upsample in -s 2 -m fast -o out --confidence-output out/confidence")
    assert np.array_equal(read_depth("out/confidence/2.png"), (255 * expected).round())


@pytest.mark.parametrize("verb", ["upsample --frames 2 -m fast", "upsample --frames 2 --temporal", "fuse -m map-l2"])
def test_doubtful_pixels_leave_the_depth_and_the_cloud(run, depth, verb):
    line = f"{verb} in -s 2 --fill-holes --camera 30,30,15.5,11.5 --depth-scale 1000"
    run(f"{line} -o all.png --confidence-output sure.npy")
    kept = read_depth("sure.npy") >= 0.6
    run(f"{line} -o some.png --min-confidence 0.6")
    run(f"{line} -o some.ply --min-confidence 0.6")
    assert 0.3 < kept.mean() < 0.99 and np.array_equal(read_depth("some.png"), read_depth("all.png") * kept)
    assert len(read_ply(Path("some.ply")).vertices) == kept.sum()


@pytest.mark.parametrize("verb", ["upsample --frames 2 -m nearest", "upsample --frames 2 --temporal", "fuse -m map-l2"])
def test_only_narrow_holes_are_filled(run, depth, verb):
    run(f"{verb} in -s 2 --max-hole 3 -o big.png")
    big = read_depth("big.png")
    assert 1980 < big[6, 6] < 2020 and not big[16:36, 32:56].any()


@pytest.mark.parametrize("option", ["--confidence-output sure.png", "--min-confidence 0.5"])
def test_a_method_without_a_confidence_is_refused_at_once(run, depth, option):
    assert "only the learned methods" in run(f"upsample in/0.png -s 2 -m bicubic -o big.png {option}", 1).err
    assert not Path("big.png").exists()


def test_the_cloud_for_a_splat_has_no_doubtful_point(run):
    for file in (build(scans.redwood, Path()) / "depth").iterdir():
        holed = depth_of(0)
        holed[4:16, 4:24], holed[:, 24:] = 0, 4000
        save(file, holed)
    run(
        "upsample scan -m fast --frames 0 -s 2 --fill-holes --layout nerfstudio -o splat --confidence-output splat/sure"
    )
    frame, sure = open_recording("splat")[0], read_depth("splat/sure/0.png")
    points = (read_ply(Path("splat/sparse_pc.ply")).vertices - frame.pose[:3, 3]) @ frame.pose[:3, :3]
    columns, rows = np.round(frame.camera.to_pixels(*(points[:, :2] / points[:, 2:]).T)).astype(int)
    assert frame.depth.all() and sure.min() < 100 and sure[rows, columns].min() >= 127 and len(points) > 1000


@pytest.mark.parametrize(("layout", "has_unit"), [(scans.redwood, True), (scans.colmap, False)])
def test_a_stream_gets_the_camera_and_the_poses_that_it_can_use(run, layout, has_unit):
    build(layout, Path())
    with mock.patch.object(depthsr.Stream, "push", autospec=True, side_effect=depthsr.Stream.push) as push:
        run("upsample scan --temporal -m nearest -o out")
    for ((stream, *_, pose), _), expected in zip(push.call_args_list, scans.POSES, strict=True):
        assert np.allclose(stream.camera.matrix, scans.K) and stream.depth_scale == (1000 if has_unit else None)
        assert np.allclose(pose, expected) if has_unit else pose is None
