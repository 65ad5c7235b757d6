"""The tuning constants of the proof. They change its cost and its sharpness, never its truth."""

SAME_BIAS = 1e-12
"""An end of b's interval within this share of 1 + |b| from b is reported as b itself."""
NEARLY_MET = 1 - 1e-9
"""A soft margin that reaches this share of its right side is worth lifting clear of it."""
NEGLIGIBLE_ROUNDINGS = 2.0**6
"""A term within this many roundings of a sum is bounded and added to its radius, not computed."""
MAX_STEP_DOUBLINGS = 64
"""How often a step from b is doubled in the search for a bound on it, under a smooth loss."""
FIRST_GROWTH_BITS = 11
"""An α that falls short of its equalities is first multiplied by 1 + 2^(this − the precision)."""
MAX_GROWTH_BITS = 20
"""An α that would have to be multiplied by about 2^this is given up as too far from feasible."""
GRAM_DELTA_FACTOR = 1.001
"""A Gram matrix's δ is enlarged by this factor, so that a checker that rounds otherwise agrees."""
STALLS_BEFORE_BLAND = 20
"""After this many simplex steps of length zero in a row, Bland's rule takes over to end a cycle."""
KKT_ROWS_PER_BLOCK = 2048
"""The examples whose margins are computed at a time from KKT equations, to bound the memory."""
MAX_BASIC_VARIABLES = 3_000
"""The size of the largest KKT system that is solved for a structure, in some seconds of floats."""
MAX_FORECAST_STEPS = 64
"""The most steps of a path that are proved together."""
MAX_FORECAST_ENTRIES = 2**18
"""About the most numbers in one array while steps of a path are proved together."""
STEPS_WITHOUT_FORECAST = 8
"""The steps of a path that are taken one by one after a forecast was of no use."""
AT_CAP = 1 - 1e-13
"""For the error bound, a multiplier with this share of its cap is taken to be at it."""
MAX_LOOSE_CONSTRAINTS = 2_000
"""The most rows on the margin whose Gram matrix is proved definite, in some tenths of a second."""
ERROR_BOUND_SHARES = 1e-3, 3e-2
"""The error bound tries for these shares of the gap's radius. A smaller one needs a larger λ."""
ERROR_BOUND_ROUNDS = 2
"""How often the radii of w and of b take turns to sharpen each other."""
MOST_MONOMIALS = 5_000_000
"""A polynomial kernel is written out in rationals only if all rows have at most so many entries."""
MAX_SHORT_SUM_EXCESS = 1e-9
"""If α seems to pass the l1 limit by a larger share, Σ α z is added up again in extended floats."""
