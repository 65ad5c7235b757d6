"""The groups of options that several commands take."""

from __future__ import annotations

import itertools
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_type_hints

from typer import Argument, Option

from qpsvm.data.selection import DATA_OPTIONS, Selection, flag
from qpsvm.errors import InputError
from qpsvm.formulations.options import KERNEL_OPTIONS, OPTIONS

if TYPE_CHECKING:
    from qpsvm.formulations.formulation import Formulation

AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of the report.")]
DataFile = Annotated[
    Path,
    Argument(metavar="DATA", help="CSV, LIBSVM, ARFF, xlsx, mat or npz; - reads standard input."),
]

GRID_OPTIONS = "kernel", *KERNEL_OPTIONS, "epsilon", "nu", "prior_variance", "lam", "C"
"""The options of which `qpsvm tune` takes several values."""


def text(name: str, metavar: str, help: str) -> Any:
    """An option kept as text, so that a number such as 0.1 or 1/3 is taken exactly."""
    return Option(name, metavar=metavar, help=help, show_default=False)


def _flag(name: str, kind: Any, metavar: str, help: str) -> tuple[str, Any, None]:
    """Return a dataclass's field that Typer reads as the flag --name. `kind` is its type."""
    long_flag = "--" + name.replace("_", "-")
    if kind == bool | None:
        long_flag += f"/--no-{name}"
    if kind == tuple[str, ...]:
        kind = list[str]  # which is how Typer knows a flag that may be repeated
    flags = [flag(name), long_flag] if len(name) == 1 else [long_flag]
    option = Option(*flags, metavar=metavar or None, help=help, show_default=False)
    return name, Annotated[kind | None, option], None


def _formulation_flags() -> Iterator[tuple[str, Any, None]]:
    """Yield a flag for each option of a formulation that can be typed as text."""
    yield _flag("form", str, "NAME", "See `qpsvm formulations`. The default is soft.")
    for option in OPTIONS:
        if option.metavar:
            may_be_repeated = "=" in option.metavar  # as CLASS=X is, once for each class
            kind = list[str] if may_be_repeated else str
            yield _flag(option.name, kind, option.metavar, option.help)
    for name, declaration in KERNEL_OPTIONS.items():
        yield _flag(name, *declaration)


def _grid_flags() -> Iterator[tuple[str, Any, None]]:
    """Yield the flags of a formulation, of which those in `GRID_OPTIONS` may be repeated."""
    for name, annotation, default in _formulation_flags():
        kind, option = get_args(annotation)
        if name in GRID_OPTIONS:
            (single, _) = get_args(kind)
            kind = GenericAlias(list, single) | None
            option.help = f"{option.help.removesuffix('.')} (repeatable)."
        yield name, Annotated[kind, option], default


def _data_flags() -> Iterator[tuple[str, Any, None]]:
    """Yield a flag for each option on how a data file is read."""
    for name, kind in get_type_hints(Selection).items():
        yield _flag(name, kind, DATA_OPTIONS[name].metavar, DATA_OPTIONS[name].help)


_NEW_ROW_HELP = {
    "no_label": "The file has no labels.",
    "drop_missing": "Print ? for a row that has a missing cell.",
}
_NEW_ROW_OPTIONS = (
    *("label", "no_label", "labels", "ignore", "features", "drop_missing"),
    *("header", "decimal", "encoding", "base", "sheet"),
)
"""The data options that describe a file of new rows. A key settles the others."""


def _new_row_flags() -> Iterator[tuple[str, Any, None]]:
    kinds = get_type_hints(Selection)
    for name in _NEW_ROW_OPTIONS:
        option = DATA_OPTIONS[name]
        yield _flag(name, kinds[name], option.metavar, _NEW_ROW_HELP.get(name, option.help))


_NewRowFlags: Any = make_dataclass("NewRowFlags", _new_row_flags())
_FormFlags: Any = make_dataclass("FormFlags", _formulation_flags())
_GridFlags: Any = make_dataclass("GridFlags", _grid_flags())
_DataFlags: Any = make_dataclass("DataFlags", _data_flags())


def any_given(options: FormOptions | DataOptions) -> bool:
    """Say whether the user typed any flag of a group, even with a value such as 0."""
    return any(value is not None for value in vars(options).values())


class FormOptions(_FormFlags):  # type: ignore[misc]
    def formulation(self) -> Formulation:
        from qpsvm.formulations.formulation import formulation, with_named_kernel

        options = dict(vars(self))
        name = options.pop("form") or "soft"
        options["class_weight"] = _class_weight(self.class_weight)
        options["kernel"] = self.kernel or "linear"
        with naming_flags():
            return formulation(name, **with_named_kernel(options))


class GridOptions(_GridFlags):  # type: ignore[misc]
    def formulations(self) -> list[Formulation]:
        """Return a formulation for each combination of the values, with C or lam fastest."""
        from qpsvm.problem.kernels import options_of_kernel

        given = {name: values for name in GRID_OPTIONS if (values := getattr(self, name))}
        kernels = given.pop("kernel", None) or [_implied_kernel(given)]
        fixed = {name: value for name, value in vars(self).items() if name not in GRID_OPTIONS}
        of_any_kernel = {name for kernel in kernels for name in options_of_kernel(kernel)}
        forms = []
        for kernel in kernels:
            # An option that only another kernel of the grid takes is no mistake.
            of_others = of_any_kernel - set(options_of_kernel(kernel))
            varied = {name: values for name, values in given.items() if name not in of_others}
            for values in itertools.product(*varied.values()):
                chosen = dict(zip(varied, values, strict=True))
                forms.append(FormOptions(**fixed, **chosen, kernel=kernel).formulation())
        return list(dict.fromkeys(forms))


def _implied_kernel(options: Container[str]) -> str:
    """Return the kernel that a grid means if it gives a kernel's numbers, but not its name."""
    if "degree" in options:
        return "poly"
    return "rbf" if "gamma" in options or "sigma2" in options else "linear"


class DataOptions(_DataFlags):  # type: ignore[misc]
    def selection(self) -> Selection:
        return Selection.of(vars(self))


class NewRowOptions(_NewRowFlags):  # type: ignore[misc]
    def selection(self) -> Selection:
        return Selection.of(vars(self))


_OTHER_KEYWORDS = "form", "exact", "time_limit", "tol", "judge"
_NAME = "|".join([*(option.name for option in OPTIONS), *KERNEL_OPTIONS, *_OTHER_KEYWORDS])
_LEAD = "^|takes no |needs |needs its |Leave |Leave out |Set |parameter is |either |or(?= sigma2) "
"""The words after which a name such as "bias" means the option, and is not plain English."""
_KEYWORD = re.compile(
    rf'\b(?P<keyword>{_NAME})="(?P<value>[\w-]+)"|(?P<lead>{_LEAD})(?P<name>{_NAME})\b'
)
"""An option in a message: either keyword="value", or a bare name after one of those words."""


@contextmanager
def naming_flags() -> Iterator[None]:
    """Where an error names an option as Python's keyword, name its flag instead."""

    def as_flag(match: re.Match[str]) -> str:
        if match["keyword"]:
            return f"{flag(match['keyword'])} {match['value']}"
        return match["lead"] + flag(match["name"])

    try:
        yield
    except InputError as error:
        raise InputError(_KEYWORD.sub(as_flag, str(error))) from None


def _class_weight(entries: list[str] | None) -> dict[str, str] | str | None:
    """Turn the values of --class-weight into the option `class_weight`."""
    if not entries:
        return None
    if entries == ["balanced"]:
        return "balanced"
    if not all("=" in entry for entry in entries):
        raise InputError("--class-weight takes CLASS=X, once a class, or just balanced.")
    weights: dict[str, str] = {}
    for entry in entries:
        name, _, weight = entry.rpartition("=")
        if name in weights:
            raise InputError(f"--class-weight names the class {name!r} twice. Give it one weight.")
        weights[name] = weight
    return weights


@dataclass(frozen=True)
class TestOptions:
    test: Annotated[Path | None, text("--test", "FILE", "Also predict this file's rows.")] = None
    test_labels: Annotated[
        Path | None, text("--test-labels", "FILE", "Its labels, if they have their own file.")
    ] = None
    test_features: Annotated[
        str | None,
        text("--test-features", "NAME", "Its matrix. Without --test, that is in DATA itself."),
    ] = None
    test_label: Annotated[
        str | None, text("--test-label", "NAME", "The variable that holds its labels.")
    ] = None


@dataclass(frozen=True)
class SolveOptions:
    exact: Annotated[bool, Option("--exact", help="Also find the optimum in fractions.")] = False
    solver: Annotated[
        str | None,
        text(
            "--solver", "NAME", "A CVXPY solver or newton. By default OSQP, if the data is small."
        ),
    ] = None
    time_limit: Annotated[
        float | None, text("--time-limit", "SECONDS", "Stop then, with the bounds reached.")
    ] = None
    jobs: Annotated[
        int | None, text("--jobs", "N", "Solve so many parts of ovr or ovo at once.")
    ] = None
