"""Each slack as a segment, from its row to the line that the row falls short of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.posing import Posed
from qpsvm.geometry import settings
from qpsvm.geometry.surface import Surface, is_flat, margin_level
from qpsvm.geometry.window import Window
from qpsvm.results.optimum import Optimum


class Segments(NamedTuple):
    rows: Array
    """The row of the data that each segment belongs to, (k,)."""
    ends: Array
    """Each segment's row and its other end, (k, 2, 2)."""


def slacks_of(best: Optimum) -> Array:
    """Return `best.slack`, with 0 for each entry that is only rounding."""
    problem, _ = best.evidence.solved()
    unit = abs(best.rho or 1)
    if best.formulation.task == "targets":
        y = problem.data.y[problem.rows]
        unit = np.ptp(y) or abs(y[0])
    return np.where(best.slack > settings.SLACK_TOLERANCE * unit, best.slack, 0)


def slack_segments(best: Optimum, points: Array, window: Window) -> Segments:
    """Return the segments of an optimum whose data is drawn at `points`, (rows of the data, 2).

    A regression of one feature has them upright, to the tube. A linear classifier has them at a
    right angle to the margin, so their length is ξ/‖w‖. With a kernel each leads to the nearest
    point of its margin within the `window`, if there is one. Logistic regression has none.
    """
    problem, _ = best.evidence.solved()
    if problem.form.task == "targets":
        rows, steps = _to_tube(best, problem)
    elif problem.form.convention.loss is Loss.LOGISTIC or is_flat(best):
        rows, steps = np.arange(0), np.zeros((0, 2))
    elif best.w is None:
        rows, steps = _to_curved_margin(best, problem, window)
    else:
        rows, steps = _to_straight_margin(best, problem, best.w)
    steps = np.pad(steps, [(0, 0), (0, 2 - steps.shape[1])])  # one feature moves only sideways
    return Segments(rows, np.stack([points[rows], points[rows] + steps], axis=1))


def _to_tube(best: Optimum, problem: Posed) -> tuple[Array, Array]:
    rows = np.flatnonzero(slacks_of(best))
    f = Surface.of(best).scores(problem.data.X[rows].dense().floats) if len(rows) else 0
    rises = np.sign(np.nan_to_num(np.ravel(f)) - problem.data.y[rows]) * best.slack[rows]
    return rows, np.column_stack([np.zeros(len(rows)), rises])


def _to_straight_margin(best: Optimum, problem: Posed, w: Array) -> tuple[Array, Array]:
    """Step by ξ g/‖g‖², where g is the gradient of the row's margin: yw, or w_y − w_rival."""
    slack = slacks_of(best)[problem.rows]
    if w.ndim == 1:
        examples = np.flatnonzero(slack)
        lengths = slack[examples]
        signs = problem.signs[examples] if problem.form.task == "classes" else 1
        gradients = signs * np.tile(w, (len(examples), 1))
    else:
        if slack.ndim == 1:  # the rivals share one slack, which is that of the strongest
            scores = problem.X.dense().floats @ w.T + best.b
            scores[np.arange(len(scores)), problem.labels] = -np.inf
            slack = slack[:, None] * (np.arange(len(w)) == scores.argmax(axis=1)[:, None])
        examples, rivals = np.nonzero(slack)
        lengths = slack[examples, rivals]
        gradients = w[problem.labels[examples]] - w[rivals]
    squared_norms = (gradients**2).sum(axis=1)
    has_margin = squared_norms > 0  # two classes with the same w have no line between them
    steps = gradients[has_margin] * (lengths[has_margin] / squared_norms[has_margin])[:, None]
    return problem.rows[examples[has_margin]], steps


def _to_curved_margin(best: Optimum, problem: Posed, window: Window) -> tuple[Array, Array]:
    X = problem.X.dense().floats
    features = X.shape[1]
    surface = Surface.of(best)
    leads = surface.leads(surface.scores(window.points[:, :features]))
    has_slack = slacks_of(best)[problem.rows].reshape(len(X), -1).any(axis=1)
    labels = problem.labels if problem.form.task == "classes" else np.zeros(len(X))

    steps = np.full(X.shape, np.nan)
    for label, lead in enumerate(leads.T):
        if lines := window.lines(lead, margin_level(best) or 0):
            vertices = np.vstack(lines)[:, :features]
            is_member = has_slack & (labels == label)
            _, nearest = KDTree(vertices).query(X[is_member])
            steps[is_member] = vertices[nearest] - X[is_member]
    has_segment = ~np.isnan(steps[:, 0])
    return problem.rows[has_segment], steps[has_segment]
