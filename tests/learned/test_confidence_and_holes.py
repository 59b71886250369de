import numpy as np
import pytest

from depthsr import Stream, fuse, upsample


def holed():
    depth = np.full((40, 60), 2000, np.uint16)
    depth[5:8, 5:8], depth[14:30, 30:50] = 0, 0
    return depth


@pytest.mark.parametrize(
    "enlarge",
    [
        lambda depth, **options: upsample(depth, 2, **options),
        lambda depth, **options: upsample(depth, 2, method="nearest", **options),
        lambda depth, **options: Stream(2, **options).push(depth),
        lambda depth, **options: fuse([depth] * 3, scale=2, **options).depth,
    ],
)
def test_max_hole_closes_specks_and_leaves_the_unknown(enlarge):
    result = enlarge(holed(), fill_holes=True, max_hole=6)
    assert (result[:24, :24] == 2000).all() and not result[30:58, 62:98].any()
    assert (enlarge(holed(), fill_holes=True, max_hole=16) == 2000).all()
    with pytest.raises(ValueError, match="max_hole is -1"):
        enlarge(holed(), max_hole=-1)


def test_the_confidence_has_the_results_size_and_is_zero_in_holes():
    for result, sure in (
        upsample(holed(), 2.5, return_confidence=True),
        Stream(2.5, return_confidence=True).push(holed()),
    ):
        assert sure.shape == result.shape and sure.dtype == np.float32 and sure.max() <= 1
        assert not sure[result == 0].any() and sure[result > 0].mean() > 0.8


def test_only_the_networks_have_a_confidence():
    with pytest.raises(ValueError, match='choose "learned" or "fast"'):
        upsample(holed(), 2, method="bicubic", return_confidence=True)
