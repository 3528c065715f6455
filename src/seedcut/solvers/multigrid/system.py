"""One lattice's system, set up once and then solved for any number of labels."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from seedcut.errors import ConvergenceError
from seedcut.kernels import THREADS, kernel, map_threads
from seedcut.solvers.multigrid import stencil as fine
from seedcut.solvers.multigrid.aggregation import Share, coarsen
from seedcut.solvers.multigrid.checkerboard import BLACK, RED, Checkerboard, add_links, detach_seeds
from seedcut.solvers.multigrid.edges import LatticeEdges
from seedcut.solvers.multigrid.levels import build_level
from seedcut.solvers.multigrid.stencil import OVERRELAXATION

_SMALLEST_SHARE = 100_000
_MAX_ITERATIONS = 300
_MAX_REFINEMENTS = 8
_HARMLESS_ROUNDING = 1e-5
# Coarsening takes all the edges of this many nodes before it goes on, so that they stay cached.
_RUN = 50_000
_ADVICE = "lower beta, so that the weights span a smaller range."


class LatticeSystem:
    """The matrix ``L + diag(total_prior)`` with the seeds fixed, and its multigrid hierarchy.

    A node's *ground* is its total prior plus its edges to seeds. Solves may run at the same time.

    Parameters
    ----------
    weights : sequence of ndarray
        One per axis, shaped like ``np.diff`` along it.
    numbers : int ndarray
        0 at free voxels; at seeds, the label's number.
    total_prior : ndarray shaped like `numbers`, or None
    """

    def __init__(
        self, weights: Sequence[np.ndarray], numbers: np.ndarray, total_prior: np.ndarray | None
    ) -> None:
        self._board = board = Checkerboard(numbers.shape)
        packed = board.pack_weights(weights)
        flat = numbers.reshape(-1)
        voxels = np.flatnonzero(flat != 0)
        self._seed_voxels = voxels[np.argsort(flat[voxels], kind="stable")]
        self._seed_numbers = flat[self._seed_voxels]
        self._seeds = board.nodes_of(self._seed_voxels)
        self._links = np.empty((len(voxels), len(board.strides), 2), np.float32)
        detach_seeds(self._seeds, packed, board.strides, self._links)
        self._ground = ground = self._pull_of(slice(None), total_prior)

        length = board.length
        n_shares = max(1, min(THREADS, numbers.size // _SMALLEST_SHARE))
        bounds = np.linspace(board.margin, length - board.margin, n_shares + 1, dtype=int)
        self._spans = list(pairwise(bounds.tolist()))
        self._stencil = fine.Stencil(packed, board.strides, np.zeros(length), np.zeros(length))
        mass = board.pack(None)
        self._run(fine.fill_diagonals, self._stencil, ground, mass)

        shares = [_share_of(packed, board.strides, *span) for span in self._spans]
        # With even weights, one edge is this share of the mass of four nodes: eight can merge.
        weakest = 1 / (8 * len(board.strides))
        owners, graph = coarsen(shares, mass, ground, 3, weakest)
        self._owners = owners[BLACK].copy()
        self._coarse = build_level(graph, numbers.size)
        if self._coarse.is_reached[1:].all():
            self._is_reached = mass > 0
        else:
            self._is_reached = (ground > 0) | self._coarse.is_reached[owners]
        # Rounding leaks a little of each node's diagonal. A large region that is held only by
        # faint edges can feel that; this estimates by how much.
        leak = np.finfo(float).eps * (graph.mass * self._coarse.is_reached).astype(float)
        self._feels_rounding = self._coarse.cycle(leak).max() > _HARMLESS_ROUNDING

    def fill_reached(self, out: np.ndarray) -> None:
        """Set `out` to 1 at the voxels with a path to a seed or a prior, and to 0 elsewhere."""
        self._board.unpack(self._is_reached.astype(np.float32), out)
        out.reshape(-1)[self._seed_voxels] = 1

    def solve(
        self,
        number: int,
        prior: np.ndarray | None,
        out: np.ndarray,
        tolerance: float,
        start: np.ndarray | None = None,
    ) -> Iterator[float]:
        """Solve for one label by conjugate gradients, as the caller iterates.

        Yields the finished share of the work after every iteration but the last, which writes the
        probabilities to `out` (contiguous, float32). `tolerance` bounds the last iteration's
        largest correction: unlike a norm of the residual, that sees weakly attached islands.
        """
        seeds = slice(*np.searchsorted(self._seed_numbers, [number, number + 1]))
        # The source is quick to build, and so takes no memory during the iterations.
        source, solution = partial(self._pull_of, seeds, prior), self._board.pack(start)
        if start is not None:
            solution *= self._is_reached
        iterations = yield from self._improve(source, solution, tolerance, start is None)
        for _ in range(_MAX_REFINEMENTS):
            if iterations == 1 or not self._feels_rounding:
                break
            iterations = yield from self._improve(source, solution, tolerance, False)
        else:
            raise ConvergenceError(f"The random walker is lost in rounding errors: {_ADVICE}")
        self._board.unpack(solution, out)
        out.reshape(-1)[self._seed_voxels] = self._seed_numbers == number

    def _improve(
        self,
        source: Callable[[], np.ndarray],
        solution: np.ndarray,
        tolerance: float,
        is_zero: bool,
    ) -> Generator[float, None, int]:
        """Run conjugate gradients from the field `solution`; return the count of iterations."""
        stencil = self._stencil
        residual, work, step = (np.zeros(self._board.length) for _ in range(3))
        work[:], residual[:] = source()
        if not is_zero:
            for colour, out in ((RED, work), (BLACK, residual)):
                self._run(fine.subtract_outflow, stencil, colour, self._ground, solution, out)
        work *= stencil.red_inverse
        self._run(fine.eliminate_red, stencil, work, residual)
        product = np.zeros(self._board.length)
        direction = solution[RED]  # free until the end, when the red follow from the black
        vectors = (step, work, direction, product, solution[BLACK], residual)
        self._run(_advance, 0.0, 0.0, stencil.black_diagonal, *vectors)

        energy = math.inf
        for iteration in range(1, _MAX_ITERATIONS + 1):
            coarse = np.zeros(self._coarse.size)
            self._run(fine.restrict_residual, stencil, residual, work, self._owners, coarse)
            self._run(_prolong, self._coarse.cycle(coarse), self._owners, work)
            self._run(fine.relax, stencil, residual, work, step)
            dots = self._run(fine.multiply, stencil, step, work, residual, product)
            step_energy, descent, overlap = map(math.fsum, zip(*dots, strict=True))
            beta = -overlap / energy
            energy = step_energy + beta * overlap
            alpha, energy = (descent / energy, energy) if energy > 0 else (0.0, math.inf)
            largest = np.max(self._run(_advance, alpha, beta, stencil.black_diagonal, *vectors))
            if largest < tolerance:
                del vectors, product
                step[:] = solution[BLACK]
                self._run(fine.solve_red, stencil, source(), step, work)
                solution[RED] = work
                return iteration
            yield min(1.0, max(0.0, math.log(largest) / math.log(tolerance)))
        raise ConvergenceError(
            f"The random walker did not converge in {_MAX_ITERATIONS} iterations: {_ADVICE}"
        )

    def _run(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return map_threads(lambda span: function(*span, *arguments), self._spans)

    def _pull_of(self, seeds: slice, prior: np.ndarray | None) -> np.ndarray:
        """Return the field of a prior plus the edges to some of the seeds."""
        field = self._board.pack(prior)
        add_links(self._seeds[seeds], self._links[seeds], self._board.strides, field)
        field[self._seeds & 1, self._seeds >> 1] = 0
        return field


def _share_of(weights: np.ndarray, strides: np.ndarray, start: int, stop: int) -> Share:
    inner, crossing = [], []
    for begin in range(start, stop, _RUN):
        end = min(begin + _RUN, stop)
        for axis, stride in enumerate(strides.tolist()):
            for colour in (RED, BLACK):
                offset = stride // 2 + colour
                cut = min(max(begin, stop - offset), end)
                along = weights[axis, colour]
                inner.append(LatticeEdges(axis, colour, begin, begin + offset, along[begin:cut]))
                if cut < end:
                    crossing.append(LatticeEdges(axis, colour, cut, cut + offset, along[cut:end]))
    return Share(start, stop, inner, crossing)


@kernel
def _prolong(
    start: int, stop: int, coarse: np.ndarray, owners: np.ndarray, vector: np.ndarray
) -> None:
    for node in range(np.uint64(start), np.uint64(stop)):
        vector[node] += coarse[owners[node]]


@kernel
def _advance(
    start: int,
    stop: int,
    alpha: float,
    beta: float,
    diagonal: np.ndarray,
    step: np.ndarray,
    work: np.ndarray,
    direction: np.ndarray,
    product: np.ndarray,
    solution: np.ndarray,
    residual: np.ndarray,
) -> np.float32:
    """Make one update of conjugate gradients, and return the largest correction, asked or made.

    `work` holds ``S step`` before, and the smoother's first guess for the new residual after.
    """
    largest = np.int32(0)  # as bits, because a maximum of floats does not vectorise
    for k in range(np.uint64(start), np.uint64(stop)):
        direction[k] = step[k] + beta * direction[k]
        solution[k] += alpha * direction[k]
        for correction in (step[k], alpha * direction[k]):
            largest = max(largest, np.float32(abs(correction)).view(np.int32))
    for k in range(np.uint64(start), np.uint64(stop)):
        product[k] = work[k] + beta * product[k]
        residual[k] -= alpha * product[k]
        work[k] = OVERRELAXATION * residual[k] / diagonal[k]
    return np.int32(largest).view(np.float32)
