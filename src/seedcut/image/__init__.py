"""Checked input, and the edge weights that an image gives its lattice."""
