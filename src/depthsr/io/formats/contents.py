"""Which of a file's arrays is the depth, and how many frames it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from depthsr.core.limits import MAX_FRAMES
from depthsr.io.errors import Refusal, choose
from depthsr.io.text import words

DEPTH_WORDS = {"depth", "depths", "depthmap", "depthmaps", "disp", "disparity", "disparities"}
OTHER_WORDS = {"pose", "poses", "trajectory", "intrinsics", "extrinsics", "times", "timestamps", "points"}
OTHER_WORDS |= {"mask", "masks", "normal", "normals", "label", "labels", "seg", "segmentation"}
_NOT_DEPTH = OTHER_WORDS | {"conf", "confidence", "rgb", "color", "colors"}
_MOST_CHANNELS = 4  # A longer last axis is a width.
_WIDEST_FRAME = 4  # Its aspect ratio; past this, (a, b, c) may as well be c frames of a by b.


@dataclass(frozen=True)
class Contents:
    frames: int = 1
    unused: tuple[str, ...] = ()  # the names of other arrays, channels or pages


def choose_array(shapes: Mapping[str, tuple[int, ...]], key: str | None, path: Path) -> str:
    """The array named `key`, else the one that is named as depth, else the only one that could be."""
    if key is not None:
        return choose(list(shapes), key, path, "array", "key")
    sides = {name: [n for n in shape if n != 1] for name, shape in shapes.items()}
    plausible = [name for name in shapes if len(sides[name]) >= 2 and not _NOT_DEPTH & {*words(name)}]
    named = [name for name in plausible if DEPTH_WORDS & {*words(name)}]
    maps = [name for name in plausible if sides[name][-1] > _MOST_CHANNELS]  # not a photo, nor a matrix
    if shapes and not plausible:
        raise Refusal(
            f"{path} holds no array that is named or shaped like depth: {', '.join(shapes)}; choose with key="
        )
    return choose(named or maps or plausible, None, path, "array", "key")


def count_frames(shape: tuple[int, ...], path: Path) -> int:
    """The length of a stack of (frames, height, width), which may have an axis of channels too. 1 for one image."""
    is_stack = len(shape) == 4 or (len(shape) == 3 and shape[2] > _MOST_CHANNELS)
    if not is_stack or shape[0] == 1:
        return 1
    if len(shape) == 3 and max(shape[1:]) > _WIDEST_FRAME * min(shape[1:]):
        raise Refusal(
            f"{path} holds an array of shape {shape}, whose frames could come first or last; "
            "save it as (frames, height, width, 1), or one map per file"
        )
    if not 1 <= shape[0] <= MAX_FRAMES:
        raise Refusal(f"{path} has {shape[0]:,} frames; give from 1 to {MAX_FRAMES:,}")
    return shape[0]
