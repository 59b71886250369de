import struct
import zipfile
import zlib

import cv2
import numpy as np
import OpenEXR
import pytest
import scipy.io
import tifffile
from PIL import Image
from recorded import color_of, depth_of, encoded, save, snapshot

from depthsr import read_color, read_depth, write_color, write_depth
from depthsr.io.images import WRITABLE_SUFFIXES, read_confidence

DEPTH = np.random.default_rng(0).integers(0, 65535, (7, 9)).astype(np.uint16)


@pytest.mark.parametrize("suffix", [*WRITABLE_SUFFIXES, ".PNG", ".NPY"])
@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i2", "i4", "f2", "f4", "f8"])
def test_values_and_holes_survive_every_format(tmp_path, suffix, dtype):
    depth = (DEPTH % 250).astype(dtype)
    depth[2, 3] = np.nan if depth.dtype.kind == "f" else 0
    write_depth(tmp_path / f"d{suffix}", depth[::-1], depth_scale=1 if suffix.lower() in (".png", ".pgm") else None)
    stored = read_depth(tmp_path / f"d{suffix}")
    assert np.array_equal(np.nan_to_num(stored), np.nan_to_num(depth[::-1]))
    assert suffix not in (".npy", ".npz", ".tif") or stored.dtype == depth.dtype.newbyteorder("=")
    assert [file.name for file in tmp_path.iterdir()] == [f"d{suffix}"]


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".tif", ".pfm"])
def test_files_agree_with_opencv(tmp_path, suffix):
    depth, path = DEPTH.astype(np.float32) / 7 if suffix == ".pfm" else DEPTH, tmp_path / f"d{suffix}"
    write_depth(path, depth)
    assert np.array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), depth)
    cv2.imwrite(str(path), depth)
    assert np.array_equal(read_depth(path), depth) and read_depth(path).dtype == depth.dtype


def test_metres_go_to_png_only_with_a_scale(tmp_path):
    metres = np.array([[1.2344, np.nan, 0.0001, np.inf]])
    with pytest.raises(ValueError, match="depth_scale=1000"):
        write_depth(tmp_path / "d.png", metres)
    write_depth(tmp_path / "d.png", metres, depth_scale=1000)
    assert read_depth(tmp_path / "d.png").tolist() == [[1234, 0, 1, 0]]


@pytest.mark.parametrize("value", [70.0, 65.535, -1.0, np.int32(70_000), np.float16(70)])
def test_a_value_out_of_range_never_wraps(tmp_path, value):
    with pytest.raises(ValueError, match="can hold 1 to 65534"):
        write_depth(tmp_path / "d.png", np.full((2, 2), value), depth_scale=1000)
    assert not any(tmp_path.iterdir())


def test_a_coloured_preview_is_refused(tmp_path):
    with pytest.raises(ValueError, match="16-bit PNG or as raw"):
        read_depth(save(tmp_path / "d.png", cv2.applyColorMap(DEPTH.astype(np.uint8), cv2.COLORMAP_JET)))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_equal_channels_are_grey_with_all_their_bits(tmp_path, suffix, channels, dtype):
    cv2.imwrite(str(tmp_path / f"d{suffix}"), np.dstack([DEPTH.astype(dtype)] * channels))
    assert np.array_equal(read_depth(tmp_path / f"d{suffix}"), DEPTH.astype(dtype))


def png(width, height, color_type, rows):
    chunks = {b"IHDR": struct.pack(">IIBBBBB", width, height, 16, color_type, 0, 0, 0), b"IDAT": zlib.compress(rows)}
    packed = (struct.pack(">I", len(c)) + k + c + struct.pack(">I", zlib.crc32(k + c)) for k, c in chunks.items())
    return b"\x89PNG\r\n\x1a\n" + b"".join(packed) + b"\0\0\0\0IEND\xaeB`\x82"


def test_16_bit_grey_with_alpha(tmp_path):
    rows = np.dstack([DEPTH, np.full_like(DEPTH, 65535)]).astype(">u2")
    path = save(tmp_path / "d.png", png(9, 7, 4, b"".join(b"\0" + row.tobytes() for row in rows)))
    assert np.array_equal(read_depth(path), DEPTH)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.pgm", b"P5\n# Kinect\n2 1\n10000\n" + struct.pack(">HH", 1234, 9999), [[1234, 9999]]),
        ("b.pgm", b"P5 2 1 100\n\x07\x63", [[7, 99]]),
        ("c.pgm", b"P2\n2 1\n4095\n1234 7\n", [[1234, 7]]),
        ("d.pfm", b"Pf\n1 2\n-0.003922\n" + struct.pack("<ff", 1.5, 2.5), [[2.5], [1.5]]),
        ("e.pfm", b"Pf\n1 2\n1.0\n" + struct.pack(">ff", 1.5, 2.5), [[2.5], [1.5]]),
        ("f.geometric.bin", b"3&1&1&" + struct.pack("<fff", 1.5, -1, 2.5), [[1.5, 0, 2.5]]),
    ],
)
def test_values_are_not_rescaled(tmp_path, name, content, expected):
    assert read_depth(save(tmp_path / name, content)).tolist() == expected


@pytest.mark.parametrize("shape", [(1, 7, 9), (7, 9, 1), (1, 1, 7, 9), (1, 7, 9, 1)])
def test_a_batch_of_one_is_one_map(tmp_path, shape):
    np.save(tmp_path / "d.npy", DEPTH.reshape(shape))
    assert np.array_equal(read_depth(tmp_path / "d.npy"), DEPTH)


@pytest.mark.parametrize("name", ["d.npz", "d.mat"])
def test_several_arrays_are_listed_and_one_is_chosen(tmp_path, name):
    def write(**arrays):
        np.savez(tmp_path / name, **arrays) if name == "d.npz" else scipy.io.savemat(tmp_path / name, arrays)

    write(K=np.eye(3), photo=color_of(0), raw=DEPTH)
    assert np.array_equal(read_depth(tmp_path / name), DEPTH)
    write(raw=DEPTH, filled=DEPTH + 1)
    with pytest.raises(ValueError, match="raw, filled; choose with key="):
        read_depth(tmp_path / name)
    assert np.array_equal(read_depth(tmp_path / name, key="filled"), DEPTH + 1)


def test_exr_channels(tmp_path):
    metres, path = (DEPTH / 1000).astype(np.float32), tmp_path / "d.exr"
    OpenEXR.File({}, dict.fromkeys("RGB", metres.astype(np.float16))).write(str(path))
    assert np.array_equal(read_depth(path), metres.astype(np.float16))
    sky = np.where(DEPTH > 30_000, np.float32(1e10), metres)
    OpenEXR.File({}, {"ViewLayer.Combined.R": metres * 2, "ViewLayer.Depth.Z": sky}).write(str(path))
    assert np.array_equal(read_depth(path), np.where(DEPTH > 30_000, np.inf, metres))
    assert np.array_equal(read_depth(path, key="ViewLayer.Combined.R"), metres * 2)


def test_a_snapshot_is_read_from_its_raw_file(tmp_path):
    raw = snapshot(tmp_path)
    assert np.array_equal(read_depth(raw), depth_of(0))
    (tmp_path / "shot_Depth_metadata.csv").unlink()
    with pytest.raises(ValueError, match="shot_Depth_metadata.csv"):
        read_depth(raw)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "d.npy", np.array([[{}, {}]], object))
    with pytest.raises(ValueError, match="plain array"):
        read_depth(tmp_path / "d.npy")


def npy_header(shape):
    text = str({"descr": "<f8", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text


@pytest.mark.filterwarnings("ignore:.*decompression bomb")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", png(100_000, 100_000, 0, b"")),
        ("b.png", png(12_000, 12_000, 0, b"")),
        ("c.pfm", b"Pf\n99999 99999\n-1\n"),
        ("d.npy", npy_header((99_999, 99_999))),
        ("e.npy", npy_header((1, 10_000, 10_000, 60))),
        ("f.bin", b"99999&99999&1&"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_past_the_limit_is_refused(tmp_path, name, content):
    with pytest.raises(ValueError, match="past the limit"):
        read_depth(save(tmp_path / name, content))


def test_archives_and_stacks_are_checked_before_they_are_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "d.npz", "w") as archive:
        archive.writestr("depth.npy", npy_header((99_999, 99_999)))
    with pytest.raises(ValueError, match="past the limit"):
        read_depth(tmp_path / "d.npz")
    tifffile.imwrite(tmp_path / "d.tif", np.stack([DEPTH] * 5))
    with pytest.raises(ValueError, match="5 frames"):
        read_depth(tmp_path / "d.tif")


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
def test_a_cut_or_absent_file_is_named(tmp_path, suffix):
    path = tmp_path / f"frame{suffix}"
    with pytest.raises(FileNotFoundError, match="frame"):
        read_depth(path)
    write_depth(path, np.tile(DEPTH, (3, 3)) + np.arange(27, dtype=np.uint16))
    whole = path.read_bytes()
    for size in (0, len(whole) // 2):
        with pytest.raises(ValueError, match=f"frame{suffix}"):
            read_depth(save(path, whole[:size]))


@pytest.mark.parametrize(("orientation", "turns"), [(6, 3), (3, 2), (8, 1)])
def test_a_tagged_photo_stays_aligned_with_its_depth(tmp_path, orientation, turns):
    depth = depth_of(0, (48, 64))
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(np.where(depth > 1500, 40, 200).astype(np.uint8)).save(tmp_path / "p.jpg", exif=exif)
    assert np.array_equal(read_color(tmp_path / "p.jpg")[..., 0] > 120, depth < 1500)
    for lying in (depth, np.rot90(depth, turns)):
        assert np.array_equal(read_color(tmp_path / "p.jpg", lying)[..., 0] > 120, lying < 1500)


def test_colour_is_rgb_whatever_the_file_is_called(tmp_path):
    write_color(tmp_path / "c.png", color_of(3) / 255)
    assert np.array_equal(read_color(tmp_path / "c.png"), color_of(3))
    assert np.array_equal(read_color(save(tmp_path / "c.jpg", encoded(color_of(3), "PNG"))), color_of(3))
    bands = np.random.default_rng(0).random((7, 9, 6), np.float32)
    write_color(tmp_path / "c.tif", bands)
    assert np.array_equal(read_color(tmp_path / "c.tif"), bands)


@pytest.mark.parametrize(
    ("levels", "expected"), [([0, 1, 2], [0, 0.5, 1]), ([0, 51, 255], [0, 0.2, 1]), ([0, 1], [0, 1])]
)
def test_confidence_runs_from_0_to_1(tmp_path, levels, expected):
    assert np.allclose(read_confidence(save(tmp_path / "c.png", np.uint8([levels]))), expected)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_guide_saved_with_alpha_reads_as_one_without(tmp_path, mode):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)).convert(mode)
    picture.save(tmp_path / "plain.png")
    picture.convert(mode + "A").save(tmp_path / "alpha.png")
    np.testing.assert_array_equal(read_color(tmp_path / "alpha.png"), read_color(tmp_path / "plain.png"))
