"""The cheapest way to unbalance α, from which the proof gets a sharper bound on a free b."""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers, nearest_float
from qpsvm.proof.certificate import Certificate
from qpsvm.solving import settings


def unbalancing_step(certificate: Certificate) -> Numbers:
    """Return a change d of α with Σ dσ > 0 that costs the dual little, or zeros if none is found.

    The symbols are those of `problem.problem`: a is the factor on ‖w‖², and z is a constraint's
    vector. σ is the coefficient of the one free intercept in each constraint. For a classifier σ
    is the label, so d breaks the dual's equality Σ αy = 0, whose multiplier is b.

    The cost of d is about ¼dᵀ(Q/a + H)d, where Q holds the inner products of the z. For a given
    Σ dσ, the cheapest d is thus a multiple of the solution of (Q/a + H)d = σ. H is diagonal. It
    holds the loss's own curvature, and the barrier gap/room², where `gap` bounds the duality gap
    and `room` is the distance from α to the nearer of 0 and its cap.

    This only proposes d. The bound on b comes from `proof.radii.sharpened`, and holds for any d.
    """
    problem = certificate.problem
    layout = problem.layout
    (family,) = problem.intercepts.families or []
    step = np.zeros(layout.shape)
    with FLOATS.active():
        a = nearest_float(problem.a)
        alpha = certificate.point.alpha.floats[family.groups, 0]
        room = np.minimum(alpha, problem.caps[family.groups] - alpha)
        gap = a * np.square(certificate.w_radius)
        barrier = np.where(room > 0, gap / room**2, np.inf)
        # The dual loses ridge·d²/2 to the loss, which is ¼·H·d² for H = 2·ridge.
        H = barrier + 2 * problem.ridge(FLOATS)[family.groups]
        if problem.loss.is_smooth and problem.loss.is_capped:
            H += 1 / room  # about the curvature of the logistic dual's entropy

        # Only the rows that are cheapest to move take part.
        count = min(settings.MAX_ROWS_TO_UNBALANCE, np.isfinite(H).sum())
        if count == 0:
            return Numbers(step)
        cheapest = np.argsort(H)[:count]
        groups = family.groups[cheapest]
        H = H[cheapest]

        # A constraint's z is φ(x) ⊗ code, where a binary classifier's code is the label. So an
        # inner product of two z is the kernel's value times the inner product of their codes.
        examples = groups // layout.groups_each
        codes = layout.first_codes(groups)
        Q_over_a = problem.space(FLOATS).gram(examples, examples) * (codes @ codes.T) / a
        damping = settings.UNBALANCING_DAMPING * Q_over_a.trace()
        try:
            d = np.linalg.solve(Q_over_a + np.diag(H + damping), family.sigma.floats[cheapest])
        except np.linalg.LinAlgError:
            return Numbers(step)
        # Scale d so that dᵀHd = gap/4. Since H >= gap/room², no α moves by more than room/2.
        step[groups, 0] = d * np.sqrt(gap / (H @ d**2)) / 2
        return Numbers(np.nan_to_num(step, posinf=0, neginf=0))
