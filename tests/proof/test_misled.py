"""The proofs believe nothing that the search or the path's forecast hands them.

No input makes those lie, so these tests put liars in their place.
"""

import numpy as np
import pytest

import qpsvm
from qpsvm.proof.sweep import Sweep
from qpsvm.solving import precision
from qpsvm.solving.path.forecast import Forecast
from tests.awkward import blobs
from tests.solving.test_path import overlapping


def test_a_broken_finish_cannot_get_an_answer_out(monkeypatch):
    X, y = blobs(np.random.default_rng(0), 200, 4, 2, spread=0.5)
    optimum = qpsvm.solve(X, y)
    finish = precision.finish
    wrong = qpsvm.solve(X, y, qpsvm.formulation(C=1.01)).evidence.problem
    monkeypatch.setattr(precision, "finish", lambda _, *rest, **how: finish(wrong, *rest, **how))
    with pytest.raises(qpsvm.NotCertifiedError) as raised:
        qpsvm.solve(X, y)
    assert raised.value.lower <= optimum.objective <= raised.value.upper


@pytest.mark.parametrize("lie", ["skips", "swaps", "wrong side"])
def test_a_wrong_forecast_changes_nothing(lie, monkeypatch):
    X, y = overlapping(20)
    honest = Forecast.__call__
    generator = np.random.default_rng(0)

    def lying(*given):
        moves = honest(*given)
        if len(moves) < 4:
            return moves
        place = generator.integers(2, 4)
        if lie == "swaps":
            moves[[place - 1, place]] = moves[[place, place - 1]]
        if lie == "wrong side":
            moves[place, 1] = (moves[place, 1] + generator.integers(2, 4)) % 3 - 1
        return np.delete(moves, place, axis=0) if lie == "skips" else moves

    monkeypatch.setattr(Forecast, "__call__", lambda *_: np.zeros((0, 2), dtype=int))
    in_rationals = qpsvm.path(X, y, exact=True)
    monkeypatch.setattr(Forecast, "__call__", lying)
    misled = qpsvm.path(X, y)
    assert [event[1:] for event in misled.events] == [event[1:] for event in in_rationals.events]
    assert misled.breakpoints == pytest.approx(in_rationals.breakpoints, rel=1e-8)


@pytest.mark.parametrize("bias", ["free", "none", "penalized"])
def test_an_honest_forecast_leaves_few_steps_to_be_proved_alone(bias, monkeypatch):
    alone = []
    step = Sweep.step
    monkeypatch.setattr(Sweep, "step", lambda *given: alone.append(1) or step(*given))
    weights = np.random.default_rng(1).uniform(0.5, 2, 100)
    curve = qpsvm.path(*overlapping(100), qpsvm.formulation(bias=bias), sample_weight=weights)
    assert len(alone) < len(curve.breakpoints) / 10
