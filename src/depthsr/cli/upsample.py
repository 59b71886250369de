"""depthsr upsample"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from depthsr.cli import options


@options.with_groups
def upsample(
    source: options.Input,
    writing: options.Writing,
    enlarging: options.Enlarging,
    reading: options.Reading,
    method: options.Method = None,
    temporal: Annotated[
        bool, Option("--temporal", help="Steady each frame with the ones before it; the method defaults to fast.")
    ] = False,
    device: Annotated[str, Option(help="cpu, or cuda for the learned methods.")] = "cpu",
    model: options.Model = None,
    dictionary: Annotated[Path | None, Option(help="A file from `depthsr train dictionary`, for edge-guided.")] = None,
) -> None:
    """Enlarge a depth map, or each frame of a recording."""
    from depthsr.batch import Upsample
    from depthsr.cli.running import run_job

    job = Upsample(**enlarging.fields(), method=_settings(method, model, dictionary), device=device, temporal=temporal)
    run_job(job, source, reading, writing)


def _settings(method: str | None, model: Path | None, dictionary: Path | None) -> Any:
    from depthsr.edge_guided import EdgeGuided
    from depthsr.learned import Learned

    if model and (dictionary or method not in (None, "learned", "fast")):
        raise ValueError("--model is for the learned methods; leave out --method and --dictionary")
    if dictionary and method not in (None, "edge-guided"):
        raise ValueError("--dictionary is for the edge-guided method; leave out --method")
    if model:
        return Learned(model.resolve(strict=True))
    return EdgeGuided(dictionary=dictionary.resolve(strict=True)) if dictionary else method
