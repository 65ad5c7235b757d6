"""Rows that stay sparse have the optimum of the same rows stored densely."""

from dataclasses import replace

import pytest

import qpsvm
from tests.awkward import thin
from tests.draws import draw, seeds


@pytest.mark.slow(keep=12)
@pytest.mark.parametrize("seed", seeds(150))
def test_empty_columns_change_no_optimum(seed):
    drawn = draw(seed, kernels=("linear",), exponents=range(-3, 4))
    drawn = replace(drawn, X=drawn.X.astype(float), form=drawn.form.replace(subject_to=None))
    dense = drawn.solve()
    stored = replace(drawn, X=thin(drawn.X)).solve()
    assert (dense is None) == (stored is None)
    for ours, theirs in zip(parts_of(stored), parts_of(dense), strict=True):
        assert ours.lower <= theirs.upper
        assert theirs.lower <= ours.upper


def parts_of(answer):
    if answer is None:
        return []
    return answer.parts.values() if isinstance(answer, qpsvm.Reduction) else [answer]
