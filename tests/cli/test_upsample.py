import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from recorded import CAMERA_JSON, color_of, depth_of, open3d_folder, read_ply, record3d_file, save

import depthsr
from depthsr import read_color, read_depth


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    save(tmp_path / "depth.png", depth_of(0))
    save(tmp_path / "photo.jpg", color_of(5, (96, 128)))
    save(tmp_path / "camera.json", json.dumps(CAMERA_JSON))
    np.save(tmp_path / "metres.npy", depth_of(0) / np.float32(1000) + np.float32(0.2344))


def test_the_command_gives_what_the_library_gives(run):
    run("upsample depth.png --guide photo.jpg -o big.png --preview sheet.png")
    assert np.array_equal(read_depth("big.png"), depthsr.upsample(depth_of(0), guide=read_color("photo.jpg")))
    assert read_color("sheet.png").shape[1] > 3 * 320
    run("upsample depth.png --size 48x36 --method nearest -o new/big.npy")
    assert read_depth("new/big.npy").shape == (36, 48) and read_depth("new/big.npy").dtype == np.uint16


def test_a_model_is_a_file(run):
    save(Path("mine.onnx"), depthsr.Learned("fast").path.read_bytes())
    run("upsample depth.png -s 2 --model mine.onnx -o big.png")
    assert np.array_equal(read_depth("big.png"), depthsr.upsample(depth_of(0), 2, method="fast"))


def test_zero_confidence_is_missing(run):
    save(Path("levels.png"), np.tile(np.uint8([0, 1, 2, 2]), (24, 8)))
    run("upsample depth.png -s 2 -m nearest --confidence levels.png -o big.png")
    assert read_depth("big.png")[0, :4].tolist() == [0, 0, 2000, 2000]


@pytest.mark.parametrize("unit", ["--depth-scale 1", "--depth-scale 1000", "--depth-scale 1 --output-scale 1000"])
def test_metres_become_millimetres_and_it_is_said(run, unit):
    assert "millimetres" in run(f"upsample metres.npy -s 2 -m nearest {unit} -o big.png").err
    assert np.unique(read_depth("big.png")).tolist() == [1234, 2234]


def test_stored_values_are_kept_or_rescaled_on_request(run):
    np.save("millimetres.npy", depth_of(0) + 0.25)
    run("upsample millimetres.npy -s 1 -m nearest --depth-scale 1000 -o a.png")
    run("upsample depth.png -s 1 -m nearest --depth-scale 5000 --output-scale 1000 -o b.png")
    assert np.array_equal(read_depth("a.png"), depth_of(0)) and np.array_equal(read_depth("b.png"), depth_of(0) // 5)


@pytest.mark.parametrize("camera", ["camera.json", "30,30,15.5,11.5", "120,120,63.5,47.5"])
def test_a_cloud_has_its_true_width_whichever_image_the_camera_is_for(run, camera):
    run(f"upsample depth.png -g photo.jpg -m nearest --depth-scale 1000 --camera {camera} -o cloud.ply --mesh")
    mesh = read_ply("cloud.ply")
    assert np.allclose(mesh.bounds, [[-63.5 / 60, -47.5 / 60, 1], [63.5 / 60, 47.5 / 60, 2]])
    assert np.abs(mesh.visual.vertex_colors[:, :3] - [50, 100, 200]).max() <= 2


def test_disparity_keeps_its_distance(run):
    save(Path("disparity.png"), np.full((24, 32), 100, np.uint8))
    save(Path("calib.txt"), "cam0=[60 0 31.5; 0 60 23.5; 0 0 1]\ndoffs=40\nbaseline=8000\nwidth=64\nheight=48\n")
    run("upsample disparity.png -s 4 -m nearest --disparity -o big.png")
    run("upsample disparity.png -s 4 -m nearest --disparity --camera calib.txt -o a.ply")
    run("upsample disparity.png -s 4 -m nearest --disparity --camera camera.json --baseline 5 -o b.ply")
    assert (read_depth("big.png") == 400).all()
    assert np.allclose(read_ply("a.ply").vertices[:, 2], 2) and np.allclose(read_ply("b.ply").vertices[:, 2], 1.5)


def test_ray_lengths_become_depth(run):
    np.save("rays.npy", np.linalg.norm(depthsr.read_camera("camera.json").back_project(np.full((24, 32), 2.0)), axis=2))
    run("upsample rays.npy -s 2 -m nearest --ray-length --camera camera.json -o big.npy")
    assert np.allclose(read_depth("big.npy"), 2)


def test_registration_to_a_wider_colour_image(run):
    save(Path("wide.png"), color_of(0, (72, 128)))
    save(Path("rig.txt"), "1 0 0 0.1\n0 1 0 0\n0 0 1 0\n0 0 0 1\n")
    line = "upsample depth.png -g wide.png -m nearest -o big.png"
    error = run(line, 1).err
    assert all(word in error for word in ("32x24", "128x72", "--extrinsics"))
    line += " --depth-scale 1000 --camera camera.json --color-camera 150,150,63.5,35.5 --extrinsics rig.txt"
    run(line)
    big = read_depth("big.png")
    # The block spans columns 24 to 63 and moves by 15; the wall moves by half that.
    assert big.shape == (72, 128) and (big[20:32, 42:76] == 1000).all() and (big[45:] == 2000).all()
    run(line + " --scale 2")
    assert read_depth("big.png").shape == (36, 64)


def test_one_frame_of_a_recording_knows_its_unit(run):
    record3d_file(Path("scan.r3d"))
    assert "--frames" in run("upsample scan.r3d -o big.png", 1).err
    run("upsample scan.r3d --frames 7 -m nearest -o big.png")
    assert read_depth("big.png").shape == (96, 128) and read_depth("big.png").max() == 2070


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.png -s 2 -o out.png", "absent.png: No such file"),
        ("photo.jpg -s 2 -o out.png", "colour picture"),
        ("camera.json -s 2 -o out.png", "in no format that depthsr reads"),
        ("empty.png -s 2 -o out.png", "no valid pixel"),
        ("depth.png -o out.png", "size is unknown"),
        ("depth.png -s 0.5 -o out.png", "1 or more"),
        ("depth.png -s 100000 -o out.png", "past the limit"),
        ("depth.png -s 2 -m magic -o out.png", "choose one of"),
        ("depth.png -s 2 -o out.jpg", "end the name in"),
        ("depth.png -s 2 -o out.png --mesh", ".ply"),
        ("depth.png -s 2 -o out.png --preview out.png", "same path"),
        ("depth.png -s 2 -o out.png --preview sheet.pdf", "end the name in"),
        ("depth.png -s 2 -o ./depth.png", "would be overwritten"),
        ("depth.png -g photo.jpg -o out.png --preview photo.jpg", "would be overwritten"),
        ("depth.png -s 2 -o camera.json/out.png", "a folder is needed"),
        ("depth.png -s 2 -o out.ply --depth-scale 1000", "--camera"),
        ("depth.png -s 2 -o out.ply --camera camera.json", "--depth-scale"),
        ("depth.png -s 2 -o out.ply --camera camera.json --disparity", "--baseline"),
        ("depth.png -s 2 -o out.png --model camera.json", "camera.json"),
        ("depth.png -s 2 -o out.png --dictionary camera.json -m fast", "edge-guided"),
        ("metres.npy -s 2 -o out.png", "--depth-scale"),
        ("metres.npy -s 2 -o out.png --depth-scale 1 --output-scale 100000", "can hold 1 to 65534"),
        ("metres.npy -s 2 -o out.png --output-scale 1000", "give --depth-scale"),
        ("metres.npy -s 2 -o out.ply --camera camera.json", "give --depth-scale"),
        ("depth.png -s 2 -o camera.json --camera camera.json", "end the name in"),
        ("scan -o out.png --frames 0 --preview scan/color/2.jpg", "would be overwritten"),
        ("scan -o out.mp4", "end the name in"),
        ("scan -o out.h5", "end the name in"),
        ("scan -o out.png --layout nerfstudio", "--layout is for a folder"),
        ("scan -o out --layout colmap", "choose one of"),
        ("scan/depth -s 2 -o out --layout nerfstudio", "needs poses"),
        ("scan/depth -s 2 -o out.mcap", "give --depth-scale"),
        ("scan -o out --confidence-output sure", "out/confidence"),
        ("depth.png -s 2 -o out.png --range 9:1", "--range is 9 to 1"),
        ("depth.png -s 2 -o out.png --confidence-range 100:1", "also give --confidence"),
        ("far.npy -s 2 -o out.png --depth-scale 1000", "could be metres"),
        ("scan -o out --frames 9:", "selects none"),
        ("scan -o scan", "holds the input"),
        ("scan/depth -s 2 -o scan/depth", "holds the input"),
        ("scan -s 0.5 -o out", "1 or more"),
    ],
)
def test_bad_input_names_the_cause_and_changes_nothing(run, tmp_path, arguments, message):
    save(Path("empty.png"), depth_of(0) * 0)
    np.save("far.npy", np.full((4, 4), 70.0))
    open3d_folder(Path("scan"))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert message in run(f"upsample {arguments}", 1).err
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


def test_bad_usage(run):
    assert "WIDTHxHEIGHT" in run("upsample depth.png --size 4 -o big.png", 2).err


def test_a_missing_extra_gives_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    assert "pip install '.[exr]'" in run("upsample depth.png -s 2 -m nearest -o big.exr", 1).err


def test_a_name_cannot_drive_the_terminal(run):
    assert "\x1b" not in run("upsample '\x1b[2Jabsent.png' -s 2 -o big.png", 1).err


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"numpy", "cv2", "rich.console"}),
        ("upsample depth.png -g photo.jpg -o big.png", {"rich.console", "yaml", "tifffile"}),
    ],
)
def test_start_up_loads_no_heavy_library(tmp_path, line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "depthsr", *line.split()]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "typer" in loaded and not loaded & (unwanted | {"numba", "scipy", "skimage", "torch"})


def test_declared_codes_and_ranges_are_missing(run):
    save(Path("codes.png"), np.uint16([[200, 900, 2047, 7000]]))
    run("upsample codes.png -s 1 -m nearest --invalid 2047 --range 300:5000 -o a.png")
    run("upsample codes.png -s 1 -m nearest --invalid 200 --invalid 900 --range :5000 -o b.png")
    assert [read_depth(name).tolist() for name in ("a.png", "b.png")] == [[[0, 900, 0, 0]], [[0, 0, 2047, 0]]]


def test_confidence_may_run_backwards(run):
    save(Path("zed.png"), np.tile(np.uint8([100, 1]), (24, 16)))
    run("upsample depth.png -s 1 -m nearest --confidence zed.png --confidence-range 100:1 -o big.png")
    assert read_depth("big.png")[0, :2].tolist() == [0, 2000]


@pytest.mark.parametrize("camera", ["120,120,63.5,47.5", "30,40,15.5,15.5,32x32"])
def test_stretched_depth_takes_the_photos_shape(run, camera):
    save(Path("square.png"), np.full((32, 32), 2000, np.uint16))
    line = f"upsample square.png -g photo.jpg -m nearest --depth-scale 1000 --camera {camera} -o cloud.ply"
    assert "--stretch" in run(line, 1).err
    run(line + " --stretch")
    assert np.allclose(read_ply("cloud.ply").bounds[1], [63.5 / 60, 47.5 / 60, 2])


@pytest.mark.parametrize("camera", ["30,30,15.5,8.5,32x20", "60,60,31.5,17.5,64x36"])
def test_padded_rows_are_cut_off_with_their_camera(run, camera):
    save(Path("padded.png"), np.pad(np.full((18, 32), 2000, np.uint16), ((0, 2), (0, 0))))
    save(Path("wide.png"), color_of(0, (36, 64)))
    run(f"upsample padded.png -g wide.png -s 2 -m nearest --depth-scale 1000 --camera {camera} -o cloud.ply")
    assert np.allclose(read_ply("cloud.ply").bounds, [[-31.5 / 30, -17.5 / 30, 2], [31.5 / 30, 17.5 / 30, 2]])


def test_a_scene_of_a_few_centimetres_is_not_taken_for_metres(run):
    np.save("tooth.npy", np.full((4, 4), 35.2))
    line = "upsample tooth.npy -s 1 -m nearest --depth-scale 1000 -o big.png"
    assert "--output-scale" in run(line, 1).err
    run(line + " --output-scale 100000")
    assert (read_depth("big.png") == 3520).all()


def test_a_stack_gives_a_file_per_frame(run):
    np.savez("stack.npz", depth=[depth_of(n) for n in range(3)], poses=np.ones((3, 7)))
    assert "Not used: poses" in run("upsample stack.npz -s 2 -m nearest -o big").err
    assert read_depth("big/stack_000002.npz").max() == 2020
