"""Which columns of new rows are a key's features, and which is their label, if they have one.

Throughout, `given` holds the options that the user gave for the new file, and `values(j)` returns
the cells of column j as labels.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from qpsvm.data.labels import listed
from qpsvm.data.reading.cells import unquoted
from qpsvm.data.reading.examples import LABEL_NAMES, Label, named
from qpsvm.data.reading.obstacles import DoubtError, Remedy
from qpsvm.data.reading.sheet import Sheet
from qpsvm.data.reading.training import Training
from qpsvm.data.selection import Selection
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted

Values = Callable[[int], Sequence[Label | None]]


def features_and_label(
    table: Sheet, present: list[int], values: Values, training: Training, given: Selection
) -> tuple[list[int], int | None]:
    """Choose among the `present` columns: by name if both files have a header, else by place."""
    left_out = {table.find("--ignore", name) for name in given.ignore}
    label = None if given.label is None else table.find("--label", given.label)
    columns = [j for j in present if j not in left_out and j != label]
    seeks_label = label is None and not given.no_label
    old_ignored = named(table.names, *training.selection.ignore)

    if training.names and any(table.names):
        features = _by_name(table, columns, training)
        if seeks_label:
            others = [j for j in columns if j not in {*features, *old_ignored}]
            label = _label_among(others, table, values, training)
        return features, label

    columns = [j for j in columns if j not in old_ignored]
    if seeks_label:
        # Where no column is to spare, a y is more likely a coordinate.
        has_spare = len(columns) > training.width
        suspects = [j for j in columns if has_spare or table.names[j].lower() != "y"]
        label = _named_label(suspects, table, training)
        columns = [j for j in columns if j != label]
    if len(columns) == training.width:
        return columns, label
    # The training file's --ignore may have given its columns by number. Those numbers are tried
    # only if the user leaves out no column here, and none of them was found by name.
    numbers = () if given.ignore or old_ignored else training.selection.ignore
    return _Places(table, values, training, given).chosen(columns, label, numbers)


def _by_name(table: Sheet, columns: list[int], training: Training) -> list[int]:
    """Return the column of each feature. Features that share a name are matched in order."""
    places: dict[str, list[int]] = {}
    for j in columns:
        places.setdefault(table.names[j], []).append(j)
    names = [name if name in places else unquoted(name) for name in training.names]
    # A name that no column has exactly may match in another letter case. It takes no column whose
    # name is exactly that of another feature.
    for name in {*names} - places.keys():
        places[name] = [j for j in named(table.names, name) if table.names[j] not in names]
        places[name] = [j for j in places[name] if j in columns]

    header = listed([table.names[j] for j in columns], 20)
    if lacking := [name for name in names if not places[name]]:
        raise InputError(
            f"It lacks {counted(len(lacking), 'column')} of the training file: {listed(lacking)}. "
            f"Its columns are {header}."
        )
    features = [places[name].pop(0) for name in names if places[name]]
    if len({*features}) < len(names) or any(places[name] for name in names):
        name = next(name for name in names if len(named(table.names, name)) != names.count(name))
        raise InputError(
            f"It needs {counted(names.count(name), 'column')} called {name!r}, as the training "
            f"file has. Its columns are {header}."
        )
    return features


def _named_label(columns: list[int], table: Sheet, training: Training) -> int | None:
    """Return the one column with the name that --label gave in training, or else a usual one."""
    for wanted in ([training.selection.label or ""], LABEL_NAMES):
        matches = [j for j in named(table.names, *wanted) if j in columns]
        if len(matches) == 1:
            return matches[0]
    return None


def _label_among(others: list[int], table: Sheet, values: Values, training: Training) -> int | None:
    """Return the label's column among `others`, which are no features, or None if it is unclear.

    Its name decides first. Failing that, it is the only column whose values name the classes, or in
    a task without classes, the column whose number --label gave in training.
    """
    label = _named_label(others, table, training)
    if label is not None:
        return label
    if training.task == "classes":
        fitting = [j for j in others if training.are_labels(values(j))]
    else:
        place = _place(training.selection.label, len(table.names))
        fitting = [j for j in others if j == place and training.could_be_labels(values(j))]
    return fitting[0] if len(fitting) == 1 else None


def _place(name: str | None, width: int) -> int | None:
    """Return the column that an option gave by its number, or None if it gave no such number."""
    if name is not None and re.fullmatch(r"-?[0-9]{1,9}", name) and -width <= int(name) < width:
        return int(name) % width
    return None


class _Places:
    """Matches columns by place, when there are more or fewer of them than features.

    They must be the training file's, with or without its label, or else the features and a label.
    """

    def __init__(self, table: Sheet, values: Values, training: Training, given: Selection) -> None:
        self.table = table
        self.values = values
        self.training = training
        self.given = given

    def chosen(
        self, columns: list[int], label: int | None, ignored: Collection[str]
    ) -> tuple[list[int], int | None]:
        """Return the features among `columns`, and the label's column if there is one.

        `label` is known already, or None. `ignored` is the training file's --ignore. The columns
        to spare must be those that training ignored, or a label, or both.
        """
        spare = len(columns) - self.training.width
        seeks_label = label is None and not self.given.no_label
        count = len({*ignored})
        left_out = None
        if count and (spare == count or (seeks_label and spare == count + 1)):
            left_out = self._ignored(ignored, columns, label is not None or spare > count)

        if left_out is not None:
            if seeks_label and spare == count == 1:
                self._refuse_if_labelled(columns, left_out)
            columns = [j for j in columns if j not in left_out]
            if spare == count:
                return columns, label
        elif not (seeks_label and spare == 1):
            raise self._other_number(len(columns), label)

        # One column is still to spare, and must be the label. Its number in the training file holds
        # here only if this file has all the columns that training ignored.
        is_as_in_training = left_out is not None or not count
        label = self._label(columns, left_out or [], is_as_in_training)
        return [j for j in columns if j != label], label

    def _ignored(
        self, names: Collection[str], columns: list[int], has_label: bool
    ) -> list[int] | None:
        """Return the columns that training left out, or None if the key does not place them.

        `names` are their numbers in the training file, as text. They shift if only one of the two
        files has a column of labels. `has_label` says whether this file has one.
        """
        # For each column of the training file, its place in this one.
        slots: list[int | None] = [*range(len(self.table.names))]
        old_label = self.training.selection.label
        if has_label and not self.training.had_label_column:
            slots.pop()  # the label is taken to be this file's last column
        elif self.training.had_label_column and not has_label:
            width = len(slots) + 1
            place = _place(old_label, width)
            if old_label is None and not self.training.names:
                # Without a header or --label, the label was the last column that was not ignored.
                place = max({*range(width)} - {_place(name, width) for name in names})
            if place is None:
                return None
            is_blank = place < len(slots) and place not in columns  # the label's cells are empty
            if not is_blank:
                slots.insert(place, None)
        places = [_place(name, len(slots)) for name in {*names}]
        left_out = [j for j in columns if any(j == slots[k] for k in places if k is not None)]
        return left_out if len(left_out) == len(places) else None

    def _refuse_if_labelled(self, columns: list[int], left_out: list[int]) -> None:
        """One spare column may be the label, instead of the column that training left out."""
        for j in (columns[-1], columns[0]):
            if j not in left_out and self.training.are_labels(self.values(j)):
                ignored = self.table.describe(left_out[0])
                raise DoubtError(
                    f"It has one column more than the key has features. That may be {ignored}, "
                    f"which training left out, or a label in {self.table.describe(j)}. Say which, "
                    "with --no-label or --label.",
                    Remedy({"no_label": True}, f"there is no label, and {ignored} is left out"),
                    self._as_label(j),
                )

    def _label(self, columns: list[int], left_out: list[int], is_as_in_training: bool) -> int:
        """Return the one of `columns` that is no feature, or ask the user."""
        training = self.training
        old_label = training.selection.label if training.had_label_column else None
        has_header = bool(training.names) or any(self.table.names)
        expected = None
        if old_label is not None and is_as_in_training:
            expected = _place(old_label, len(self.table.names))
        elif old_label is None and not has_header and is_as_in_training:
            expected = columns[-1]
        if expected is not None and expected in columns:
            if training.could_be_labels(self.values(expected)):
                return expected
            cause = f"{self.table.describe(expected)} does not hold the key's labels"
        else:
            fitting = [j for j in (columns[0], columns[-1]) if training.are_labels(self.values(j))]
            if len(fitting) == 1:
                return fitting[0]
            cause = "the key does not say which"

        ends = [columns[-1], columns[0]]
        with_first = [self.table.handle(j) for j in (*left_out, columns[0])]
        raise DoubtError(
            f"It has one column more than the key has features, and {cause}. Name that column "
            "with --label, or leave it out with --ignore.",
            *(self._as_label(j) for j in ends if training.could_be_labels(self.values(j))),
            Remedy({"ignore": with_first}, f"{self.table.title(columns[0])} is no feature"),
        )

    def _as_label(self, j: int) -> Remedy:
        return Remedy({"label": self.table.handle(j)}, f"the label is {self.table.title(j)}")

    def _other_number(self, count: int, label: int | None) -> InputError:
        training = self.training
        beside = "" if label is None else f" beside the label, {self.table.describe(label)}"
        names = f" ({listed(training.names)})" if training.names else ""
        cause = (
            f"It has {counted(count, 'column')}{beside}, and the key has "
            f"{counted(training.width, 'feature')}{names}."
        )
        if count < training.width:
            last = repr(training.names[count]) if training.names else count
            return InputError(
                cause, f"In the key's order, those from column {last} on are lacking."
            )
        header = "give it a header, or " if training.names else ""
        return InputError(
            cause, f"To say which they are, {header}leave out the others with --ignore and --label."
        )
