"""Volumes larger than memory: solve a reduced volume, then only the blocks that it leaves open.

After Drees, Eilers and Jiang's hierarchical random walker. `job` decides whether a job fits,
and `solve` runs one that does not.
"""
