"""What a file's labels mean to a regression, and to one-class, which needs none."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from qpsvm.arithmetic.numbers import Array, each, fraction
from qpsvm.data.arrays import as_numbers
from qpsvm.data.labels import listed
from qpsvm.data.reading.classes import distinct, find, fit_for_a_command, refuse_other_spellings
from qpsvm.data.reading.examples import Examples, Label
from qpsvm.data.reading.obstacles import DoubtError, Remedy
from qpsvm.data.selection import Selection
from qpsvm.data.settings import MAX_CLASSES_OFFERED
from qpsvm.errors import InputError


def refuse_odd_targets(examples: Examples) -> None:
    """Refuse a regression's target that is text or infinite."""
    for row, target in enumerate(examples.labels):
        if isinstance(target, str):
            raise InputError(
                f"A regression needs a number as each row's target, but {examples.place(row)}, "
                f"{examples.label} has {target[:40]!r}. Correct it, or name the targets' column "
                "with --label. For classes, choose a classifier such as --form soft."
            )
        if isinstance(target, float) and math.isinf(target):
            raise InputError(
                f"The target at {examples.place(row)}, {examples.label} is infinite, or too large "
                "for a float. Correct it."
            )


def target_array(values: Sequence[object]) -> Array:
    """Return floats or, if some target is no float's shortest decimal, `Fraction`s."""
    if all(isinstance(value, float) for value in values):
        return np.array(values)
    targets = as_numbers(np.array(values, dtype=object), "y")
    return np.asarray(targets.floats if targets.exact is None else each(fraction, targets.exact))


def the_one_class(examples: Examples, selection: Selection) -> Label:
    """Return the label of the rows to train on, or refuse a file of several classes."""
    refuse_other_spellings(examples, ())
    classes = list(distinct(examples))
    if selection.only is not None:
        return find("--only", selection.only, classes)
    if len(classes) == 1:
        return classes[0]
    fix = "Keep the rows of one class with --only CLASS"
    if examples.schema.base is None:  # the file is not LIBSVM, so any column may be the label
        fix += ", and name another label with --label. If the file has no label, add --no-label"
    if not classes:
        raise InputError(f"Every label in {examples.label} is missing. {fix}.")
    values = f"{len(classes):,} values ({listed(classes, 5)})"
    cause = f"one-class takes no classes, but the label, {examples.label}, has {values}."
    if examples.label_is_guessed:
        cause = (
            f"It is unclear whether {examples.label}, with {values}, is a label or a feature, and "
            "one-class takes no classes."
        )
    names = fit_for_a_command(classes)[:MAX_CLASSES_OFFERED]
    raise DoubtError(
        f"{cause} {fix}.",
        *(Remedy({"only": name}, f"the class is {name!r:.40}") for name in names),
        Remedy({"no_label": True}, "there is no label"),
    )


def one_class_labels(examples: Examples, inlier: Label | None) -> dict[Label, Label]:
    """Return +1 or −1 for each label of a test file. `inlier` is the training file's, if any."""
    refuse_other_spellings(examples, () if inlier is None else (inlier,))
    first = distinct(examples)
    if inlier is not None:
        return {label: 1 if label == inlier else -1 for label in first}
    for label, row in first.items():
        if label not in (1, -1):
            raise InputError(
                f"The label at {examples.place(row)}, {examples.label} is {label!r:.40}. The "
                "training file has no label to match it with, so write +1 for a row of the class "
                "and -1 for an outlier."
            )
    return {1: 1, -1: -1}
