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


def slack_unit(best: Optimum) -> float:
    """Return the size beside which a slack is small or large.

    For a regression it is the range of the targets, or their size if all are equal. Otherwise it
    is |ρ|, the value of yf(x) on the margin, or 1 if there is no ρ or ρ is 0.
    """
    problem, _ = best.evidence.solved()
    if best.formulation.task == "targets":
        y = problem.data.y[problem.rows]
        return float(np.ptp(y) or abs(y[0]))
    return abs(best.rho or 1)


def slacks_of(best: Optimum) -> Array:
    """Return `best.slack`, with 0 for each entry that is only rounding."""
    return np.where(best.slack > settings.SLACK_TOLERANCE * slack_unit(best), best.slack, 0)


def slack_segments(
    best: Optimum, points: Array, window: Window, leads: Array | None = None
) -> Segments:
    """Return the segments of an optimum whose data is drawn at `points`, (rows of the data, 2).

    In a regression of one feature, a segment runs vertically to the tube. For a classifier, it runs
    to the point of the row's margin that is nearest in the picture. Its length is ξ/‖w‖ if the
    classifier is linear and both axes have one scale. A kernel's margin is sought only within the
    `window`. Logistic regression has no segments.

    `leads`, (points of the window's grid, classes), says by how much each class's score exceeds
    that of its best rival, as in `Surface.leads`. A caller who has it already gives it to save
    time.
    """
    problem, _ = best.evidence.solved()
    # The length at which one unit of each feature is drawn.
    units = np.array([1, window.stretch])[: problem.X.shape[1]]
    if problem.form.task == "targets":
        rows, steps = _to_tube(best, problem)
    elif problem.form.convention.loss is Loss.LOGISTIC or is_flat(best):
        rows = np.arange(0)
        steps = np.zeros((0, 2))
    elif best.w is None:
        if leads is None:
            surface = Surface.of(best)
            leads = surface.leads(surface.scores(window.points[:, : problem.X.shape[1]]))
        rows, steps = _to_curved_margin(best, problem, window, leads, units)
    else:
        rows, steps = _to_straight_margin(best, problem, best.w, units)
    steps = np.pad(steps, [(0, 0), (0, 2 - steps.shape[1])])  # one feature moves only sideways
    return Segments(rows, np.stack([points[rows], points[rows] + steps], axis=1))


def _to_tube(best: Optimum, problem: Posed) -> tuple[Array, Array]:
    """Return the rows outside the tube, (k,), and the upright step from each to it, (k, 2)."""
    rows = np.flatnonzero(slacks_of(best))
    f = Surface.of(best).scores(problem.data.X[rows].dense().floats) if len(rows) else 0
    rises = np.sign(np.nan_to_num(np.ravel(f)) - problem.data.y[rows]) * best.slack[rows]
    return rows, np.column_stack([np.zeros(len(rows)), rises])


def _to_straight_margin(
    best: Optimum, problem: Posed, w: Array, units: Array
) -> tuple[Array, Array]:
    """Return the row of each slack, (k,), and the step from it to its margin, (k, features).

    Let g be the gradient of the row's margin: yw, or w_y − w_rival. The shortest step that raises
    the margin by ξ is ξ g/‖g‖². It is to be shortest in the picture, where x is drawn at x·`units`.
    So g is divided by `units` to give the gradient there, and the step found there is divided by
    `units` to give it in the features again.
    """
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
    gradients = gradients / units
    squared_norms = (gradients**2).sum(axis=1)
    has_margin = squared_norms > 0  # two classes with the same w have no line between them
    steps = gradients[has_margin] * (lengths[has_margin] / squared_norms[has_margin])[:, None]
    return problem.rows[examples[has_margin]], steps / units


def _to_curved_margin(
    best: Optimum, problem: Posed, window: Window, leads: Array, units: Array
) -> tuple[Array, Array]:
    """Return the rows with a slack, (k,), and each one's step to its margin, (k, features).

    The step ends at the nearest vertex of the margin as it is traced on the window's grid.
    """
    X = problem.X.dense().floats
    features = X.shape[1]
    has_slack = slacks_of(best)[problem.rows].reshape(len(X), -1).any(axis=1)
    labels = problem.labels if problem.form.task == "classes" else np.zeros(len(X))

    steps = np.full(X.shape, np.nan)
    for label, lead in enumerate(leads.T):
        if lines := window.lines(lead, margin_level(best) or 0):
            vertices = np.vstack(lines)[:, :features]
            is_member = has_slack & (labels == label)
            _, nearest = KDTree(vertices * units).query(X[is_member] * units)
            steps[is_member] = vertices[nearest] - X[is_member]
    has_segment = ~np.isnan(steps[:, 0])
    return problem.rows[has_segment], steps[has_segment]
