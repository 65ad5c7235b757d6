"""Every cause that `check` names mends the answer.

The causes are applied here by hand, from their codes and values alone. For other seeds, and counts:

    QPSVM_SEEDS=1000:6000 pytest -s tests/checking/test_causes_mend.py
"""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import qpsvm
from qpsvm import RBF, Polynomial
from tests.draws import draw, seeds

FACTS = {"dual-infeasible", "inconsistent-alpha", "wrong-multipliers", "not-converged", "diverged"}
"""These codes describe an answer, and name no change to it."""
SCALED_FIELDS = ("w", "beta", "alpha", "b", "rho", "epsilon", "multipliers")
BIASES = {"penalized-bias": "penalized", "no-bias": "none", "free-bias": "free"}
OTHER_LOSS = {
    "soft": "squared-hinge",
    "squared-hinge": "soft",
    "svr": "squared-svr",
    "squared-svr": "svr",
    "crammer-singer": "weston-watkins",
    "weston-watkins": "crammer-singer",
}


def one_of(rng, *choices):
    return choices[rng.integers(len(choices))]


def times(answer, factor, *names):
    """Return the answer with those of the named fields that it has multiplied."""
    changed = {name: np.multiply(answer[name], factor) for name in names if name in answer}
    return answer | changed


def without(answer, *names):
    return {name: value for name, value in answer.items() if name not in names}


def reweighed(form, factor):
    """Return the formulation whose loss weighs `factor` times as much."""
    if form.lam is not None:
        return form.replace(lam=form.lam / factor)
    if form.prior_variance is not None:
        return form.replace(prior_variance=form.prior_variance * factor)
    if form.C is not None:
        return form.replace(C=form.C * factor)
    has_half = form.a == Fraction(1, 2)
    return form.replace(name="soft" if has_half else "stratos-soft", C=factor)


def with_gamma(form, gamma):
    if isinstance(form.kernel, RBF):
        return form.replace(kernel=RBF(gamma=gamma))
    return form.replace(kernel=Polynomial(form.kernel.degree, form.kernel.coef0, gamma))


# Wrong answers.


def nearby_problem(rng, problem):
    """Return the problem, or one that differs from it in a single choice."""
    form = problem.form
    factor = one_of(rng, 2, 0.5, 0.0731, 3.7)
    forms = [form]
    if form.convention.parameter != "nu":
        forms.append(reweighed(form, factor))
    if form.task != "nothing" and not form.subject_to:
        forms.append(form.replace(bias=one_of(rng, *BIASES.values()), bias_scale=None))
    if form.name in OTHER_LOSS:
        forms.append(form.replace(name=OTHER_LOSS[form.name]))
    if form.epsilon:
        forms.append(form.replace(epsilon=form.epsilon * factor))
    if form.nu:
        forms.append(form.replace(nu=float(form.nu) * min(factor, 1 / factor)))
    if isinstance(form.kernel, RBF | Polynomial):
        forms.append(with_gamma(form, form.kernel.gamma * factor))
    if form.penalty or form.subject_to:
        forms.append(form.replace(penalty=None, subject_to=None))
    if problem.sample_weight is not None and rng.random() < 0.2:
        return replace(problem, sample_weight=None)
    return replace(problem, form=one_of(rng, *forms))


def fields_to_give(rng, form):
    weights = [form.weights_name]
    has_own_dual = not (form.penalty or form.subject_to)
    coefficients = one_of(rng, weights, ["alpha"], [*weights, "alpha"]) if has_own_dual else weights
    return [*coefficients, *(name for name in form.intercept_names if rng.random() < 0.85)]


def spoiled(rng, parts):
    """Return the answer to each part with one slip in it, or with none."""
    factor = one_of(rng, 2, 0.5, 1.7)
    noise = one_of(rng, 1e-5, 1e-2)

    def rounded(values):
        return np.vectorize(lambda x: float(f"{x:.3g}"))(values)

    slips = [
        lambda answer: times(answer, -1, "w", "beta", "b"),
        lambda answer: times(answer, -1, "b", "rho"),
        lambda answer: times(answer, factor, *SCALED_FIELDS),
        lambda answer: times(answer, factor, "b", "rho", "epsilon"),
        lambda answer: times(answer, factor, "alpha"),
        lambda answer: {name: rounded(values) for name, values in answer.items()},
        lambda answer: {
            name: values * (1 + noise * rng.normal(size=np.shape(values)))
            for name, values in answer.items()
        },
    ]
    return list(map(one_of(rng, *slips), parts)) if rng.random() < 0.5 else parts


def as_candidate(parts):
    return {"parts": parts} if len(parts) > 1 else parts[0]


def parts_of(best, names):
    optima = best.parts.values() if hasattr(best, "parts") else [best]
    return [{name: getattr(optimum, name) for name in names} for optimum in optima]


# The causes, applied.


def mended_problem(problem, code, values):
    form = problem.form
    if code == "ignored-weights":
        return replace(problem, form=form.replace(class_weight=None), sample_weight=None)
    if code in BIASES:
        form = form.replace(bias=BIASES[code], bias_scale=None)
    elif code == "wrong-C":
        form = reweighed(form, values["factor"])
    elif code in ("wrong-epsilon", "wrong-nu"):
        name = code.removeprefix("wrong-")
        form = form.replace(**{name: values[name]})
    elif code == "wrong-kernel-width":
        form = with_gamma(form, values["gamma"])
    elif code == "wrong-kernel" and values["kernel"] == "linear":
        form = form.replace(kernel=None)
    elif code == "wrong-kernel":
        kernel = Polynomial(int(values["degree"]), values["coef0"], values["gamma"])
        form = form.replace(kernel=kernel)
    elif code == "wrong-penalty":
        form = form.replace(penalty=None)
    elif code == "ignored-constraints":
        form = form.replace(subject_to=None)
    elif "loss" in values:
        form = form.replace(name=values["loss"], C=values["C"], lam=None, mean_over=None)
    return replace(problem, form=form)


def mended_answer(answer, code, values):
    if code == "flipped-labels":
        answer = times(answer, -1, "w", "beta", "b")
        alpha = np.asarray(answer.get("alpha", 0))
        if alpha.min() < -alpha.max():
            alpha = -alpha
        return answer | {"alpha": alpha} if "alpha" in answer else answer
    if code == "flipped-bias":
        return times(answer, -1, "b" if "b" in answer else "rho")
    if code == "wrong-bias":
        return without(answer, values["intercept"])
    if code in ("wrong-scale", "libsvm-scale"):
        return times(answer, 1 / values["factor"], *SCALED_FIELDS)
    if code == "alpha-scale":
        return times(answer, values["factor"], "alpha")
    return answer


def mended(problem, parts, findings):
    """Return the problem and the answer to each part, once all these causes are applied."""
    for code, _, values in findings:
        problem = mended_problem(problem, code, values)
        parts = [mended_answer(answer, code, values) for answer in parts]
        if code == "flipped-labels" and problem.form.task == "targets" and "alpha" in parts[0]:
            parts = [answer | {"alpha": answer["alpha"][:, ::-1]} for answer in parts]
    alpha_factor = findings[0].values.get("alpha_factor", 1)
    return problem, [times(answer, alpha_factor, "alpha") for answer in parts]


def assert_rounded(parts, best, to):
    """The first field is w, β or α. It must be within half a last place of the optimum's."""
    name = next(iter(parts[0]))
    own = np.array([answer[name] for answer in parts])
    due = np.array([answer[name] for answer in parts_of(best, [name])])
    count, _, kind = to.partition(" ")
    if kind == "decimals":
        assert abs(own - due).max() <= 0.51 * 10.0 ** -int(count)
    else:
        digits = int(count) if kind == "digits" else 7
        assert (abs(own - due) <= 5.1 * 10.0**-digits * np.maximum(abs(own), abs(due))).all()


def outcomes(seed):
    """Check one wrong answer, and assert that its causes mend it. Return what to count."""
    rng = np.random.default_rng([seed, 3])
    problem = replace(draw(seed), solver="newton")
    try:
        other = nearby_problem(rng, problem)
        solved = other.solve()
        best = problem.solve()
    except (qpsvm.InputError, qpsvm.NotCertifiedError):
        return ["no answer to give"]
    if solved is None or best is None:
        return ["no answer to give"]

    names = fields_to_give(rng, other.form)
    exact = parts_of(solved, names)
    parts = spoiled(rng, exact)
    is_exact = parts is exact
    judge = "dual" if "alpha" in names and rng.random() < 0.3 else "primal"
    terms = {"tol": one_of(rng, 1e-6, 1e-6, 1e-3, 0.05), "judge": judge}
    verdict = problem.check(as_candidate(parts), key=best, **terms)
    if verdict.passed:
        return ["passed"]

    if "inconsistent-alpha" in verdict.diagnosis:  # the causes then explain one of the two
        kept_out = ("w", "beta") if judge == "dual" else ("alpha",)
        parts = [without(answer, *kept_out) for answer in parts]
    causes = [
        finding
        for finding in verdict.findings
        if finding.code not in {*FACTS, "malformed"} and "stated" not in finding.values
    ]
    go_together = any("both causes" in note for note in verdict.notes)
    for findings in [causes] if go_together else [[each] for each in causes]:
        if findings[0].code == "rounded":
            assert_rounded(parts, best, findings[0].values["to"])
            continue
        new_problem, new_parts = mended(problem, parts, findings)
        again = new_problem.check(as_candidate(new_parts), diagnose=False, **terms)
        assert again.passed, f"{verdict}\nMended: {again}"
    counted = ["failed with a cause" if causes else "failed without one", *verdict.diagnosis]
    if is_exact and not causes:
        is_taken_for_a_run = {"not-converged", "diverged"} & {*verdict.diagnosis}
        assert not is_taken_for_a_run, f"This is another problem's optimum.\n{verdict}"
    return counted


@pytest.mark.parametrize("seed", [101329, 101405, 102960])
def test_an_optimum_with_another_kind_of_bias_is_not_taken_for_a_descent(seed):
    assert {"passed", "not-converged"}.isdisjoint(outcomes(seed))


@pytest.mark.slow(keep=0)
def test_parts_whose_optimum_is_zero_do_not_hide_the_cause_in_another_part():
    assert "failed with a cause" in outcomes(104668)


def test_a_reported_nu_is_the_one_that_was_confirmed():
    """Here the optimum leaves 0 at ν = 2/11 exactly, which no float is."""
    assert "passed" not in outcomes(22749)


@pytest.mark.slow(keep=0)
def test_every_named_cause_mends_the_answer():
    counts = Counter()
    unmended = []
    for seed in seeds(60):
        try:
            counts.update(outcomes(seed))
        except Exception as error:  # a long run should go on to its other seeds
            unmended.append(f"Seed {seed}: {type(error).__name__}: {error}")
    print(dict(counts.most_common()))
    assert not unmended, "\n\n".join(unmended)
    assert counts["failed with a cause"] > counts["failed without one"] / 2
