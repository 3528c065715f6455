"""Each node's excess: minus its cost, less the flow that its edges carry away."""

import numpy as np

from seedcut.solvers.flow.network import BLOCK, Network, inner_kernel, round_up


@inner_kernel
def book_flows(network: Network, block: int, direction: int, sign: float) -> None:
    """Take a block's flows in one direction out of the excesses (`sign` 1), or put them back."""
    flows, step = network.flow[block, direction], network.steps[2 * direction]
    count = min(len(network.excess) - block * BLOCK - step, BLOCK)
    tails, heads = network.excess[block * BLOCK :], network.excess[block * BLOCK + step :]
    for i in range(count):
        tails[i] -= sign * flows[i]
    for i in range(count):
        heads[i] += sign * flows[i]


@inner_kernel
def start_excess(first_block: int, stop_block: int, network: Network, is_warm: bool) -> None:
    """Turn `excess` from the costs into minus the rounded costs, less the outflow if `is_warm`."""
    for block in range(first_block, stop_block):
        excess = network.excess[block * BLOCK : (block + 1) * BLOCK]
        for i in range(len(excess)):
            excess[i] = -round_outwards(excess[i], network.quantum)
        for direction in range(network.flow.shape[1] * is_warm):
            outflows = network.flow[block, direction]
            for i in range(len(excess)):
                excess[i] -= outflows[i]
            # The edges that end in this block start in two others.
            source, shift = divmod(block * BLOCK - network.steps[2 * direction], BLOCK)
            if source >= 0:
                _add(network.flow[source, direction, shift:], excess)
            if source >= -1 and shift:
                _add(network.flow[source + 1, direction], excess[BLOCK - shift :])


@inner_kernel
def add_costs(
    start: int, stop: int, network: Network, table: np.ndarray, codes: np.ndarray
) -> None:
    """Charge each node the entry of `table` that its code picks."""
    for node in range(np.uintp(start), np.uintp(stop)):
        network.excess[node] -= table[codes[node]]


@inner_kernel
def round_outwards(value: float, quantum: float) -> float:
    """Round a value away from 0, to a multiple of `quantum`."""
    return np.copysign(round_up(abs(value), quantum), value)


@inner_kernel
def _add(values: np.ndarray, out: np.ndarray) -> None:
    for i in range(min(len(values), len(out))):
        out[i] += values[i]
