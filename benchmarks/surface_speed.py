"""Meshes: speed beside spsolve, and splits at necks: python benchmarks/surface_speed.py DATA"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from skimage import measure, morphology, segmentation
from suite import load_cases
from timing import best_time, print_table

from seedcut import segment_surface, solve_walk
from seedcut.image.mesh import check_mesh
from seedcut.image.mesh_weights import mesh_affinities
from seedcut.parameters.surface import SurfaceParameters

CLICKS = 10


def touching_pairs(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the mesh of each two touching nuclei, and each vertex's nucleus by a watershed."""
    case = next(load_cases(data, "nuclei_3d"))
    spacing, inside = case.geometry["spacing"], case.truth > 1
    depth = ndimage.distance_transform_edt(inside, sampling=spacing)
    cores = measure.label(morphology.h_maxima(depth, 0.1 * depth.max()))
    nuclei = segmentation.watershed(-depth, cores, mask=inside)
    sizes = np.bincount(nuclei[inside], minlength=1)
    nuclei[sizes[nuclei] < np.median(sizes[1:])] = 0  # the border cuts many down to slivers
    pairs = set()
    for axis in range(3):
        before, after = np.delete(nuclei, -1, axis), np.delete(nuclei, 0, axis)
        touch = (before != after) & (before > 0) & (after > 0)
        pairs |= {tuple(sorted(pair)) for pair in zip(before[touch], after[touch], strict=True)}
    for first, second in sorted(pairs):
        both = np.pad((nuclei == first) + 2 * (nuclei == second), 1)
        vertices, faces, *_ = measure.marching_cubes(both > 0, 0.5, spacing=spacing)
        nearest = ndimage.distance_transform_edt(both == 0, spacing, False, True)
        yield (
            vertices,
            faces,
            both[tuple(nearest)][tuple(np.rint(vertices / spacing).astype(int).T)],
        )


def neck_rows(data: Path) -> Iterator[tuple]:
    pairs = list(touching_pairs(data))
    for method in "walk", "cut":
        rng, agreements = np.random.default_rng(0), []
        for vertices, faces, truth in pairs * CLICKS:
            seeds = np.zeros(len(vertices), int)
            for label in 1, 2:
                own = np.flatnonzero(truth == label)
                away = np.linalg.norm(vertices[own] - vertices[truth != label].mean(axis=0), axis=1)
                seeds[rng.choice(own[away >= np.median(away)])] = (
                    label  # in the half far from the neck
                )
            labels = segment_surface(vertices, faces, seeds, method=method).labels
            agreements.append((labels == truth).mean())
        shares = np.median(agreements), np.mean(np.array(agreements) > 0.95), min(agreements)
        yield method, len(pairs), *shares


def bumpy_torus(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return 2 n² vertices, their faces, and noisy patches of two values."""
    rng, shape = np.random.default_rng(0), (2 * n, n)
    bumps, patches = ndimage.gaussian_filter(rng.normal(size=(2, *shape)), (0, 12, 12), mode="wrap")
    u, v = (np.indices(shape).T * 2 * np.pi / shape).T
    radius = 1 + 0.05 * bumps / bumps.std()
    ring = 2.5 + radius * np.cos(v)
    vertices = np.stack([ring * np.cos(u), ring * np.sin(u), radius * np.sin(v)], -1)
    index = np.arange(u.size).reshape(shape)
    a, b, c, d = (np.roll(index, shift, (0, 1)) for shift in ((0, 0), (1, 0), (1, 1), (0, 1)))
    faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    return vertices.reshape(-1, 3), faces, ((patches > 0) + rng.normal(0, 0.1, shape)).ravel()


def speed_rows() -> Iterator[tuple]:
    vertices, faces, values = bumpy_torus(500)
    seeds = np.zeros(len(vertices), int)
    seeds[np.random.default_rng(0).choice(len(seeds), 20, replace=False)] = [1, 2] * 10
    mesh = check_mesh(vertices, faces)
    graph = mesh.graph(
        mesh_affinities(mesh, None, SurfaceParameters()) * mesh.widths / mesh.lengths
    )
    numbers = seeds[np.argsort(mesh.nodes)]
    free = numbers == 0
    laplacian = (sparse.diags_array(graph.sum(axis=1)) - graph).tocsr()[free][:, free].tocsc()
    direct, exact = best_time(partial(spsolve, laplacian, (graph @ (numbers == 1))[free]), 1)
    yield "spsolve", direct, 1.0, ""
    seconds, found = best_time(partial(solve_walk, graph, numbers), 1)
    yield "solve_walk, same system", seconds, seconds / direct, abs(found[0, free] - exact).max()
    for method in "walk", "cut":
        call = partial(segment_surface, vertices, faces, seeds, values=values, method=method)
        seconds = best_time(call, 1)[0]
        yield f"segment_surface, {method}, end to end", seconds, seconds / direct, ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rows = neck_rows(parser.parse_args().data)
    print_table(("method", "pairs", "median agreement", "share above 0.95", "least"), rows)
    print_table(("500,000 vertices", "seconds", "share of spsolve", "largest error"), speed_rows())


if __name__ == "__main__":
    main()
