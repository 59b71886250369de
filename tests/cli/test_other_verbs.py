import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from recorded import color_of, depth_of, open3d_folder, read_ply, save, tum_folder

import depthsr
from depthsr import read_color, read_depth
from depthsr.io import preview


def test_help_lists_every_verb(run):
    listing = run("--help").out
    assert all(
        f"  {verb} " in listing for verb in ("demo", "upsample", "fuse", "info", "eval", "simulate", "bench", "train")
    )
    assert all(kind in run("train --help").out for kind in ("dictionary", "network"))
    assert depthsr.__version__ in run("--version").out


def test_info(run):
    tum_folder(Path("scan"))
    facts = json.loads(run("info scan --camera 30,30,15.5,11.5 --json").out)
    expected = {
        "layout": "TUM RGB-D",
        "frames": 3,
        "size": "32x24",
        "depth_scale": 5000,
        "range": [1000, 2030],
        "poses": 3,
    }
    assert expected.items() <= facts.items() and facts["unpaired"] == ["1000.033000"] and facts["camera"]["fx"] == 30
    assert "0.2 to 0.406 m" in run("info scan").out
    save(Path("half.png"), np.uint16([[0, 5], [65535, 7]]))
    text = run("info half.png").out
    assert "50.0%" in text and "5 to 7" in text and "--depth-scale" in text


def test_eval_scores_files_and_folders(run):
    for n in (1, 2):
        save(Path(f"truth/{n}.png"), depth_of(0))
        save(Path(f"result/{n}.png"), depth_of(0) + 3 * n)
    assert json.loads(run("eval result/1.png truth/2.png --json").out)["rmse"] == pytest.approx(3)
    assert json.loads(run("eval truth truth --json").out)["psnr"] is None
    assert "4.5" in run("eval result truth").out
    save(Path("small.png"), depth_of(0, (12, 16)))
    assert "16x12" in run("eval small.png truth/1.png", 1).err


def test_simulate_one_frame(run):
    save(Path("truth.png"), np.full((96, 128), 2000, np.uint16))
    for name in ("a", "b"):
        run(f"simulate truth.png --scale 2 --noise 10 --missing 0.1 -o {name}.png")
    small = read_depth("a.png")
    assert small.shape == (48, 64) and np.array_equal(small, read_depth("b.png"))
    assert small[small > 0].std() == pytest.approx(10, rel=0.1) and (small == 0).mean() == pytest.approx(0.1, abs=0.01)
    assert "overwritten" in run("simulate truth.png -o truth.png", 1).err


def test_a_simulated_burst_fuses_to_its_truth(run):
    rng = np.random.default_rng(0)
    save(Path("truth.png"), depth_of(0, (96, 128)))
    save(
        Path("photo.png"),
        np.kron(rng.integers(0, 128, (12, 16)), np.ones((8, 8))).astype(np.uint8)
        + np.uint8(120) * (depth_of(0, (96, 128)) < 1500),
    )
    run("simulate truth.png -g photo.png --frames 9 --noise 20 -o burst")
    run("fuse burst -s 4 -o fused.png --color-output color.png --confidence-output sure.png --preview sheet.jpg")
    run("fuse burst/depth burst/color -s 4 -o again.png")
    run("upsample burst --frames 4 -s 4 -m nearest -o single.png")
    fused, single = (json.loads(run(f"eval {name}.png burst/truth.png --json").out) for name in ("fused", "single"))
    assert fused["mae"] < 0.7 * single["mae"] and np.array_equal(read_depth("fused.png"), read_depth("again.png"))
    assert read_color("color.png").shape == (96, 128, 3) and read_depth("sure.png").dtype == np.uint8
    assert "not empty" in run("simulate -o burst", 1).err


def test_fuse_to_a_cloud_and_over_a_sliding_window(run):
    open3d_folder(Path("scan"), range(5))
    run("fuse scan -s 2 --reference 0 --window 1 -o cloud.ply")
    assert np.median(read_ply("cloud.ply").vertices[:, 2]) == pytest.approx(2, abs=0.005)
    save(Path("scan/depth/2.png"), b"broken")
    assert "2.png" in run("fuse scan -s 2 -o fused.png", 1).err
    assert "Skipped 2" in run("fuse scan -s 2 --window 3 --workers 1 -o out", 1).err
    assert [np.median(frame.depth) for frame in depthsr.open_recording("out")] == pytest.approx(
        [2000, 2010, 2030, 2040], abs=6
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan -o out.png", "1 is 16x12"),
        ("scan -o out.png --reference 3", "0 to 2"),
        ("scan --no-guide -s 2 -o out.png --color-output c.png", "needs colour"),
        ("scan -o out.png --color-output scan/color/0.jpg", "overwritten"),
        ("scan/depth -s 2 -o out.ply", "--camera"),
        ("scan --frames 0 -o out.png --model scan/trajectory.log", "trajectory.log"),
        ("scan -o out --color-output c.png", "for one result"),
    ],
)
def test_fuse_names_what_is_wrong(run, arguments, message):
    save(open3d_folder(Path("scan")) / "depth/1.png", depth_of(1, (12, 16)))
    assert message in run(f"fuse {arguments}", 1).err and not list(Path().glob("out*"))


def test_the_demo_beats_bicubic(run):
    assert "learned" in run("demo").out
    scores = json.loads(Path("depthsr-demo/scores.json").read_text())
    assert scores["fused"]["mae"] < scores["learned"]["mae"] < scores["bicubic"]["mae"]
    assert scores["stereo, depthsr"]["normal_error"] < min(
        row["normal_error"] for name, row in scores.items() if name.startswith("stereo, ") and "depthsr" not in name
    )
    assert len(read_ply("depthsr-demo/learned.ply").vertices) > 300_000
    assert all(read_color(f"depthsr-demo/{name}.png").std() > 20 for name in ("comparison", "methods", "fusion"))


def test_the_demo_leaves_other_files_alone(run):
    save(Path("own/photo.jpg"), b"mine")
    assert "photo.jpg" in run("demo -o own", 1).err and Path("own/photo.jpg").read_bytes() == b"mine"


def test_previews_show_nearness_holes_and_noise():
    depth = depth_of(0)
    depth[0, 0] = 0
    colors = preview.colorize(depth)
    assert not colors[0, 0].any() and colors[10, 10].argmax() == 0 and colors[20, 20].argmax() == 2
    noisy = depth + np.random.default_rng(0).normal(0, 20, depth.shape)
    assert preview.relief(depth)[14:].std() == 0 and preview.relief(noisy)[14:].std() > 5
    for odd in (np.zeros((1, 1)), np.ones((2, 3000)), np.full((3000, 2), -1e30)):
        assert preview.sheet({"odd": odd, "photo": color_of(0)}).shape[2] == 3


def test_info_says_where_the_unit_and_the_camera_come_from(run):
    save(open3d_folder(Path("scan")) / "notes.md", "")
    facts = json.loads(run("info scan --json").out)
    assert (facts["unit_from"], facts["camera_from"]) == ("Redwood's convention", "camera_intrinsic.json")
    text = run("info scan --depth-scale 4000 --camera 30,30,15.5,11.5").out
    assert "unit from     --depth-scale\n" in text and "camera from   --camera\n" in text and "notes.md" in text
    save(Path("table.csv"), "1,2,3\n4,5,6")
    assert "3x2" in run("info table.csv").out and "camera" in run("info scan/camera_intrinsic.json").out


def test_ctrl_c_inside_a_callback_from_c_still_stops_the_command():
    code = """
import ctypes, signal, time
from depthsr import cli
signal.signal(signal.SIGINT, signal.default_int_handler)
def work(*_, **__):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    for _ in range(1000):
        time.sleep(0.01)
cli.build_app = lambda *_: work
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
