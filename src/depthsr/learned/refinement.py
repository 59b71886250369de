"""The learned method: a network weighs the solver's estimate, the reference frame alone, and the samples."""

import cv2
import numpy as np

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize_nearest
from depthsr.learned import Learned
from depthsr.learned.burst_inputs import PLANES, predict
from depthsr.learned.enlarging import enlarge
from depthsr.learned.runtime import Graph, load_graph
from depthsr.learned.settling import settle
from depthsr.learned.tiles import run_tiled
from depthsr.learned.voting import vote
from depthsr.motion.views import despeckle, pixel_grid, smooth
from depthsr.photogeometric.priors import guided_filter
from depthsr.photogeometric.reconstruction import POINT_BLUR, Reconstruction

REACH = 0.2  # of the local range of depth: pixels closer than this to a surface are moved onto it
ENOUGH = 0.15  # samples from other frames per small pixel; with fewer, the reference frame alone decides
TILE = 768  # smaller than a single frame's, since this network needs more memory


def refine(reconstruction: Reconstruction, graph: Graph) -> np.ndarray:
    """The final depth, without holes, from a solved reconstruction."""
    unaided = reconstruction.support < ENOUGH
    if unaided.all():
        return enlarge_alone(reconstruction)
    alone, result = _estimates(reconstruction, graph)
    if reconstruction.blur < POINT_BLUR:
        result = despeckle(settle(result, 0.6, least=5 * reconstruction.noise))
        result = vote(reconstruction, result, (alone - reconstruction.level) / reconstruction.unit)
    else:  # blurred samples measure how much each surface covers, so a pixel far from both may be a thin thing
        result = despeckle(settle(result, REACH))
    return np.where(unaided, alone, result * reconstruction.unit + reconstruction.level)


def _estimates(reconstruction: Reconstruction, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The reference frame enlarged alone, and the network's estimate in the solver's unit."""
    guide = reconstruction.coloring.sketch() if reconstruction.coloring else None  # first: it takes the most memory
    alone = enlarge_alone(reconstruction)
    planes, traits = collect(reconstruction, alone, guide)
    result = run_tiled(alone.shape, lambda rows, columns: predict(graph, planes[:, rows, columns], traits), TILE)
    return alone, _bounded(result, planes, reconstruction.blur) * _sign(reconstruction)


def enlarge_alone(reconstruction: Reconstruction, network: str = "learned") -> np.ndarray:
    """What `upsample` makes of the reference frame, less the lone readings that the other frames refute."""
    burst, solver = reconstruction.burst, reconstruction.solver
    own, color = burst.depths[burst.reference], None if burst.colors is None else burst.colors[burst.reference]
    if reconstruction.blur >= POINT_BLUR:  # in a sensor of points, a lone reading may be a thin thing
        fused = cv2.resize(solver.imaging.blur(solver.planes[0]), own.shape[::-1]) * reconstruction.unit
        fused += reconstruction.level
        limit = 4 * reconstruction.alignment.noise(fused)
        aided = resize_nearest(reconstruction.support, own.shape) > 2
        wild = aided & (np.abs(own - fused) > limit) & (np.abs(own - despeckle(fill_nearest(own))) > limit / 2)
        own = np.where(wild, fused, own)
    return enlarge(load_graph(Learned(network).path), own, reconstruction.shape, color, None)


def collect(
    reconstruction: Reconstruction, alone: np.ndarray, guide: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The network's `PLANES`, (count, height, width), and the burst's traits. Depth is in noise levels, near is low."""
    burst, shape, solver = reconstruction.burst, reconstruction.shape, reconstruction.solver
    imaging, trust, samples, solved = solver.imaging, solver.trust, solver.samples[0], solver.planes[0]
    planes = np.zeros((len(PLANES), *shape), np.float32)
    named = dict(zip(PLANES, planes, strict=True))
    own, area = burst.depths[burst.reference], imaging.scales[0] * imaging.scales[1]

    def put(name: str, plane: np.ndarray) -> np.ndarray:
        named[name][:] = plane
        return named[name]

    def mean(values: np.ndarray, sigma: float, count: np.ndarray, otherwise: np.ndarray | float = 0.0) -> np.ndarray:
        return (imaging.pool(trust * values, sigma) * area + 0.1 * otherwise) / (count + 0.1)

    put("solved", solved)
    alone = put("alone", (alone - reconstruction.level) / reconstruction.unit)
    own = put("reference", resize_nearest((fill_nearest(own) - reconstruction.level) / reconstruction.unit, shape))
    close, near = (put(name, imaging.pool(trust, s) * area) for name, s in (("close_count", 0.12), ("near_count", 0.3)))
    put("close_mean", mean(samples, 0.12, close, solved))
    put("near_mean", mean(samples, 0.3, near, solved))
    residuals = solver.residuals()[0]
    put("solved_error", mean(residuals, 0.3, near))
    put("alone_error", mean(samples - imaging.forward(alone), 0.3, near))
    put("reference_error", own - resize_nearest(cv2.resize(imaging.blur(solved), burst.depths.shape[:0:-1]), shape))
    put("scatter", np.sqrt(np.maximum(mean(np.square(residuals), 0.3, near), 0)))
    put("noise", solver.noise)
    x, y = (1 - np.abs((axis + 0.5) / s % 1 - 0.5) for axis, s in zip(pixel_grid(shape), imaging.scales, strict=True))
    put("closeness", x * y * resize_nearest(~np.isnan(burst.depths[burst.reference]), shape))
    sharp_photo = burst.colors is not None and burst.colors[0].shape[1] >= shape[1]
    if guide is not None:
        put("fine_hint", guided_filter(solved, guide, 2) - solved)
        put("broad_hint", guided_filter(solved, guide, 5) - solved)
        bands = [band.mean(0) for band in np.array_split(guide[:3] if len(guide) == 4 else guide, min(len(guide), 3))]
        details = [band - smooth(band, 2.0) for band in bands]
        luma = put("luma", np.mean(details, 0))
        put("red", details[0] - luma)
        put("blue", details[-1] - luma)
    planes[: PLANES.index("scatter")] *= _sign(reconstruction)
    hidden = float(1 - np.minimum(reconstruction.alignment.visible, 1).mean())
    traits = [
        4 * reconstruction.blur - 1,
        np.log2(area) / 2 - 2,
        burst.colors is not None,
        sharp_photo,
        3 * hidden**0.5,
    ]
    return planes, np.array(traits, np.float32)


def _bounded(result: np.ndarray, planes: np.ndarray, blur: float) -> np.ndarray:
    """Keep the network to the surfaces that the solver or the reference frame shows close by."""
    solved, alone = (planes[PLANES.index(name)] for name in ("solved", "alone"))
    around = np.ones((9, 9), np.uint8)
    low, high = cv2.erode(np.minimum(solved, alone), around), cv2.dilate(np.maximum(solved, alone), around)
    slack = 0.5 + 3 * blur * (high - low)  # blur hides part of a thin thing's height
    return result.clip(low - slack, high + slack)


def _sign(reconstruction: Reconstruction) -> int:
    return -1 if reconstruction.burst.disparity else 1
