"""The exact minimum cut of any graph, by PyMaxflow."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def graph_mask(graph: "csr_array", cost: np.ndarray) -> np.ndarray:
    """Return the smallest mask of least energy, from checked input. Holds the GIL throughout."""
    from scipy import sparse

    try:
        import maxflow
    except ImportError as error:
        raise ImportError(
            "Cutting a mesh or a sparse graph needs PyMaxflow (GPL), which is not installed: "
            "run `pip install PyMaxflow` or `conda install -c conda-forge pymaxflow`."
        ) from error

    edges = sparse.triu(graph, 1, format="coo")
    # A cost beyond a node's summed weights decides the node, and PyMaxflow needs finite ones.
    degree = graph.sum(axis=1)
    decisive = np.where(degree > 0, 2 * degree, 1)
    cost = np.clip(cost, -decisive, decisive)
    network = maxflow.Graph[float](len(cost), edges.nnz)
    nodes = network.add_grid_nodes(cost.shape)
    if edges.nnz:
        network.add_edges(edges.row, edges.col, edges.data, edges.data)
    network.add_grid_tedges(nodes, np.maximum(cost, 0), np.maximum(-cost, 0))
    network.maxflow()
    return network.get_grid_segments(nodes)
