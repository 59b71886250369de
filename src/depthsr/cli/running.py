"""What `upsample` and `fuse` do with their jobs: open the input, run, and say what happened."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from typer import Exit

from depthsr import batch
from depthsr.batch.jobs import Job
from depthsr.batch.running import names_one_file
from depthsr.cli.options import Reading, Writing, parse_frames
from depthsr.cli.terminal import announce_compiling, note, progress_bar
from depthsr.io.errors import listing


def run_job(job: Job, source: Path, reading: Reading, writing: Writing, **more: Any) -> None:
    options: dict[str, Any] = vars(writing) | more | {"frames": parse_frames(writing.frames)}
    output, workers, scheduler = (options.pop(name) for name in ("output", "workers", "scheduler"))
    recording = reading.open(source)
    for text in recording.notes:
        note(text)
    if recording.unused:
        note(f"Not used: {listing(recording.unused)}")
    if recording.unpaired:
        note(f"Left out for want of a colour frame (--no-guide keeps them): {listing(recording.unpaired)}")
    if job.compiles or recording.frames[0].needs_registration:
        announce_compiling()

    is_one = names_one_file(output)
    place: AbstractContextManager[Any] = nullcontext()
    if not is_one:
        from depthsr.cli.workers import executor_for  # One result need not wait for multiprocessing to load.

        tasks = len({job.context(index, len(recording)) for index in range(len(recording))[options["frames"]]})
        place = executor_for(job, tasks, workers, scheduler)
    with place as executor, progress_bar("Working") as progress:
        report = batch.run(recording, output, job, executor=executor, progress=progress, **options)
    for name, cause in sorted(report.failed.items()):
        note(f"Skipped {name}: {cause}")
    for text in report.notes:
        note(text)
    if not is_one:
        counts = {"written": report.written, "kept from an earlier run": report.kept, "skipped": len(report.failed)}
        note(f"Frames in {output}: " + ", ".join(f"{count} {what}" for what, count in counts.items() if count))
    if report.failed:
        raise Exit(1)
