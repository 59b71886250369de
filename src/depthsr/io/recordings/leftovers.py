"""Nothing is left out in silence: whatever a folder holds that was not read gets named."""

import os
from collections.abc import Iterator, Set
from pathlib import Path

from depthsr.io.formats.lacking import check_not_lacking
from depthsr.io.recordings.pairing import file_order

_CLUTTER = "Thumbs.db", "desktop.ini", "__MACOSX"


def unused_files(roots: list[Path], used: Set[Path]) -> list[str]:
    """The files under these folders that are not `used`. A folder with no used file is named as one, with a slash."""
    names = {os.path.normpath(path) for path in used}
    homes = {str(parent) for folder in {*map(os.path.dirname, names)} for parent in Path(folder, "_").parents}

    def walk(folder: str, prefix: str) -> Iterator[str]:
        with os.scandir(folder) as entries:
            unread = [entry for entry in entries if entry.path not in names and entry.name not in _CLUTTER]
        for entry in sorted(unread, key=lambda entry: file_order(entry.name)):
            if entry.path in homes:
                yield from walk(entry.path, f"{prefix}{entry.name}/")
            elif not entry.name.startswith("."):
                yield prefix + entry.name + "/" * entry.is_dir()

    outer = [root for root in roots[1:] if not root.is_relative_to(roots[0])]
    prefixes = {roots[0]: ""} | {root: f"{root.name}/" for root in outer}
    return [name for root, prefix in prefixes.items() if root.is_dir() for name in walk(os.path.normpath(root), prefix)]


def check_no_lacking_format(folder: Path) -> None:
    """Explain a folder in which nothing could be read by a file whose format we know and lack."""
    for file in sorted(folder.glob("[!.]*.*")):
        check_not_lacking(file)
