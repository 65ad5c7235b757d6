"""Finish and prove, in ever longer arithmetics, until the proof is good enough."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from qpsvm.arithmetic.balls import BALLS, LONG_BALLS
from qpsvm.arithmetic.base import Proving
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.arithmetic.schedule import MOST_BITS, Stage, stages
from qpsvm.arithmetic.threads import one_blas_thread
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError, TooLargeError
from qpsvm.problem.point import Point, nonzero_rows
from qpsvm.problem.problem import Problem
from qpsvm.proof.certificate import W_ERROR, Certificate
from qpsvm.proof.prover import Prover
from qpsvm.proof.radii import sharpened
from qpsvm.proof.separation import refute, refute_by_pairs
from qpsvm.rendering.text import counted
from qpsvm.search.cascade import search, written_out
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.solving import lasso, logistic, settings
from qpsvm.solving.active_set.finish import Finished, finish
from qpsvm.solving.clearance import clear_of_margins, is_lost_in_rounding
from qpsvm.solving.exact_optima import central_optimum, flat_optimum, seems_flat
from qpsvm.solving.feasibility import onto_hard_constraints
from qpsvm.solving.limits import MOST_PRECISE_ENTRIES, OUT_OF_MEMORY, Clock
from qpsvm.solving.linear_program import contradicting_groups
from qpsvm.solving.sensitivity import unbalancing_step
from qpsvm.solving.tidying import point_of

_MOST_EXACT_GRAM_ROWS = math.isqrt(MOST_PRECISE_ENTRIES // 8)
"""The largest Gram matrix that is tested in rationals for being exactly semidefinite."""
_OUT_OF_TIME = "The time limit was reached before the optimum was proved."
_SLOW = (
    "qpsvm is proving this problem in long numbers, which can take hours. "
    "Stop it with Ctrl-C, or give it a time limit."
)
_ALMOST_ZERO = (
    "Floats cannot tell this optimum from 0. Unless the columns are just badly scaled, ν is too "
    "small for classes that overlap, or one class surrounds the origin, and the model is of no use."
)
_EXACT = Stage(RATIONALS, RATIONALS)


def proved(problem: Problem, *, exact: bool = False) -> Certificate:
    """Solve any problem from nothing. Raises `InfeasibleError` or `NotCertifiedError`."""
    return Refinement(problem, Clock(), exact=exact).run(Point.origin(problem))


class Refinement:
    """Finishes and proves one problem at each stage of precision, until its bounds are tight.

    The constructor raises the errors that need no search. `steps` records what was done.
    """

    def __init__(
        self, problem: Problem, clock: Clock, *, exact: bool, cache: KernelCache | None = None
    ) -> None:
        self.cache = cache
        self.prover = Prover(problem)
        self.clock = clock
        self.exact = exact
        self.steps: list[str] = []
        self._has_seemed_flat = False
        if exact and problem.irrational:
            raise InputError(
                f"{problem.irrational} has no rational optimum, so there are no exact fractions. "
                "Leave out exact: the bounds lower and upper still enclose the optimum rigorously."
            )
        if exact and not self.prover.take_gram_as_exact(_MOST_EXACT_GRAM_ROWS):
            raise InputError(
                "Exact fractions need a Gram matrix that is exactly semidefinite, and rounding "
                "has left this one short of that. Give its entries as fractions, name the kernel "
                "instead, or leave out exact."
            )
        if problem.irrational and problem.has_hard:
            refute_by_pairs(problem)

    @property
    def problem(self) -> Problem:
        return self.prover.problem

    def run(self, start: Point, *, is_converged: bool = False) -> Certificate:
        """Return a tight certificate. Raises `InfeasibleError` or `NotCertifiedError`.

        A start that `is_converged` goes to the proof as it is, and is finished only if that fails.
        A limit that is met while a tight certificate is being sharpened does not lose it.
        """
        tight = None
        reason = None
        try:
            with one_blas_thread():
                for certificate, stage in self._attempts(start, is_converged and not self.exact):
                    if certificate.is_tight and self.exact:
                        return self._in_fractions(certificate, stage)
                    if certificate.is_tight:
                        tight = certificate
                    elif seems_flat(certificate):
                        # An optimum of 0 has no tight rounded bounds, so try w = 0 exactly.
                        self.clock()
                        self._has_seemed_flat = True
                        flat = flat_optimum(self.prover, certificate, self.clock)
                        if flat is not None:
                            self.steps += ["active-set finish in rationals", "proof in rationals"]
                            return flat
                    if tight and not self._should_sharpen(tight, stage):
                        break
                    self.clock()
        except OutOfTimeError:
            reason = _OUT_OF_TIME
        except MemoryError:
            reason = OUT_OF_MEMORY
        except TooLargeError as error:
            reason = str(error)
        except NotCertifiedError as error:
            reason = error.reason
        if self.clock.has_declined_a_step:  # then whatever went wrong later is due to that
            reason = _OUT_OF_TIME
        if tight is None:
            raise self.prover.failure(self._with_cause(reason or self._out_of_precision()))
        return tight

    def _with_cause(self, message: str) -> str:
        """Add the likely cause, if a ρ takes the place of every h and the optimum may be 0."""
        problem = self.problem
        has_rho = problem.intercepts.has_price and not problem.h.floats.any()
        is_almost_zero = has_rho and self._has_seemed_flat and self.prover.allows_zero
        return f"{message} {_ALMOST_ZERO}" if is_almost_zero else message

    def _attempts(self, point: Point, is_converged: bool) -> Iterator[tuple[Certificate, Stage]]:
        """Yield ever better certificates. Each attempt starts from the last one's point.

        A stage finishes the point and then proves it. The point is first proved as it is if it
        `is_converged`, or if time is up, so that there are bounds to report.
        """
        for stage in self._stages():
            if stage.proof is not BALLS:
                self._refuse_large(point, stage.proof)
            is_out_of_time = self.clock.remaining() < 0
            prove_before_finish = is_out_of_time or (is_converged and stage.search is FLOATS)
            if prove_before_finish:
                certificate = self._prove(point, stage.proof)
                yield certificate, stage
                if stage.proof is BALLS:
                    cleared = clear_of_margins(certificate, self.clock, self.cache)
                    if cleared is not None:
                        yield self._prove(cleared, BALLS), stage
                    if certificate.is_tight or is_lost_in_rounding(certificate):
                        continue  # no finish would help, so keep this point for a sharper proof
            is_converged = False
            with self._explaining_delay(stage):
                certificate = self._prove(self._finish(point, stage), stage.proof)
            yield certificate, stage
            point = certificate.point

    def _explaining_delay(self, stage: Stage) -> AbstractContextManager[None]:
        """Return a context in which a stage in long numbers says why it is slow, if it is."""
        if not stage.search.costly:
            return nullcontext()
        return self.clock.warning_after(settings.SECONDS_BEFORE_WARNING, self._with_cause(_SLOW))

    def _stages(self) -> Iterator[Stage]:
        """Yield the stages of precision that can serve this problem, the cheapest first."""
        for stage in stages(rational=not self.problem.irrational):
            if stage.search is not FLOATS:
                if self.problem.loss.is_logistic and not logistic.is_affordable(self.problem):
                    return
                self._need_exact_gram(f"pin the optimum down to {self.problem.loss.widest_gap:g}")
            yield stage

    def _finish(self, start: Point, stage: Stage) -> Point:
        """Return the optimum as far as the stage can tell, unless a witness shows there is none."""
        problem = self.problem
        if problem.loss.is_logistic:
            self.steps.append(f"Newton finish in {stage.search.name}")
            if stage.search is FLOATS:
                return point_of(problem, search(problem, self.clock, start, to_within=0.0))
            return logistic.finish_logistic(problem, start, stage.search, self.clock)
        if problem.penalty.is_strongly_convex:
            finished = self._pivot(start, stage)
        else:
            if stage.proof is BALLS:
                start = lasso.first_answer(problem, start, self.clock)
            finished = lasso.finish_lasso(problem, start, stage.search, self.clock)
        pivots = counted(finished.pivots, "step")
        self.steps.append(f"active-set finish in {stage.search.name} ({pivots})")

        if finished.ray is not None and problem.has_hard and not problem.irrational:
            self._need_exact_gram("tell whether the data is separable")
            self._refute(finished.ray)
            # The finish in floats takes a column that nearly depends on others to do so exactly.
            has_linear_program = problem.is_linear and problem.layout.outputs == 1
            if stage.proof is BALLS and problem.is_liftable and has_linear_program:
                groups = contradicting_groups(problem, self.clock)
                if groups is not None:
                    self._refute(groups)
        return finished.point

    def _refute(self, groups: Array) -> None:
        """Raise `InfeasibleError` if these groups hold a witness."""
        if len(groups) > settings.MAX_ROWS_OF_QUICK_WITNESS and self.problem.gram is None:
            # In a process of its own, the long call can be stopped at the time limit.
            self.clock.run_apart(refute, self.problem, groups)
        else:
            refute(self.problem, groups)

    def _pivot(self, start: Point, stage: Stage) -> Finished:
        """Run the active-set finish, on explicit features where the kernel has few of them."""
        problem = self.problem
        # In a long arithmetic, each row that is needlessly between its bounds costs much time.
        to_vertex = self.exact or stage.proof is not BALLS
        in_features = written_out(problem) if stage.search is FLOATS else None
        if in_features is not None:
            finished = finish(in_features, start, FLOATS, self.clock, to_vertex=to_vertex)
            return replace(finished, point=finished.point.in_beta(problem))
        # With a kernel, starting from scores in extended floats refines the last stage's answer.
        sharper = None
        if stage.proof is LONG_BALLS and not problem.is_linear:
            sharper = stage.proof
        return finish(
            problem, start, stage.search, self.clock, to_vertex=to_vertex, sharper=sharper
        )

    def _prove(self, point: Point, arithmetic: Proving) -> Certificate:
        """Return the certificate of a point, with its intercepts bounded as well as is cheap."""
        self.clock.report(f"proof in {arithmetic.name}")
        grace = self.clock.with_grace()
        point = onto_hard_constraints(self.problem, point, grace)
        certificate = self.prover.certify(point, arithmetic, grace)
        has_one_free_intercept = len(self.problem.intercepts.families or ()) == 1
        may_sharpen = has_one_free_intercept and not self.exact and not arithmetic.costly
        if may_sharpen and certificate.is_tight and not certificate.is_b_sharp:
            certificate = sharpened(certificate, arithmetic, unbalancing_step(certificate))
        centre = central_optimum(certificate)
        if centre is not None:
            certificate = self.prover.certify(centre, RATIONALS, grace)
        self.steps.append(f"proof in {arithmetic.name}")
        return certificate

    def _in_fractions(self, certificate: Certificate, stage: Stage) -> Certificate:
        """Take a tight certificate to one whose duality gap is exactly 0."""
        if stage != _EXACT:
            self._refuse_large(certificate.point, RATIONALS)
            certificate = self._prove(self._finish(certificate.point, _EXACT), RATIONALS)
        if not certificate.is_exact:
            self.clock()
            raise NotCertifiedError("The finish in rationals did not close the duality gap.")
        return certificate

    def _should_sharpen(self, certificate: Certificate, stage: Stage) -> bool:
        """Whether w or b is loose enough to deserve another stage, though the bounds are tight.

        Tight bounds can hide a poor w, where a‖w‖² is a tiny share of the objective. A good w
        can hide a poor b, where the rows are far from the origin.
        """
        problem = self.problem
        # The proof pins w down well enough if ‖w‖ is at least this.
        needed_norm = certificate.w_radius / W_ERROR
        if needed_norm == math.inf:
            return False
        # Intercepts that cannot be chosen one at a time may have a whole interval of optima. Their
        # radius is then that interval's width, unless the proof is exact. An irrational problem has
        # no exact proof, so it gives up on b once a long arithmetic has been tried.
        cannot_sharpen_b = (
            stage.search.costly and problem.irrational and problem.intercepts.families is None
        )
        is_b_loose = not (certificate.is_b_sharp or cannot_sharpen_b)
        is_w_loose = needed_norm * needed_norm > certificate.squared_norm
        if is_w_loose:
            # If w is zero or nearly, it is enough that its error moves no score by much.
            is_w_loose = needed_norm * needed_norm * float(problem.squared_lengths.max()) > 1
        if not (is_b_loose or is_w_loose):
            return False
        numbers = long_numbers(problem, certificate.point, with_kernel=True)
        return numbers <= settings.MAX_NUMBERS_TO_SHARPEN

    def _out_of_precision(self) -> str:
        """Return the message for a problem that no stage could prove."""
        if self.problem.loss.is_logistic:
            return "Newton's method did not reach the optimum. Centre and scale the columns."
        if self.problem.irrational:
            return (
                f"Even {MOST_BITS} bits, the cap on precision, did not prove the optimum. "
                "A larger gamma or a smaller C makes the problem better conditioned."
            )
        return "The answer lies beyond the range of floats. Rescale the data or C."

    def _need_exact_gram(self, purpose: str) -> None:
        """Take a user's Gram matrix as exact from now on, or raise if it is not semidefinite.

        A matrix too large to test raises too. `purpose` completes the message.
        """
        if not self.prover.take_gram_as_exact(_MOST_EXACT_GRAM_ROWS):
            raise NotCertifiedError(
                f"The Gram matrix is semidefinite only to within {self.problem.delta:.1e}, which "
                f"is too rough to {purpose}. Name the kernel instead of rounding its values."
            )

    def _refuse_large(self, point: Point, proof: Proving) -> None:
        """Raise `TooLargeError` if a proof of this point would hold too many long numbers."""
        entries = long_numbers(self.problem, point, with_kernel=proof.costly)
        if entries > MOST_PRECISE_ENTRIES:
            cause = "Floats are too coarse here, and more precision needs"
            if self.exact:
                cause = "Exact fractions need"
            raise TooLargeError(
                f"{cause} {entries:,} long numbers, and the limit is {MOST_PRECISE_ENTRIES:,}. "
                "Use fewer rows, or centre and scale the columns so that floats suffice."
            )


def long_numbers(problem: Problem, point: Point, *, with_kernel: bool) -> int:
    """Count the numbers that a longer arithmetic would have to hold.

    They are X and the weights, and `with_kernel` also the kernel's column for each support vector.
    """
    count = problem.X.floats.size + point.weights.floats.size
    if with_kernel and not problem.is_linear:
        count += problem.layout.size * len(nonzero_rows(point.alpha))
    return int(count)
