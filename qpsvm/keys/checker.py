"""Recheck every claim of an answer key from the data alone.

The argument is weak duality. For any feasible α and any feasible (w, b),

    dual(α) <= the optimum <= primal(w, b),

so it is enough that the key's α is feasible, that lower <= dual(α), and that primal(w, b) <= upper.
All of it is evaluated in rationals, or in Arb's intervals where there is an exponential.
Nothing is repaired, and no solver and no analysis of float rounding is involved.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, each, nearest_float, rational
from qpsvm.arithmetic.precise import FIRST_BITS, MOST_BITS, RATIONALS, Intervals
from qpsvm.data.dataset import Dataset, dataset
from qpsvm.data.labels import find_class
from qpsvm.errors import InputError, InvalidKeyError
from qpsvm.formulations.gram import factor, is_semidefinite
from qpsvm.formulations.kernels import RBF
from qpsvm.formulations.problem import Problem, problems
from qpsvm.keys.key import CertifiedPoint, Key, digest
from qpsvm.keys.reading import load
from qpsvm.proof.bias import best_bias_shifts, bias_may_vary
from qpsvm.proof.bounds import REPORTED_ERROR, is_narrow, widest_gap
from qpsvm.proof.objectives import Model, Objectives, largest_pull
from qpsvm.proof.point import Point
from qpsvm.results.optimum import Evidence, Optimum
from qpsvm.results.quantities import quantities
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness


def verify(key: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Any:
    """Check a key, or the key in a file, against its data, and return its answer.

    Raises `InvalidKeyError`, naming the condition, unless every claim holds.
    """
    key, data = key if isinstance(key, Key) else load(key), dataset(X, y, sample_weight)
    answer = verified(key, data)
    own, given = (1 if w is None else w.rationals() for w in (key.sample_weight, data.weights))
    _require(own == given, "it was made for other row weights; give them as sample_weight")
    return answer


def verified(key: Key, data: Dataset) -> Optimum | Reduction | Witness:
    """Return the key's answer, tied to its data as if it had just been solved.

    The row weights are the key's own, so the caller must compare them or show them.
    """
    parts = _problems(key, data)
    if isinstance(key.answer, Witness):
        return _check_witness(key.answer, parts)
    _require(len(parts) == len(key.optima), "the key has the wrong number of parts")
    for problem, best in zip(parts, key.optima, strict=True):
        _check_delta(best.delta, problem, parts)
    optima = list(map(_check_optimum, parts, key.optima, key.points))
    if isinstance(key.answer, Optimum):
        return optima[0]
    _require(list(key.answer.parts) == [p.part for p in parts], "the parts' classes are wrong")
    return replace(key.answer, parts=dict(zip(key.answer.parts, optima, strict=True)))


def _require(condition: Any, failure: str) -> None:
    if not np.all(condition):
        raise InvalidKeyError(f"The key is invalid: {failure}.")


def _problems(key: Key, data: Dataset) -> list[Problem]:
    other = "it was made for other data"
    _require(data.X.shape == key.shape, f"{other}, of shape {key.shape} and not {data.X.shape}")
    _require(digest(data) == key.digest, f"{other}: the digest of the numbers and labels differs")
    weights = key.sample_weight
    _require(weights is None or weights.rationals() >= 0, "a row's weight is negative")
    try:
        places = [find_class(data.classes, label) for label in key.labels.tolist()]
        _require(places == list(range(len(data.classes))), f"{other}, with other classes")
        return problems(replace(data, classes=key.labels, weights=weights), key.formulation)
    except InputError as error:
        raise InvalidKeyError(f"The key is invalid: it does not fit this data. {error}") from None


def _check_delta(delta: float, problem: Problem, parts: list[Problem]) -> None:
    """Bounds for all semidefinite matrices within δ of the user's say nothing if there is none."""
    if problem.gram is None:
        _require(delta == 0, "delta is not 0, though the kernel is known")
    elif delta == 0:
        _require(is_semidefinite(problem.gram), "the Gram matrix is not exactly semidefinite")
    else:
        rows = np.unique(np.concatenate([part.rows for part in parts]))
        gram = problem.data.X.dense()[np.ix_(rows, rows)]
        L = RATIONALS.read(Numbers(factor(gram.floats)[np.searchsorted(rows, problem.rows)]))
        defect = problem.gram.rationals() - RATIONALS.matmul(L, L.T)
        _require(
            abs(defect).max() <= rational(delta), "no semidefinite matrix is shown within delta"
        )


def _check_optimum(problem: Problem, best: Optimum, certified: CertifiedPoint) -> Optimum:
    problem = replace(problem, delta=best.delta)
    _require(best.classes.tolist() == problem.classes.tolist(), "its classes are not the data's")
    point, scale = _canonical(problem, certified), certified.scale.rationals().item()
    _check_feasible(problem, point.alpha.rationals())
    _require(problem.form.bias != "none" or ~point.bias.nonzero(), "b is not 0, without a bias")
    _require(abs(scale - 1) <= rational(REPORTED_ERROR), "the certificate's scale is far from 1")

    objectives, model, dual = _check_bounds(problem, point, scale, best)
    _require(
        is_narrow(problem, best.lower, best.upper),
        f"lower and upper are over {widest_gap(problem):g} apart",
    )
    _require(best.lower <= best.objective <= best.upper, "objective is outside [lower, upper]")
    with objectives.arithmetic.active():
        derived = _derived(objectives, model, point)
        _check_floats(objectives, model, point, derived, best)
        if best.exact is not None:
            _check_fractions(objectives, model, point, {**derived, "objective": dual}, best)

    classifier = best.evidence.classifier
    if classifier.vectors is not None:
        rows = problem.data.X[classifier.support].rationals()
        _require(classifier.vectors.rationals() == rows, "its vectors are not the data's rows")
    names, own = problem.data.columns or (), classifier.columns or ()
    _require(names == own or sorted(names) != sorted(own), "its column names are in another order")
    return replace(best, evidence=Evidence(classifier, problem, point, nearest_float(scale)))


def _canonical(problem: Problem, certified: CertifiedPoint) -> Point:
    """Drop the entries that stand for no constraint, which must all be zero."""

    def kept(whole: Numbers, part: Numbers) -> Numbers:
        _require(whole.nonzero().sum() == part.nonzero().sum(), "α or β is not 0 where it must be")
        return part

    weights = certified.canonical_weights(problem.form)
    return Point(
        weights if problem.is_linear else kept(weights, weights[problem.rows]),
        certified.b.reshape(-1),
        kept(certified.alpha, problem.layout.by_constraint(certified.alpha[problem.rows])),
    )


def _check_feasible(problem: Problem, alpha: Array) -> None:
    _require(alpha >= 0, "a multiplier α is negative")
    if not (problem.is_hard or problem.is_squared):
        _require(alpha.sum(axis=1) <= problem.costs.read(RATIONALS), "α exceeds its upper bound")
    if problem.free_bias:
        _require((alpha * problem.layout.signs).sum() == 0, "Σ αᵢyᵢ is not zero")
    if problem.is_l1:
        _require(largest_pull(problem, RATIONALS, alpha) <= 1, "‖Σ αᵢyᵢxᵢ‖∞ exceeds 1")


def _check_bounds(
    problem: Problem, point: Point, scale: Any, best: Optimum
) -> tuple[Objectives, Model, Value]:
    """A comparison of intervals holds only if it holds for all their points."""
    arithmetics: list[Proving] = [RATIONALS]
    if problem.delta or not problem.is_rational:
        arithmetics = [Intervals(bits) for bits in (2 * FIRST_BITS, 8 * FIRST_BITS, 2 * MOST_BITS)]
    lower, upper = rational(best.lower), rational(best.upper)
    has_radius = best.w_radius < np.inf
    _require(best.w_radius >= 0 and not (has_radius and problem.is_l1), "w_radius cannot hold")
    for arithmetic in arithmetics:
        with arithmetic.active():
            objectives = Objectives(problem, arithmetic)
            support = problem.layout.examples_with(point.alpha.nonzero())
            dual = objectives.dual(arithmetic.read(point.alpha), support)
            model = objectives.model(point.weights, point.bias)
            scaled = model.times(arithmetic.scalar(scale))
            least = scaled.margins if problem.is_hard else 1
            conditions = {
                "a margin of its certified point is below 1": (1, least),
                "lower is above the dual objective at its α": (lower, dual),
                "upper is below the objective at its w and b": (objectives.primal(scaled), upper),
            }
            if has_radius:  # by strong convexity, a‖w − w*‖² is at most the gap
                gap, radius = objectives.primal(scaled) - dual, rational(best.w_radius)
                conditions["w_radius is less than the gap proves"] = gap, problem.a * radius**2
            for failure, (small, large) in conditions.items():
                _require(np.logical_not(small > large), failure)
            open_ = [
                text for text, (small, large) in conditions.items() if not np.all(small <= large)
            ]
        if not open_:
            return objectives, model, dual
    raise InvalidKeyError(f"The key is invalid: no precision rules out that {open_[0]}.")


def _derived(objectives: Objectives, model: Model, point: Point) -> dict[str, Any]:
    """Return what follows from the point, as rationals: from the midpoints, if it is intervals."""
    problem, margins, slacks = objectives.problem, model.margins, objectives.slacks(model.margins)
    if objectives.arithmetic is not RATIONALS:
        rounded = objectives.arithmetic.floats(margins), objectives.arithmetic.floats(slacks)
        margins, slacks = (each(rational, np.nan_to_num(values)) for values in rounded)
    exact = point.weights.rationals(), point.bias.rationals(), point.alpha.rationals()
    derived = quantities(problem, *exact, slacks, 2 * problem.a)
    shifts = best_bias_shifts(problem, margins) if bias_may_vary(problem) else (0, 0)
    return {**derived, "b_interval": np.array([derived["b"] + shift for shift in shifts])}


def _check_floats(
    objectives: Objectives, model: Model, point: Point, derived: dict[str, Any], best: Optimum
) -> None:
    """w and b are the point's, rounded. The rest may be off by REPORTED_ERROR, relatively."""
    problem = objectives.problem
    true: dict[str, Any] = {
        name: value if value is None else Numbers.of(value).floats
        for name, value in derived.items()
    }
    for name in ("w", "b"):
        _require(getattr(best, name) == true[name], f"{name} is not that of its certified point")
    floors = {"alpha": 1e-300, "beta": 1e-300, "slack": 1, "b_interval": 1 + abs(true["b"])}
    for name, floor in floors.items():
        if true[name] is not None:
            _require(_near(getattr(best, name), true[name], floor), f"{name} is not its point's")
    if not problem.is_linear:
        beta = best.beta[problem.rows].reshape(point.weights.shape)
        _require(_near(beta, point.weights.floats, 1e-300), "beta is not its certified point's")
    least, greatest = best.b_interval
    is_middle = _near(least / 2 + greatest / 2, best.b, 1 + greatest - least)
    _require(is_middle & (least <= best.b) & (best.b <= greatest), "b is not b_interval's middle")
    support = np.flatnonzero((true["alpha"] != 0).reshape(len(best.alpha), -1).any(axis=1))
    _require(np.array_equal(best.support, support), "support is not the rows with α > 0")

    # With a kernel, floats know ‖w‖² only as well as they know the gap.
    norm = objectives.arithmetic.floats(model.squared_norm)
    floor = 1e-300 if problem.is_linear else np.square(best.w_radius) / REPORTED_ERROR
    claimed = np.float64(best.margin) ** -2
    _require(best.margin > 0 and _near(claimed, norm, floor), "margin is not 1/‖w‖")


def _near(claimed: Any, true: Any, floor: Any) -> Any:
    return np.isfinite(true) & (abs(claimed - true) <= REPORTED_ERROR * (floor + abs(true)))


def _check_fractions(
    objectives: Objectives, model: Model, point: Point, derived: dict[str, Any], best: Optimum
) -> None:
    _require(objectives.arithmetic is RATIONALS, "it has fractions, but no rational optimum")
    _require(
        objectives.primal(model) == derived["objective"],
        "the duality gap of its fractions is not zero",
    )
    _require(not objectives.problem.is_hard or model.margins >= 1, "an exact margin is below 1")
    _require(best.w_radius == 0, "it has fractions, but w_radius is not 0")
    _require(sum(derived["b_interval"]) == 2 * derived["b"], "the exact b is not the middle")
    for name, true in derived.items():
        if true is not None:
            claimed = each(rational, getattr(best.exact, name))
            _require(claimed == true, f"the exact {name} is not that of its certified point")
    if not objectives.problem.is_linear:
        beta = objectives.problem.layout.beta(point.alpha.rationals()) / (2 * objectives.problem.a)
        _require(point.weights.rationals() == beta, "its certified β does not follow from its α")


def _check_witness(witness: Witness, parts: list[Problem]) -> Witness:
    """With these, Σ uᵢyᵢf(xᵢ) = 0 for every classifier f, so some margin is not positive."""
    matching = [part for part in parts if part.sides == witness.classes]
    _require(matching != [], "the witness's classes are not the problem's")
    problem = matching[0]
    _require(problem.is_hard, "only a hard margin can be infeasible")
    _require(set(witness.rows) <= set(problem.rows.tolist()), "a witness row is not in the problem")
    _require(len(set(witness.rows)) == len(witness.rows), "a witness row is repeated")
    u = each(rational, witness.weights)
    _require(np.all(u >= 0) and np.any(u > 0), "the witness's weights are negative or all zero")

    part = problem.subset(np.searchsorted(problem.rows, witness.rows))
    y, rows = part.layout.signs[:, 0], np.arange(len(u))
    _require(witness.signs == y.tolist(), "the witness's signs are not its rows' labels")
    _require(problem.form.bias == "none" or (u * y).sum() == 0, "the witness has Σ uᵢyᵢ ≠ 0")
    if isinstance(problem.form.kernel, RBF):
        # Equal rows have equal features, so it is enough that their weights cancel.
        X = RATIONALS.read(part.X)
        gram = (RATIONALS.distances(X, X) == 0).astype(int)
    else:
        _check_delta(0, problem, parts)
        gram = part.space(RATIONALS).gram(rows, rows)
    _require((gram * (u * y)).sum(axis=1) == 0, "the witness misses: Σ uᵢyᵢφ(xᵢ) is not zero")
    return replace(witness, problem=problem)
