"""The tuning constants of the search. They affect the time of a solve, and never its truth.

A *cost* is an estimate in nanoseconds on one core. Only their ratios matter. No method looks at
the real time to make a choice, so the same input always takes the same steps.

The few constants of a compiled loop stand in its own file, since Numba compiles again only when
that file changes.
"""

from typing import NamedTuple


class Effort(NamedTuple):
    """How many matrices a method typically forms, and how many it factors."""

    matrices: int
    factorisations: int

    def cost(self, forming: float, factoring: float) -> float:
        return self.matrices * forming + self.factorisations * factoring


# When a point is ready for the proof

GAP = 2e-10
"""The relative duality gap to reach. The rest of the promised 1e-9 is left for rounding."""
RADIUS = 7e-4
"""The gap should also prove w to this share of ‖w‖, and b to this share of 1 + |b|."""
FINEST_GAP = 1e-14
"""A relative gap that is lost in the rounding of the objective."""
BIAS_TOLERANCE = 1e-9
"""The largest violation, as a share of a margin, at which a free b is fit to report."""
COUPLED_TOLERANCE = 1e-12
"""The violation to reach if free intercepts are coupled, since the proof bounds those loosely."""
FINEST_TOLERANCE = 2e-14
"""A violation, as a share of a margin, that is lost in the rounding of the margin."""
BALANCE_TOLERANCE = 1e-13
"""How far an equality of the dual may be missed, as a share of Σ μ."""
SMALL_PROBLEM = 500
"""Up to this many constraints, the last digits cost so little that the search goes for them."""
MOST_ROUNDING = 1e-3
"""If the rounding of Σ μ z·z′ passes this share of a margin, floats are of no more use."""
DIVERGED = 1e100
"""A sum of multipliers that only an unbounded dual reaches."""

# Costs

FLOP_COST = 0.03
"""One operation in a large matrix product."""
MATRIX_ENTRY_COST = 3
"""Gathering one entry of a matrix, and copying it once or twice."""
ENTRY_COST = 0.2
"""One entry of a dense row, in a sweep of coordinate descent."""
SPARSE_ENTRY_COST = 1.2
"""The same in a sparse row."""
VISIT_OVERHEAD = 20
"""The fixed part of a visit to one row."""
PROCESSOR_CACHE_BYTES = 64 * 2**20
"""More data than this is read from main memory."""
MEMORY_LATENCY = 120
"""What a visit then costs in addition, since the rows come in random order."""
SWEEP_OVERHEAD = 15_000
"""The fixed part of a sweep, which is Python's."""
PAIR_STEP_COST = 0.6
"""A pair step, for each variable of the working set."""
PAIR_STEP_OVERHEAD = 100
"""The fixed part of a pair step, counted as so many more variables."""
NEWTON_STEP_OVERHEAD = 60_000
"""The fixed part of a Newton step, which is Python's."""
BOUND_COST = 0.25
"""Holding one more variable at a bound in a Newton step, for each entry of the face's matrix."""
LONGEST_CALL = 1e8
"""A compiled loop returns after so much work, so that the time limit and Ctrl-C can act."""

# SMO

CACHE_BYTES = 512 * 2**20
"""The size of the kernel cache."""
WHOLE_TOLERANCE = 1e-11
"""A violation, as a share of a margin, at which a problem that is solved whole is usually done."""
WHOLE_PROBLEM = 800
"""Up to this many variables, the working set is all of them."""
LARGEST_WORKING_SET = 7_000
"""Its matrix takes 392 MB, and a Newton step takes as much again."""
NEWCOMERS = 384
"""At least so many variables at a bound join the free ones in the working set."""
GROWTH = 0.5
"""With many free variables, this share of their number joins them."""
NEAR = 1.0
"""A variable may join if it is within this multiple of the worst violation of wanting to move."""
ROUGH_SHARE = 0.03
"""A working set is solved until its violation is this share of the first."""
FINE_SHARE = 1e-3
"""The same, if no variable outside the set wants to move."""
FIRST_STEPS_A_VARIABLE = 1.0
"""So many pair steps come before a Newton step is considered."""
SPELLS = 6
"""Pair steps that cost as much as a Newton step come in so many spells, to watch their rate."""
STEPS_AFTER_NEWTON = 0.5
"""After a Newton step, pair steps get at least this share of its cost."""
AFTER_FAILED_FACTORING = 4
"""If its matrix cannot be factored, the step counts as so many, which gives pair steps longer."""
JITTER = 0.9
"""A variable's eagerness to join the working set is lowered at random, by up to this share."""
PROOF_OVER_SEARCH = 1.5
"""A row of the kernel takes the proof so many times as long as it takes the search."""
MOST_TURNS = 30
"""The most Newton steps on one working set."""
FACE_RIDGE = 1e-12
"""The share by which a Newton step enlarges the diagonal, so that its matrix is definite."""
SAMPLE = 32
"""So many rows of a family tell which of its variables should start at their caps."""
STIFFENING = 4
"""The factor by which SMO raises the squared scale of an intercept that is slow to settle."""
LARGEST_INTERCEPT_SCALE = 100
"""The most that it is raised to, over a row's squared length."""
MOST_ROUNDS = 20
"""SMO has stalled after so many rounds for each batch of newcomers that the variables make up."""
SMO_PATIENCE = 4
"""SMO has stalled after so many rounds in a row that neither halve the error nor gain."""
IDLE_GAIN = 1e-13
"""A round that raises the dual by less than this share has gained nothing."""

# Sharing work among threads

KERNEL_TILE = 128, 1024
"""Kernel values are worked out in tiles of this shape, which stay in the processor's cache."""
ENTRIES_A_TASK = 400_000
"""Copying or adding so many numbers is worth waking a thread for."""
PRODUCTS_A_TASK = 12_000_000
"""So many products in a matrix product are worth waking a thread for."""
NARROWEST_SPAN = 1024
"""Fewer columns of a row are slow to read from memory."""
CHOLESKY_TILE = 192
"""The side of a tile of a large factorisation."""
ENTRIES_A_CHUNK = 100_000
"""A Hessian is summed over chunks of the data with about so many entries."""
SHORTEST_CHUNK = 512
"""Such a chunk has at least so many rows."""
LEAST_DENSITY = 0.05
"""If this share of the entries of sparse rows is stored, a dense product is the quicker."""
MOST_ENTRIES_MADE_DENSE = 2**24
"""Such rows stay sparse all the same if a dense copy would take more than 128 MB."""
CHUNKS_AT_ONCE = 16
"""So many chunks' Hessians are held at a time."""
MOST_CHAINS_IN_TURNS = 32
"""Up to so many chains of small problems take turns in one thread."""
MOST_ENTRIES_IN_TURNS = 2**21
"""Fewer do, if together they could hold more than so many numbers, which take 16 MB."""
FEWEST_ENTRIES_FOR_THREADS = 150_000
"""Linear parts with fewer entries of X spend their time in Python, and are solved one by one."""
FEWEST_ROWS_FOR_THREADS = 800
"""The same for the rows of parts with a kernel."""

# Coordinate descent

FAR_FROM_OPTIMAL = 0.1
"""A violation above this share of a margin marks the first stage, which shrinks too much."""
FIRST_STAGE = 1e-2
"""Once the first violation has fallen to this share, every variable is looked at again."""
SHRINKING = 0.3
"""A variable is shrunk away if it is held at a bound by this share of the worst violation."""
RELAXATION = 1.35
"""Each step is so much longer than the best one. That nearly halves the sweeps under a large C."""
INTERCEPT_SCALE = 0.1
"""An intercept's first squared scale, over a row's squared length. A larger one shortens steps."""
SWEEPS_TO_JUDGE = 10
"""The rate of progress is not judged on fewer sweeps."""
SHARE_TO_JUDGE = 0.25
"""Nor on less than this share of all sweeps so far."""
TRIAL_SHARE = 0.3
"""Nor before this share of the budget is spent, since shrinking makes later sweeps cheaper."""

# Newton's method

FIRST_PROXIMITY = 0.1
"""The first proximity is at least this multiple of a row's squared length.

With less, the first proximal step takes many short Newton steps.
"""
WARM_WIDTH = 0.03
"""From another method's point, the smooth hinge is first curved over this share of a margin."""
LEAST_PROXIMITY = 1e-8
"""The proximity never falls below this multiple of a row's squared length.

With less, μ magnifies the rounding of the margins too much.
"""
BOLD_FALL = 6
"""The factor by which the proximity falls after a proximal step that was easy."""
CAREFUL_FALL = 3
"""The same after one that was not."""
MANY_NEWTON_STEPS = 3
"""A proximal step that takes so many Newton steps was not easy."""
INEXACTNESS = 0.3
"""A proximal step ends when Newton's method can only add this share to the step's gain."""
BAND = 1.0
"""A row is in the band if its μ would change were its margin to move by this many last moves.

The *last move* is the most that any margin moved in the proximal step before.
"""
WIDEST_BAND = 0.4
"""A band with more than this share of the rows is not worth copying."""
MOST_PROXIMAL_STEPS = 60
"""After so many, the method has stalled."""
MOST_NEWTON_STEPS = 60
"""The same within one proximal step."""
MOST_SMOOTH_STEPS = 200
"""The same under a smooth loss."""
QUADRATIC = 1e-8
"""After a full step that moves no margin by this share, only rounding is left of the error."""
FLAT_SLOPE = 0.1
"""A line search ends where the slope is this share of what it was."""
MOST_TRIALS = 20
"""The most points that a line search tries."""
DAMPING = 1e-3
"""This share of one row's curvature is added to a free intercept's diagonal in the Hessian."""
HESSIAN_RIDGE = 1e-14
"""The share by which the Hessian's diagonal is enlarged, so that rounding leaves it definite."""
MOST_CANCELLATION = 100
"""A Hessian is formed anew once updates have shrunk an entry of its diagonal by this factor."""
MOST_FACTORED = 4000
"""A Hessian of more weights is never formed. Of this many it takes 128 MB."""
TYPICAL_PRODUCTS = 300
"""A factorisation is worth so many products with the data, since it is exact on any scale."""
PRECONDITIONED_PRODUCTS = 4
"""With an earlier Hessian's factor, conjugate gradients usually need up to so many products."""
FORCING = 0.03
"""The share of the residual that conjugate gradients may leave."""
MOST_PRODUCTS = 300
"""The most steps of conjugate gradients for one direction."""

# The l1 penalty

LASSO_TOLERANCE = 2e-10
"""The largest violation, as a share of a weight's price. The duality gap is about as large."""
PRICE_FALL = 10
"""The factor by which the weights' prices fall from one rough optimum to the next."""
ROUGH_LASSO_ERROR = 2
"""Such an optimum may have violations of so many prices."""
MOST_ROUGH_STEPS = 20
"""The most Newton steps for one of them."""
LASSO_FORCING = 0.05
"""The share of the residual that may be left in one Newton step's model."""
LASSO_SWEEPS = 4
"""In each turn, so many sweeps find which weights are 0."""
LASSO_PRODUCTS = 60
"""Then up to so many steps of conjugate gradients solve for the others."""
MOST_LASSO_TURNS = 8
"""The most turns on one model."""
MOST_LEAST_SQUARES_WEIGHTS = 600
"""Least squares on more weights would take seconds, and cannot be interrupted."""
NNLS_STEPS_A_WEIGHT = 50
"""Its limit on steps, for each weight."""
FAINT_WEIGHT = 1e-6
"""In another solver's answer, a weight below this share of the largest is taken for 0."""

# Leaving one row out

LEAVE_ONE_OUT_MARGIN = 1.5
"""Rows with a larger margin are unlikely to become support vectors when one other row leaves."""
LEAVE_ONE_OUT_TOLERANCES = 1e-3, 1e-4, 1e-6, 1e-9
"""A fold is solved to each of these violations in turn, until its gap is small beside the score."""
PUSH_SHARE = 0.1
"""The left-out row's score is pushed to this share of what it was."""

# Choosing a method

FEW_ROWS = 300
"""Up to so many constraints, a linear problem goes to SMO, which solves it in one round."""
SMOOTH_SWEEPS = 100
"""A smooth loss goes straight to Newton's method if that costs less than so many sweeps."""
DESCENT_SHARE = 0.7
"""Coordinate descent may spend this share of what the cheaper of the other methods would cost."""
ITERATIVE_NEWTON_SWEEPS = 20_000
"""With conjugate gradients, Newton's method on a hard problem costs as much as so many sweeps."""
NEWTON_EFFORT = Effort(matrices=8, factorisations=40)
"""On the hinge. The later Hessians have few rows, and do not count."""
SMOOTH_EFFORT = Effort(matrices=2, factorisations=8)
"""On a smooth loss."""
SMO_EFFORT = Effort(matrices=4, factorisations=8)
"""From the point that coordinate descent leaves."""
MOST_FEATURES_A_ROW = 0.2
"""A polynomial kernel is written out if it has at most so many monomials for each row."""
FEWEST_ROWS_TO_WRITE_OUT = 300
"""With fewer rows, the kernel's own matrix is as quick."""
LONGEST_CHAIN = 8
"""A longer grid of C is cut, so that it has work for several threads."""
