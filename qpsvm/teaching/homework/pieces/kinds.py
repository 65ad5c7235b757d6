"""Which kind of function a task's keys ask for."""

from __future__ import annotations

from qpsvm.errors import InputError
from qpsvm.teaching.homework.pieces.dual import DualObjective, PrimalFromDual
from qpsvm.teaching.homework.pieces.inputs import METHOD_NUMBERS, POINT
from qpsvm.teaching.homework.pieces.kernel_matrix import KernelMatrix
from qpsvm.teaching.homework.pieces.loss import LossFunction
from qpsvm.teaching.homework.pieces.piece import Piece
from qpsvm.teaching.homework.pieces.steps import Steps
from qpsvm.teaching.homework.pieces.teachers_reference import TeachersReference
from qpsvm.teaching.homework.vocabulary import ONE_ROW, WEIGHTS, quantities_in
from qpsvm.teaching.schema import Settings

_INPUTS_OF_PIECES = {*POINT, *ONE_ROW, *METHOD_NUMBERS, "alpha", "order", "Z", "z"}
"""No solver gets any of these."""


def kind_of_piece(settings: Settings) -> type[Piece] | None:
    """Return the kind of piece, or None for a solver, which is held against the optimum."""
    taken = set(quantities_in(settings.args or []))
    returned = set(quantities_in(settings.returns)) - {"_"}
    if settings.judge == "reference":
        return TeachersReference
    if settings.method is not None:
        return Steps
    if returned & {"loss", "gradient", "bias_gradient"}:
        return LossFunction
    if "K" in returned:
        return KernelMatrix
    if "dual_objective" in returned:
        return DualObjective
    if "alpha" in taken and returned <= {*WEIGHTS, "b"}:
        return PrimalFromDual
    # An unknown name in `returns` is not enough, since it may be a misspelt part of an optimum.
    if settings.reference and taken & _INPUTS_OF_PIECES:
        return TeachersReference
    return None


def implied_formulation(settings: Settings) -> str:
    """Return the formulation for a task that names none, if it only serves to draw problems."""
    kind = kind_of_piece(settings)
    if kind in (KernelMatrix, TeachersReference):
        return "soft"
    if settings.method and settings.method.get("name") == "perceptron":
        return "hard"
    raise InputError("The key 'formulation' is missing. Give text in quotes.")
