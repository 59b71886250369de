"""depthsr train dictionary"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr.cli.terminal import announce_compiling, note, progress_bar


def dictionary(
    folder: Annotated[
        Path | None, Argument(help="Sharp depth maps to learn from. Without it, scenes are generated.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path("dictionary.npz"),
    scale: Annotated[list[int] | None, Option(help="A scale to learn; may be repeated. [default: 2, 3, 4]")] = None,
    patches: Annotated[int, Option(help="Training patches per scale.")] = 100_000,
    patch: Annotated[int, Option(help="The side of a patch, in output pixels.")] = 9,
    atoms: Annotated[int, Option(help="Atoms in each dictionary.")] = 512,
    sparsity: Annotated[int, Option(help="Atoms per patch.")] = 3,
    rounds: Annotated[int, Option(help="Rounds of K-SVD.")] = 20,
    fast: Annotated[bool, Option("--fast", help="Show each round only a tenth of the patches.")] = False,
    seed: Annotated[int, Option(help="The same seed gives the same dictionary.")] = 0,
) -> None:
    """Learn the edge dictionaries of the edge-guided method."""
    from depthsr.batch.ownership import protect
    from depthsr.edge_guided import Training
    from depthsr.edge_guided.dictionary import save_dictionary
    from depthsr.edge_guided.training import SCALES, train_dictionary
    from depthsr.io.recordings.files import subfolder
    from depthsr.io.recordings.roles import sort_by_role

    training = Training(patch, atoms, sparsity, patches, rounds, fast, seed)
    if output.suffix.lower() != ".npz" or output.is_dir():
        raise ValueError(f"the output is {output}; a dictionary is one file, whose name ends in .npz")
    depths = [] if folder is None else sort_by_role(subfolder(folder, "depth") or folder)[0]
    if folder is not None and not depths:
        raise ValueError(f"{folder} is no folder of depth maps; give one, or none to train on generated scenes")
    protect(depths, [output])
    announce_compiling()
    with progress_bar("Training") as progress:
        pairs = train_dictionary(depths, training, scale or SCALES, progress)
    save_dictionary(output, pairs)
    note(f"Wrote {output}")
