"""Run a job on every frame of a recording, on any Executor, so that a second run takes up where the first stopped."""

import errno
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from queue import SimpleQueue

from depthsr import __version__
from depthsr._support.memory import keep_freed_memory
from depthsr.batch.jobs import Job
from depthsr.batch.journal import Entry, Fingerprints, Journal
from depthsr.batch.output import Output
from depthsr.io.errors import PathLike
from depthsr.io.recordings import Frame, Recording, open_recording

_IN_FLIGHT = 512  # tasks; each holds only paths
_SAME_FAILURES = 8  # if so many frames fail alike before one succeeds, the settings are at fault
_DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG


@dataclass
class Report:
    written: int = 0
    kept: int = 0  # results of an earlier run that are still current
    failed: dict[str, str] = field(default_factory=dict)  # frame name: cause
    depth_scale: float | None = None  # the results' stored units per metre


@dataclass(frozen=True)
class _Task:
    """The results for some frames of one context."""

    job: Job
    output: Output
    folder: Path
    context: list[Frame]
    targets: list[int]

    def results(self) -> Iterator[tuple[str, Entry | str]]:
        keep_freed_memory()
        render = self.job.start(self.context)
        for index in self.targets:
            frame = self.context[index]
            try:
                yield frame.name, self.output.write(self.folder, frame, render(index))
            except (ValueError, OSError) as error:
                if getattr(error, "errno", None) in _DISK_ERRORS or ".partial" in str(getattr(error, "filename", "")):
                    raise
                yield frame.name, str(error)


def _work(task: _Task) -> list[tuple[str, Entry | str]]:
    return list(task.results())


def run(
    recording: Recording | PathLike,
    folder: PathLike,
    job: Job,
    *,
    executor: Executor | None = None,
    frames: slice = slice(None),
    format: str | None = None,
    output_scale: float | None = None,
    mesh: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Write the result of `job`, an `Upsample` or a `Fuse`, for each frame of `recording` into `folder`.

    A plain folder gives one file per frame, of the same name. A recording gives a folder that Open3D reads.
    Results that an earlier run left are kept if their settings and inputs are unchanged, and otherwise replaced.
    A frame that cannot be read or written is skipped, and named in the report.

    Args:
        executor: where frames are worked on: threads, processes, or a Dask client's `get_executor()`. By default, here.
        frames: the frames to work on in this run.
        format: a suffix such as "npy", or "ply" for points, which are in the world's frame if there are poses.
        output_scale: the results' stored units per metre, if not the inputs'.
    """
    recording = recording if isinstance(recording, Recording) else open_recording(recording)
    every, folder, source = recording.frames, Path(folder).absolute(), str(recording.path)
    as_recording = recording.has_layout and format != "ply"
    output = Output(as_recording, format, output_scale, mesh, any(frame.pose is not None for frame in every))
    journal, is_new = Journal(folder), not folder.exists()
    _check_destination(recording, output, journal)
    keys = _keys(every, job, output)
    current = {name for name, key in keys.items() if journal.is_current(name, key)}
    chosen = range(len(every))[frames]
    pending = sorted(index for index in chosen if every[index].name not in current)
    report = Report(kept=len(chosen) - len(pending))

    # Files that are about to be replaced lose their keys first, since a kill can come between a file and its entry.
    before = journal.entries
    journal.entries = {
        name: replace(e, key="") if name in keys and name not in current else e for name, e in before.items()
    }
    journal.save()
    tasks = (
        _Task(job, output, folder, every[context.start : context.stop], [index - context.start for index in indices])
        for context, indices in groupby(pending, lambda index: job.context(index, len(every)))
    )
    with closing(_results(tasks, executor)) as results:
        for done, (name, result) in enumerate(results, report.kept + 1):
            if isinstance(result, Entry):
                journal.add(replace(result, source=source, key=keys[name]))
                current.add(name)
                report.written += 1
            else:
                report.failed[name] = result
                alike = not current and len(report.failed) == min(_SAME_FAILURES, len(pending))
                if alike and len(set(report.failed.values())) == 1:
                    results.close()
                    journal.entries = before
                    _tidy(journal)
                    if is_new and not any(folder.iterdir()):
                        folder.rmdir()
                    raise ValueError(result)
            if progress:
                progress(done, len(chosen))

    # A loose file whose input is gone is left alone: it could not be made again.
    if current:
        for name in [name for name in journal.entries if name not in current and (as_recording or name in keys)]:
            journal.discard(name)
    entries = [journal.entries[frame.name] for frame in every if frame.name in current]
    output.finish(folder, entries)
    _tidy(journal)
    report.depth_scale = entries[0].depth_scale if entries else None
    return report


def _keys(frames: Sequence[Frame], job: Job, output: Output) -> dict[str, str]:
    prints = Fingerprints()
    settings, own = prints.of(__version__, job, output), [prints.of(frame) for frame in frames]
    of_context = lru_cache(maxsize=1)(lambda context: prints.of(settings, own[context.start : context.stop]))
    return {frame.name: of_context(job.context(index, len(frames))) for index, frame in enumerate(frames)}


def _check_destination(recording: Recording, output: Output, journal: Journal) -> None:
    folder = journal.folder
    sources = (source for f in recording.frames for source in (f.depth_source, f.color_source, f.confidence_source))
    inputs = {source.path for source in sources if source}
    homes = {path.parent for path in inputs} if recording.path.is_dir() or not output.as_recording else set()
    homes |= {path.resolve().parent for path in inputs if path.is_symlink()} | {recording.path}
    targets = [folder, folder / "depth", folder / "color"] if output.as_recording else [folder]
    if clash := next((t for t in targets for home in homes if t.exists() and home.exists() and t.samefile(home)), None):
        raise ValueError(f"{clash} holds the input, which the results would overwrite or join; choose another folder")
    if not output.as_recording:
        return
    foreign = any(entry.source != str(recording.path) for entry in journal.entries.values())
    taken = {"depth", "color", "config.json", "intrinsic.json", "trajectory.log"}
    if foreign or (not journal.path.exists() and any((folder / name).exists() for name in taken)):
        raise ValueError(f"{folder} already holds another recording; choose another folder, or delete that one")


def _results(tasks: Iterator[_Task], executor: Executor | None) -> Generator[tuple[str, Entry | str], None, None]:
    if executor is None:
        for task in tasks:
            yield from task.results()
        return
    running: set[Future[list[tuple[str, Entry | str]]]] = set()
    finished: SimpleQueue[Future[list[tuple[str, Entry | str]]]] = SimpleQueue()
    try:
        while True:
            for task in islice(tasks, _IN_FLIGHT - len(running)):
                future = executor.submit(_work, task)
                running.add(future)
                future.add_done_callback(finished.put)
            if not running:
                return
            running.remove(future := finished.get())
            yield from future.result()
    except BrokenExecutor:
        running.clear()  # The executor is failing them itself, and trips over any that we cancel.
        raise
    finally:
        for future in running:
            future.cancel()


def _tidy(journal: Journal) -> None:
    """Save the journal, and remove what killed workers left half-written."""
    for pattern in (".*.partial*", "depth/.*.partial*", "color/.*.partial*"):
        for partial in journal.folder.glob(pattern):
            partial.unlink(missing_ok=True)
    if journal.entries:
        journal.save()
    else:
        journal.path.unlink(missing_ok=True)
