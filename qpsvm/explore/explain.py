"""`explain`: why the optimum is what it is."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, cast

import pandas as pd

from qpsvm.errors import InputError
from qpsvm.explore import findings, roles, settings, side_constraints
from qpsvm.explore.conditions import kkt_table
from qpsvm.explore.deciding import decide
from qpsvm.explore.report import Explanation
from qpsvm.explore.tables import class_names
from qpsvm.explore.vc_dimension import vc_bound
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.rendering.text import number
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.solving.limits import Clock
from qpsvm.solving.solve import deadline, solve_dataset


def explain(
    X: Any,
    y: Any,
    form: Formulation | str = "soft",
    *,
    sample_weight: Any = None,
    exact: bool = False,
    solver: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Explanation:
    """Solve, and prove each row's role and the range of its α over all optima.

    The arguments are those of `solve`. Inseparable data is no error here: see `.witness`. What
    is not proved within `time_limit`, or else within 30 seconds of the solve, is "undecided".

    Notes
    -----
    "On the margin" is an equality, so no tolerance decides it. The report's line "Roles proved"
    names one of three proofs.

    - The exact optimum, with two exact linear programs for each range, decides everything. It does
      not serve RBF or a rounded Gram matrix. Unless exact=True, it takes up to 1,000,000 stored
      numbers and 300 independent rows on the margin. The ranges take up to 500,000 coefficients.
    - The KKT equations of the active set, solved in intervals with every strict inequality proved,
      decide everything unless there is a tie other than repeated rows, equalities or a tube with ε
      fixed at 0. They do not serve an l1 penalty, and take up to 3,000 rows on the margin, or 300
      if floats are too coarse.
    - The bounds on the objective pin w down, except under an l1 penalty, and so decide the rows
      that are clear of the margin.

    An undecided end of `alpha_range` is NaN, which is ? in a table and null in JSON. On a9a, for
    example, every role is proved, but most ranges of the 548 rows on the margin are not.

    Examples
    --------
    >>> rows = explain([0, 0, 1, 3], [-1, -1, 1, 1], "hard").rows
    >>> print(rows[["margin", "alpha_range", "role", "support"]].to_string(index=False))
     margin alpha_range    role   support
        1.0  (0.0, 2.0)      on sometimes
        1.0  (0.0, 2.0)      on sometimes
        1.0  (2.0, 2.0)      on    always
        5.0  (0.0, 0.0) outside     never
    """
    form = as_formulation(form)
    clock = Clock(deadline(time_limit))
    refuse_unexplained(form)
    data = form.dataset(X, y, sample_weight)
    try:
        (answer,) = solve_dataset(data, [form], clock, exact, solver, n_jobs)
    except NotSeparableError as error:
        return explanation_of(error.witness, clock)
    return explanation_of(answer, clock)


def refuse_unexplained(form: Formulation) -> None:
    """Raise InputError for logistic regression, whose rows have no roles to explain."""
    if form.convention.loss is Loss.LOGISTIC:
        raise InputError(
            f"{form.name} has no margin constraints and no support vectors to explain: every row "
            "pulls on w. Use solve, or choose a hinge such as soft."
        )


def explanation_of(answer: Optimum | Reduction | Witness, clock: Clock) -> Explanation:
    """Explain an answer that has just been solved for, within the deadline of `clock`."""
    if isinstance(answer, Witness):
        return _explain_witness(answer)
    if clock.deadline == math.inf:
        clock = Clock(time.time() + settings.DEFAULT_PROOF_SECONDS, clock.listener)
    if isinstance(answer, Optimum):
        return _explain_optimum(answer, clock)
    return _explain_parts(answer, clock)


def _explain_witness(witness: Witness) -> Explanation:
    assert witness.problem is not None
    return Explanation(
        witness.formulation,
        roles.witness_table(witness, witness.problem),
        witness=witness,
        constraints=side_constraints.witness_table(witness, witness.problem),
    )


def _explain_optimum(best: Optimum, clock: Clock) -> Explanation:
    structure, best = decide(best, clock)
    problem = best.evidence.solved()[0]
    rows = roles.row_table(structure, best)
    constraints = side_constraints.table(structure, best)
    shares = findings.nu_shares(structure, problem, rows)
    bound, bound_in_words = vc_bound(structure, best)
    intercept_changes = roles.intercept_changes(structure, best)

    facts = findings.counts(rows, structure.is_unique, problem)
    facts += findings.nu_bounds(structure, problem, shares)
    facts += side_constraints.facts(constraints)
    if best.formulation.task == "classes":
        facts.append(("VC bound", bound_in_words))
    facts.append(("Roles proved", structure.proof))
    facts += findings.other_optima(best, intercept_changes, rows)

    # Rounding can give `best.b_interval` a tiny width although b is unique. So the interval is cut
    # to a point if `intercept_changes` shows that no intercept can move. It can show that only if
    # each free intercept can be chosen on its own, which is when `families` is not None.
    b_may_vary = problem.intercepts.families is None or intercept_changes.any()
    return Explanation(
        best.formulation,
        rows,
        best,
        kkt=kkt_table(best),
        pairs=roles.pair_table([structure], [best]) if "rivals" in rows else None,
        b_interval=best.b_interval if b_may_vary else (best.b, best.b),
        dual_is_unique=structure.is_unique,
        vc_bound=bound,
        constraints=constraints,
        shares=shares,
        _structure=structure,
        _findings=facts,
    )


def _explain_parts(answer: Reduction, clock: Clock) -> Explanation:
    """Explain each binary problem of "ovr" or "ovo", and join the explanations."""
    parts = {name: _explain_optimum(best, clock) for name, best in answer.parts.items()}
    optima = {name: cast(Optimum, part.optimum) for name, part in parts.items()}
    structures = [part._structure for part in parts.values() if part._structure]
    first_problem = next(iter(optima.values())).evidence.solved()[0]

    used_rows = {name: part.rows[part.rows.role != roles.UNUSED] for name, part in parts.items()}
    rows = _joined(used_rows)
    constraints = None
    if first_problem.side_constraints is not None:
        constraints = _joined({name: part.constraints for name, part in parts.items()})
    by_condition = pd.concat(part.kkt for part in parts.values()).groupby(level=0, sort=False)
    worst_residuals = by_condition.agg({"equation": "first", "residual": "max"})

    is_unique = _all_unique(parts.values())
    facts = findings.counts(rows, is_unique, first_problem)
    facts += [(f"Part {class_names(name)}", _part_summary(part)) for name, part in parts.items()]
    return Explanation(
        answer.formulation,
        rows,
        replace(answer, parts=optima),
        kkt=worst_residuals,
        pairs=roles.pair_table(structures, list(optima.values())),
        dual_is_unique=is_unique,
        parts=parts,
        constraints=constraints,
        _findings=facts,
    )


def _all_unique(parts: Iterable[Explanation]) -> bool | None:
    """Return whether every part has only one optimal α, or None if that is undecided."""
    answers = {part.dual_is_unique for part in parts}
    if False in answers:
        return False
    if None in answers:
        return None
    return True


def _joined(frames: dict[Hashable, Any]) -> Any:
    """Stack the parts' data frames, and name each line's part in a new first column."""
    part_names = []
    for name, frame in frames.items():
        part_names += [name] * len(frame)
    joined = pd.concat(frames.values())
    joined.insert(0, "part", part_names)
    return joined


def _part_summary(part: Explanation) -> str:
    """Return what the whole report says of one part: its b, its uniqueness and its bounds."""
    assert part.b_interval is not None
    least, greatest = map(number, part.b_interval)
    summary = f"b = {least}" if least == greatest else f"b in [{least}, {greatest}]"
    summary += f", dual {findings.UNIQUENESS[part.dual_is_unique]}"
    if part.vc_bound is not None:
        summary += f", VC bound {part.vc_bound:,}"
    repeated_facts = (findings.NU_BOUNDS, findings.OTHER_OPTIMA)
    more_lines = [line for name, line in part._findings if name in repeated_facts]
    return "\n".join([summary, *more_lines])
