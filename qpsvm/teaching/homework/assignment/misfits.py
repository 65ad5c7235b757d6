"""Refusing keys of a task that contradict each other, or the formulation.

Each function yields the messages that apply, and the teacher is shown the first.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import classifiers, shapes
from qpsvm.teaching.homework.pieces.loss import LossFunction
from qpsvm.teaching.homework.pieces.piece import Piece
from qpsvm.teaching.homework.signature import Signature
from qpsvm.teaching.homework.vocabulary import SUPPORT, WEIGHTS
from qpsvm.teaching.schema import Settings

_BARE_LOSS_ONLY = 'regulariser = false is for a loss function, with "loss" among returns.'


def refuse_misfits(
    signature: Signature, settings: Settings, form: Formulation, piece: Piece | None
) -> None:
    """Raise `InputError` unless the signature suits `form`, and the `piece` or else a solver."""
    keys = settings.model_fields_set  # those that the teacher wrote, and did not leave to default
    messages = itertools.chain(
        _piece_misfits(piece) if piece else _solver_misfits(signature, settings, form),
        _layout_misfits(signature, keys, form),
        _bias_misfits(signature, keys, form),
        _constructor_misfits(signature),
    )
    for message in messages:
        raise InputError(message)


def _piece_misfits(piece: Piece) -> Iterator[str]:
    settings = piece.settings
    yield from piece.misfits()
    if not piece.signature.marked:
        yield "returns names nothing to judge."
    if piece.signature.method and not piece.may_be_class:
        yield "This task asks for a function, and cannot be a class."
    if settings.inseparable or settings.up_to_scale or settings.judge == "dual":
        yield 'inseparable, up_to_scale and judge = "dual" are for a solver.'
    if not settings.regulariser and not isinstance(piece, LossFunction):
        yield _BARE_LOSS_ONLY


def _solver_misfits(signature: Signature, settings: Settings, form: Formulation) -> Iterator[str]:
    if not signature.gives("predict"):
        if not signature.gives(*WEIGHTS, "alpha", "beta"):
            yield 'returns needs "w", "alpha" or "beta"; or "predict"; or "loss".'
        if form.penalty == "l1" and not signature.gives(*WEIGHTS):
            yield 'With an l1 penalty α does not give w, so returns needs "w".'
    takes_rows = signature.takes("X", "K")
    has_y = form.task != "nothing"  # a one-class formulation has neither labels nor targets
    if has_y and not (takes_rows and signature.takes("y")):
        yield 'args needs "y", and "X" or "K".'
    if not takes_rows:
        yield 'args needs "X" or "K".'
    if signature.ones_column and not signature.gives(*WEIGHTS, "predict"):
        yield 'ones_column needs "w" among returns, to hold b.'
    if settings.judge == "dual" and not signature.gives("alpha", "beta"):
        yield 'judge = "dual" needs "alpha" or "beta" among returns.'
    if settings.judge == "dual" and settings.up_to_scale:
        yield 'up_to_scale judges the classifier, so leave out judge = "dual".'
    if not settings.regulariser:
        yield _BARE_LOSS_ONLY
    yield from _answer_misfits(signature, form)
    if signature.gives("predict"):
        yield from _prediction_misfits(signature, form)


def _layout_misfits(signature: Signature, keys: set[str], form: Formulation) -> Iterator[str]:
    if form.task != "classes" and "labels" in keys:
        yield f"{form.name} has no classes, so no labels."
    by_keyword = [slot.renamed for slot in signature.args]
    keywords_come_last = by_keyword == sorted(by_keyword)  # False sorts before True
    if not signature.method and not keywords_come_last:
        yield "In args, entries with a name= go last."
    if classifiers(form) and "labels" in keys:
        yield "labels is for two classes. More are numbered from 0."
    if not classifiers(form) and "w_shape" in keys:
        yield "w_shape is for more than two classes."


def _constructor_misfits(signature: Signature) -> Iterator[str]:
    if signature.constructor_args is None:
        return
    if not signature.method:
        yield 'constructor_args is for a class, such as function = "SVM.fit".'
    known = {*signature.extra_args}
    for slot in signature.args:
        known |= {slot.name, slot.quantity}
    for name in signature.constructor_args:
        if name not in known:
            yield f"constructor_args has {name!r}, which is in neither args nor extra_args."


def _bias_misfits(signature: Signature, keys: set[str], form: Formulation) -> Iterator[str]:
    if "b" not in shapes(form) and keys & {"bias_sign", "ones_column"}:
        yield (
            f"{form.name} has no bias here, so no bias_sign or ones_column. "
            'Set bias = "free" or "penalized".'
        )
    if signature.ones_column and "w" not in shapes(form):
        yield "ones_column does not go with a kernel."
    if signature.bias_place and (signature.takes("b") or signature.gives("b")):
        yield "b is among the weights already, so leave it out."
    if signature.ones_column and signature.bias_place != signature.ones_column:
        yield "With ones_column, w holds b already: write w."


def _answer_misfits(signature: Signature, form: Formulation) -> Iterator[str]:
    if signature.inseparable and form.convention.loss is not Loss.HARD:
        yield "inseparable is for a hard margin."
    if signature.gives("alpha_star") and not signature.gives("alpha"):
        yield 'With "alpha_star", returns needs "alpha".'
    if signature.gives("support") and signature.gives("support_vectors"):
        yield "returns has the support twice."
    if signature.gives("support_vectors") and not signature.takes("X"):
        yield 'With "support_vectors", args needs "X".'
    if signature.up_to_scale:
        if not _is_plain_binary(form):
            yield "up_to_scale is for two classes, with C, lam or a hard margin."
        if len({"w", "alpha", "beta"}.intersection(signature.fields)) != 1:
            yield 'With up_to_scale, returns needs just one of "w", "alpha" and "beta".'


def _prediction_misfits(signature: Signature, form: Formulation) -> Iterator[str]:
    is_regression = form.task == "targets" and form.penalty != "l1"
    if not (_is_plain_binary(form) or is_regression):
        yield '"predict" is for two classes, with C, lam or a hard margin, or for a regression.'
    if signature.fields or signature.gives(*SUPPORT) or not signature.takes("X"):
        yield '"predict" is for a model that gives nothing else, and needs "X" in args.'


def _is_plain_binary(form: Formulation) -> bool:
    """Whether the formulation has two classes, an l2 penalty and no ν."""
    is_binary = form.task == "classes" and not classifiers(form)
    return is_binary and not form.nu and form.penalty != "l1"
