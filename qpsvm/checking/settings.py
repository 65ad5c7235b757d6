"""The tuning constants of a verdict. `audit`, `diagnosis` and `loss` have their own."""

GAP_PRECISION = 1e-3
"""A gap is sharp enough to report once its bounds differ by this share of it: three digits."""

INTERCEPTS_GAP = 1e-12
"""Intercepts count as the best for a w once no others can gain this share of the objective. A
smaller share would often need long floats."""

LARGEST_MARGIN = 1e150
"""The square of a larger margin could overflow, so no intercept is sought then."""

MAX_CONSISTENT_DISTANCE = 1e-4
"""A w is roughly the one that its α gives if ‖w − w(α)‖²/‖w‖² is at most this, an error of 1%."""

SCORE_ROUNDINGS = 64
"""A model's score may be off by this many units in the last place of the sum of its terms' sizes.
The model may add those terms in any order."""

HINT_TOLERANCE = 1e-3
"""A wrong objective or margin gets a hint, such as "change its sign", if the hint would bring it
within this relative error."""

MAX_KKT_ROWS = 5
"""The number of rows that a report lists for missing the KKT conditions."""

MIN_KKT_RESIDUAL = 1e-9
"""A row with a smaller KKT residual, in units of the margin, is not listed. That is rounding."""

MIN_KKT_SHARE = 0.02
"""A note names only the rows whose KKT residual is above this share of the largest residual."""

SAME_DIRECTION = 1e-14
"""A β reuses the scores of another if every entry is this near, relatively, to one multiple of it.
That covers the rounding of a change of scale."""

MAX_START_MISS = 1e-6
"""The optimum is sought from an answer's α only if that misses the dual's constraints by at most
this share. Any other α solves another problem, and would be a poor start."""
