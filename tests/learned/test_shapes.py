"""Simple shapes with known answers, in millimetres, for both networks."""

import cv2
import numpy as np
import pytest

from depthsr import Stream, fuse, upsample

pytestmark = pytest.mark.parametrize("method", ["learned", "fast"])
ROWS, COLUMNS = np.indices((64, 64))
DISC = np.hypot(ROWS - 31, COLUMNS - 33)
OBSTACLES = {
    "pole": COLUMNS == 30,
    "wire": ROWS + 3 == COLUMNS,
    "block": (np.abs(ROWS - 21) < 2) & (np.abs(COLUMNS - 40) < 2),
}


def photo_of(thing):
    grain = np.random.default_rng(1).integers(-3, 4, (*thing.shape, 3))
    return (np.where(thing[..., None], (60, 90, 50), (170, 160, 190)) + grain).astype(np.uint8)


def floor(shape, far=2500, near=1000):
    down, across = ((np.arange(count) + 0.5) / count for count in shape)
    return 1 / (1 / far + (1 / near - 1 / far) * (0.9 * down[:, None] + 0.1 * across))


@pytest.mark.parametrize("obstacle", OBSTACLES)
@pytest.mark.parametrize("noise", [0, 20])
@pytest.mark.parametrize("scale", [1, 4])
def test_thin_obstacles_stay(method, obstacle, noise, scale):
    thing, stream = OBSTACLES[obstacle], Stream(scale, method=method)
    frames = np.where(thing, 1000, 3000) + np.random.default_rng(0).normal(0, noise, (3, 64, 64))
    results = [upsample(frames[0], scale, method=method), [stream.push(frame) for frame in frames][-1]]
    for result in [*results, fuse(frames, scale=scale).depth] if method == "learned" else results:
        nearest = result.reshape(64, scale, 64, scale).min((1, 3))
        assert np.abs(nearest[5:-5, 5:-5][thing[5:-5, 5:-5]] - 1000).max() < 100 + 4 * noise


def test_a_near_thing_takes_no_noise_from_a_far_wall(method):
    noise = np.random.default_rng(0).normal(size=DISC.shape)
    depth = np.where(DISC < 15, 600 + noise, 3500 + 40 * noise)
    error = np.abs(upsample(depth, guide=photo_of(DISC < 15), method=method) - 600)[DISC < 15]
    assert error.max() < (10 if method == "learned" else 25)  # the model card lists this weakness of "fast"


@pytest.mark.parametrize("sky", [100, 1e4, 65504, 1e10])
def test_things_under_a_sky_are_as_they_would_be_under_nothing(method, sky):
    things = np.where(DISC < 10, 1 + COLUMNS / 100, np.where(ROWS > 52, floor((64, 64), 30, 3), np.nan))
    inside = np.kron(cv2.erode(np.uint8(things > 0), np.ones((3, 3))), np.ones((4, 4))) > 0
    under_sky, alone = (upsample(depth, 4, method=method) for depth in (np.nan_to_num(things, nan=sky), things))
    np.testing.assert_allclose(under_sky[inside], alone[inside], rtol=0.015)


def test_soft_relief_stays(method):
    def waves(x):
        return np.broadcast_to(2000 + 50 * np.sin(np.pi * x / 6), (len(x), len(x)))

    result = upsample(waves(np.arange(64)), 4, method=method)
    assert np.abs(result - waves((np.arange(256) + 0.5) / 4 - 0.5))[8:-8, 8:-8].max() < 5


def test_a_shadow_is_filled_with_the_wall_that_the_photo_shows(method):
    box = (np.abs(ROWS - 32) < 12) & (np.abs(COLUMNS - 38) < 10)
    shadow = np.roll(box, -8, 1) & ~box
    result = upsample(np.select([box, shadow], [900.0, 0], 2500), guide=photo_of(box), method=method, fill_holes=True)
    assert np.mean(np.abs(result[shadow] - 2500) < 50) > 0.97


def test_few_zones_give_a_ramp(method):
    depth = floor((8, 8)).round()
    assert (
        np.abs(np.diff(upsample(depth, 60, method=method), axis=0)).max() < 0.15 * np.abs(np.diff(depth, axis=0)).max()
    )


def test_a_floor_has_no_cracks(method):
    def roughness(method):
        result = upsample(floor((48, 64)).round(), 7.5, method=method)[24:-24, 24:-24]
        return np.abs(cv2.Laplacian(result - floor((360, 480))[24:-24, 24:-24], -1)).mean()

    assert roughness(method) <= roughness("bicubic")


def test_terraces_become_a_ramp(method):
    result = upsample(1000.0 + COLUMNS // 4, 4, method=method)[16:-16, 16:-16]
    assert np.abs(np.diff(result)).max() < 0.2  # a ramp rises by 1/16 a pixel, and bilinear by 1/4 at each terrace


def test_missing_pixels_do_not_act_at_a_distance(method):
    depth = floor((200, 120)) + np.random.default_rng(0).normal(0, 3, (200, 120))
    few, more = depth.copy(), depth.copy()
    few[0, :30], more[0, :40] = 0, 0
    np.testing.assert_allclose(*(upsample(each, 4, method=method)[400:] for each in (few, more)), atol=0.01)


def test_hidden_lidar_points_are_removed(method):
    def removed(rows, columns):
        box, rng = (np.abs(rows - 32) < 18) & (np.abs(columns - 32) < 18), np.random.default_rng(0)
        scan = np.where(box, 4000, 12000) + rng.normal(0, 5, box.shape)
        depth = np.where((rows % 5 == 2) & (columns % 2 == 0), scan, 0)
        hidden = box & (rows % 5 == 4) & (columns % 2 == 1) & (columns < 23)
        result = upsample(np.where(hidden, 12000, depth), guide=photo_of(box), method=method, fill_holes=True)
        return np.mean(np.abs(result[hidden] - 4000) < 120)

    # The share depends on how the points fall on the network's cells.
    shares = [removed(ROWS + down, COLUMNS + right) for down, right in np.ndindex(4, 4)]
    assert np.mean(shares) > 0.88 and min(shares) > 0.65


def test_a_small_change_to_the_input_is_a_small_change_to_the_output(method):
    rng = np.random.default_rng(0)
    depth = np.where(DISC < 15, 900, floor((64, 64))) + rng.normal(0, 5, DISC.shape)
    before, after = (upsample(each, 4, method=method) for each in (depth, depth + rng.normal(0, 0.01, DISC.shape)))
    assert np.quantile(np.abs(after - before), 0.999) < 1
