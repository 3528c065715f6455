"""Numbers in, numbers out: the linear and min-cut solvers. They know nothing of images."""
