"""Conjugate gradients with aggregation multigrid, for grounded Laplacians on a lattice."""
