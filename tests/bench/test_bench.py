import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from depthsr.bench import study
from depthsr.bench.baselines import BASELINES, vdsr
from depthsr.bench.baselines.pipeline import Corpus
from depthsr.bench.cache import cached
from depthsr.bench.scenes import default_scenes
from depthsr.bench.shots import default_shots
from depthsr.bursts import simulate_burst
from depthsr.cli import main
from depthsr.io.images import write_color, write_depth
from depthsr.scenes import generate_scene
from depthsr.sensors import Sensor
from depthsr.sensors.kinds import KINDS

TINY = replace(
    study.REDUCED,
    corpus=Corpus("point", scenes=3, patches=3000, atoms=32),
    patch_sizes=(5, 9),
    strides=(2, 3),
    patches=4000,
    frames=6,
    rounds=(0, 2),
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    scene = generate_scene(np.random.default_rng(7), (96, 128))
    write_depth(folder / "scenes" / "a_$b^$_[c]_depth.npy", scene.depth)
    write_color(folder / "scenes" / "a_$b^$_[c]_color.png", scene.color)
    write_depth(folder / "bare" / "venus.png", scene.depth, depth_scale=1000)
    burst = simulate_burst(scene.depth, scene.color, (24, 32), np.random.default_rng(0), frames=4)
    for index, (depth, color) in enumerate(zip(*burst, strict=True)):
        write_depth(folder / "burst" / "depth" / f"{index}.png", depth, depth_scale=1000)
        write_color(folder / "burst" / "color" / f"{index}.png", color)
    (folder / "own_methods.py").write_text(
        "import numpy as np\n"
        "def blocks(depth, scale): return np.kron(depth, np.ones((scale, scale)))\n"
        "def guided(depth, scale, guide): return guide[..., 0] + 1\n"
        "def lazy(depth, scale): return depth\n"
    )
    return folder


@pytest.fixture
def bench(home, monkeypatch, tmp_path):
    """Run the command in `home` with a tiny plan. Gives its exit code."""
    monkeypatch.chdir(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(study, "REDUCED", TINY)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["bench", "--cache", "cache", "-o", str(tmp_path), *arguments])
        return stop.value.code

    return run


def tables(folder, part):
    return json.loads((folder / f"{part}.json").read_text())["tables"]


def test_zhous_tables_hold_every_method_and_the_second_run_trains_nothing(bench, tmp_path, monkeypatch):
    assert bench("scenes", "--only=zhou", "--method=own_methods:blocks") == 0
    first = tables(tmp_path, "zhou")["Table 1: RMSE"]
    assert set(first) > {*BASELINES, "edge-guided", vdsr.NAME}
    assert first["own_methods:blocks"] == first["nearest"]
    assert first["A+"]["mean"] < first["bicubic"]["mean"] < first["nearest"]["mean"]
    assert r"| a\_\$b^\$\_\[c\] |" in (tmp_path / "zhou.md").read_text()
    assert (tmp_path / "zhou-crops.png").exists()

    monkeypatch.delattr(Corpus, "truths")
    assert bench("scenes", "--only=zhou", "--method=own_methods:blocks") == 0
    assert tables(tmp_path, "zhou")["Table 1: RMSE"] == first


def test_the_studies(bench, tmp_path):
    assert bench("scenes", "--only=zhou-studies") == 0
    found = tables(tmp_path, "zhou-studies")
    stages = found["Each stage turned off"]
    assert stages["all stages"]["PE / bicubic's"] < 0.7 * stages["no edges"]["PE / bicubic's"]
    assert found["Figure 4: stride"]["2"]["RMSE / bicubic's"] == stages["all stages"]["RMSE / bicubic's"]
    assert len({row["RMSE / bicubic's"] for row in found["The paper's future work"].values()}) > 2


@pytest.mark.parametrize("crop", [None, (64, 64)])
def test_ghesus_table_and_meshes(bench, tmp_path, monkeypatch, crop):
    monkeypatch.setattr(study, "REDUCED", replace(TINY, crop=crop))
    assert bench("scenes", "--only=ghesu", "--recording=burst", "--camera=30,30,15.5,11.5", "--depth-scale=1000") == 0
    for kind in "Range", "Colour":
        psnr = tables(tmp_path, "ghesu")[f"{kind}: PSNR"]
        assert psnr["as published"]["mean"] > psnr["input"]["mean"]
    assert len(trimesh.load(tmp_path / "ghesu-map-l1.ply").faces) > 1000


def test_todays_protocol_gives_a_method_the_guide_if_it_takes_one(bench, tmp_path):
    assert bench("scenes", "--only=today", "--method=own_methods:guided") == 0
    errors = tables(tmp_path, "today")["MAE"]
    assert errors["bicubic"]["noisy x16"] > errors["bicubic"]["noisy x4"]
    assert len(set(errors["own_methods:guided"].values())) == 1


def test_a_report_that_was_edited_is_not_replaced(bench, tmp_path, capsys):
    assert bench("bare", "--only=ghesu") == bench("bare", "--only=ghesu") == 0
    (tmp_path / "ghesu.md").write_text("my notes")
    assert bench("bare", "--only=ghesu") == 1 and "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "ghesu.md").read_text() == "my notes"
    assert bench("bare", "--only=ghesu", "--overwrite") == 0


def test_scenes_without_colour(bench, tmp_path):
    assert bench("bare", "--only=ghesu", "--only=zhou") == 0
    assert "no colour" in (tmp_path / "ghesu.md").read_text()
    assert tables(tmp_path, "zhou")["Table 1: RMSE"]["bicubic"]["venus"] > 0


def test_cameras_on_a_users_own_frames(bench, tmp_path):
    scene, rng = generate_scene(np.random.default_rng(0), (96, 128)), np.random.default_rng(0)
    write_depth(tmp_path / "own" / "a_truth.npy", scene.depth)
    write_depth(tmp_path / "own" / "a_depth.npy", Sensor(noise=0.02, missing=0.1).capture(scene.depth, (48, 64), rng))
    write_color(tmp_path / "own" / "a_color.png", scene.color)
    assert bench(str(tmp_path / "own"), "--camera=100,100,63.5,47.5") == 0
    rows, text = tables(tmp_path, "cameras")["Your frames"], (tmp_path / "cameras.md").read_text()
    assert all(rows["depthsr learned"][key] < rows["bilinear"][key] for key in list(rows["bilinear"])[:4])
    assert "librealsense" in rows or "pip install pyrealsense2" in text
    assert (tmp_path / "cameras-error-against-time.png").exists()


def test_cameras_by_default_has_real_stereo_and_every_sensor():
    cases = default_shots(1)
    assert set(cases) == {"real stereo x1", "real stereo x2", *KINDS}
    depth, _, truth, _ = cases["real stereo x1"][0]
    assert np.nanmedian(np.abs(depth / truth - 1)) < 0.01 and 0.02 < np.isnan(depth).mean() < 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only=tables"], "choose from cameras"),
        (["absent"], "check the path"),
        (["burst"], "at least 64x64"),
        (["bare", "--recording=bare"], "no burst"),
        (["bare", "--method=own_methods:absent"], "package.module:function"),
        (["bare", "--method=own_methods"], "package.module:function"),
        (["bare", "--method=own_methods:lazy"], "return (96, 128)"),
        (["bare", "--method=own_methods:guided"], "failed with TypeError"),
    ],
)
def test_bad_input_is_named_before_any_work(bench, tmp_path, capsys, arguments, message):
    assert bench(*arguments) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_default_scenes_span_the_8_bit_range():
    for scene in default_scenes():
        assert (np.nanmin(scene.truth), np.nanmax(scene.truth)) == pytest.approx((10, 255))
        assert scene.color.shape == (*scene.truth.shape, 3)


def test_a_damaged_cache_entry_is_built_again(tmp_path):
    (tmp_path / "entry.npz").write_bytes(b"PK\x03\x04 cut short")
    assert cached(tmp_path / "entry.npz", lambda: {"n": np.array(1)}) == {"n": 1}
    assert cached(tmp_path / "entry.npz", lambda: {"n": np.array(2)}) == {"n": 1}
