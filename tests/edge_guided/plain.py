"""Slow, obvious versions of the method's stages, in NumPy, SciPy and scikit-learn."""

import warnings

import numpy as np
from scipy import ndimage
from sklearn.linear_model import orthogonal_mp_gram


def shock_filter(image, steps, across, dt=0.2, a=0.4, theta=np.pi / 1000):
    def minmod(p, q):
        return np.where(p * q > 0, np.minimum(abs(p), abs(q)), 0)

    image = image.astype(complex)
    for _ in range(steps):
        p = np.pad(image, 1, "edge")
        left, right, up, down = image - p[1:-1, :-2], p[1:-1, 2:] - image, image - p[:-2, 1:-1], p[2:, 1:-1] - image
        x, y, xx, yy = (left + right).real, (up + down).real, right - left, down - up
        xy = (p[2:, 2:] + p[:-2, :-2] - p[2:, :-2] - p[:-2, 2:]) / 4
        normal = (xx * x * x + 2 * xy * x * y + yy * y * y) / (x * x + y * y + 1e-6)
        tangent = (xx * y * y - 2 * xy * x * y + yy * x * x) / (x * x + y * y + 1e-6)
        slope = np.hypot(minmod(left.real, right.real), minmod(up.real, down.real))
        shock = 2 / np.pi * np.arctan(a * image.imag / theta) * slope
        image = image + dt * (-shock + across * np.exp(1j * theta) * normal + tangent)
    return image.real


def omp(signals, atoms, sparsity):
    """One row of weights per signal."""
    atoms = atoms.astype(float)
    with warnings.catch_warnings(action="ignore"):  # about signals that need fewer atoms
        return orthogonal_mp_gram(atoms @ atoms.T, atoms @ signals.T, n_nonzero_coefs=sparsity).T


def recover(edges, pair, stride):
    size, padded = pair.patch, np.pad(edges, pair.patch, "symmetric")
    boxes = [
        np.s_[y : y + size, x : x + size]
        for y in range(0, padded.shape[0] - size + 1, stride)
        for x in range(0, padded.shape[1] - size + 1, stride)
    ]
    features = np.array([padded[box].ravel() for box in boxes]) @ pair.projection
    bell = np.exp(-(((np.arange(size) - size // 2) * 3.6 / size) ** 2) / 2)
    total, weight, taper = np.zeros(padded.shape), np.zeros(padded.shape), np.outer(bell, bell)
    for box, patch in zip(boxes, omp(features, pair.coarse, pair.sparsity) @ pair.fine, strict=True):
        total[box] += taper * patch.reshape(size, size)
        weight[box] += taper
    return (total[size:-size, size:-size] / weight[size:-size, size:-size]).clip(0, 1)


def interpolate(samples, edges, tolerance, connected, blend):
    scale, result, barrier = np.divide(edges.shape, samples.shape), np.zeros(edges.shape), 24.0 * edges**3
    cells = [((np.arange(n) + 0.5) * m / n).astype(int) for n, m in zip(edges.shape, samples.shape, strict=True)]
    for pixel in np.ndindex(edges.shape):
        i, j = cells[0][pixel[0]], cells[1][pixel[1]]
        distance = np.maximum.outer(abs(cells[0] - i), abs(cells[1] - j))
        near_edge = (edges[distance <= 2] >= 0.2).any()
        labels = ndimage.label((edges < 0.2) & (distance <= 3) & connected)[0] if near_edge else None
        found = []
        for sample in np.ndindex(5, 5):
            a, b = i + sample[0] - 2, j + sample[1] - 2
            if not (0 <= a < samples.shape[0] and 0 <= b < samples.shape[1]):
                continue
            center, near = (np.array([a, b]) + 0.5) * scale - 0.5, max(abs(a - i), abs(b - j)) <= 1
            weight = np.exp(-np.sum(((center - pixel) / scale) ** 2) / (2 * 0.5**2))
            under = np.ix_(*([int(np.floor(c + 1e-9)), int(np.ceil(c - 1e-9))] for c in center))
            if near_edge and not (labels[pixel] and labels[pixel] in labels[under]):
                length = np.hypot(*(center - pixel))
                along = (np.arange(int(length + 1e-9) + 1) + 0.5) / (int(length + 1e-9) + 1)
                met = ndimage.map_coordinates(barrier, (pixel + np.outer(along, center - pixel)).T, order=1)
                weight *= near * np.exp(-min(met.mean() * length, 60))
            found.append((samples[a, b], weight, near))
        values, weights, near = np.array(sorted(found)).T
        if near_edge:
            median = values[np.searchsorted(np.cumsum(weights * near), np.sum(weights * near) / 2)]
            weights[abs(values - median) > tolerance[i, j]] *= blend * edges[pixel] * (1 - edges[pixel])
        result[pixel] = np.average(values, weights=weights)
    return result
