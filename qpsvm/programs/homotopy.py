"""From any guess to an exact optimum or ray, by parametric principal pivoting.

With z = (x, y), the KKT conditions of a program are a linear complementarity problem in

    w = Mz + c,    M = ⎡ P  Aᵀ⎤,    c = ⎡q⎤.
                       ⎣−A  0 ⎦         ⎣b⎦

They ask for wᵢ = 0 where i is a variable or an equality. Where i is an inequality, they ask that
the multiplier zᵢ and the slack wᵢ are not negative, and that one of them is 0. So all that has to
be found is the *face*: the set of the i with wᵢ = 0. The rest is a linear system.

A guess with the right signs is the exact solution for some other c. The method moves that c to the
true one along a straight line. The solution then moves in a straight line too, towards the solution
of the face's equations, until a multiplier or a slack falls to 0 and the face changes. If the
guess has the right face, the first solve is the answer. Otherwise there is about one pivot for each
row that the guess has on the wrong side.

A face's equations are often dependent. Then only an independent set of them, the *basis*, is
solved. Each other zᵢ is *held* at its guessed value for as long as its own equation wᵢ = 0 stays
true. So a guess from the middle of a large set of optima need not be walked to a vertex.

This is Lemke's method (1965) with the guess's residual as the covering vector, in the form of
Cottle, Pang and Stone (The Linear Complementarity Problem, 1992, chapter 4). Since zᵀMz ≥ 0, the
path never turns back, and it ends at a solution or on a ray that proves that there is none. It
could circle only through a tie, and random digits at the end of the guess leave no ties.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpz

from qpsvm.arithmetic.numbers import in_integers, rational
from qpsvm.arithmetic.sparse_rows import Row, transposed
from qpsvm.programs import settings
from qpsvm.programs.elimination import Factors
from qpsvm.programs.first_answer import Guess
from qpsvm.proof.programs import Optimal, Program, Vector
from qpsvm.rendering.text import counted
from qpsvm.solving.limits import Clock


class Ray(NamedTuple):
    """A proof that there is no optimum: Px = 0, Ax ≤ 0, Aᵀy = 0 and qᵀx + bᵀy < 0."""

    x: Vector
    y: Vector


Path: TypeAlias = Iterator[Optimal | Ray | None]
"""It yields None after each pivot, and at last its end."""


class _Solution(NamedTuple):
    """A z and its w in integers, up to a positive factor."""

    z: list[fmpz]
    """Its last entry multiplies c. That is the denominator of a point, and 0 for a direction."""
    w: list[fmpz]


def first_to_end(paths: Iterable[Path]) -> Optimal | Ray | None:
    """Return the end of one of several paths, or None if there are no paths.

    How long a path is shows only on the way. So each gets a head start before the next one is
    asked for, and then they take turns.
    """
    started = []
    for path in paths:
        if end := next(filter(None, itertools.islice(path, settings.HEAD_START)), None):
            return end
        started.append(path)
    in_turns = itertools.chain.from_iterable(zip(*started, strict=False))
    return next(filter(None, in_turns), None)


def path_from(guess: Guess, program: Program, clock: Clock) -> Path:
    """Follow the path from a guess."""
    n = len(program.q)
    path = _Path(program, guess, clock)
    for pivots in itertools.count():
        clock.report(f"solving in fractions, after {counted(pivots, 'pivot')}")
        basis = path.basis()
        factors = path.factors(basis)
        target = path.solve(factors, basis, z={**path.held, path.size: fmpq(1)}, w={})
        blocking = path.advance(target)
        if blocking is None:
            *z, denominator = target.z
            values = tuple(fmpq(value, denominator) for value in z)
            yield Optimal(values[:n], values[n:])
            return

        # Of zᵢ and wᵢ, the one that was fixed takes over. `edge` is the effect of moving it alone.
        path.switch(blocking)
        if blocking in basis:
            edge = path.solve(factors, basis, z={}, w={blocking: fmpq(1)})
            is_singular = edge.z[blocking] == 0
        else:
            sign = 1 if target.w[blocking] < 0 else -1
            edge = path.solve(factors, basis, z={blocking: fmpq(sign)}, w={})
            is_singular = edge.w[blocking] == 0
        if is_singular:
            # Then the solution slides along the edge while c stays, until a second index switches.
            second = path.advance(edge)
            if second is None:
                values = tuple(map(fmpq, edge.z[:-1]))
                yield Ray(values[:n], values[n:])
                return
            path.switch(second)
        yield None


class _Path:
    """The face, and the point that has been reached on it."""

    def __init__(self, program: Program, guess: Guess, clock: Clock) -> None:
        n = len(program.q)
        self.clock = clock
        self.size = n + len(program.b)
        self.rows = tuple(_kkt_rows(program, clock))
        """[M c], with each row multiplied by its denominator, which changes no sign of w."""

        inequalities = [i for i in range(n, self.size) if not program.is_equality[i - n]]
        self.face = set(range(self.size)) - {i for i in inequalities if not guess.is_active[i - n]}
        # M is symmetric but for its rows' signs, so independent columns have independent rows.
        dependent = self.face - self.factors(self.face).independent_columns()
        z = [*guess.x, *guess.y]
        # In a small program the walk to a vertex is cheap, and gives the shortest fractions.
        is_small = len(dependent) * self.size**2 <= settings.MAX_WORK_FOR_VERTEX
        self.held = {i: rational(0 if is_small else z[i]) for i in sorted(dependent)}

        generator = random.Random(0)  # for the last digits, which change a value by under 0.1%
        room = []
        for i in inequalities:
            value = max(z[i] if i in self.face else guess.slacks[i - n], math.ulp(0))
            unit = 1 if i in self.face else self.rows[i].denominator
            room.append(rational(value) * unit * (1 + fmpq(generator.getrandbits(64), 2**74)))
        self.room = dict(zip(inequalities, in_integers(room)[0], strict=True))
        """For each inequality, its multiplier if it is on the face, and else its slack.

        The slacks are scaled as `rows` are. All values are integers, up to one positive factor.
        """

    def basis(self) -> set[int]:
        return self.face - self.held.keys()

    def factors(self, indices: set[int]) -> Factors:
        """Factor the submatrix of M with these rows and columns."""
        submatrix = {}
        for i in sorted(indices):
            entries = zip(self.rows[i].columns, self.rows[i].numerators, strict=True)
            submatrix[i] = {j: fmpq(value) for j, value in entries if j in indices}
        return Factors(submatrix, self.clock)

    def solve(
        self, factors: Factors, basis: set[int], z: Mapping[int, fmpq], w: Mapping[int, fmpq]
    ) -> _Solution:
        """Return the solution with this z off the basis and this w on it. Missing entries are 0."""
        fixed, denominator = in_integers([z.get(i, fmpq(0)) for i in range(self.size + 1)])
        sides = {
            i: w.get(i, fmpq(0)) * denominator - self.rows[i].numerator_of_product(fixed)
            for i in basis
        }
        solved, scale = factors.solve(sides)
        fractions = [solved.get(i, fmpq(value * scale)) for i, value in enumerate(fixed)]
        whole, extra = in_integers(fractions)
        products = []
        for i, row in enumerate(self.rows):
            self.clock()
            if i in basis:  # whose w is known, and whose product is the longest to work out
                products.append((w.get(i, fmpq(0)) * denominator * scale * extra).p)
            else:
                products.append(row.numerator_of_product(whole))
        return _Solution(whole, products)

    def advance(self, towards: _Solution) -> int | None:
        """Move towards a point, or along a direction, and return the index that stops the move.

        A held index stops it at once if the move would break its equation wᵢ = 0. Otherwise the
        first inequality whose `room` falls to 0 does. The result is None if nothing stops the move.
        """
        for i in self.held:
            if towards.w[i] != 0:
                return i
        ends = {i: towards.z[i] if i in self.face else towards.w[i] for i in self.room}
        falling = [i for i, end in ends.items() if end < 0]
        if not falling:
            return None
        first = falling[0]
        for i in falling:  # the ratio test, with the denominators multiplied out
            if self.room[i] * -ends[first] < self.room[first] * -ends[i]:
                first = i

        # This mixture of the two ends has no room at `first`. Only its direction matters.
        old_share = -ends[first]
        new_share = self.room[first]
        mixture = {i: self.room[i] * old_share + end * new_share for i, end in ends.items()}
        divisor = reduce(fmpz.gcd, mixture.values()) or 1
        self.room = {i: value // divisor for i, value in mixture.items()}
        return first

    def switch(self, i: int) -> None:
        """Let a held zᵢ move, or else put an inequality on the face or take it off."""
        if i in self.held:
            del self.held[i]
        else:
            self.face ^= {i}


def _kkt_rows(program: Program, clock: Clock) -> Iterator[Row]:
    """Yield the rows of [M c]."""
    n = len(program.q)
    last = n + len(program.b)
    columns_of_A = transposed(program.A, n, clock)
    for row, column, q in zip(program.P, columns_of_A, program.q, strict=True):
        clock()
        of_y = {n + i: value for i, value in column.entries().items()}
        yield Row.of({**row.entries(), **of_y, last: q})
    for row, b in zip(program.A, program.b, strict=True):
        clock()
        yield Row.of({**{j: -value for j, value in row.entries().items()}, last: b})
