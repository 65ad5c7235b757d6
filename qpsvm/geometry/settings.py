"""The tuning constants of the pictures' geometry. They move lines a little, and prove nothing."""

POINTS_PER_BLOCK = 4_096
"""The grid points that are scored at once. This limits the memory of their kernel values."""

POINTS_PER_PRECISE_BLOCK = 256
"""The grid points that are scored at once in long numbers, which takes up to about a second."""

VISIBLE_ERROR = 1e-3
"""Rounding below this share of 1 + |f(x)| moves no line visibly."""

SLACK_TOLERANCE = 1e-7
"""A slack below this share of the margin, or of the targets' range, is rounding."""
