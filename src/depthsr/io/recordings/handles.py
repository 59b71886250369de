"""Keep archives, bags and videos open between frames, since opening one reads its whole index."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Handle = TypeVar("Handle")
_local = threading.local()


def version(path: Path) -> list[tuple[int, int]]:
    """What changes when a file, or a file in a folder, is written."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


def keep_open(opener: Callable[[Path], Handle], path: Path) -> Handle:
    """`opener(path)`, or the same from this thread's last call. A handle has a position, so none is shared."""
    held: dict[Any, tuple[Any, Any]] = vars(_local)
    key = os.getpid(), path, version(path)
    if opener in held and held[opener][0] != key:
        held.pop(opener)[1].close()
    if opener not in held:
        held[opener] = key, opener(path)
    return held[opener][1]
