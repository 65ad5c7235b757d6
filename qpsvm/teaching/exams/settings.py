"""The tuning constants of the search for neat problems, and at the end those of marking.

A seed must deal the same variants in every version, and a change to the search's would alter them.
"""

MAX_DENOMINATOR = 12
"""A number is neat only if its denominator is at most this, so that a pencil is enough."""
MAX_NEAT_VALUE = 30
"""A number is neat only if its absolute value is at most this."""
MAX_WEIGHT_NORM = 3.7
"""The bound on ‖w‖. A narrower margin cannot be drawn on the sheet's grid."""

FLOAT_TOLERANCE = 1e-7
"""Floats this near are taken as equal. Unequal fractions in the search differ by far more."""
SINGULAR_DETERMINANT = 1e-11
"""A determinant counts as 0 below this share of Hadamard's bound, the product of the row norms."""

CLUSTER_DRAWS = 60_000
"""The random sets of points that are tried for each size of support set."""
MAX_CLUSTER_RADIUS = 4
"""The most grid units between a set's centre and a coordinate. Wider sets are seldom neat."""
MAX_SUPPORT_SETS = 6000
"""The support sets that a pool keeps before their mirror images are added. It bounds memory."""
MAX_UNSORTED_SUPPORT_SETS = 4 * MAX_SUPPORT_SETS
"""The support sets that are kept from one search, before they are split into a few pools by how
many rows they misclassify."""
MAX_CLASSIFIERS = 3000
"""The different classifiers that a pool keeps. Those with the widest margins are preferred."""

ENOUGH_ANSWERS = 1000
"""The different answers at which the search may stop. It is twice the largest class that the
manual promises, since the last unused answers are slow to find."""
ENOUGH_LINEAR_CLASSIFIERS = 600
"""The different lines at which the search may stop, so that each student has another."""
ENOUGH_KERNEL_CLASSIFIERS = 50
"""The same with a kernel. There w is never asked for, so two students may well share a curve."""

DRAWS_PER_STUDENT = 6
"""A class may take this many draws for each student. After that, the pool counts as used up."""
SPARE_DRAWS = 600
"""The draws that a class may take beyond those, so that bad luck does not stop a small class."""
DRAWS_FOR_A_NEW_CLASSIFIER = 30
"""The unused classifiers that are tried for a student, before one that another student has."""

FILLER_DISTANCE_SCALE = 2.5
"""A row that fills up a variant is e times less likely for each so many grid units that it lies
from the support set. This keeps the drawing compact."""
MAX_NEW_POINT_SCORE = 3
"""The bound on |f(z)| for the point to be classified, so that its class is not seen at a glance."""

MAX_UNROUNDED_DENOMINATOR = 200
"""A rounded answer may stand for fractions with a common denominator up to this. Nobody goes on
by hand with longer ones."""
MAX_UNROUNDED_READINGS = 8
"""The most fractions that a rounded answer may stand for. Each one more lets more later answers
follow from it by chance."""
