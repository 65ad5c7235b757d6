"""What is drawn on the plane, as SVG paths in the page's own pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.explore.roles import row_alphas
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.hulls import hulls_of
from qpsvm.geometry.slacks import Segments, slack_segments
from qpsvm.geometry.surface import Surface, half_width, margin_level
from qpsvm.live import settings
from qpsvm.live.solved import Solved, clock_for
from qpsvm.live.state import Paper, State
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness

Shape = dict[str, Any]
"""Its `kind` names its look, and its `legend` its meaning. It has a `path`, or is a mark `at` one
point. It may belong to a `row`, or have the colour of the class in a `place`."""


def shapes_of(solved: Solved, paper: Paper) -> list[Shape]:
    """Return the picture of an answer, from the back to the front."""
    if solved.answer is None:
        return []
    if isinstance(solved.answer, Witness):
        shapes = _of_witness(solved.answer, solved.state, paper)
    else:
        shapes = _of_optimum(solved.answer, solved.best, solved.state, paper)
    return [shape for shape in shapes if shape.get("path") != ""]


def other_answer(surface: Surface, kind: str, legend: str, state: State, paper: Paper) -> Shape:
    """Return the boundary, or the curve, of an answer that is not the optimum."""
    heights = surface.heights(paper.window.points, state.features)
    return {"kind": kind, "legend": legend, "path": paper.path(paper.window.lines(heights, 0))}


def varying_offset(best: Optimum) -> tuple[str, float, float] | None:
    """Return the name of f's offset, and the least and greatest change of f that leave it optimal.

    The offset is b, or ρ in a one-class problem, where f = w·x − ρ. The result is None if each
    class has its own b, or if the offset's interval may be a single point.
    """
    if np.ndim(best.b):
        return None
    if best.rho_interval and best.formulation.task == "nothing":
        name = "ρ"
        changes = best.rho - np.array(best.rho_interval)[::-1]
    else:
        name = "b"
        changes = np.array(best.b_interval) - best.b
    least, greatest = changes.tolist()
    return (name, least, greatest) if greatest - least > blur_of_intercepts(best) else None


def blur_of_intercepts(best: Optimum) -> float:
    """Return the width up to which an interval of b, ρ or ε may be a single point."""
    return 2 * best.b_radius if best.b_radius < math.inf else settings.NOISE


def _of_optimum(
    answer: Optimum | Reduction, best: Optimum, state: State, paper: Paper
) -> Iterator[Shape]:
    problem, _ = best.evidence.solved()
    surface = Surface.of(answer, clock_for(settings.SOLVE_SECONDS))
    if best.formulation.task == "targets":
        yield from _tube(surface, best, state, paper)
    else:
        yield from _regions(surface, best, state, paper)
    if best.formulation.convention.loss is not Loss.LOGISTIC:  # there every row has α > 0
        alphas = problem.over_all_rows(row_alphas(problem, best.alpha))
        yield from _rings(alphas, "α > 0, sized by α", state, paper)


def _regions(surface: Surface, best: Optimum, state: State, paper: Paper) -> Iterator[Shape]:
    """Shade each class's region, more deeply beyond its margin, and draw the lines between.

    In "ovr" or "ovo", the regions and the boundary are those of the whole answer, and have one
    shade. The margin, the band and the slacks are those of `best`, which is the chosen part.
    """
    window = paper.window
    answer = surface.optimum
    scores = surface.scores(window.points[:, : state.features])
    leads = surface.leads(scores)
    level = margin_level(best)
    is_one_class = answer.formulation.task == "nothing"
    places = [0] if is_one_class else map(state.classes.index, answer.classes.tolist())
    depths = [0, level] if level and best is answer else [0]
    for place, lead in zip(places, leads.T, strict=True):
        for depth in depths:
            outlines = window.outlines(lead, depth, math.inf)
            yield {"kind": "region", "place": place, "path": paper.path(outlines)}

    f = scores
    if isinstance(answer, Reduction):
        f = scores[:, [[*answer.parts.values()].index(best)]]
        yield _lines("part", "chosen part", f, [0], paper)
    yield from _band(best, f, paper)
    own_leads = leads if best is answer else np.hstack([-f, f])
    if level:
        yield _lines("margin", "margin", own_leads, [level], paper)
    yield _lines("boundary", "boundary", leads[:, 1] if leads.shape[1] == 2 else leads, [0], paper)
    yield from _slacks(slack_segments(best, state.coordinates, window, own_leads), paper)


def _tube(surface: Surface, best: Optimum, state: State, paper: Paper) -> Iterator[Shape]:
    window = paper.window
    excess = -surface.heights(window.points, features=1)  # f(x) − y
    epsilon = half_width(best)
    if epsilon:
        outlines = window.outlines(excess, -epsilon, epsilon)
        yield {"kind": "region", "place": 0, "path": paper.path(outlines)}
        yield _lines("margin", "tube ±ε", excess, [-epsilon, epsilon], paper)
    yield from _band(best, excess, paper)
    yield _lines("boundary", "f(x)", excess, [0], paper)
    yield from _slacks(slack_segments(best, state.coordinates, window), paper)


def _slacks(segments: Segments, paper: Paper) -> Iterator[Shape]:
    for row, ends in zip(segments.rows.tolist(), segments.ends, strict=True):
        yield {"kind": "slack", "legend": "slack ξ", "row": row, "path": paper.path([ends])}


def _band(best: Optimum, f: Array, paper: Paper) -> Iterator[Shape]:
    """Draw all the places at which `f` is 0 for some optimal offset."""
    if varying := varying_offset(best):
        name, least, greatest = varying
        outlines = paper.window.outlines(f, -greatest, -least)
        yield {"kind": "band", "legend": f"every optimal {name}", "path": paper.path(outlines)}


def _lines(kind: str, legend: str, values: Array, levels: list[float], paper: Paper) -> Shape:
    return {"kind": kind, "legend": legend, "path": paper.path(paper.window.lines(values, *levels))}


def _rings(sizes: Array, legend: str, state: State, paper: Paper) -> Iterator[Shape]:
    """Ring each row whose size is above 0. A ring's `size` is its share of the largest."""
    centres = paper.in_pixels(state.coordinates).round(1).tolist()
    for row in np.flatnonzero(sizes).tolist():
        size = float(sizes[row] / sizes.max())
        yield {"kind": "ring", "legend": legend, "row": row, "at": centres[row], "size": size}


def _of_witness(witness: Witness, state: State, paper: Paper) -> Iterator[Shape]:
    """Ring the witness's rows. Its hulls are drawn if the plane is the feature space."""
    problem = witness.problem
    assert problem is not None
    weights = np.zeros(len(state.points))
    weights[witness.rows] = witness.weights
    if problem.is_linear and not witness.at_fault:
        yield from _hulls(problem, weights[problem.rows], state, paper)
    yield from _rings(weights, "witness, sized by weight", state, paper)


def _hulls(problem: Posed, weights: Array, state: State, paper: Paper) -> Iterator[Shape]:
    """Draw both classes' hulls, or without a bias the one hull of the points yx."""
    points = state.coordinates[problem.rows]
    if problem.form.bias == "none":
        points[:, : state.features] *= problem.signs
        hulls = hulls_of(points, np.zeros_like(problem.labels), weights)
        places: list[int | None] = [None]
        legends = "hull of the points y x", "the origin, in that hull"
    else:
        hulls = hulls_of(points, problem.labels, weights)
        places = [
            None if side is None else state.classes.index(side) for side in problem.binary_classes
        ]
        legends = "convex hull", "a point in both hulls"
    hull_legend, mean_legend = legends
    for hull, place in zip(hulls, places, strict=True):
        outline = paper.path([hull.outline]) + "Z"
        yield {"kind": "hull", "legend": hull_legend, "place": place, "path": outline}
        yield {"kind": "spoke", "path": paper.path(hull.spokes)}
    for hull in hulls:
        yield {"kind": "star", "legend": mean_legend, "at": paper.in_pixels(hull.mean).tolist()}
