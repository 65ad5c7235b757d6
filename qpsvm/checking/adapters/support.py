"""Which rows of the data a candidate's support vectors are."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import COUNTED_FROM_ONE, finite_numbers, row_numbers
from qpsvm.checking.adapters.fields import Fields
from qpsvm.data.arrays import as_numbers
from qpsvm.data.dataset import Dataset
from qpsvm.errors import InputError

_STORED_FORMS: list[Callable[[Array], Array]] = [
    lambda values: values,
    lambda values: np.strings.mod("%.8g", values),  # LIBSVM's model files
    lambda values: values.astype(np.float32),  # OpenCV
]
"""What libraries keep of a support vector's entries, when they do not keep its row number."""

_FLOAT32_TOLERANCE = 2e-7
"""An entry of a support vector may differ from its row's by this share, for it may be a float32."""

_OTHER_DATA = (
    "Give the data and the sample_weight that it was trained on, scaled in the same way, and "
    "save the model with all its digits."
)


def support_readings(fields: Fields, columns: int) -> list[dict[str, Any]]:
    """Take the support, and return each way in which it can be meant, the likeliest first.

    A reading holds `support` (row numbers), `support_vectors` (the rows themselves), both or
    neither. `columns` is the width of the data.
    """
    given = fields.take("support", "support_vectors")
    shape = _shape(given.get("support"))
    if 0 in _shape(given.get("support_vectors")):  # as with a precomputed kernel
        del given["support_vectors"]
    if "support_vectors" in given:
        if fields.vectors_from_zero is None:
            return [given]
        return [given, given | {"support_vectors": fields.vectors_from_zero}]
    if len(shape) != 2:
        return [given]
    as_vectors = {"support_vectors": given["support"]}
    if min(shape) > 1:
        return [as_vectors]
    # A single row or column may hold row numbers, or one vector, or vectors of one feature.
    if shape[0] > 0 and shape[1] == columns:
        return [as_vectors, given]
    return [given]


def _shape(value: Any) -> tuple[int, ...]:
    if value is None:
        return ()
    if hasattr(value, "shape"):
        return tuple(value.shape)
    return finite_numbers(value, "support").shape


def support_rows(
    fields: Fields, vector_classes: Array | None, data: Dataset, training_rows: Array
) -> Array | None:
    """Take the support from `fields`, and return it as numbers of the data's rows, or None.

    `vector_classes` is the class of each support vector, if that is known. `training_rows` are
    the numbers of the rows that the model was trained on, which its own numbers count.
    """
    given = fields.take("support", "support_vectors")
    vectors = given.get("support_vectors")
    if vectors is not None:
        vectors = _as_vectors(vectors, data.X.shape[1], fields.name("support_vectors"))
    if "support" in given:
        numberings = [training_rows]
        if fields.name("support") == "support_" and data.weights is not None:
            # SVC's support_ does not count the rows of weight 0.
            numberings.insert(0, training_rows[data.weights.nonzero()[training_rows]])
        return _rows_by_number(given["support"], vectors, numberings, data, fields.column_noise)
    if vectors is None:
        return None
    if vector_classes is not None and len(vector_classes) != vectors.shape[0]:
        vector_classes = None
    return _rows_by_entries(vectors, vector_classes, training_rows, data, fields.column_noise)


def _as_vectors(given: Any, columns: int, name: str) -> Matrix:
    """Return support vectors as (support, columns)."""
    if sparse.issparse(given):
        try:
            vectors = as_numbers(given, name).floats
        except InputError as error:
            raise MalformedError(str(error)) from None
    else:
        vectors = finite_numbers(given, name).floats
    if vectors.ndim < 2 and vectors.size % columns == 0:
        vectors = vectors.reshape(-1, columns)
    if vectors.ndim != 2 or vectors.shape[1] != columns:
        raise MalformedError(f"{name} has shape {vectors.shape}, but X has {columns} columns.")
    return vectors


def _rows_by_number(
    support: Any, vectors: Matrix, numberings: list[Array], data: Dataset, noise: Array | float
) -> Array:
    """Return the rows that `support` counts, by the first numbering that fits the `vectors`.

    A numbering lists the rows that the model may have counted as 0, 1, 2 and so on.
    """
    if vectors is None:
        return np.asarray(numberings[0][row_numbers(support, len(numberings[0]))])
    places = row_numbers(support, max(map(len, numberings)))
    for numbering in numberings:
        is_in_range = places.max(initial=0) < len(numbering)
        if is_in_range and are_rows(vectors, data.X.floats[numbering[places]], noise):
            return np.asarray(numbering[places])
    if places.all() and are_rows(vectors, data.X.floats[places - 1], noise):
        raise MalformedError(COUNTED_FROM_ONE)
    raise MalformedError(f"The model's support vectors are not these rows. {_OTHER_DATA}")


def are_rows(vectors: Matrix, rows: Matrix, noise: Array | float) -> bool:
    """Whether two (support, d) matrices agree. Each column may also be off by its `noise` (d,)."""
    if vectors.shape != rows.shape:
        return False
    rows = sparse.csr_array(rows)
    excess = abs(sparse.csr_array(vectors) - rows) - _FLOAT32_TOLERANCE * abs(rows)
    column_noise = np.broadcast_to(noise, rows.shape[1])
    return not (excess.data > column_noise[excess.indices]).any()


def _rows_by_entries(
    vectors: Matrix, vector_classes: Array | None, among: Array, data: Dataset, noise: Array | float
) -> Array:
    """Find each support vector among the rows numbered `among`, and return their numbers.

    A vector matches a row if they are equal in one of the `_STORED_FORMS`. No row is used twice. Of
    equal rows, those of the vector's class are taken first, and then those with a weight.
    """
    has_weight = np.ones(len(data), dtype=bool) if data.weights is None else data.weights.nonzero()
    among = among[np.argsort(~has_weight[among], kind="stable")]
    for stored_form in _STORED_FORMS:
        identities = _identities(vectors, stored_form, noise)
        row_identities = _identities(data.X.floats[among], stored_form, noise)
        equal_rows = defaultdict(list)
        for row, identity in zip(among, row_identities, strict=True):
            equal_rows[identity].append(row)
        if all(identity in equal_rows for identity in identities):
            break

    support = []
    for place, identity in enumerate(identities):
        unused = equal_rows[identity]
        if not unused:
            raise MalformedError(
                f"Support vector {place} of the model is no row of this data. {_OTHER_DATA}"
            )
        fitting = unused
        if vector_classes is not None:
            fitting = [row for row in unused if data.codes[row] == vector_classes[place]]
        rivals = [row for row in fitting if has_weight[row]]
        differ_in_class = len(set(data.codes[rivals])) > 1
        # If the model has as many such vectors as there are rivals, every rival is one of them.
        if differ_in_class and identities[place:].count(identity) < len(rivals):
            raise MalformedError(
                f"Support vector {place} could be row {rivals[0]} or an equal row of another "
                "class. Give the support as row numbers."
            )
        chosen = fitting[0] if fitting else unused[0]
        unused.remove(chosen)
        support.append(chosen)
    return np.array(support, dtype=int)


def _identities(
    rows: Matrix, stored_form: Callable[[Array], Array], noise: Array | float
) -> list[tuple[Any, ...]]:
    """Return each row's pairs of an index and a stored entry. Entries within `noise` count as 0."""
    X = sparse.csr_array(rows).sorted_indices()
    column_noise = np.broadcast_to(noise, X.shape[1])
    X.data[abs(X.data) <= column_noise[X.indices]] = 0
    X.eliminate_zeros()
    with np.errstate(over="ignore"):
        entries = list(zip(X.indices.tolist(), stored_form(X.data).tolist(), strict=True))
    return [tuple(entries[start:end]) for start, end in itertools.pairwise(X.indptr)]
