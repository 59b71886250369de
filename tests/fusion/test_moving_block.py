"""A near block crosses a noisy wall, in millimetres."""

import cv2
import numpy as np
import pytest

from depthsr import Stream, fuse

SCALE, WALL_NOISE = 2, 20
pytestmark = [
    pytest.mark.parametrize("speed", [0.5, 1, 2, 5, 12]),
    pytest.mark.parametrize("with_color", [True, False]),
]


def crossing(speed, with_color):
    """Each frame's mask of the block at the output's size, its depth and its photo."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((48 * SCALE, 112 * SCALE))
    lefts = np.round(SCALE * (56 + speed * np.arange(-3, 4)))
    blocks = np.array([(np.abs(rows - 47.5) < 20) & (columns >= left - 16) & (columns < left + 16) for left in lefts])
    seen, wall = blocks[:, 1::SCALE, 1::SCALE], cv2.blur(rng.uniform(40, 140, rows.shape), (3, 3))
    depths = np.where(seen, 1000, 3000) + rng.normal(size=seen.shape) * np.where(seen, 3, WALL_NOISE)
    return blocks, depths.round().astype(np.uint16), list(np.uint8(np.where(blocks, 210, wall))) if with_color else None


def check(result, block):
    """The outline itself may lie a reading to either side."""
    inside, outside = (cv2.erode(np.uint8(side), np.ones((2 * SCALE + 1,) * 2)) > 0 for side in (block, ~block))
    assert np.abs(result[inside] - 1000.0).max() < 30
    assert np.abs(result[outside] - 3000.0).max() < 5 * WALL_NOISE


def test_fuse_has_it_where_the_reference_does(speed, with_color):
    blocks, depths, photos = crossing(speed, with_color)
    check(fuse(depths, photos, SCALE).depth, blocks[3])


def test_a_stream_has_it_where_each_frame_does(speed, with_color):
    (blocks, depths, photos), stream = crossing(speed, with_color), Stream(SCALE)
    for index, block in enumerate(blocks):
        check(stream.push(depths[index], photos and photos[index]), block)


def test_a_pole_that_crosses_stays(speed, with_color):
    columns = np.indices((7, 48, 112))[2] == np.round(56 + speed * np.arange(-3, 4))[:, None, None]
    depths = np.where(columns, 1000, 3000) + np.random.default_rng(0).normal(0, 5, columns.shape)
    photos = list(np.uint8(np.where(columns, 200, 80))) if with_color else None
    assert np.abs(fuse(depths, photos, 1).depth[:, 56] - 1000).max() < 100
