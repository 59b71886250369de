"""The learned method: a network weighs the solver's estimate, the reference frame alone, and the samples."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from depthsr.core.depth import fill_nearest
from depthsr.core.grid import resize_nearest
from depthsr.learned import Learned
from depthsr.learned.burst_inputs import BURST_INPUTS, DEPTHS, DIFFERENCES, FORMAT_1_PLANES, PLANES
from depthsr.learned.enlarging import enlarge, lost_in
from depthsr.learned.resampling import EXTREME
from depthsr.learned.runtime import load_graph
from depthsr.learned.tiles import ALIGNMENT, run_tiled
from depthsr.learned.weights_file import FORMAT_VERSION, Graph
from depthsr.motion.views import pixel_grid, smooth
from depthsr.photogeometric.imaging import Imaging
from depthsr.photogeometric.priors import guided_filter
from depthsr.photogeometric.reconstruction import Reconstruction

ENOUGH = 0.15  # samples from other frames per small pixel; with fewer, the reference frame alone decides
TILE = 768  # smaller than a single frame's, since this network needs more memory
CLOSE, NEAR = 0.12, 0.3  # small pixels, over which samples are pooled
LONG = 5  # like readings in a row are no accident, even if the thing had moved on by the next frame
SAME_THING = 0.1  # of the depth
FEW = 0.1  # samples: what a fallback counts for in their mean


def refine(reconstruction: Reconstruction, graph: Graph) -> np.ndarray:
    """The final depth, without holes, from a solved reconstruction."""
    alone, unaided = enlarge_alone(reconstruction), reconstruction.support < ENOUGH
    if unaided.all():
        return alone
    planes, descriptor = collect(reconstruction, alone)
    planes = planes if graph.version == FORMAT_VERSION else planes[: len(FORMAT_1_PLANES)]

    def run(rows: slice, columns: slice) -> list[np.ndarray]:
        part = planes[None, :, rows, columns]
        part = np.pad(part, ((0, 0), (0, 0), *((0, -length % ALIGNMENT) for length in part.shape[2:])), "edge")
        return [graph.run(dict(zip(BURST_INPUTS, (part, descriptor[None]), strict=True)))[0].reshape(part.shape[2:])]

    (result,) = run_tiled(alone.shape, run, TILE)
    result = result * (_sign(reconstruction) * reconstruction.unit) + reconstruction.level
    result = _bounded(result, alone, reconstruction)
    return np.where(unaided | _lost_obstacles(result, reconstruction), alone, result)


def enlarge_alone(reconstruction: Reconstruction, network: str = "learned") -> np.ndarray:
    """What `upsample` makes of the reference frame."""
    burst, graph = reconstruction.burst, load_graph(Learned(network).path)
    own, color = burst.depths[burst.reference], None if burst.colors is None else burst.colors[burst.reference]
    return enlarge(graph, own, reconstruction.shape, color, disparity=burst.disparity)[0]


def collect(reconstruction: Reconstruction, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The network's `PLANES`, (count, height, width), and its descriptor. Depth is in noise levels, and near is low."""
    guide = reconstruction.coloring.sketch() if reconstruction.coloring else None  # first: it takes the most memory
    burst, shape, solver = reconstruction.burst, reconstruction.shape, reconstruction.solver
    imaging, trust, samples, solved = solver.imaging, solver.trust, solver.samples[0], solver.planes[0]
    planes = np.zeros((len(PLANES), *shape), np.float32)
    named = dict(zip(PLANES, planes, strict=True))
    own, area = burst.depths[burst.reference], imaging.scales[0] * imaging.scales[1]

    def put(name: str, plane: np.ndarray) -> np.ndarray:
        named[name][:] = plane
        return named[name]

    def mean(values: np.ndarray, sigma: float, count: np.ndarray, otherwise: np.ndarray | float = 0.0) -> np.ndarray:
        return (imaging.pool(trust * values, sigma) * area + FEW * otherwise) / (count + FEW)

    put("solved", solved)
    # In the reference's holes, one frame's guess would only distract from what the other frames saw.
    borrowed = resize_nearest(np.isnan(own), shape) & (reconstruction.support >= ENOUGH)
    alone, own = (
        put(name, np.where(borrowed, solved, (depth - reconstruction.level) / reconstruction.unit))
        for name, depth in (("alone", alone), ("reference", resize_nearest(fill_nearest(own), shape)))
    )
    close, near = (
        put(name, imaging.pool(trust, s) * area) for name, s in (("close_count", CLOSE), ("near_count", NEAR))
    )
    put("close_mean", mean(samples, CLOSE, close, solved))
    put("near_mean", mean(samples, NEAR, near, solved))
    residuals = solver.residuals()[0]
    put("solved_error", mean(residuals, NEAR, near))
    put("alone_error", mean(samples - imaging.forward(alone), NEAR, near))
    put("reference_error", own - resize_nearest(cv2.resize(imaging.blur(solved), burst.depths.shape[:0:-1]), shape))
    put("scatter", np.sqrt(np.maximum(mean(np.square(residuals), NEAR, near), 0)))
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
    # Visibility distrusts every sample beside a step, but those are the ones that tell where the step is.
    agreement, moved = reconstruction.alignment.agreement, reconstruction.alignment.depths
    everyone = Imaging(reconstruction.alignment.positions, agreement > 0, shape, 0)
    weights, values = everyone.pick(agreement), (everyone.pick(moved) - reconstruction.level) / reconstruction.unit
    count = put("edge_count", everyone.pool(weights, NEAR) * area)
    put("edge_mean", (everyone.pool(weights * values, NEAR) * area + FEW * solved) / (count + FEW))
    for name in (*DEPTHS, *DIFFERENCES, "edge_mean"):
        named[name] *= _sign(reconstruction)
    hidden = float(1 - np.minimum(reconstruction.alignment.visible, 1).mean())
    sensor = [4 * reconstruction.blur - 1, np.log2(area) / 2 - 2, burst.colors is not None, sharp_photo]
    return planes, np.array([*sensor, 3 * hidden**0.5], np.float32)


def _bounded(result: np.ndarray, alone: np.ndarray, reconstruction: Reconstruction) -> np.ndarray:
    """Other frames may refine what the reference's readings show close by, but only in a hole may they add to it."""
    own, around = reconstruction.burst.depths[reconstruction.burst.reference], np.ones((3, 3), np.uint8)
    whole, unknown = fill_nearest(own), cv2.dilate(np.isnan(own).view(np.uint8), around) > 0
    low, high = cv2.erode(whole, around), cv2.dilate(whole, around)
    # Blur hides part of a thin thing's height, and quantisation half of a step.
    slack = 3 * reconstruction.blur * (high - low) + 0.5 * reconstruction.alignment.noise(whole)
    seen = reconstruction.burst.depths, reconstruction.alignment.depths
    least, most = (
        np.float32(extreme.reduce([extreme.reduce(each, None) for each in seen])) for extreme in (np.fmin, np.fmax)
    )
    low, high = (
        np.where(unknown, least, np.maximum(low - slack, least)),
        np.where(unknown, most, np.minimum(high + slack, most)),
    )
    low, high = (resize_nearest(bound, reconstruction.shape) for bound in (low, high))
    return result.clip(np.minimum(low, alone), np.maximum(high, alone))


def _lost_obstacles(result: np.ndarray, reconstruction: Reconstruction) -> np.ndarray:
    """The reference's thin obstacles that the result lacks: those that the solver found too, and long ones."""
    burst = reconstruction.burst
    planes = result, burst.depths[burst.reference], resize_nearest(reconstruction.depth(), burst.depths.shape[1:])
    positive = (np.where(plane > 0, plane, np.float32(np.nan)) for plane in planes)
    depth, readings, solved = (np.fmax(1 / plane if burst.disparity else plane, 0) for plane in positive)
    found = lost_in(np.full_like(solved, EXTREME), solved, np.sign(solved))  # an empty scene lacks them all
    lost = lost_in(depth, readings, np.sign(readings))
    rows, columns = np.nonzero(lost & ~found)
    around = sliding_window_view(np.pad(readings, LONG // 2, "reflect"), (LONG, LONG))[rows, columns]
    lost[rows, columns] = np.isclose(around, readings[rows, columns, None, None], SAME_THING, 0).sum((1, 2)) >= LONG
    return resize_nearest(lost, reconstruction.shape)


def _sign(reconstruction: Reconstruction) -> int:
    return -1 if reconstruction.burst.disparity else 1
