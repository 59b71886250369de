"""depthsr fuse"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr.cli import options

_BURST, _SLIDING = 63, 7  # frames in the default windows


@options.with_groups
def fuse(
    source: Annotated[Path, Argument(metavar="INPUT", help="A recording, or a folder of depth maps.")],
    writing: options.Writing,
    enlarging: options.Enlarging,
    reading: options.Reading,
    colors: Annotated[
        Path | None, Argument(metavar="[COLORS]", help="A folder of photos; the same as --guide.")
    ] = None,
    method: Annotated[
        str | None, Option("--method", "-m", help="learned, photogeometric, map-l2 or map-l1. [default: learned]")
    ] = None,
    reference: Annotated[
        int | None, Option(help="The frame whose view one result shows, counted from 0. [default: the middle]")
    ] = None,
    window: Annotated[
        int | None, Option(min=1, help=f"Frames per result. [default: {_BURST} for a file, {_SLIDING} for many]")
    ] = None,
    color_output: Annotated[Path | None, Option(help="Also write the enlarged colour.")] = None,
    model: options.Model = None,
) -> None:
    """Fuse a burst of frames into one sharp depth map."""
    from depthsr.batch import Fuse
    from depthsr.batch.running import names_one_file
    from depthsr.cli.running import run_job
    from depthsr.learned import Learned

    if model and method not in (None, "learned"):
        raise ValueError("--model is for the learned method; leave out --method")
    window = window or (_BURST if names_one_file(writing.output) else _SLIDING)
    job = Fuse(**enlarging.fields(), method=Learned(model.resolve(strict=True)) if model else method, window=window)
    reading = replace(reading, guide=reading.guide or colors)
    run_job(job, source, reading, writing, reference=reference, color_output=color_output)
