"""The lectures' methods reach the proved optimum, and fail just where Li says that they do."""

import numpy as np
import pytest

import qpsvm
from qpsvm import RBF, Polynomial, formulation, subgradient
from tests.catalogue import CATALOGUE, Loss
from verification.problems import named, optimum

TARGET = 1e-3
ROUNDING = 1e-13
"""A history is summed in floats, so it can undercut the true objective by about this share."""

PROBLEMS = [
    ("overlapping", formulation("li-soft", lam=0.1)),
    ("off-centre", formulation("li-soft", lam=0.1)),
    ("iris", formulation("stratos-soft", C=0.1)),
    ("overlapping", formulation("stratos-soft")),
    ("overlapping", formulation("stratos-soft-beta")),
    ("ring", formulation("stratos-soft-beta", kernel=RBF(sigma2=1))),
    ("ring", formulation("stratos-soft-beta", C=0.1, kernel=Polynomial(2))),
    ("four-overlapping", formulation("stratos-one-vs-all")),
    ("four-overlapping", formulation("stratos-one-vs-one")),
    ("four-overlapping", formulation("stratos-one-vs-all-sum")),
    ("imbalanced", formulation("soft", C=0.1, class_weight="balanced")),
    ("overlapping", formulation("squared-hinge", C=0.02)),
    ("overlapping", formulation("pegasos", lam=0.1, class_weight={1: 2}, mean_over="rows")),
    ("overlapping", formulation("stratos-logistic", prior_variance=0.5)),
    ("overlapping", formulation("logistic", penalty="l1")),
    ("lone-row", formulation("crammer-singer", C=0.1, bias="penalized", bias_scale=2)),
    ("four-overlapping", formulation("weston-watkins", C=0.1, kernel=RBF(gamma=0.5))),
    ("four-overlapping", formulation("cs231n", lam=0.1)),
    ("wine", formulation("cs231n-half", lam=1)),
    ("overlapping", formulation("soft", C=0.2, penalty="l1")),
    ("four-overlapping", formulation("weston-watkins", C=0.1, bias="free")),
    ("noisy-plane", formulation("svr", C=0.2, epsilon=0.3)),
    ("noisy-plane", formulation("squared-svr", C=0.02)),
    ("noisy-line", formulation("nu-svr", C=0.1, nu=0.4)),
    ("apart", formulation("nu-svc", nu=0.6)),
    ("two-clouds", formulation("one-class", nu=0.5, kernel=RBF(gamma=0.1))),
]
each_problem = pytest.mark.parametrize(("name", "form"), PROBLEMS, ids=str)
each_schedule = pytest.mark.parametrize("schedule", ["c/k", "c/√k", "cρᵏ"], ids=["1", "2", "3"])


def slowness(name):
    """Away from the origin w and b lie along a narrow valley, which every schedule is slow in."""
    return 5 if name == "off-centre" else 1


def first_norm(case, form):
    return subgradient.descend(case.X, case.y, form, iterations=1).norms[0]


def steps(schedule, case, form, count):
    """One rule for all problems, which knows nothing of the optimum."""
    c = 1 / first_norm(case, form)  # A step of this size has length 1 at the start.
    return {
        # c = 1/(2a) suits a‖w‖². A free b has no such curvature to draw it in, and needs more.
        "c/k": subgradient.inverse((4 if form.bias == "free" else 1) / (2 * form.a)),
        "c/√k": subgradient.inverse_sqrt(c),
        "cρᵏ": subgradient.geometric(c, 1e-3 ** (1 / count)),
    }[schedule]


def squared_distance_from_zero(case, form, best):
    G = form.kernel(case.X, case.X)
    squared = np.vdot(best.beta, G @ best.beta) if best.w is None else np.vdot(best.w, best.w)
    chosen = best.rho or best.epsilon or 0
    return squared + chosen**2 + np.sum(np.square(best.b / float(form.bias_scale or 1)))


def classical_bound(R2, G, mu):
    """(R² + G² Σμ²) / (2 Σμ) after each step."""
    return (R2 + G**2 * np.cumsum(mu**2)) / (2 * np.cumsum(mu))


def test_every_unconstrained_formulation_is_tried():
    unconstrained = {name for name, row in CATALOGUE.items() if row.loss is not Loss.HARD}
    assert {form.name for _, form in PROBLEMS} == unconstrained


@each_schedule
@each_problem
def test_the_subgradient_method(name, form, schedule, must_pass):
    case = named(name)
    best = optimum(name, form)
    count = 2000 * slowness(name)
    step = steps(schedule, case, form, count)
    run = subgradient.descend(case.X, case.y, form, step=step, iterations=count)

    verdict = must_pass("subgradient", case, form, run.best, tol=TARGET, key=best, remark=schedule)
    gap = (run.history.min() - best.objective) / abs(best.objective)
    assert gap == pytest.approx(verdict.gap, abs=1e-8 + best.gap)
    assert run.history.min() >= best.lower - ROUNDING * abs(best.lower)

    R2 = squared_distance_from_zero(case, form, best)
    G = np.maximum.accumulate(run.norms)
    best_so_far = np.minimum.accumulate(run.history[:-1])
    assert (best_so_far - best.lower <= classical_bound(R2, G, run.steps)).all()


@pytest.mark.slow(keep=1)
@each_schedule
@each_problem
def test_pegasos_in_batches(name, form, schedule, must_pass):
    case = named(name)
    best = optimum(name, form)
    count = 3000 * slowness(name)
    step = steps(schedule, case, form, count)
    run = subgradient.pegasos(
        case.X, case.y, form, step=step, epochs=count, batch_size=len(case.X), seed=1
    )
    must_pass("Pegasos", case, form, run.best, tol=TARGET, key=best, remark=schedule)
    assert run.history.min() >= best.lower - ROUNDING * abs(best.lower)

    # With random steps the bound is on the mean over seeds. This G is less than the theorem's.
    R2 = squared_distance_from_zero(case, form, best)
    G = first_norm(case, form)
    assert run.history.min() - best.lower <= classical_bound(R2, G, run.steps)[-1]


def test_pegasos_as_published_one_row_a_step(must_pass):
    case = named("overlapping")
    form = formulation("pegasos", lam=0.1)
    run = subgradient.pegasos(case.X, case.y, form, epochs=500)
    for iterate in (run.best, run.average):
        must_pass("Pegasos", case, form, iterate, tol=TARGET, remark="one row a step")


def test_the_slide_s_own_gradient_in_beta_finds_the_same_optimum(must_pass):
    case = named("seven-points")
    form = formulation("stratos-soft-beta", kernel=RBF(sigma2=1))
    G = form.kernel(case.X, case.X)
    y = case.y

    def objective(beta):
        hinges = np.maximum(0, 1 - y * (G @ beta))
        return beta @ G @ beta + hinges.sum(), 2 * G @ beta - G @ (y * (hinges > 0))

    run = subgradient.minimize(objective, np.zeros(7), step=subgradient.inverse_sqrt(0.3))
    must_pass("subgradient", case, form, {"beta": run.best}, tol=TARGET, remark="steps in β")


class TestFailures:
    name = "overlapping"
    form = formulation("li-soft", lam=0.1)

    def descend(self, step, iterations):
        case = named(self.name)
        return subgradient.descend(case.X, case.y, self.form, step=step, iterations=iterations)

    def judged(self, answer):
        case = named(self.name)
        return qpsvm.check(case.X, case.y, self.form, answer, tol=TARGET)

    def test_a_constant_step_never_converges_on_li_s_example(self):
        def run(step):
            return subgradient.minimize(lambda t: (abs(t), np.sign(t)), 0.05, step=step)

        assert set(run(subgradient.constant(0.1)).history) == {0.05}
        assert run(subgradient.inverse(0.1)).history[-1] <= 0.1 / 1000

    def test_a_constant_step_stalls_on_an_svm(self, tabulate):
        short, long = (self.descend(subgradient.constant(3), count) for count in (500, 2000))
        verdict = self.judged(long.best)
        tabulate("subgradient", self.form, f"{self.name}, μ = 3", verdict.gap, "stalls")
        assert not verdict.passed
        assert long.history.min() == pytest.approx(short.history.min(), rel=1e-9)
        assert self.judged(self.descend(subgradient.inverse(3), 500).best).passed

    def test_the_objective_rises_on_the_way_to_the_optimum(self):
        run = self.descend(subgradient.inverse_sqrt(1), 1000)
        assert (np.diff(run.history) > 1e-9).sum() > 100
        assert self.judged(run.best).passed

    def test_a_subgradient_may_point_uphill_for_every_step_size(self):
        # At (1, 0), (1, 2) is a subgradient of |u| + 2|v|. A step of μ ≤ 1 gives 1 + 3μ.
        def corner(t):
            return abs(t) @ [1, 2], np.where(t < 0, -1, 1) * [1, 2]

        for mu in (1, 1e-3, 1e-9):
            run = subgradient.minimize(corner, [1, 0], step=subgradient.constant(mu), iterations=1)
            assert run.history[1] - run.history[0] == pytest.approx(3 * mu)

    def test_a_geometric_step_that_decays_too_fast_stops_short(self, tabulate):
        run = self.descend(subgradient.geometric(0.3, 0.5), 1000)
        verdict = self.judged(run.best)
        tabulate("subgradient", self.form, f"{self.name}, ρ = ½", verdict.gap, "stops short")
        assert not verdict.passed
        reach = 0.3 * run.norms.max()  # All the steps together sum to cρ/(1 − ρ).
        assert reach < np.linalg.norm(optimum(self.name, self.form).w)
        assert self.judged(self.descend(subgradient.geometric(0.3, 0.99), 1000).best).passed
