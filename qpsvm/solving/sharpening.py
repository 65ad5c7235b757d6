"""From an optimum to one with smaller radii, for a prediction that hangs on them.

Each step is dearer than the one before, and an optimum that a step gives leads on to the next.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from qpsvm.arithmetic.balls import BALLS
from qpsvm.errors import TooLargeError
from qpsvm.problem.spaces import Space
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import Certificate
from qpsvm.proof.error_bound import with_error_bound
from qpsvm.results.optimum import Optimum
from qpsvm.search.cascade import search
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.solving import settings
from qpsvm.solving.limits import Clock
from qpsvm.solving.precision import long_numbers
from qpsvm.solving.tidying import point_of
from qpsvm.solving.true_optimum import true_optimum


@dataclass(frozen=True, eq=False)
class Sharpener:
    """Sharpens optima of one problem. A `cache` serves the search, and a `space` the proof."""

    clock: Clock = field(default_factory=Clock)
    cache: KernelCache | None = None
    space: Space | None = None

    def __call__(self, best: Optimum, first_step: int = 0) -> Optimum | None:
        """Return the optimum of the first step that makes the radius of w smaller, if one does."""
        steps: list[Callable[[Optimum], Certificate | None]] = [
            self._by_error_bound,
            self._to_last_digit,
            self._to_true_optimum,
        ]
        for place in range(first_step, len(steps)):
            certificate = steps[place](best)
            if certificate is None:
                continue
            is_exact = certificate.is_exact and not certificate.problem.irrational
            if is_exact or certificate.w_radius < best.evidence.w_radius:
                go_on = partial(self, first_step=place + 1)
                return Optimum.of(certificate, best.search, exact=is_exact, sharpen=go_on)
        return None

    def _by_error_bound(self, best: Optimum) -> Certificate | None:
        problem, point = best.evidence.solved()
        return with_error_bound(problem, point, self.clock, self.space)

    def _to_last_digit(self, best: Optimum) -> Certificate | None:
        """Search on as far as floats can, unless the gap is due to the proof's own rounding."""
        problem, point = best.evidence.solved()
        # `objective` is the dual's value, so only rounding puts `lower` below it.
        rounding = best.objective - best.lower
        if best.upper - best.lower < settings.GAP_OF_ROUNDING * rounding:
            return None
        point = point_of(problem, search(problem, self.clock, point, self.cache, to_within=0.0))
        certificate = with_error_bound(problem, point, self.clock, self.space)
        return certificate or certify(problem, point, BALLS, self.clock, self.space)

    def _to_true_optimum(self, best: Optimum) -> Certificate | None:
        """Solve in fractions, or in long floats if there are none, unless that would be slow."""
        problem, point = best.evidence.solved()
        most = settings.MAX_LONG_NUMBERS if problem.is_linear else settings.MAX_LONG_KERNEL_VALUES
        if long_numbers(problem, point, with_kernel=True) <= most:
            with contextlib.suppress(TooLargeError):
                return true_optimum(problem, point, self.clock)
        return None
