"""Trained baselines, kept on disk under a name that follows from all that went into them."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from depthsr import __version__
from depthsr._support.atomic import replacing

Arrays = dict[str, np.ndarray]


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "depthsr"


def entry(folder: Path, *recipe: object) -> Path:
    digest = hashlib.sha256(repr((__version__, recipe)).encode()).hexdigest()
    return folder / f"{type(recipe[0]).__name__.lower()}-{digest[:16]}.npz"


def cached(path: Path, build: Callable[[], Arrays]) -> Arrays:
    """The arrays in `path`. If it is absent or damaged, `build` makes them anew."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays = build()
    with replacing(path) as hidden:
        np.savez(hidden, **arrays)  # type: ignore[arg-type]
    return arrays
