"""What a check returns."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import Any, NamedTuple

from qpsvm.rendering.records import finite
from qpsvm.rendering.text import Report, table

_LINE_WIDTH = 85
"""The number of characters at which a report wraps its sentences."""


class Finding(NamedTuple):
    """One cause of a failure: a code for scripts, a sentence for people, and its figures."""

    code: str
    message: str
    values: dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Report):
    """Whether an answer is optimal to `tol`, and if not, why. It is true if it `passed`.

    Attributes
    ----------
    passed, tol
        The verdict, and the tolerance at which it was reached.
    summary
        The verdict and its reason, in a sentence or two.
    gap
        (the answer's objective − the optimum) / |the optimum|, of the worst part if there are
        several. If the optimum is 0, a note says what divides it. It is infinite for an answer with
        no objective.
    dual_gap
        The same for its α, or None if it has none.
    tol_needed
        A tolerance at which it passes, rounded up to two digits.
    findings
        The causes of a failure, as far as any is known, each with a `code`, a `message` and its
        `values`. A pass has none.
    notes
        Warnings, and whatever was assumed, supplied or ignored in reading the answer. A pass warns
        if w = 0 would pass too.
    judged
        The quantities that the verdict covers, such as "w", "b" and "predict".
    supplied
        Those of "b", "rho" and "epsilon" that the answer left out, so that they were not judged.
    ignored
        The answer's fields that were not read.
    details
        The other figures of the report, by name. They are `objective`, `optimum`, `gap_bounds`,
        `violation`, `w_distance`, `b`, `b_distance` (to its interval), `kkt` (the worst rows),
        `differing_rows` (in prediction), `boundary_rows` (on the optimum's boundary, and left out
        of `differing_rows`), and any `rho` or `epsilon`. A reduction adds `parts`, and the others
        are then those of its worst part. A regression has `prediction_distance` for
        `differing_rows`. Under an l1 penalty the optimum need not be unique, so the distances of w
        and b are None. If only bounds on the optimum are proved, every figure that needs the
        optimum itself is None.
    """

    passed: bool
    summary: str
    tol: float
    gap: float = math.inf
    dual_gap: float | None = None
    tol_needed: float = math.inf
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    lines: tuple[tuple[str, str], ...] = ()
    """Internal: `details` as the report words them."""
    judged: tuple[str, ...] = ()
    reason: str = ""
    """Internal: the part of `summary` that does not speak of `tol`."""
    kkt: str = ""
    """Internal: which KKT conditions a failing answer misses, and on which rows."""
    supplied: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.passed

    @property
    def diagnosis(self) -> list[str]:
        """The codes of `findings`."""
        return [finding.code for finding in self.findings]

    def require(self) -> None:
        """Raise `AssertionError` with the report, unless the answer passed."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.passed:
            raise AssertionError(f"{self.summary}\n{table(self.facts()[1:])}")

    def facts(self) -> list[tuple[str, str]]:
        prose = [
            ("Verdict", self.summary),
            *((finding.code, finding.message) for finding in self.findings),
            *(("Note", note) for note in self.notes),
        ]
        wrapped = [
            (name, textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)) for name, text in prose
        ]
        return [*wrapped, *self.lines]

    def record(self) -> dict[str, Any]:
        """Return what `qpsvm check --json` prints. JSON has no infinity, so that becomes null."""
        names = (
            "passed summary tol gap dual_gap tol_needed diagnosis notes judged supplied ignored "
            "details"
        )
        record = {name: getattr(self, name) for name in names.split()}
        record["findings"] = [finding._asdict() for finding in self.findings]
        return dict(finite(record))


def refusal(reason: str, finding: Finding, tol: float) -> Verdict:
    """Return the verdict on an answer that has no objective in this problem."""
    return Verdict(False, f"Failed. {reason}", tol, findings=(finding,), reason=reason)


def share(value: float) -> str:
    """Show a relative error: 8.8%, 0.016% or 8.1e-08."""
    if 1e-4 <= value < 100:
        digits = 2 if value < 0.1 else 3
        percent = float(f"{100 * value:.{digits}g}")
        return f"{percent:g}%"
    return f"{value:.2g}"


def rounded_up(value: float) -> float:
    """Return the least number of two significant digits that is strictly above `value`.

    So 0.123 and 0.12 both give 0.13. A negative value gives 0, and any other that is not between
    1e-300 and 1e300, such as 0 or infinity, is returned as it is.
    """
    if not 1e-300 < value < 1e300:
        return max(value, 0.0)
    return float(Context(prec=2).next_plus(Decimal(str(value))))
