import numpy as np
import pytest
import torch

from depthsr import Learned, Sensor, upsample
from depthsr.learned.enlarging import enlarge
from depthsr.learned.models import weights
from depthsr.learned.models.cells import pixel_shuffle, pixel_unshuffle
from depthsr.scenes import generate_scene
from depthsr.torch import Upsampler

both = pytest.mark.parametrize("model", ["learned", "fast"])


def batch(small, large):
    rng = np.random.default_rng(0)
    scenes = [generate_scene(rng, large) for _ in range(2)]
    depths = [Sensor(noise=0.01, missing=0.05).capture(scene.depth, small, rng) for scene in scenes]
    return np.stack(depths), np.stack([scene.color for scene in scenes])


@both
@pytest.mark.parametrize("small", [(30, 45), (12, 18), (90, 135)])
def test_pytorch_and_onnx_runtime_agree(model, small):
    depths, colors = batch(small, (90, 135))
    with torch.no_grad():
        ours = Upsampler(model)(torch.from_numpy(depths)[:, None], torch.from_numpy(colors).permute(0, 3, 1, 2))
    theirs = [upsample(depth, guide=color, method=model) for depth, color in zip(depths, colors, strict=True)]
    assert np.isclose(ours[:, 0], theirs, rtol=0.01, equal_nan=True).mean() > 0.98


@both
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_gpu_path_agrees(model, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    (depth, _), (color, _) = batch((24, 32), (96, 128))
    graph = weights.as_graph(weights.load(Learned(model).path).to(device))
    right = upsample(depth, guide=color, method=model, fill_holes=True)
    assert np.abs(enlarge(graph, depth, (96, 128), color)[0] - right).mean() < 1e-3


@both
def test_gradients_reach_the_depth_and_the_weights(model):
    depth = torch.from_numpy(batch((12, 16), (48, 64))[0])[:, None].requires_grad_()
    upsampler = Upsampler(model)
    result = upsampler(depth, scale=4, fill_holes=True).mean()
    result.backward()
    assert depth.grad.isfinite().all() and not depth.grad[depth.isnan()].any()
    # Scaling every reading scales the result.
    assert (depth.grad * depth.nan_to_num()).sum().item() == pytest.approx(result.item(), rel=0.01)
    assert upsampler.network.stem.weight.grad.isfinite().all() and upsampler.network.stem.weight.grad.any()


def test_wide_holes_are_filled_alike():
    depths, _ = batch((60, 80), (120, 160))
    depths[:, 10:50, 20:70] = np.nan
    with torch.no_grad():
        ours = Upsampler("fast")(torch.from_numpy(depths)[:, None], scale=2, fill_holes=True)[:, 0].numpy()
    assert np.abs(ours - [upsample(depth, 2, method="fast", fill_holes=True) for depth in depths]).mean() < 1e-3


def test_a_tiny_map_and_bad_batches():
    upsampler = Upsampler("fast")
    torch.testing.assert_close(upsampler(torch.full((1, 1, 1, 2), 3.0), scale=2), torch.full((1, 1, 2, 4), 3.0))
    with pytest.raises(ValueError, match="batch, 1, height, width"):
        upsampler(torch.ones(4, 4), scale=2)
    pair = upsampler(torch.tensor([1.0, 0]).reshape(2, 1, 1, 1), scale=2, fill_holes=True)
    assert pair[0].isfinite().all() and pair[1].isnan().all()


def test_cells_are_the_inverse_of_pixel_shuffle():
    images = torch.arange(2 * 8 * 12 * 3.0).reshape(2, 8, 12, 3)
    assert torch.equal(torch.pixel_shuffle(pixel_unshuffle(images), 4), images.permute(0, 3, 1, 2))


def test_it_passes_torch_export_for_any_size():
    upsampler, sizes = Upsampler("fast"), {2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO}
    first, second = ((torch.rand(2, 1, n, 32) + 1, torch.rand(2, 3, 4 * n, 128)) for n in (24, 40))
    second[0][..., 5:9, 3:8] = 0
    exported = torch.export.export(upsampler, first, dynamic_shapes=(sizes, sizes)).module()
    torch.testing.assert_close(exported(*second), upsampler(*second), equal_nan=True)


def test_pixel_shuffle_is_pytorchs():
    cells = torch.rand(2, 16, 3, 5)
    assert torch.equal(pixel_shuffle(cells), torch.pixel_shuffle(cells, 4))
