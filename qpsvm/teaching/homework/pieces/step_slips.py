"""The known mistakes in coding the steps of a method, each as a change to a `Descent`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import shapes
from qpsvm.teaching.homework.pieces.descent import Descent
from qpsvm.teaching.homework.pieces.piece import Slip
from qpsvm.teaching.homework.signature import Signature

SCHEDULES = {"constant": "c", "inverse": "c/k", "inverse_sqrt": "c/√k", "geometric": "c rho^k"}
"""The formula of each of the lecture's step sizes."""


def slips_of(
    descent: Descent, form: Formulation, signature: Signature, *, is_drawn: bool
) -> Iterator[Slip]:
    """Yield the slips that could change this run. `is_drawn` is false if its numbers are given."""
    # From 0, one step sees neither the regulariser nor where the margin lies.
    leaves_zero = descent.steps > 1 or descent.start.any()
    if descent.method == "perceptron":
        message = "A score of exactly 0 is not counted as a mistake, so w never leaves 0."
        yield Slip("wrong-margin", message, {"margin": 0})
    else:
        if leaves_zero:
            yield from _of_the_regulariser(descent, form)
        yield from _of_the_loss(descent, form)
        yield from _of_the_schedule(descent)
    if leaves_zero and form.task == "classes":
        if descent.method == "perceptron":
            message = "Rows within a margin of 1 move w too. Only mistakes should."
            yield Slip("wrong-margin", message, {"margin": 1})
        else:
            message = "Only misclassified rows move w. Every row with a margin below 1 should."
            yield Slip("wrong-margin", message, {"margin": np.finfo(float).tiny})
    if "b" in shapes(form):
        yield Slip("no-bias", "b never moves.", {"bias_factor": 0})
        yield Slip("flipped-bias", "b moves the wrong way.", {"bias_factor": -1})
        if descent.method != "perceptron" and leaves_zero:
            message = "The step of b uses the new w. Take both subgradients before either moves."
            yield Slip("stale-point", message, {"moves_bias_later": True})
    if descent.steps > 1:
        yield from _of_the_loop(descent, signature, is_drawn=is_drawn)


def _of_the_regulariser(descent: Descent, form: Formulation) -> Iterator[Slip]:
    if form.penalty != "l1" and form.convention.factor == 1:
        message = "The 2 is missing from the regulariser's gradient: that of ‖w‖² is 2w."
        yield Slip("missing-two", message, {"penalty_factor": 0.5})
    else:
        message = "The regulariser's gradient is twice what it should be."
        yield Slip("extra-two", message, {"penalty_factor": 2})
    message = "The regulariser's gradient is left out, so w never shrinks."
    yield Slip("no-regulariser", message, {"penalty_factor": 0})
    if form.bias == "free":
        message = "b decays as w does, but it is no part of the regulariser."
        yield Slip("penalized-bias", message, {"decays_bias": True})
    if form.bias == "penalized":
        message = "b does not decay, but here it is part of the regulariser."
        yield Slip("free-bias", message, {"decays_bias": False})
    if descent.steps > 1:
        message = "w shrinks before the margins are tested. Test them at the old w."
        yield Slip("stale-point", message, {"shrinks_first": True})
    if descent.order is not None:
        message = "w shrinks only at a row that has a loss. It should shrink in every step."
        yield Slip("skipped-shrinking", message, {"shrinks_always": False})


def _of_the_loss(descent: Descent, form: Formulation) -> Iterator[Slip]:
    n = len(descent.objective.Y)
    if descent.order is not None:
        message = "The row's term is n times too small. One row stands for all n of them."
        yield Slip("mean-for-sum", message, {"loss_factor": 1 / n})
    elif form.lam is None:
        message = "The rows' subgradients are averaged, but the objective has their sum."
        yield Slip("mean-for-sum", message, {"loss_factor": 1 / n})
    else:
        message = "The rows' subgradients are summed, but the objective has their mean."
        yield Slip("sum-for-mean", message, {"loss_factor": n})
    yield Slip("wrong-sign", "The subgradient of the loss has the wrong sign.", {"loss_factor": -1})
    if form.in_beta:
        message = "The steps follow the gradient in β itself, which is G times the one asked for."
        yield Slip("gradient-in-beta", message, {"is_gradient_in_beta": True})


def _of_the_schedule(descent: Descent) -> Iterator[Slip]:
    message = "k is one too small: it counts from 0, and should count from 1."
    slips = [
        Slip("k-from-zero", message, {"k_shift": -1}),
        Slip("k-from-two", "k is one too large: the first step has k = 1.", {"k_shift": 1}),
    ]
    if descent.schedule:
        for name, formula in SCHEDULES.items():
            if name != "geometric":  # a task with another schedule has no rho
                message = f"The step sizes are {formula}, and not {SCHEDULES[descent.schedule]}."
                slips.append(Slip("wrong-schedule", message, {"schedule": name}))
    # The first step from 0 may have the same size under several schedules.
    steps = range(1, min(descent.steps, 2) + 1)
    for slip in slips:
        mistaken = replace(descent, **slip.changes)
        if any(mistaken.size(step) != descent.size(step) for step in steps):
            yield slip


def _of_the_loop(descent: Descent, signature: Signature, *, is_drawn: bool) -> Iterator[Slip]:
    if descent.method != "perceptron":  # which may have converged before its last step
        yield Slip("wrong-step-count", "The loop takes one step too few.", {"extra_steps": -1})
        if not signature.takes("order"):
            yield Slip("wrong-step-count", "The loop takes one step too many.", {"extra_steps": 1})
        message = "This is the iterate with the least objective, and not the last."
        # It shows only where a late step goes uphill, as in many drawn runs on two classes.
        can_be_sought = is_drawn and descent.objective.Y.shape[1] == 1
        yield Slip("not-last-iterate", message, {"result": "best"}, must_show=can_be_sought)
    message = "This is the mean of the iterates, and not the last."
    yield Slip("not-last-iterate", message, {"result": "average"})
    if signature.takes("order"):
        message = "The rows are taken as they stand, and not as order lists them."
        yield Slip("ignored-order", message, {"order": np.arange(len(descent.objective.Y))})
