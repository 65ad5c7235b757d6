"""The tuning constants of homework, each with its reason.

A change here can change the problems that a seed draws, or the mark that a submission earns. The
recipes of the problems are in `problems/generate.py`, and the student's process has its own limits.
"""

# Choosing the problems

EXPOSURE_FACTOR = 3
"""A mistake is exposed if its gap is this many times the tolerance, so that luck cannot hide it."""

NEGLIGIBLE_GAP = 1e-5
"""A tolerance low enough to expose a relative gap below this would fail correct solvers too."""

MAX_DRAWS = 12
"""The number of draws for each problem, after which the fairest so far is kept."""

MAX_SELECTION_ROUNDS = 4
"""The most problem sets that are tried, while the teacher's reference fails some problem."""

FREE_ROWS_FOR_SMO = 3
"""The rows with 0 < α < C that a problem should have, so that SMO has pairs to move."""

FREE_ROW_CLEARANCE = 0.05
"""A multiplier counts as free if it is this share of the largest α away from both 0 and its cap."""

FAIR_GAP = 5e-3
"""The relative gap that each step schedule reaches on a fair problem: half the usual tolerance."""

FAIR_STEPS = 400
"""The subgradient steps allowed for reaching `FAIR_GAP`. Homework usually takes 1,000 or more."""

FIRST_STEP = 0.5
"""The constant c of the step schedules, for a mean loss on rows of unit length."""

MAX_TINY_ROWS = 7
"""A generated problem of up to this many rows is meant to be followed by hand."""

MAX_MATRIX_ENTRIES = 2_000_000
"""An X or K with more entries would use up a submission's memory before its first step."""

# The problems of `practice/assignment.toml`

HOME_DRAWS = 6
"""The draws of each recipe, and as many of its variations, so that a rare failure shows at home."""

HOME_DRAWS_OF_A_PIECE = 2
"""A piece needs fewer, since it has no convergence that could be slower on one problem."""

HOME_TOLERANCE_SHARE = 1 / 3
"""The tolerance at home over the graded one. With 1/2, a solver that barely passed at home kept its
marks on only 96 seeds of 100."""

OPENING_PROBLEMS = 2
"""If so many problems time out at home, the student is not kept waiting for the others."""

# Pieces

PIECE_TOLERANCE = 1e-5
"""The default relative error of a piece. Many steps in float32 stay within it."""

ERROR_FLOOR_SHARE = 0.1
"""An error is relative to its quantity, but at least to this share of the answer's largest entry.
Otherwise a b near 0 would fail by rounding alone."""

LEAST_SIZE = 1e-6
"""An answer that should be 0 has its error measured relative to this."""

POINTS_PER_PROBLEM = 8
"""The calls for a piece that takes a point or a row. Some then lie on each side of the margin."""

KINK_CLEARANCE = 1e-4
"""The scores of a drawn run keep this distance from every kink, far more than float32's error."""

KINK_WIDTH = 1e-6
"""A score within this distance of a kink is on it, since rounding may put it on either side."""

KINK_SHARES = 17
"""The evenly spaced shares of a kink's slope, from 0 to 1, between which a student's is sought."""

MAX_BRANCHES = 16
"""The most choices of subgradient that are followed from a kink whose outcome cannot be seen."""

MAX_RUNS_FOLLOWED = 64
"""The most runs that are followed at once, after several such kinks."""

# Repeating the runs of a solver that draws random numbers

FURTHER_ROUNDS = (range(2, 6), range(6, 14), range(14, 24))
"""Runs are numbered from 0. After runs 0 and 1, each further round makes one range of them."""

DECISIVE_LEAD = 8
"""Counting stops once the passing runs outnumber the missing ones by this many, or the reverse.

If a solver passes three runs in four, the misses reach this lead first about once in 3⁸ times.
"""

ROUNDING_DIFFERENCE = 1e-6
"""Two answers that differ by less than this, absolutely or relatively, count as the same."""

SAME_STEPS_DIFFERENCE = 1e-10
"""Two runs that end this close to each other, and not at the optimum, took the same steps."""

# Judging an answer and finding its mistake

SUPPORT_VECTOR_TOLERANCE = 1e-6
"""A returned support vector may differ from its row of X by this share, as it does in float32."""

QUERY_POINTS = 400
"""The number of new points that a model which only predicts is asked to label."""

BINDING_QUERIES = 20
"""The bound on such a model's gap uses this many wrongly labelled points, and as many right."""

MAX_SCALE_FACTOR = 4
"""The best multiple of an answer is sought up to this many times the length of the optimal w."""

STRICTER_FACTOR = 10
"""A passing answer is searched for a known mistake at a tolerance this many times smaller."""

SAME_FACTOR_RATIO = 1.75
"""Answers that fit wrong multiples of C may share one mistake if the factors are within this ratio.

Taking a mean for a sum gives a factor of n, and generated problems have n from 19 to 31.
"""

SHRINKING_ROUNDS = 2
"""The rounds spent on shrinking a failed problem. Each costs up to one call for each row."""

# Running a submission

STARTUP_SECONDS = 10.0
"""The time allowed for Python to start, which is added to a round's time limits.

The student's process should stop itself at a timeout. After this further time the grader kills it.
"""

MAX_CALLS_PER_PROCESS = 16
"""A process gets no further round that takes it beyond this many calls, lest leaks add up."""

POLL_SECONDS = 0.005
"""The time between two looks for a reply, which is short beside a typical call."""
