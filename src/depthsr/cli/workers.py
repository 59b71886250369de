"""Where the frames of a folder are worked on: here, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from depthsr.cli.terminal import announce_compiling
from depthsr.extras import require
from depthsr.jobs import Job
from depthsr.threads import thread_count

_TASKS_PER_WORKER = 4  # with fewer, starting a process costs more than it saves


@contextmanager
def executor_for(job: Job, tasks: int, workers: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler:
        distributed = require("distributed", "dask", "--scheduler")
        try:
            client = distributed.Client(scheduler, timeout=10, set_as_default=False)
        except OSError as error:
            raise OSError(f"no Dask scheduler answers at {scheduler}; start one with: dask scheduler") from error
        with client:
            yield client.get_executor(pure=False)
        return
    on_gpu = getattr(job, "device", "cpu") != "cpu"
    count = min(workers, tasks) if workers else 1 if on_gpu else min(thread_count(), tasks // _TASKS_PER_WORKER)
    if count <= 1:
        yield None
        return
    # Whole frames on one thread each scale better than the threads within a frame.
    threads = max(thread_count() // count, 1)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (job.compiles,))
    before = dict(os.environ)
    os.environ["OMP_NUM_THREADS"] = str(threads)  # NumPy reads it on import, ahead of any initialiser.
    try:
        yield pool
    except BrokenProcessPool:
        raise OSError("a worker was killed, perhaps for memory; run again to resume, with fewer --workers") from None
    finally:
        pool.shutdown(cancel_futures=True)
        os.environ.clear()
        os.environ.update(before)


def _start_worker(compiles: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command decides when to stop.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if compiles:
        announce_compiling()


def _exit_with_parent() -> None:
    """After a kill, a worker would otherwise wait for tasks for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
