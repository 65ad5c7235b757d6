"""The tuning constants of a diagnosis.

A hypothesis's *misfit* is about the tolerance at which the answer would pass once it is mended.
These constants decide which causes are tried and preferred. None of them lets a mistake be named
that the check has not confirmed.

A *descent* is a run of subgradient descent from 0. If it passes near the answer, the solver may
merely have stopped early.
"""

from fractions import Fraction

# The search for hypotheses

DEFAULT_SECONDS = 10
"""The time that a diagnosis may take when the check has no time limit."""

ALIKE_FACTOR = 3
"""Misfits within this factor of each other are too close to choose between."""

SIMPLER_VALUE_FACTOR = ALIKE_FACTOR**0.5
"""Of the values tried for a number, the simplest within this factor of the best fit is taken."""

NEGLIGIBLE_SHARE = 0.01
"""A gap counts as none below this share of `tol`."""

NEGLIGIBLE_GAPS = (1e-14, 1e-8)
"""That limit is kept between these two: the rounding of a gap, and the error of a float optimum."""

GAP_NOISE_SHARE = 1e-4
"""A gap below this share of a negligible one is noise, and favours no hypothesis over another."""

MIN_MENTIONED_MISFIT = 1e-6
"""A message says how well its cause fits if the mended answer needs a larger `tol` than this."""

SAME_COST = 1e-12
"""A model's C counts as the problem's within this relative error, which covers a change to lam."""

STRAY_SIGN_SHARE = 1e-6
"""An α counts as negated if no positive entry exceeds this share of the most negative one."""

MAX_NOTED_TOLERANCE = 1e-2
"""A hypothesis that needs a tolerance up to this is still worth a note."""

MAX_FLOAT_ERROR = 1e-4
"""No hypothesis is tried where floats get the optimum's margins wrong by a larger share than this,
since hypotheses are measured in floats. Nor is a descent, which runs in floats."""

SCREEN_SLACK = 3
"""A hypothesis may reduce the answer's own duality gap by this factor less than it must reduce the
misfit. The duality gap is the sum of two gaps, of which only one may fall."""

MAX_ROWS_TO_SOLVE_FREELY = 200
"""Up to this many rows, it costs little to solve every nearby problem."""

# At a loose tolerance, some nearby problem fits almost any near miss. So a mistake must reduce the
# answer's misfit by one of these factors, which grow with its freedom to fit by chance.

ALL_SIGNS_EVIDENCE = 1
"""The factor for reversing every sign."""

ONE_SIGN_EVIDENCE = 2
"""The factor for reversing the sign of an intercept."""

PLAIN_EVIDENCE = 10
"""The factor for any other mistake that has no number to choose."""

USUAL_VALUE_EVIDENCE = 20
"""The factor for a number from a short list, such as twice the C that was asked for."""

INTERCEPT_EVIDENCE = 30
"""The factor for replacing b, ρ or ε by its best value."""

FITTED_EVIDENCE = 100
"""The factor for a number that was fitted to the answer."""

# Fitting a number

MOST_DIGITS = 9
"""A fitted number has at most this many significant digits, and a message shows them all."""

FITTED_DIGITS = (1, 2, 3, 4, 6, MOST_DIGITS)
"""The numbers of digits to which an estimate is rounded in turn. People choose short numbers."""

SAME_FIT_FACTOR = 1.01
"""A neighbouring C fits as well as the one that was found if its misfit is within this factor."""

COST_FACTORS = (1e-30, 1e30)
"""A factor on the loss that α suggests is tried only between these two. Others come from noise."""

MINIMISER_PRECISION = 1e-8
"""A number is sought between two points of a grid to this share of the distance between them."""

MINIMISER_STEPS = 25
"""The most values that are tried between those points, since each may cost a solve."""

MINIMISER_CEILING = 1e9
"""A larger misfit is cut to this, since Brent's method cannot interpolate an infinite one."""

NEIGHBOURING_COST = Fraction(9, 8)
"""If C fits as well when it is multiplied or divided by this, the answer cannot show C."""

SHARE_GRID = (0.001, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 1)
"""The grid on which ν is sought, and the quantiles of the residuals among which ε is sought."""

GAMMA_OCTAVES = range(-10, 11, 2)
"""The grid on which gamma is sought, in doublings of the gamma that was asked for."""

GAMMA_GAIN = 4
"""Another gamma is tried only if it divides the squared KKT residual by at least this."""

SHORT_GAMMA_FACTOR = 10
"""The first usual or short gamma is taken whose residual is within this factor of the least."""

GAMMA_SAMPLE_ROWS = 64
"""gamma is fitted to the KKT conditions of this many rows, so that a try costs little."""

COST_STEPS_PER_OCTAVE = 4
"""C is sought on a grid with this many steps to a doubling. Later checks reuse its optima."""

COST_OCTAVES = 32
"""That grid reaches this many doublings to either side of the C that was asked for."""

COST_GRID_DIGITS = 3
"""The factors of that grid within one doubling are rounded to this many digits."""

COST_HALVING_PERIOD = 3
"""One try in this many halves the bracket around C, which keeps secant steps from creeping."""

MOST_SEARCHED_COST_DIGITS = 6
"""A C that is found by solving gets one more digit with each try, up to this many."""

COST_REFINEMENTS = 10
"""The most values of C that are tried between two points of the grid."""

# An optimum that was rounded

MIN_ROUNDED_DIGITS = 2
"""An answer with fewer digits is not called rounded. 0 and 1 are near an optimum too easily."""

HALF_A_PLACE = 0.501
"""Rounding errs by at most this share of the last place: a half, and the optimum's own error."""

MAX_ROUNDED_DIGITS = 12
"""An answer with more digits counts as given in full, unless it is in float32."""

# A solver that stopped early, or diverged

USUAL_STOPPING_TOLERANCE = 1e-3
"""LIBSVM and most SMO solvers stop once no row misses its KKT condition by more than this."""

BOUND_TOLERANCE = 1e-3
"""An α counts as 0, or as at its cap, within this share of the largest α."""

MAX_STOPPED_DUAL_GAP = 1e-2
"""An α that meets a usual stopping rule is expected to have at most this dual gap."""

SAME_MARGINS_TOLERANCE = 1e-6
"""Two sets of margins count as equal if they differ by at most this share of the largest."""

DIVERGED_FACTOR = 1e6
"""An answer has diverged if its gap exceeds this, and some score is wrong by this many times the
optimum's largest score."""

DESCENT_NEARNESS = 0.1
"""How near a descent must come to an answer, as a share of the way that is left to the optimum."""

DESCENT_FIRST_STEPS = (0, 0.01, 0.1, 1)
"""Each c for which the size c/k of step k is tried. 0 stands for small steps from the start."""

DESCENT_LEAPS = 20
"""The number of steps that follow such a schedule. Later steps are small."""

DESCENT_STRIDE = 0.05
"""The length of a small step, as a share of the way from the answer to 0 or to the optimum."""

MAX_DESCENT_STEPS = 400
"""A descent is given up after this many steps, which bounds the cost of the search."""

MAX_DESCENT_KERNEL_ROWS = 1000
"""A descent with a kernel holds the Gram matrix, so it is not tried on more rows than this."""
