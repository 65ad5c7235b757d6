"""Planted mistakes. Each answer is the optimum of a problem that is named here."""

from collections import defaultdict

import numpy as np
import pytest

import qpsvm
from qpsvm import RBF, Polynomial, check, formulation, subgradient
from tests.grading.course import arguments, dry_run

pytestmark = pytest.mark.slow(keep=1)

RANDOM = np.random.default_rng(4)
X = RANDOM.normal(size=(40, 5)) + 1
Y = np.sign(X @ [1, -1, 1, 0.5, 0.5] - 2.3 + RANDOM.normal(size=40))
MANY = (X - 1 + RANDOM.normal(size=(40, 5)))[:, :4].argmax(axis=1)
SOFT = formulation()
LI_SOFT = formulation("li-soft", lam=0.05)
KERNEL = formulation(kernel=RBF(sigma2=2))
OPTIMA = {}


def labels(form):
    return MANY if form.multiclass or form.convention.loss.joint else Y


def optimum(form):
    if form not in OPTIMA:
        OPTIMA[form] = qpsvm.solve(X, labels(form), form, solver="newton")
    return OPTIMA[form]


def answer(form, *names):
    return {name: getattr(optimum(form), name) for name in names}


def verdict_on(candidate, form=SOFT, **options):
    return check(X, labels(form), form, candidate, key=optimum(form), **options)


def causes(candidate, form=SOFT, **options):
    diagnosis = verdict_on(candidate, form, **options).diagnosis
    return [code for code in diagnosis if code != "dual-infeasible"]


@pytest.mark.parametrize(
    ("asked", "solved", "code"),
    [
        (SOFT, formulation(bias="penalized"), "penalized-bias"),
        (SOFT, formulation(bias="none"), "no-bias"),
        (SOFT, formulation("squared-hinge"), "squared-hinge"),
        (SOFT, formulation(C=1 / 40), "wrong-C"),
        (formulation("squared-hinge"), SOFT, "plain-hinge"),
        (formulation(bias="none"), SOFT, "free-bias"),
        (formulation(class_weight={1: 3}), SOFT, "ignored-weights"),
        (formulation("crammer-singer"), formulation("weston-watkins"), "other-multiclass-loss"),
        (KERNEL, formulation(kernel=RBF(sigma2=1)), "wrong-kernel-width"),
        (formulation(kernel=Polynomial(2)), formulation(kernel=Polynomial(2, 0)), "wrong-kernel"),
    ],
)
def test_exact_and_approximate_answers_to_another_problem(asked, solved, code):
    weights = "beta" if "kernel" in asked.options else "w"
    assert causes(answer(solved, "alpha", "b"), asked) == [code]
    exact = answer(solved, weights, "b")
    assert causes(exact, asked) == [code]
    noise = np.random.default_rng(0).normal(size=exact[weights].shape)
    rough = {**exact, weights: exact[weights] * (1 + 1e-4 * noise)}
    tol = min(verdict_on(exact, asked).gap / 3, 1e-2)
    assert causes(rough, asked, tol=tol) == [code]


@pytest.mark.parametrize(
    ("name", "advice"),
    [("soft", "row on the margin"), ("squared-hinge", "derivative"), ("logistic", "derivative")],
)
def test_the_advice_on_b_suits_the_loss(name, advice):
    w, b = answer(formulation(name), "w", "b").values()
    (finding,) = verdict_on((w, b + 0.5), formulation(name)).findings
    assert finding.code == "wrong-bias"
    assert advice in finding.message


@pytest.mark.parametrize("step", [1, -1])
def test_an_alpha_of_the_other_multiclass_loss_at_another_cost(step):
    asked, solved = ["crammer-singer", "weston-watkins"][::step]
    found = causes(answer(formulation(solved, C=0.2), "alpha"), formulation(asked))
    assert set(found) == {"other-multiclass-loss", "wrong-C"}


def test_signs_scale_and_b():
    w, b = answer(SOFT, "w", "b").values()
    assert causes((-w, -b)) == ["flipped-labels"]
    assert causes((w, -b)) == ["flipped-bias"]
    assert causes((w, b + 0.5)) == ["wrong-bias"]
    verdict = verdict_on((w / np.linalg.norm(w), b / np.linalg.norm(w)))
    assert verdict.diagnosis == ["wrong-scale"]
    assert verdict.findings[0].values["factor"] == pytest.approx(optimum(SOFT).margin)
    beta, b = answer(KERNEL, "beta", "b").values()
    assert causes({"beta": beta, "b": -b}, KERNEL) == ["flipped-bias"]


@pytest.mark.parametrize("factor", [1e-3, 0.0731, 0.5, 2, 3.7])
def test_any_c_is_recovered(factor):
    for asked, name, value, weights in (
        (KERNEL, "C", factor, "beta"),
        (formulation("squared-hinge"), "C", factor, "w"),
        (formulation("li-soft", lam=0.2), "lam", 0.2 / factor, "w"),
    ):
        verdict = verdict_on(answer(asked.replace(**{name: value}), weights, "b"), asked)
        found = verdict.findings[0].values[name]
        if found != pytest.approx(value, rel=1e-3):
            assert "range of other values" in verdict.findings[0].message
            solved, named = (optimum(asked.replace(**{name: each})) for each in (value, found))
            assert named.w == pytest.approx(solved.w)


def test_the_sentence_for_a_missing_two():
    assert verdict_on(answer(KERNEL.replace(C=2), "beta"), KERNEL).findings[0].message == (
        "This is the optimum for C = 2, twice what was asked. ‖w‖² counts half as much as it "
        "should: look for a missing 2, or a ½ too many."
    )


def test_c_of_a_reduction_of_logistic_regression_and_for_a_hard_margin():
    for asked, solved, values in (
        (formulation(multiclass="ovr"), formulation(C=0.3, multiclass="ovr"), {"C": 0.3}),
        (formulation("logistic"), formulation("logistic", C=0.3), {"C": 0.3}),
        (formulation("hard", kernel=KERNEL.kernel), KERNEL, {"C": 1}),
    ):
        assert values.items() <= verdict_on(optimum(solved), asked).findings[0].values.items()


def test_any_kernel_width_is_recovered():
    verdict = verdict_on(answer(formulation(kernel=RBF(gamma=0.0713)), "alpha", "b"), KERNEL)
    assert verdict.findings[0].values["gamma"] == pytest.approx(0.0713, rel=1e-3)


def test_alpha_in_another_scale():
    asked = formulation("stratos-soft", C=2, bias="free")  # twice the objective of SOFT
    assert causes(answer(SOFT, "alpha", "b"), asked) == ["alpha-scale"]
    # The dual Σα − αᵀQα, with no ½.
    alpha, b = answer(formulation(C=2), "alpha", "b").values()
    assert causes({"alpha": alpha / 2, "b": b}) == ["alpha-scale", "wrong-C"]


def test_w_that_is_not_that_of_alpha():
    assert causes({**answer(SOFT, "alpha"), "w": np.ones(5)}) == ["inconsistent-alpha"]


def test_two_mistakes_at_once():
    both = answer(formulation(C=0.1, bias="penalized"), "w", "b")
    assert causes(both) == ["penalized-bias", "wrong-C"]
    alpha, b = answer(formulation(kernel=RBF(sigma2=1)), "alpha", "b").values()
    assert causes({"alpha": alpha, "b": b + 1}, KERNEL) == ["wrong-kernel-width", "wrong-bias"]


def test_two_causes_that_the_data_cannot_tell_apart():
    # Two rows are inside the margin, so w = 2C: twice w is also the optimum for twice C.
    rows = [-1, 1, 20]
    y = [-1, 1, 1]
    verdict = check(rows, y, formulation(C=0.1, bias="none"), [0.4])
    assert sorted(verdict.diagnosis) == ["wrong-C", "wrong-scale"]
    assert "cannot tell" in verdict.notes[0]


def test_the_first_steps_look_like_a_small_c():
    form = formulation(bias="none")
    verdict = verdict_on(1e-3 * Y @ X, form)
    assert verdict.diagnosis == ["wrong-C", "not-converged"]


def test_no_cause_is_claimed_when_none_fits():
    random = np.random.default_rng(5)
    for _ in range(5):
        assert causes((random.normal(size=5), random.normal())) == []
    least_squares = np.linalg.lstsq(np.column_stack([X, np.ones(40)]), Y)[0]
    assert causes((least_squares[:5], least_squares[5])) == []
    assert causes((np.zeros(5), 0)) == []


@pytest.mark.parametrize("form", [LI_SOFT, KERNEL])
def test_an_early_stop_is_no_mistake(form):
    for iterations in (5, 300):
        run = subgradient.descend(X, Y, form, iterations=iterations)
        assert causes(run.last, form) in ([], ["not-converged"])


def mistaken_answers(X, y, form):
    """Return, for each mistake's code, what a solver returns in each way of making it."""
    n = len(y)
    C = form.C or 1 / (2 * form.lam * n)  # for the same problem with ½‖w‖²
    weights = form.weights_name

    def solved(other):
        best = qpsvm.solve(X, y, other, solver="newton")
        return {weights: getattr(best, weights), "b": best.b}

    def with_cost(factor):
        return form.replace(C=C * factor) if form.C else form.replace(lam=form.lam / factor)

    right = solved(form)
    answers = {
        "flipped-labels": [{name: -value for name, value in right.items()}],
        "penalized-bias": [solved(form.replace(bias="penalized"))],
        "wrong-C": [solved(with_cost(factor)) for factor in (2, 1 / 2, n, 1 / n)],
    }
    if form.name == "cs231n":
        answers["other-multiclass-loss"] = [solved(formulation("crammer-singer", C=C))]
        for answer in (each for ways in answers.values() for each in ways):
            del answer["b"]
        return answers
    answers["flipped-bias"] = [{**right, "b": -right["b"]}]
    answers["no-bias"] = [solved(form.replace(bias="none"))]
    answers["squared-hinge"] = [solved(formulation("squared-hinge", C=C, kernel=form.kernel))]
    if isinstance(form.kernel, RBF):
        kernels = [RBF(gamma=form.kernel.gamma * factor) for factor in (2, 1 / 2)]
        answers["wrong-kernel-width"] = [solved(form.replace(kernel=each)) for each in kernels]
        answers["wrong-kernel"] = [solved(form.replace(kernel="linear"))]
    return answers


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(
    ("keys", "form_of"),
    [
        ({"formulation": "li-soft"}, lambda lam: formulation("li-soft", lam=lam)),
        ({"formulation": "cs231n", "returns": ["w"]}, lambda lam: formulation("cs231n", lam=lam)),
        (
            {
                "formulation": "soft",
                "kernel": {"name": "rbf", "sigma2": 2},
                "args": ["X", "y", "C", "sigma2"],
                "returns": ["beta", "b"],
            },
            lambda C, sigma2: formulation(C=C, kernel=RBF(sigma2=sigma2)),
        ),
    ],
    ids=["li-soft", "cs231n", "kernel"],
)
def test_an_assignment_states_the_gaps_of_the_answers_that_show_its_mistakes(keys, form_of):
    verdicts = defaultdict(list)
    for X, y, *numbers in arguments(**keys, problems=1):
        form = form_of(*numbers)
        best = qpsvm.solve(X, y, form, solver="newton")
        for code, answers in mistaken_answers(X, y, form).items():
            verdicts[code].append([check(X, y, form, answer, key=best) for answer in answers])

    stated = dry_run(**keys, problems=1).gaps
    for code, by_problem in verdicts.items():
        # Each way of making a mistake counts on the problem that shows it best.
        clearest = [max(way, key=lambda each: each.gap) for way in zip(*by_problem, strict=True)]
        assert all(code in verdict.diagnosis for verdict in clearest), code
        assert stated[code] == float(f"{min(verdict.gap for verdict in clearest):.2g}"), code
    assert verdicts
