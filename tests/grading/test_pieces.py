"""Pieces: a function is held against a reference, and a slip is named only if it is confirmed."""

import itertools
import re

import numpy as np
import pytest
from sklearn.metrics import hinge_loss
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

import qpsvm
from qpsvm import InputError, subgradient
from tests.grading.course import arguments, dry_run, feedback, points, write

pytestmark = pytest.mark.slow(keep=1)

STEPS = {
    "args": ["X", "y", "lam", "c", "steps"],
    "method": {"name": "subgradient", "step": "inverse"},
}


def descend(X, y, lam, c, steps, *, two=2, mean=True, decay=0, size=None, tie=0, kick_at=None):
    """Li's method. The keywords put in a slip, or choose the subgradient at a kink."""
    w = np.zeros(X.shape[1])
    b = 0.0
    for k in range(1, steps + 1):
        margins = y * (X @ w + b)
        pull = y * np.where(margins == 1, tie, margins < 1) / (len(y) if mean else 1)
        mu = size(c, k) if size else c / k
        w = w - mu * (two * lam * w - pull @ X) + 0.01 * (k == kick_at)
        b = b - mu * (decay * 2 * lam * b - pull.sum())
    return w, b


def changed(**slip):
    return lambda *given: descend(*given, **slip)


def departure(told):
    return int(re.search(r"first depart from the right ones at step (\d+)", str(told))[1])


@pytest.mark.parametrize("seed", range(3))
def test_faithful_steps_earn_full_marks_however_far_from_the_optimum(seed):
    assert points(descend, **STEPS, seed=seed) == 100
    slow = {"name": "subgradient", "step": "inverse", "c": 0.001, "steps": 3}
    assert points(descend, **STEPS | {"method": slow}, seed=seed) == 100


def test_steps_in_float32_pass():
    def single(X, y, lam, c, steps):
        X = X.astype("f4")
        y = y.astype("f4")
        theta = np.zeros(X.shape[1] + 1, "f4")
        Z = y[:, None] * np.c_[X, np.ones(len(y), "f4")]
        for k in range(1, steps + 1):
            slope = -Z[Z @ theta < 1].sum(axis=0) / len(y)
            slope[:-1] += 2 * lam * theta[:-1]
            theta -= c / k * slope
        return theta[:-1], theta[-1]

    assert points(single, **STEPS) == 100


@pytest.mark.parametrize(
    ("slip", "codes", "step"),
    [
        ({"two": 1}, ["missing-two"], 2),
        ({"mean": False}, ["sum-for-mean"], 1),
        ({"decay": 1}, ["penalized-bias"], 2),
        ({"size": lambda c, k: c / k**0.5}, ["wrong-schedule"], 2),
        ({"size": lambda c, k: c / max(k - 1, 1)}, ["k-from-zero"], 2),
        ({"size": lambda c, k: c / (k + 1)}, ["k-from-two"], 1),
        ({"two": 1, "mean": False}, ["missing-two", "sum-for-mean"], 1),
        ({"two": 1.1}, ["wrong-answer"], 2),
        ({"kick_at": 7}, ["wrong-answer"], 7),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_slip_is_named_only_if_it_gives_the_answer(slip, codes, step, seed):
    told = feedback(changed(**slip), **STEPS, seed=seed)
    assert (told.score, told.diagnosis, departure(told)) == (0, codes, step)


def test_a_geometric_schedule_counted_from_zero():
    def train(X, y, lam, c, rho, steps, first=1):
        return descend(X, y, lam, c, steps, size=lambda c, k: c * rho ** (k - 1 + first))

    keys = {"args": ["X", "y", "lam", "c", "rho", "steps"]}
    keys["method"] = {"name": "subgradient", "step": "geometric"}
    assert points(train, **keys) == 100
    assert feedback(lambda *given: train(*given, first=0), **keys).diagnosis == ["k-from-zero"]


def test_only_the_run_that_was_asked_for_is_marked():
    def reports_progress(X, y, lam, c, steps):
        assert 1 % (steps // 10) >= 0
        return descend(X, y, lam, c, steps)

    assert points(reports_progress, **STEPS) == 100


@pytest.mark.parametrize("seed", range(5))
def test_no_drawn_iterate_lands_on_a_kink(seed):
    for X, y, lam, c, steps in arguments(**STEPS, seed=seed):
        for k in range(steps):
            w, b = descend(X, y, lam, c, k)
            assert abs(y * (X @ w + b) - 1).min() > 1e-5


@pytest.mark.parametrize("tie", [0, 1, 0.5, 0.37, np.array([1, 0, 0, 0])])
@pytest.mark.parametrize("is_passed", [True, False], ids=["steps passed", "steps fixed"])
def test_any_true_subgradient_is_right_on_a_kink(tmp_path, tie, is_passed):
    # The first step gives w = (1, 1/2) and b = 0, which puts rows 0 and 2 on the margin.
    rows = write(tmp_path / "rows.csv", "u,v,y\n1,0,1\n1,1,1\n-1,0,-1\n-1,-1,-1\n")
    keys = {
        "data": str(rows),
        "lam": 0.125,
        "args": ["X", "y", "lam", "c", "steps"][: 4 + is_passed],
    }
    keys["method"] = {"name": "subgradient", "step": "inverse", "c": 1, "steps": 4}

    def taking(share):
        return lambda X, y, lam, c, steps=4: descend(X, y, lam, c, steps, tie=share)

    assert points(taking(tie), **keys) == 100
    assert points(taking(1.5), **keys) == 0
    assert points(taking(-2), **keys) == 0


@pytest.mark.parametrize(
    "pick", [np.argmax, lambda hinges: np.flatnonzero(hinges == hinges.max())[-1]]
)
@pytest.mark.parametrize("args", [["X", "y", "C", "c", "steps"], ["X", "y", "C", "c"]])
def test_any_of_the_rivals_that_tie_at_the_start_is_right(pick, args):
    def train(X, y, C, c, steps=5):
        W = np.zeros((y.max() + 1, X.shape[1]))
        for k in range(1, steps + 1):
            slope = 2 * W
            for x, label in zip(X, y, strict=True):
                hinges = 1 + W @ x - W[label] @ x
                hinges[label] = 0
                slope[pick(hinges)] += C * x
                slope[label] -= C * x
            W = W - c / k * slope
        return W

    method = {"name": "subgradient", "step": "inverse", "steps": 5}
    keys = {"formulation": "stratos-one-vs-one", "returns": ["W"], "problems": 2}
    assert points(train, **keys, args=args, method=method) == 100


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("soft", {"bias": "penalized", "bias_scale": 2}),
        ("squared-hinge", {}),
        ("li-soft", {"penalty": "l1"}),
        ("svr", {"epsilon": 0.3}),
        ("cs231n", {"bias": "free"}),
        ("soft", {"kernel": {"name": "rbf", "gamma": 1}, "class_weight": "balanced"}),
    ],
)
def test_the_right_answer_is_that_of_qpsvm_subgradient(name, options):
    strength = "lam" if name in ("li-soft", "cs231n") else "C"
    weights = "beta" if "kernel" in options else "w"

    def train(X, y, value, c, steps):
        kernel = {"kernel": qpsvm.RBF(gamma=1)} if "kernel" in options else {}
        form = qpsvm.formulation(name, **options | kernel, **{strength: value})
        return subgradient.descend(
            X, y, form, step=subgradient.inverse_sqrt(c), iterations=steps
        ).last

    keys = {"args": ["X", "y", strength, "c", "steps"], "returns": [weights, "b"], "problems": 2}
    method = {"name": "subgradient", "step": "inverse_sqrt"}
    assert points(train, formulation=name, **options, **keys, method=method) == 100


def pegasos(X, y, lam, order, *, always_shrinks=True):
    w = np.zeros(X.shape[1])
    for k, i in enumerate(order, 1):
        is_short = y[i] * X[i] @ w < 1
        if is_short or always_shrinks:
            w = (1 - 1 / k) * w + is_short * y[i] * X[i] / (lam * k)
    return w


def test_pegasos_visits_the_rows_of_order():
    keys = {"formulation": "pegasos", "args": ["X", "y", "lam", "order"], "returns": ["w"]}
    keys["method"] = {"name": "pegasos"}
    assert points(pegasos, **keys) == 100
    told = feedback(lambda *given: pegasos(*given, always_shrinks=False), **keys)
    assert (told.score, told.diagnosis) == (0, ["skipped-shrinking"])
    told = feedback(
        lambda X, y, lam, order: pegasos(X, y, lam, np.arange(len(order)) % len(y)), **keys
    )
    assert told.diagnosis == ["ignored-order"]

    keys |= {"args": ["X", "y", "lam"], "method": {"name": "pegasos", "order": [40, 2, 2, 7]}}
    assert points(lambda *given: pegasos(*given, [40, 2, 2, 7]), **keys) == 100


def test_the_perceptron_is_that_of_qpsvm_subgradient():
    def train(X, y, epochs):
        return subgradient.perceptron(X, y, "li-hard", epochs=epochs).last

    keys = {
        "formulation": "li-hard",
        "args": ["X", "y", "epochs"],
        "method": {"name": "perceptron"},
    }
    assert points(train, **keys) == 100
    assert feedback(lambda X, y, epochs: (0 * X[0], 0), **keys).diagnosis == ["wrong-margin"]


def test_one_update_from_a_given_point():
    def update(w, b, X, y, lam, c, k, two=2):
        pull = y * (y * (X @ w + b) < 1) / len(y)
        return w - c / k * (two * lam * w - pull @ X), b + c / k * pull.sum()

    keys = STEPS | {"args": ["w", "b", "X", "y", "lam", "c", "k"]}
    assert points(update, **keys) == 100
    assert feedback(lambda *given: update(*given, two=1), **keys).diagnosis == ["missing-two"]


KERNEL = {"kernel": {"name": "rbf"}, "args": ["X", "Z", "sigma2"], "returns": ["K"]}


@pytest.mark.parametrize(
    ("gram", "score", "told"),
    [
        (lambda X, Z, s: rbf_kernel(X, Z, gamma=1 / (2 * s)), 100, ""),
        (lambda X, Z, s: rbf_kernel(X, Z, gamma=1 / s), 0, "missing 2"),
        (lambda X, Z, s: rbf_kernel(X, Z, gamma=1 / (2 * s**2)), 0, "square of σ already"),
        (lambda X, Z, s: rbf_kernel(X, Z, gamma=0.5), 0, "sigma2 seems to be ignored"),
        (lambda X, Z, s: rbf_kernel(X, Z, gamma=0.47 / s), 0, "No known mistake"),
        (lambda X, Z, s: rbf_kernel(Z, X, gamma=1 / (2 * s)), 0, "must have shape (19, 9)"),
    ],
)
def test_a_kernel_matrix(gram, score, told):
    result = feedback(gram, **KERNEL)
    assert (result.score, told in str(result)) == (score, True)


def test_other_layouts_of_a_kernel():
    def pair(x, z, sigma):
        return np.exp(-((x - z) ** 2).sum() / (2 * sigma**2))

    assert points(pair, **KERNEL | {"args": ["x", "z", "sigma"]}) == 100
    keys = {"kernel": {"name": "poly"}, "args": ["X", "degree", "coef0"], "returns": ["K"]}
    assert points(lambda X, p, c: polynomial_kernel(X, degree=p, gamma=1, coef0=c), **keys) == 100
    assert feedback(lambda X, p, c: (X @ X.T) ** p, **keys).diagnosis == ["wrong-kernel"]


def test_a_loss_without_its_regulariser():
    keys = {"args": ["w", "b", "X", "y"], "returns": ["loss"], "regulariser": False}

    def hinge(w, b, X, y):
        return hinge_loss([*y, 1, -1], [*(X @ w + b), 1, -1]) * (len(y) + 2) / len(y)

    assert points(hinge, **keys) == 100
    told = feedback(lambda w, b, X, y: len(y) * hinge(w, b, X, y), **keys)
    assert (told.score, "a missing mean" in str(told)) == (0, True)
    assert points(lambda w, b, X, y: hinge(w, b, X, y) + 0.01 * w @ w, **keys) == 0
    assert "lam" not in dry_run(**keys, problems=1).text


DUAL = {"formulation": "soft", "args": ["alpha", "K", "y"], "returns": ["dual_objective"]}


@pytest.mark.parametrize(
    ("objective", "codes"),
    [
        (lambda a, K, y: a.sum() - (a * y) @ K @ (a * y) / 2, []),
        (lambda a, K, y: a.sum() - (a * y) @ K @ (a * y), ["wrong-factor"]),
        (lambda a, K, y: (a * y) @ K @ (a * y) / 2 - a.sum(), ["wrong-sign"]),
        (lambda a, K, y: a.sum() - a @ K @ a / 2, ["no-labels"]),
    ],
)
def test_a_dual_objective(objective, codes):
    assert feedback(objective, **DUAL).diagnosis == codes


@pytest.mark.parametrize("name", ["soft", "li-soft", "squared-hinge", "stratos-hard"])
def test_the_dual_objective_is_the_least_value_of_the_lagrangian(name):
    strength = {"li-soft": ["lam"], "stratos-hard": []}.get(name, ["C"])

    def lagrangian(alpha, X, y, value=1):
        a = {"li-soft": value, "stratos-hard": 1}.get(name, 0.5)
        assert name == "stratos-hard" or abs(alpha @ y) < 1e-12
        w = (alpha * y) @ X / (2 * a)
        slack = alpha / (2 * value) * (name == "squared-hinge")
        return a * w @ w + value * slack @ slack + alpha @ (1 - slack - y * (X @ w))

    keys = DUAL | {"formulation": name, "args": ["alpha", "X", "y", *strength]}
    assert points(lagrangian, **keys, problems=2) == 100


BIAS = {"formulation": "soft", "args": ["alpha", "K", "y", "C"], "returns": ["b"]}


def bias_from(rows):
    return lambda alpha, K, y, C: np.mean((y - K @ (alpha * y))[rows(alpha, C)])


@pytest.mark.parametrize("seed", range(4))
def test_b_from_a_given_alpha(seed):
    rights = [
        lambda alpha, C: (alpha > 0) & (alpha < C),
        lambda alpha, C: np.flatnonzero((alpha > 1e-4) & (alpha < C - 1e-4))[-1],
        lambda alpha, C: abs(alpha - C / 2).argmin(),
    ]
    for rows in rights:
        assert points(bias_from(rows), **BIAS, seed=seed) == 100
    for rows in (lambda alpha, C: alpha > 0, lambda alpha, C: np.argmax(alpha > 0)):
        told = feedback(bias_from(rows), **BIAS, seed=seed)
        assert (told.score, told.diagnosis) == (0, ["wrong-bias"])


def own_piece(tmp_path, body):
    reference = write(tmp_path / "staff.py", f"import numpy as np\ndef train(X, w):\n    {body}")
    return {"args": ["X", "w"], "returns": ["mean"], "reference": str(reference), "problems": 2}


@pytest.mark.slow(keep=0)
def test_the_teachers_reference_serves_for_any_other_piece(tmp_path):
    keys = own_piece(tmp_path, "return X @ w / np.linalg.norm(w)")
    assert points(lambda X, w: X @ (w / (w @ w) ** 0.5), **keys) == 100
    told = feedback(lambda X, w: X @ w, **keys)
    assert (told.score, told.diagnosis) == (0, ["wrong-answer"])


@pytest.mark.parametrize(
    ("body", "message"),
    [("return np.random.rand()", "random numbers"), ("1 / 0", "ZeroDivision"), ("pass", "is None")],
)
def test_a_reference_that_cannot_judge_is_refused(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        points(None, **own_piece(tmp_path, body))


def test_a_misspelt_part_of_an_optimum_does_not_make_the_reference_the_judge(tmp_path):
    with pytest.raises(InputError, match="'weights'"):
        points(None, returns=["weights", "b"], reference=str(write(tmp_path / "staff.py", "")))


@pytest.mark.slow(keep=0)
def test_a_smaller_error_never_earns_less():
    keys = STEPS | {"rubric": {"w": 3, "b": 1}, "tiers": [{"gap": 0.01, "credit": 0.5}]}
    errors = [0, 1e-3, 0.5]

    def off_by(w_error, b_error):
        def train(*given):
            w, b = descend(*given)
            return w * (1 + w_error), b + b_error * max(abs(b), abs(w).max() / 10)

        return points(train, **keys)

    scores = np.reshape([off_by(*pair) for pair in itertools.product(errors, errors)], (3, 3))
    assert scores.tolist() == [[100, 87.5, 75], [62.5, 50, 37.5], [25, 12.5, 0]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": {"name": "newton"}}, "name in method must be"),
        ({"method": {"name": "subgradient"}}, "needs its step"),
        ({"method": {"name": "subgradient", "step": "geometric"}}, "Give rho"),
        ({"method": {"name": "subgradient", "step": "inverse", "rho": 0.5}}, "have no rho"),
        (
            {"method": {"name": "subgradient", "step": "constant", "c": 1e9, "steps": 99}},
            "diverges",
        ),
        ({"args": ["X", "y", "lam", "c"]}, "Give steps"),
        ({"args": ["X", "y", "lam", "c", "order"]}, "takes all rows"),
        ({"args": ["w", "X", "y", "lam", "c"]}, "needs all of it"),
        ({"returns": ["w"]}, "whole iterate"),
        ({"formulation": "li-hard", "args": ["X", "y", "c", "steps"]}, "no loss to descend"),
        ({"up_to_scale": True}, "for a solver"),
        ({"regulariser": False}, "for a loss function"),
        ({"judge": "reference"}, "needs your own solution"),
    ],
)
def test_a_mistake_in_the_keys_of_a_piece_is_named(given, message):
    with pytest.raises(InputError, match=message):
        feedback(None, **STEPS | given, problems=1)


def rbf_task(widths):
    return {
        "kernel": {"name": "rbf", "sigma2": widths},
        "args": ["X", "Z", "sigma2"],
        "returns": ["K"],
        "problems": len(widths),
    }


@pytest.mark.parametrize("widths", [[2, 0.25, 4, 3], [0.5, 2, 3, 1]])
def test_the_slip_that_fits_every_problem_is_named_over_one_that_fits_by_chance(widths):
    def gram(X, Z, sigma2):
        return rbf_kernel(X, Z, gamma=1 / (2 * sigma2**2))

    told = feedback(gram, **rbf_task(widths))
    assert (told.score, told.diagnosis) == (0, ["wrong-kernel-width"])
    assert "sigma2 is squared" in told.text
    assert "The exponent is" not in told.text


def test_slips_that_each_fit_one_problem_by_chance_are_not_named():
    def gram(X, Z, sigma2):
        return rbf_kernel(X, Z, gamma=1 / (2 * sigma2**0.5))

    assert feedback(gram, **rbf_task([0.25, 4, 2, 3])).diagnosis == ["wrong-answer"]


@pytest.mark.parametrize("seed", range(3))
def test_b_from_the_last_support_vector_earns_nothing(seed):
    def bias(alpha, K, y, C):
        return (y - K @ (alpha * y))[alpha > 0][-1]

    keys = {"formulation": "soft", "args": ["alpha", "K", "y", "C"], "returns": ["b"]}
    told = feedback(bias, **keys, problems=4, seed=seed)
    assert (told.score, told.diagnosis) == (0, ["wrong-bias"])
