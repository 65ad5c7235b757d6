"""How the constraints relate to the examples.

A constraint's vector is z = φ(x) ⊗ u, for its example x and a code u of small whole numbers, one
for each weight vector. The z are never formed: `margins` applies them to scores, and `beta` is its
transpose. Constraints that share a slack form a group, and an array over constraints has the shape
(groups, constraints in a group).
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.midpoint_radius import signed
from qpsvm.arithmetic.numbers import Array, cached_array, places_of, read_only


class Layout(ABC):
    size: int
    """The number of examples."""
    outputs: int
    """The number of weight vectors."""
    width: int
    """The number of constraints in a group."""
    groups_each: int
    """The number of groups of one example."""
    output_shape: tuple[int, ...]
    """The shape in which users see one number for each weight vector."""
    shared_slack = False
    """Whether all constraints of an example are one group."""

    @property
    @abstractmethod
    def patterns(self) -> Array:
        """A whole number for each example, equal where their codes are."""

    @abstractmethod
    def margins(self, scores: Value) -> Value:
        """Return z·w for every constraint, from the scores w·φ(xᵢ), (examples, outputs)."""

    @abstractmethod
    def beta(self, alpha: Value) -> Value:
        """Return the coefficients of Σ α z on the examples, (examples, outputs)."""

    @abstractmethod
    def code(self, groups: Array, places: Array) -> Array:
        """Return the code of the constraint at each of these places in these groups."""

    def first_codes(self, groups: Array) -> Array:
        """Return the code of each group's first constraint, (groups, outputs).

        Unless constraints share a slack, that is the group's only one.
        """
        return self.code(groups, np.zeros_like(groups)).astype(int)

    def codes_after_slack(self, groups: Array) -> Array:
        """Return the codes of some groups, (groups, 1 + width, outputs).

        Entry 0 of each group is a code of zeros, which stands for the group's slack.
        """
        codes = np.zeros((len(groups), 1 + self.width, self.outputs), dtype=int)
        codes[:, 1:] = self.code(groups[:, None], np.arange(self.width))
        return codes

    @abstractmethod
    def by_example(self, values: Value) -> Value:
        """Return values over the constraints in the shape in which users see α."""

    def by_group(self, values: Value) -> Value:
        """Return values over the groups in the shape in which users see the slacks."""
        return self.by_example(values)

    @abstractmethod
    def by_constraint(self, values: Value) -> Value:
        """The inverse of `by_example`."""

    @abstractmethod
    def subset(self, examples: Array) -> Layout: ...

    @property
    def shape(self) -> tuple[int, int]:
        return self.size * self.groups_each, self.width

    def groups_of(self, examples: Array) -> Array:
        """Return all groups of these examples, in order."""
        first_groups = examples[:, None] * self.groups_each
        return np.asarray(first_groups + np.arange(self.groups_each)).ravel()

    def examples_with(self, marked: Array) -> Array:
        """Return the examples that have a marked group or constraint."""
        marks_per_example = marked.size // self.size
        places = places_of(marked)
        if marks_per_example == 1:
            return places
        examples = places // marks_per_example
        is_first_mark = np.diff(examples, prepend=-1) > 0
        return np.asarray(examples[is_first_mark])


class Signs(Layout):
    """One weight vector. Each example has a few constraints, with a slack each.

    `signs` holds their codes, (examples, constraints of each). A classifier's are its labels ±1.
    """

    outputs = 1
    width = 1
    output_shape = ()

    def __init__(self, signs: Array) -> None:
        self.signs = read_only(signs.astype(np.int8))
        self.size, self.groups_each = signs.shape

    @property
    def patterns(self) -> Array:
        # Each sign is −1, 0 or 1, so an example's signs are the digits of a number in base 3.
        return np.asarray(self.signs @ 3 ** np.arange(self.groups_each))

    def margins(self, scores: Value) -> Value:
        return signed(scores, self.signs).reshape(-1, 1)

    def beta(self, alpha: Value) -> Value:
        terms = signed(alpha.reshape(self.size, self.groups_each), self.signs)
        if self.groups_each == 1:
            return terms
        if self.groups_each == 2:  # NumPy is slow to sum along a short axis
            return terms[:, :1] + terms[:, 1:]
        return terms.sum(axis=1)[:, None]

    def code(self, groups: Array, places: Array) -> Array:
        groups = groups + 0 * places  # every place is 0, and only its shape counts
        return np.asarray(self.signs.ravel()[groups][..., None])

    def by_example(self, values: Value) -> Value:
        return values.reshape(-1) if self.groups_each == 1 else values.reshape(*self.signs.shape)

    def by_constraint(self, values: Value) -> Value:
        return values.reshape(*self.shape)

    def subset(self, examples: Array) -> Signs:
        return Signs(self.signs[examples])


class Rivals(Layout):
    """A weight vector for each class. An example has a constraint for each other class, or *rival*.

    That constraint's code has 1 at the example's own class, −1 at the rival, and 0 elsewhere.
    """

    def __init__(self, labels: Array, classes: int, *, shared_slack: bool) -> None:
        self.labels = read_only(labels)
        self.size = len(labels)
        self.shared_slack = shared_slack
        self.width = classes - 1 if shared_slack else 1
        self.outputs = classes
        self.output_shape = (classes,)
        self.groups_each = (classes - 1) // self.width

    @property
    def patterns(self) -> Array:
        return self.labels

    @cached_array
    def rivals(self) -> Array:
        """Each example's other classes in order, (examples, outputs − 1)."""
        places = np.arange(self.outputs - 1)
        return np.asarray(places + (places >= self.labels[:, None]))

    @cached_array
    def _is_rival(self) -> Array:
        return np.asarray(np.arange(self.outputs) != self.labels[:, None])

    def margins(self, scores: Value) -> Value:
        label_scores = scores[np.arange(self.size), self.labels][:, None]
        rival_scores = scores[self._is_rival].reshape(self.size, -1)
        return (label_scores - rival_scores).reshape(*self.shape)

    def beta(self, alpha: Value) -> Value:
        if isinstance(alpha, np.ndarray):  # quicker, but balls cannot be written in place
            beta = np.empty((self.size, self.outputs), alpha.dtype)
            beta[self._is_rival] = -alpha.ravel()
            beta[np.arange(self.size), self.labels] = alpha.reshape(self.size, -1).sum(axis=1)
            return beta
        by_class = self.by_example(alpha)
        return by_class.sum(axis=1)[:, None] * (~self._is_rival).astype(int) - by_class

    def code(self, groups: Array, places: Array) -> Array:
        unit_vectors = np.eye(self.outputs, dtype=int)
        labels = self.labels[groups // self.groups_each]
        rivals = self.rivals.reshape(self.shape)[groups, places]
        return np.asarray(unit_vectors[labels] - unit_vectors[rivals])

    def class_at(self, groups: Array, places: Array) -> Array:
        """Return the rival at each of these places in these groups. Place −1 is the own class."""
        rivals = self.rivals.reshape(self.shape)[groups, places]
        return np.where(places < 0, self.labels[groups // self.groups_each], rivals)

    def by_example(self, values: Value) -> Value:
        """Return (examples, outputs), with 0 at each example's own class."""
        # Counting the rivals so far gives each one's place in the flat values. An example's own
        # class gets some other entry, which the factor of 0 then clears.
        place = np.maximum(np.cumsum(self._is_rival) - 1, 0).reshape(self.size, -1)
        return values.reshape(-1)[place] * self._is_rival.astype(int)

    def by_group(self, values: Value) -> Value:
        return values if self.shared_slack else self.by_example(values)

    def by_constraint(self, values: Value) -> Value:
        return values[self._is_rival].reshape(*self.shape)

    def subset(self, examples: Array) -> Rivals:
        return Rivals(self.labels[examples], self.outputs, shared_slack=self.shared_slack)
