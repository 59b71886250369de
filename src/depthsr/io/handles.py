"""Keep archives, bags and videos open between frames, since opening one reads its whole index."""

import os
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

from depthsr.io.errors import Refusal

Handle = TypeVar("Handle")
_local = threading.local()


def version(path: Path) -> list[tuple[int, int]]:
    """What changes when a file, or a file in a folder, is written."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


def keep_open(opener: Callable[..., Handle], path: Path, *more: Any) -> Handle:
    """`opener(path, *more)`, or the same from this thread's last call. A handle has a position, so none is shared."""
    held: dict[Any, tuple[Any, Any]] = vars(_local)
    key = os.getpid(), path, more, version(path)
    if opener in held and held[opener][0] != key:
        held.pop(opener)[1].close()
    if opener not in held:
        held[opener] = key, opener(path, *more)
    return held[opener][1]


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """A member of a ZIP archive. Only with deflate does Python unpack no more than is read."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal(f"{archive.filename} is packed with bzip2 or LZMA; pack it with deflate, ZIP's usual method")
    return archive.open(name)
