"""Priors that the caller brings: per-label maps, or an intensity model."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.image.scene import Scene, check_fits, real_array
from seedcut.image.strokes import Strokes, check_strokes
from seedcut.label_ids import number_labels
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.beliefs import Beliefs
from seedcut.priors.intensity_model import IntensityModel
from seedcut.solvers.lattice import check_non_negative
from seedcut.solvers.prior_maps import check_maps_shape, ids_of_maps

Priors = ArrayLike | Mapping[int, ArrayLike] | IntensityModel

GAMMA = 0.01  # the paper's


def check_strokes_for(seeds: ArrayLike | None, scene: Scene, priors: Priors | None) -> Strokes:
    """Check the seeds. Priors bring labels of their own, so they need few seeds or none."""
    if priors is None:
        return check_strokes(seeds, scene)
    if isinstance(priors, IntensityModel | Mapping):
        return check_strokes(seeds, scene, known_ids=_own_ids(priors))
    n_maps = len(_stacked(priors, scene))
    painted = np.zeros(0, int)
    if seeds is not None:
        painted = number_labels(check_fits(seeds, scene.shape, "seeds"))[1]
    return check_strokes(seeds, scene, known_ids=ids_of_maps(n_maps, painted))


def given_beliefs(
    scene: Scene, strokes: Strokes, parameters: WalkParameters, priors: Priors
) -> Beliefs:
    """Put the caller's priors in label order. A painted label that has none gets zeros."""
    shares = np.zeros((strokes.n_labels, *scene.shape), np.float32)
    if isinstance(priors, IntensityModel):
        codes, table = priors.densities(scene, parameters.sigma)
        if parameters.formulation == "adaptive":
            table /= table.sum(axis=0)
        maps = [densities[codes] for densities in table]
    elif isinstance(priors, Mapping):
        maps = [check_fits(priors[key], scene.shape, "prior map") for key in sorted(priors)]
    else:
        maps = list(_stacked(priors, scene))
    has_ids = isinstance(priors, IntensityModel | Mapping)
    ids = _own_ids(priors) if has_ids else strokes.label_ids  # type: ignore[arg-type]
    for row, values in zip(np.searchsorted(strokes.label_ids, ids), maps, strict=True):
        inside = values if scene.valid is None else np.where(scene.valid, values, 0)
        check_non_negative(inside, "prior maps")
        shares[row] = inside
    if parameters.formulation == "adaptive":  # so that maps in 0..255 act like maps in 0..1
        shares /= shares.sum(axis=0).max() or 1
    return Beliefs(shares, GAMMA)


def _own_ids(priors: IntensityModel | Mapping[int, ArrayLike]) -> np.ndarray:
    if isinstance(priors, IntensityModel):
        return priors.label_ids
    ids = number_labels(np.array(list(priors)))[1]
    if len(ids) < len(priors):
        raise InputError("A prior map has label id 0, which means unmarked: number them from 1.")
    return ids


def _stacked(priors: ArrayLike, scene: Scene) -> np.ndarray:
    maps = real_array(priors, "priors")
    check_maps_shape(maps.shape, scene.shape)
    return maps
