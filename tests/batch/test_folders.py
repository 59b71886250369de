import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scans
from recorded import (
    CAMERA_JSON,
    color_of,
    contents,
    depth_of,
    index_of,
    open3d_folder,
    read_ply,
    record3d_file,
    save,
    stray_folder,
    tum_folder,
)

import depthsr
from depthsr import batch, open_recording, read_depth
from depthsr.batch import jobs

NEAREST = batch.Upsample(2, method="nearest")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def test_a_recording_gives_a_folder_for_open3d(run):
    tum_folder(Path("scan"))
    assert "1000.033000" in run("upsample scan -s 4 -m nearest --camera 30,30,15.5,11.5 -o out --preview p.png").err
    assert json.loads(Path("out/intrinsic.json").read_text())["intrinsic_matrix"] == [
        120,
        0,
        0,
        0,
        120,
        0,
        63.5,
        47.5,
        1,
    ]
    for before, after in zip(open_recording("scan"), open_recording("out"), strict=True):
        assert after.name == before.name and after.depth_scale == 5000 and np.allclose(after.pose, before.pose)
        assert np.array_equal(after.depth[::4, ::4], before.depth) and after.color.shape == (96, 128, 3)
        assert index_of(after.color) == index_of(before.color)


def test_metres_become_millimetres_and_a_lens_is_undone(run):
    record3d_file(Path("scan.r3d"), 2)
    save(Path("lens.json"), json.dumps(CAMERA_JSON | {"distortion": [0.3]}))
    assert "millimetres" in run("upsample scan.r3d -m nearest --camera lens.json -o out").err
    frame = open_recording("out")[1]
    assert frame.depth_scale == 1000 and frame.depth[70, 80] == 2010 and not frame.camera.distortion
    assert frame.depth[0, 0] == 0  # The lens did not see the corner of the straightened image.


def test_registration_moves_the_poses_too(run):
    save(open3d_folder(Path("scan")) / "depth_to_color.txt", "1 0 0 0.1\n0 1 0 0\n0 0 1 0\n0 0 0 1")
    run("upsample scan -m nearest --color-camera 40,40,15.5,11.5 -o out")
    frame = open_recording("out")[2]
    assert frame.camera.fx == 40 and frame.pose[0, 3] == pytest.approx(0.02 - 0.1)


def test_a_plain_folder_keeps_its_names_and_formats(run):
    save(Path("in/a.png"), depth_of(0))
    np.save("in/b.npy", depth_of(1) / 1000)
    run("upsample in -s 2 -m nearest -o out")
    assert read_depth("out/a.png").shape == (48, 64) and read_depth("out/b.npy").max() == pytest.approx(2.01)
    assert "--overwrite" in run("upsample in -s 2 -m nearest --format tif -o out", 1).err
    run("upsample in -s 2 -m nearest --format tif -o out --overwrite")
    Path("in/a.png").unlink()
    run("upsample in -s 2 -m nearest --format tif -o out")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["a.tif", "b.tif"]


def test_float_metres_are_never_rounded_to_whole_ones(run):
    Path("scan/depth").mkdir(parents=True)
    np.save("scan/depth/0.npy", np.full((4, 4), 1.234))
    run("upsample scan -s 2 -m nearest -o a")
    run("upsample scan -s 2 -m nearest --depth-scale 1000 -o b")
    assert np.allclose(read_depth("a/depth/0.npy"), 1.234) and (read_depth("b/depth/0.png") == 1234).all()


def test_clouds_are_in_the_world(run):
    open3d_folder(Path("scan"), (0, 50))
    run("upsample scan -m nearest --format ply -o out")
    assert read_ply("out/50.ply").bounds[:, 0].mean() == pytest.approx(0.5)


def test_a_second_run_redoes_only_what_changed(tmp_path):
    scan, out = open3d_folder(tmp_path / "scan", range(5)), tmp_path / "out"

    def counts(job=NEAREST, **options):
        report = batch.run(scan, out, job, **options)
        return report.written, report.kept

    assert [counts(frames=slice(2)), counts(), counts()] == [(2, 0), (3, 2), (0, 5)]
    save(scan / "depth/1.png", depth_of(7))
    save(scan / "color/2.jpg", color_of(7))
    (out / "depth/3.png").unlink()
    assert counts() == (3, 2) and read_depth(out / "depth/1.png").max() == 2070
    assert counts(batch.Upsample(3, method="nearest")) == (5, 0)
    assert [frame.depth.shape for frame in open_recording(out)] == [(72, 96)] * 5
    (scan / "depth/0.png").unlink()
    assert counts(batch.Upsample(3, method="nearest")) == (0, 4)
    assert [frame.pose[0, 3] for frame in open_recording(out)] == [0, 0.01, 0.02, 0.03, 0.04]


def test_changed_weights_make_results_stale(tmp_path):
    scan, weights = open3d_folder(tmp_path / "scan", [0]), tmp_path / "mine.onnx"
    for name, written in (("fast", 1), (None, 0), ("learned", 1)):
        if name:
            save(weights, depthsr.Learned(name).path.read_bytes())
        assert (
            batch.run(scan, tmp_path / "out", batch.Upsample(method=depthsr.Learned(str(weights)))).written == written
        )


def test_a_mistaken_setting_costs_no_results(run):
    open3d_folder(Path("scan"))
    run("upsample scan -m nearest -o out")
    before = contents("out")
    run("upsample scan -m nearest --size 100x10 -o out", 1)
    assert contents("out") == before


def test_a_bad_frame_is_skipped_and_its_old_result_stays(run):
    open3d_folder(Path("scan"), range(4))
    run("upsample scan -m nearest -o out")
    save(Path("scan/depth/0.png"), depth_of(0) * 0)
    save(Path("scan/color/2.jpg"), b"broken")
    before = contents("out")
    error = run("upsample scan -m nearest -o out", 1).err
    assert "Skipped 0" in error and "Skipped 2" in error
    assert "keep their earlier results: 0, 2" in error and contents("out") == before


def test_another_recording_is_never_overwritten(run):
    open3d_folder(Path("a")), open3d_folder(Path("b"))
    run("upsample a -m nearest -o out")
    assert all("another recording" in run(f"upsample {pair} -m nearest", 1).err for pair in ("b -o out", "a -o b"))


def test_no_name_leads_out_of_the_output_folder(run):
    save(Path("elsewhere/x.png"), depth_of(0))
    save(Path("scan/depth.txt"), "1.0 ../elsewhere/x.png\n")
    run("upsample scan -s 2 -m nearest -o out")
    journal = Path("out/.depthsr-journal")
    entry = json.loads(journal.read_text().splitlines()[-1]) | {"name": "y", "files": {"../elsewhere/x.png": 1}}
    save(journal, journal.read_text() + json.dumps(entry) + '\n{"name": "cut sh')
    run("upsample scan -s 3 -m nearest -o out")
    assert read_depth("out/depth/x.png").shape == (72, 96) and read_depth("elsewhere/x.png").shape == (24, 32)


def test_threads_and_processes_give_the_same_files(run):
    stray_folder(Path("scan"), 8)
    run("upsample scan -s 2 -m nearest --workers 1 -o one")
    run("upsample scan -s 2 -m nearest --workers 2 -o two")
    with ThreadPoolExecutor(3) as pool:
        batch.run("scan", "three", NEAREST, executor=pool)
    assert contents("one") == contents("two") == contents("three") and len(contents("one")) == 20


def test_temporal_goes_on_at_another_size(run):
    for n, shape in enumerate([(24, 32), (12, 16), (12, 16)]):
        save(Path(f"in/{n}.png"), depth_of(n, shape))
    assert "3 written" in run("upsample in -s 2 -m nearest --temporal -o out").err
    assert read_depth("out/1.png").shape == (24, 32) and read_depth("out/1.png").max() == 2010


def test_temporal_is_a_stream_and_resumes_to_the_same_files(run, monkeypatch):
    monkeypatch.setattr(jobs, "SEGMENT", 4)
    recording, stream = open_recording(open3d_folder(Path("scan"), range(7))), depthsr.Stream(2)
    run("upsample scan -s 2 --temporal -o whole")
    for frame, result in zip(recording, open_recording("whole"), strict=True):
        assert np.array_equal(result.depth, stream.push(frame.depth, frame.color))
    run("upsample scan -s 2 --temporal -o parts --frames 1:6")
    run("upsample scan -s 2 --temporal -o parts")
    assert contents("whole") == contents("parts")


@posix
@pytest.mark.filterwarnings("ignore")
def test_dask_survives_a_killed_worker(run):
    from distributed import LocalCluster

    open3d_folder(Path("scan"), range(60))
    run("upsample scan -s 16 -m nearest --workers 1 -o one")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=60
    ) as cluster:
        done_at_kill = []

        def kill():
            wait_for("two/depth")
            os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
            done_at_kill.append(len(list(Path("two/depth").iterdir())))

        killer = threading.Thread(target=kill)
        killer.start()
        run(f"upsample scan -s 16 -m nearest --scheduler {cluster.scheduler_address} -o two")
        killer.join()
    assert done_at_kill[0] < 60 and contents("one") == contents("two")


def wait_for(folder):
    deadline = time.monotonic() + 60
    while len(list(Path(folder).glob("[!.]*"))) < 4 and time.monotonic() < deadline:
        time.sleep(0.002)


@posix
@pytest.mark.parametrize(
    ("stop", "code", "workers"), [("SIGINT", 130, 1), ("SIGINT", 130, 2), ("SIGTERM", 143, 1), ("SIGKILL", -9, 2)]
)
def test_a_stopped_run_leaves_whole_files_and_resumes(run, stop, code, workers):
    open3d_folder(Path("scan"), range(80))
    line = "upsample scan -s 16 -m nearest --workers {} -o {}"
    command = [sys.executable, "-m", "depthsr", *line.format(workers, "two").split()]
    # A test runner in the background passes on an ignored Ctrl-C.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        wait_for("two/depth")
        (os.killpg if stop == "SIGINT" else os.kill)(process.pid, getattr(signal, stop))
        error = process.communicate(timeout=60)[1]  # The pipe closes only when the workers are gone too.
    assert process.returncode == code and "Traceback" not in error
    assert stop == "SIGKILL" or not list(Path("two").rglob("*.partial*"))
    assert {read_depth(path).shape for path in Path("two/depth").glob("[!.]*")} == {(384, 512)}
    assert "written" in run(line.format(1, "two")).err
    run(line.format(1, "one"))
    assert contents("one") == contents("two")


@posix
@pytest.mark.parametrize("arguments", ["scan --frames 0 -o out/a.png", "scan -o out --format tif", "scan -o out"])
def test_a_full_disk_stops_the_run_and_leaves_no_broken_file(run, arguments):
    import resource

    for n in range(2):
        save(Path(f"scan/{n}.png"), np.random.default_rng(n).integers(1, 60_000, (96, 128)).astype(np.uint16))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        error = run(f"upsample {arguments} -s 2 -m nearest", 1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "write somewhere else" in error and "Skipped" not in error and not any(contents("out").values())


def test_a_read_only_folder_is_named(run, monkeypatch):
    def refuse(path, _):
        raise PermissionError(13, "Permission denied", str(path))

    save(Path("a.png"), depth_of(0))
    monkeypatch.setattr(Path, "write_bytes", refuse)  # Root may write anywhere.
    assert "locked: Permission denied" in run("upsample a.png -s 2 -m nearest -o locked/b.png", 1).err


def test_cameras_and_units_that_change_from_frame_to_frame_are_kept(run):
    path = scans.build(scans.bop, Path()) / "scene_camera.json"
    save(path, path.read_text().replace("16.2", "14.2", 1))
    run("upsample scan -m nearest -o out")
    first, second = open_recording("out")
    assert (first.camera.cx, second.camera.cx) == (14.2, 16.2) and scans.off_the_wall(scans.in_world(second)) < 0.002
