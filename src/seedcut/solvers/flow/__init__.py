"""The maximum flow behind `LatticeCut`.

`network` and `excess` hold the state. `levelling` finds a good flow in float32, by `sweeps` from a
start that `coarse` gives. `bands` then makes it maximal, by `push`.
"""
