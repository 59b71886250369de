"""depthsr train network"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr.cli.terminal import note, progress_bar


class Model(StrEnum):
    learned = "learned"
    fast = "fast"
    fusion = "fusion"
    vdsr = "vdsr"
    vdsr_point = "vdsr-point"


def network(
    folder: Annotated[
        Path | None, Argument(help="Sharp depth with its photos, to fine-tune on. Without it, scenes are generated.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The weights file to write.")] = Path("network.onnx"),
    model: Annotated[Model, Option(help="Which network to train.")] = Model.learned,
    start: Annotated[Path | None, Option(help="Weights to go on from. With a folder: the shipped ones.")] = None,
    steps: Annotated[int | None, Option(min=1, help="[default: by the model; 2000 to fine-tune]")] = None,
    rate: Annotated[float | None, Option(min=1e-6, max=0.1, help="The learning rate. [default: by the model]")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    batch: Annotated[int, Option(min=1, max=64, help="Multiplies the crops in each step.")] = 1,
    workers: Annotated[int, Option(min=0, max=256, help="Processes that make the scenes. Use them with a GPU.")] = 0,
    device: Annotated[str, Option(help="cpu, cuda or cuda:N.")] = "cpu",
) -> None:
    """Train a network, or fine-tune one on your own frames. After a stop, the same command resumes."""
    from depthsr.io.recordings import open_recording
    from depthsr.learned import Learned

    if output.suffix.lower() != ".onnx" or output.is_dir():
        raise ValueError(f"the output is {output}; weights are one file, whose name ends in .onnx")
    if model is Model.fusion and folder:
        raise ValueError("the fusion network trains only on generated bursts; leave out the folder")
    if model in (Model.vdsr, Model.vdsr_point) and (folder or start):
        raise ValueError(f"the {model} network trains only from scratch; leave out the folder and --start")
    if start and output.exists() and output.samefile(start):
        raise ValueError(f"{output} would overwrite the weights to start from; choose another output")
    frames = open_recording(folder) if folder else ()
    if frames and (frames[0].color is None or not frames[0].registered):
        raise ValueError(f"{folder} has no photos of the same view as its depth; fine-tuning needs both, registered")

    from depthsr.training.batches import Supply
    from depthsr.training.loop import train

    supply = Supply(seed, batch, workers)
    if model is Model.fusion:
        from depthsr.training.burst_stage import burst_stage

        stage = burst_stage(supply, steps, start)
    elif model in (Model.vdsr, Model.vdsr_point):
        from depthsr.training.vdsr_stage import vdsr_stage

        stage = vdsr_stage("bicubic" if model is Model.vdsr else "point", supply, steps)
    else:
        from depthsr.training.frame_stage import frame_stage

        stage = frame_stage(
            model.value, supply, steps, start or (Learned(model.value).path if folder else None), frames
        )
    with progress_bar("Training") as progress:
        train(replace(stage, rate=rate or stage.rate), output, device, progress)
    note(f"Wrote {output}")
