"""Pictures of depth: colour maps, shaded relief, and a sheet that sets several side by side."""

from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import as_depth, to_float
from depthsr.core.grid import resize

Limits = tuple[float, float]
_LEVELS = np.linspace(240, 15, 255).astype(np.uint8)[:, None]
_PALETTE = cv2.applyColorMap(_LEVELS, cv2.COLORMAP_TURBO)[:, 0, ::-1]
_PANEL_WIDTHS = 320, 960
_GAP, _LINE = 8, 28  # pixels between panels, and for a line of text


def depth_limits(*depths: np.ndarray) -> Limits:
    """The range that holds all but the wildest 1% at either end of each map."""
    samples = [to_float(as_depth(depth)[:: 1 + len(depth) // 256, :: 1 + len(depth) // 256]) for depth in depths]
    ends = [np.nanpercentile(sample, [1, 99]) for sample in samples if not np.isnan(sample).all()] or [np.zeros(2)]
    low, high = float(np.min(ends)), float(np.max(ends))
    return low, max(high, low + (abs(low) * 1e-3 or 1))


def colorize(depth: np.ndarray, limits: Limits | None = None) -> np.ndarray:
    """RGB, from red at the low limit to blue at the high one. Missing pixels are black."""
    low, high = limits or depth_limits(depth)
    levels = ((to_float(as_depth(depth)) - low) * (254 / (high - low))).clip(0, 254) + 1.5
    return np.vstack([[0, 0, 0], _PALETTE]).astype(np.uint8).take(np.nan_to_num(levels).astype(np.uint8), axis=0)


def relief(depth: np.ndarray, limits: Limits | None = None) -> np.ndarray:
    """RGB of the surface lit from the upper left, which shows noise and steps that colour hides."""
    low, high = limits or depth_limits(depth)
    values = to_float(as_depth(depth))
    # The range of depth is drawn half as deep as the picture is wide, so maps of any size are lit alike.
    heights = (values - low) * (0.5 * values.shape[1] / (high - low))
    across, down = (
        np.nan_to_num(cv2.Sobel(heights, cv2.CV_32F, dx, 1 - dx, ksize=1, scale=0.5), copy=False).clip(-1e6, 1e6)
        for dx in (1, 0)
    )
    light = (0.75 - 0.45 * (across + down)) / np.sqrt(1 + across * across + down * down)
    grey = np.where(np.isnan(values), 0, 40 + 215 * light.clip(0, 1)).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def sheet(panels: Mapping[str, np.ndarray], unit: str = "", limits: Limits | None = None) -> np.ndarray:
    """One RGB picture with a titled column per panel: a depth map above its relief, or a photo. All share a colour bar.

    Panels with two axes are depth, and those with three are photos.
    """
    depths = [panel for panel in panels.values() if panel.ndim == 2]
    limits = limits or depth_limits(*depths)
    largest = max(depths or panels.values(), key=lambda panel: panel.shape[1]).shape
    zoom = min(max(largest[1], _PANEL_WIDTHS[0]) / largest[1], _PANEL_WIDTHS[1] / max(largest[:2]))
    height, width = max(round(largest[0] * zoom), 1), max(round(largest[1] * zoom), 1)
    column = max(width, _PANEL_WIDTHS[0]) + _GAP
    page = Image.new("RGB", (len(panels) * column + _GAP, 2 * (height + _GAP) + 3 * _LINE), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(16)
    for index, (title, panel) in enumerate(panels.items()):
        left = _GAP + index * column
        pen.text((left, _LINE // 2), title, "black", font, anchor="lm")
        pictures = [colorize(panel, limits), relief(panel, limits)] if panel.ndim == 2 else [to_rgb8(as_color(panel))]
        for row, picture in enumerate(pictures):
            fitted = resize(picture, (height, width), cv2.INTER_NEAREST_EXACT)
            page.paste(Image.fromarray(fitted), (left, _LINE + row * (height + _GAP)))

    top, length = page.height - 2 * _LINE, min(page.width - 2 * _GAP, 640)
    page.paste(Image.fromarray(resize(_PALETTE[None], (_LINE - _GAP, length), cv2.INTER_LINEAR)), (_GAP, top))
    for share, anchor in ((0, "lm"), (0.5, "mm"), (1, "rm")):
        label = f"{limits[0] + share * (limits[1] - limits[0]):.5g} {unit}".strip()
        pen.text((_GAP + share * length, top + _LINE + _GAP), label, "black", font, anchor=anchor)
    return np.array(page)
