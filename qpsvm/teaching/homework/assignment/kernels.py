"""The kernel of each problem, and the task's own words for it.

If a parameter had the same value on every problem, code that ignores the argument could pass, and
at sigma2 = 1 so would code that squares it. So a parameter that is passed to the student's function
varies between problems. The teacher can choose its values by writing a list.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from qpsvm.arithmetic.numbers import fraction
from qpsvm.errors import InputError
from qpsvm.formulations.options import KERNEL_OPTIONS
from qpsvm.formulations.symbols import kernel_numbers
from qpsvm.problem.kernels import RBF, Kernel, Polynomial, named_kernel
from qpsvm.problem.parameters import shown
from qpsvm.teaching.homework.signature import Signature
from qpsvm.teaching.kernel_table import kernel_table, read_kernel

_FACTORS: dict[str, tuple[int | Fraction, ...]] = {
    "gamma": (1, 4, Fraction(1, 4), Fraction(1, 2)),
    "sigma2": (1, Fraction(1, 4), 4, 2),
    "coef0": (1, Fraction(1, 4), 4, Fraction(1, 2)),
}
"""What the teacher's value is multiplied by, on each problem in turn."""
_FORMULAS = {
    "gamma": "exp(−gamma ‖x − z‖²)",
    "sigma2": "exp(−‖x − z‖² / (2 sigma2))",
    "degree": "(gamma x·z + coef0)^degree",
}
"""K(x, z), under the RBF kernel's one parameter, or under "degree" for a polynomial."""


@dataclass(frozen=True)
class Kernels:
    """The kernel of a task, with the values that its parameters take on the problems."""

    name: str
    values: Mapping[str, tuple[Any, ...]]
    """Each parameter's values, which the problems take in turn. The teacher's own comes first."""
    least_problems: int
    """The fewest problems that use every listed value, and two values of any varied parameter."""

    @property
    def varying(self) -> tuple[str, ...]:
        """The parameters that differ between problems."""
        return tuple(name for name, values in self.values.items() if len(values) > 1)

    @property
    def formula(self) -> str:
        """K(x, z) in the task's symbols."""
        symbol = "degree" if self.name == "poly" else next(iter(self.values), "")
        return _FORMULAS.get(symbol, "x·z")

    def at(self, place: int) -> Kernel:
        """Return the kernel of the problem at this place, counted from 0."""
        chosen = {name: values[place % len(values)] for name, values in self.values.items()}
        return named_kernel(self.name, **chosen)

    def described(self, kernel: Kernel) -> str:
        """Return one problem's kernel in the task's symbols."""
        numbers = [f"{name} = {shown(getattr(kernel, name))}" for name in self.values]
        return f"kernel {self.formula} with {', '.join(numbers)}" if numbers else str(kernel)


def with_defaults(written: str | Mapping[str, Any], args: list[str]) -> dict[str, Any]:
    """Return the kernel's table, with a first value for a parameter that only `args` names."""
    table = kernel_table(written)
    if table.get("name") == "rbf" and table.keys().isdisjoint({"gamma", "sigma2"}):
        if "gamma" in args:
            table["gamma"] = 1
        elif "sigma2" in args or "sigma" in args:
            table["sigma2"] = 1
    if table.get("name") == "poly" and "degree" in args:
        table.setdefault("degree", 2)
    return table


def first_kernel(written: str | Mapping[str, Any]) -> Kernel:
    """Return a task's kernel, with the first value of each list."""
    table = kernel_table(written)
    for name, value in table.items():
        if name in KERNEL_OPTIONS and isinstance(value, list):
            if not value:
                raise InputError(f"{name} is an empty list. Give a value, or leave it out.")
            table[name] = value[0]
    return read_kernel(table)


def read_kernels(written: str | Mapping[str, Any], signature: Signature) -> Kernels:
    """Return the values that each parameter of the kernel takes, given what `args` passes."""
    table = kernel_table(written)
    first = first_kernel(written)
    values = {}
    least_problems = 1
    for name in _symbols(first, table, signature):
        is_passed = signature.takes(name, "kernel")
        listed = _listed(name, table, first)
        if listed is None:
            written_value = getattr(first, name)
            if is_passed:
                values[name] = _varied(name, written_value)
                least_problems = max(least_problems, 2)
            else:
                values[name] = (written_value,)
        elif len(listed) > 1 and not (is_passed or signature.takes("K")):
            raise InputError(
                f'{name} has several values, but args passes none of {name}, "kernel" and "K".'
            )
        else:
            values[name] = listed
            least_problems = max(least_problems, len(listed))
    return Kernels(table["name"], values, least_problems)


def with_number(kernel: Kernel, name: str, value: Any) -> Kernel:
    """Return the kernel with one of its parameters changed."""
    if isinstance(kernel, Polynomial):
        return Polynomial(**{**vars(kernel), name: value})
    return RBF(**{name: value})


def _symbols(kernel: Kernel, table: Mapping[str, Any], signature: Signature) -> list[str]:
    """Return the names of the kernel's parameters.

    An RBF kernel has one parameter with two names, gamma and sigma2. If the student's function is
    passed just one of them, that name is used. Otherwise the name that the teacher wrote is used.
    """
    names = list(kernel_numbers(kernel))
    if not isinstance(kernel, RBF):
        return names
    passed = [name for name in names if signature.takes(name)]
    return passed if len(passed) == 1 else [name for name in names if name in table]


def _listed(name: str, table: Mapping[str, Any], first: Kernel) -> tuple[Any, ...] | None:
    """Return the values that a list gives the parameter. A list of gamma gives sigma2 too."""
    keys = list(kernel_numbers(first)) if isinstance(first, RBF) else [name]
    for key in keys:
        if isinstance(table.get(key), list):
            return tuple(getattr(with_number(first, key, value), name) for value in table[key])
    return None


def _varied(name: str, value: Any) -> tuple[Any, ...]:
    """Return the four values that the problems take in turn, starting with the teacher's."""
    if name == "degree":
        return (value, value + 1, value, value - 1 if value > 2 else value + 1)
    if value == 0:  # a coef0, which no factor would change
        return (0, 1, 0, 2)
    return tuple(fraction(value) * factor for factor in _FACTORS[name])
