import numpy as np
import pytest

from qpsvm.arithmetic.numbers import Numbers, rational
from qpsvm.arithmetic.outward import quotient_above


@pytest.mark.parametrize("seed", range(20))
def test_a_quotient_is_bounded_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    first, second = 10.0 ** rng.uniform(-170, 150, (2, 50))
    exponents = rng.integers(-330, 300, 50)
    denominators = Numbers.of([rational(f"-1e{exponent}") / 3 for exponent in exponents])
    with np.errstate(all="ignore"):
        bounds = quotient_above(first * second, denominators.floats)
    for x, y, denominator, bound in zip(first, second, denominators.exact, bounds, strict=True):
        assert bound == np.inf or rational(bound) >= rational(x) * rational(y) / -denominator
