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
from seedcut.solvers.multigrid.levels import DirectLevel, Level, build_level
from seedcut.solvers.multigrid.stencil import OVERRELAXATION

_SMALLEST_SHARE = 100_000
_MAX_ITERATIONS = 300
_MAX_REFINEMENTS = 8
_HARMLESS_ROUNDING = 1e-5
# Coarsening takes all the edges of this many nodes before it goes on, so that they stay cached.
_RUN = 50_000
# Labels count as settled once no correction is larger than this, and at most this share of the
# nodes lies within its last correction of a tie. Under half as many then have the wrong label.
_SETTLED_CORRECTION, _SETTLED_SHARE = 0.1, 4e-4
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
        length = board.length
        n_shares = max(1, min(THREADS, numbers.size // _SMALLEST_SHARE))
        bounds = np.linspace(board.margin, length - board.margin, n_shares + 1, dtype=int)
        self._spans = list(pairwise(bounds.tolist()))
        packed = board.pack_weights(weights)
        self._stencil = fine.Stencil(packed, board.strides, np.zeros(length), np.zeros(length))
        mass = self._fix_seeds(numbers, board.pack(total_prior))

        shares = [_share_of(packed, board.strides, *span) for span in self._spans]
        # With even weights, one edge is this share of the mass of four nodes: eight can merge.
        weakest = 1 / (8 * len(board.strides))
        owners, graph = coarsen(shares, mass, self._ground, 3, weakest)
        self._adopt(owners, build_level(graph, numbers.size), mass)
        # Rounding leaks a little of each node's diagonal. A large region that is held only by
        # faint edges can feel that; this estimates by how much.
        leak = np.finfo(float).eps * (graph.mass * self._coarse.is_reached).astype(float)
        self._feels_rounding = self._coarse.cycle(leak).max() > _HARMLESS_ROUNDING

    def _fix_seeds(self, numbers: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Turn the seeds' edges, and the field `prior`, into ground; return the nodes' masses."""
        board, flat = self._board, numbers.reshape(-1)
        voxels = np.flatnonzero(flat != 0)
        self._seed_voxels = voxels[np.argsort(flat[voxels], kind="stable")]
        self._seed_numbers = flat[self._seed_voxels]
        self._seeds = board.nodes_of(self._seed_voxels)
        self._links = np.empty((len(voxels), len(board.strides), 2), np.float32)
        detach_seeds(self._seeds, self._stencil.weights, board.strides, self._links)
        self._ground = self._with_links(slice(None), prior)
        mass = board.pack(None)
        self._run(fine.fill_diagonals, self._stencil, self._ground, mass)
        return mass

    def _adopt(self, owners: np.ndarray, coarse: Level | DirectLevel, mass: np.ndarray) -> None:
        """Take these aggregates and coarse levels, and learn from them which nodes are reached."""
        self._owners, self._coarse = owners[BLACK].copy(), coarse
        if coarse.is_reached[1:].all():
            self._is_reached = mass > 0
        else:
            self._is_reached = (self._ground > 0) | coarse.is_reached[owners]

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
        *,
        labels_only: bool = False,
    ) -> Iterator[float]:
        """Solve for one label by conjugate gradients, as the caller iterates.

        Yields the finished share of the work after every iteration but the last, which writes the
        probabilities to `out` (contiguous, float32). `tolerance` bounds the last iteration's
        largest correction: unlike a norm of the residual, that sees weakly attached islands.
        With `labels_only` the solve ends sooner, if hardly a voxel could still change its label.
        """
        seeds = slice(*np.searchsorted(self._seed_numbers, [number, number + 1]))
        # The source is quick to build, and so takes no memory during the iterations.
        improve = partial(
            self._improve, lambda: self._with_links(seeds, self._board.pack(prior)), labels_only
        )
        solution = self._board.pack(start)
        if start is not None:
            solution *= self._is_reached
        iterations = yield from improve(solution, tolerance, start is None)
        for _ in range(_MAX_REFINEMENTS):
            if iterations == 1 or not self._feels_rounding:
                break
            iterations = yield from improve(solution, tolerance, False)
        else:
            raise ConvergenceError(f"The random walker is lost in rounding errors: {_ADVICE}")
        self._board.unpack(solution, out)
        out.reshape(-1)[self._seed_voxels] = self._seed_numbers == number

    def _improve(
        self,
        source: Callable[[], np.ndarray],
        labels_only: bool,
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
            if largest < tolerance or (labels_only and self._has_settled(largest, step, solution)):
                del vectors, product
                step[:] = solution[BLACK]
                self._run(fine.solve_red, stencil, source(), step, work)
                solution[RED] = work
                return iteration
            yield min(1.0, max(0.0, math.log(largest) / math.log(tolerance)))
        raise ConvergenceError(
            f"The random walker did not converge in {_MAX_ITERATIONS} iterations: {_ADVICE}"
        )

    def _has_settled(self, largest: float, step: np.ndarray, solution: np.ndarray) -> bool:
        return (
            largest < _SETTLED_CORRECTION
            and sum(self._run(_count_near_ties, step, solution[BLACK]))
            <= _SETTLED_SHARE * math.prod(self._board.shape) / 2
        )

    def _run(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return map_threads(lambda span: function(*span, *arguments), self._spans)

    def _with_links(self, seeds: slice, field: np.ndarray) -> np.ndarray:
        """Add the edges to some of the seeds to a prior's `field`, in place."""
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
def _count_near_ties(start: int, stop: int, step: np.ndarray, solution: np.ndarray) -> int:
    count = 0
    for k in range(np.uint64(start), np.uint64(stop)):
        count += abs(solution[k] - 0.5) < abs(step[k])
    return count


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
