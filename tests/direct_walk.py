"""The random walker by sparse LU in float64, and lattices to try it on."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu


def as_matrix(weights, shape):
    index = np.arange(np.prod(shape)).reshape(shape)
    rows = np.concatenate([np.delete(index, -1, axis).ravel() for axis in range(len(shape))])
    columns = np.concatenate([np.delete(index, 0, axis).ravel() for axis in range(len(shape))])
    values = np.concatenate([each.ravel() for each in weights]).astype(float)
    upper = sparse.coo_array((values, (rows, columns)), shape=(index.size, index.size))
    return upper + upper.T


def direct_walk(weights, numbers, n_labels, priors=None):
    """Solve for every label, the last included."""
    graph, flat = as_matrix(weights, numbers.shape), numbers.ravel()
    result = (flat == np.arange(1, n_labels + 1)[:, None]).astype(float)
    pulls = (graph @ result.T).T + (0 if priors is None else priors.reshape(n_labels, -1))
    component = connected_components(graph)[1]
    free = (flat == 0) & (np.bincount(component, pulls.sum(axis=0)) > 0)[component]
    if free.any():
        inner = graph[free][:, free]
        matrix = sparse.diags_array(inner.sum(axis=1) + pulls.sum(axis=0)[free]) - inner
        factors = splu(
            matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
        result[:, free] = factors.solve(pulls[:, free].T).T
    return result.reshape(n_labels, *numbers.shape)


def contrast_weights(image, beta):
    """Gaussian weights of the differences, from 1 down to 1e-10."""
    steps = (np.diff(image, axis=axis) for axis in range(image.ndim))
    return [(np.exp(-beta * step**2) + 1e-10).astype(np.float32) for step in steps]


def blobs(rng, shape, noise=0.05):
    """A noisy image of flat regions at a few levels, in about 0..1."""
    field = ndimage.gaussian_filter(rng.normal(size=shape), 3)
    levels = np.digitize(field, np.quantile(field, [0.3, 0.5, 0.8])) / 3
    return levels + rng.normal(0, noise, shape)


def scattered_seeds(rng, shape, n_labels, each=2):
    numbers = np.zeros(shape, np.int32)
    voxels = rng.choice(numbers.size, n_labels * each, replace=False)
    numbers.flat[voxels] = np.arange(len(voxels)) % n_labels + 1
    return numbers
