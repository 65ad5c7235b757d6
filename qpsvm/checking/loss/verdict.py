"""The verdict on what a loss function returned at each probe, wherever it was run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, fraction
from qpsvm.checking.loss.probes import Probe
from qpsvm.checking.loss.settings import FIT_TOLERANCE
from qpsvm.checking.target import size_of
from qpsvm.checking.verdict import Finding, Verdict, rounded_up, share
from qpsvm.formulations.loss_names import taken_for
from qpsvm.rendering.text import number

Evaluation: TypeAlias = tuple[float, Array]
"""A value, and a gradient in the shape of the probe's `theta`."""

_OTHER_TUBES = {
    Fraction(0): "with no tube, as if ε were 0",
    Fraction(1, 2): "for ε/2. Here ε is the distance from the tube's middle to its edge",
    Fraction(2): "for 2ε. Here ε is the distance from the tube's middle to its edge",
}
"""The factors by which ε is often wrong, with the words for each."""


def judge_evaluations(
    probes: list[Probe], evaluations: list[Evaluation], tol: float, notes: Sequence[str] = ()
) -> Verdict:
    """Return a verdict whose `gap` is the largest relative error, of a value or a gradient."""
    pairs = list(zip(probes, evaluations, strict=True))
    with FLOATS.active():
        value_errors = np.array([probe.value_error(value) for probe, (value, _) in pairs])
        gradient_errors = np.array(
            [probe.gradient_error(gradient) for probe, (_, gradient) in pairs]
        )
        findings = []
        if value_errors.max() > tol:
            findings = _value_causes(pairs, value_errors > tol)
        elif gradient_errors.max() > tol:
            cause, figures = _gradient_cause(pairs, gradient_errors > tol)
            message = f"The value is right, but the gradient is not. {cause}"
            findings = [Finding("wrong-gradient", message, figures)]
    details = {
        "value_error": float(value_errors.max()),
        "gradient_error": float(gradient_errors.max()),
    }
    worst = max(details.values())
    reason = (
        f"At {len(probes)} points, the value is off by at most {share(value_errors.max())}, and "
        f"the gradient by at most {share(gradient_errors.max())}."
    )
    return Verdict(
        passed=not findings,
        summary=f"{'Failed' if findings else 'Passed'} at tol = {tol:g}. {reason}",
        tol=tol,
        gap=worst,
        tol_needed=rounded_up(worst) if findings else min(rounded_up(worst), tol),
        findings=tuple(findings),
        notes=tuple(notes),
        details=details,
        judged=("value", "gradient"),
        reason=reason,
        lines=(("Formulation", str(probes[0].form)),),
    )


def _on_whole_batch(pairs: list[tuple[Probe, Evaluation]]) -> list[tuple[Probe, Evaluation]]:
    """Return the pairs whose probe has all rows and no kink, so that one gradient is right."""
    return [
        (probe, evaluation)
        for probe, evaluation in pairs
        if len(probe.rows) == len(probe.data) and not probe.kinks
    ]


def _factors(terms: Array, given: Array) -> Array | None:
    """Return the factors with which the columns of `terms` add up to `given`, if any do.

    `terms` is (numbers, 2), for the regulariser and the loss, and `given` is (numbers,).
    """
    sizes = np.linalg.norm(terms, axis=0)
    if not np.isfinite([*sizes, np.linalg.norm(given)]).all():
        return None
    scales = np.where(sizes > 0, sizes, 1)
    factors = np.linalg.lstsq(terms / scales, given)[0] / scales
    if np.linalg.norm(terms @ factors - given) > FIT_TOLERANCE * np.linalg.norm(given):
        return None
    # A term that is too small to show is taken as right, and a factor is 0 if it nearly is.
    noise = 10 * FIT_TOLERANCE * np.linalg.norm(given)
    is_one = abs(factors - 1) * sizes <= noise
    is_nonzero = abs(factors) * sizes > noise
    return np.where(is_one, 1, factors * is_nonzero)


def _misweighed(factors: Array, n: int, prefix: str) -> tuple[str, dict[str, float]]:
    """Return sentences on the factors that are not 1, and both factors by name.

    `n` is the number of rows. `prefix` comes before "regulariser" or "loss" in each sentence.
    """
    figures = dict(zip(("regulariser", "loss"), factors.tolist(), strict=True))
    hints = {2: "a ½ or a 2", 0.5: "a ½ or a 2", n: "a missing mean", 1 / n: "a mean too many"}
    sentences = []
    for name, factor in figures.items():
        if factor == 0:
            sentences.append(f"The {prefix}{name} is missing.")
        elif factor != 1:
            sentence = f"The {prefix}{name} is {factor:.4g} times what it should be"
            for usual_factor, hint in hints.items():
                if np.isclose(factor, usual_factor, 1e-3):
                    sentence += f": look for {hint}"
            sentences.append(f"{sentence}.")
    return " ".join(sentences), figures


def variants(probes: list[Probe]) -> Iterator[tuple[Finding | None, list[Probe]]]:
    """Yield the probes as they are, and as each mistake would have them."""
    form = probes[0].form
    yield None, probes
    if other := taken_for(form.convention.loss):
        loss, difference = other
        finding = Finding(loss.code, f"The value has {difference}.", {})
        yield finding, [replace(probe, loss_of=loss.formulation) for probe in probes]
    if form.epsilon:
        for factor, words in _OTHER_TUBES.items():
            tube = form.replace(epsilon=factor * fraction(form.epsilon))
            finding = Finding("wrong-epsilon", f"The value is that {words}.", {})
            yield finding, [replace(probe, form=tube) for probe in probes]
    if form.bias == "free":
        penalized = replace(form, bias="penalized")
        finding = Finding("penalized-bias", "The value has b in its regulariser. Keep it out.", {})
        yield finding, [replace(probe, form=penalized) for probe in probes]
    for code, signs, message in (
        ("flipped-labels", (-1, -1), "The value is that for −w: look at the sign of the margin."),
        ("flipped-bias", (1, -1), "The value is that of w·x − b. Here it is w·x + b."),
    ):
        flips = np.repeat(signs, [probes[0].theta.shape[1] - 1, 1])
        yield Finding(code, message, {}), [replace(p, theta=p.theta * flips) for p in probes]


def _value_causes(pairs: list[tuple[Probe, Evaluation]], wrong: Array) -> list[Finding]:
    """Return the mistakes that give all values, or else describe the first that `wrong` marks."""
    whole = _on_whole_batch(pairs)
    if whole and (findings := _known_value_causes(whole)):
        return findings
    probe, (value, _) = pairs[int(wrong.argmax())]
    message = (
        f"At {probe.about}, the value is {number(value, 9)} and should be "
        f"{number(probe.value, 9)}: {number(probe.regulariser[0])} of regulariser and "
        f"{number(probe.loss[0])} of loss."
    )
    return [Finding("wrong-value", message, {"value": value, "expected": probe.value})]


def _known_value_causes(pairs: list[tuple[Probe, Evaluation]]) -> list[Finding]:
    """Find a variant of the objective whose two terms, each with some factor, give the values."""
    values = np.array([value for _, (value, _) in pairs])
    sizes = np.array([size_of(probe.value) for probe, _ in pairs])
    for cause, probes in variants([probe for probe, _ in pairs]):
        terms = np.array([(probe.regulariser[0], probe.loss[0]) for probe in probes])
        factors = _factors(terms / sizes[:, None], values / sizes)
        if factors is None:
            continue
        findings = [cause] if cause else []
        message, figures = _misweighed(factors, len(probes[0].rows), "")
        if message:
            findings.append(Finding("wrong-C", message, figures))
        if findings:
            return findings
    return []


def _gradient_cause(
    pairs: list[tuple[Probe, Evaluation]], wrong: Array
) -> tuple[str, dict[str, float]]:
    """Return sentences on what is wrong with the gradient, and any figures. `wrong` marks pairs."""
    probe, (_, gradient) = pairs[int(wrong.argmax())]
    if whole := _on_whole_batch(pairs):
        terms = [np.column_stack([p.regulariser[1].ravel(), p.loss[1].ravel()]) for p, _ in whole]
        factors = _factors(np.vstack(terms), np.ravel([given for _, (_, given) in whole]))
        if factors is not None and (factors != 1).any():
            return _misweighed(factors, len(probe.data), "gradient of the ")
    if probe.kinks:
        message = (
            f"At {probe.about}, it is no subgradient. Any choice among the tied terms will do, "
            "or any mean of them, but make the same choice in every entry."
        )
        return message, {}
    true = probe.regulariser[1] + probe.loss[1]
    output, column = np.unravel_index(abs(gradient - true).argmax(), true.shape)
    entry = "b" if column == true.shape[1] - 1 else f"entry {column} of w"
    whose = f" for class {output}" if len(true) > 1 else ""
    given = number(gradient[output, column])
    expected = number(true[output, column])
    return f"At {probe.about}, that of {entry}{whose} is {given} and should be {expected}.", {}
