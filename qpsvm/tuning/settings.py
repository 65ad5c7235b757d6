"""The tuning constants of cross-validation. They affect its time, and never its counts."""

TABLE_BYTES = 512 * 2**20
"""The largest table of kernel values that folds share. It holds those of 8,192 rows."""
MOST_HELD_OUT_SHARE = 0.15
"""Folds that hold out no more than this share of the rows start from the optimum on all rows."""
ROWS_LEFT_OUT_AT_ONCE = 48
"""So many folds of leave-one-out are proved side by side, in arrays that fit the cache."""
FIRST_TOLERANCE = 1e-6
"""The violation at which the label of a single held-out row is usually proved.

The nearest of k rows is k times as near the boundary, and the radius goes with the root of the
violation. So a fold of k rows first stops at this tolerance over k².
"""
MOST_ROWS_TO_STOP_EARLY = 30
"""With more held-out rows, that tolerance would be finer than what a full proof needs."""
