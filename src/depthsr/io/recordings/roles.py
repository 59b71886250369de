"""Which loose files are depth, colour and confidence: by the whole words of their names, and by their bits."""

import re
from pathlib import Path
from typing import NamedTuple

from depthsr.io.formats import pictures
from depthsr.io.formats.contents import DEPTH_WORDS, OTHER_WORDS
from depthsr.io.images import COLOR_SUFFIXES, DEPTH_SUFFIXES
from depthsr.io.recordings.files import list_files
from depthsr.io.recordings.pairing import scene
from depthsr.io.text import words

COLOR_WORDS = {"color", "colour", "rgb"}
_GUIDE_WORDS = COLOR_WORDS | {"ir", "infrared", "amplitude", "intensity"}
_PREVIEW_WORDS = COLOR_WORDS | {"colored", "colorized", "colormap", "preview", "vis"}
_CONFIDENCE_WORDS = {"conf", "confidence"}


class Roles(NamedTuple):
    depths: list[Path]
    colors: list[Path]
    confidences: list[Path]


def sort_by_role(folder: Path) -> Roles:
    """Files with no role, such as previews and masks, are in none of the lists."""
    files = list_files(folder, (*DEPTH_SUFFIXES, *COLOR_SUFFIXES))
    said = {file: {*words(file.stem)} for file in files}
    # conf_room.png is a room, unless it is the confidence of another file.
    others = {scene(file.stem) for file in files if not said[file] & _CONFIDENCE_WORDS}
    confidences = [file for file in files if said[file] & _CONFIDENCE_WORDS and scene(file.stem) in others]
    files = sorted({*files} - {*confidences}, key={file: at for at, file in enumerate(files)}.__getitem__)
    arrays = {file.stem for file in files if file.suffix.lower() not in COLOR_SUFFIXES}
    named = {scene(file.stem) for file in files if said[file] & DEPTH_WORDS}
    deep = _deep_files(files)
    roles = Roles([], [], confidences)
    for file in files:
        is_picture, is_lossy = file.suffix.lower() in COLOR_SUFFIXES, file.suffix.lower() not in DEPTH_SUFFIXES
        shows_array = is_picture and file.stem in arrays
        if said[file] & DEPTH_WORDS:
            is_preview = is_lossy or shows_array or (file not in deep and _is_named_as_preview(file))
            roles.depths.extend([] if is_preview else [file])
        elif (shows_array and file in deep) or _is_layer_of(file, others):
            continue
        elif said[file] & _GUIDE_WORDS and file in deep and not named and len(deep) == len(files):
            roles.depths.append(file)
        elif is_lossy or shows_array or said[file] & _GUIDE_WORDS or scene(file.stem) in named:
            roles.colors.extend([file] if is_picture else [])
        else:
            (roles.depths if file in deep or not (named or deep) else roles.colors).append(file)
    return roles


def _is_layer_of(file: Path, scenes: set[tuple[str, ...]]) -> bool:
    """As 7_mask.png is beside 7.png, and mask_shop.png is not."""
    rest = [word for word in words(file.stem) if word not in OTHER_WORDS]
    return rest != words(file.stem) and scene(" ".join(rest)) in scenes


def _is_named_as_preview(file: Path) -> bool:
    """As raw_depth_color.png is, and aligned_depth_to_color.png is not."""
    return bool({*words(file.stem)} & _PREVIEW_WORDS) and "to" not in words(file.stem)


def _deep_files(files: list[Path]) -> set[Path]:
    """The arrays, and the grey pictures of over 8 bits. One header speaks for all names that differ only in numbers."""
    kinds = {file: re.sub(r"\d+", "", file.name) for file in files}
    samples = {kind: file for file, kind in kinds.items()}
    is_deep = {
        kind: file.suffix.lower() not in COLOR_SUFFIXES or pictures.may_be_deep_grey(file)
        for kind, file in samples.items()
    }
    return {file for file, kind in kinds.items() if is_deep[kind] and file.suffix.lower() in DEPTH_SUFFIXES}
