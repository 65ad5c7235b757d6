"""What holds of `check` on random problems of every formulation, at scales from 1e-9 to 1e9.

To run them on other seeds: QPSVM_SEEDS=1000:6000 pytest tests/checking/test_properties.py
"""

import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from qpsvm import NotCertifiedError
from tests.draws import draw, seeds
from tests.exact_gap import ExactProblem
from tests.reference import exact
from tests.true_optima import true_optima

TOL = 1e-6
ROUNDING = Fraction(1, 10**15)
"""An entry that is this near to an optimum's, relatively, counts as its rounding."""
ONCE_WRONG = [336, 461, 923, 11683, 12668, 12669, 12949, 13819, 20626]
ONCE_WRONG += [80885, 100950, 104007, 104542, 300169]
"""Draws on which a property has failed."""


class Solved:
    def __init__(self, seed):
        self.problem = draw(seed)
        self.best = self.problem.solve()
        self.rng = np.random.default_rng(seed)
        # The other route may find another α, and prove it with other bounds.
        other_solver = None if self.problem.solver else "newton"
        self.other_key = replace(self.problem, solver=other_solver).solve()

    def parts(self):
        return getattr(self.best, "parts", {None: self.best})

    def verdict(self, answers, key):
        """Check one mapping for each part."""
        candidate = {"parts": answers} if self.problem.form.multiclass else answers[None]
        return self.problem.check(candidate, tol=TOL, key=key, diagnose=False)

    def way_to_answer(self):
        """Choose one of the sets of fields that state a whole classifier."""
        form = self.problem.form
        names = [form.weights_name]
        if form.penalty is None and form.subject_to is None:
            names += ["alpha", "beta"]
        return [str(self.rng.choice(names)), *form.intercept_names]


@pytest.fixture(scope="module", params=[*seeds(24), *ONCE_WRONG])
def solved(request):
    try:
        return Solved(request.param)
    except NotCertifiedError as error:
        pytest.skip(f"solve returns nothing to check on draw {request.param}: {error}")


def in_floats(fields, names):
    return {name: np.array(fields[name], dtype=float) for name in names}


def test_what_solve_returns_passes(solved):
    problem = solved.problem
    best = solved.best
    if best is None:
        assert problem.check("not separable")
        return
    floats = {}
    for part, each in solved.parts().items():
        names = [problem.form.weights_name, *problem.form.intercept_names]
        floats[part] = {name: getattr(each, name) for name in names}
    for key in (None, solved.other_key):
        problem.check(best, key=key, diagnose=False).require()
        solved.verdict(floats, key).require()


def spoilt(answer, rng):
    """Change an answer by a little more than rounding, or by far more."""
    answer = {name: value.copy() for name, value in answer.items()}
    error = rng.choice([-1, 1]) * 10.0 ** rng.choice([-14, -13, -12, -11, -10, -9, -8, -6, -3])
    field = answer[rng.choice(list(answer))]
    entry = rng.integers(field.size)
    match rng.integers(4):
        case 0:
            answer = {name: np.array(value * (1 + error)) for name, value in answer.items()}
        case 1:
            field *= 1 + error * rng.normal(size=field.shape)
        case 2:
            field.flat[entry] += error * (abs(field.flat[entry]) or abs(field).max() or 1)
        case 3:  # next to nothing, where the optimum's terms may cancel
            size = abs(field).max() or 1
            field[...] = 0
            field.flat[entry] = error * size
    return answer


def with_digits_restored(answer, fields):
    restored = {}
    for name, value in answer.items():
        own = exact(value)
        due = fields[name]
        restored[name] = np.where(abs(own - due) <= ROUNDING * abs(own), due, own)
    return restored


def size_of_gaps(optimum, verdict):
    """Gaps are shares of the optimum. If that is 0, the verdict says of what."""
    for note in verdict.notes if optimum == 0 else ():
        if found := re.search(r"gaps are shares of (\S+),", note):
            return Fraction(found[1]) * Fraction(101, 100)  # it is shown to three digits
    return abs(optimum)


def test_an_answer_beyond_tol_passes_only_as_a_rounded_optimum(solved):
    if solved.best is None:
        assert not solved.problem.check({"beta": np.zeros(len(solved.problem.X))})
        return
    true = true_optima(solved.problem, solved.parts())
    part = list(true)[solved.rng.integers(len(true))]
    reference = ExactProblem(solved.problem, part)
    best = solved.parts()[part]
    names = solved.way_to_answer()

    rounded = {each: in_floats(fields, names) for each, fields in true.items()}
    if "logistic" in solved.problem.form.name:
        optimum = Fraction(best.upper)
    else:
        optimum = reference.objective({name: true[part][name] for name in names})
        assert float(optimum) == pytest.approx(best.objective, rel=1e-8, abs=1e-300)
    solved.verdict(rounded, solved.other_key).require()

    for key in (None, solved.other_key):
        answer = spoilt(rounded[part], solved.rng)
        verdict = solved.verdict(rounded | {part: answer}, solved.best)
        assert verdict.passed == solved.verdict(rounded | {part: answer}, key).passed
        size = size_of_gaps(optimum, verdict)
        if not (verdict.passed and size):
            continue
        if any("one column for each class" in note for note in verdict.notes):
            answer["w"] = answer["w"].T  # a square W may be meant either way, and a note says which
        gap = (reference.objective(answer) - optimum) / size
        if max(gap, reference.shortfall(answer)) > TOL * (1 + 1e-6):
            restored = with_digits_restored(answer, true[part])
            assert (reference.objective(restored) - optimum) / size < ROUNDING
            assert reference.shortfall(restored) < ROUNDING


def test_the_dual_judge_and_a_missing_intercept_need_no_particular_key(solved):
    if solved.best is None:
        return
    problem = solved.problem
    name = solved.problem.form.weights_name
    if problem.form.penalty is None:
        problem.check(solved.best, key=solved.other_key, judge="dual", diagnose=False).require()

    weights = {part: {name: getattr(each, name)} for part, each in solved.parts().items()}
    solved.verdict(weights, solved.other_key).require()
    rough = {part: spoilt(answer, solved.rng) for part, answer in weights.items()}
    without_key = solved.verdict(rough, None)
    for key in (solved.best, solved.other_key):
        assert solved.verdict(rough, key).passed == without_key.passed
