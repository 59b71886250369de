"""Where the frames of a folder are worked on: here, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from depthsr._support.extras import require
from depthsr._support.threads import thread_count, threads_per_worker
from depthsr.batch.jobs import Job
from depthsr.cli.terminal import announce_compiling, note

_TASKS_PER_WORKER = 4  # with fewer, starting a process costs more than it saves
_interrupted = threading.Event()  # in a worker


@contextmanager
def executor_for(job: Job, tasks: int, workers: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler:
        distributed = require("distributed", "dask", "--scheduler")
        try:
            client = distributed.Client(scheduler, timeout=10, set_as_default=False)
        except OSError as error:
            raise OSError(f"no Dask scheduler answers at {scheduler}; start one with: dask scheduler") from error
        with client:
            if not client.nthreads():
                note(f"Waiting for a worker; start one with: dask worker {scheduler}")
            yield client.get_executor(pure=False)
        return
    on_gpu = getattr(job, "device", "cpu") != "cpu"
    count = min(workers, tasks) if workers else 1 if on_gpu else min(thread_count(), tasks // _TASKS_PER_WORKER)
    if count <= 1:
        yield None
        return
    # Whole frames on one thread each scale better than the threads within a frame.
    pool = _Pool(count, job.compiles)
    try:
        with threads_per_worker(max(thread_count() // count, 1)):
            yield pool
    except BrokenProcessPool:
        raise OSError("a worker was killed, perhaps for memory; run again to resume, with fewer --workers") from None
    finally:
        pool.shutdown(cancel_futures=True)


class _Pool(ProcessPoolExecutor):
    """Processes that drop their work at once on Ctrl-C, without a traceback, and never outlive the command."""

    def __init__(self, count: int, compiles: bool) -> None:
        super().__init__(count, multiprocessing.get_context("spawn"), _start_worker, (compiles,))
        self._unstarted = count

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        if not self._unstarted:
            return super().submit(_interruptibly, work, *arguments)
        # Each of the first tasks starts a process, which inherits this deafness for as long as it loads.
        self._unstarted -= 1
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return super().submit(_interruptibly, work, *arguments)
        finally:
            signal.signal(signal.SIGINT, handler)


def _start_worker(compiles: bool) -> None:
    signal.signal(signal.SIGINT, lambda *_: _interrupted.set())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if compiles:
        announce_compiling()


def _interruptibly(work: Callable[..., Any], *arguments: Any) -> Any:
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if _interrupted.is_set():
            raise KeyboardInterrupt
        return work(*arguments)
    except KeyboardInterrupt:
        _interrupted.set()
        raise
    finally:
        signal.signal(signal.SIGINT, handler)


def _exit_with_parent() -> None:
    """After a kill, a worker would otherwise wait for tasks for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
