"""Check the bounds or the witness of a qpsvm key: `python standalone.py KEY.json DATA.csv`.

This file needs only Python and python-flint. The CSV has one header line, numbers, and any label or
target last; `qpsvm verify KEY.json DATA --plain-csv DATA.csv` writes it from any other file. The
exit status is 0 if the bounds or the witness are proved, 1 if not, and 2 if a file cannot be read.

A key of `qpsvm.prove` holds its own problem, and needs no data: `python standalone.py KEY.json`.

The mathematics
---------------
Every formulation is one problem in the weights w and the intercepts v, which are b and then any ρ
or ε. Its constraints read z_r·w + e_r·v >= h_r − ξ_g. They come in groups g that share a slack ξ_g,
which costs c_g · loss(ξ_g). A hard group has no slack. The formulation and the data fix the numbers
a, q, c, z, e and h. The soft margin ½‖w‖² + C Σ ξᵢ, for one, has a = ½, q = 0 and, for each row xᵢ
with the label yᵢ = ±1, a group of one constraint with c = C, z = yᵢxᵢ, e = yᵢ and h = 1.

With a multiplier α_r for each constraint, the primal and the dual objective are

    P(w, v) = a‖w‖² + q·v + Σ_g c_g · loss(max over r in g of h_r − z_r·w − e_r·v)
    D(α)    = h·α − ‖Σ α_r z_r‖²/(4a) − Σ_g c_g · loss*(Σ α_r / c_g),  α >= 0,  Σ α_r e_r = q

where loss* is the convex conjugate, and the sum inside it is over the r in g. The losses are

    name       loss(s)              loss*(p)                        allowed p
    hard       0, and s <= 0        0                               p >= 0
    hinge      max(s, 0)            0                               0 <= p <= 1
    squared    max(s, 0)²           p²/4                            p >= 0
    log        log(1 + exp(s))      p·log p + (1 − p)·log(1 − p)    0 <= p <= 1

By weak duality, D(α) <= the optimum <= P(w, v) at any feasible α and (w, v). A key states such a
pair, its *certificate*. If the problem is infeasible, the key states a *witness* instead: weights
with which the hard constraints add up to a contradiction.

A certificate or a witness is evaluated in rationals, or in Arb's intervals where a number is
irrational or uncertain. Nothing is solved and nothing is repaired.

With a kernel K(x, x') = φ(x)·φ(x'), the features φ(xᵢ) take the place of the rows xᵢ, and a key
states w by its coefficients β in w = Σ βᵢφ(xᵢ). For the linear kernel, φ(x) is x. `evaluate` shows
how P and D change if b is penalized or absent, or if the penalty is a‖w‖₁.

A key of "ovr" (one against the rest) or "ovo" (one against one) answers several problems, its
*parts*: one for each class, or for each pair of classes.

How to read this file
---------------------
1. Failures and numbers: small tools.
2. The formulations: the table of objectives. Compare your formulation's row with its source.
3. From a key to its problems: a, q and the groups of constraints.
4. Products with the data: w·xᵢ, Σ βᵢxᵢ and kernel values.
5. The checks: `check_optimum` and `check_witness`, which `check` calls.
6. The data file, and its digest.
7. Keys of quadratic programs, which share only the tools with the rest.
8. The command.
"""

from __future__ import annotations

import csv
import hashlib
import json
import math
import shlex
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache, partial, reduce
from itertools import chain, combinations
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz, fmpz_mat

Real = Any
"""A rational (`fmpq`) or an interval (`arb`). An interval's comparison must hold at every point."""
Vector = dict[int, Real]
"""A sparse vector: each entry that is not 0, by its position."""
Cells = dict[int, float | fmpq]
"""A sparse row of the data. A float in it stands for its shortest decimal."""
Record = dict[str, Any]
"""An object of the key's JSON."""
Progress = Callable[[float], None]
"""A function that is told which share of the work is done, from 0 to 1."""

PROGRAM_FORMAT = "qpsvm-program"
"""The field "format" of a quadratic program's key."""

ZERO = fmpq(0)
ONE = fmpq(1)
HALF = fmpq(1, 2)

ROUNDING = fmpq(1, 10**8)
"""How far a key's floats may be from its certificate's numbers, as a share of their size."""
MAX_GAP = 1e-9
"""How far apart a key's two bounds may be, as a share of the optimum."""
MAX_LOGISTIC_GAP = 1e-6
"""How far apart they may be for logistic regression."""
MAX_DEGREE = 100
"""The highest degree of a polynomial kernel."""
MAX_EXPONENT = 10**4
"""The largest decimal exponent. Without a limit, a few characters could fill the memory."""
TILE = 200
"""Kernel values are made, used and dropped in squares with this many rows, to save memory."""
PRECISIONS = (128, 512, 2048, 8192)
"""The precisions of Arb's intervals, in bits. Each is tried in turn, until one decides."""


# ---- 1. Failures and numbers ---------------------------------------------------------------------


class InvalidError(Exception):
    """A claim of the key is false."""


class OtherDataError(InvalidError):
    """The rows are not those for which the key was made."""


class LayoutError(Exception):
    """The data file may well be the key's, but it is not the plain CSV that this program reads."""


def require(condition: object, failure: str) -> None:
    """Declare the key invalid, with the message `failure`, unless the condition holds."""
    if not condition:
        raise InvalidError(failure)


def require_at_most(small: Real, large: Real, failure: str) -> None:
    """Require small <= large. If two intervals overlap, `FloatingPointError` asks for more bits."""
    if small <= large:
        return
    if small > large:
        raise InvalidError(failure)
    raise FloatingPointError(failure)


def require_fields(record: Record, names: Sequence[str]) -> None:
    """Refuse an object that lacks one of these fields, or has any other."""
    missing_or_unknown = record.keys() ^ set(names)
    if missing_or_unknown:
        name = min(missing_or_unknown)
        raise ValueError(f"the field {name!r} is missing, or is one that no key has")


@lru_cache(1024, typed=True)
def number(value: str | float) -> fmpq:
    """Read a fraction or a decimal. A float stands for its shortest decimal."""
    if isinstance(value, float):
        return fmpq(*Decimal(str(value)).as_integer_ratio())
    text = str(value).strip().removeprefix("+")
    if "/" in text:
        numerator, denominator = text.split("/", 1)
        return fmpq(fmpz(numerator), fmpz(denominator))
    decimal = Decimal(text)
    if abs(decimal.adjusted()) > MAX_EXPONENT + len(text):
        raise ValueError(f"the number {text[:20]} is too large or too small")
    return fmpq(*decimal.as_integer_ratio())


def exactly(cell: float | fmpq) -> fmpq:
    """Return the rational for which a cell of the data stands."""
    return number(cell) if isinstance(cell, float) else cell


def nearest(value: fmpq) -> float:
    """Return the float nearest to the fraction p/q. Python rounds such a quotient correctly."""
    return int(value.p) / int(value.q)


def flattened(value: Any, *shape: int) -> list[Any]:
    """Return the entries of nested lists, row by row, and refuse any other shape."""
    entries = [value]
    for length in shape:
        for inner in entries:
            if not isinstance(inner, list) or len(inner) != length:
                raise ValueError(f"an array does not have the shape {shape}")
        entries = list(chain.from_iterable(entries))
    return entries


def numbers(value: Any, *shape: int) -> list[fmpq]:
    """Read a key's array of this shape as a flat list, row by row."""
    return [number(entry) for entry in flattened(value, *shape)]


def nonzeros(value: Any, *shape: int) -> Vector:
    """Read a key's array of this shape as a sparse vector, row by row."""
    vector = {}
    for position, text in enumerate(flattened(value, *shape)):
        if text == "0":  # most entries are, and need not be parsed
            continue
        entry = number(text)
        if entry:
            vector[position] = entry
    return vector


def larger(left: Real, right: Real) -> Real:
    """Return the maximum. Of two intervals that overlap, that is a third interval."""
    if left >= right:
        return left
    if right >= left:
        return right
    return arb(left).max(arb(right))


def dot(left: Vector, right: Vector) -> Real:
    """Return the inner product. The sum starts as an integer, since integers add up fastest."""
    total = sum((value * right[j] for j, value in left.items() if j in right), fmpz(0))
    return total + ZERO  # an integer becomes a rational


def positions_in(vectors: Sequence[Vector]) -> set[int]:
    """Return the positions at which any of the vectors has an entry."""
    return set[int]().union(*vectors)


# ---- 2. The formulations -------------------------------------------------------------------------


class Constraint(NamedTuple):
    """One constraint z·w + e·v >= h − ξ on a row x of the data."""

    column: int
    """The column of the key's α that holds its multiplier."""
    h: Real
    z: Vector
    """For each output k, the factor of wₖ·x. Only a joint multiclass problem has several."""
    e: Vector
    """The factor of each intercept, by its position in v."""


Groups = list[list[Constraint]]
"""The constraints of one row, with an inner list for each slack."""

# Each of the next functions returns the groups of one row. `y` is the row's target or the position
# of its class; of two classes, 0 is the negative one. `given` has the formulation's parameters as
# attributes, with m for the number of classes and n for the count by which a mean divides (see
# `weights_in_part`). f(x) is w·x + b, and ± is the row's sign.


def binary(y: int, given: Any) -> Groups:
    """±f(x) >= 1 − ξ"""
    sign = 2 * y - 1
    return [[Constraint(column=0, h=1, z={0: sign}, e={0: sign})]]


def logit(y: int, given: Any) -> Groups:
    """The loss log(1 + exp(s)) is taken of the shortfall s = 0 − (±f(x))."""
    sign = 2 * y - 1
    return [[Constraint(column=0, h=0, z={0: sign}, e={0: sign})]]


def nu_margin(y: int, given: Any) -> Groups:
    """±f(x) >= ρ − ξ, with v = (b, ρ)."""
    sign = 2 * y - 1
    return [[Constraint(column=0, h=0, z={0: sign}, e={0: sign, 1: -1})]]


def unlabelled(y: int, given: Any) -> Groups:
    """f(x) >= ρ − ξ, as if every row were positive."""
    return nu_margin(1, given)


def tube(y: fmpq, given: Any) -> Groups:
    """±(y − f(x)) <= ε + ξ. At most one side needs a slack, so each may have its own."""
    above = Constraint(column=0, h=y - given.epsilon, z={0: 1}, e={0: 1})
    below = Constraint(column=1, h=-y - given.epsilon, z={0: -1}, e={0: -1})
    return [[above], [below]]


def nu_tube(y: fmpq, given: Any) -> Groups:
    """The tube with v = (b, ε). ε >= 0 is left out: as ν <= 1, no ε < 0 is better than ε = 0."""
    above = Constraint(column=0, h=y, z={0: 1}, e={0: 1, 1: 1})
    below = Constraint(column=1, h=-y, z={0: -1}, e={0: -1, 1: 1})
    return [[above], [below]]


def worst_rival(y: int, given: Any) -> Groups:
    """f_y(x) − f_k(x) >= 1 − ξ for each other class k, with one slack for them all."""
    rivals = [k for k in range(given.m) if k != y]
    return [[Constraint(column=k, h=1, z={y: 1, k: -1}, e={y: 1, k: -1}) for k in rivals]]


def each_rival(y: int, given: Any) -> Groups:
    """f_y(x) − f_k(x) >= 1 − ξ_k for each other class k, with a slack for each."""
    (constraints,) = worst_rival(y, given)
    return [[constraint] for constraint in constraints]


class Form(NamedTuple):
    """One row of the table of formulations."""

    parameters: str
    """The names of its parameters, separated by spaces."""
    coefficients: Callable[[Any], tuple[fmpq, ...]]
    """Takes `given`, and returns (a, c), or with a ρ or ε (a, c, its q). c is for a weight of 1."""
    loss: str
    """One of "hard", "hinge", "squared" and "log"."""
    bias: str
    """One of "free", "none" and "penalized". The table has the default."""
    groups: Callable[..., Groups] = binary

    @property
    def is_joint(self) -> bool:
        """Whether all classes are trained in one problem, with a w and a b for each."""
        return self.groups in (worst_rival, each_rival)

    @property
    def is_regression(self) -> bool:
        return self.groups in (tube, nu_tube)

    @property
    def is_one_class(self) -> bool:
        return self.groups is unlabelled

    @property
    def variable(self) -> str | None:
        """The name of the intercept that follows b in v, if there is one."""
        if self.groups in (nu_margin, unlabelled):
            return "rho"
        return "epsilon" if self.groups is nu_tube else None


# Here g is short for `given`. So "li-soft" minimises lam·‖w‖² + (1/n) Σ hinge, with a free bias.
FORMS = {
    "li-hard": Form("", lambda g: (ONE, ONE), "hard", "free"),
    "li-soft": Form("lam", lambda g: (g.lam, 1 / g.n), "hinge", "free"),
    "stratos-hard": Form("", lambda g: (ONE, ONE), "hard", "none"),
    "stratos-soft": Form("C", lambda g: (ONE, g.C), "hinge", "none"),
    "stratos-hard-beta": Form("", lambda g: (ONE, ONE), "hard", "none"),
    "stratos-soft-beta": Form("C", lambda g: (ONE, g.C), "hinge", "none"),
    "stratos-one-vs-all": Form("C", lambda g: (ONE, g.C), "hinge", "none", worst_rival),
    "stratos-one-vs-one": Form("C", lambda g: (ONE, g.C), "hinge", "none", worst_rival),
    "stratos-one-vs-all-sum": Form("C", lambda g: (ONE, g.C), "hinge", "none", each_rival),
    "stratos-logistic": Form(
        "prior_variance", lambda g: (HALF / g.prior_variance, ONE), "log", "free", logit
    ),
    "hard": Form("", lambda g: (HALF, ONE), "hard", "free"),
    "soft": Form("C", lambda g: (HALF, g.C), "hinge", "free"),
    "squared-hinge": Form("C", lambda g: (HALF, g.C), "squared", "free"),
    "pegasos": Form("lam", lambda g: (g.lam / 2, 1 / g.n), "hinge", "none"),
    "crammer-singer": Form("C", lambda g: (HALF, g.C), "hinge", "none", worst_rival),
    "weston-watkins": Form("C", lambda g: (HALF, g.C), "hinge", "none", each_rival),
    "cs231n": Form("lam", lambda g: (g.lam, 1 / g.n), "hinge", "none", each_rival),
    "cs231n-half": Form("lam", lambda g: (g.lam / 2, 1 / g.n), "hinge", "none", each_rival),
    "logistic": Form("C", lambda g: (HALF, g.C), "log", "free", logit),
    "svr": Form("C epsilon", lambda g: (HALF, g.C), "hinge", "free", tube),
    "squared-svr": Form("C epsilon", lambda g: (HALF, g.C), "squared", "free", tube),
    "nu-svr": Form("C nu", lambda g: (HALF, g.C, g.C * g.nu * g.n), "hinge", "free", nu_tube),
    "nu-svc": Form("nu", lambda g: (HALF, 1 / g.n, -g.nu), "hinge", "free", nu_margin),
    "one-class": Form("nu", lambda g: (HALF, 1 / (g.nu * g.n), -ONE), "hinge", "none", unlabelled),
}
CHOICES = {
    "bias": ("free", "none", "penalized"),
    "multiclass": ("ovr", "ovo"),
    "penalty": ("l1",),
    "mean_over": ("rows",),
    "rest_weight": ("one",),
}
"""The options that are words, with the values that a key may give them."""
DEFAULTS = {"C": 1, "bias_scale": 1}
"""The parameters that a key may leave out."""
KERNELS = {
    "linear": (),
    "poly": ("degree", "coef0", "gamma"),  # (gamma·x·z + coef0)^degree
    "rbf": ("gamma",),  # exp(−gamma·‖x − z‖²)
    "precomputed": (),  # the data is the Gram matrix
}
"""Each kernel, with the names of its numbers."""


def slack(loss: str, shortfall: Real) -> Real:
    """Return the least ξ that makes up for a shortfall h − z·w − e·v, or the logistic loss."""
    if loss == "log":
        return arb(shortfall).exp().log1p()
    return larger(shortfall, ZERO)


def conjugate(loss: str, share: fmpq) -> Real:
    """Return loss* of the logistic loss or the squared hinge, at share = Σ α / c."""
    if loss == "log":  # the negative entropy, in which 0·log 0 is 0
        return sum((p * arb(p).log() for p in (share, 1 - share) if p), arb(0))
    return share**2 / 4


# ---- 3. From a key to its problems ---------------------------------------------------------------


class Data(NamedTuple):
    """The data against which a key is checked."""

    rows: Sequence[Cells]
    """Each has its columns in rising order."""
    width: int
    y: list[Any]
    """Each row's target, or its label's position among the key's labels."""
    digest: str


class Group(NamedTuple):
    """Constraints on one row that share a slack."""

    row: int
    cost: fmpq
    loss: str
    constraints: list[Constraint]


class Problem(NamedTuple):
    """One problem of the kind at the top of this file: the key's, or one part of ovr or ovo."""

    form: Form
    data: Data
    n: int
    """The number of rows of the data, including those that take no part."""
    kernel: Record
    classes: list[Any]
    """The labels of its classes, with None for "the rest"."""
    rows: list[int]
    """The rows that take part: those of its classes whose weight is not 0."""
    groups: list[Group]
    side_constraints: list[Record]
    """The user's own constraints (`subject_to`), as the key lists them."""
    side_rows: list[Vector]
    """Their coefficients of w. These count as further rows of the data, numbered n, n + 1, …"""
    a: fmpq
    m: int
    """The number of outputs, each with its w and b."""
    q: list[fmpq]
    """The price of each intercept: m zeros for the biases, and then that of any ρ or ε."""
    is_l1: bool
    """Whether the penalty is a‖w‖₁ and not a‖w‖²."""
    bias_scale: fmpq
    """A penalized b counts in the penalty as one more weight, b/bias_scale. Otherwise this is 0."""
    products: Products
    delta: fmpq = ZERO
    """A precomputed kernel's values are known only to within this distance."""

    @property
    def is_linear(self) -> bool:
        return bool(self.kernel["name"] == "linear")

    def row(self, i: int) -> Vector:
        """Return a row of the data or of the side constraints, in rationals."""
        if i >= self.n:
            return self.side_rows[i - self.n]
        return self.products.row(i)


def read_formulation(options: Record, version: int) -> tuple[Form, Record, Record]:
    """Return the row of the table, the kernel and the parameters, and refuse what is unknown."""
    form = FORMS[options["name"]]
    form = form._replace(bias=options.get("bias", form.bias))
    kernel = read_kernel(options.get("kernel", {"name": "linear"}))

    parameters = {}
    for name in ["bias_scale", *form.parameters.split()]:
        require_well_formed(name in options or name in DEFAULTS)
        value = number(options.get(name, DEFAULTS.get(name)))
        require_well_formed(value > 0 or (value == 0 and name == "epsilon"))
        parameters[name] = value
    require_well_formed(parameters.get("nu", 1) <= 1)

    for name in options.keys() - {"name", "kernel", "class_weight", "subject_to", *parameters}:
        require_well_formed(options[name] in CHOICES.get(name, ()))
    if "penalty" in options or "subject_to" in options:  # both need one explicit w
        require_well_formed("kernel" not in options and not form.is_joint)
    if "multiclass" in options:
        require_well_formed(form.groups in (binary, logit, nu_margin))
    if form.is_one_class:
        require_well_formed(form.bias == "none")

    if version == 1 and needs_version_2(form, options):
        raise ValueError("format version 1 cannot hold its formulation")
    return form, kernel, parameters


def read_kernel(stated: Record) -> Record:
    """Return a kernel's name and its numbers, which must be such that it is semidefinite."""
    names = KERNELS[stated["name"]]
    require_fields(stated, ["name", *names])
    kernel = {"name": stated["name"]}
    for name in names:
        kernel[name] = number(stated[name])
    require_well_formed(kernel.get("gamma", 0) >= 0)
    require_well_formed(kernel.get("coef0", 0) >= 0)
    require_well_formed(kernel.get("degree", 1) in range(1, MAX_DEGREE + 1))
    return kernel


def require_well_formed(condition: object) -> None:
    """Refuse the key as unreadable, which is not to call it invalid, unless the condition holds."""
    if not condition:
        raise ValueError("its formulation is malformed")


def needs_version_2(form: Form, options: Record) -> bool:
    """Whether version 1 of the key format has no place for this formulation."""
    return (
        form.is_regression
        or form.variable is not None
        or (form.is_joint and form.bias == "free")
        or "subject_to" in options
        or ("penalty" in options and form.loss != "log")
    )


def read_side_constraints(
    stated: list[Record], n: int, width: int
) -> tuple[list[Vector], list[Group]]:
    """Return the rows and the hard groups of `subject_to`, for data of n rows and `width` columns.

    Each entry of a constraint says that row·w + coefficient·b is at least h, or is equal to h. An
    equality becomes two opposite inequalities, whose α are in the columns 0 and 1.
    """
    rows: list[Vector] = []
    groups = []
    for constraint in stated:
        require_fields(constraint, ["shape", "relation", "w", "b", "h"])
        size = math.prod(constraint["shape"])
        signs = {">=": [1], "==": [1, -1]}[constraint["relation"]]
        coefficients = numbers(constraint["b"], size)
        right_sides = numbers(constraint["h"], size)
        for pairs, coefficient, h in zip(constraint["w"], coefficients, right_sides, strict=True):
            row = {j: number(value) for j, value in pairs if j in range(width)}
            failure = "a side constraint has a column twice, or one that X lacks"
            require(len(row) == len(pairs), failure)
            for column, sign in enumerate(signs):
                inequality = Constraint(column, h=sign * h, z={0: sign}, e={0: sign * coefficient})
                groups.append(Group(n + len(rows), ONE, "hard", [inequality]))
            rows.append(row)
    return rows, groups


def position_of(label: Any, labels: list[Any]) -> int | None:
    """Return a label's position, or None. Compare as it is, then as text, then as a number."""
    for read in (lambda same: same, str, number):
        try:
            return list(map(read, labels)).index(read(label))
        except (ValueError, ArithmeticError):
            continue
    return None


def class_factors(
    key: Record, sample_weights: list[fmpq], members: dict[int, list[int]]
) -> dict[Any, fmpq]:
    """Return the factor that `class_weight` gives each class. `members` has each class's rows."""
    stated = key["formulation"].get("class_weight", [])
    factors: dict[Any, fmpq] = {}
    if stated == "balanced":  # each class gets an equal share of the total weight
        totals = {k: sum((sample_weights[i] for i in rows), ZERO) for k, rows in members.items()}
        present = [k for k in totals if totals[k]]
        grand_total = sum(sample_weights, ZERO)
        for k in present:
            factors[k] = grand_total / (len(present) * totals[k])
        return factors
    for label, factor in stated:
        factors[position_of(label, key["data"]["labels"])] = number(factor)
    require(None not in factors, "it weighs a class that the data lacks")
    require(len(factors) == len(stated), "a class has two weights")
    return factors


class Rows(NamedTuple):
    """The class and the weight of each row of the data."""

    codes: list[int]
    """Each row's class, as a position among the key's labels. Without labels, all are 0."""
    members: dict[int, list[int]]
    """The rows of each class."""
    sample_weights: list[fmpq]
    weights: list[fmpq]
    """Each row's sample weight times the factor of its class."""


def weighted_rows(key: Record, data: Data) -> Rows:
    n = len(data.rows)
    codes = data.y if key["data"]["labels"] else [0] * n
    members: dict[int, list[int]] = {}
    for i, code in enumerate(codes):
        members.setdefault(code, []).append(i)

    stated = key["data"]["sample_weight"]
    sample_weights = [ONE] * n if stated is None else numbers(stated, n)
    factors = class_factors(key, sample_weights, members)
    require(min([*sample_weights, *factors.values()]) >= 0, "a row's weight is negative")
    weights = [sample_weights[i] * factors.get(codes[i], 1) for i in range(n)]
    return Rows(codes, members, sample_weights, weights)


def classes_of_parts(key: Record, form: Form, rows: Rows) -> list[list[Any]]:
    """Return the classes of each problem that the key answers, with None for "the rest"."""
    labels = key["data"]["labels"]
    scheme = key["formulation"].get("multiclass")
    present = sorted({rows.codes[i] for i, weight in enumerate(rows.weights) if weight})

    if form.is_regression or form.is_one_class:
        fits = len(present) > 0 and not labels
    elif scheme or form.is_joint:
        fits = len(present) >= 2
    else:
        fits = len(present) == 2
    require(fits, "it does not fit this data")
    if scheme and "classes" in key:
        require(key["classes"] == [labels[k] for k in present], "the parts' classes are wrong")

    if scheme == "ovr":
        return [[None, k] for k in present]
    if scheme == "ovo":
        return [list(pair) for pair in combinations(present, 2)]
    return [present]


def weights_in_part(options: Record, rows: Rows, classes: list[Any]) -> tuple[Vector, fmpq]:
    """Return the weight of each row that takes part in the problem of these classes, and its n.

    That n, by which a mean divides, is the total weight, or with `mean_over` the number of rows.
    """
    if options.get("multiclass") == "ovo":
        candidates = sorted(rows.members[classes[0]] + rows.members[classes[1]])
    else:
        candidates = list(range(len(rows.codes)))
    weights = {i: rows.weights[i] for i in candidates if rows.weights[i]}
    if "rest_weight" in options:  # "the rest" has no class weights
        for i in weights:
            if rows.codes[i] not in classes:
                weights[i] = rows.sample_weights[i]
    if "mean_over" in options:
        return weights, fmpq(len(candidates))
    return weights, sum(weights.values(), ZERO)


def labels_of(classes: list[Any], form: Form, labels: list[Any]) -> list[Any]:
    """Return what a key calls the classes of a problem."""
    if form.is_one_class:
        return [-1, 1]  # the outliers, and the others
    if form.is_regression:
        return []
    return [None if k is None else labels[k] for k in classes]


def problems(key: Record, data: Data) -> Iterator[Problem]:
    """Yield the key's problem, or each part of "ovr" or "ovo"."""
    options = key["formulation"]
    n = len(data.rows)
    form, kernel, parameters = read_formulation(options, key["version"])
    side_constraints = options.get("subject_to", [])
    side_rows, side_groups = read_side_constraints(side_constraints, n, data.width)
    rows = weighted_rows(key, data)
    require(kernel["name"] != "precomputed" or n == data.width, "it does not fit this data")
    products = Products(data)

    for classes in classes_of_parts(key, form, rows):
        weights, count = weights_in_part(options, rows, classes)
        given = SimpleNamespace(**parameters, n=count, m=len(classes))
        a, c, *prices = form.coefficients(given)
        if "penalty" in options:  # ‖w‖₁ takes the place of the whole of ½‖w‖² or ‖w‖²
            a = parameters.get("lam", ONE)

        if form.is_regression:
            groups_of_row = {i: form.groups(exactly(data.y[i]), given) for i in weights}
        else:
            # The class None is "the rest" of ovr: every row that is not of the positive class.
            groups_of_class = {k: form.groups(y, given) for y, k in enumerate(classes)}
            groups_of_rest = groups_of_class.get(None, [])
            groups_of_row = {i: groups_of_class.get(rows.codes[i], groups_of_rest) for i in weights}
        groups = [
            Group(i, c * weight, form.loss, constraints)
            for i, weight in weights.items()
            for constraints in groups_of_row[i]
        ]

        m = len(classes) if form.is_joint else 1
        yield Problem(
            form=form,
            data=data,
            n=n,
            kernel=kernel,
            classes=labels_of(classes, form, key["data"]["labels"]),
            rows=list(weights),
            groups=groups + side_groups,
            side_constraints=side_constraints,
            side_rows=side_rows,
            a=a,
            m=m,
            q=[ZERO] * m + prices,
            is_l1="penalty" in options,
            bias_scale=parameters["bias_scale"] if form.bias == "penalized" else ZERO,
            products=products,
        )


# ---- 4. Products with the data -------------------------------------------------------------------


def kernel_values(problem: Problem, rows: list[int], others: list[int]) -> Any:
    """Return the matrix of K(xᵢ, xⱼ), for i in `rows` and j in `others`."""
    kernel = problem.kernel
    needs_intervals = problem.delta or kernel["name"] == "rbf"
    matrix: Any = arb_mat if needs_intervals else fmpq_mat
    left = [problem.row(i) for i in rows]
    if kernel["name"] == "precomputed":
        error = arb(0, problem.delta) if problem.delta else ZERO
        return matrix([[x.get(j, ZERO) + error for j in others] for x in left])

    right = [problem.row(j) for j in others]
    if kernel["name"] == "rbf":
        # −‖x − z‖² is the inner product of (x, ‖x‖², 1) and (2z, −1, −‖z‖²). The two further
        # entries get the positions −1 and −2, which no column has.
        left = [{**x, -1: dot(x, x), -2: ONE} for x in left]
        right = [{**{j: 2 * z[j] for j in z}, -1: -ONE, -2: -dot(z, z)} for z in right]
    columns = positions_in(left) & positions_in(right)
    if not columns:
        columns = {-1}  # a column of zeros, since a matrix needs at least one
    left_matrix = matrix([[x.get(j, 0) for j in columns] for x in left])
    right_matrix = matrix([[z.get(j, 0) for j in columns] for z in right])

    # Each value is now gamma·x·z, or for the RBF kernel −gamma·‖x − z‖².
    values = (left_matrix * right_matrix.transpose() * kernel.get("gamma", 1)).entries()
    if kernel["name"] == "poly":
        values = [(value + kernel["coef0"]) ** int(kernel["degree"]) for value in values]
    if kernel["name"] == "rbf":
        values = [value.exp() for value in values]
    return matrix(len(rows), len(others), values)


def merge_equal_rows(problem: Problem, beta: Vector) -> Vector:
    """Under the RBF kernel, add up the β of equal rows, which leaves w = Σ βᵢφ(xᵢ) as it is.

    If w is 0, no β then remains. An interval could only show that w is small.
    """
    if problem.kernel["name"] != "rbf":
        return beta
    first_with_cells: dict[Any, int] = {}
    totals: Vector = {}
    for i, value in beta.items():
        cells = tuple(problem.data.rows[i].items())
        first = first_with_cells.setdefault(cells, i)
        totals[first] = totals.get(first, ZERO) + value
    return {i: total for i, total in totals.items() if total}


def in_integers(vector: Vector) -> tuple[Vector, fmpz]:
    """Return the numerators of the entries p/q over a common denominator, and that denominator."""
    common = reduce(fmpz.lcm, {value.q for value in vector.values()}, fmpz(1))
    numerators = {j: value.p * (common // value.q) for j, value in vector.items()}
    return numerators, common


def times(rows: dict[int, Vector], vector: Vector) -> Vector:
    """Multiply a matrix by a vector. The sums are in integers, which need no gcd for each term."""
    numerators, denominator = in_integers(vector)
    product = {}
    for i, row in rows.items():
        row_numerators, row_denominator = in_integers(row)
        product[i] = dot(row_numerators, numerators) / (row_denominator * denominator)
    return product


def tiles(indices: list[int]) -> list[list[int]]:
    return [indices[start : start + TILE] for start in range(0, len(indices), TILE)]


class Products:
    """All that the checks compute from the rows xᵢ of the data, in rationals or Arb's intervals.

    This is most of the work on a large problem. `qpsvm verify` first tries a subclass that returns
    wider intervals more quickly.
    """

    def __init__(self, data: Data) -> None:
        self.data = data
        self._rows: dict[int, Vector] = {}

    def row(self, i: int) -> Vector:
        """Return xᵢ in rationals."""
        if i not in self._rows:
            self._rows[i] = {j: exactly(cell) for j, cell in self.data.rows[i].items()}
        return self._rows[i]

    def scores(self, problem: Problem, w: Vector) -> Vector:
        """Return w·xᵢ for each of the problem's rows."""
        return times({i: self.row(i) for i in problem.rows}, w)

    def combination(self, problem: Problem, beta: Vector) -> Vector:
        """Return Σ βᵢxᵢ, which may include rows of side constraints."""
        columns: dict[int, Vector] = {}
        for i in beta:
            for j, value in problem.row(i).items():
                columns.setdefault(j, {})[i] = value
        return times(columns, beta)

    def expansions(self, problem: Problem, betas: list[Vector], progress: Progress) -> list[Vector]:
        """For each β, return Σⱼ βⱼK(xᵢ, xⱼ) at each of the problem's rows i."""
        betas = [merge_equal_rows(problem, beta) for beta in betas]
        support = sorted(positions_in(betas))
        table = []  # with a line for each row, and a column for each β
        for rows in tiles(problem.rows):
            total = fmpq_mat(len(rows), len(betas))
            for others in tiles(support):
                K = kernel_values(problem, rows, others)
                coefficients = type(K)([[beta.get(j, 0) for beta in betas] for j in others])
                total = K * coefficients + total
            table += total.tolist()
            progress(len(table) / len(problem.rows))
        columns = zip(*table, strict=True)
        return [dict(zip(problem.rows, column, strict=True)) for column in columns]

    def length(self, problem: Problem, i: int) -> arb:
        """Return an interval whose upper end is at least ‖φ(xᵢ)‖."""
        if problem.kernel["name"] == "rbf":
            return arb(1)
        if problem.is_linear:  # in intervals, since a sum of fractions spends its time on gcds
            square = sum((arb(value) * value for value in problem.row(i).values()), arb(0))
        else:
            square = arb(kernel_values(problem, [i], [i])[0, 0])
        return square.nonnegative_part().sqrt()


# ---- 5. The checks -------------------------------------------------------------------------------

Alpha = dict[tuple[int, int], fmpq]
"""The multipliers that are not 0, by their row and column."""


class Sums(NamedTuple):
    """What the dual objective needs to know of α."""

    z: list[Vector]
    """Σ α z for each output, as the coefficient of each φ(xᵢ) in that sum, by its row i."""
    e: list[fmpq]
    """Σ α e, with an entry for each intercept."""
    reward: Real
    """h·α − Σ c·loss*, which is D(α) without its norm."""


class Certificate(NamedTuple):
    """The primal and the dual point that a key states."""

    weights: Vector
    """w, or with a kernel β, by the position in the key's array, row by row."""
    v: list[fmpq]
    alpha: Alpha
    scale: fmpq
    """The upper bound is P at (w, v) times this, which lifts rounded margins to at least 1."""


class Point(NamedTuple):
    """The fields of a certificate that was found feasible, and what was computed from them."""

    weights: Vector
    v: list[fmpq]
    alpha: Alpha
    scale: fmpq
    sums: Sums
    dual: Real
    """D(α)."""
    primal: Real
    """P at the scaled (w, v)."""
    squared_norm: Real
    """‖w‖², without the scale."""
    shortfalls: list[list[Real]]
    """h − z·w − e·v for each group and each of its constraints, without the scale."""


FurtherChecks = Callable[[Problem, Point, Record], Any]
"""Checks of an optimum's other claims. They raise `FloatingPointError` to ask for more bits."""


def read_side_alpha(problem: Problem, record: Record) -> Alpha:
    """Read the multipliers of `subject_to`, as the α of the rows n, n + 1, …

    If an equality's multiplier is negative, its size is the α of the opposite inequality, which is
    in column 1.
    """
    alpha = {}
    row = problem.n
    stated = record.get("multipliers", [])
    for constraint, multipliers in zip(problem.side_constraints, stated, strict=True):
        for value in numbers(multipliers, *constraint["shape"]):
            if value < 0 and constraint["relation"] == "==":
                alpha[row, 1] = -value
            elif value:
                alpha[row, 0] = value
            row += 1
    return alpha


def read_certificate(problem: Problem, stated: Record) -> Certificate:
    """Read the field "certificate", whose arrays must have the problem's shapes."""
    variable = problem.form.variable
    outputs = [problem.m] if problem.form.is_joint else []  # one output has no axis of its own
    if problem.is_linear:
        weights_name = "w"
        weights_shape = [*outputs, problem.data.width]
    else:
        weights_name = "beta"
        weights_shape = [problem.n, *outputs]
    alpha_shape = [problem.n, 2] if problem.form.is_regression else [problem.n, *outputs]

    names = [weights_name, "alpha", "b", "scale"]
    if variable:
        names.append(variable)
    if problem.side_constraints:
        names.append("multipliers")
    require_fields(stated, names)

    weights = nonzeros(stated[weights_name], *weights_shape)
    v = numbers(stated["b"], *outputs)
    if variable:
        v.append(number(stated[variable]))
    columns = math.prod(alpha_shape[1:])
    flat_alpha = nonzeros(stated["alpha"], *alpha_shape)
    alpha = {divmod(position, columns): value for position, value in flat_alpha.items()}
    alpha |= read_side_alpha(problem, stated)
    scale = number(stated["scale"])
    require(abs(scale - 1) <= ROUNDING, "its scale is far from 1")
    return Certificate(weights, v, alpha, scale)


def checked_sums(problem: Problem, alpha: Alpha) -> Sums:
    """Require α to lie within its bounds, and return its sums.

    Under the hinge and the logistic loss, a group's α may add up to at most its cost.
    """
    require(all(value > 0 for value in alpha.values()), "a multiplier α is negative")
    z_sums = [Vector() for _ in range(problem.m)]
    e_sums = [ZERO] * len(problem.q)
    reward = ZERO
    multipliers_used = 0
    for i, cost, loss, constraints in problem.groups:
        group_total = ZERO
        for constraint in constraints:
            value = alpha.get((i, constraint.column))
            if value is None:
                continue
            multipliers_used += 1
            group_total += value
            reward += constraint.h * value
            for k, z in constraint.z.items():
                z_sums[k][i] = z_sums[k].get(i, ZERO) + value * z
            for k, e in constraint.e.items():
                e_sums[k] += value * e
        if not group_total:
            continue
        if loss in ("hinge", "log"):
            require(group_total <= cost, "α exceeds its upper bound")
        if loss in ("squared", "log"):  # the other losses have a conjugate of 0
            reward -= cost * conjugate(loss, group_total / cost)
    # Any multiplier that is left over belongs to no constraint.
    require(multipliers_used == len(alpha), "α is not 0 where it must be")
    return Sums(z_sums, e_sums, reward)


def by_output(problem: Problem, weights: Vector) -> list[Vector]:
    """Split a point's weights. A key has a row of w for each output, but a column of β."""
    outputs = [Vector() for _ in range(problem.m)]
    for position, value in weights.items():
        if problem.is_linear:
            output, index = divmod(position, problem.data.width)
        else:
            index, output = divmod(position, problem.m)
        outputs[output][index] = value
    return outputs


def total_dot(lefts: list[Vector], rights: list[Vector]) -> Real:
    """Return the sum of the inner products of all outputs."""
    return sum(dot(left, right) for left, right in zip(lefts, rights, strict=True))


def evaluate(problem: Problem, certificate: Certificate, progress: Progress) -> Point:
    """Require α and the scaled (w, v) to be feasible, and compute D and P there."""
    m = problem.m
    weights, v, alpha, scale = certificate
    biases = v[:m]

    # The dual's equalities Σ α e = q. A bias that is penalized or absent has none.
    sums = checked_sums(problem, alpha)
    if problem.form.bias == "free":
        require(not any(sums.e[:m]), "Σ αᵢyᵢ is not zero")
    require(sums.e[m:] == problem.q[m:], "Σ α is not what ν asks for")
    if problem.form.bias == "none":
        require(not any(biases), "b is not 0, without a bias")

    # Each output's scores w·φ(xᵢ), and the squared norms of w and of u = Σ α z.
    w = by_output(problem, weights)
    if problem.is_linear:
        scores = [problem.products.scores(problem, vector) for vector in w]
        if problem.side_rows:
            scores[0] |= times(dict(enumerate(problem.side_rows, problem.n)), w[0])
        u = [problem.products.combination(problem, beta) for beta in sums.z]
        w_squared = total_dot(w, w)
        u_squared = total_dot(u, u)
    else:  # `w` holds the β of w = Σ βᵢφ(xᵢ), so ‖w‖² = Σ βᵢ (w·φ(xᵢ)), and likewise for u
        require(positions_in(w) <= set(problem.rows), "β is not 0 where it must be")
        expansions = problem.products.expansions(problem, [*w, *sums.z], progress)
        scores = expansions[:m]
        w_squared = total_dot(w, scores)
        u_squared = total_dot(sums.z, expansions[m:])

    # A penalized b is the weight of a constant column, which gives w and u further entries.
    more_w = []
    more_u = []
    if problem.bias_scale:
        more_w = [b / problem.bias_scale for b in biases]
        more_u = [problem.bias_scale * total for total in sums.e[:m]]

    if problem.is_l1:  # P has a‖w‖₁, and D has the constraint ‖u‖∞ <= a in place of its norm
        for entry in [*u[0].values(), *more_u]:
            require_at_most(abs(entry), problem.a, "‖Σ αᵢyᵢxᵢ‖∞ exceeds its bound")
        dual = sums.reward
        penalty = problem.a * scale * sum(abs(entry) for entry in [*weights.values(), *more_w])
    else:
        dual = sums.reward - (u_squared + sum(entry**2 for entry in more_u)) / (4 * problem.a)
        penalty = problem.a * scale**2 * (w_squared + sum(entry**2 for entry in more_w))

    price = scale * sum(q * intercept for q, intercept in zip(problem.q, v, strict=True))
    total_loss, shortfalls = checked_losses(problem, certificate, scores)
    primal = penalty + price + total_loss
    return Point(weights, v, alpha, scale, sums, dual, primal, w_squared, shortfalls)


def checked_losses(
    problem: Problem, certificate: Certificate, scores: list[Vector]
) -> tuple[Real, list[list[Real]]]:
    """Require the scaled point to meet the hard constraints, and return its Σ c·loss.

    Also return the shortfalls of the point without its scale. `scores[k][i]` is wₖ·φ(xᵢ).
    """
    total = ZERO
    shortfalls = []
    for i, cost, loss, constraints in problem.groups:
        unscaled = []
        scaled = []
        for constraint in constraints:
            margin = ZERO
            for k, e in constraint.e.items():
                margin += e * certificate.v[k]
            for k, z in constraint.z.items():
                margin += z * scores[k][i]
            unscaled.append(constraint.h - margin)
            scaled.append(constraint.h - certificate.scale * margin)
        shortfalls.append(unscaled)

        worst = reduce(larger, scaled)
        if loss == "hard":
            fault = "a margin below 1" if i < problem.n else "a side constraint unmet"
            require_at_most(worst, 0, f"its certified point leaves {fault}")
        else:
            xi = slack(loss, worst)
            total += cost * (xi * xi if loss == "squared" else xi)
    return total, shortfalls


def check_bounds(problem: Problem, point: Point, claims: Record) -> None:
    """Require lower <= D(α) and P(w, v) <= upper, and that the two bounds are close."""
    lower = number(claims["lower"])
    upper = number(claims["upper"])
    require_at_most(lower, point.dual, "lower is above the dual objective at its α")
    require_at_most(point.primal, upper, "upper is below the objective at its w and b")

    max_gap = MAX_LOGISTIC_GAP if problem.form.loss == "log" else MAX_GAP
    size = min(abs(lower), abs(upper))
    require(upper - lower <= number(max_gap) * size, f"its bounds are over {max_gap} apart")
    require(lower <= number(claims["objective"]) <= upper, "objective is outside [lower, upper]")


def check_optimum(
    problem: Problem,
    claims: Record,
    progress: Progress,
    further_checks: FurtherChecks,
    quick_products: Products | None,
) -> Any:
    """Check one optimum's bounds in ever higher precision, until each comparison is decided.

    `claims` holds the key's fields for this optimum. Returns what `further_checks` returns.
    """
    delta = number(claims["delta"])
    if problem.kernel["name"] == "precomputed":
        require(delta >= 0, "delta is negative")
    else:
        require(delta == 0, "delta is not 0")
    problem = problem._replace(delta=delta)
    certificate = read_certificate(problem, claims["certificate"])

    attempts = [(problem.products, bits) for bits in PRECISIONS]
    if quick_products is not None:
        attempts.insert(0, (quick_products, PRECISIONS[0]))
    for products, bits in attempts:
        problem = problem._replace(products=products)
        try:
            with ctx.workprec(bits):
                point = evaluate(problem, certificate, progress)
                check_bounds(problem, point, claims)
                return further_checks(problem, point, claims)
        except FloatingPointError as error:
            undecided = str(error)
    raise InvalidError(f"no precision rules out that {undecided}")


def check_witness(problem: Problem, witness: Record) -> None:
    """Check a Farkas certificate: weights u >= 0 on hard constraints z·w + e·v >= h.

    If Σ u z = 0 and Σ u e = 0 but Σ u h > 0, their sum says that 0 is at least a positive number.
    """
    names = ["rows", "weights", "signs", "classes"]
    if problem.side_constraints:
        names.append("multipliers")
    require_fields(witness, names)
    rows = witness["rows"]
    weights = numbers(witness["weights"], len(rows))

    uses_only_side_constraints = problem.side_constraints and not rows
    is_hard = problem.form.loss == "hard" or uses_only_side_constraints
    require(is_hard, "only a hard margin can be infeasible")
    require(set(rows) <= set(problem.rows), "a witness row is not in the problem")
    require(len(set(rows)) == len(rows), "a witness row is repeated")
    signs = {group.row: group.constraints[0].z.get(0) for group in problem.groups}
    require(witness["signs"] == [signs[i] for i in rows], "the witness's signs are not its labels")

    # Taken as an α, the weights have the sums Σ u z and Σ u e, and the reward Σ u h.
    alpha = {(i, 0): weight for i, weight in zip(rows, weights, strict=True) if weight}
    alpha |= read_side_alpha(problem, witness)
    sums = checked_sums(problem, alpha)
    require(sums.reward > 0, "the witness's weights are all zero, or add up to no contradiction")
    if problem.form.bias != "none":
        require(not any(sums.e), "the witness has Σ uᵢyᵢ ≠ 0")

    (beta,) = sums.z
    if problem.kernel["name"] == "rbf":  # under which distinct rows have independent features
        residual = merge_equal_rows(problem, beta)
    else:  # a sum of some φ(xᵢ) is 0 if its inner product with each of them is
        restricted = problem._replace(rows=sorted({*rows, *beta}))
        (residual,) = problem.products.expansions(restricted, [beta], lambda done: None)
    require(not any(residual.values()), "the witness misses: Σ uᵢyᵢφ(xᵢ) is not zero")


def check(
    key: Record,
    data: Data,
    progress: Progress,
    further_checks: FurtherChecks,
    quick_products: Products | None = None,
) -> list[Any]:
    """Raise `InvalidError`, or return what `further_checks` returns for each of the key's optima.

    Any `quick_products` are tried before the products of this file. When this file is run as a
    command there are none, and `further_checks` checks nothing.
    """
    shape = key["data"]["shape"]
    if shape != [len(data.rows), data.width]:
        raise OtherDataError(f"it was made for other data, of shape {shape}")
    if key["data"]["digest"] != data.digest:
        raise OtherDataError("it was made for other data: the digest differs")

    parts = list(problems(key, data))
    if key["status"] == "infeasible":
        matching = [part for part in parts if part.classes == key["witness"]["classes"]]
        require(matching, "the witness's classes are not the problem's")
        check_witness(matching[0], key["witness"])
        return []
    optima = key["parts"] if "multiclass" in key["formulation"] else [key]
    require(key["status"] == "optimal" and len(optima) == len(parts), "it has the wrong parts")

    def report(parts_done: int, share: float) -> None:
        progress((parts_done + share) / len(parts))

    results = []
    for parts_done, (part, claims) in enumerate(zip(parts, optima, strict=True)):
        part_progress = partial(report, parts_done)
        results.append(check_optimum(part, claims, part_progress, further_checks, quick_products))
    return results


# ---- 6. The data file, and its digest ------------------------------------------------------------


def digested_bytes(rows: Sequence[Cells], width: int, codes: list[int]) -> bytes:
    """Return what a digest covers of a matrix and of its rows' classes.

    That is the shape, the nearest floats in compressed sparse rows, the classes, and last each
    number that is not its float's shortest decimal.
    """
    row_starts = [0]
    columns = []
    floats = []
    fractions = []
    for i, row in enumerate(rows):
        for j, cell in row.items():
            rounded = nearest(exactly(cell))
            if rounded:
                columns.append(j)
                floats.append(rounded)
            if number(rounded) != exactly(cell):
                fractions.append(f"{i},{j},{cell};")
        row_starts.append(len(columns))
    integers = [len(rows), width, *row_starts, *columns, *codes]
    packed = struct.pack(f"<{len(integers)}q{len(floats)}d", *integers, *floats)
    return packed + "".join(fractions).encode()


def read_cell(text: str) -> fmpq:
    """Read a fraction as it is, and a decimal as the shortest decimal of its float."""
    return number(text if "/" in text else float(text))


def read_label(text: str, labels: list[Any]) -> int:
    """Return the position of a cell's label among the key's."""
    position = position_of(text.strip(), labels)
    if position is None:
        raise ValueError(f"{text!r:.40} is none of the key's values")
    return position


def transformed(texts: list[str], transformation: Record) -> list[fmpq]:
    """One-hot encode a row's nominal columns, and then scale it in floats, as IEEE rounds them."""
    row: list[fmpq] = []
    for text, column in zip(texts, transformation["columns"], strict=True):
        values = column["values"]
        if values:
            hot = read_label(text, values)
            row += [ONE if k == hot else ZERO for k in range(len(values))]
        else:
            row.append(read_cell(text))

    scalings = zip(transformation["offset"], transformation["spread"], strict=True)
    for j, (offset, spread) in enumerate(scalings):
        if not spread:
            row[j] = ZERO
            continue
        scaled = (nearest(row[j]) - offset) / spread
        if transformation["scale"] == "range":  # from [0, 1] to [−1, 1]
            scaled = 2 * scaled - 1
        row[j] = number(scaled)
    return row


def read_csv(path: str, described: Record, form: Form) -> tuple[list[str], Data]:
    """Return the names of the file's features, and the data. `described` is the key's "data"."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        header, *lines = (line for line in csv.reader(file) if "".join(line).strip())
    last_cells = [line[-1].strip() for line in lines]

    # The file has `features` columns of features, of which one-hot encoding makes `width`.
    transformation = described.get("transformation")
    if transformation:
        features = len(transformation["columns"])
        width = sum(len(column["values"] or [None]) for column in transformation["columns"])
    else:
        features = described["shape"][1]
        width = features
    has_label = True
    if form.is_one_class:  # which needs no label, but whose file may have a constant one
        has_label = len(header) > features and len(set(last_cells)) == 1
    cells_per_line = features + 1 if has_label else features
    if any(len(line) != cells_per_line for line in [header, *lines]):
        raise ValueError(f"the key needs {cells_per_line} cells on each line")

    rows: list[Cells] = []
    for line in lines:
        if transformation:
            values = transformed(line[:features], transformation)
        else:
            values = [read_cell(text) for text in line[:features]]
        rows.append({j: value for j, value in enumerate(values) if value})

    y: list[Any] = []
    if form.is_regression:  # the digest takes the targets as a second matrix, of one column
        y = [read_cell(text) for text in last_cells]
        targets: list[Cells] = [{0: target} for target in y]
        covered = digested_bytes(rows, width, []) + digested_bytes(targets, 1, [])
    else:
        if described["labels"]:
            y = [read_label(text, described["labels"]) for text in last_cells]
        covered = digested_bytes(rows, width, y)
    digest = f"sha256:{hashlib.sha256(covered).hexdigest()}"
    return header[:features], Data(rows, width, y, digest)


def is_read_alike(described: Record, names: list[str]) -> bool:
    """Whether qpsvm would read the CSV as `read_csv` does. `names` are the features in its header.

    Only then does a different digest show that the data is not the key's.
    """
    if described["selection"].keys() - {"one_hot", "nominal", "scale"}:
        return False  # other options drop rows, choose the label, and so on
    transformation = described.get("transformation")
    if transformation:
        expected = [column["name"] for column in transformation["columns"]]
    else:
        expected = described["columns"]
    try:
        read_cell(names[0])
    except (ValueError, ArithmeticError):
        return expected in (None, names)
    return False  # the first line begins with a number, so it is no header


# ---- 7. Keys of quadratic programs ---------------------------------------------------------------


class Program(NamedTuple):
    """Minimise ½xᵀPx + q·x + r with Ax <= b, for n variables and m rows.

    The rows in `equalities` must hold with equality. y has a multiplier for each row.
    """

    P: dict[int, Vector]
    q: Vector
    r: fmpq
    A: dict[int, Vector]
    b: Vector
    equalities: set[int]

    def is_met(self, x: Vector, right_sides: Vector, rows: Iterable[int]) -> bool:
        """Whether these rows hold at x, with `right_sides` in the place of b."""
        Ax = times(self.A, x)
        slacks = {i: right_sides.get(i, ZERO) - Ax[i] for i in rows}
        return all(s == 0 if i in self.equalities else s >= 0 for i, s in slacks.items())

    def weighted_rows(self, y: Vector) -> Vector:
        """Return Aᵀy, where no inequality may have a negative weight."""
        require(all(y[i] > 0 for i in y.keys() - self.equalities), "a multiplier is negative")
        columns: dict[int, Vector] = {j: {} for j in self.P}
        for i in y:
            for j, value in self.A[i].items():
                columns[j][i] = value
        return times(columns, y)


def read_indices(stated: list[Any], allowed: range) -> list[int]:
    """Return a list of rows or columns, each of which must exist and be there only once."""
    exist = all(type(index) is int and index in allowed for index in stated)
    if not exist or len(set(stated)) < len(stated):
        raise ValueError("a row or a column does not exist, or is listed twice")
    return stated


def read_pairs(pairs: list[Any], length: int) -> Vector:
    """Read a sparse vector that is listed as pairs of a position and a number."""
    positions = read_indices([j for j, _ in pairs], range(length))
    values = [number(text) for _, text in pairs]
    return {j: value for j, value in zip(positions, values, strict=True) if value}


def read_integers(rows: list[list[str]]) -> list[list[fmpz]]:
    return [list(map(fmpz, row)) for row in rows]


def read_program(stated: Record) -> Program:
    require_fields(stated, ["P", "q", "r", "A", "b", "equalities"])
    n = len(stated["q"])
    m = len(stated["b"])
    P = {j: read_pairs(pairs, n) for j, pairs in enumerate(flattened(stated["P"], n))}
    A = {i: read_pairs(pairs, n) for i, pairs in enumerate(flattened(stated["A"], m))}
    equalities = set(read_indices(stated["equalities"], range(m)))
    q = nonzeros(stated["q"], n)
    return Program(P, q, number(stated["r"]), A, nonzeros(stated["b"], m), equalities)


def read_places(part: Record, allowed: range) -> list[int]:
    """Return where the entries of one of the user's variables or constraints lie in the program.

    `part` is the key's record of it. An entry of a variable is a column of A, and an entry of a
    constraint is a row of A.
    """
    require_fields(part, ["name", "shape", "places"])
    shape = part["shape"]
    is_shape = isinstance(shape, list) and all(type(size) is int and size >= 0 for size in shape)
    if not is_shape or not isinstance(part["name"], str):
        raise ValueError("a variable or a constraint has a malformed name or shape")
    places = flattened(part["places"], math.prod(shape))
    for place in places:  # one at a time, since two entries of a symmetric variable share a place
        read_indices([place], allowed)
    return places


def check_convexity(P: dict[int, Vector], blocks: list[Record], progress: Progress) -> None:
    """Require that P is symmetric and semidefinite.

    A symmetric matrix whose diagonal dominates each row is semidefinite, and is definite if it does
    so strictly (Gershgorin). Other rows come in blocks, each with a T of k columns. If TᵀPT is
    definite, the block has k positive eigenvalues, and if its rank is k, it has no negative ones.
    """
    require(all(P[j].get(i) == P[i][j] for i in P for j in P[i]), "P is not symmetric")
    unproved = {i for i in P if 2 * P[i].get(i, ZERO) < sum(map(abs, P[i].values()), ZERO)}
    for done, stated in enumerate(blocks):
        progress(done / len(blocks))
        require_fields(stated, ["columns", "T"])
        columns = read_indices(stated["columns"], range(len(P)))
        is_apart = positions_in([P[i] for i in columns]) <= set(columns)
        require(is_apart, "P couples a block with other variables")
        block, _ = fmpq_mat([[P[i].get(j, ZERO) for j in columns] for i in columns]).numer_denom()
        T = fmpz_mat(read_integers(stated["T"]))
        congruent = (T.transpose() * block * T).tolist()
        is_definite = all(2 * row[j] > sum(map(abs, row)) for j, row in enumerate(congruent))
        k_is_the_rank = T.ncols() == len(columns) or T.ncols() == block.rank()
        require(is_definite and k_is_the_rank, "a block of P is not shown to be semidefinite")
        unproved -= set(columns)
    require(not unproved, "P is not shown to be semidefinite")


def checked_minimum(program: Program, certificate: Record) -> fmpq:
    """Require the KKT conditions, and return the objective."""
    require_fields(certificate, ["x", "y"])
    x = nonzeros(certificate["x"], len(program.P))
    y = nonzeros(certificate["y"], len(program.A))
    require(program.is_met(x, program.b, program.A), "x is not feasible")
    Px = times(program.P, x)
    ATy = program.weighted_rows(y)
    is_stationary = all(Px[j] + program.q.get(j, ZERO) == -ATy[j] for j in Px)
    require(is_stationary, "x and y do not make the Lagrangian stationary")
    tight = program._replace(equalities=set(y))
    require(tight.is_met(x, program.b, y), "a row with slack has a multiplier")
    return fmpq(times({0: Px}, x)[0] / 2 + times({0: program.q}, x)[0] + program.r)


def check_conflict(program: Program, certificate: Record, constraints: list[list[int]]) -> None:
    """Require that the weighted rows contradict each other, and that the conflict is minimal.

    With the weights y, the rows add up to (Aᵀy)·x <= b·y. No x meets that if Aᵀy = 0 and b·y < 0.
    The *conflict* is the user's constraints that have a row with a weight. For each of them, the
    certificate has a point that meets the rest of the conflict, so none of them can be spared.

    `constraints` has the rows of each of the user's constraints. Other rows are always in force.
    """
    require_fields(certificate, ["y", "points"])
    y = nonzeros(certificate["y"], len(program.A))
    require(not any(program.weighted_rows(y).values()), "the weighted rows do not cancel")
    require(dot(program.b, y) < 0, "the weighted rows give no contradiction")

    conflict = [k for k, rows in enumerate(constraints) if not y.keys().isdisjoint(rows)]
    spared = read_indices(
        [point["without"] for point in certificate["points"]], range(len(constraints))
    )
    require(spared == conflict, "it lacks a point for each constraint of the conflict")
    unused = {i for k, rows in enumerate(constraints) if k not in conflict for i in rows}
    for point in certificate["points"]:
        require_fields(point, ["without", "x"])
        others = program.A.keys() - unused - set(constraints[point["without"]])
        is_met = program.is_met(nonzeros(point["x"], len(program.P)), program.b, others)
        require(is_met, "the conflict is not shown to need each of its constraints")


def check_ray(program: Program, certificate: Record) -> None:
    """Require a feasible point, and a ray from it along which the objective falls for ever."""
    require_fields(certificate, ["x", "ray"])
    x = nonzeros(certificate["x"], len(program.P))
    ray = nonzeros(certificate["ray"], len(program.P))
    require(program.is_met(x, program.b, program.A), "x is not feasible")
    require(program.is_met(ray, {}, program.A), "the ray leaves the feasible set")
    require(not any(times(program.P, ray).values()), "the objective curves along the ray")
    require(dot(program.q, ray) < 0, "the objective does not improve along the ray")


def check_program(key: Record, progress: Progress) -> None:
    """Check every claim of a program's key. A maximum is stored as the minimum of the negative."""
    if key["version"] != 1:
        raise ValueError("its format version is not 1. A key from a newer qpsvm needs an upgrade")
    claims = ["format", "version", "sense", "status", "objective", "delta"]
    require_fields(
        key, [*claims, "variables", "constraints", "program", "convexity", "certificate"]
    )
    sign = {"minimise": 1, "maximise": -1}[key["sense"]]
    program = read_program(key["program"])
    for variable in key["variables"]:
        read_places(variable, range(-1, len(program.P)))  # an entry that is always 0 has −1
    constraints = [read_places(part, range(len(program.A))) for part in key["constraints"]]
    read_indices(list(chain.from_iterable(constraints)), range(len(program.A)))

    # Rounding may have left P slightly indefinite. The status is proved for P with the key's shifts
    # added to its diagonal, and delta is the size of the largest shift.
    require_fields(key["convexity"], ["shifts", "blocks"])
    shifts = read_pairs(key["convexity"]["shifts"], len(program.P))
    delta = max(map(abs, shifts.values()), default=ZERO)
    require(number(key["delta"]) == delta, "delta is not the largest shift")
    for j, shift in shifts.items():
        program.P[j][j] = program.P[j].get(j, ZERO) + shift
    check_convexity(program.P, key["convexity"]["blocks"], progress)

    objective = None
    if key["status"] == "optimal":
        objective = sign * checked_minimum(program, key["certificate"])
    elif key["status"] == "infeasible":
        check_conflict(program, key["certificate"], constraints)
    elif key["status"] == "unbounded":
        check_ray(program, key["certificate"])
    else:
        raise ValueError("its status is none that a key has")
    stated = None if key["objective"] is None else number(key["objective"])
    require(stated == objective, "the objective is not that of the certificate")
    progress(1)


def report_on_program(key: Record) -> str:
    lines = [f"A quadratic program: {key['status']}."]
    if key["objective"] is not None:
        lines.append(f"optimum = {arb(number(key['objective'])).str(12, radius=False)}")
    for point in key["certificate"].get("points", []):
        lines.append(f"The conflict needs {key['constraints'][point['without']]['name']!r}.")
    if delta := number(key["delta"]):
        lines.append(f"Up to {arb(delta).str(2, radius=False)} was added to the diagonal of P.")
    return "\n".join([*lines, "The key is valid for the matrices that it holds."])


# ---- 8. The command ------------------------------------------------------------------------------


def without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    """Make a JSON object of its fields, none of which may appear twice."""
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a field appears twice, so the key could be read in two ways")
    return record


def layout_error(key_file: str, data_file: str, reason: object) -> LayoutError:
    """Return the error that tells how to write the plain CSV."""
    plain = f"{Path(data_file).with_suffix('')}.plain.csv"
    write = ["qpsvm", "verify", str(key_file), str(data_file), "--plain-csv", plain]
    rerun = ["python", __file__, str(key_file), plain]
    return LayoutError(
        f"Cannot find the key's data in {data_file}, read as a CSV with one header line and the "
        f"label last ({reason}). That says nothing against the key. If it was made from this file, "
        f"write the plain CSV and check that:\n  {shlex.join(write)}\n  {shlex.join(rerun)}"
    )


def show_progress(done: float) -> None:
    if sys.stderr.isatty():
        bar = "#" * int(40 * done)
        print(f"[{bar:40}]", end="\r" if done < 1 else "\n", file=sys.stderr)


def report_on(key: Record, names: list[str], optima: list[Record]) -> str:
    """Say what was proved of a key that passed, and what was taken on trust."""
    labels = key["data"]["labels"]
    transformation = key["data"].get("transformation")
    classes = f" on the classes {labels}" if labels else ""
    lines = [f"{json.dumps(key['formulation'])}{classes}: {key['status']}."]
    if transformation:
        for name, column in zip(names, transformation["columns"], strict=True):
            if column["values"]:
                lines.append(f"{name!r} is one-hot encoded.")
    for claims in optima:
        lines.append(f"{claims['lower']} <= optimum <= {claims['upper']}")
    if optima:
        lines.append("Only `qpsvm verify` checks w, b, the margin and the key's other numbers.")

    doubts = []
    if key["data"]["sample_weight"]:
        doubts.append("the data does not confirm its row weights")
    if transformation and transformation["offset"]:
        doubts.append("it scales the columns by the key's own offsets and spreads")
    if key["formulation"].get("kernel") == {"name": "precomputed"}:
        doubts.append("it assumes a semidefinite matrix within delta of the data")
    if doubts:
        lines.append(f"The key is proved only in part: {'; '.join(doubts)}.")
    else:
        lines.append(f"The key is valid as to its {'bounds' if optima else 'witness'}.")
    return "\n".join(lines)


def main(key_file: str, data_file: str | None = None) -> str:
    """Check a key against a plain CSV, or a program's key by itself, and return the report."""
    key = json.loads(Path(key_file).read_bytes(), object_pairs_hook=without_repeats)
    if (key["format"] == PROGRAM_FORMAT) != (data_file is None):
        raise ValueError("the key of an SVM needs its data, and that of a program takes none")
    if data_file is None:
        check_program(key, show_progress)
        return report_on_program(key)
    if key["format"] != "qpsvm-key" or key["version"] not in (1, 2):
        raise ValueError("it is not a qpsvm answer key of format version 1 or 2")
    try:
        names, data = read_csv(data_file, key["data"], FORMS[key["formulation"]["name"]])
    except UnicodeDecodeError:
        raise layout_error(key_file, data_file, "it is not text in UTF-8") from None
    except (ValueError, ArithmeticError, csv.Error) as error:
        raise layout_error(key_file, data_file, error) from None
    try:
        optima = check(key, data, show_progress, lambda problem, point, claims: claims)
    except OtherDataError:
        if is_read_alike(key["data"], names):
            raise
        raise layout_error(key_file, data_file, "that gives other rows") from None
    return report_on(key, names, optima)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        print(main(*sys.argv[1:]))
    except InvalidError as error:
        sys.exit(f"The key is invalid: {error}.")
    except LayoutError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except Exception as error:  # a malformed file can fail in many ways, and none may exit with 1
        print(f"Cannot read KEY.json and DATA.csv: {error!r}", file=sys.stderr)
        sys.exit(2)
