"""The finest level: the system on the black nodes that is left when the red are eliminated.

With W the edges from black to red and D the diagonal, that system's matrix is

    S = D_black - W D_red⁻¹ Wᵀ.

It is never formed. Weights are float32, but vectors and diagonals are float64: the pull on an
island that hangs by edges of 1e-10 is a difference of terms of order 1.
"""

from typing import NamedTuple

import numpy as np

from seedcut.kernels import kernel
from seedcut.solvers.multigrid.checkerboard import BLACK, RED

# Nodes handled at a time, so that partial sums stay in the cache.
_BLOCK = 4096
# The eigenvalues of S over D_black lie in 0..1, so any factor below 2 damps every error.
OVERRELAXATION = 1.4


class Stencil(NamedTuple):
    """The matrix S, in the checkerboard's layout."""

    weights: np.ndarray
    strides: np.ndarray
    red_inverse: np.ndarray
    """1 / D_red; 0 for a node with neither edges nor ground."""
    black_diagonal: np.ndarray
    """D_black; 1 for such a node."""


@kernel
def _along(
    stencil: Stencil, axis: int, colour: int, begin: int, other: np.ndarray, origin: int
) -> tuple[np.ndarray, ...]:
    """Return the weights to the next and the previous neighbours, and those neighbours' values."""
    after = begin + stencil.strides[axis] // 2 + colour
    before = after - stencil.strides[axis]
    return (
        stencil.weights[axis, colour, begin:],
        stencil.weights[axis, 1 - colour, before:],
        other[after - origin :],
        other[before - origin :],
    )


@kernel
def _term(along: tuple[np.ndarray, ...], k: int) -> float:
    to_after, to_before, at_after, at_before = along
    return to_after[k] * at_after[k] + to_before[k] * at_before[k]


@kernel
def _sum_neighbours(
    stencil: Stencil, colour: int, begin: int, other: np.ndarray, origin: int, out: np.ndarray
) -> None:
    """Set ``out[k]`` to the weighted sum of the neighbours of entry ``begin + k`` of `colour`.

    ``other[0]`` is entry `origin` of the other colour.
    """
    # Reading three axes in one loop keeps more of the memory's streams busy.
    n_axes = len(stencil.strides)
    first = _along(stencil, np.int64(0), colour, begin, other, origin)
    second = _along(stencil, min(1, n_axes - 1), colour, begin, other, origin)
    third = _along(stencil, min(2, n_axes - 1), colour, begin, other, origin)
    if n_axes == 1:
        for k in range(len(out)):
            out[k] = _term(first, k)
    elif n_axes == 2:
        for k in range(len(out)):
            out[k] = _term(first, k) + _term(second, k)
    else:
        for k in range(len(out)):
            out[k] = _term(first, k) + _term(second, k) + _term(third, k)
    for axis in range(3, n_axes):
        further = _along(stencil, axis, colour, begin, other, origin)
        for k in range(len(out)):
            out[k] += _term(further, k)


@kernel
def fill_diagonals(
    start: int, stop: int, stencil: Stencil, ground: np.ndarray, mass: np.ndarray
) -> None:
    """Fill the stencil's diagonals, and the field `mass` with D."""
    ones = np.ones(_BLOCK + stencil.strides.max() + 2)
    reach = _reach(stencil)
    for begin in range(start, stop, _BLOCK):
        end = min(begin + _BLOCK, stop)
        red, black = stencil.red_inverse[begin:end], stencil.black_diagonal[begin:end]
        _sum_neighbours(stencil, np.int64(RED), begin, ones, begin - reach, red)
        _sum_neighbours(stencil, np.int64(BLACK), begin, ones, begin - reach, black)
        red_ground, black_ground = ground[RED, begin:], ground[BLACK, begin:]
        red_mass, black_mass = mass[RED, begin:], mass[BLACK, begin:]
        for k in range(len(red)):
            red[k] += red_ground[k]
            black[k] += black_ground[k]
            red_mass[k], black_mass[k] = red[k], black[k]
        for k in range(len(red)):
            red[k] = 1 / red[k] if red[k] > 0 else 0.0
            black[k] = black[k] if black[k] > 0 else 1.0


@kernel
def _reach(stencil: Stencil) -> int:
    """The farthest that a neighbour's entry lies from a node's own."""
    reach = 0
    for stride in stencil.strides:
        reach = max(reach, stride // 2 + 1)
    return reach


@kernel
def _buffers(stencil: Stencil) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(4 * _reach(stencil) + 4 * _BLOCK), np.empty(_BLOCK)


@kernel
def _pull(
    stencil: Stencil, vector: np.ndarray, begin: int, reds: np.ndarray, origin: int, out: np.ndarray
) -> int:
    """Set `out` to the block of ``W D_red⁻¹ Wᵀ vector`` that starts at `begin`.

    The red values exist only in the sliding window `reds`, so the weights are read from memory
    once. `origin` is the window's first entry: pass -1 for the first block, and then what the
    block before returned.
    """
    reach = _reach(stencil)
    known, needed = begin + reach, begin + len(out) + reach
    if origin < 0:
        origin = known = begin - reach
    elif needed - origin > len(reds):
        kept = reds[begin - reach - origin :]
        for k in range(2 * reach):
            reds[k] = kept[k]
        origin = begin - reach
    for first in range(known, needed, _BLOCK):
        fresh = reds[first - origin : min(first + _BLOCK, needed) - origin]
        _sum_neighbours(stencil, np.int64(RED), first, vector, np.int64(0), fresh)
        inverse = stencil.red_inverse[first:]
        for k in range(len(fresh)):
            fresh[k] *= inverse[k]
    _sum_neighbours(stencil, np.int64(BLACK), begin, reds, origin, out)
    return origin


@kernel
def restrict_residual(
    start: int,
    stop: int,
    stencil: Stencil,
    source: np.ndarray,
    guess: np.ndarray,
    aggregates: np.ndarray,
    coarse: np.ndarray,
) -> None:
    """Add ``source - S guess`` to each black node's aggregate in `coarse`.

    `guess` must be a Jacobi step from zero, which settles the diagonal's term.
    """
    reds, block = _buffers(stencil)
    origin = np.int64(-1)
    for begin in range(start, stop, _BLOCK):
        pull = block[: min(_BLOCK, stop - begin)]
        origin = _pull(stencil, guess, begin, reds, origin, pull)
        b, owners = source[begin:], aggregates[begin:]
        for k in range(len(pull)):
            if owners[k]:
                coarse[owners[k]] += pull[k] + (1 - OVERRELAXATION) * b[k]


@kernel
def relax(
    start: int, stop: int, stencil: Stencil, source: np.ndarray, guess: np.ndarray, out: np.ndarray
) -> None:
    """Set `out` to `guess` after one Jacobi step on ``S x = source``."""
    reds, block = _buffers(stencil)
    origin = np.int64(-1)
    for begin in range(start, stop, _BLOCK):
        pull = block[: min(_BLOCK, stop - begin)]
        origin = _pull(stencil, guess, begin, reds, origin, pull)
        b, x, relaxed = source[begin:], guess[begin:], out[begin:]
        diagonal = stencil.black_diagonal[begin:]
        for k in range(len(pull)):
            relaxed[k] = x[k] + OVERRELAXATION * ((b[k] + pull[k]) / diagonal[k] - x[k])


@kernel
def multiply(
    start: int,
    stop: int,
    stencil: Stencil,
    vector: np.ndarray,
    out: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> tuple[float, float, float]:
    """Set `out` to ``S vector``; return the vector's dot products with `out`, `first`, `second`."""
    reds, block = _buffers(stencil)
    origin = np.int64(-1)
    with_out = with_first = with_second = 0.0
    for begin in range(start, stop, _BLOCK):
        pull = block[: min(_BLOCK, stop - begin)]
        origin = _pull(stencil, vector, begin, reds, origin, pull)
        x, product, diagonal = vector[begin:], out[begin:], stencil.black_diagonal[begin:]
        u, v = first[begin:], second[begin:]
        for k in range(len(pull)):
            value = diagonal[k] * x[k] - pull[k]
            product[k] = value
            with_out += x[k] * value
            with_first += x[k] * u[k]
            with_second += x[k] * v[k]
    return with_out, with_first, with_second


@kernel
def solve_red(
    start: int, stop: int, stencil: Stencil, source: np.ndarray, black: np.ndarray, red: np.ndarray
) -> None:
    """Set `red` to the values that satisfy the red rows, given `black` and the `source` field."""
    for begin in range(start, stop, _BLOCK):
        out = red[begin : min(begin + _BLOCK, stop)]
        _sum_neighbours(stencil, np.int64(RED), begin, black, np.int64(0), out)
        b, inverse = source[RED, begin:], stencil.red_inverse[begin:]
        for k in range(len(out)):
            out[k] = (out[k] + b[k]) * inverse[k]


@kernel
def subtract_outflow(
    start: int,
    stop: int,
    stencil: Stencil,
    colour: int,
    ground: np.ndarray,
    solution: np.ndarray,
    residual: np.ndarray,
) -> None:
    """Subtract ``ground x + Σ w (x - x_neighbour)`` from one colour's `residual`.

    In this form nothing cancels, so the result is free of the rounding in S.
    """
    for begin in range(start, stop, _BLOCK):
        out = residual[begin : min(begin + _BLOCK, stop)]
        x, own_ground = solution[colour, begin:], ground[colour, begin:]
        for k in range(len(out)):
            out[k] -= np.float64(own_ground[k]) * x[k]
        for axis in range(len(stencil.strides)):
            to_after, to_before, at_after, at_before = _along(
                stencil, axis, colour, begin, solution[1 - colour], np.int64(0)
            )
            for k in range(len(out)):
                # The differences are rounded to float32, but alike at both ends of an edge.
                out[k] -= np.float64(to_after[k]) * np.float64(x[k] - at_after[k])
                out[k] -= np.float64(to_before[k]) * np.float64(x[k] - at_before[k])


@kernel
def eliminate_red(
    start: int, stop: int, stencil: Stencil, red: np.ndarray, black: np.ndarray
) -> None:
    """Pass the red residual, already divided by its diagonal, on to the `black` residual."""
    block = np.empty(_BLOCK)
    for begin in range(start, stop, _BLOCK):
        pull, out = block[: min(_BLOCK, stop - begin)], black[begin:]
        _sum_neighbours(stencil, np.int64(BLACK), begin, red, np.int64(0), pull)
        for k in range(len(pull)):
            out[k] += pull[k]
