"""The record of what an output folder holds, by which a run resumes and knows its own results from other files."""

import hashlib
import json
import os
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from depthsr._support.atomic import replacing
from depthsr.io.handles import version
from depthsr.io.recordings.frame import JOURNAL

SUMMARY = ""  # the name of the entry for the files that describe all frames
FIRST_RELEASE = "0.1.0"  # Its entries, of journal version 1, have no settings and no digests.


@dataclass(frozen=True)
class Entry:
    """One frame's result."""

    name: str
    files: dict[str, int]  # path within the folder: size. The depth comes first.
    pose: list[list[float]] | None = None
    camera: dict[str, Any] | None = None
    depth_scale: float | None = None
    source: str = ""  # the recording
    key: str = ""  # the fingerprint of everything that the result depends on; empty until its files are in place
    settings: str = ""  # the fingerprint of what all the results of one folder share
    digests: list[str] | None = None  # of the contents that its files may have


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


class Fingerprints:
    """Digests of settings and frames. A file counts by its path, size and time of change.

    A keyword-only field counts only where it is set, so that a new option does not outdate stored results.
    """

    def __init__(self) -> None:
        self._version = lru_cache(maxsize=64)(lambda path: version(path) if path.exists() else None)

    def of(self, *things: Any) -> str:
        return hashlib.sha256(json.dumps(things, default=self._describe).encode()).hexdigest()[:32]

    def _describe(self, thing: Any) -> Any:
        if isinstance(thing, os.PathLike):
            return os.fspath(thing), self._version(Path(thing))
        if isinstance(thing, np.ndarray | np.generic):
            return thing.tolist()
        if not is_dataclass(thing):
            return thing.__qualname__
        values: list[Any] = []
        for member in filter(lambda member: member.init, fields(thing)):
            value = getattr(thing, member.name)
            value = float(value) if type(value) is int else value  # A scale of 2 is one of 2.0.
            if not member.kw_only or value != member.default:
                values.append((member.name, value) if member.kw_only else value)
        # A method's weights or dictionary may be named by a string, or by a property.
        paths = [getattr(thing, name, None) for name in ("path", "dictionary")]
        return type(thing).__name__, values, [Path(path) for path in paths if isinstance(path, str | os.PathLike)]


class Journal:
    """One JSON line per result. A later line replaces an earlier one of the same name."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self.entries: dict[str, Entry] = {}
        self.changed = self.path.stat().st_mtime_ns if self.path.is_file() else 0
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            try:
                entry = Entry(**json.loads(line))
                if all(map(_is_inside, entry.files.keys())):
                    self.entries[entry.name] = entry
            except (ValueError, TypeError, AttributeError, RecursionError):
                continue  # cut short by a kill

    def add(self, entry: Entry) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps(vars(entry)) + "\n")
        self.entries[entry.name] = entry

    def save(self, staging: Path) -> None:
        """Rewrite the file, in an order that does not depend on which worker was first."""
        with replacing(staging / JOURNAL) as partial, partial.open("w") as file:
            file.writelines(json.dumps(vars(self.entries[name])) + "\n" for name in sorted(self.entries))
        (staging / JOURNAL).replace(self.path)


def _is_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # It knows both separators, and drives.
    return bool(path.parts) and not path.root and not (os.name == "nt" and path.drive) and ".." not in path.parts
