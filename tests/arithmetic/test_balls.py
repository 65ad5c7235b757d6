"""Every rule of the rounding analysis, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from qpsvm.arithmetic.ball_kernels import KernelValues
from qpsvm.arithmetic.balls import BALLS, LONG_BALLS, lengthened
from qpsvm.arithmetic.midpoint_radius import signed
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.precise import RATIONALS, Intervals
from tests.awkward import draws
from tests.reference import exact

PROVING = [BALLS, *[LONG_BALLS] * LONG_BALLS.available]
OPERATIONS = {
    "add": lambda _, a, b: a + b,
    "cancel": lambda _, a, b: (a + b) - a,
    "multiply": lambda _, a, b: (a - b) * (a + b),
    "divide": lambda _, a, b: a / (b * b + 1),
    "divide by the uncertain": lambda _, a, b: a / ((b * b + 1 + a) - a),
    "maximum": lambda on, a, b: on.maximum((a + b) - a, b * 1) - on.maximum(a, b),
    "minimum of inputs": lambda on, a, b: on.minimum(a, b),
    "minimum": lambda on, a, b: on.minimum((a + b) - a, b),
    "positive part": lambda on, a, b: on.positive_part((a + b) - a - b) + on.positive_part(a),
    "signed": lambda _, a, b: signed(a - b, np.array([[-1], [0], [1]], np.int8)),
    "inner": lambda on, a, b: on.inner(a - b, a + b),
    "inner of inputs": lambda on, a, b: on.inner(a, b),
    "sum": lambda _, a, b: (a * b).sum(axis=1),
    "total": lambda on, a, b: on.total(a * b),
    "matmul": lambda on, a, b: on.matmul(a - b, (a + b).T),
    "lengthened matmul": lambda on, a, b: on.matmul(a, longer(on, b).T) / (b * b + 1)[0, 0],
    "lengthened total": lambda on, a, b: on.total(longer(on, a) * b),
    "distances": lambda on, a, b: on.distances(a, b),
    "norms": lambda on, a, b: on.squared_row_norms(a - b),
}


def longer(arithmetic, value):
    return lengthened(value) if arithmetic is BALLS else value


def binary(values):
    return np.frompyfunc(lambda v: Fraction(*v.as_integer_ratio()), 1, 1)(np.array(values, object))


def as_arb(number):
    return arb(fmpq(*number.as_integer_ratio()))


def assert_encloses(ball, true):
    true = np.frompyfunc(lambda q: Fraction(int(q.p), int(q.q)), 1, 1)(true)
    known = np.isfinite(ball.middle) & np.isfinite(ball.radius)
    middle, radius = (binary(np.where(known, x, 0)) for x in (ball.middle, ball.radius))
    assert np.all(~known | (abs(middle - true) <= radius))
    below, above = BALLS.enclose(ball)
    ends = np.isfinite(below)
    assert np.all(~ends | (exact(np.where(ends, below, 0)) <= true))
    assert np.all(~ends | (true <= exact(np.where(ends, above, 0))))
    sizes = BALLS.magnitudes(ball)
    assert np.all((sizes == np.inf) | (abs(true) <= exact(np.where(sizes < np.inf, sizes, 0))))
    if ball.shape == ():
        lower, upper = BALLS.lower_end(ball), BALLS.upper_end(ball)
        assert lower == -np.inf or exact(lower) <= true
        assert upper == np.inf or true <= exact(upper)


@st.composite
def pairs_of_matrices(draw):
    """Nearly equal or unrelated, from the subnormal range to near overflow."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    centre = draw(st.sampled_from([-320, -160, -75, 0, 0, 0, 5, 150]))
    spread = draw(st.sampled_from([0, 3, 20]))
    shape = (3, draw(st.integers(1, 12)))
    a, b = rng.normal(size=(2, *shape)) * 10.0 ** (centre + rng.uniform(-spread, 0, (2, *shape)))
    return a, a * (1 + 1e-13 * rng.normal(size=shape)) if draw(st.booleans()) else b


@pytest.mark.parametrize("balls", PROVING, ids=lambda on: on.name)
@pytest.mark.parametrize("name", OPERATIONS)
@settings(max_examples=draws(25))
@given(pairs_of_matrices())
def test_a_ball_encloses_the_exact_result(balls, name, matrices):
    with balls.active():
        ball, true = (
            OPERATIONS[name](on, *(on.read(Numbers(matrix)) for matrix in matrices))
            for on in (balls, RATIONALS)
        )
        assert_encloses(ball, true)


@pytest.mark.parametrize("balls", PROVING, ids=lambda on: on.name)
@settings(max_examples=draws(25))
@given(pairs_of_matrices())
def test_sparse_products_are_enclosed(balls, matrices):
    a, b = (matrix * (np.arange(matrix.size).reshape(matrix.shape) % 3 > 0) for matrix in matrices)
    true = RATIONALS.distances(RATIONALS.read(Numbers(a)), RATIONALS.read(Numbers(b)))
    for left, right in [(sparse.csr_array(a), b), (a, sparse.csr_array(b))]:
        with balls.active():
            assert_encloses(balls.distances(*map(balls.read, map(Numbers, (left, right)))), true)
        assert (
            RATIONALS.distances(*map(RATIONALS.read, map(Numbers, (left, right)))) == true
        ).all()


def test_a_long_sum_whose_errors_all_point_one_way():
    terms = np.array([[1.0] + [1.1e-16] * 4999])
    ones = np.ones_like(terms.T)
    true = RATIONALS.read(Numbers(terms)).sum()
    assert_encloses(BALLS.matmul(BALLS.read(Numbers(terms)), BALLS.read(Numbers(ones))), true)
    assert_encloses(BALLS.total(BALLS.read(Numbers(terms))), true)
    assert_encloses(BALLS.inner(BALLS.read(Numbers(terms)), BALLS.read(Numbers(ones.T))), true)


@pytest.mark.parametrize("kind", [np.float64, *[np.longdouble] * LONG_BALLS.available])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("exp", -np.geomspace(1e-18, 700, 2000)),
        ("log", np.geomspace(1e-100, 1 - 1e-12, 2000)),
        ("log1p", np.append(np.geomspace(1e-100, 1, 1000), -np.geomspace(1e-30, 1 - 1e-12, 1000))),
    ],
)
def test_numpys_functions_are_as_accurate_as_the_proof_assumes(kind, name, arguments):
    arguments = arguments.astype(kind)
    with ctx.workprec(300):
        for argument, value in zip(arguments, getattr(np, name)(arguments), strict=True):
            true = getattr(as_arb(argument), name)()
            assert abs(as_arb(value) - true) < 4 * as_arb(np.finfo(kind).epsneg) * abs(true)


@pytest.mark.parametrize("name", ["exp", "log", "log1p"])
def test_functions_of_uncertain_arguments(name):
    numbers = Numbers(np.geomspace(1e-7, 30, 200))
    intervals = Intervals(300)
    with BALLS.active(), intervals.active():
        (below, above), (low, high) = (
            on.enclose(getattr(on, name)((on.read(numbers) + 10**6) - 10**6))
            for on in (BALLS, intervals)
        )
    assert (below <= low).all()
    assert (high <= above).all()
    assert np.isfinite(above).all()


@pytest.mark.parametrize("balls", PROVING, ids=lambda on: on.name)
@settings(max_examples=draws(150))
@given(
    pairs_of_matrices(), st.sampled_from([0, 1e-3, 1e5, 1e13]), st.integers(-4, 4), st.booleans()
)
def test_the_rbf_kernel_is_enclosed(balls, matrices, offset, power, fitted):
    a, b = (matrix + offset for matrix in matrices)
    with balls.active(), ctx.workprec(5000):
        typical = np.clip(np.square(a - b).sum(axis=1).mean() if fitted else 1, 1e-290, 1e290)
        gamma = Fraction(10) ** power / exact(float(typical)) / 3
        ball, true = (
            on.gaussian(on.read(Numbers(a)), on.read(Numbers(b)), on.scalar(gamma))
            for on in (balls, Intervals(5000))
        )
        for middle, radius, value in zip(
            ball.middle.flat, ball.radius.flat, true.flat, strict=True
        ):
            if np.isfinite(radius):
                assert abs(as_arb(middle) - value) < as_arb(radius)


@pytest.mark.parametrize(("d", "offset", "gamma"), [(3, 0, 1e-2), (40, 0, 0.5), (40, 30, 5e-3)])
def test_the_rbf_kernel_by_products_is_enclosed(d, offset, gamma):
    rows = Numbers(np.random.default_rng(0).normal(offset, size=(12, d)))
    with BALLS.active(), ctx.workprec(300):
        ball, true = (
            on.gaussian(on.read(rows), on.read(rows), on.scalar(gamma))
            for on in (BALLS, Intervals(300))
        )
        assert isinstance(ball, KernelValues)
        for middle, radius, value in zip(
            ball.middle.flat, ball.radius.flat, true.flat, strict=True
        ):
            assert abs(as_arb(middle) - value) < as_arb(radius)


def test_overflow_proves_nothing():
    with BALLS.active():
        huge = BALLS.read(Numbers(np.array([1e300])))
        below, above = BALLS.enclose(BALLS.maximum(huge * huge - huge * huge, BALLS.zeros(1)))
    assert (below[0], above[0]) == (-np.inf, np.inf)


def test_a_bare_float_may_not_join_in():
    with pytest.raises(TypeError):
        BALLS.zeros(1) + 0.1


@pytest.mark.parametrize("integer", [2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)])
def test_an_integer_that_a_float_may_not_hold_may_not_join_in(integer):
    for value in (integer, np.int64(integer), np.array([1, integer])):
        with pytest.raises(ValueError, match="integers that a float may not hold"):
            BALLS.zeros(2) + value
    assert (BALLS.zeros(1) + (2**53 - 1)).middle[0] == 2**53 - 1
