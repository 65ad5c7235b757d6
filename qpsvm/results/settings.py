"""The constants of prediction and of reports. No proof depends on them."""

SCORE_ERROR = 1e-9
"""A score is worked out again if its bounds are further apart than this share of 1 + its size."""

MAX_PARTS_AT_ONCE = 32
"""So many parts of a reduction predict together. With more, most of their joint β would be 0."""

SCORE_BITS = 320
"""The precision in which scores are bounded if the weights are long floats. It is above theirs."""

REGRESSION_ERROR = 1e-3
"""A regression's bounds are sharpened if the radii widen them by this share of their size."""

TIE = 1e-12
"""Without fractions, a lead of this share of the scores counts as a tie: rounding can cause it."""

ON_BOUNDARY = 1e-9
"""Without fractions, a one-class score within this share of ρ counts as on the boundary."""

LEAST_RADIUS_SHOWN = 1e-140
"""A smaller radius of b is only the proof's allowance for underflow, so a report leaves it out."""

MAX_ROWS_TO_SHOW_ALPHA = 8
"""A report lists α for data of at most so many rows, where it fits on a line."""

MAX_WEIGHT_VECTORS_SHOWN = 10
"""A report lists the w of at most so many classes, to stay within a screen."""

MAX_WITNESS_LINES = 12
"""A report lists at most so many terms of a witness, to stay within a screen."""

TEXT_WIDTH = 85
"""The characters on a line of a report's prose, which leaves room for the name beside it."""
