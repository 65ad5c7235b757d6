"""A mark depends on the solver, and not on its draws or on the problems' seed."""

import functools
import inspect
import re

import numpy as np
import pytest
from sklearn.svm import LinearSVC

import qpsvm
from tests.grading import honest
from tests.grading.course import feedback, grade, libsvm, page, points, write

pytestmark = pytest.mark.slow(keep=1)

SOFT = {"formulation": "soft"}


@pytest.mark.parametrize("seed", [0, 1])
def test_simplified_smo_earns_full_marks_and_half_a_kkt_test_does_not(seed):
    assert points(honest.simplified_smo, **SOFT, seed=seed) == 100
    halved = functools.partial(honest.simplified_smo, tests_both_sides=False)
    assert points(halved, **SOFT, seed=seed) <= 50


@pytest.mark.slow(keep=0)
def test_a_solver_with_full_marks_is_told_how_many_runs_passed(tmp_path):
    source = inspect.getsource(honest) + "train = simplified_smo"
    results = grade(tmp_path, write(tmp_path / "ann.py", source), **SOFT, problems=1)
    assert results["ann"]["score"] == 100
    assert "runs passed" in page(tmp_path, "ann")


@pytest.mark.slow(keep=0)
def test_a_failure_that_depends_on_the_order_of_the_rows_reproduces_from_the_feedback(tmp_path):
    source = (
        "from sklearn.svm import SVC\n"
        "def train(X, y, C):\n"
        "    assert y[0] == y[1] == y[-1], 'The rows are in another order.'\n"
        "    model = SVC(C=C, kernel='linear', tol=1e-9).fit(X, y)\n"
        "    return model.coef_[0], model.intercept_[0]\n"
    )
    told = grade(tmp_path, write(tmp_path / "ann.py", source), **SOFT, problems=3)["ann"]
    assert told["score"] < 100
    pasted = re.search(r"(?ms)^X = np.*?^C = .*?$", told["output"])[0]
    with pytest.raises(AssertionError, match="in another order"):
        exec(f"import numpy as np\n{source}\n{pasted}\ntrain(X, y, C)", {})


def test_code_that_fixes_its_own_seed_gets_other_draws_too():
    def seeding(X, y, C):
        np.random.seed(3)
        return honest.simplified_smo(X, y, C)

    assert points(seeding, **SOFT) == 100


def right_in(share):
    def train(X, y, C):
        w, b, _ = libsvm(X, y, C)
        return (
            (w, b)
            if np.random.default_rng([len(y), np.random.randint(99)]).random() < share
            else (-w, b)
        )

    return train


def test_rare_misses_are_forgiven_and_rare_passes_earn_nothing():
    assert points(right_in(0.8), **SOFT) == 100
    assert points(right_in(0.2), **SOFT) == 0


def sizes_given_to(solver):
    sizes = []

    def counted(X, y, C):
        sizes.append(len(y))
        return solver(X, y, C)

    points(counted, **SOFT)
    return sizes


def test_a_solver_that_repeats_its_worst_answer_gets_no_other_second_run():
    def worst_on_23_rows(X, y, C):
        return np.zeros(X.shape[1]), 100 if len(y) == 23 else 1

    assert sizes_given_to(worst_on_23_rows) == [19, 26, 23, 31, 23]


def test_a_repeated_optimum_does_not_show_that_luck_plays_no_part():
    def exact(X, y, C):
        best = qpsvm.solve(X, y, qpsvm.formulation("soft", C=C))
        return best.w, best.b

    assert sizes_given_to(exact) == [19, 26, 23, 31] * 2


def test_passing_every_first_run_by_luck_earns_nothing():
    sizes = []

    def lucky_at_first(X, y, C):
        w, b, _ = libsvm(X, y, C)
        sizes.append(len(y))
        return (w, b + 1e-4) if len(sizes) <= 4 else (-w, b)

    assert points(lucky_at_first, **SOFT) == 0


def test_a_run_without_an_answer_is_repeated_though_another_answer_would_repeat():
    sizes = []

    def diverges_once(X, y, C):
        best = qpsvm.solve(X, y, qpsvm.formulation("soft", C=C))
        sizes.append(len(y))
        return best.w * 1.0001, np.nan if len(sizes) == 1 else best.b

    assert points(diverges_once, **SOFT) == 100


def test_a_mistake_costs_as_much_where_it_stays_within_the_tolerance():
    def penalized(X, y, C):
        model = LinearSVC(C=C, loss="hinge", tol=1e-9, max_iter=10**6).fit(X, y)
        return model.coef_, model.intercept_

    result = feedback(penalized, **SOFT)
    assert (result.score, result.diagnosis) == (0, ["penalized-bias"])
    assert "within the tolerance, but the code has the mistake" in str(result)
