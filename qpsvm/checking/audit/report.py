"""What an audit returns."""

from __future__ import annotations

import html
import textwrap
from dataclasses import dataclass, field
from typing import Any

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit.settings import LINE_WIDTH, MAX_TEST_LINES
from qpsvm.checking.audit.trials import RightAnswer
from qpsvm.checking.verdict import Verdict
from qpsvm.rendering.text import table


@dataclass(frozen=True, eq=False, repr=False)
class Failure:
    """One kind of failure, on the smallest problem found that shows it.

    Attributes
    ----------
    X, y, sample_weight
        The problem, as the solver was given it. Without `weights=True` the last is None, as y is
        for one class.
    verdict
        What `check` says of the answer. With no answer, its finding is "exception" or "timeout",
        or for a program "crash".
    optimum
        The right answer: an `Optimum`, a `Reduction`, or the `Witness` that there is none.
    error
        The exception that the solver raised, if any.
    found_on
        The case or family of each problem that failed in this way. The first was shrunk.
    needs
        What they all have that small, plain problems lack, such as "257 rows or more".
    shrunk
        False if the time ran out first.
    test
        The source of a pytest test that fails until the solver is mended.

    Notes
    -----
    The test calls the solver by its own name, or as `train` if it is no plain function. The printed
    report leaves out a test of more than 60 lines.
    """

    X: Any
    y: Any
    sample_weight: Array | None
    verdict: Verdict
    optimum: RightAnswer
    error: BaseException | None
    found_on: tuple[str, ...]
    needs: tuple[str, ...]
    shrunk: bool
    test: str

    def __repr__(self) -> str:
        n, d = self.X.shape
        count = len(self.found_on)
        names = ", ".join(dict.fromkeys(self.found_on))
        facts = [
            ("Problem", f"{n} × {d}, {'shrunk' if self.shrunk else 'not shrunk in full'}"),
            ("Found on", textwrap.fill(f"{count} of the problems: {names}", LINE_WIDTH - 12)),
        ]
        if self.needs and self.shrunk:
            facts.append(("Each has", ", and ".join(self.needs)))
        facts += self.verdict.facts()
        is_long = self.test.count("\n") > MAX_TEST_LINES
        test = "The test to paste is long. It is this failure's .test." if is_long else self.test
        return f"{table(facts)}\n\n{test}"


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The outcome of `qpsvm.audit`. It is true if it `passed`.

    Attributes
    ----------
    failures
        One `Failure` for each kind.
    problems, judged, skipped
        How many problems there are, on how many the solver was judged, and how many `skip` named.
    unproved
        The name and the reason for each problem that qpsvm itself could not decide.
    timed_out
        Whether the time limit ended the audit.
    quantities, supplied, ignored
        What was judged, such as "w" and "b"; what the answers left out, so that the best value
        stood in; and their fields that were not read. Each name has its number of problems.
    """

    failures: tuple[Failure, ...]
    problems: int
    judged: int
    skipped: int
    unproved: tuple[tuple[str, str], ...]
    timed_out: bool
    quantities: dict[str, int] = field(default_factory=dict)
    supplied: dict[str, int] = field(default_factory=dict)
    ignored: dict[str, int] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """Whether every problem that was not skipped was judged, and none failed."""
        return not self.failures and 0 < self.judged == self.problems - self.skipped

    def __bool__(self) -> bool:
        return self.passed

    def require(self) -> None:
        """Raise `AssertionError` with the report, unless the solver passed."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.passed:
            raise AssertionError(repr(self))

    @property
    def outcome(self) -> str:
        """One word: "Passed", "Failed" or "Incomplete"."""
        if self.passed:
            return "Passed"
        return "Failed" if self.failures else "Incomplete"

    def summary(self) -> str:
        """Return the lines of the report that come before the failures."""
        judged = f"The solver was judged on {self.judged} of {self.problems} problems"
        summary = f"{self.outcome}. {judged}"
        if self.skipped:
            summary += f", and {self.skipped} were skipped"
        facts = [("Audit", f"{summary}.")]
        if self.quantities:
            facts.append(("Judged", self._listed(self.quantities)))
        if self.supplied:
            names = self._listed(self.supplied)
            facts.append(("Not judged", f"{names}, which the answers leave out"))
        if self.ignored:
            facts.append(("Not read", self._listed(self.ignored)))
        if self.timed_out:
            facts.append(("Cut short", "The time ran out. Give a larger time limit, or skip some."))
        facts += [("Not proved", f"{name}: {reason}") for name, reason in self.unproved]
        return table(facts)

    def __repr__(self) -> str:
        failures = (
            f"Failure {place} of {len(self.failures)}\n{failure}"
            for place, failure in enumerate(self.failures, 1)
        )
        return "\n\n".join([self.summary(), *failures])

    def _listed(self, counts: dict[str, int]) -> str:
        """Name each, with its number of problems unless that is all of them."""
        return ", ".join(
            name if count == self.judged else f"{name} (on {count})"
            for name, count in counts.items()
        )

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(repr(self))}</pre>'
