"""Which files or messages belong to the same moment, and in what order they come."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from depthsr.io.text import words

MATCH_WITHIN = 0.02  # seconds, as in the TUM benchmark
_ROLE_WORDS = re.compile(
    r"depth(map)?|disparity|disp|colou?r|rgb|confidence|conf|image|img|im|photo|frame|raw|pose|map"
)
# Seconds with decimals, or milliseconds, microseconds or nanoseconds since 1970.
_STAMP = re.compile(r"(?<!\d)(?:(\d+)\.(\d{3,})|(1\d{9})((?:\d{3}){1,3}))$")


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10, and 1.25 before 1.5."""
    stamp = re.sub(r"(?<=\d\.)\d+", lambda decimals: decimals[0].ljust(12, "0"), name) if _STAMP.search(name) else name
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", stamp))]


def file_order(name: str) -> tuple[list[str | int], str]:
    """`natural_order` for a name with its suffix."""
    return natural_order(name.rpartition(".")[0] or name), name


def pair_by_time(times: Sequence[float], others: Sequence[float], tolerance: float = MATCH_WITHIN) -> dict[int, int]:
    """Indices into `times` and `others`, matched one to one within `tolerance`, the closest first."""
    if not len(times) or not len(others):
        return {}
    order = np.argsort(others, kind="stable")
    ordered = np.asarray(others)[order]
    near = (np.searchsorted(ordered, times)[:, None] + [-2, -1, 0, 1]).clip(0, len(others) - 1)
    gaps = np.abs(ordered[near] - np.asarray(times)[:, None]).ravel()
    pairs: dict[int, int] = {}
    taken = set()
    for candidate in gaps.argsort(kind="stable")[: np.count_nonzero(gaps <= tolerance)].tolist():
        own, other = candidate // 4, int(order[near.flat[candidate]])
        if own not in pairs and other not in taken:
            pairs[own] = other
            taken.add(other)
    return pairs


def stamps(names: Sequence[str]) -> list[float] | None:
    """The time in seconds that ends each name, if all have one."""
    found = [_STAMP.search(name) for name in names]
    return [float(".".join(filter(None, stamp.groups()))) for stamp in found if stamp] if all(found) else None


def pair_files(depths: Sequence[str], others: Sequence[Path]) -> list[Path | None]:
    """Each frame's file: by the time in their names, else by name, else by order if no name matches."""
    depth_times, other_times = stamps(depths), stamps([file.stem for file in others])
    if depth_times and other_times:
        pairs = pair_by_time(depth_times, other_times)
        return [others[pairs[index]] if index in pairs else None for index in range(len(depths))]
    by_stem, by_scene = {file.stem: file for file in others}, {scene(file.stem): file for file in others}
    partners = [by_stem.get(name) or by_scene.get(scene(name)) for name in depths]
    return list(others) if len(depths) == len(others) and not any(partners) else partners


def scene(name: str) -> tuple[str, ...]:
    """A name without its role or its padding: depth_007 and color7 are one scene."""
    return tuple(word.lstrip("0") for word in words(name) if not _ROLE_WORDS.fullmatch(word))
