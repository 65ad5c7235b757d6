"""The mistakes that solvers are known to make. A new one is one more row of `known_mistakes`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

from qpsvm.arithmetic.numbers import Numbers, fraction, nearest_float
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.adapters.declarations import declared_by
from qpsvm.checking.diagnosis.settings import (
    ALL_SIGNS_EVIDENCE,
    FITTED_EVIDENCE,
    INTERCEPT_EVIDENCE,
    MOST_DIGITS,
    ONE_SIGN_EVIDENCE,
    PLAIN_EVIDENCE,
    STRAY_SIGN_SHARE,
    USUAL_VALUE_EVIDENCE,
)
from qpsvm.checking.target import Target, by_row
from qpsvm.checking.wording import SYMBOLS, words
from qpsvm.formulations import neighbours
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.loss_names import taken_for
from qpsvm.formulations.posing import Posed
from qpsvm.formulations.symbols import kernel_numbers
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.rendering.text import number

Change = Callable[[Formulation], Formulation]


@dataclass(frozen=True, eq=False)
class Mistake:
    """The answer solves the problem after `change`, once `undo` is applied to it.

    That is only a guess, until a `Hypothesis` has confirmed it.
    """

    code: str
    aspect: str
    """Two mistakes about one aspect exclude each other."""
    message: str
    change: Change = lambda form: form
    undo: Callable[[Answer], Answer] = lambda answer: answer
    weighted: bool = True
    """False if the problem that was solved ignores the rows' weights."""
    values: dict[str, Any] = field(default_factory=dict)
    evidence: float = PLAIN_EVIDENCE
    """By what factor it must reduce an answer's misfit to be believed."""


_BIASES = {
    "penalized": (
        "penalized-bias",
        "This is the optimum with b² added to ‖w‖², as when b is the weight of a column of ones. "
        "Keep b out of the regulariser.",
    ),
    "none": (
        "no-bias",
        "This is the optimum with no bias, whose plane passes through the origin. Learn b too.",
    ),
    "free": (
        "free-bias",
        "This is the optimum with a free bias, which this problem does not have. See how it "
        "treats b.",
    ),
}


def known_mistakes(problem: Posed) -> Iterator[Mistake]:
    """Yield the mistakes that can be made on this problem, and that need no number fitted."""
    form = problem.form
    advice = {
        "classes": "The second class in sorted order is the positive one, and the highest score "
        "wins: look at how the labels are coded.",
        "targets": "Look for yᵢ + f(xᵢ) where the residual is yᵢ − f(xᵢ).",
    }.get(form.task)
    if advice:
        message = f"This is the optimum with every sign reversed. {advice}"
        undo = partial(_unflipped, is_regression=form.task == "targets")
        yield Mistake("flipped-labels", "sign", message, undo=undo, evidence=ALL_SIGNS_EVIDENCE)
    else:  # a one-class problem has no labels to flip
        message = "ρ has the wrong sign. Here the decision function is w·x − ρ."
        undo = partial(Answer.times, variable=-1)
        yield Mistake("flipped-bias", "sign", message, undo=undo, evidence=ONE_SIGN_EVIDENCE)
    if len(problem.bias_places):
        yield Mistake(
            "flipped-bias",
            "sign",
            f"b has the wrong sign, as if the {words(form).model} were w·x − b. "
            "Here it is w·x + b.",
            undo=lambda answer: answer.times(bias=-1),
            evidence=ONE_SIGN_EVIDENCE,
        )
    for bias in neighbours.other_biases(form):
        yield wrong_bias_kind(problem, bias)
    if other := taken_for(form.convention.loss):
        loss, difference = other
        # The other loss's formulation has ‖w‖ᵖ/p, where p is the penalty's degree, and this problem
        # has a‖w‖ᵖ. Dividing its objective by p·a gives the C that weighs the loss as much.
        C = fraction(problem.unit_cost / (problem.penalty.degree * problem.a))
        change = _with(name=loss.formulation, C=C, lam=None, mean_over=None)
        message = f"This is the optimum with {difference}."
        values: dict[str, Any] = {"loss": loss.formulation, "C": float(C)}
        yield Mistake(loss.code, "loss", message, change, values=values)
    if not problem.penalty.is_strongly_convex:
        message = "This is the optimum with the l2 penalty, and not with ‖w‖₁."
        yield Mistake("wrong-penalty", "penalty", message, _with(penalty=None))
    if problem.side_constraints:
        message = "This is the optimum without the constraints of subject_to. Add them."
        yield Mistake("ignored-constraints", "constraints", message, _with(subject_to=None))
    for kernel in neighbours.other_kernels(form.kernel):
        message = f"This is the optimum for the {kernel}, and not for the {form.kernel}."
        declared = declared_by(form.replace(kernel=kernel))
        values = {"kernel": declared.kernel, **declared.parameters}
        yield Mistake("wrong-kernel", "kernel", message, _with(kernel=kernel), values=values)
    half_advice = "See whether the dual is Σα − ‖Σ αᵢyᵢxᵢ‖²/(4a): `quad_form`, for one, has no ½."
    textbook_advice = (
        f"It is scaled for ½‖w‖², and not for {form.name}: multiply it, or give αᵢyᵢ as beta."
    )
    if form.task != "classes" or form.nu:
        half_advice = "See whether the dual has its ½: `quad_form`, for one, has none."
    # A ½ too few or too many in the dual leaves α wrong by a factor of 2, in either direction.
    # And an α that was found for ½‖w‖² must be multiplied by 2a to suit a‖w‖². If 2a is 2 or ½,
    # `textbook_advice` replaces `half_advice` for that factor.
    advice_by_factor = {2.0: half_advice, 0.5: half_advice}
    advice_by_factor[nearest_float(2 * problem.a)] = textbook_advice
    for factor, advice in advice_by_factor.items():
        if factor != 1:
            yield _alpha_scale(factor, advice)
    if problem.data.weights is not None or form.class_weight is not None:
        yield Mistake(
            "ignored-weights",
            "weights",
            "This is the optimum with all rows weighing the same. Multiply each row's loss by "
            "its weight.",
            _with(class_weight=None),
            weighted=False,
        )


def wrong_bias_kind(problem: Posed, bias: str) -> Mistake:
    """Return the mistake of a bias that is "free", "penalized" or "none", as it should not be."""
    code, message = _BIASES[bias]
    if bias == "penalized" and not len(problem.bias_places):
        message = "This is the optimum with a column of ones, but this problem has no b."
    return Mistake(code, "bias", message, _with(bias=bias, bias_scale=None))


def library_scale(target: Target, length: float) -> Mistake:
    """Return the mistake of leaving "nu-svc" or "one-class" as LIBSVM reports it.

    `length` is ‖w‖ of the answer. LIBSVM divides nu-svc by ρ, and a whole interval of ρ may be
    optimal. The ρ that it took is the optimum's ‖w‖ over `length`, clipped to that interval.
    """
    best = target.best
    if target.problem.form.task == "nothing":
        how = "multiplied by νn"
        factor = nearest_float(target.problem.unit_cost)
    else:
        assert best.rho_interval is not None
        least, greatest = best.rho_interval
        how = "divided by ρ"
        factor = min(max(1 / best.margin / length, least), greatest)
    return Mistake(
        "libsvm-scale",
        "scale",
        f"This is the optimum {how}, as LIBSVM reports it. Multiply it by {_shown(factor)}.",
        undo=lambda answer: answer.scaled(factor),
        values={"factor": 1 / factor},
    )


def _shown(value: float | Fraction) -> str:
    return f"{float(value):.{MOST_DIGITS}g}"


def is_negated(answer: Answer) -> bool:
    """Whether α is negative throughout, as when αᵢyᵢ is given for flipped labels."""
    alpha = answer.alpha
    return alpha is not None and alpha.floats.max() < -alpha.floats.min() * STRAY_SIGN_SHARE


def _unflipped(answer: Answer, *, is_regression: bool) -> Answer:
    """Return the answer whose scores have the opposite sign."""
    mended = answer.times(w=-1, beta=-1, bias=-1, alpha=-1 if is_negated(answer) else 1)
    if is_regression and mended.alpha and not answer.side_multipliers:
        # Each row has one α for each edge of the tube, and reversing the signs swaps the edges.
        swapped = mended.alpha.floats.reshape(-1, 2)[:, ::-1]
        return replace(mended, alpha=Numbers(swapped.reshape(-1, 1)))
    return mended


def _alpha_scale(factor: float, advice: str) -> Mistake:
    message = f"alpha must be {factor:g} times as large to give the answer's classifier. {advice}"
    return Mistake(
        "alpha-scale",
        "alpha",
        message,
        undo=lambda answer: answer.times(alpha=factor),
        values={"factor": factor},
    )


def _with(**options: Any) -> Change:
    return lambda form: form.replace(**options)


def wrong_intercept(targets: list[Target], name: str, *, has_alpha: bool) -> Mistake:
    """Return the mistake of a wrong b, ρ or ε beside the right w.

    It is undone by leaving that intercept out, so that the check supplies one. Its aspect is
    "sign", which keeps it from being paired with a mistake that reverses a sign.
    """
    field_name = "bias" if name == "b" else "variable"
    return Mistake(
        "wrong-bias",
        "sign",
        f"w is right, but {SYMBOLS[name]} is not. {_way_to(name, targets, has_alpha)}",
        undo=lambda answer: answer.having({field_name: None}),
        values={"intercept": name},
        evidence=PLAIN_EVIDENCE if has_alpha else INTERCEPT_EVIDENCE,
    )


def _way_to(name: str, targets: list[Target], has_alpha: bool) -> str:
    """Say how to find an intercept, in the terms of a solver that has an α or of one without.

    `name` is the intercept's name, such as "b". `targets` has one optimum, or for a reduction one
    for each binary problem.
    """
    problem = targets[0].problem
    best = targets[0].best
    symbol = SYMBOLS[name]
    if problem.loss.is_smooth:
        return "This loss is smooth, so the best b makes its derivative in b zero."
    if problem.layout.outputs > 1 or (problem.side_constraints and problem.side_constraints.has_b):
        return f"One optimum has {symbol} = {number(getattr(best, name))}."

    advice = f"Take {symbol} from a row {words(problem.form).edge}"
    # `shares` is each α as a share of its cap. A row whose α is strictly between 0 and its cap lies
    # on the edge of the margin or the tube, so the intercept can be worked out from that row.
    shares = by_row(problem, targets[0].point.alpha.floats / problem.caps[:, None])
    has_row_on_edge = ((shares > REPORTED_ERROR) & (shares < 1 - REPORTED_ERROR)).any()
    if problem.hard.all():
        return f"{advice}: that is a row with αᵢ > 0." if has_alpha else f"{advice}."
    if len(targets) > 1 or has_row_on_edge:
        if not has_alpha:
            return f"{advice}. If {symbol} is learnt by steps, look at its gradient."
        return (
            f"{advice}: that is a row with αᵢ strictly between 0 and its cap, and not just any "
            "support vector."
        )
    least, greatest = map(number, getattr(best, f"{name}_interval"))
    interval = f"Any {symbol} in the interval [{least}, {greatest}] is optimal."
    if not has_alpha:
        return interval
    return f"Here every αᵢ is 0 or at its cap, so no row gives {symbol}. {interval}"


def _evidence(*, is_usual: bool) -> float:
    return USUAL_VALUE_EVIDENCE if is_usual else FITTED_EVIDENCE


def usual_factors(problem: Posed) -> dict[Fraction, tuple[str, str]]:
    """Return the factors by which the loss is most often misweighed: their name, and the cause."""
    n = len(problem.rows)
    form = problem.form
    light = "‖w‖² counts half as much as it should: look for a missing 2, or a ½ too many."
    heavy = "‖w‖² counts twice as much as it should: look for a missing ½, or a 2 too many."
    summed = "Look for a sum where the loss is a mean."
    averaged = "Look for a mean where the loss is a sum."
    factors = {Fraction(2): ("twice", light), Fraction(1, 2): ("half", heavy)}
    for factor, name, advice in (
        (Fraction(n), "n times", summed),
        (Fraction(1, n), "1/n of", averaged),
        (Fraction(2 * n), "2n times", f"{summed} {light}"),
        (Fraction(1, 2 * n), "1/(2n) of", f"{averaged} {heavy}"),
        (Fraction(n, 2), "n/2 times", f"{summed} {heavy}"),
        (Fraction(2, n), "1/(n/2) of", f"{averaged} {light}"),
    ):
        factors.setdefault(factor, (name, advice))
    if form.C is not None:
        # C on the regulariser is the same as 1/C on the loss, which is 1/C² times the C asked for.
        inverse = "Look for C on the regulariser, where it should weigh the loss."
        factors.setdefault(1 / fraction(form.C) ** 2, ("the inverse of", inverse))
    factors.pop(Fraction(1), None)
    return factors


def wrong_cost(problem: Posed, factor: Fraction) -> Mistake:
    """Return the mistake of weighing the loss `factor` times too much."""
    form = problem.form
    usual = usual_factors(problem)
    name, asked, power = neighbours.strength(form)
    # `factor` multiplies the loss, and `ratio` the parameter: it is `factor` for C, and 1/`factor`
    # for lam. The message words the ratio, and the advice explains the factor.
    ratio = factor**power
    value = float(asked * ratio)
    times = f"{float(ratio):.4g} times"
    advice = "See how the loss and ‖w‖² are weighed."
    if factor in usual:
        advice = usual[factor][1]
    if ratio in usual:
        times = usual[ratio][0]
    message = f"This is the optimum for {name} = {_shown(value)}, {times} what was asked. {advice}"
    if not form.strength:
        message = (
            f"This is the soft margin with C = {_shown(value)}. A hard margin allows no slack."
        )
    change = partial(neighbours.reweighed, factor=factor)
    values = {name: value, "factor": float(factor)}
    evidence = _evidence(is_usual=factor in usual)
    return Mistake("wrong-C", "cost", message, change, values=values, evidence=evidence)


def wrong_width(problem: Posed, gamma: Fraction) -> Mistake:
    """Return the mistake of solving with this gamma."""
    asked = neighbours.gamma_of(problem.kernel)
    kernel = neighbours.with_gamma(problem.kernel, gamma)
    assert asked is not None
    usual = neighbours.usual_gammas(problem.kernel, problem.X.shape[1])
    message = (
        f"This is the optimum for a kernel with gamma = {_shown(gamma)}, and not "
        f"{_shown(asked)}. {usual.get(gamma) or 'See how the kernel is scaled.'}"
    )
    values = {name: x for name, x in kernel_numbers(kernel).items() if name in ("gamma", "sigma2")}
    change = _with(kernel=kernel)
    evidence = _evidence(is_usual=gamma in usual)
    return Mistake(
        "wrong-kernel-width", "kernel", message, change, values=values, evidence=evidence
    )


def wrong_tube_or_share(problem: Posed, value: Fraction) -> Mistake:
    """Return the mistake of solving for this ε, or this ν."""
    form = problem.form
    usual = neighbours.usual_values(form)
    name, asked = neighbours.tube_or_share(form) or ("", value)
    message = (
        f"This is the optimum for {name} = {_shown(value)}, and not {_shown(asked)}. "
        f"{usual.get(value, '')}"
    )

    def undo(answer: Answer) -> Answer:
        """Rescale a library's model for this ν, since it was scaled for the ν asked for.

        On reading, a one-class model was multiplied by 1/(νn), and a nu-svc model by ν/Σα.
        """
        if answer.factor is None:
            return answer
        return answer.scaled(float(asked / value if form.task == "nothing" else value / asked))

    return Mistake(
        f"wrong-{name}",
        name,
        message.strip(),
        _with(**{name: float(value)}),  # what is confirmed is the very number that is reported
        undo,
        values={name: float(value)},
        evidence=_evidence(is_usual=value in usual),
    )


def wrong_scale(problem: Posed, factor: float) -> Mistake:
    message = (
        f"This is the right plane, but w and b are {_shown(factor)} times the optimum's. Their "
        "scale matters: it puts the margin at yᵢf(xᵢ) = 1. Do not normalise or rescale them."
    )
    if problem.form.task != "classes" or problem.form.nu:
        message = f"This is {_shown(factor)} times the optimum. Do not normalise or rescale it."
    return Mistake(
        "wrong-scale",
        "scale",
        message,
        undo=lambda answer: answer.scaled(1 / factor),
        values={"factor": factor},
        evidence=FITTED_EVIDENCE,
    )
