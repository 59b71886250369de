"""We replace only what we made, and delete nothing unless asked."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from recorded import color_of, contents, depth_of, open3d_folder, save

from depthsr import batch, open_recording, read_depth
from depthsr.batch.journal import Journal

LINE = "upsample in -s 2 -m nearest -o out"


def loose(folder, numbers=range(5), offset=0):
    for n in numbers:
        save(Path(folder, f"{n}.png"), depth_of(n + offset))


def refused(run, line, message):
    before = contents(".")
    assert message in run(line, 1).err and contents(".") == before


def test_a_users_file_stops_the_run_before_anything_is_written(run):
    loose("in")
    save(Path("out/3.png"), color_of(0))
    refused(run, LINE, "did not write, or that have changed since, and the results would replace them: 3.png")
    run(LINE + " --overwrite")
    assert read_depth("out/3.png").max() == 2030


def test_a_second_input_does_not_replace_the_first_ones_results(run):
    loose("in"), loose("other", offset=7)
    run(LINE)
    refused(run, LINE.replace("in", "other"), "another recording")
    refused(run, LINE.replace("in", "other/1.png"), "another recording")


def test_single_files_may_collect_in_one_folder(run):
    loose("in", range(2))
    for name in ("in/0.png", "in/1.png", "in"):
        run(LINE.replace("in", name))
    assert sorted(contents("out")) == [".depthsr-journal", "0.png", "1.png"]


@pytest.mark.parametrize("other", ["-m bicubic", "-s 3", "--invalid 1000", "--format npy", "--fill-holes"])
def test_other_settings_leave_no_folder_mixed_unless_asked(run, other):
    loose("in")
    run(LINE)
    before = contents("out")
    refused(run, f"{LINE} {other} --frames 0", "other settings")
    run(f"{LINE} {other} --frames 0 --overwrite")
    assert all(contents("out")[f"{n}.png"] == before[f"{n}.png"] for n in range(1, 5))


@pytest.mark.parametrize("then", ["", "-s 3"])
def test_an_edited_result_is_not_replaced_even_if_its_size_is_the_same(run, then):
    loose("in")
    run(LINE + " --format npy")
    np.save("out/2.npy", np.load("out/2.npy") + 1)
    refused(run, f"{LINE} --format npy {then}", "2.npy")
    assert "written" in run(f"{LINE} --format npy {then} --overwrite").err and np.load("out/2.npy").max() == 2020


def test_an_edited_summary_is_not_replaced(run):
    open3d_folder(Path("in"))
    run(LINE + " --frames 0")
    save(Path("out/config.json"), '{"voxel_size": 0.01}')
    refused(run, LINE, "config.json")


def test_a_preview_takes_the_place_of_no_result(run):
    loose("in")
    run(LINE + " --preview out/sheet.png")
    refused(run, LINE + " --preview out/2.png", "same path")


def test_foreign_hidden_files_stay(run):
    loose("in")
    foreign = [save(Path("out", name), "mine") for name in (".movie.mp4.partial", "depth/.a.12345678.partial.png")]
    run(LINE)
    assert all(path.read_text() == "mine" for path in foreign)


def test_a_file_that_appears_during_the_run_stays(tmp_path):
    loose(tmp_path / "in")
    job, mine = batch.Upsample(2, method="nearest"), tmp_path / "out/4.png"
    report = batch.run(tmp_path / "in", tmp_path / "out", job, progress=lambda *_: save(mine, b"mine"))
    assert list(report.failed) == ["4"] and mine.read_bytes() == b"mine"


def test_overwrite_never_reaches_an_input(run):
    loose("in")
    Path("out").mkdir()
    os.link("in/1.png", "out/1.png")
    refused(run, LINE + " --overwrite", "is an input")
    open3d_folder(Path("scan"))
    refused(
        run,
        "upsample scan/depth -s 2 -m nearest --camera scan/camera_intrinsic.json --layout open3d -o scan --overwrite",
        "holds the input",
    )


def test_a_second_run_into_a_held_folder_is_refused(run):
    loose("in")
    errors = []
    batch.run("in", "out", batch.Upsample(2, method="nearest"), progress=lambda *_: errors.append(run(LINE, 1).err))
    assert all("another run" in error for error in errors) and "5 kept" in run(LINE).err


def test_results_inside_the_input_are_not_taken_for_it(run):
    loose("in")
    run("upsample in -s 2 -m nearest -o in/depth")
    assert "Not used: depth/" in run(LINE).err and read_depth("out/0.png").shape == (48, 64)


def test_no_output_states_a_unit_that_was_not_read(run):
    (open3d_folder(Path("in")) / "trajectory.log").rename("in/moved.txt")
    run(LINE)
    save(Path("out/trajectory.log"), Path("in/moved.txt").read_text())
    assert json.loads(Path("out/config.json").read_text())["depth_scale"] is None
    assert open_recording("out")[0].depth_scale is None


def as_the_first_release_left_it(source, out):
    """Rewrite the journal in version 1, for `Upsample(2, method="nearest")` on a plain folder or `open3d_folder`."""

    def fingerprint(*things):
        return hashlib.sha256(json.dumps(things).encode()).hexdigest()[:32]

    def image(read, path, *place):
        return [
            "Source",
            [read, [str(path), [[path.stat().st_size, path.stat().st_mtime_ns]]], place],
            [[str(path), [[path.stat().st_size, path.stat().st_mtime_ns]]]],
        ]

    is_recording, lines = (source / "depth").exists(), []
    job = ["Upsample", [2.0, None, False, False, None, False, "nearest", "cpu", False], []]
    shared = fingerprint("0.1.0", job, ["Output", [is_recording, None, None, False, is_recording], []])
    for name, entry in Journal(out).entries.items():
        if name:
            fields = (
                [name, image("read_depth", source / f"{name}.png", None), *[None] * 5, True, None, None, None]
                if not is_recording
                else [
                    *(name, image("read_depth", source / f"depth/{name}.png", None)),
                    *(image("read_color", source / f"color/{name}.jpg"), None, 1000.0),
                    ["Calibration", [[30.0, 30.0, 15.5, 11.5], [24, 32], [], None, 0.0], []],
                    *(None, True, None, entry.pose, None),
                ]
            )
            old = {
                field: getattr(entry, field) for field in ("name", "files", "pose", "camera", "depth_scale", "source")
            }
            lines.append(json.dumps(old | {"key": fingerprint(shared, [fingerprint(["Frame", fields, []])])}) + "\n")
    save(out / ".depthsr-journal", "".join(lines))


@pytest.mark.parametrize("build", [loose, open3d_folder])
def test_a_folder_of_the_first_release_resumes(run, tmp_path, build):
    build(tmp_path / "in", range(5))
    run(LINE.replace("out", "whole"))
    run(LINE + " --frames :3")
    as_the_first_release_left_it(tmp_path / "in", tmp_path / "out")
    assert "2 written, 3 kept" in run(LINE).err and "5 kept" in run(LINE).err
    assert contents("out") | {".depthsr-journal": b""} == contents("whole") | {".depthsr-journal": b""}
    assert "5 written" in run(LINE + " -s 3").err


def test_an_edit_in_a_folder_of_the_first_release_is_noticed(run, tmp_path):
    loose("in")
    run(LINE)
    as_the_first_release_left_it(tmp_path / "in", tmp_path / "out")
    os.utime("out/2.png", ns=(0, Path("out/.depthsr-journal").stat().st_mtime_ns + 10**9))
    refused(run, LINE + " -s 3", "2.png")


class Killed(BaseException):
    pass


class OneOutputFolder(RuleBasedStateMachine):
    """Runs, kills, edits and foreign files, in any order."""

    FILES = st.sampled_from(
        [
            "0.png",
            "1.png",
            "1.npy",
            "depth/0.png",
            "depth/1.npy",
            "color/1.jpg",
            "config.json",
            "trajectory.log",
            ".a.partial",
        ]
    )

    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.out, self.theirs, self.edits = self.home / "out", {}, 0
        (
            loose(self.home / "a", range(2)),
            loose(self.home / "b", range(1, 3), 5),
            open3d_folder(self.home / "c", range(2)),
        )

    def teardown(self):
        shutil.rmtree(self.home)

    @rule(name=FILES)
    def write_or_edit(self, name):
        self.edits += 1
        old = (self.out / name).read_bytes() if (self.out / name).exists() else b"mine" * 4
        self.theirs[name] = old[:-8] + b"%8d" % self.edits  # The size stays.
        save(self.out / name, self.theirs[name])

    @rule(name=FILES)
    def delete(self, name):
        (self.out / name).unlink(missing_ok=True)
        self.theirs.pop(name, None)

    @rule(name=st.sampled_from(["a/0.png", "c/depth/1.png"]), broken=st.booleans())
    def change_an_input(self, name, broken):
        self.edits += 1
        save(self.home / name, b"broken" if broken else depth_of(self.edits))

    @rule(
        source=st.sampled_from("aabcc"),
        scale=st.sampled_from([1, 2]),
        frames=st.sampled_from([slice(None), slice(1)]),
        format=st.sampled_from([None, None, "npy"]),
        kill_at=st.none() | st.integers(0, 14),
    )
    def run(self, source, scale, frames, format, kill_at):
        def attempt():
            batch.run(
                self.home / source, self.out, batch.Upsample(scale, method="nearest"), frames=frames, format=format
            )

        before = self.visible()
        try:
            self.killed(attempt, kill_at)
        except Killed:
            self.check(before)
            try:
                attempt()
            except ValueError as error:
                assert "overwrite" not in str(error)  # A run that was let in resumes without a flag.
        except ValueError:
            assert self.visible() == before
        self.check(before)

    def killed(self, attempt, step):
        """Run until the `step`th change to the disk. As after a kill, no change follows."""
        steps = iter(range(10**6 if step is None else step))

        def mortal(function):
            def call(*arguments, **options):
                if next(steps, None) is None:
                    raise Killed
                return function(*arguments, **options)

            return call

        with (
            mock.patch.object(Journal, "add", mortal(Journal.add)),
            mock.patch.object(Path, "replace", mortal(Path.replace)),
            mock.patch.object(shutil, "rmtree", shutil.rmtree if step is None else mock.Mock()),
        ):
            attempt()

    def visible(self):
        return {name: content for name, content in contents(self.out).items() if not name.startswith(".depthsr")}

    def check(self, before):
        after = self.visible()
        assert self.theirs.items() <= after.items() and before.keys() <= after.keys()


OneOutputFolder.TestCase.settings = settings(
    max_examples=60, stateful_step_count=12, deadline=None, derandomize=True, database=None
)
TestOneOutputFolder = OneOutputFolder.TestCase
