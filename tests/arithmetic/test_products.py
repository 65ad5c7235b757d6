"""The bounds on the rounding of inner products, against fractions."""

from fractions import Fraction

import numpy as np
import pytest

from qpsvm.arithmetic.balls import LONG_BALLS
from qpsvm.arithmetic.products import inner_products
from tests.draws import seeds

fractions = np.frompyfunc(lambda x: Fraction(*x.as_integer_ratio()), 1, 1)


@pytest.mark.slow(keep=8)
@pytest.mark.parametrize("kind", [np.float64, *[np.longdouble] * LONG_BALLS.available])
@pytest.mark.parametrize("seed", seeds(60))
def test_an_inner_product_errs_by_no_more_than_it_says(seed, kind):
    random = np.random.default_rng(seed)
    d = random.choice([1, 7, 8, 31, 127, 128, 500])
    # Rows of one sign fill the exact sum, and entries of many sizes leave most heads at 0.
    rows = random.uniform(random.choice([-1, 0.99]), 1, (7, d)).astype(kind) / kind(3)
    rows *= 10.0 ** random.uniform(random.choice([0, -8, -40]), 0, rows.shape)
    rows *= 10.0 ** random.integers(-50, 50, (7, 1))
    rows[0] = 0

    products, roundings = inner_products(rows[:4], rows[3:])

    true = fractions(rows.astype(object))
    errors = fractions(products.astype(object)) - true[:4] @ true[3:].T
    squared_lengths = (true * true).sum(axis=1)
    share = roundings * fractions(np.finfo(kind).epsneg)
    assert (errors**2 <= share**2 * np.outer(squared_lengths[:4], squared_lengths[3:])).all()
