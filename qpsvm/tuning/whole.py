"""What the optimum on all rows says of a fold that leaves out only a few of them.

It is a good start for the fold's search. And where the fold's objective is just the whole one less
the losses of its held-out rows, two facts spare the search altogether.

1. A row that lies strictly beyond its margin at every optimum has no loss near any of them. By
   convexity, the problem without such rows has the very same optima.
2. Leaving out one row never lowers its loss ℓ. Let c be the row's cost, P the fold's objective, u
   the fold's optimum and v the whole optimum. Then P(u) <= P(v) and P(v) + cℓ(v) <= P(u) + cℓ(u),
   so ℓ(v) <= ℓ(u). A row on the wrong side of the boundary therefore stays there.

For a binary soft margin, `proof.leave_one_out` settles nearly all other folds of a single row.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable

import numpy as np

from qpsvm.arithmetic import outward
from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.threads import in_threads
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernel_table import KernelTable, TableSpace
from qpsvm.problem.point import Point
from qpsvm.problem.spaces import blocks
from qpsvm.proof import leave_one_out
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.results.certainty import Range
from qpsvm.results.optimum import Optimum
from qpsvm.search.leave_one_out import LeaveOneOut
from qpsvm.search.settings import LARGEST_WORKING_SET, LEAVE_ONE_OUT_MARGIN
from qpsvm.solving.limits import Clock
from qpsvm.tuning import settings


class Whole:
    """The optimum of each part of one formulation, on all the rows.

    A part is one binary problem of ovr or ovo. Any other formulation has the single part None.
    `rows` is the number of rows of the data.
    """

    def __init__(self, form: Formulation, optima: list[Optimum], rows: int) -> None:
        self._optima = {best.evidence.solved()[0].part: best for best in optima}
        self._matters: dict[Hashable, Array] = {}
        """For each part, marks on the rows without which its optima may change."""
        self._is_right = np.zeros(rows, dtype=bool)
        """Marks the rows that lie beyond their margins in every part that they belong to."""
        self._signs_alone = np.zeros(rows, dtype=int)
        """+1 for a row that is proved right when it alone is left out, and −1 if proved wrong."""
        if _costs_depend_on_rows(form):
            return
        for part, best in self._optima.items():
            problem, _ = best.evidence.solved()
            is_beyond, is_wrong = _sides(best)
            self._matters[part] = problem.over_all_rows(~is_beyond)
            self._is_right[problem.rows] = form.task == "classes"
            # By fact 2, a row's total loss cannot fall when the row is left out. That keeps the row
            # wrong only if it has a single loss, and not a sum over several parts or groups.
            if form.multiclass is None and problem.layout.groups_each == 1:
                self._signs_alone[problem.rows[is_wrong[: len(problem.rows)]]] = -1
        for matters in self._matters.values():
            self._is_right &= ~matters

    def leave_out_each(self, rows: Array, table: KernelTable | None, clock: Clock) -> None:
        """Try to prove, for each of these rows, whether it is classified rightly when left out.

        What is proved is kept for `mistakes`. `table` holds the data's kernel values, if they have
        been worked out.
        """
        if list(self._matters) != [None]:  # a reduction, or costs that depend on the rows
            return
        evidence = self._optima[None].evidence
        problem, point = evidence.solved()
        if evidence.margins is None or not leave_one_out.applies_to(problem):
            return
        is_near = evidence.margins[:, 0] < LEAVE_ONE_OUT_MARGIN
        is_open = np.isin(problem.rows, rows) & ~self._is_right[problem.rows]
        examples = np.flatnonzero(is_open & is_near & (self._signs_alone[problem.rows] == 0))
        if len(examples) == 0 or is_near.sum() > LARGEST_WORKING_SET:
            return
        space = TableSpace(table, problem.rows, clock) if table else problem.space(BALLS, clock)

        def settle(batch: slice) -> None:
            with contextlib.suppress(ArithmeticError):
                guesses = search.guesses(examples[batch])
                signs = leave_one_out.margin_signs(problem, space, examples[batch], *guesses)
                self._signs_alone[problem.rows[examples[batch]]] = signs

        with FLOATS.active():
            search = LeaveOneOut(problem, point, evidence.margins, clock)
            in_threads(settle, blocks(len(examples), settings.ROWS_LEFT_OUT_AT_ONCE))

    def mistakes(self, held_out: Array) -> Range | None:
        """Return the mistakes of a fold that trains on all other rows, if they are known."""
        if self._is_right[held_out].all():
            return Range(0, 0)
        if len(held_out) == 1 and self._signs_alone[held_out[0]]:
            count = int(self._signs_alone[held_out[0]] < 0)
            return Range(count, count)
        return None

    def unchanged(self, part: Hashable, held_out: Array) -> Optimum | None:
        """Return a part's optimum, if leaving out these rows changes none of its optima."""
        is_unchanged = part in self._matters and not self._matters[part][held_out].any()
        return self._optima[part] if is_unchanged else None

    def start(self, problem: Posed, training: Array) -> Point:
        """Return the whole optimum as a point of a fold's problem, from which to start its search.

        `training` has the number, in the whole data, of each row that the fold trains on.
        """
        whole, point = self._optima[problem.part].evidence.solved()
        from_data = np.searchsorted(whole.rows, training[problem.rows])
        side_constraints = np.arange(len(whole.rows), whole.layout.size)
        examples = np.concatenate([from_data, side_constraints])
        weights = point.weights.floats if problem.is_linear else point.weights.floats[examples]
        alpha = point.alpha.floats[whole.layout.groups_of(examples)]
        return Point(Numbers(weights), point.v, Numbers(alpha))


def _costs_depend_on_rows(form: Formulation) -> bool:
    """Whether the objective has an n in it, or class weights that the rows decide."""
    return form.lam is not None or form.nu is not None or form.class_weight == "balanced"


def _sides(best: Optimum) -> tuple[Array, Array]:
    """Return two masks, (examples,), of what is proved to hold at every optimum.

    The first marks the examples whose margins all exceed their right sides h, so that they have no
    loss. The second marks the examples that have a negative margin, and so are misclassified.
    """
    problem, _ = best.evidence.solved()
    margins = best.evidence.margins
    if margins is None:
        return np.zeros(problem.layout.size, dtype=bool), np.zeros(problem.layout.size, dtype=bool)
    least, greatest = best.b_interval
    with BALLS.active():
        # A margin contains at most two biases, as in b_y − b_k. Each reported bias differs from
        # that of any optimum by at most the width of its interval.
        of_biases = 2 * (np.max(greatest - least) + 2 * best.b_radius)
        of_w = problem.reach * best.evidence.w_radius
        radii = outward.rounded_up(of_w + of_biases + 2 * REPORTED_ERROR * (1 + abs(margins)))
        optimal = Ball(margins, radii)
        # The logistic loss is positive however large the margin is.
        is_beyond = BALLS.positive(optimal - problem.h.read(BALLS)) & (not problem.loss.is_logistic)
        is_wrong = BALLS.positive(-optimal)
    examples = problem.layout.size
    all_beyond = np.asarray(is_beyond.reshape(examples, -1).all(axis=1))
    return all_beyond, np.asarray(is_wrong.reshape(examples, -1).any(axis=1))
