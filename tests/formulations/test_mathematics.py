"""What a handout says of a formulation's options, and the shapes that it asks for."""

import re

import numpy as np
import pytest

import qpsvm
from tests.grading.course import handout

pytestmark = pytest.mark.slow(keep=1)

QUANTITIES = ["w", "b", "alpha", "beta", "rho", "epsilon"]


@pytest.mark.slow(keep=0)
def test_an_l1_penalty_replaces_the_whole_regulariser():
    assert "Minimise ‖w‖₁ + C Σ ξᵢ subject to" in handout(formulation="soft", penalty="l1")
    text = handout(formulation="pegasos", penalty="l1", bias="penalized")
    assert "Minimise lam ‖w‖₁ + (1/n) Σ ξᵢ subject to" in text
    assert "b is penalised like a weight: |b| joins ‖w‖₁." in text
    assert "not penalised" not in text


def test_a_free_bias_and_a_fixed_tube_are_stated():
    text = handout(formulation="svr", epsilon=0.1, args=["X", "y", "C"])
    assert "b is not penalised." in text
    assert "ε is 0.1." in text


@pytest.mark.parametrize(
    ("name", "options", "returns"),
    [
        ("nu-svr", {}, ["w", "b", "alpha", "beta", "epsilon"]),
        ("one-class", {}, ["w", "alpha", "beta", "rho"]),
        ("soft", {"penalty": "l1"}, ["w", "b", "alpha"]),
    ],
)
def test_the_shapes_are_those_of_an_optimum(name, options, returns):
    form = qpsvm.formulation(name, **options)
    y = None if form.task == "nothing" else [-1, 1, 1]
    best = qpsvm.solve([1, 3, 4], y, form, solver="newton")
    shapes = {"a number": (), "(d,)": (1,), "(n,)": (3,), "(n, 2)": (3, 2)}

    text = handout(formulation=name, **options, returns=returns)
    for quantity in returns:
        stated = re.search(rf"(?m)^    {quantity}: (a number|\(.*?\))", text)[1]
        assert shapes[stated] == np.shape(getattr(best, quantity))

    for quantity in set(QUANTITIES) - set(returns):
        keys = {"formulation": name, **options, "function": "train", "returns": ["w", quantity]}
        with pytest.raises(qpsvm.InputError, match=quantity):
            qpsvm.grading.score(None, {**keys, "seed": 0})
