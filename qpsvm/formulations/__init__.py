"""The catalogue, the kernels, and the one canonical problem to which all reduce. No solver."""
