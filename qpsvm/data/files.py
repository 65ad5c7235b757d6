"""Data files, read into the arrays that `solve` takes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from qpsvm.arithmetic.numbers import Matrix, each, fraction
from qpsvm.data.reading import arff, arrays, grids
from qpsvm.data.reading.classes import (
    distinct,
    fit_for_a_command,
    is_measured,
)
from qpsvm.data.reading.columns import tabular
from qpsvm.data.reading.examples import Examples, Label, Schema
from qpsvm.data.reading.label_file import with_labels
from qpsvm.data.reading.libsvm_format import is_libsvm, libsvm
from qpsvm.data.reading.obstacles import (
    MendableError,
    ObstacleError,
    Options,
    Remedy,
    joined,
    mendable,
)
from qpsvm.data.reading.source import File, decoded_lines
from qpsvm.data.selection import ARRAYS, DATA_OPTIONS, Selection, flag
from qpsvm.data.table import Table
from qpsvm.data.tabulation import table_of
from qpsvm.data.transformation import Transformed
from qpsvm.errors import InputError

__all__ = ["Selection", "Table", "read", "read_table", "read_test"]

_Reader = Callable[[Selection, Schema | None, str], Examples]
"""Picks examples from a parsed file, given the options, any training schema, and the task."""


def read(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    ignore: Iterable[str | int] | str | int = (),
    positive: object = None,
    classes: Iterable[object] | None = None,
    drop_missing: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    base: int | None = None,
    sheet: str | None = None,
    only: object = None,
    no_label: bool = False,
    one_hot: bool = False,
    nominal: Iterable[str | int] | str | int = (),
    scale: str | None = None,
    labels: str | os.PathLike[str] | None = None,
    features: str | None = None,
    keep: Iterable[str | int] | str | int = (),
    missing_as_value: bool = False,
    like: str | os.PathLike[str] | None = None,
    test_features: str | None = None,
    test_label: str | int | None = None,
    test_labels: str | os.PathLike[str] | None = None,
    task: str = "classes",
) -> tuple[Matrix, Any]:
    """Read a data file as the command line does, and return `(X, y)`.

    The keywords are the command line's data options. With `like`, the path of the training file,
    this is a file to test on: it gets that file's columns, classes, encoding and scaling. `label`,
    `labels` and `features` then speak of the training file, and their `test_` forms of this one.

    `task` says what y holds, as a formulation's `.task` does: "classes", a regression's "targets",
    or for one-class "nothing". Then y is None if the file has no labels. If it has, y is +1, or
    in a test file −1 for a row of another class.

    `X` is an array of floats, or a CSR array for a LIBSVM file or a sparse matrix that is not
    scaled. It holds `Fraction`s if a number, such as 1/3, is no float's shortest decimal.

    Notes
    -----
    Headers. The header is a row of words, one a column, and titles above it and units below it are
    skipped. A `#` line with one word a column, as from `numpy.savetxt`, is a header too. So are
    numbers with a label's name, such as `400,410,class`, and pandas' `0,1,2,3,4,…`. A shorter count
    may be data, and is asked about unless the rows below settle it. In a table without numbers, the
    first row is data if each of its words comes again in its column. It is the header if none
    does, and it has a label's name or 20 rows below it. An unnamed first column of distinct names
    or whole numbers holds the row names of pandas or R, and is left out.

    Decimal marks. One cell such as `1,5` or `1.234,5` settles a table's mark, and `1,234` does
    not. If all are like `1,234`, the mark must be the usual one (a comma between semicolons, else
    a point), or `decimal` is asked for. Lines such as `1,5` are two columns, unless you give
    `decimal="comma"`. It is asked for if they could be one column, and a lone name above them or a
    line such as `1,05` suggests so. Once the mark is given, the other mark or a space may separate
    thousands.

    Labels. Where a header leaves the label in doubt, the error gives a call for each choice.
    Labels that look like a measurement are refused by a classifier, and so are two that differ only
    in letter case, unless an ARFF header declares both. `1`, `+1`, `1.0` and `'1'` are the integer
    1. With `positive="ash"` the other rows get the label `(not ash)`, unless `ash` already is the
    second of two classes.

    One class. A file holds features alone if it has one column, LIBSVM rows without a first field,
    or no column that could be the label. Without a header, that could only be the last, and it is
    the class if it has one value throughout. A label with several values is refused until `only`
    chooses one. If the training file has no labels, the test file may have none either, or one
    more column that holds +1 and −1.

    Arrays. The features are `X`, `data`, `features` or the only matrix, and are transposed if only
    their columns match y. A lone matrix holds the labels in its last column.

    LIBSVM. Indices start at 0 if a 0 occurs, and else at 1. A test file gets the training file's
    base, and is padded to its width. One that uses further columns keeps them, unless it is
    scaled, since they count in an RBF kernel's distances. `--test` takes the training rows to be 0
    there; in Python, widen them with `X.resize` before you solve. The layout for a precomputed
    kernel begins each row with `0:number` or `0:?`, which `ignore=0` leaves out.
    """
    selection = Selection.of(locals())
    test = {"test_features": test_features, "test_label": test_label, "test_labels": test_labels}
    if like is None and any(value is not None for value in test.values()):
        raise InputError("The test_ options are for a test file. Name the training file: like.")
    try:
        table = read_table(path if like is None else like, selection, task=task)
    except MendableError as error:
        others = {"like": like, **test, "task": None if task == "classes" else task}
        raise InputError(error.message(partial(_call, path, selection, others))) from None
    if like is not None:
        table = read_test(path, table, test_features, test_label, test_labels)
    for note in table.warnings:
        warnings.warn(f"{note}.", stacklevel=2)
    X = table.X.floats if table.X.exact is None else each(fraction, table.X.exact)
    if table.transformation is not None:
        X = Transformed.of(X, table.transformation)
    return X, table.y if table.schema.has_label else None


def _call(
    path: str | os.PathLike[str], selection: Selection, others: Options, further: Options
) -> str:
    """Write the user's call of `read` again, with further options.

    `others` are the call's keywords that are no data options, such as `like` and `task`.
    """

    def literal(value: object) -> str:
        return repr(os.fspath(value) if isinstance(value, os.PathLike) else value)

    keywords = {**joined(selection.record(), further), **others}
    written = [f"{name}={literal(value)}" for name, value in keywords.items() if value is not None]
    return f"qpsvm.read({', '.join([literal(path), *written])})"


def read_test(
    path: str | os.PathLike[str], training: Table, features: object, label: object, labels: object
) -> Table:
    """Read a test file, whose rows and labels may lie elsewhere than the training file's."""
    selection = training.selection.for_test(features, label, labels)
    table = read_table(path, selection, training, training.task)
    if table.kind not in ARRAYS and (features is not None or (label is not None and not labels)):
        raise InputError(
            "--test-features and --test-label name variables of a mat or npz file. A table's "
            "columns are matched with the training file's, so leave them out."
        )
    return table


def read_table(
    path: str | os.PathLike[str] | File,
    selection: Selection,
    like: Table | None = None,
    task: str = "classes",
    *,
    is_binary: bool = False,
) -> Table:
    """Read a data file, or `-` for standard input, for a formulation with this `task`.

    `like` is the training table of a test file. `is_binary` says that the formulation takes two
    classes, which the choices in an error must then give it.
    """
    selection.refuse_unused(task)
    file = path if isinstance(path, File) else File(path)

    parse = lru_cache(maxsize=1)(partial(parsed, file))  # an error's choices parse it only once
    # If the labels have a file of their own, this one holds features alone.
    task_of_file = task if selection.labels is None else "nothing"

    def attempt(selection: Selection) -> Table:
        kind, content = parse(selection.layout(), task_of_file)
        if like is None:
            refuse_unused_options(kind, selection)
        examples = _examples(_reader(kind, content), selection, like.schema if like else None, task)
        return table_of(kind, examples, selection, like, task)

    def try_choice(selection: Selection) -> None:
        """Raise an error unless a command with these options would work."""
        classes = {*attempt(selection).renamed.values()}
        if is_binary and len(classes) > 2:
            raise _too_many_classes(classes)

    try:
        return attempt(selection)
    except ObstacleError as error:
        if like is not None:  # a test file is read with the training file's options
            raise InputError(f"{file}: {error}") from None
        raise mendable(file, error, selection, try_choice) from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _too_many_classes(classes: Collection[Label]) -> ObstacleError:
    names = sorted(fit_for_a_command(classes))[:1]
    return ObstacleError(
        f"A label with {len(classes):,} classes needs --multiclass, --classes or --positive.",
        *(Remedy({"positive": name}, f"{name!r:.40} is set against the rest") for name in names),
    )


def parsed(file: File, layout: Selection, task: str) -> tuple[str, Any]:
    """Return a file's format, and its content: named arrays, LIBSVM's lines, or else a `Grid`."""
    raw, ending = file.contents()
    if ending == ".mat":
        return "MATLAB", arrays.matlab(raw)
    if ending in (".npz", ".npy"):
        return "NumPy", arrays.numpy(raw)
    if ending == ".xlsx":
        return "xlsx", grids.workbook(raw, layout)
    lines = decoded_lines(raw, layout.encoding)
    if arff.is_arff(lines):
        return "ARFF", arff.arff(lines)
    if is_libsvm(lines):
        return "LIBSVM", lines
    return "text table", grids.delimited(lines, layout, task)


def _reader(kind: str, content: Any) -> _Reader:
    if kind in ARRAYS:
        return partial(arrays.from_arrays, content)
    return partial(libsvm if kind == "LIBSVM" else tabular, content)


def refuse_unused_options(kind: str, selection: Selection) -> None:
    for option in selection.record():
        formats = DATA_OPTIONS[option].formats
        if formats and kind not in formats:
            raise InputError(f"Its format ({kind}) has no use for {flag(option)}. Leave that out.")


def _examples(reader: _Reader, selection: Selection, like: Schema | None, task: str) -> Examples:
    """Return all the rows of a file, with their labels."""
    if selection.labels is not None:
        # The labels have a file of their own, so read this one as features alone, as for one-class.
        alone = replace(selection, no_label=True, label=None, labels=None, only=None, positive=None)
        if like is not None:
            like = replace(like.without_label(), label_is_apart=True)
        examples = reader(alone, like, "nothing")
        if examples.schema.has_label:
            raise InputError("It has labels or a further column of its own. Leave that out.")
        return with_labels(examples, selection, task)
    examples = reader(selection, like, task)
    if (
        task == "nothing"
        and like is None
        and selection.only is None
        and _guessed_label_is_a_feature(examples)
    ):
        examples = reader(replace(selection, no_label=True), like, task)
    return examples


def _guessed_label_is_a_feature(examples: Examples) -> bool:
    """Whether the last column, which was only guessed to be the label, holds measurements."""
    is_text = all(isinstance(label, str) for label in distinct(examples))
    return examples.label_is_guessed and not is_text and is_measured(examples)
