"""A lattice as a flow network: its memory layout, and the operations on one arc.

Nodes are flat voxel indices. Edge direction `e` gives each node two arcs: ``2 * e`` leads along
the direction's offset and ``2 * e + 1`` against it, so ``arc ^ 1`` is an arc's reverse.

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
from seedcut.kernels import kernel, split_range

# Bits of `Network.arcs`: more flow can leave the node by this arc, or enter by its reverse.
OUT, IN = 1, 2
# While two parts are solved apart, the bits of the arcs between them wait this much higher.
_PARKED = 2

_MAX_NODES = 2**31 - 2
_MAX_DIRECTIONS = 127


class Network(NamedTuple):
    """The arrays that kernels share. `n` counts nodes, and there are two arcs per direction."""

    steps: np.ndarray  # (n_arcs,): what an arc adds to a node's index
    arcs: np.ndarray  # (n * n_arcs,): OUT and IN bits; 0 where an arc would leave the lattice
    flow: np.ndarray  # (n * n_directions,): along the offset, kept at the node where it starts
    excess: np.ndarray  # (n,): what a node has yet to send; negative if it has yet to receive
    addresses: np.ndarray  # (n_rows * n_directions,): see `weight`
    width: int  # nodes per row
    itemsize: int  # bytes per weight


def inner_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that allocates nothing, to be inlined and to count no references.

    Counting is atomic, so threads that share arrays would stall each other at every call.
    """
    compiled = kernel(function)
    compiled.targetoptions.update(_nrt=False, forceinline=True)
    return compiled


def build_network(
    shape: tuple[int, ...], offsets: Sequence[Sequence[int]], weights: Sequence[np.ndarray]
) -> tuple[Network, list[np.ndarray]]:
    """Lay out a network with no flow. Keep the returned weights alive: it points into them."""
    n_nodes = math.prod(shape)
    if n_nodes > _MAX_NODES:
        raise InputError(f"A cut takes at most {_MAX_NODES:,} voxels, not {n_nodes:,}.")
    used = [index for index, array in enumerate(weights) if array.size]
    if len(used) > _MAX_DIRECTIONS:
        raise InputError(
            f"A cut takes at most {2 * _MAX_DIRECTIONS} neighbours a voxel, not {2 * len(used)}."
        )
    dtype = np.result_type(np.float32, *(weights[index].dtype for index in used))
    dtype = np.dtype(np.float32 if dtype.itemsize == 4 else np.float64)
    arrays = [np.require(weights[index], dtype, ["C", "A"]) for index in used]

    axes = [axis for axis, size in enumerate(shape) if size > 1] or [0]
    sizes = np.array(shape)[axes]
    moves = np.array([offsets[index] for index in used], np.int64).reshape(-1, len(shape))[:, axes]
    steps = moves @ _strides(sizes)
    width = int(sizes[-1])
    addresses = np.empty((n_nodes // width, len(used)), np.int64)
    for direction, (move, array) in enumerate(zip(moves, arrays, strict=True)):
        addresses[:, direction] = _row_addresses(sizes, move, array)
    network = Network(
        steps=np.column_stack([steps, -steps]).reshape(-1),
        arcs=np.zeros(n_nodes * 2 * len(used), np.uint8),
        flow=np.zeros(n_nodes * len(used)),
        excess=np.empty(n_nodes),
        addresses=addresses.reshape(-1),
        width=width,
        itemsize=dtype.itemsize,
    )
    split_range(_open_arcs, len(addresses), network, moves[:, -1].copy(), voxels=n_nodes)
    return network, arrays


def _strides(sizes: np.ndarray) -> np.ndarray:
    return np.append(np.cumprod(sizes[:0:-1])[::-1], 1)


def _row_addresses(sizes: np.ndarray, move: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of nodes, the address to which a node's index adds up; 0 if it has no edges."""
    weight_sizes = sizes - abs(move)
    strides = _strides(weight_sizes)
    # An edge's weight sits at the lower of its two ends along every axis.
    first = np.array(min(move[-1], 0))
    has_edges = np.array(True)
    for axis in range(len(sizes) - 1):
        corner = np.arange(sizes[axis]) + min(move[axis], 0)
        first = np.add.outer(first, corner * strides[axis])
        has_edges = np.logical_and.outer(has_edges, (corner >= 0) & (corner < weight_sizes[axis]))
    shifts = first.reshape(-1) - np.arange(first.size) * sizes[-1]
    return np.where(has_edges.reshape(-1), weights.ctypes.data + shifts * weights.itemsize, 0)


@intrinsic
def _read(typing_context: Any, address: Any, kind: Any) -> Any:
    """Read one number of type `kind` from memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(types.CPointer(signature.return_type))
        return builder.load(builder.inttoptr(arguments[0], pointer), typ=pointer.pointee)

    return kind.instance_type(address, kind), generate


@inner_kernel
def weight(network: Network, row: int, node: int, direction: int) -> float:
    """Return the weight of the edge that starts at `node`, which lies in `row`."""
    n_directions = len(network.steps) >> 1
    address = network.addresses[row * n_directions + direction] + node * network.itemsize
    return _read(address, np.float32) if network.itemsize == 4 else _read(address, np.float64)


@inner_kernel
def _edge(network: Network, node: int, arc: int) -> tuple[int, float, float]:
    """Return where an arc's flow is kept, its sign as seen from `node`, and the edge's weight."""
    start = node + (arc & 1) * network.steps[arc]
    direction = arc >> 1
    row = np.uint32(start) // np.uint32(network.width)
    slot = start * (len(network.steps) >> 1) + direction
    return slot, 1.0 - 2 * (arc & 1), weight(network, np.int64(row), start, direction)


@inner_kernel
def residual(network: Network, node: int, arc: int) -> float:
    """Return how much more can flow out of `node` along `arc`."""
    slot, sign, capacity = _edge(network, node, arc)
    return capacity - sign * network.flow[slot]


@inner_kernel
def push(network: Network, node: int, arc: int, amount: float) -> bool:
    """Send `amount`, at most the residual, along an arc. Return whether the arc is now full."""
    slot, sign, capacity = _edge(network, node, arc)
    before = sign * network.flow[slot]
    is_full = amount >= capacity - before
    network.flow[slot] = sign * (capacity if is_full else min(before + amount, capacity))
    n_arcs = len(network.steps)
    network.arcs[node * n_arcs + arc] = IN if is_full else IN | OUT
    network.arcs[(node + network.steps[arc]) * n_arcs + (arc ^ 1)] = OUT if is_full else IN | OUT
    return is_full


@inner_kernel
def _open_arcs(first_row: int, stop_row: int, network: Network, column_moves: np.ndarray) -> None:
    """Open both arcs of every edge that has a weight."""
    n_arcs, width = len(network.steps), network.width
    for row in range(first_row, stop_row):
        for direction, move in enumerate(column_moves):
            if network.addresses[row * len(column_moves) + direction] == 0:
                continue
            arc = 2 * direction
            step = network.steps[arc]
            for node in range(row * width + max(-move, 0), (row + 1) * width - max(move, 0)):
                state = IN | OUT if weight(network, row, node, direction) > 0 else 0
                network.arcs[node * n_arcs + arc] = state
                network.arcs[(node + step) * n_arcs + arc + 1] = state


@inner_kernel
def subtract_outflow(start: int, stop: int, network: Network) -> None:
    """Take from each node's excess what the present flow already carries away."""
    n_arcs = len(network.steps)
    n_directions = n_arcs >> 1
    for node in range(start, stop):
        outflow = 0.0
        for direction in range(n_directions):
            outflow += network.flow[node * n_directions + direction]
            if network.arcs[node * n_arcs + 2 * direction + 1]:
                before = node - network.steps[2 * direction]
                outflow -= network.flow[before * n_directions + direction]
        network.excess[node] -= outflow


def set_seam(network: Network, seam: int, is_open: bool) -> None:
    """Close, or open again, every arc between the nodes below `seam` and the rest."""
    arcs = network.arcs.reshape(len(network.excess), -1)
    for arc, step in enumerate(network.steps):
        crossing = arcs[max(min(seam, seam - step), 0) : max(seam, seam - step), arc]
        crossing[:] = crossing >> _PARKED if is_open else crossing << _PARKED
