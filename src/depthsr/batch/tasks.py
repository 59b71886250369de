"""The work on each frame, on any Executor."""

import errno
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from queue import SimpleQueue

from depthsr._support.memory import keep_freed_memory
from depthsr.batch.jobs import Job
from depthsr.batch.journal import Entry
from depthsr.batch.views import View
from depthsr.io.recordings import Frame, Recording

_IN_FLIGHT = 512  # tasks; each holds only paths
_SAME_FAILURES = 8  # if so many frames fail alike before one succeeds, the settings are at fault
_DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG

Write = Callable[[Path, Frame, View], Entry]
Outcome = tuple[str, Entry | str]  # a frame's name, and its result or the cause of its failure


@dataclass
class Report:
    """What a run did."""

    written: int = 0  # results
    kept: int = 0  # results of an earlier run that are still current
    failed: dict[str, str] = field(default_factory=dict)  # frame name: cause
    depth_scale: float | None = None  # the results' stored units per metre
    notes: list[str] = field(default_factory=list)  # what was converted or left out


@dataclass(frozen=True)
class Run:
    """A job on the chosen frames of a recording."""

    recording: Recording
    job: Job
    chosen: range
    executor: Executor | None
    progress: Callable[[int, int], None] | None
    report: Report = field(default_factory=Report)

    def results(self, indices: Sequence[int], write: Write, staging: Path) -> Generator[Outcome, None, None]:
        """The outcome for each of these frames, in any order. Failures are also reported."""
        frames, report, succeeded = self.recording.frames, self.report, bool(self.report.kept)
        tasks = (
            _Task(self.job, write, staging, frames[context.start : context.stop], [n - context.start for n in group])
            for context, group in groupby(indices, lambda index: self.job.context(index, len(frames)))
        )
        with closing(_outcomes(tasks, self.executor)) as outcomes:
            for done, (name, result) in enumerate(outcomes, report.kept + 1):
                succeeded |= isinstance(result, Entry)
                if isinstance(result, str):
                    report.failed[name] = result
                    is_enough = not succeeded and len(report.failed) == min(_SAME_FAILURES, len(indices))
                    if is_enough and len(set(report.failed.values())) == 1:
                        raise ValueError(result)
                yield name, result
                if self.progress:
                    self.progress(done, len(self.chosen))


@dataclass(frozen=True)
class _Task:
    """The results for some frames of one context."""

    job: Job
    write: Write
    staging: Path
    context: list[Frame]
    targets: list[int]

    def outcomes(self) -> Iterator[Outcome]:
        keep_freed_memory()
        render = self.job.start(self.context)
        for index in self.targets:
            frame = self.context[index]
            try:
                yield frame.name, self.write(self.staging, frame, render(index))
            except (ValueError, OSError) as error:
                if getattr(error, "errno", None) in _DISK_ERRORS or ".partial" in str(getattr(error, "filename", "")):
                    raise
                yield frame.name, str(error)


def _work(task: _Task) -> list[Outcome]:
    return list(task.outcomes())


def _outcomes(tasks: Iterator[_Task], executor: Executor | None) -> Generator[Outcome, None, None]:
    if executor is None:
        for task in tasks:
            yield from task.outcomes()
        return
    running: set[Future[list[Outcome]]] = set()
    finished: SimpleQueue[Future[list[Outcome]]] = SimpleQueue()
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
        # Work that has begun ends before its folder is given up.
        for future in [future for future in running if not future.cancel()]:
            future.exception()
