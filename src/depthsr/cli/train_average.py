"""depthsr train average"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr.cli.terminal import note


def average(
    stages: Annotated[list[Path], Argument(help="Single-frame weights, each trained on from the one before.")],
    output: Annotated[Path, Option("--output", "-o", help="The weights file to write.")],
) -> None:
    """Average stages of one training. The mean keeps most of what each stage learned."""
    from depthsr.batch.ownership import protect

    if output.suffix.lower() != ".onnx" or output.is_dir():
        raise ValueError(f"the output is {output}; weights are one file, whose name ends in .onnx")
    protect(stages, [output])

    from depthsr.learned.models import weights

    weights.average(stages, output)
    note(f"Wrote {output}")
