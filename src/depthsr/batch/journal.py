"""The record of what an output folder holds, by which a run resumes and tells stale results from good ones."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from depthsr._support.atomic import replacing
from depthsr.io.recordings.handles import version

NAME = ".depthsr-journal"


@dataclass(frozen=True)
class Entry:
    """One frame's result."""

    name: str
    files: dict[str, int]  # path within the folder: size
    pose: list[list[float]] | None
    camera: dict[str, Any] | None
    depth_scale: float | None
    source: str = ""  # the recording
    key: str = ""  # the fingerprint of everything that the result depends on


class Fingerprints:
    """Digests of settings and frames. A file counts by its path, size and time of change."""

    def __init__(self) -> None:
        self._version = lru_cache(maxsize=64)(lambda path: version(path) if path.exists() else None)

    def of(self, *things: Any) -> str:
        return hashlib.sha256(json.dumps(things, default=self._describe).encode()).hexdigest()[:32]

    def _describe(self, thing: Any) -> Any:
        if isinstance(thing, os.PathLike):
            return os.fspath(thing), self._version(Path(thing))
        if isinstance(thing, np.ndarray | np.generic):
            return thing.tolist()
        if is_dataclass(thing):
            values = [getattr(thing, field.name) for field in fields(thing) if field.init]
            values = [float(value) if type(value) is int else value for value in values]  # A scale of 2 is one of 2.0.
            # A method's weights or dictionary may be named by a string, or by a property.
            paths = [getattr(thing, name, None) for name in ("path", "dictionary")]
            return type(thing).__name__, values, [Path(path) for path in paths if isinstance(path, str | os.PathLike)]
        return thing.__qualname__


class Journal:
    """One JSON line per finished frame. A line is added after its files are whole, so a kill loses only work."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / NAME
        self.entries: dict[str, Entry] = {}
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            try:
                entry = Entry(**json.loads(line))
                if all(map(self._is_inside, entry.files.keys())):
                    self.entries[entry.name] = entry
            except (ValueError, TypeError, AttributeError, RecursionError):
                continue  # cut short by a kill

    @staticmethod
    def _is_inside(name: str) -> bool:
        """We delete what the journal lists, so it may list only names of the kind that we write."""
        *folders, file = name.split("/")
        return folders in ([], ["depth"], ["color"]) and Path(file).name == file and file not in ("", "..")

    def is_current(self, name: str, key: str) -> bool:
        entry = self.entries.get(name)
        if entry is None or entry.key != key:
            return False
        paths = ((self.folder / file, size) for file, size in entry.files.items())
        return all(path.is_file() and path.stat().st_size == size for path, size in paths)

    def add(self, entry: Entry) -> None:
        if earlier := self.entries.get(entry.name):
            self._delete(earlier.files.keys() - entry.files.keys())
        with self.path.open("a") as file:
            file.write(json.dumps(vars(entry)) + "\n")
        self.entries[entry.name] = entry

    def discard(self, name: str) -> None:
        """Forget a result, and delete its files."""
        self._delete(self.entries.pop(name).files)

    def _delete(self, files: Iterable[str]) -> None:
        for file in files:
            (self.folder / file).unlink(missing_ok=True)

    def save(self) -> None:
        """Rewrite the file, in an order that does not depend on which worker was first."""
        with replacing(self.path) as partial, partial.open("w") as file:
            file.writelines(json.dumps(vars(self.entries[name])) + "\n" for name in sorted(self.entries))
