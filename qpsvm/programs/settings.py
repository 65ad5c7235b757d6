"""The limits and tuning constants of `prove`. None of them bears on the truth of a status."""

# ---- Limits

MAX_VARIABLES = 10_000
"""The most variables, with those that CVXPY adds for atoms."""
MAX_ROWS = 20_000
"""The most scalar constraints, with those that CVXPY adds for atoms and bounds."""
MAX_NONZEROS = 2_500_000
"""The most entries of P and A together. Each takes some hundreds of bytes on the way."""
MAX_BLOCK = 1_500
"""The most variables that P may couple, unless its diagonal dominates. They make a dense block."""
MAX_COUPLED_EQUATIONS = 2_500
"""The most equations in a dense system. Nothing can interrupt its inversion, of some seconds."""

# ---- Convexity

MAX_RELATIVE_SHIFT = 1e-9
"""A matrix is refused if its diagonal must grow by more than this share to make it semidefinite.

Rounding to float64 asks for about n·1e-16, and a kernel on unscaled data for some digits more.
"""
LEAST_DIAGONAL_SHARE = 1e-4
"""For that, a diagonal entry counts as at least this share of its block's largest entry.

One that is 0 but for rounding, as in a centred Gram matrix, would otherwise have no room to grow.
"""
MAX_SHARE_OF_SHIFT = 1e-3
"""An optimum is refused if the shift of P makes up more than this share of the objective."""

# ---- The first answer

SOLVER_OPTIONS = {
    "OSQP": {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iter": 2_000},
    "CLARABEL": {
        "tol_gap_abs": 1e-13,
        "tol_gap_rel": 1e-13,
        "tol_feas": 1e-13,
        "tol_infeas_rel": 1e-12,
        "accept_unknown": True,
        "equilibrate_enable": False,  # which would undo the scaling of far bounds
    },
}
"""OSQP gives up early, since Clarabel can take over. Clarabel goes on for as long as it gains."""
MAX_FIT_STEPS = 100
"""The most steps of LSQR in Curtis and Reid's scaling, which need not be accurate."""
EQUILIBRATION_ROUNDS = 10
"""Each round of Ruiz's scaling halves the logarithm of how far the rows' sizes are from 1."""
FAR = 1e6
"""A scaled bound beyond this is far away, and would spoil the solvers' measures of accuracy."""
CLEAR_RESIDUAL = 1e-10
"""An answer is clear if it meets the scaled KKT conditions to this, and has no doubtful row."""
POOR_RESIDUAL = 1e-5
"""An answer that misses those conditions by more than this tends to cost tens of pivots."""
CLEAR_ROOM = 1e-7
"""A row is doubtful if its scaled slack and multiplier are both below this."""
LEAST_ROOM = 1e-14
"""The scaled slack or multiplier with which a row starts if the solver has left it with less."""

# ---- The exact solve

PIVOTS_BEFORE_REFINEMENT = 4
"""After these, a guess is refined in floats, which costs about as much as they did."""
HEAD_START = 40
"""The pivots after which another guess is tried too."""
MAX_WORK_FOR_VERTEX = 50_000
"""The answer is a vertex if (dependent equations) · (variables and rows)² is at most this."""
MAX_UPDATES_PER_EQUATION = 2
"""A sparse pivot is cheaper than a larger core if it updates at most so many entries a row."""
LIFTING_GROWTH = 0.2
"""The share by which a solution's digits grow between two attempts to read them as fractions."""
SECONDS_PER_MODULAR_UPDATE = 7e-10
"""About the time of a product and a sum modulo the prime, to foresee a step that cannot stop."""
MIN_EQUATIONS_FOR_PROGRESS = 200
"""A dense system of this size takes long enough to report its own progress."""

# ---- Verdicts

MAX_VARIABLES_WITHOUT_SOLVER = 12
"""For an atom with so few variables, pivots from a blind guess cost less than a solver's call."""
NEGLIGIBLE_OPTIMUM = 1e-12
"""An optimum below this share of its Lagrangian's terms is 0 but for the rounding of the data."""
