"""`verify`: hand a key and its data to the lone checker, and tie the answer to that data.

The lone checker, `standalone`, judges the bounds and witnesses, `quantities` the other claims, and
`radii` how much they pin down. `enclosures` lets them try floats first. That leaves to this module
one fact about the data: that a user's Gram matrix is within δ of a semidefinite one. The solver's
problems are built only after the verdict, for the plots and checks that use the answer.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias, overload

import numpy as np
from flint import ctx
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.arithmetic.threads import flint_precision, one_blas_thread
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import find_class
from qpsvm.data.transformation import Transformation, transformation_of
from qpsvm.errors import InputError, InvalidKeyError
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.keys import standalone
from qpsvm.keys.data_file import require_fitted, table_for
from qpsvm.keys.enclosures import FloatProducts, distance_to_square
from qpsvm.keys.intervals import best_shifts
from qpsvm.keys.key import CertifiedPoint, Key, digest
from qpsvm.keys.loading import opened
from qpsvm.keys.programs import VerifiedProgram, verified_program
from qpsvm.keys.quantities import check_quantities
from qpsvm.keys.radii import MANY_OPTIMA, Proved, proved_by
from qpsvm.keys.standalone import Cells, InvalidError, Point, Problem, Progress, Record, require
from qpsvm.keys.verified import VerifiedOptimum, VerifiedReduction, VerifiedWitness
from qpsvm.problem.gram import factor, is_semidefinite
from qpsvm.problem.kernels import Linear, Precomputed
from qpsvm.results.optimum import Evidence, Optimum
from qpsvm.results.witness import Witness

Answer: TypeAlias = VerifiedOptimum | VerifiedReduction | VerifiedWitness

_RADIUS_BITS = 256
"""The least precision in which the radii are bounded, in bits."""
FLOATS_FROM = 1000
"""With fewer entries than this in X and its kernel matrix, rationals are as quick as floats."""


@overload
def verify(key: str | os.PathLike[str]) -> VerifiedProgram: ...
@overload
def verify(
    key: Key | str | os.PathLike[str], X: Any, y: Any = None, *, sample_weight: Any = None
) -> Answer: ...
def verify(
    key: Key | str | os.PathLike[str], X: Any = None, y: Any = None, *, sample_weight: Any = None
) -> Answer | VerifiedProgram:
    """Check a key, or the key in a file, against its data, and return its answer.

    Raises `InvalidKeyError`, naming the condition, if a claim is false. The answer's `unproved`
    names what the key does not pin down, such as w or b. For "one-class", y is None.

    `X` may be the path of the data file, which is then read as `qpsvm verify` reads it. If the key
    encodes or scales the columns, `X` is the rows before that, or what `qpsvm.read` made of them.

    A key of `prove` holds its own problem, and takes no data. Its answer is like the `Proof`, but
    knows variables and constraints by their names, and has no `check`.

    Notes
    -----
    Row weights are part of the problem, so give those of the key as `sample_weight`.

    A key's transformation is fitted again, and the stored values must be the new ones. A mean and a
    deviation may differ by 1e-9 of the deviation, apart from the rounding of the mean. The stored
    values are then applied, so that every processor gets the same floats.

    Release 0.1.0 read a few files differently: it took single quotes for a part of a cell,
    `#DIV/0!` for a class, and ARFF for CSV, and it paired `yval` with `X`. If a key of version 1
    fits its file only when it is read in that way, the command does so and says so. Here, give the
    file's path for that.

    Nothing is solved, and the checks use none of the solver's proof. They are these.

    - The data's shape, classes and digest match, after any transformation.
    - The certificate's α is exactly feasible, and its dual objective is at least `lower`.
    - `scale` times the certificate's w, b and any ρ or ε is feasible, with an objective of at most
      `upper`. `scale` is within 1e-8 of 1.
    - `objective` lies between the bounds, which are at most 1e-9 apart (logistic: 1e-6).
    - `w`, `b`, `rho` and `epsilon` are the floats nearest to the certificate's, where an ε below 0
      counts as 0. Free multiclass biases sum to 0.
    - The square of `w_radius`, times the coefficient of ‖w‖², is at least the certificate's duality
      gap. It is null only under an l1 penalty.
    - `alpha`, `beta`, `multipliers`, `slack` and `margin` follow from the certificate, to 1e-8.
    - Each interval is the set of best b, ρ or ε for the certificate's w, to 1e-8, and the reported
      value is its middle or its only finite end. Without fractions, free multiclass biases and a ν
      form with a constraint on b are only bounded by `b_radius`.
    - `support` has the rows with α > 0, and `vectors` has the data's own rows.
    - Some semidefinite matrix lies within `delta` of a user's Gram matrix.
    - With `exact`, the duality gap is zero, and each fraction equals the certificate's.
    - A `witness` weighs only hard margins and side constraints, gives no inequality a negative
      weight, and adds up to say exactly that 0 is at least a positive number.

    Nothing is `unproved` if three things hold. The certificate's w and its margin are within 0.1%
    of the optimal ones. Each of b, ρ and ε, and each end of its interval, is within 0.1% of a
    margin's size, which for b is increased by |b|. Each constraint with a multiplier is within 0.1%
    of binding. α, β and the multipliers need not be unique, so a key proves only that they are
    feasible and attain `lower`. Without fractions, a key cannot tell a w of 0 from a tiny one.
    """
    stored = key if isinstance(key, Key) else opened(key)
    require_data_for(stored, is_given=X is not None)
    if not isinstance(stored, Key):
        return verified_program(stored)
    key = stored
    if isinstance(X, str | os.PathLike) and y is None:
        table = table_for(key, X, {})
        data = key.formulation.dataset(table.X, table.y, sample_weight)
        data = replace(data, columns=table.dataset().columns)
    else:
        data = key.formulation.dataset(_features(key, X), y, sample_weight)
    answer = verified(key, data)

    stated_weights = 1 if key.sample_weight is None else key.sample_weight.rationals()
    given_weights = 1 if data.weights is None else data.weights.rationals()
    if not np.all(stated_weights == given_weights):
        raise _invalid("it was made for other row weights; give them as sample_weight")
    return answer


def require_data_for(key: Key | Record, is_given: bool) -> None:
    """Refuse the key of an SVM without its data, and that of a program with any."""
    if isinstance(key, Key) and not is_given:
        raise InputError("This is the key of an SVM. Give the data that it was made for, after it.")
    if not isinstance(key, Key) and is_given:
        raise InputError("This is the key of a quadratic program, which it holds. Give no data.")


def _features(key: Key, X: Any) -> Any:
    """Apply the key's transformation to a user's rows, unless `qpsvm.read` has done so."""
    stored = key.transformation
    if stored is None:
        return X
    already_applied = transformation_of(X)
    if already_applied is not None:
        require_fitted(stored, already_applied)
        return X
    raw = stored.raw(X)
    if stored.unseen(raw):
        raise _invalid("it was made for other data, since it lacks a value of a nominal column")
    require_fitted(stored, Transformation.fitted(raw, stored.columns, stored.scale))
    return stored.applied(raw)


def verified(key: Key, data: Dataset, progress: Progress = lambda done: None) -> Answer:
    """Return the key's answer, tied to its data as if it had just been solved.

    The row weights are the key's own, so the caller must compare them or show them.
    """
    proofs = _run_checker(key, data, progress)
    classes = key.labels if len(key.labels) else data.classes
    try:
        parts = problems(replace(data, classes=classes, weights=key.sample_weight), key.formulation)
    except InputError as error:
        raise _invalid(f"it does not fit this data. {error}".rstrip(".")) from None
    if isinstance(key.answer, Witness):
        problem = next(part for part in parts if part.binary_classes == key.answer.classes)
        return VerifiedWitness(**{**vars(key.answer), "problem": problem})

    optima = list(map(_verified_optimum, parts, key.optima, key.points, proofs))
    if isinstance(key.answer, Optimum):
        return optima[0]
    optima_by_part: dict[Any, Optimum] = dict(zip(key.answer.parts, optima, strict=True))
    unproved = {
        f"parts[{k}].{name}": known
        for k, proved in enumerate(proofs)
        for name, known in proved.unproved.items()
    }
    return VerifiedReduction(key.formulation, key.answer.classes, optima_by_part, unproved=unproved)


def _invalid(failure: object) -> InvalidKeyError:
    return InvalidKeyError(f"The key is invalid: {failure}.")


def _run_checker(key: Key, data: Dataset, progress: Progress) -> list[Proved]:
    """Return what is proved of each of the key's optima, or raise one of qpsvm's errors."""
    y = data.codes if data.targets is None else _cells(data.targets)
    plain = standalone.Data(_SparseRows(data.X), data.X.shape[1], y.tolist(), digest(data))
    try:
        _check_names(key, data)
        with flint_precision(), one_blas_thread():
            quick = _quick_products(key, plain, data.X)
            proofs = standalone.check(key.record, plain, progress, _check_other_claims, quick)
            if isinstance(key.formulation.kernel, Precomputed):
                _check_gram(key, data.X.dense(), list(standalone.problems(key.record, plain)))
    except InvalidError as error:
        raise _invalid(error) from None
    except OverflowError:
        raise _invalid("its certificate lies beyond the range of floats") from None
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise InputError(f"Cannot read the key: {error}.") from None
    return proofs


def _quick_products(key: Key, plain: standalone.Data, X: Numbers) -> FloatProducts | None:
    """Return the products in floats, unless rationals are needed or are as quick."""
    if not key.optima or any(best.exact is not None for best in key.optima):
        return None
    n, width = X.shape
    entries = n * width
    if not isinstance(key.formulation.kernel, Linear):
        entries += n * n
    return FloatProducts(plain, X.floats) if entries >= FLOATS_FROM else None


def _check_other_claims(problem: Problem, point: Point, claims: Record) -> Proved:
    """Check the claims beside the bounds, and return how much the key pins down.

    If the products in floats leave something unproved, `FloatingPointError` makes the lone checker
    start again with its own, narrower ones.
    """
    best = best_shifts(problem, point)
    check_quantities(problem, point, best, claims)
    with flint_precision(max(ctx.prec, _RADIUS_BITS)):
        proved = proved_by(problem, point, best, claims)
    may_improve = any(reason != MANY_OPTIMA for reason in proved.unproved.values())
    if may_improve and isinstance(problem.products, FloatProducts):
        raise FloatingPointError("a longer arithmetic may pin down more")
    return proved


def _cells(numbers: Numbers) -> Any:
    """Return an array as the lone checker takes it: in floats, unless they miss some number."""
    return numbers.floats if numbers.exact is None else numbers.exact


class _SparseRows(Sequence[Cells]):
    """Each row's entries that are not 0, by column. A row is made only when it is asked for."""

    def __init__(self, X: Numbers) -> None:
        self.X = _cells(X)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def __getitem__(self, i: Any) -> Any:
        X = self.X
        if sparse.issparse(X):
            span = slice(X.indptr[i], X.indptr[i + 1])
            entries = sorted(zip(X.indices[span].tolist(), X.data[span].tolist(), strict=True))
        else:
            entries = list(enumerate(X[i].tolist()))
        return {j: value for j, value in entries if value}


def _check_names(key: Key, data: Dataset) -> None:
    """Check what the digest does not cover: the names of the classes and of the columns."""
    if key.formulation.task == "classes":
        try:
            places = [find_class(data.classes, label) for label in key.labels.tolist()]
        except InputError:
            places = []
        require(places == list(range(len(data.classes))), "it was made for other data, or classes")

    columns = list(data.columns or ())
    stated_columns = [str(name) for name in key.record["data"]["columns"] or ()]
    if sorted(columns) == sorted(stated_columns):  # columns may be renamed, but not reordered
        require(columns == stated_columns, "its column names are in another order")


def _check_gram(key: Key, gram: Numbers, parts: list[Problem]) -> None:
    """Require a semidefinite matrix within δ of the user's. Otherwise the bounds say nothing."""
    if isinstance(key.answer, Witness):
        parts = [part for part in parts if tuple(part.classes) == key.answer.classes]
        deltas = [0.0]
    else:
        deltas = [best.delta for best in key.optima]

    # One factor L of the whole matrix serves all parts. It is only a guess, which is then checked.
    rows: Array = np.unique(np.concatenate([part.rows for part in parts]))
    whole_factor = factor(gram.floats[np.ix_(rows, rows)]) if any(deltas) else np.zeros(0)
    for part, delta in zip(parts, deltas, strict=True):
        block = gram[np.ix_(part.rows, part.rows)]
        if delta == 0:
            require(is_semidefinite(block), "the Gram matrix is not exactly semidefinite")
        else:
            L = whole_factor[np.searchsorted(rows, part.rows)]
            is_near = _is_near_square(block, L, delta)
            require(is_near, "no semidefinite matrix is shown within delta")


def _is_near_square(gram: Numbers, L: Array, delta: float) -> bool:
    """Whether each entry of `gram` (n, n) is within `delta` of that of LLᵀ, for L (n, rank).

    LLᵀ is semidefinite whatever L is. Floats are tried first, and then rationals.
    """
    if distance_to_square(gram.floats, L) < delta:
        return True
    exact_factor = Numbers(L).rationals()
    square = RATIONALS.matmul(exact_factor, exact_factor.T)
    return bool(abs(gram.rationals() - square).max() <= rational(delta))


def _verified_optimum(
    problem: Posed, best: Optimum, certified: CertifiedPoint, proved: Proved
) -> VerifiedOptimum:
    """Give a loaded optimum its problem, and the radii that the checker has proved."""
    point = problem.point_of(
        certified.weights,
        certified.b,
        certified.alpha,
        certified.rho or certified.epsilon,
        certified.multipliers,
    )
    evidence = Evidence(
        classifier=best.evidence.classifier,
        problem=replace(problem, delta=best.delta),
        point=point,
        scale=float(certified.scale.floats),
        w_radius=proved.point_radius,
    )
    fields: dict[str, Any] = vars(best) | {
        "evidence": evidence,
        "w_radius": proved.w_radius,
        "b_radius": proved.b_radius,
    }
    return VerifiedOptimum(
        **fields, known=proved.known, unproved=proved.unproved, margin_bounds=proved.margin_bounds
    )
