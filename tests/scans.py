"""Two views of one wall, saved in each layout as its maker describes it."""

import json
import struct

import numpy as np
from recorded import color_of, save
from scipy.spatial.transform import Rotation

NORMAL, DISTANCE = np.array([0.2, -0.3, 0.9]) / np.linalg.norm([0.2, -0.3, 0.9]), 2.5
K = np.array([[30, 0, 16.2], [0, 31, 11.1], [0, 0, 1]])  # of the 32x24 depth; the first pixel's centre is (0, 0)
PHOTO = 96, 128
PHOTO_K = np.array([[120, 0, 66.3], [0, 124, 45.9], [0, 0, 1]])
FLIP = np.diag([1, -1, -1, 1])  # to OpenGL's and ARKit's axes
LEVELS = np.tile(np.uint8([0, 1, 2, 2]), (24, 8))


def motion(turn, shift):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), shift
    return matrix


POSES = [motion([0.1, 0.2, -0.3], [0.3, -0.2, 0.1]), motion([0.3, -0.1, 0.5], [-0.4, 0.5, 0.6])]


def metres(pose, matrix=K, shape=(24, 32)):
    rows, columns = np.indices(shape)
    rays = np.dstack([columns, rows, np.ones(shape)]) @ np.linalg.inv(matrix).T @ pose[:3, :3].T
    return (DISTANCE - NORMAL @ pose[:3, 3]) / (rays @ NORMAL)


def stored(pose, unit=1000, *more):
    return (metres(pose, *more) * unit).round().astype(np.uint16)


def off_the_wall(points):
    return np.abs(np.reshape(points, (-1, 3)) @ NORMAL - DISTANCE).max()


def in_world(frame):
    points = frame.camera.back_project(frame.depth / frame.depth_scale)
    return points @ frame.pose[:3, :3].T + frame.pose[:3, 3]


def text(numbers, end="\n"):
    return end.join(" ".join(map(str, row)) for row in np.atleast_2d(numbers)) + "\n"


def nerfstudio(folder):
    frames = []
    for n, pose in enumerate(POSES):
        save(folder / f"depths/d{n}.png", stored(pose))
        save(folder / f"images/{n}.jpg", color_of(n, PHOTO))
        paths = {"file_path": f"./images/{n}.jpg", "depth_file_path": f"depths/d{n}.png"}
        frames.append(paths | {"transform_matrix": (pose @ FLIP).tolist(), "fl_x": 120})
    shared = {"camera_model": "OPENCV", "fl_y": 124, "cx": 66.8, "cy": 46.4, "w": 128, "h": 96, "k1": 0}
    save(folder / "transforms.json", json.dumps(shared | {"frames": frames}))


def polycam(folder):
    for n, pose in enumerate(POSES):
        name = 86_000_000_000 + 500_000 * n
        save(folder / f"keyframes/depth/{name}.png", stored(pose))
        save(folder / f"keyframes/confidence/{name}.png", np.uint8([0, 127, 255])[LEVELS])
        for prefix, drift in ("", 0.1), ("corrected_", 0):
            save(folder / f"keyframes/{prefix}images/{name}.jpg", color_of(n if prefix else 9, PHOTO))
            entries = {f"t_{r}{c}": (pose @ FLIP)[r, c] + drift * (c == 3) for r in range(3) for c in range(4)}
            camera = {"fx": 120, "fy": 124, "cx": 66.3, "cy": 45.9, "width": 128, "height": 96, "blur_score": 99}
            save(folder / f"keyframes/{prefix}cameras/{name}.json", json.dumps(camera | entries))


def arkit_scenes(folder):
    track = []
    for n, pose in enumerate(POSES):
        time, inverse = 305.377 + n / 10, np.linalg.inv(pose)
        save(folder / f"lowres_depth/41069021_{time:.3f}.png", stored(pose))
        save(folder / f"confidence/41069021_{time:.3f}.png", LEVELS)
        save(folder / f"lowres_wide/41069021_{time:.3f}.png", color_of(n))
        save(folder / f"lowres_wide_intrinsics/41069021_{time + 0.001:.3f}.pincam", "32 24 30 31 16.2 11.1")
        track.append([time, *Rotation.from_matrix(inverse[:3, :3]).as_rotvec(), *inverse[:3, 3]])
    save(folder / "lowres_wide.traj", text(track))


def scanner_app(folder):
    for n, pose in enumerate(POSES):
        save(folder / f"depth_{6 * n:05d}.png", stored(pose))
        save(folder / f"conf_{6 * n:05d}.png", LEVELS)
        save(folder / f"frame_{6 * n:05d}.jpg", color_of(n, PHOTO))
        fields = {"cameraPoseARFrame": (pose @ FLIP).ravel().tolist(), "intrinsics": PHOTO_K.ravel().tolist()}
        save(folder / f"frame_{6 * n:05d}.json", json.dumps(fields | {"time": 7 + n}))


def record3d_export(folder):
    import OpenEXR

    rows = [[*Rotation.from_matrix((pose @ FLIP)[:3, :3]).as_quat(), *pose[:3, 3]] for pose in POSES]
    save(folder / "metadata.json", json.dumps({"w": 128, "h": 96, "K": PHOTO_K.T.ravel().tolist(), "poses": rows}))
    (folder / "depth").mkdir()
    for n, pose in enumerate(POSES):
        channels = {"R": metres(pose).astype(np.float16), **dict.fromkeys("GB", np.zeros((24, 32), np.float16))}
        OpenEXR.File({}, channels).write(str(folder / f"depth/{n}.exr"))
        save(folder / f"rgb/{n}.jpg", color_of(n, PHOTO))


def colmap(folder, binary=False):
    """In units of a quarter of a metre."""
    images = []
    for n, pose in enumerate(POSES):
        for kind, unit in ("photometric", 9), ("geometric", 4):
            content = b"32&24&1&" + (metres(pose) * unit).astype("<f4").tobytes()
            save(folder / f"stereo/depth_maps/view {n}.jpg.{kind}.bin", content)
        save(folder / f"images/view {n}.jpg", color_of(n, PHOTO))
        inverse = np.linalg.inv(pose)
        images.append([n + 1, *np.roll(Rotation.from_matrix(inverse[:3, :3]).as_quat(), 1), *inverse[:3, 3] * 4, 7])
    if binary:
        save(folder / "sparse/cameras.bin", struct.pack("<QIiQQ4d", 1, 7, 1, 128, 96, 120, 124, 66.8, 46.4))
        point = struct.pack("<Q2dq", 1, 3.5, 4.5, -1)
        rows = (struct.pack("<I7dI", *row) + f"view {n}.jpg\0".encode() + point for n, row in enumerate(images))
        save(folder / "sparse/images.bin", struct.pack("<Q", 2) + b"".join(rows))
    else:
        save(folder / "sparse/cameras.txt", "# Camera list\n7 PINHOLE 128 96 120 124 66.8 46.4\n")
        rows = (f"{' '.join(map(str, row))} view {n}.jpg\n{'3.5 4.5 -1' * n}\n" for n, row in enumerate(images))
        save(folder / "sparse/images.txt", "# Image list\n" + "".join(rows))


def colmap_binary(folder):
    colmap(folder, binary=True)


def bop(folder):
    entries = {}
    for n, (pose, step) in enumerate(zip(POSES, (0.1, 0.25), strict=True)):
        save(folder / f"depth/{5 * n:06d}.png", stored(pose, 1000 / step))
        save(folder / f"rgb/{5 * n:06d}.png", color_of(n))
        inverse = np.linalg.inv(pose)
        entries[5 * n] = {"cam_K": K.ravel().tolist(), "depth_scale": step}
        entries[5 * n] |= {"cam_R_w2c": inverse[:3, :3].ravel().tolist(), "cam_t_w2c": list(1000 * inverse[:3, 3])}
    save(folder / "scene_camera.json", json.dumps(entries))


def seven_scenes(folder, matrix=((585, 0, 320), (0, 585, 240), (0, 0, 1)), shape=(480, 640)):
    for n, pose in enumerate(POSES):
        save(folder / f"frame-{n:06d}.depth.png", stored(pose, 1000, matrix, shape))
        save(folder / f"frame-{n:06d}.color.png", color_of(n))
        save(folder / f"frame-{n:06d}.pose.txt", text(pose, "\t\r\n"))


def three_d_match(folder):
    seven_scenes(folder, K, (24, 32))
    save(folder.parent / "camera-intrinsics.txt", text(K))


def replica(folder):
    for n, pose in enumerate(POSES):
        save(folder / f"results/depth{n + 1:06d}.png", stored(pose, 6553.5))
        save(folder / f"results/frame{n + 1:06d}.jpg", color_of(n))
    save(folder / "traj.txt", text([pose.ravel() for pose in (np.eye(4), *POSES)]))
    camera = {"w": 32, "h": 24, "fx": 30, "fy": 31, "cx": 16.2, "cy": 11.1, "scale": 6553.5}
    save(folder.parent / "cam_params.json", json.dumps({"camera": camera}))


def kitti(folder):
    """The world is east, north and up from the first GPS fix."""
    links = {
        "velo_to_cam": motion([1.2, -1.2, 1.2], [0, -0.08, -0.27]),
        "imu_to_velo": motion([0, 0.01, 0], [-0.8, 0.3, -0.8]),
    }
    for name, link in links.items():
        content = f"calib_time: 15-Mar-2012 11:37:16\nR: {text(link[:3, :3].ravel())}T: {text(link[:3, 3])}"
        save(folder.parent / f"calib_{name}.txt", content)
    rectify, baseline = motion([0.01, 0.02, 0], [0, 0, 0]), np.array([0.06, 0, 0.003])
    content = (
        f"calib_time: 09-Jan-2012 13:57:47\nS_rect_02: 3.2e+01 2.4e+01\nR_rect_00: {text(rectify[:3, :3].ravel())}"
    )
    save(folder.parent / "calib_cam_to_cam.txt", content + f"P_rect_02: {text(np.c_[K, K @ baseline].ravel())}")
    from_imu = motion([0, 0, 0], baseline) @ rectify @ links["velo_to_cam"] @ links["imu_to_velo"]
    radius = 6378137 * np.cos(np.radians(49))
    for n, imu in enumerate([np.eye(4), *(pose @ from_imu for pose in POSES)]):
        east, north, up = imu[:3, 3]
        latitude = np.degrees(2 * np.arctan(np.tan(np.radians(90 + 49) / 2) * np.exp(north / radius))) - 90
        yaw, pitch, roll = Rotation.from_matrix(imu[:3, :3]).as_euler("ZYX")
        fix = [latitude, 8 + np.degrees(east / radius), 100 + up, roll, pitch, yaw, *[0] * 24]
        save(folder / f"oxts/data/{n:010d}.txt", text(fix))
    for n, pose in enumerate(POSES):
        save(folder / f"proj_depth/velodyne_raw/image_02/{n + 1:010d}.png", stored(pose, 256))
        save(folder / f"image_02/data/{n + 1:010d}.png", color_of(n))


def scannet(folder):
    for n, pose in enumerate(POSES):
        save(folder / f"depth/{n}.png", stored(pose))
        save(folder / f"color/{n}.jpg", color_of(n, PHOTO))
        save(folder / f"pose/{n}.txt", text(pose))
    save(folder / "intrinsic/intrinsic_depth.txt", text(K))


def redwood(folder):
    for n, pose in enumerate(POSES):
        save(folder / f"depth/{n}.png", stored(pose))
        save(folder / f"image/{n}.jpg", color_of(n, PHOTO))
    save(folder / "trajectory.log", "".join(f"{n} {n} {n + 1}\n{text(pose)}" for n, pose in enumerate(POSES)))
    save(folder / "camera.txt", text(K))


def tum(folder):
    for n, pose in enumerate(POSES):
        save(folder / f"depth/{n}.500.png", stored(pose, 5000))
        save(folder / f"rgb/{n}.500.png", color_of(n))
    for name in "depth", "rgb":
        save(folder / f"{name}.txt", "".join(f"{n}.5 {name}/{n}.500.png\n" for n in range(2)))
    rows = [[n + 0.5, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()] for n, pose in enumerate(POSES)]
    save(folder / "groundtruth.txt", text(rows))
    save(folder / "camera.txt", text(K))


LAYOUTS = {
    nerfstudio: "Nerfstudio",
    polycam: "Polycam",
    arkit_scenes: "ARKitScenes",
    scanner_app: "3D Scanner App",
    record3d_export: "Record3D",
    colmap: "COLMAP",
    colmap_binary: "COLMAP",
    bop: "BOP",
    seven_scenes: "7-Scenes",
    three_d_match: "3DMatch",
    replica: "Replica",
    kitti: "KITTI",
    scannet: "ScanNet",
    redwood: "Open3D",
    tum: "TUM RGB-D",
}


def build(layout, parent):
    (folder := parent / "scan").mkdir(parents=True)
    layout(folder)
    return folder
