"""No-data codes, hot pixels, padding and stretching, in every entry point."""

import numpy as np
import pytest

from depthsr import Camera, Stream, fuse, upsample
from depthsr.core.color import white_level
from depthsr.core.depth import valid_mask
from depthsr.core.grid import unpadded_shape
from depthsr.upsampling import METHODS

ENTRY_POINTS = {
    "upsample": lambda depth, guide, **options: upsample(depth, guide=guide, **options),
    "stream": lambda depth, guide, **options: Stream(**options).push(depth, guide),
    "fuse": lambda depth, guide, **options: fuse([depth] * 2, [guide] * 2, **options).depth,
}
every_entry_point = pytest.mark.parametrize("enlarge", ENTRY_POINTS.values(), ids=ENTRY_POINTS)


def box(shape, inside, outside, dtype):
    """A box over the middle half of each side."""
    y, x = ((np.arange(count) + 0.5) / count - 0.5 for count in shape)
    return np.where(np.maximum(np.abs(y)[:, None], np.abs(x)) < 0.25, inside, outside).astype(dtype)


@every_entry_point
@pytest.mark.parametrize(("code", "dtype"), [(-1, np.float32), (-16, np.int16), (-9999, np.float64)])
def test_a_no_data_code_is_missing(enlarge, code, dtype):
    photo = box((48, 64), 200, 50, np.uint8)
    coded, plain = (enlarge(box((24, 32), inside, 700, dtype), photo) for inside in (code, 0))
    np.testing.assert_array_equal(coded, plain)


def test_other_negative_values_are_readings():
    varied = np.array([[-5, -5, -5, -3, -1, 1, 3]] * 4, np.float32)
    assert valid_mask(varied).all() and valid_mask(np.full((4, 4), -2.0)).all()
    noisy = np.full((8, 8), 2.0)
    noisy[0, 0] = -0.1
    assert valid_mask(noisy).all()
    noisy[5], noisy[6] = -9999, -np.inf
    assert np.array_equal(valid_mask(noisy), noisy > -1)


@pytest.mark.parametrize("name", ["upsample", "stream"])
@pytest.mark.parametrize(("dtype", "white", "hot"), [(np.uint16, 1023, 65535), (np.float32, 1, 3e4)])
def test_a_hot_pixel_changes_nothing(name, dtype, white, hot):
    depth, photo = box((24, 32), 1000, 3000, np.uint16), box((96, 128), 0.9 * white, 0.2 * white, dtype)
    damaged = photo.copy()
    damaged[0, 0] = damaged[40, 50] = hot
    assert white_level(damaged) == white
    np.testing.assert_array_equal(*(ENTRY_POINTS[name](depth, guide) for guide in (photo, damaged)))


@every_entry_point
def test_padding_is_cut_off(enlarge):
    depth, photo = box((27, 48), 1000, 3000, np.uint16), box((54, 96), 200, 50, np.uint8)
    np.testing.assert_array_equal(enlarge(np.pad(depth, ((0, 1), (0, 0))), photo), enlarge(depth, photo))


@pytest.mark.parametrize(
    ("read", "padded", "photo", "right"),
    [
        ((135, 240), (136, 240), (270, 480), (135, 240)),
        ((135, 240), (136, 240), (720, 1280), (135, 240)),
        ((240, 426), (240, 428), (720, 1280), (240, 426)),
        ((102, 182), (104, 184), (720, 1280), (102, 182)),
        ((477, 637), (480, 640), (960, 1280), (480, 640)),  # a sensor's blind rim, and no padding
        ((136, 240), (136, 240), (270, 480), (136, 240)),
    ],
)
def test_only_padding_is_cut_off(read, padded, photo, right):
    values = np.full(padded, np.nan)
    values[: read[0], : read[1]] = 1
    assert unpadded_shape(values, photo) == right


@every_entry_point
@pytest.mark.parametrize("shape", [(96, 128), (36, 48)])
def test_stretched_depth_covers_the_photo(enlarge, shape):
    depth, photo = box((40, 40), 1000, 3000, np.uint16), box(shape, 200, 50, np.uint8)
    with pytest.raises(ValueError, match="stretch=True"):
        enlarge(depth, photo)
    near = enlarge(depth, photo, stretch=True) < 2000
    rows, columns = (np.flatnonzero(near.mean(axis) > 0.25) for axis in (1, 0))
    sides = [rows[0], rows[-1] + 1, columns[0], columns[-1] + 1]
    np.testing.assert_allclose(sides, np.outer(shape, [0.25, 0.75]).ravel(), atol=max(shape[0] / 40, 1))  # one reading


@pytest.mark.parametrize("method", METHODS)
def test_stretched_disparity_grows_with_the_width(method):
    result = upsample(np.full((40, 40), 10.0), size=(90, 30), stretch=True, disparity=True, method=method)
    np.testing.assert_allclose(result, np.full((90, 30), 7.5), rtol=1e-5)


def test_a_padded_burst_takes_the_camera_of_either_image():
    depth, photo = np.pad(box((27, 48), 1000, 3000, np.uint16), ((0, 1), (0, 0))), box((54, 96), 200, 50, np.uint8)
    cameras = Camera(50, 50, 23.5, 13, 48, 28), Camera(100, 100, 47.5, 26.5, 96, 54)
    np.testing.assert_array_equal(*(fuse([depth] * 2, [photo] * 2, camera=camera).depth for camera in cameras))
