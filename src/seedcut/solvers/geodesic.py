"""Each voxel's nearest labels along the cheapest paths through a lattice."""

from collections.abc import Sequence

import numpy as np

from seedcut.kernels import kernel, map_threads

# Step costs are whole numbers below this, so a ring of buckets can stand in for a heap.
IMPASSABLE = 2**12 - 1
UNREACHED = np.iinfo(np.int32).max
# This many strokes of one label can be undone before its search starts afresh.
_REMEMBERED = 4

_Found = tuple[np.ndarray, np.ndarray]
Searches = dict[int, list[tuple[np.ndarray, np.ndarray]]]
"""For each label number, earlier seeds with their distances, under one table of costs."""


def nearest_labels(
    costs: np.ndarray,
    strides: Sequence[int],
    voxels: np.ndarray,
    numbers: np.ndarray,
    n_labels: int,
    keep: int,
    earlier: Searches | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the `keep` labels whose seeds are cheapest to reach from each voxel.

    Parameters
    ----------
    costs : uint16 ndarray of shape (n_voxels, len(strides))
        The cost, at least 1, between flat voxels i and i + strides[k]; `IMPASSABLE` for none.
    voxels, numbers : ndarray
        The seeds' flat indices, and their label numbers from 1.
    earlier : dict, optional
        Empty at first, and updated here. A search goes on from one whose seeds are all still
        there, so it visits only the voxels that the new seeds are nearer to.

    Returns
    -------
    nearest, distances : int32 ndarray of shape (min(keep, n_labels), n_voxels)
        In no order. A slot that no label reaches holds 0 and `UNREACHED`.
    """
    steps = np.asarray(strides, np.int64)

    def search(
        seeds: np.ndarray, labels: np.ndarray, nearest: np.ndarray, distances: np.ndarray
    ) -> _Found:
        _spread(costs, steps, seeds.astype(np.int32), labels.astype(np.int32), nearest, distances)
        return nearest.T, distances.T

    def unreached(slots: int) -> np.ndarray:
        return np.full((len(costs), slots), UNREACHED, np.int32)

    def search_one(number: int) -> _Found:
        is_seed = np.zeros(len(costs), bool)  # many times faster than `np.unique` and `np.isin`
        is_seed[voxels[numbers == number]] = True
        seeds = np.flatnonzero(is_seed)
        usable = [each for each in history.get(number, []) if is_seed[each[0]].all()]
        distances = usable[-1][1].copy() if usable else unreached(1)
        nearest = (distances != UNREACHED) * np.int32(number)
        found = search(seeds, np.full_like(seeds, number), nearest, distances)
        fewer = [each for each in usable if len(each[0]) < len(seeds)]
        history[number] = [*fewer[-_REMEMBERED:], (seeds, distances)]
        return found

    history = {} if earlier is None else earlier
    if n_labels > keep:
        found = [search(voxels, numbers, np.zeros((len(costs), keep), np.int32), unreached(keep))]
    else:  # every label reaches every voxel, so each can have a core
        found = map_threads(search_one, range(1, n_labels + 1))
    nearest, distances = (
        np.ascontiguousarray(np.vstack(part)) for part in zip(*found, strict=True)
    )
    return nearest, distances


@kernel
def _spread(
    costs: np.ndarray,
    strides: np.ndarray,
    voxels: np.ndarray,
    numbers: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Dijkstra's search for all labels at once; a label stops where it wins no slot."""
    slots = nearest.shape[1]
    # Queue entries are (voxel, label, next entry), chained per bucket and recycled when done.
    entries = np.empty((4 * len(voxels) + 4096, 3), np.int32)
    buckets = np.full(IMPASSABLE + 1, -1, np.int32)
    used = waiting = 0
    spare = -1
    for seed in range(len(voxels)):
        if _offer(nearest, distances, voxels[seed], numbers[seed], 0):
            entries[used, 0], entries[used, 1] = voxels[seed], numbers[seed]
            entries[used, 2] = buckets[0]
            buckets[0] = used
            used += 1
            waiting += 1
    distance = 0
    while waiting and distance < UNREACHED - IMPASSABLE:
        if used + 2 * len(strides) > len(entries):
            entries = np.concatenate((entries, entries))
        limit = len(entries) - 2 * len(strides)
        while waiting and used <= limit and distance < UNREACHED - IMPASSABLE:
            entry = buckets[distance & IMPASSABLE]
            if entry < 0:
                distance += 1
                continue
            voxel, number = entries[entry, 0], entries[entry, 1]
            buckets[distance & IMPASSABLE] = entries[entry, 2]
            entries[entry, 2] = spare
            spare = entry
            waiting -= 1
            is_current = False
            for slot in range(slots):
                is_current |= (nearest[voxel, slot] == number) & (
                    distances[voxel, slot] == distance
                )
            if not is_current:
                continue
            for direction in range(2 * len(strides)):
                k = direction >> 1
                neighbour = voxel - strides[k] if direction & 1 else voxel + strides[k]
                if neighbour < 0:
                    continue
                cost = costs[min(voxel, neighbour), k]
                if cost == IMPASSABLE:
                    continue
                reach = distance + cost
                if _offer(nearest, distances, neighbour, number, reach):
                    if spare >= 0:
                        entry, spare = spare, entries[spare, 2]
                    else:
                        entry = used
                        used += 1
                    entries[entry, 0], entries[entry, 1] = neighbour, number
                    entries[entry, 2] = buckets[reach & IMPASSABLE]
                    buckets[reach & IMPASSABLE] = entry
                    waiting += 1


@kernel
def _offer(
    nearest: np.ndarray, distances: np.ndarray, voxel: int, number: int, distance: int
) -> bool:
    """Record a path if it improves on the label's own slot, or else on the farthest."""
    chosen = 0
    for slot in range(nearest.shape[1]):
        if nearest[voxel, slot] == number:
            chosen = slot
            break
        if distances[voxel, slot] > distances[voxel, chosen]:
            chosen = slot
    if distance >= distances[voxel, chosen]:
        return False
    nearest[voxel, chosen] = number
    distances[voxel, chosen] = distance
    return True
