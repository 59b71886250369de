"""A z-buffer and a shader for triangle meshes. Points are in the camera's frame."""

import numpy as np

from depthsr._support.compiled import kernel

NEAREST = 0.05  # metres: the near clipping plane
SUBPIXELS = 3  # odd, so that one of them is the pixel's centre


@kernel
def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    normals = np.zeros_like(vertices)
    for a, b, c in faces:
        normal = _cross(_minus(vertices[b], vertices[a]), _minus(vertices[c], vertices[a]))
        for axis in range(3):
            for corner in a, b, c:
                normals[corner, axis] += normal[axis]
    for row in normals:
        row /= np.sqrt(_dot(row, row)) + 1e-30
    return normals


@kernel
def rasterize(points: np.ndarray, faces: np.ndarray, intrinsics: tuple, height: int, width: int) -> tuple:
    """Inverse depth (0 where there is nothing) and the face, per pixel. `intrinsics` is (fx, fy, cx, cy)."""
    fx, fy, cx, cy = intrinsics
    inverse, hit = np.zeros((height, width), np.float32), np.full((height, width), -1, np.int32)
    for face in range(len(faces)):
        a, b, c = _row(points, faces[face, 0]), _row(points, faces[face, 1]), _row(points, faces[face, 2])
        if max(a[2], b[2], c[2]) < NEAREST:
            continue
        left, right, top, bottom = _bounds(a, b, c, intrinsics, height, width)
        if left > right or top > bottom:
            continue
        # Edge functions of the ray need no clipping (Olano and Greer, 1997), and sum to the inverse depth.
        u, v, w = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = _dot(a, u)
        if abs(volume) < 1e-18:
            continue
        step = 1 / (fx * volume)
        rise = (u[0] + v[0] + w[0]) * step
        for row in range(top, bottom + 1):
            ray, first, last, level = (-cx / fx, (row - cy) / fy, 1.0), float(left), float(right), 0.0
            for edge in u, v, w:
                value, slope = _dot(edge, ray) / volume, edge[0] * step + 1e-30
                first, last = (max(first, -value / slope), last) if slope > 0 else (first, min(last, -value / slope))
                level += value
            if first <= last:
                for column in range(np.uint32(np.ceil(first)), np.uint32(last + 1)):
                    own, x = np.float32(level + column * rise), np.uint32(column)
                    if inverse[row, x] < own < 1 / NEAREST:
                        inverse[row, x], hit[row, x] = own, face
    return inverse, hit


@kernel
def _bounds(a: tuple, b: tuple, c: tuple, intrinsics: tuple, height: int, width: int) -> tuple:
    """The pixels that a triangle may cover. A corner behind the camera moves to where its edges come into view."""
    fx, fy, cx, cy = intrinsics
    left, right, top, bottom = 1e9, -1e9, 1e9, -1e9
    for own, other in (a, b), (b, c), (c, a), (b, a), (c, b), (a, c):
        if max(own[2], other[2]) >= NEAREST:
            t = (NEAREST - own[2]) / (other[2] - own[2]) if own[2] < NEAREST else 0.0
            scale = 1 / max(own[2], NEAREST)
            x = (own[0] + t * (other[0] - own[0])) * scale * fx + cx
            y = (own[1] + t * (other[1] - own[1])) * scale * fy + cy
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    first_column, first_row = int(np.ceil(max(left, 0.0))), int(np.ceil(max(top, 0.0)))
    return first_column, int(np.floor(min(right, width - 1.0))), first_row, int(np.floor(min(bottom, height - 1.0)))


@kernel
def shade(
    inverse: np.ndarray, hit: np.ndarray, intrinsics: tuple, eye: np.ndarray, mesh: tuple, paint: tuple, light: tuple
) -> np.ndarray:
    """Linear RGB from a z-buffer that is `SUBPIXELS` times as fine. Only pixels on an outline shade every sample.

    `eye` is the camera-to-world matrix. `Room` describes `mesh`, `paint` and `light`, which are in the world's frame.
    """
    fx, fy, cx, cy = intrinsics
    height, width = hit.shape[0] // SUBPIXELS, hit.shape[1] // SUBPIXELS
    radiance, material_of, sky = np.zeros((height, width, 3), np.float32), paint[0], light[0]
    for row in range(height):
        for column in range(width):
            top, left, middle = row * SUBPIXELS, column * SUBPIXELS, SUBPIXELS // 2
            own, level, outline = hit[top + middle, left + middle], inverse[top + middle, left + middle], False
            for y in range(top, top + SUBPIXELS, SUBPIXELS - 1):
                for x in range(left, left + SUBPIXELS, SUBPIXELS - 1):
                    outline |= material_of[hit[y, x]] != material_of[own] or abs(inverse[y, x] - level) > 0.01 * level
            first, last = (0, SUBPIXELS) if outline else (middle, middle + 1)
            for y in range(top + first, top + last):
                for x in range(left + first, left + last):
                    color = (float(sky[0]), float(sky[1]), float(sky[2]))
                    if hit[y, x] >= 0:
                        z = 1 / inverse[y, x]
                        point = _moved(eye, ((x - cx) / fx * z, (y - cy) / fy * z, z))
                        color = _radiance(hit[y, x], point, z * SUBPIXELS / fx, eye, mesh, paint, light)
                    for channel in range(3):
                        radiance[row, column, channel] += color[channel] / (last - first) ** 2
    return radiance


@kernel
def _radiance(
    face: int, point: tuple, footprint: float, eye: np.ndarray, mesh: tuple, paint: tuple, light: tuple
) -> tuple:
    """Blinn-Phong under point lamps with shadows."""
    vertices, faces, normals, tints = mesh
    material_of, materials, textures = paint
    _, ambient, lamps, to_lamps, shadow_maps = light
    i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
    a, b, c = _minus(_row(vertices, i), point), _minus(_row(vertices, j), point), _minus(_row(vertices, k), point)
    flat = _cross(_minus(b, a), _minus(c, a))
    area = _dot(flat, flat) + 1e-30
    u, v = _dot(_cross(b, c), flat) / area, _dot(_cross(c, a), flat) / area
    tint = _mix(_row(tints, i), _row(tints, j), _row(tints, k), u, v)
    normal = _unit(_mix(_row(normals, i), _row(normals, j), _row(normals, k), u, v))
    toward = _unit(_minus((eye[0, 3], eye[1, 3], eye[2, 3]), point))
    facing = _dot(normal, toward)
    if facing < 0:
        normal, facing = (-normal[0], -normal[1], -normal[2]), -facing
    material = materials[material_of[face]]
    coarse = _texture(textures, material, 0, point, normal, footprint / np.sqrt(facing + 0.02))
    fine = _texture(textures, material, 1, point, normal, footprint / np.sqrt(facing + 0.02))
    gloss, shininess = material[-2], material[-1]
    diffuse, glint = max(ambient[3] + _dot(normal, ambient), 0.0), 0.0
    for n in range(len(lamps)):
        way = _minus(lamps[n], point)
        falloff, way = lamps[n, 3] / np.sqrt(1 + _dot(way, way)), _unit(way)
        cosine = _dot(normal, way)
        if cosine > 0:
            lifted = (point[0] + 0.02 * normal[0], point[1] + 0.02 * normal[1], point[2] + 0.02 * normal[2])
            lit = falloff * _visible(shadow_maps[n], _moved(to_lamps[n], lifted))
            halfway = _dot(normal, _unit((way[0] + toward[0], way[1] + toward[1], way[2] + toward[2])))
            diffuse += lit * cosine
            glint += lit * gloss / (1 + shininess * (1 - halfway)) ** 2
    red, green, blue = coarse[0] * fine[0], coarse[1] * fine[1], coarse[2] * fine[2]
    return tint[0] * red * diffuse + glint, tint[1] * green * diffuse + glint, tint[2] * blue * diffuse + glint


@kernel
def _texture(
    textures: np.ndarray, material: np.ndarray, layer: int, point: tuple, normal: tuple, footprint: float
) -> tuple:
    """A gain for each channel. The texture is projected along the axis nearest the normal, from its mipmap."""
    index, contrast, density, cosine, sine, shift = material[6 * layer : 6 * layer + 6]
    if contrast == 0:
        return 1.0, 1.0, 1.0
    x, z = cosine * point[0] + sine * point[2], cosine * point[2] - sine * point[0]
    across, ahead = abs(cosine * normal[0] + sine * normal[2]), abs(cosine * normal[2] - sine * normal[0])
    u, v = (x, z) if abs(normal[1]) > max(across, ahead) else (z if across > ahead else x, point[1])
    side, level, start = textures.shape[1], 0, 0
    while density * footprint > 1.4 * (1 << level) and side >> level > 4:
        level, start = level + 1, start + (side >> level)
    u, v, last = (u * density + shift) / (1 << level), (v * density + shift) / (1 << level), (side >> level) - 1
    left, top = int(np.floor(u)), int(np.floor(v))
    u, v, image = u - left, v - top, textures[int(index)]
    left, right, top, bottom = start + (left & last), start + (left + 1 & last), top & last, top + 1 & last
    upper, lower = _lerp(image[top, left], image[top, right], u), _lerp(image[bottom, left], image[bottom, right], u)
    red, green, blue = _lerp(upper, lower, v)
    return _gain(contrast * red), _gain(contrast * green), _gain(contrast * blue)


@kernel
def _gain(x: float) -> float:
    """Positive and close to exp(x), at a fraction of its cost."""
    return 1 + x if x > 0 else 1 / (1 - x + x * x)


@kernel
def _visible(shadow_map: np.ndarray, point: tuple) -> float:
    """The share of a lamp that a point in its frame sees, by percentage-closer filtering. The map spans 90 degrees."""
    half = len(shadow_map) / 2
    u, v = (point[0] / point[2] + 1) * half - 0.5, (point[1] / point[2] + 1) * half - 0.5
    if not (point[2] > NEAREST and 0 <= u < 2 * half - 1 and 0 <= v < 2 * half - 1):
        return 1.0
    left, top, limit = int(u), int(v), (1 + 1.5 / half) / point[2]
    u, v = u - left, v - top
    upper = (shadow_map[top, left] < limit) * (1 - u) + (shadow_map[top, left + 1] < limit) * u
    lower = (shadow_map[top + 1, left] < limit) * (1 - u) + (shadow_map[top + 1, left + 1] < limit) * u
    return upper + v * (lower - upper)


# Vectors are tuples, which Numba keeps in registers.
@kernel
def _row(table: np.ndarray, index: int) -> tuple:
    return table[index, 0], table[index, 1], table[index, 2]


@kernel
def _dot(a: tuple, b: tuple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: tuple, b: tuple) -> tuple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _minus(a: tuple, b: tuple) -> tuple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _unit(a: tuple) -> tuple:
    scale = 1 / np.sqrt(_dot(a, a) + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale


@kernel
def _lerp(a: tuple, b: tuple, t: float) -> tuple:
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2])


@kernel
def _mix(a: tuple, b: tuple, c: tuple, u: float, v: float) -> tuple:
    w = 1 - u - v
    return u * a[0] + v * b[0] + w * c[0], u * a[1] + v * b[1] + w * c[1], u * a[2] + v * b[2] + w * c[2]


@kernel
def _moved(matrix: np.ndarray, a: tuple) -> tuple:
    return _dot(matrix[0], a) + matrix[0, 3], _dot(matrix[1], a) + matrix[1, 3], _dot(matrix[2], a) + matrix[2, 3]
