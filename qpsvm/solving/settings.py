"""The tuning constants of `solving`.

They decide how long a solve takes and when it gives up. None can make a proved bound false.
The limits on time and memory, which users meet in messages, are in `limits`.
"""

# The first answer

MAX_CLASSROOM_CONSTRAINTS = 2_000
"""A job of up to this many margin constraints goes to OSQP, and so needs no compiled loop."""
MAX_CLASSROOM_ENTRIES = 100_000
"""The same limit, on the number of coefficients in those constraints."""
STATEMENT_COST = 100
"""To state even the smallest problem in CVXPY takes as long as to solve this many constraints."""
COLUMN_COST = 20
"""A column counts as at least so many coefficients, since its weight is a variable in any case."""
LOGISTIC_ENTRY_COST = 5
"""A logistic coefficient counts so many times, since Clarabel factors anew in each iteration."""
OSQP_WORK = 15_000_000
"""Unless OSQP was named, its iterations read at most this many coefficients, in about 25 ms.

Its last digits take thousands of iterations, where Newton steps and the finish need a few.
"""
OSQP_ROW_COST = 2
"""Each variable and each constraint costs an iteration as much as this many coefficients."""
RIVAL_TIE_TOLERANCE = 1e-3
"""Rival classes whose relative shortfalls differ by less are tied. OSQP is no more accurate."""

# The active-set finish

NOISE = 16
"""A quantity below this many roundings of its terms counts as 0. In rationals only 0 does.

One rounding is the arithmetic's `epsilon` times the size of the terms. Where errors build up over
several steps, as in an elimination, the code allows NOISE² or NOISE³ roundings.
"""
MAX_NEW_EXAMPLES = 200
"""The most examples that join the workset in a round. More would make each pivot slower."""
MAX_NEW_EXAMPLES_IN_LONG_NUMBERS = 50
"""The same limit in long floats and rationals, where each entry of a matrix costs far more."""
MAX_IDLE_ROUNDS = 2
"""After this many rounds in a row without progress, what remains is taken for rounding."""
BASE_ROUNDS = 50
"""The rounds that an inexact arithmetic gets on any problem, before a longer one takes over."""
GROUPS_PER_EXTRA_ROUND = 10
"""A large problem needs more rounds, and gets one for this many groups of constraints."""
BASE_PIVOTS = 100
"""The variables that may enter in any round. The limit stops a cycle that rounding causes."""
PIVOTS_PER_VARIABLE = 20
"""A round may let this many more enter for each variable of its workset."""
STALLS_BEFORE_BLAND = 20
"""After this many steps of length zero in a row, use Bland's rule, which cannot cycle."""
MAX_FEATURE_WEIGHTS = 2_500
"""With more weights than this, and fewer examples, the Gram matrix is the smaller description."""
MAX_FEATURE_WEIGHTS_IN_LONG_NUMBERS = 100
"""The same limit in long floats and rationals, where each product costs far more."""
INDEPENDENCE_ROUNDINGS = 2**10
"""A starting row counts as independent if it is this many roundings from the others' span."""
MAX_ROWS_PER_BLOCK = 4_096
"""The most rows added to the normal equations at once, since they are first made dense."""
MAX_CODE_PRODUCTS = 2**22
"""The most products of two entries of a code that are listed at once. It bounds the memory."""
SECONDS_PER_PRODUCT = 2e-11
"""Times the cube of a matrix's side, this is about how long a fast processor takes to factor it."""
SECONDS_PER_LONG_PRODUCT = 1e-9
"""The same, at the least, in long floats or rationals."""
SLIGHT_IMBALANCE = 10**6
"""An equality missed by under one part in this many is left to the first Newton step."""
BALANCING_COSTS = (1, 1, 10**3, 10**6)
"""The cost per unit of lowering and of raising an interior μ, and then of a μ at a bound.

A multiplier that leaves its bound takes a pivot to put back, so those are moved last.
"""

# The l1 penalty

NEARLY_BINDING = 1e-7
"""A weight whose dual constraint is within this share of binding is among the first columns."""
MAX_NEW_COLUMNS = 20
"""The most weights that join in a round of column generation, to keep its problem small."""

# Logistic regression in long floats

MAX_LONG_NEWTON_PRODUCTS = 2 * 10**7
"""The most products in one Newton step, which take about a second and cannot be interrupted."""
MAX_LONG_NEWTON_STEPS = 200
"""The most Newton steps at one precision. Far from the optimum, each adds about 1 to a margin."""

# From a point to its proof

FAINT_SCORE_RATIO = 10**9
"""Scores this many times smaller than the margins may be no more than rounding."""
ROWS_TO_SAMPLE = 256
"""This many rows are enough to estimate the size of an entry of X."""
MIN_LOGISTIC_SHARE = 1e-100
"""The least α/c under the logistic loss, so that the dual's entropy has finite logarithms."""
MAX_LOGISTIC_SHARE = 1 - 1e-12
"""The greatest α/c under the logistic loss, for the same reason."""
NEAR_CONSTRAINT = 1e-6
"""A hard constraint with more room than this share of its terms is left out of a projection."""
MAX_PROJECTIONS = 4
"""A projection may break other hard constraints, so it is repeated up to this many times."""
MAX_RATIONAL_PRODUCTS = 10**8
"""This many products of rationals take some seconds, in one call that cannot be stopped."""
SPARE_ROUNDING = 0.2
"""A row is moved clear of its margin by the rounding of that margin, and by this share more."""
SPARE_SLACK = 4
"""It is also moved by this multiple of the largest slack that the search should have removed."""
MAX_BITS_TO_BALANCE = 10**9
"""With a larger exact tableau, the dual's equalities are left to the pivots to meet."""
FAINT_SINGULAR_VALUE = 1e-6
"""Below this share of the largest, a direction may be lost in HiGHS's tolerance of 1e-7."""
FLAT_BITS = 256
"""The length of the floats in which an α with Σ α z = 0 is made ready for rationals."""
SECONDS_BEFORE_WARNING = 10
"""A finish in long numbers that has lasted so long says why, since it may go on for hours."""
MAX_ROWS_OF_QUICK_WITNESS = 150
"""A witness of this many rows takes about a second, in one call to FLINT that cannot be stopped."""
MAX_NUMBERS_TO_SHARPEN = 500_000
"""This many long numbers take a few seconds, which sharpening an answer already proved may cost."""
MAX_ROWS_TO_UNBALANCE = 256
"""The most rows in the linear system of `unbalancing_step`, so that it takes milliseconds."""
UNBALANCING_DAMPING = 1e-14
"""The share of its trace that is added to that system's diagonal, since it may be singular."""

# The optimum to the last digit

MAX_LONG_NUMBERS = 200_000
"""The entries of X and of the kernel that may be turned into long numbers, in some seconds."""
MAX_LONG_NUMBERS_UNASKED = 5_000
"""The same limit in a solve that already has its proof, and so may take only a moment longer."""
MAX_LONG_KERNEL_VALUES = 20_000
"""The same limit under a kernel, for a prediction that hangs on the last digits of the optimum."""
GAP_OF_ROUNDING = 30
"""Bounds that are within this many roundings of the dual objective gain little by more search."""
MIN_BITS = 256
"""With fewer bits, an intercept that is truly 0 comes out too large beside a small margin."""
MAX_GAP_OF_FLOATS = 1e-7
"""The gap that a result's floats may have as they stand: a tenth of a check's usual tolerance."""

# The regularisation path

MAX_PATH_BYTES = 10**9
"""The most memory that a curve may take. It keeps one byte for each row and piece."""
MAX_DENSE_PATH_ENTRIES = 2**22
"""Sparse rows are made dense up to this many entries, since the path takes many small products."""
KNOT_OVERHANG = 10
"""A path without an end is drawn up to this factor beyond its last breakpoint."""
FORECAST_FLAT_SLOPE = 1e-12
"""A slope below this share of its terms may be rounding, so the forecast takes it as 0."""
FORECAST_TIE = 1e-10
"""The forecast takes events as tied if their times differ by less than this share."""
