"""The tuning constants of the general problem. None of them can make a bound false."""

TERMS_PER_BLOCK = 512
"""The terms of a long sum that are added at once. A bound on rounding grows with this number."""
SPARSE_TERMS_PER_BLOCK = 8192
"""The same for very wide sparse rows, where each block costs several passes over the weights."""
ENTRIES_PER_BLOCK = 2**17
"""The entries of X that are worked on at a time, so that they stay in the processor's cache."""
KERNEL_TILE_ROWS = 384
"""The examples in one tile of kernel values, which is sized for the processor's cache too."""
KERNEL_TILE_COLUMNS = 320
"""The support vectors in one tile of kernel values."""
KERNEL_BANDS_AT_ONCE = 32
"""So many rows of tiles are shared among the threads at a time. Each holds a vector of scores."""
MAX_DENSE_COEFFICIENTS = 10**6
"""Side constraints with more coefficients stay sparse, and the examples become sparse too."""
MAX_SHARED_COEFFICIENTS = 64
"""The `InterceptTable` of an e of up to this size is kept, for other problems with that e."""
MAX_GRAM_DEFECT = 1e-5
"""A Gram matrix is refused if it is further than this from being symmetric and semidefinite.

It is a share of the largest entry. Rounding, even to float32, does not cause a larger defect.
"""
MAX_DEGREE = 100
"""The highest degree of a polynomial kernel, which takes one product for each degree."""
MAX_POWER_BITS = 10_000
"""The bits of gamma or coef0 raised to the degree. Exact work on longer ones would never end."""
TABLE_TILE = 256
"""The side of a tile in which a table of kernel values is worked out."""
TABLE_TERMS = 48
"""The rows of such a table that are added at once. A bound on rounding grows with this number."""
TABLE_FLOOR = 1e-3
"""A table's values below this share of the largest have an absolute bound on their error."""
