"""Exact dense linear systems, by Dixon's p-adic lifting (1982).

The matrix is inverted once modulo a prime p. Each step then gives one more digit of the solution
in base p, for two products with a vector, until the digits determine the fractions. FLINT has the
same method, but as one call that can take minutes and that neither a clock nor Ctrl-C can stop.
"""

from __future__ import annotations

from flint import fmpz, fmpz_mat, nmod_mat

from qpsvm.arithmetic.threads import cached_property
from qpsvm.errors import TooLargeError
from qpsvm.programs import settings
from qpsvm.solving.limits import Clock

PRIME = 1_846_213_570_924_118_447
"""It fits a machine word, and has no pattern that could make it divide a determinant."""


def refuse_large_system(equations: int) -> None:
    if equations > settings.MAX_COUPLED_EQUATIONS:
        raise TooLargeError(
            f"The answer rests on {equations:,} equations that are all coupled, and qpsvm solves "
            f"at most {settings.MAX_COUPLED_EQUATIONS:,} in fractions. Use a smaller problem."
        )


def independent_columns(matrix: fmpz_mat, clock: Clock) -> list[int]:
    """Return the first columns that are a basis modulo the prime, and so are independent."""
    clock.require_time(
        settings.SECONDS_PER_MODULAR_UPDATE * matrix.nrows() * matrix.ncols() ** 2 / 3
    )
    echelon, rank = nmod_mat(matrix, PRIME).rref()
    columns: list[int] = []
    for j in range(matrix.ncols()):
        if len(columns) < rank and int(echelon[len(columns), j]):
            columns.append(j)
    return columns


class DenseSystem:
    """A square, nonsingular matrix of integers, to be solved with one right side after another."""

    def __init__(self, matrix: fmpz_mat, clock: Clock) -> None:
        self.matrix = matrix
        self._clock = clock

    @cached_property
    def _inverse(self) -> nmod_mat:
        self._clock.require_time(settings.SECONDS_PER_MODULAR_UPDATE * self.matrix.nrows() ** 3)
        return nmod_mat(self.matrix, PRIME).inv()

    def solve(self, sides: list[fmpz]) -> tuple[list[fmpz], fmpz]:
        """Return the numerators of the solution, and their common denominator."""
        if not any(sides):
            return sides, fmpz(1)
        n = len(sides)
        # Throughout, matrix · solution + modulus · residual = sides.
        solution = fmpz_mat(n, 1)
        modulus = fmpz(1)
        residual = fmpz_mat(n, 1, sides)
        while True:
            digits = max(
                4, int(settings.LIFTING_GROWTH * modulus.bit_length() / PRIME.bit_length())
            )
            more, residual = self._lift(residual, digits)
            solution += more * modulus
            modulus *= fmpz(PRIME) ** digits
            if found := _fractions(solution.entries(), modulus, self._clock):
                numerators, denominator = found
                product = self.matrix * fmpz_mat(n, 1, numerators)
                if product == fmpz_mat(n, 1, sides) * denominator:
                    return numerators, denominator
            if n >= settings.MIN_EQUATIONS_FOR_PROGRESS:
                self._clock.report(f"solving {n:,} equations, at {modulus.bit_length():,} bits")

    def _lift(self, residual: fmpz_mat, digits: int) -> tuple[fmpz_mat, fmpz_mat]:
        """Return so many more digits of the solution, and the residual after them."""
        n = residual.nrows()
        total = fmpz_mat(n, 1)
        place_value = fmpz(1)
        for _ in range(digits):
            self._clock()
            remainders = self._inverse * nmod_mat(residual, PRIME)
            digit = fmpz_mat(n, 1, list(map(int, remainders.entries())))
            residual = (residual - self.matrix * digit) / PRIME
            total += digit * place_value
            place_value *= PRIME
        return total, residual


def _fractions(residues: list[fmpz], modulus: fmpz, clock: Clock) -> tuple[list[fmpz], fmpz] | None:
    """Return short numerators and a denominator that have these residues, if there are any."""
    limit = (modulus // 2).isqrt()  # at most one fraction with a residue has both parts this small
    denominator = fmpz(1)
    for residue in residues:
        clock()
        denominator *= _denominator(residue * denominator, modulus, limit)
        if denominator > limit:
            return None
    half = modulus // 2
    return [(residue * denominator + half) % modulus - half for residue in residues], denominator


def _denominator(residue: fmpz, modulus: fmpz, limit: fmpz) -> fmpz:
    """Return a small d for which d · residue is within `limit` of a multiple of the modulus.

    This is Euclid's algorithm, stopped half way (Wang, 1981).
    """
    previous = modulus
    remainder = residue % modulus
    previous_factor = fmpz(0)
    factor = fmpz(1)
    while remainder > limit:
        quotient, rest = divmod(previous, remainder)
        next_factor = previous_factor - quotient * factor
        previous = remainder
        remainder = rest
        previous_factor = factor
        factor = next_factor
    return abs(factor)
