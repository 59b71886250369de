"""We replace only what we made, and delete nothing unless asked. Every output goes through here."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from depthsr.batch.journal import SUMMARY, Entry, Journal, digest
from depthsr.io.errors import PathLike, listing

_LOCK, _STAGING = ".depthsr-lock", ".depthsr.partial"
REMEDY = "choose another folder, or pass overwrite=True"


def protect(inputs: Iterable[PathLike | None], outputs: Iterable[Path | None]) -> None:
    """Refuse outputs that would replace an input, or each other. Nothing lifts this."""
    wanted = [path for path in outputs if path]
    if len({os.path.realpath(path) for path in wanted}) < len(wanted):
        raise ValueError("two outputs have the same path; give each its own")
    present = {_identity(path): path for path in wanted}
    present.pop(None, None)
    for identity in map(_identity, filter(None, inputs) if present else ()):
        if identity in present:
            raise ValueError(f"{present[identity]} is an input, and would be overwritten; write to another path")


def _identity(path: PathLike) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


def _state(path: Path) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.lstat()
        return status.st_size, status.st_mtime_ns, status.st_ino
    return None


class OwnedFolder:
    """An output folder that this run holds. Results are written to `staging`, and `commit` moves them in."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self.overwrite, self.journal = path, overwrite, Journal(path)
        self.staging = path / _STAGING / secrets.token_hex(4)  # Workers of a killed run may still write to theirs.
        self._claimed: dict[str, tuple[int, int, int] | None] = {}
        self._has_written = False
        self.entries = self.journal.entries
        for entry in [entry for entry in self.entries.values() if entry.digests is None]:
            self.entries[entry.name] = self._with_digests(entry)

    def _with_digests(self, entry: Entry) -> Entry:
        """Version 1 of the journal has only sizes. A file of that size is ours if it is no newer than the journal."""
        unchanged = [file for file in entry.files if self._is_as_left(entry, file, self.journal.changed + 1)]
        return replace(entry, digests=[digest(self.path / file) for file in unchanged])

    def _is_as_left(self, entry: Entry, file: str, before: int) -> bool:
        state = _state(self.path / file)
        return state is not None and state[0] == entry.files[file] and state[1] < before

    def _is_ours(self, entry: Entry | None, file: str) -> bool:
        path = self.path / file
        return entry is not None and file in entry.files and path.is_file() and digest(path) in (entry.digests or ())

    def is_present(self, entry: Entry) -> bool:
        return any((self.path / file).exists() for file in list(entry.files)[:1])

    def is_intact(self, entry: Entry) -> bool:
        """Whether its files are all there, unchanged. Without `overwrite`, size and date vouch for them."""
        before = 0 if self.overwrite else self.journal.changed
        return all(self._is_as_left(entry, file, before) or self._is_ours(entry, file) for file in entry.files)

    def claim(self, results: Mapping[str, list[str]]) -> None:
        """Before anything is written, check that each result may have these files."""
        strangers, leftovers = [], []
        for name, files in results.items():
            entry = self.entries.get(name)
            for file in files:
                self._claimed[file] = _state(self.path / file)
                if self._claimed[file] and not self.overwrite and not self._is_ours(entry, file):
                    strangers.append(file)
            leftovers += [old for old in (entry.files if entry else ()) if old not in files and _state(self.path / old)]
        if strangers:
            raise ValueError(
                f"{self.path} holds files that depthsr did not write, or that have changed since, and the results "
                f"would replace them: {listing(strangers)}; {REMEDY}"
            )
        self.refuse_mixing(leftovers)

    def refuse_mixing(self, leftovers: list[str]) -> None:
        if leftovers and not self.overwrite:
            raise ValueError(
                f"{self.path} holds results of other settings, which would be mixed with the new ones: "
                f"{listing(leftovers)}; {REMEDY}"
            )

    def refuse_source(self, entry: Entry) -> None:
        if not self.overwrite:
            raise ValueError(f"{self.path} holds the results of another recording, {entry.source}; {REMEDY}")

    def commit(self, entry: Entry) -> None:
        """Move a result from `staging` into place. Whenever a kill comes, the journal knows each file's content."""
        if changed := [file for file in entry.files if _state(self.path / file) != self._claimed[file]]:
            raise FileChanged(f"{self.path / changed[0]} changed during the run, and is left as it is; run again")
        if not self._has_written:
            self.journal.save(self.staging)  # Its last line may have been cut short.
            self._has_written = True
        old = self.entries.get(entry.name, entry)
        outdated = [file for file in old.files if file not in entry.files and self._is_ours(old, file)]
        settings = entry.settings if old.settings == entry.settings else "unsettled"
        digests = [*(old.digests or ()), *(entry.digests or ())]
        self.journal.add(replace(entry, files=entry.files | old.files, key="", settings=settings, digests=digests))
        for file in entry.files:
            (self.path / file).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / file).replace(self.path / file)
        for file in outdated:
            (self.path / file).unlink()
        self.journal.add(entry)

    def close(self) -> None:
        try:
            if self._has_written:
                self.journal.save(self.staging)
        finally:
            shutil.rmtree(self.path / _STAGING, ignore_errors=True)


class FileChanged(ValueError):
    """Someone else wrote a file between the check and the result."""


def staged(name: str, staging: Path, files: Iterable[str]) -> Entry:
    """The entry for files that lie ready to be committed."""
    sizes = {file: (staging / file).stat().st_size for file in files}
    return Entry(name, sizes, digests=[digest(staging / file) for file in sizes])


@contextmanager
def holding(path: Path, overwrite: bool) -> Iterator[OwnedFolder]:
    """Hold an output folder for one run. The system frees the lock of a killed one."""
    from filelock import FileLock, Timeout

    new = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"another run is writing to {path}; wait for it, or choose another folder") from None
    try:
        folder = OwnedFolder(path, overwrite)
        try:
            yield folder
        finally:
            folder.close()
    finally:
        with suppress(OSError):  # Windows removes the file on release.
            (path / _LOCK).unlink()
        lock.release()
        with suppress(OSError):  # A run that made nothing leaves nothing.
            for made in new:
                made.rmdir()


@contextmanager
def writing_together(path: Path, files: list[str], overwrite: bool, source: str = "") -> Iterator[Path]:
    """Yield a place for these files, which move into the folder `path` if the block succeeds."""
    with holding(path, overwrite) as folder:
        folder.claim({SUMMARY: files})
        if (earlier := folder.entries.get(SUMMARY)) and earlier.source != source and folder.is_present(earlier):
            folder.refuse_source(earlier)
        folder.staging.mkdir(parents=True)
        yield folder.staging
        folder.commit(replace(staged(SUMMARY, folder.staging, files), source=source))
