"""The coarse levels: Gauss-Seidel sweeps over lists of edges, down to a direct solve."""

from copy import copy
from itertools import pairwise

import numpy as np

from seedcut.kernels import kernel, map_threads
from seedcut.solvers.multigrid.aggregation import GROUNDED, CoarseGraph, Share, coarsen
from seedcut.solvers.multigrid.edges import Edges, add_to_ends, concatenate

_DIRECT_SIZE = 1000
# A level with fewer nodes is not worth a second thread.
_SMALLEST_SHARED = 30_000


def build_level(graph: CoarseGraph, finer_size: int) -> "Level | DirectLevel":
    """Build the level of this graph and all below it."""
    size = len(graph.ground)
    # Shares also unite when coarsening slows, because no aggregate spans two of them.
    if len(graph.edges) > 1 and not _SMALLEST_SHARED <= size <= finer_size / 2:
        graph = graph._replace(bounds=[1, size], edges=[concatenate(graph.edges)])
    return Level(graph) if size > _DIRECT_SIZE else DirectLevel(graph)


class DirectLevel:
    """The coarsest level, factorised by SuperLU."""

    def __init__(self, graph: CoarseGraph) -> None:
        from scipy.sparse import csc_array
        from scipy.sparse.csgraph import connected_components
        from scipy.sparse.linalg import splu

        self._graph = graph
        (edges,), ground = graph.edges, graph.ground
        self.size = len(ground)
        nodes = np.arange(self.size, dtype=np.uint32)
        diagonal = ground.astype(np.float64)
        add_to_ends(edges, diagonal)
        rows = np.concatenate([nodes, edges.tails, edges.heads], dtype=np.int32)
        columns = np.concatenate([nodes, edges.heads, edges.tails], dtype=np.int32)
        values = np.concatenate([diagonal, -edges.weights, -edges.weights])
        matrix = csc_array((values, (rows, columns)))
        component = connected_components(matrix.T, connection="strong")[1]
        self.is_reached = (np.bincount(component, ground) > 0)[component]
        # A component with no ground is singular. Its source is 0, so any added ground will do.
        matrix.setdiag(np.where(self.is_reached, diagonal, 2 * diagonal + 1))
        self._factors = splu(
            matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )

    def with_ground(self, extra: np.ndarray) -> "DirectLevel":
        """Return this level with `extra` added to each node's ground."""
        return DirectLevel(self._graph._replace(ground=self._graph.ground + extra))

    def solve(self, source: np.ndarray) -> np.ndarray:
        """Return the solution."""
        source[0] = 0
        return self._factors.solve(source)

    cycle = solve


class Level:
    """One coarse graph with its smoother.

    Attributes
    ----------
    is_reached : bool ndarray
        The nodes with a path to the ground.
    """

    def __init__(self, graph: CoarseGraph) -> None:
        self.size = len(graph.ground)
        self._diagonal = graph.ground.astype(np.float64)
        spans = list(pairwise(graph.bounds))
        parts = map_threads(self._part, zip(graph.edges, graph.bounds[1:], strict=True))
        self._sweeps = [(*span, inner) for span, (inner, _) in zip(spans, parts, strict=True)]
        self._crossing = concatenate([crossing for _, crossing in parts])
        add_to_ends(self._crossing, self._diagonal)

        shares = [
            Share(*span, [inner], [crossing])
            for span, (inner, crossing) in zip(spans, parts, strict=True)
        ]
        mass = self._diagonal.astype(np.float32)
        # In many dimensions even a node's heaviest edge is a small share of its mass.
        degree = 2 * sum(len(edges.weights) for edges in graph.edges) / self.size
        weakest = 0.72 / max(degree, 8)
        (self._owners,), coarse = coarsen(shares, mass[None], graph.ground[None], 2, weakest)
        self._coarser = build_level(coarse, self.size)
        self._is_grounded = graph.ground > 0
        self._finish()

    def _finish(self) -> None:
        self._inverse = np.divide(
            1, self._diagonal, out=np.zeros(self.size), where=self._diagonal > 0
        )
        self.is_reached: np.ndarray = self._is_grounded | self._coarser.is_reached[self._owners]

    def with_ground(self, extra: np.ndarray) -> "Level":
        """Return this level with `extra` added to each node's ground. Nothing is coarsened anew."""
        level = copy(self)
        level._diagonal = self._diagonal + extra
        level._is_grounded = self._is_grounded | (extra > 0)
        # A node that its new ground pins would pin its whole aggregate, however faintly joined.
        # It leaves the aggregate, and its edges become its neighbours' ground.
        is_pinned = (extra > GROUNDED * level._diagonal) & (self._owners != 0)
        level._owners = self._owners * ~is_pinned
        passed_on = extra.copy()
        self._add_pull(is_pinned.astype(float), passed_on)
        coarse = np.bincount(level._owners, passed_on, self._coarser.size)
        coarse[0] = 0
        level._coarser = self._coarser.with_ground(coarse)
        level._finish()
        return level

    def _part(self, share: tuple[Edges, int]) -> tuple[Edges, Edges]:
        """Return a share's inner and crossing edges, and add the inner ones to the diagonal."""
        edges, stop = share
        leaving = np.flatnonzero(edges.heads >= stop)
        crossing = Edges(*(array[leaving] for array in edges))
        edges.heads[leaving], edges.weights[leaving] = crossing.tails, 0
        add_to_ends(edges, self._diagonal)
        return edges, crossing

    def cycle(self, source: np.ndarray) -> np.ndarray:
        """Turn `source`, in place, into an approximate solution: smooth, correct and smooth."""
        guess, coarse = np.empty(self.size), np.zeros(self._coarser.size)
        guess[0] = source[0] = 0
        common = (self._inverse, self._owners, source, guess)
        map_threads(lambda sweep: _descend(*sweep, *common, coarse), self._sweeps)
        _restrict_crossing(self._crossing, self._owners, guess, coarse)
        # Visiting a level twice is affordable only if it is much smaller.
        is_small = self._coarser.size < self.size / 3
        correction = self._coarser.solve(coarse) if is_small else self._coarser.cycle(coarse)
        _add_crossing(self._crossing, self._owners, guess, correction, source)
        map_threads(lambda sweep: _ascend(*sweep, *common, correction), self._sweeps)
        return source

    def solve(self, source: np.ndarray) -> np.ndarray:
        """Return the result of two cycles, which makes a W-cycle. Overwrites `source`."""
        solution = self.cycle(source.copy())
        source -= self._diagonal * solution
        self._add_pull(solution, source)
        solution += self.cycle(source)
        return solution

    def _add_pull(self, vector: np.ndarray, out: np.ndarray) -> None:
        map_threads(lambda sweep: _add_neighbours(sweep[2], vector, out), self._sweeps)
        _add_neighbours(self._crossing, vector, out)


@kernel
def _add_neighbours(edges: Edges, vector: np.ndarray, out: np.ndarray) -> None:
    tails, heads, weights = edges
    for edge in range(len(weights)):
        out[tails[edge]] += weights[edge] * vector[heads[edge]]
        out[heads[edge]] += weights[edge] * vector[tails[edge]]


@kernel
def _descend(
    start: int,
    stop: int,
    edges: Edges,
    inverse: np.ndarray,
    owners: np.ndarray,
    source: np.ndarray,
    guess: np.ndarray,
    coarse: np.ndarray,
) -> None:
    """Sweep forwards from a guess of zero, and add the residual to the `coarse` source."""
    tails, heads, weights = edges
    for node in range(np.uint64(start), np.uint64(stop)):
        guess[node] = source[node] * inverse[node]
    for edge in range(len(weights)):
        node = heads[edge]
        guess[node] += weights[edge] * inverse[node] * guess[tails[edge]]
    for edge in range(len(weights)):
        owner = owners[tails[edge]]
        if owner:
            coarse[owner] += weights[edge] * guess[heads[edge]]


@kernel
def _ascend(
    start: int,
    stop: int,
    edges: Edges,
    inverse: np.ndarray,
    owners: np.ndarray,
    source: np.ndarray,
    guess: np.ndarray,
    correction: np.ndarray,
) -> None:
    """Correct the guess and sweep backwards, leaving the result in `source`."""
    tails, heads, weights = edges
    for node in range(np.uint64(start), np.uint64(stop)):
        guess[node] += correction[owners[node]]
    for edge in range(len(weights)):
        source[heads[edge]] += weights[edge] * guess[tails[edge]]
    for node in range(np.uint64(start), np.uint64(stop)):
        source[node] *= inverse[node]
    for step in range(len(weights)):
        last = np.uint64(len(weights) - 1 - step)
        node = tails[last]
        source[node] += weights[last] * inverse[node] * source[heads[last]]


@kernel
def _restrict_crossing(
    edges: Edges, owners: np.ndarray, guess: np.ndarray, coarse: np.ndarray
) -> None:
    tails, heads, weights = edges
    for edge in range(len(weights)):
        coarse[owners[tails[edge]]] += weights[edge] * guess[heads[edge]]
        coarse[owners[heads[edge]]] += weights[edge] * guess[tails[edge]]


@kernel
def _add_crossing(
    edges: Edges, owners: np.ndarray, guess: np.ndarray, correction: np.ndarray, source: np.ndarray
) -> None:
    tails, heads, weights = edges
    for edge in range(len(weights)):
        for node, other in ((tails[edge], heads[edge]), (heads[edge], tails[edge])):
            source[node] += weights[edge] * (guess[other] + correction[owners[other]])
