import pytest
import torch
import torch.nn.functional as F

from depthsr.learned.models.cells import Resampler, from_cells, to_cells


def test_cells_round_trip():
    images = torch.arange(2 * 8 * 12 * 3.0).reshape(2, 8, 12, 3)
    assert torch.equal(from_cells(to_cells(images)[:, 1]), images[..., 1])


@pytest.mark.parametrize("small", [(16, 32), (4, 8), (7, 13)])
def test_the_resampler_agrees_with_interpolate(small):
    image = torch.rand(2, 1, *small, generator=torch.Generator().manual_seed(0))
    rows, columns = ((torch.arange(new) + 0.5) * old / new - 0.5 for old, new in zip(small, (16, 32), strict=True))
    resample = Resampler(rows, columns, image.shape)
    bilinear = F.interpolate(image, (16, 32), mode="bilinear")[:, 0]
    torch.testing.assert_close(from_cells(resample.bilinear(image)[:, 0]), bilinear)
    torch.testing.assert_close(from_cells(sum(v * w for v, w in resample.corners(image))[:, 0]), bilinear)
    nearest = F.interpolate(image, (16, 32), mode="nearest-exact")[:, 0]
    torch.testing.assert_close(from_cells(resample.nearest(image)[:, 0]), nearest)
