"""depthsr export"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from depthsr.cli.terminal import note


class Method(StrEnum):
    learned = "learned"
    fast = "fast"


def export(
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path("depthsr.onnx"),
    method: Annotated[Method, Option(help="Which network.")] = Method.learned,
    model: Annotated[Path | None, Option(help="Weights from `depthsr train network`, in place of --method.")] = None,
) -> None:
    """Write one ONNX file for apps: depth (h, w) float32 and guide (H, W, 3) uint8 in, (H, W) filled depth out."""
    from depthsr.learned import Learned
    from depthsr.learned.export import export

    weights = model or Learned(method.value).path
    if output.suffix.lower() != ".onnx" or output.is_dir():
        raise ValueError(f"the output is {output}; give a file's name that ends in .onnx")
    if output.exists() and weights.exists() and output.samefile(weights):
        raise ValueError(f"{output} would overwrite the weights to export; choose another output")
    export(weights, output)
    note(f"Wrote {output}")
