"""Files as other programs save them, and small files that would take much memory."""

import bz2
import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import OpenEXR
import pytest
import scipy.io
import tifffile
from PIL import Image
from recorded import BagWriter, color_of, depth_of, encoded, save

from depthsr import Camera, open_recording, read_camera, read_depth

DEPTH = depth_of(0)
METRES = DEPTH / np.float32(1000)
HOLE = DEPTH == 1000
BOMB = 300 * 2**20


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (DEPTH, {"compression": "zstd"}),
        (METRES, {"compression": "lzw", "predictor": True}),
        (DEPTH[..., None], {}),
        (METRES, {"compression": "deflate", "tile": (16, 16), "byteorder": ">"}),
    ],
)
def test_ordinary_tiffs(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "d.tif", pixels, **options)
    assert np.array_equal(read_depth(tmp_path / "d.tif"), pixels.reshape(DEPTH.shape))


@pytest.mark.parametrize("order", "<>")
def test_three_equal_channels_in_pfm(tmp_path, order):
    header = b"PF\n32 24\n" + (b"-1.0\n" if order == "<" else b"1.0\n")
    path = save(tmp_path / "d.pfm", header + np.dstack([METRES[::-1]] * 3).astype(f"{order}f4").tobytes())
    assert np.array_equal(read_depth(path), METRES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["1.5,2,\n3,,\n", "1,5;2\r\n3;\r\n", "# metres\n1.5 2\n3 nan\n", ",0,1\n0,1.5,2\n1,3,\n", '"1,5"\t2\r3\t\r']
)
def test_a_table_of_numbers(tmp_path, text, encoding):
    path = save(tmp_path / "d.csv", text.encode(encoding))
    assert np.array_equal(read_depth(path), [[1.5, 2], [3, np.nan]], equal_nan=True)
    assert open_recording(tmp_path)[0].name == "d"


@pytest.mark.parametrize(("dtype", "code"), [("i2", "-32768"), ("u2", "9999"), ("f4", "-3.4028234663852886e+38")])
def test_geotiffs_no_data_is_missing(tmp_path, dtype, code):
    tifffile.imwrite(
        tmp_path / "d.tif", np.where(HOLE, float(code), DEPTH).astype(dtype), extratags=[(42113, "s", 0, code)]
    )
    assert np.array_equal(np.nan_to_num(read_depth(tmp_path / "d.tif")), DEPTH * ~HOLE)


@pytest.mark.parametrize("channels", [1, 3])
def test_transparent_pixels_are_missing(tmp_path, channels):
    path = save(tmp_path / "d.png", np.dstack([np.full(DEPTH.shape, 7)] * channels + [255 * ~HOLE]).astype(np.uint8))
    assert np.array_equal(read_depth(path), 7 * ~HOLE)


def test_blenders_sky_in_half_floats_is_missing(tmp_path):
    OpenEXR.File({}, {"Z": np.where(HOLE, 65504, METRES).astype(np.float16)}).write(str(tmp_path / "d.exr"))
    assert np.array_equal(np.isfinite(read_depth(tmp_path / "d.exr")), ~HOLE)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mkv", b"\x1aE\xdf\xa3", "azure_kinect_mkv_reader"),
        ("a.svo2", b"x", "svo_export"),
        ("a.sens", b"x", "SensReader"),
        ("a.h5", b"\x89HDF\r\n", "h5py"),
        ("a.dat", b"\x89HDF\r\n", "h5py"),
        ("a.HEIC", b"\0\0\0\x18ftypheic", "HEIC"),
        ("a.png", encoded(color_of(1), "PNG"), "packed into RGB"),
    ],
)
def test_a_format_that_we_lack_is_named_with_the_way_round(tmp_path, name, content, message):
    path = save(tmp_path / name, content)
    for source in [path] if name == "a.dat" else [path, tmp_path]:
        with pytest.raises(ValueError, match=message) as error:
            _ = open_recording(source)[0].depth
        assert "whole" not in str(error.value)


@pytest.mark.parametrize("description", ["16UC1; jpeg compressed", "16UC1; jpeg compressed mono8"])
def test_depth_as_jpeg_in_a_bag_is_refused(tmp_path, description):
    with BagWriter(tmp_path, "ros1") as bag:
        bag.compressed("/depth/image/compressed", 5, description, encoded(DEPTH.astype(np.uint8), "JPEG"))
    with pytest.raises(ValueError, match="8 bits"):
        open_recording(bag.path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "fx,cx,fy,cy\r\n30,15.5,31,11.5\r\n",
        '"cy";"cx";"fy";"fx"\r\n11,5;15,5;31;30\r\n',
        "# fx cx fy cy\n30 15.5 31 11.5",
        "fx = 30\ncx = 15.5\nfy = 31\ncy = 11.5",
        "cx,15.5\ncy,11.5\nfx,30\nfy,31",
    ],
)
def test_a_cameras_numbers_are_read_by_their_names(tmp_path, text, encoding):
    assert read_camera(save(tmp_path / "c.csv", text.encode(encoding)), (24, 32)) == Camera(30, 31, 15.5, 11.5, 32, 24)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize("key", ["dist_coeffs", "distortion_coefficients", "distCoeffs", "D"])
def test_opencvs_files_give_their_lens_or_a_refusal(tmp_path, suffix, key):
    import cv2

    camera, path = Camera(30, 31, 15.5, 11.5, 32, 24, (0.1, -0.2, 0.01, 0.02)), tmp_path / f"c.{suffix}"
    for is_fisheye in 0, 1:
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        for name, value in {
            "fisheye_model": is_fisheye,
            "camera_matrix": camera.matrix,
            key: np.array([camera.distortion]),
        }.items():
            storage.write(name, value)
        storage.release()
        if not is_fisheye:
            assert read_camera(path, (24, 32)) == camera
    with pytest.raises(ValueError, match="fisheye"):
        read_camera(path, (24, 32))


def deflated(start, wbits=15):
    """`start`, then 300 MB of zeros. After a full flush, deflate's blocks can be repeated."""
    packer = zlib.compressobj(9, wbits=wbits)
    head = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * 300 + packer.flush()


def npz_with_a_huge_header(folder):
    with zipfile.ZipFile(folder / "d.npz", "w") as archive:
        archive.writestr("depth.npy", deflated(b"\x93NUMPY\2\0" + struct.pack("<I", BOMB), -15))
        archive.filelist[0].compress_type, archive.filelist[0].file_size = zipfile.ZIP_DEFLATED, BOMB + 12
    return folder / "d.npz"


def mat_with_a_huge_variable(folder):
    scipy.io.savemat(file := io.BytesIO(), {"depth": np.ones((16, 16))})
    header, variable = file.getvalue()[:128], file.getvalue()[128:]
    packed = deflated(variable.replace(struct.pack("<II", 9, 16 * 16 * 8), struct.pack("<II", 9, BOMB)))
    return save(folder / "d.mat", header + struct.pack("<II", 15, len(packed)) + packed)


def tiff_with_a_huge_strip(folder):
    tifffile.imwrite(folder / "d.tif", iter([deflated(b"")]), shape=(16, 16), dtype="u2", compression="deflate")
    return folder / "d.tif"


def exr_with_unused_parts(folder):
    blank = np.zeros((1024, 1024), np.float32)
    parts = [OpenEXR.Part({}, {f"other{n}" if n else "Z": blank}, f"part{n}") for n in range(25)]
    OpenEXR.File(parts).write(str(folder / "d.exr"))
    return folder / "d.exr"


def bag_with_a_huge_chunk(folder, kind):
    from rosbags import rosbag1, rosbag2
    from rosbags.rosbag2.storage_mcap import zstd

    bag, codec = BagWriter(folder, kind), bz2 if kind == "ros1" else zstd
    if kind == "ros1":
        bag.writer.set_compression(rosbag1.Writer.CompressionFormat.BZ2)
    else:
        bag.writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    with bag:
        owner = bag.writer if kind == "ros1" else bag.writer.storage
        owner.compressor = lambda chunk: codec.compress(chunk) + codec.compress(bytes(2**20)) * 300
        bag.image("/depth", 5, DEPTH, "16UC1")
    return bag.path


@pytest.mark.parametrize(
    "build",
    [
        npz_with_a_huge_header,
        mat_with_a_huge_variable,
        tiff_with_a_huge_strip,
        exr_with_unused_parts,
        lambda folder: bag_with_a_huge_chunk(folder, "ros1"),
        lambda folder: bag_with_a_huge_chunk(folder, "mcap"),
    ],
)
def test_a_small_file_is_refused_before_it_takes_much_memory(tmp_path, build):
    path = build(tmp_path)
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 2**20
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{path.name}|chunk"):
            _ = open_recording(path)[0].depth
        assert tracemalloc.get_traced_memory()[1] < 120 * 2**20
    finally:
        tracemalloc.stop()


def test_an_animation_is_not_read_as_its_first_frame(tmp_path):
    first, second = (Image.fromarray(np.full((4, 4), n, np.uint8)) for n in (1, 2))
    first.save(tmp_path / "d.png", save_all=True, append_images=[second])
    with pytest.raises(ValueError, match="several frames"):
        read_depth(tmp_path / "d.png")
