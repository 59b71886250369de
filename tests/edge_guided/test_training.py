import numpy as np
import pytest

from depthsr import EdgeGuided, evaluate, upsample, write_depth
from depthsr.cli import main
from depthsr.edge_guided import Training
from depthsr.edge_guided.dictionary import SHIPPED, load_dictionary
from depthsr.edge_guided.training import train_dictionary
from depthsr.scenes import generate_scene

SMALL = Training(atoms=64, patches=3000, rounds=3)


def train(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["train", "dictionary", "--scale=4", "--atoms=64", "--patches=4000", "--rounds=3", *map(str, arguments)])
    return stop.value.code


def test_a_folder_with_holes_gives_a_dictionary_that_helps(tmp_path):
    *examples, truth = (generate_scene(np.random.default_rng(n), (200, 200)).depth for n in range(4))
    for index, depth in enumerate(examples):
        depth[50:70, 50:90] = 0
        write_depth(tmp_path / "maps" / f"{index}.png", depth, depth_scale=1000)
    assert train(tmp_path / "maps", "-o", tmp_path / "own.npz") == 0
    own, none = (
        evaluate(upsample(truth[2::4, 2::4], 4, method=method), truth).rmse
        for method in (EdgeGuided(dictionary=tmp_path / "own.npz"), EdgeGuided(recover=False))
    )
    assert own < none


def test_the_seed_decides_the_file(tmp_path):
    def atoms(seed):
        assert train("-o", tmp_path / "pair.npz", "--seed", seed) == 0
        return load_dictionary(tmp_path / "pair.npz")[4].fine

    first = atoms(1)
    assert not np.array_equal(first, atoms(2))
    np.testing.assert_array_equal(first, atoms(1))


def test_the_command_refuses_before_it_trains(tmp_path, capsys):
    write_depth(tmp_path / "a.npz", np.ones((4, 4)))
    for arguments, message in [
        ((tmp_path / "absent",), "no folder of depth maps"),
        (("-o", tmp_path / "pair.png"), ".npz"),
        ((tmp_path, "-o", tmp_path / "a.npz"), "is an input"),
        (("--scale=9", "-o", tmp_path / "b.npz"), "choose from"),
    ]:
        assert train(*arguments) == 1
        assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


@pytest.mark.parametrize("depth", [np.ones((60, 60)), np.eye(3) + 1, np.zeros((60, 60))])
def test_depth_without_edges_is_refused(depth):
    with pytest.raises(ValueError, match="too few edges"):
        train_dictionary([depth], SMALL)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "version 2"),
        ({"fine_4": np.zeros((3, 81))}, "do not fit"),
        ({"fine_4": np.full((512, 81), np.nan)}, "not finite"),
        ({"fine_4": np.array([print], object)}, "pickle"),
        ({"sparsity_4": 10**6}, "sparsity"),
        ({"scales": [7]}, "no edge dictionary"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    with np.load(SHIPPED) as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **change})
    with pytest.raises(ValueError, match=message):
        load_dictionary(tmp_path / "bad.npz")


def test_a_cut_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:5000])
    with pytest.raises(ValueError, match="depthsr train dictionary"):
        load_dictionary(tmp_path / "cut.npz")
