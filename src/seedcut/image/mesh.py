"""A checked triangle mesh as a graph: its edges, their sizes, and how it bends across them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from seedcut.errors import InputError
from seedcut.image.scene import real_array

# Normals are averaged over neighbours up to this often: a mesh made from voxels is all steps.
_MOST_SMOOTHING = 12
# In units of a typical edge. Slivers would otherwise weigh nothing, or everything.
_SHORTEST = 0.02


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface whose vertices at one place are one node. Lengths are in typical edges.

    Attributes
    ----------
    nodes : ndarray of shape (n_vertices,)
        The node of each of the caller's vertices.
    points : ndarray of shape (n_nodes, 3)
    triangles : ndarray of shape (n_faces, 3)
    tails, heads : ndarray of shape (n_edges,)
        The nodes at the ends of each edge.
    lengths, widths : ndarray of shape (n_edges,)
        A width is the length of a boundary that crosses the edge, between its faces' circumcentres.
        Width over length is the cotangent weight.
    """

    nodes: np.ndarray
    points: np.ndarray
    triangles: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    lengths: np.ndarray
    widths: np.ndarray

    @cached_property
    def areas(self) -> np.ndarray:
        """About the area round each node; 0 for one in no face."""
        return self.sum_at_nodes(self.lengths * self.widths / 4)

    def sum_at_nodes(self, values: np.ndarray) -> np.ndarray:
        """Add each edge's value to both of its ends."""
        n_nodes = len(self.points)
        return np.bincount(self.tails, values, n_nodes) + np.bincount(self.heads, values, n_nodes)

    def graph(self, values: np.ndarray) -> sparse.csr_array:
        """Return the symmetric matrix with a value per edge. Edges with 0 are left out."""
        upper = sparse.csr_array((values, (self.tails, self.heads)), (len(self.points),) * 2)
        return upper + upper.T

    @cached_property
    def curvatures(self) -> np.ndarray:
        """How fast the normal turns along each edge; negative where the surface is concave."""
        first, second, third = (self.points[corner] for corner in self.triangles.T)
        normals = np.cross(second - first, third - first)
        if np.vdot(first, normals) < 0:  # the enclosed volume: the faces are wound inwards
            normals = -normals
        sizes = _norms(normals) + 1e-30
        # Unlike the normal n, the tensor n nᵀ is the same however a face is wound.
        rows, columns = np.triu_indices(3)
        tensors = normals[:, rows] * normals[:, columns] * np.where(rows == columns, 1, 2**0.5)
        faces = np.column_stack([normals, tensors / sizes[:, np.newaxis], sizes])
        corners = sparse.csc_array(
            (np.ones(faces[:, :3].size), self.triangles.ravel(), 3 * np.arange(len(faces) + 1)),
            (len(self.points), len(faces)),
        )
        sums = (corners @ faces).astype(np.float32)
        ring = self.graph(np.ones(len(self.tails))) + sparse.eye_array(len(self.points))
        average = (sparse.diags_array(1 / ring.sum(axis=1)) @ ring).astype(np.float32)
        for _ in range(min(_MOST_SMOOTHING, len(self.points) // 500)):
            sums = average @ sums
        means = sums[:, :-1] / (sums[:, -1:] + np.float32(1e-30))
        change = means[self.heads] - means[self.tails]
        along = self.points[self.heads] - self.points[self.tails]
        sign = np.where(np.einsum("ij,ij->i", change[:, :3], along) < 0, -1, 1)
        # Averaging is by rings, so across a very short edge it changes as much as across any.
        return sign * _norms(change[:, 3:]) / 2**0.5 / np.maximum(self.lengths, 1)


def check_mesh(vertices: ArrayLike, faces: ArrayLike) -> Mesh:
    """Check a caller's mesh, join its duplicate vertices, and measure its edges."""
    points, corners = real_array(vertices, "vertices"), real_array(faces, "faces")
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(f"The vertices must have shape (n, 3) or (n, 2), not {points.shape}.")
    if not np.isfinite(points).all():
        raise InputError("The vertices contain NaN or infinity.")
    if corners.ndim != 2 or corners.shape[1] != 3 or len(corners) == 0:
        raise InputError(f"The faces must be triangles, of shape (m, 3), not {corners.shape}.")
    is_vertex = (corners >= 0) & (corners < len(points)) & (corners % 1 == 0)
    if not is_vertex.all():
        raise InputError(
            f"The faces must hold vertex numbers from 0 to {len(points) - 1}; "
            f"found {corners[~is_vertex][0]}."
        )
    points, nodes = _welded(np.pad(points.astype(np.float64), [(0, 0), (0, 3 - points.shape[1])]))
    triangles = nodes[corners.astype(np.intp)]
    points -= points.mean(axis=0)
    points /= np.abs(points).max() or 1

    ends = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    opposite = np.roll(triangles, -2, axis=1).ravel()
    halves = _half_widths(*(points[end] - points[opposite] for end in ends))
    is_edge = ends[0] != ends[1]
    if not is_edge.any():
        raise InputError("The mesh has no edges: every face lies at a single point.")
    pairs = np.minimum(*ends)[is_edge], np.maximum(*ends)[is_edge]
    edges = sparse.csr_array((halves[is_edge], pairs), (len(points),) * 2).tocoo()
    lengths = _norms(points[edges.col] - points[edges.row])
    unit = np.median(lengths) or 1
    lengths, widths = (np.maximum(each / unit, _SHORTEST) for each in (lengths, edges.data))
    return Mesh(nodes, points / unit, triangles, edges.row, edges.col, lengths, widths)


def _half_widths(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From a side's middle to the circumcentre, given the way to its ends from the far corner.

    The circumcentre is kept within the face, so that no weight is negative or unbounded.
    """
    cosines = np.einsum("ij,ij->i", first, second)
    cotangents = cosines / (_norms(np.cross(first, second)) + 1e-100)
    return np.clip(_norms(first - second) * cotangents, 1e-100, _norms(first + second)) / 2


def _welded(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct points, and each point's number among them."""
    # `np.unique(axis=0)` does the same, but takes several times as long.
    order = np.lexsort(points.T[::-1])
    ordered = points[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    nodes = np.empty(len(points), np.int32)
    nodes[order] = np.cumsum(is_new) - 1
    return ordered[is_new], nodes


def _norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
