"""From all the rows of a file to the `Table` that is solved or tested on.

A training file settles the classes, the encoding and the scaling. A test file is fitted to those of
its training file, which is called `like` here.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from qpsvm.data.arrays import as_matrix
from qpsvm.data.labels import encode
from qpsvm.data.reading.classes import (
    classes_of,
    distinct,
    kept_rows,
    renaming,
)
from qpsvm.data.reading.examples import Examples, Label, Schema
from qpsvm.data.reading.targets import (
    one_class_labels,
    refuse_odd_targets,
    target_array,
    the_one_class,
)
from qpsvm.data.selection import Selection
from qpsvm.data.table import Table
from qpsvm.data.transformation import Column, Raw, Transformation, refuse_large_matrix
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted


def table_of(
    kind: str, examples: Examples, selection: Selection, like: Table | None, task: str
) -> Table:
    """Keep the rows that the options in `selection` choose, and encode and scale them.

    `kind` names the file's format. `task` says what y holds: "classes", a regression's "targets",
    or "nothing" for one class. `like` is None if this is the training file.
    """
    if like is not None:
        _refuse_other_width(examples.schema, like.schema)
    known, renamed = _known_and_renamed_labels(examples, selection, like, task)
    kept, dropped = kept_rows(examples, renamed, selection.drop_missing)
    labels = [label for label in compress(examples.labels, kept) if label is not None]
    if task == "targets":
        y = target_array(labels)
    else:
        y = np.array([renamed[label] for label in labels])
    if task == "classes" and like is None and len(set(y.tolist())) < 2:
        raise InputError(
            f"Every row that was kept has the label {y.tolist()[0]!r:.40} in {examples.label}. "
            "Give rows of a second class, name the classes' column with --label, or choose "
            "--form one-class."
        )
    X = as_matrix(examples.X if kept.all() else examples.X[kept])
    raw = Raw(X, {k: words[kept].tolist() for k, words in examples.words.items()})
    transformation = like.transformation if like else _fitted(examples, raw, selection.scale)
    # `base` is the first index of a LIBSVM file. A key keeps the selection in order to read new
    # rows, so the base is put there where those rows could not reveal it. Rows that happen to lack
    # the index 0 would be taken to start at 1, and the indices of --ignore for names of columns.
    base = examples.schema.base
    if like is None and base is not None and (base == 0 or selection.ignore):
        selection = replace(selection, base=base)
    return Table(
        X=X if transformation is None else transformation.applied(raw),
        y=y,
        raw=raw,
        transformation=transformation,
        kind=kind,
        label=examples.label,
        notes=(kind, *examples.notes),
        dropped=tuple(dropped),
        warnings=tuple(transformation.unseen(raw)) if transformation else (),
        is_test=like is not None,
        selection=selection,
        schema=examples.schema,
        known=known,
        renamed=renamed,
        task=task,
    )


def _refuse_other_width(test: Schema, training: Schema) -> None:
    are_both_libsvm = test.base is not None and training.base is not None
    if test.width != training.width and not are_both_libsvm:
        raise InputError(
            f"It has {counted(test.width, 'feature')}, and the training file "
            f"{training.width:,}. Give it the same ones."
        )


def _fitted(examples: Examples, raw: Raw, scale: str | None) -> Transformation | None:
    """Fit the encoding and the scaling to a training file's rows, if it needs either."""
    if scale is None and not raw.words:
        return None
    schema = examples.schema
    refuse_large_matrix(raw.numbers.shape[0], schema.width)
    names = schema.feature_names() or ("",) * schema.width
    values = {}
    for k, words in raw.words.items():
        sorted_words, _ = encode(words)
        values[k] = tuple(sorted_words.tolist())
    values |= examples.declared
    columns = [
        Column(name or int(examples.handle(k)), values.get(k)) for k, name in enumerate(names)
    ]
    return Transformation.fitted(raw, columns, scale)


def _known_and_renamed_labels(
    examples: Examples, selection: Selection, like: Table | None, task: str
) -> tuple[tuple[Label, ...], Mapping[Label, Label]]:
    """Return a table's `known` and `renamed`, or refuse labels that the task cannot use.

    `known` lists the training file's labels. `renamed` maps each label whose rows are kept to the
    value that those rows get in y.
    """
    if task == "targets":
        refuse_odd_targets(examples)
        return (), {target: target for target in distinct(examples)}
    if task == "nothing":
        if like is not None:
            training_class = like.known[0] if like.known else None
            return like.known, one_class_labels(examples, training_class)
        if not examples.schema.has_label and selection.only is not None:
            raise InputError("It has no labels for --only to choose by. Leave that out.")
        inlier = the_one_class(examples, selection)
        known = (inlier,) if examples.schema.has_label else ()
        return known, {inlier: 1}
    if like is not None:
        classes_of(examples, selection, like.known)  # refuses labels that the training file lacks
        return like.known, like.renamed
    classes = classes_of(examples, selection, ())
    return tuple(classes), renaming(classes, selection)
