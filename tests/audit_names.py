"""How to run an audit on a few of its cases and families."""

import functools

import pytest

import qpsvm
from tests.command_line import choices_in

BY_ANSWER = {"inseparable", "zero-optimum"}
"""These two names skip problems of any case or family, by what their answer is."""


def all_but(names, form, weights=False):
    """Return what to skip, so that only these cases and families are posed."""
    form = form.replace(subject_to=None)  # which changes no name, and is slow to pose
    return _all_names(form, weights) - BY_ANSWER - set(names)


@functools.cache
def _all_names(form, weights):
    """The error for an unknown name lists the known ones."""
    with pytest.raises(qpsvm.InputError) as raised:
        qpsvm.audit(lambda *arguments: None, form, weights=weights, skip="unknown")
    return frozenset(choices_in(raised.value))
