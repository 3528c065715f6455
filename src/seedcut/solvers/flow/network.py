"""A lattice as a flow network: its memory layout, and the operations on one arc.

Nodes are flat voxel indices. Edge direction `d` gives each node two arcs: ``2 * d`` leads to a
higher index and ``2 * d + 1`` to a lower one, so ``arc ^ 1`` is an arc's reverse.

An edge stores its flow, not two residual capacities, and reads its weight from the caller's
array. That halves the memory, and a tiny flow stays exact on a huge edge.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from seedcut.errors import InputError
from seedcut.kernels import kernel

BLOCK_BITS = 10
BLOCK = 1 << BLOCK_BITS
# Kernels return after visiting about this many nodes, so that the caller can cancel.
STEPS_BETWEEN_REPORTS = 250_000

_MAX_NODES = 2**31 - 2 * BLOCK
_SAMPLE_SIZE = 1000


class Network(NamedTuple):
    """The arrays that kernels share.

    Attributes
    ----------
    steps : ndarray of shape (2 * n_directions,)
        What each arc adds to a node's index.
    flow : float64 ndarray of shape (n_blocks, n_directions, BLOCK)
        From each node to its higher neighbour.
    excess : float64 ndarray of shape (n_nodes,)
        What a node has yet to send; negative if it has yet to receive.
    open_arcs : uint16 ndarray of shape (n_words, n_nodes)
        Eight arcs to a word. Low byte: more can leave by the arc. High byte: more can enter.
    addresses : ndarray of shape (n_rows, n_directions)
        Where the weights would start if they were indexed by node; 0 if the row has no edges.
    column_moves : ndarray of shape (n_directions,)
        Each direction's offset along a row.
    sizes : ndarray
        The lattice's shape, without its axes of length 1.
    width, itemsize : int
        Nodes per row, and bytes per weight.
    typical : float
        A power of two near the larger weights, outliers aside.
    quantum : float
        Weights are rounded up to multiples of this power of two; 0 leaves them as they are.
    """

    steps: np.ndarray
    flow: np.ndarray
    excess: np.ndarray
    open_arcs: np.ndarray
    addresses: np.ndarray
    column_moves: np.ndarray
    sizes: np.ndarray
    width: int
    itemsize: int
    typical: float
    quantum: float


def inner_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that allocates nothing, to be inlined and to count no references.

    Counting is atomic, so threads that share arrays would stall each other at every call. One
    that returns an array may be called only by its like. Sums keep their order, as exactness needs.
    """
    compiled = kernel(function)
    compiled.targetoptions.update(_nrt=False, forceinline=True, fastmath={"contract"})
    return compiled


def build_network(
    shape: tuple[int, ...],
    offsets: Sequence[Sequence[int]],
    weights: Sequence[np.ndarray],
    resolution: float,
) -> tuple[Network, list[np.ndarray]]:
    """Lay out a network. Keep the returned weights alive: it points into them.

    `resolution` is the quantum as a share of the typical weight.
    """
    n_nodes = math.prod(shape)
    if n_nodes > _MAX_NODES:
        raise InputError(f"A cut takes at most {_MAX_NODES:,} voxels, not {n_nodes:,}.")
    used = [index for index, array in enumerate(weights) if array.size]
    is_single = all(np.can_cast(weights[index].dtype, np.float32) for index in used)
    dtype = np.dtype(np.float32 if is_single else np.float64)
    arrays = [np.require(weights[index], dtype, ["C", "A"]) for index in used]

    axes = [axis for axis, size in enumerate(shape) if size > 1] or [0]
    sizes = np.array(shape)[axes]
    moves = (
        np.array([offsets[index] for index in used], np.int64).reshape(-1, len(shape)).take(axes, 1)
    )
    steps = moves @ strides_of(sizes)
    moves *= np.sign(steps)[:, np.newaxis]
    width = int(sizes[-1])
    addresses = np.empty((n_nodes // width, len(used)), np.int64)
    for direction, (move, array) in enumerate(zip(moves, arrays, strict=True)):
        _locate_rows(sizes, move, array.ctypes.data, dtype.itemsize, addresses, direction)
    typical = _typical_weight(arrays)
    network = Network(
        steps=np.outer(abs(steps), [1, -1]).reshape(-1),
        flow=aligned_empty((-(-n_nodes // BLOCK), len(used), BLOCK), np.float64),
        excess=np.empty(n_nodes),
        open_arcs=np.zeros((-(-len(used) // 4), n_nodes), np.uint16),
        addresses=addresses,
        column_moves=moves[:, -1].copy(),
        sizes=sizes,
        width=width,
        itemsize=dtype.itemsize,
        typical=typical,
        quantum=typical * resolution,
    )
    return network, arrays


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Like `np.empty`, but starting on a cache line, so that no vector straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(shape)


def strides_of(sizes: np.ndarray) -> np.ndarray:
    """What a step along each axis adds to a flat index."""
    return np.append(np.cumprod(sizes[:0:-1])[::-1], 1)


@inner_kernel
def _locate_rows(
    sizes: np.ndarray, move: np.ndarray, start: int, itemsize: int, out: np.ndarray, direction: int
) -> None:
    """Fill one column of `Network.addresses`, for weights that lie at the address `start`."""
    for row in range(len(out)):
        # An edge's weight sits at the lower of its two ends along every axis.
        index, stride, rest, has_edges = min(move[-1], 0), sizes[-1] - abs(move[-1]), row, True
        for axis in range(len(sizes) - 2, -1, -1):
            rest, place = divmod(rest, sizes[axis])
            has_edges &= 0 <= place + move[axis] < sizes[axis]
            index += (place + min(move[axis], 0)) * stride
            stride *= sizes[axis] - abs(move[axis])
        out[row, direction] = start + (index - row * sizes[-1]) * itemsize if has_edges else 0


def spread_sample(size: int, count: int) -> np.ndarray:
    """Pick `count` indices below `size` in steps of the golden ratio, which follow no column."""
    return np.arange(count) * int(0.6180339887 * size + 1) % size


def _typical_weight(weights: Sequence[np.ndarray]) -> float:
    samples = [array.reshape(-1)[spread_sample(array.size, _SAMPLE_SIZE)] for array in weights]
    sample = np.sort(np.concatenate([[0], *samples]))
    positive = sample[sample > 0]
    exponent = math.frexp(positive[len(positive) * 3 // 4])[1] if len(positive) else 0
    return 2.0 ** min(max(exponent, -900), 900)


@intrinsic
def _read(typing_context: Any, address: Any, index: Any, kind: Any) -> Any:
    """Read element `index` of the array of type `kind` that starts at `address`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(types.CPointer(signature.return_type))
        return builder.load(builder.gep(builder.inttoptr(arguments[0], pointer), [arguments[1]]))

    return kind.instance_type(address, types.int64, kind), generate


@inner_kernel
def round_up(value: float, quantum: float) -> float:
    """Round a value from 0 up to a multiple of `quantum`, which may be 0."""
    return np.ceil(value * (1 / quantum)) * quantum if value < quantum * 2.0**52 else value


@inner_kernel
def weight_at(network: Network, address: int, node: int) -> float:
    """Return the weight of the edge that starts at `node`, given its row's address."""
    if network.itemsize == 4:
        return round_up(np.float64(_read(address, node, np.float32)), network.quantum)
    return round_up(_read(address, node, np.float64), network.quantum)


@inner_kernel
def read_weights(network: Network, block: int, direction: int, out: np.ndarray) -> None:
    """Fill `out` with the weights of a block's edges in one direction; 0 where there is none."""
    start, width, move = block * BLOCK, network.width, network.column_moves[direction]
    stop = min(start + BLOCK, len(network.excess))
    for i in range(BLOCK):
        out[i] = 0
    for row in range(start // width, (stop - 1) // width + 1):
        address = network.addresses[row, direction]
        if address:
            first = max(row * width + max(-move, 0), start)
            part = out[first - start :]
            for i in range(min((row + 1) * width - max(move, 0), stop) - first):
                part[i] = weight_at(network, address, first + i)


def with_neighbours(network: Network, blocks: np.ndarray) -> np.ndarray:
    """Add to a mask of blocks those that share an edge with one of them."""
    wider = blocks.copy()
    steps = network.steps[::2].tolist()
    for shift in {(step + within) // BLOCK for step in steps for within in (0, BLOCK - 1)} - {0}:
        wider[shift:] |= blocks[:-shift]
        wider[:-shift] |= blocks[shift:]
    return wider


@inner_kernel
def open_bits(network: Network, side: int, word: int, node: np.uintp) -> int:
    """Return a bit for each of eight arcs by which flow can leave (side 0) or enter (side 1)."""
    bits: Any = np.int64(network.open_arcs[word, node])
    return (bits >> (8 * side)) & 255


@inner_kernel
def neighbour(network: Network, node: np.uintp, arc: int) -> np.uintp:
    """Return the node that an arc leads to: unsigned, so that indexing skips the wrap-around."""
    return np.uintp(np.int64(node) + network.steps[np.uintp(arc)])


@inner_kernel
def push(network: Network, side: int, node: np.uintp, arc: int) -> None:
    """Send a node's excess (side 0), or draw its lack (side 1), by an arc as far as that allows."""
    other = neighbour(network, node, arc)
    lower, direction = min(node, other), np.uintp(arc >> 1)
    row = np.uint32(lower) // np.uint32(network.width)
    capacity = weight_at(network, network.addresses[row, direction], np.int64(lower))
    slot = lower >> np.uintp(BLOCK_BITS), direction, lower & np.uintp(BLOCK - 1)
    sign = 1.0 - 2 * ((arc ^ side) & 1)
    before = sign * network.flow[slot]
    amount = (1.0 - 2 * side) * network.excess[node]
    is_full = amount >= capacity - before
    network.flow[slot] = sign * (capacity if is_full else min(before + amount, capacity))
    bits = network.open_arcs[np.uintp(arc >> 3)]
    along, against, here, there = 8 * side, 8 - 8 * side, 1 << (arc & 7), 1 << ((arc ^ 1) & 7)
    bits[node] = (bits[node] | here << against) & ~((here * is_full) << along)
    bits[other] = (bits[other] | there << along) & ~((there * is_full) << against)
    moved = (1.0 - 2 * side) * (capacity - before if is_full else amount)
    network.excess[node] -= moved
    network.excess[other] += moved
