"""A result per frame in a folder, so that a second run takes up where the first stopped."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from depthsr import __version__
from depthsr.batch.journal import FIRST_RELEASE, SUMMARY, Entry, Fingerprints
from depthsr.batch.output import Output
from depthsr.batch.ownership import REMEDY, FileChanged, OwnedFolder, holding, protect, staged
from depthsr.batch.tasks import Run
from depthsr.io.errors import listing
from depthsr.io.recordings import Frame, Recording
from depthsr.io.recordings.pairing import file_order


def write_folder(run: Run, path: Path, output: Output, overwrite: bool) -> None:
    recording, report = run.recording, run.report
    _check_apart(recording, path, output)
    with holding(path, overwrite) as folder:
        settings, keys = _settings(run, output), _keys(run, output, __version__)
        current = _current(run, output, folder, keys)
        pending = sorted(index for index in run.chosen if recording.frames[index].name not in current)
        report.kept = len(run.chosen) - len(pending)
        _claim(run, [recording.frames[index] for index in pending], output, folder, settings, current)

        with closing(run.results(pending, output.write, folder.staging)) as results:
            for name, result in results:
                try:
                    if isinstance(result, Entry):
                        folder.commit(replace(result, source=str(recording.path), key=keys[name], settings=settings))
                        report.written += 1
                except FileChanged as error:
                    report.failed[name] = str(error)
        entries = _present(folder)
        if earlier := [entry.name for entry in entries if entry.name in report.failed]:
            report.notes.append(f"Skipped frames keep their earlier results: {listing(earlier)}")
        if entries and output.summary_files():
            _summarise(folder, output, entries)
        report.depth_scale = next((entry.depth_scale for entry in entries if entry.name in keys), None)


def _settings(run: Run, output: Output) -> str:
    first = run.recording.frames[0]
    reading = first.depth_scale, first.invalid, first.valid_range, first.has_guide, first.registered
    return Fingerprints().of(__version__, run.job, output, reading)


def _keys(run: Run, output: Output, version: str) -> dict[str, str]:
    prints, frames = Fingerprints(), run.recording.frames
    shared, own = prints.of(version, run.job, output), [prints.of(frame) for frame in frames]
    of_context = lru_cache(maxsize=1)(lambda context: prints.of(shared, own[context.start : context.stop]))
    return {frame.name: of_context(run.job.context(index, len(frames))) for index, frame in enumerate(frames)}


def _current(run: Run, output: Output, folder: OwnedFolder, keys: dict[str, str]) -> set[str]:
    """The frames whose results are there, and whose settings and inputs are unchanged."""
    entries = [entry for entry in folder.entries.values() if entry.name in keys]
    first_keys = keys if all(entry.settings for entry in entries) else _keys(run, output, FIRST_RELEASE)
    return {e.name for e in entries if e.key == (keys if e.settings else first_keys)[e.name] and folder.is_intact(e)}


def _present(folder: OwnedFolder) -> list[Entry]:
    """The results in the order in which their files are read."""
    entries = [entry for entry in folder.entries.values() if entry.name != SUMMARY and folder.is_present(entry)]
    return sorted(entries, key=lambda entry: file_order(next(iter(entry.files))))


def _check_apart(recording: Recording, path: Path, output: Output) -> None:
    inputs = {source.path for frame in recording.frames for source in frame.sources}
    homes = {file.parent for file in inputs} if recording.path.is_dir() or not output.as_recording else set()
    homes |= {file.resolve().parent for file in inputs if file.is_symlink()} | {recording.path}
    targets = {path, *((path / file).parent for file in output.files(recording.frames[0]).values())}
    if clash := next((t for t in targets for home in homes if t.exists() and home.exists() and t.samefile(home)), None):
        raise ValueError(f"{clash} holds the input, which the results would overwrite or join; choose another folder")


def _claim(
    run: Run, pending: Sequence[Frame], output: Output, folder: OwnedFolder, settings: str, current: set[str]
) -> None:
    """Check everything that the run may write, and what it would leave beside that."""
    recording, present = run.recording, _present(folder)
    results = {frame.name: list(output.files(frame).values()) for frame in pending}
    results[SUMMARY] = output.summary_files()
    protect(recording.files, [folder.path / file for files in results.values() for file in files])

    _check_sources(recording, [entry for entry in present if output.as_recording or entry.name in results], folder)
    if output.as_recording and not (folder.entries or folder.overwrite):
        homes = {(folder.path / file).parent for file in output.files(recording.frames[0]).values()}
        if any(any(home.glob("[!.]*")) for home in homes):
            raise ValueError(f"{folder.path} already holds another recording; {REMEDY}")
    if present and output.summary_files() and SUMMARY not in folder.entries:
        _adopt_summary(folder, output, present)
    folder.claim(results)

    # An entry of the first release shows its settings only through its key.
    names = {frame.name for frame in recording.frames}
    staying = [entry for entry in present if entry.name not in results and entry.name not in current]
    others = [entry for entry in staying if (entry.settings != settings if entry.settings else entry.name in names)]
    folder.refuse_mixing([next(iter(entry.files)) for entry in others] if pending else [])


def _check_sources(recording: Recording, entries: Sequence[Entry], folder: OwnedFolder) -> None:
    """These results must be the recording's. A loose file is the same input alone as with its folder."""
    real, depths = lru_cache(os.path.realpath), {frame.name: frame.depth_source.path for frame in recording.frames}
    for entry in entries:
        own = [recording.path, *([depths[entry.name], depths[entry.name].parent] if entry.name in depths else [])]
        if not any(real(entry.source) == real(path) for path in own):
            folder.refuse_source(entry)


def _staged_summary(folder: OwnedFolder, output: Output, entries: Sequence[Entry]) -> Entry:
    folder.staging.mkdir(parents=True, exist_ok=True)
    for file in output.summary_files():
        (folder.staging / file).unlink(missing_ok=True)
    output.write_summary(folder.staging, folder.path, entries)
    return staged(SUMMARY, folder.staging, [f for f in output.summary_files() if (folder.staging / f).exists()])


def _adopt_summary(folder: OwnedFolder, output: Output, present: Sequence[Entry]) -> None:
    """Version 1 of the journal does not list the summary. It is ours if it is what its entries give."""
    if type(output) is Output and (first := [entry for entry in present if not entry.settings]):
        folder.entries[SUMMARY] = _staged_summary(folder, output, first)


def _summarise(folder: OwnedFolder, output: Output, entries: Sequence[Entry]) -> None:
    key = Fingerprints().of([(entry.name, entry.digests, entry.key) for entry in entries])
    old = folder.entries.get(SUMMARY)
    if not (old and old.key == key and folder.is_intact(old)):
        folder.commit(replace(_staged_summary(folder, output, entries), key=key))
