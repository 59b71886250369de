"""Enlarge every frame of a recording that has poses, and merge them into one coloured mesh with Open3D.

pip install open3d
python examples/open3d_reconstruction.py scan/ scene.ply
"""

import json
import sys
from pathlib import Path

import numpy as np
import open3d as o3d

import depthsr
from depthsr import batch

VOXEL, FARTHEST = 0.008, 4.0  # metres


def main(recording: str, mesh_file: str) -> None:
    folder = Path(mesh_file).with_suffix(".frames")
    report = batch.run(recording, folder, batch.Upsample())
    for name, cause in report.failed.items():
        print(f"skipped {name}: {cause}")
    if not (folder / "trajectory.log").exists():
        sys.exit(f"{recording} has no poses; run Open3D's reconstruction system on {folder / 'config.json'}")

    # From here on, Open3D reads the folder with its own functions.
    units = json.loads((folder / "config.json").read_text())["depth_scale"]
    camera = o3d.io.read_pinhole_camera_intrinsic(str(folder / "intrinsic.json"))
    views = o3d.io.read_pinhole_camera_trajectory(str(folder / "trajectory.log")).parameters
    matrix = o3d.core.Tensor(camera.intrinsic_matrix)
    grid = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight", "color"), (o3d.core.float32,) * 3, (1, 1, 3), VOXEL, 16, 4000
    )
    for frame, view in zip(depthsr.open_recording(folder), views, strict=True):
        if np.isfinite(view.extrinsic).all():  # A frame without a pose has NaN.
            depth = o3d.t.io.read_image(str(folder / "depth" / f"{frame.name}.png"))
            color = o3d.t.io.read_image(str(folder / "color" / f"{frame.name}.jpg"))
            geometry = matrix, o3d.core.Tensor(view.extrinsic), units, FARTHEST
            grid.integrate(grid.compute_unique_block_coordinates(depth, *geometry), depth, color, *geometry)
    mesh = grid.extract_triangle_mesh(weight_threshold=0.5).to_legacy()
    o3d.io.write_triangle_mesh(mesh_file, mesh)
    print(f"wrote {mesh_file}: {len(mesh.triangles)} triangles")


if __name__ == "__main__":
    main(*sys.argv[1:])
