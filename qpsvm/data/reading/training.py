"""What an answer key remembers of its training file, by which new rows are read without it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import cached_property
from qpsvm.data.reading.cells import Notation, unquoted
from qpsvm.data.reading.classes import class_called
from qpsvm.data.reading.examples import Label, Schema
from qpsvm.data.selection import Selection
from qpsvm.data.transformation import Transformation


@dataclass(frozen=True, eq=False)
class Training:
    """The features, classes and data options of a training file.

    It has neither the name nor the place of the label, unless an option gave one of them.
    """

    width: int
    """The number of features, before any encoding."""
    names: tuple[str, ...]
    """Their names, or nothing if any of them had none."""
    classes: Array
    """The classes that were solved for, after --positive and --classes."""
    selection: Selection
    transformation: Transformation | None
    task: str
    is_gram: bool
    """Whether a feature is the kernel's value at one training row."""

    @property
    def nominal(self) -> tuple[int, ...]:
        """The features that are one-hot encoded."""
        columns = self.transformation.columns if self.transformation else ()
        return tuple(k for k, column in enumerate(columns) if column.values)

    @property
    def had_label_column(self) -> bool:
        if self.selection.labels is not None:
            return False
        names_a_label = self.selection.label is not None or self.selection.only is not None
        return self.task != "nothing" or names_a_label

    @property
    def has_unlisted_labels(self) -> bool:
        """Whether the training file may have had labels that are not among `classes`."""
        return self.selection.positive is not None or self.selection.classes is not None

    def schema(self) -> Schema:
        """Return the schema of a table that holds just the features."""
        return Schema(
            self.width,
            columns=tuple(map(unquoted, self.names)) or ("",) * self.width,
            used=tuple(range(self.width)),
            has_label=False,
            nominal=self.nominal,
        )

    def class_of(self, label: Label) -> Label | None:
        """Return the class of which a file's label is a spelling, in any letter case, if any."""
        return self._spellings.get(label, self._spellings.get(str(label).casefold()))

    def could_be_labels(self, values: Sequence[Label | None]) -> bool:
        """Whether a column with these values could hold the labels. None is a missing value."""
        given = [value for value in values if value is not None]
        if self.task == "targets":
            return not any(isinstance(value, str) for value in given)
        if self.task == "nothing" or self.has_unlisted_labels:
            return all(isinstance(value, str | int) for value in given)
        if not self.nominal and all(isinstance(value, str) for value in given):
            return True  # since no feature holds text
        naming_a_class = sum(self.class_of(value) is not None for value in given)
        return 2 * naming_a_class >= len(given)

    def are_labels(self, values: Sequence[Label | None]) -> bool:
        """Whether a column's values show that it holds the labels, since they name the classes."""
        classes = (self.class_of(value) for value in set(values) if value is not None)
        return any(name is not None for name in classes) and self.could_be_labels(values)

    def truth(self, label: Label) -> Label | None:
        """Return what a right prediction is for a row with this label, or None if it has none.

        A label that is none of the key's classes is returned as it is, so that its row counts as
        wrong. There are two exceptions. With --classes, a label outside the pair gives None. With
        --positive, every other label belongs to "the rest", which is the first class.

        One-class predicts +1 for the class of --only, and −1 for an outlier.
        """
        if self.task == "targets":
            return None if isinstance(label, str) or math.isinf(label) else label
        if self.task == "nothing":
            if self.selection.only is not None:
                return -1 if class_called(self.selection.only, [label]) is None else 1
            return label if label in (1, -1) else None
        pair = self.selection.classes
        if pair is not None and all(class_called(name, [label]) is None for name in pair):
            return None
        found = self.class_of(label)
        if found is None and self.selection.positive is not None:
            rest: Label = self.classes.tolist()[0]
            return rest
        return label if found is None else found

    @cached_property
    def _spellings(self) -> dict[Label, Label]:
        """Each class, by its own value, by what a reader makes of it, and by its folded text."""
        classes = self.classes.tolist()
        spellings: dict[Label, Label] = {name: name for name in classes}
        for name in classes:
            text = unquoted(str(name))  # a key of the first release may have quotes in a class
            as_read = Notation().label(text)
            spellings.setdefault(text if as_read is None else as_read, name)
        for name in classes:
            spellings.setdefault(str(name).casefold(), name)
        return spellings
