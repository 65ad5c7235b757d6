"""The problems that are set, held against the rational reference and a linear program."""

import json
import re
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.optimize import linprog

import qpsvm
from tests import reference

FORMULATIONS = "li-hard", "li-soft", "stratos-hard", "stratos-soft", "hard", "soft", "pegasos"
ASKS = "w", "b", "alpha", "support", "margin", "slack", "objective", "prediction"
POLY = {"name": "poly", "degree": 2}
NAMES = [f"student {number}" for number in range(500)]


def exam(name="hard", **table):
    """Return the settings of an exam that asks for everything that its problem has."""
    usual_bias = "none" if name.startswith(("stratos", "pegasos")) else "free"
    has = {
        "w": table.get("kernel", "linear") == "linear",
        "b": table.get("bias", usual_bias) == "free",
        "slack": "hard" not in name,
    }
    asks = {ask: 1 for ask in ASKS if has.get(ask, True)}
    return {"formulation": name, "seed": 0, "asks": asks, **table}


def keys(teacher, settings):
    """Set the exam for four students. Yield each variant, its rows and its verified key."""
    for variant in teacher.deal(settings, NAMES[:4]):
        stem = teacher.folder / "keys" / variant["file"]
        table = np.loadtxt(f"{stem}.csv", int, delimiter=",", skiprows=1)
        X = table[:, :2]
        y = table[:, 2]
        assert abs(X).max() <= 6
        assert len(np.unique(X, axis=0)) == settings.get("rows", 5)
        yield variant, X, y, qpsvm.verify(f"{stem}.key.json", X, y)


def stated_settings(teacher):
    """Return the latest exam's settings, with the C or lam that qpsvm chose."""
    return json.loads((teacher.folder / "exam.json").read_bytes())["settings"]


def formulation_of(settings):
    options = {key: settings[key] for key in ("C", "lam", "bias") if key in settings}
    kernel = settings.get("kernel", "linear")
    if kernel != "linear":
        numbers = {"coef0": 1, "gamma": 1} | kernel
        del numbers["name"]
        options["kernel"] = qpsvm.Polynomial(**numbers)
    return qpsvm.formulation(settings["formulation"], **options)


def spreads(X, y, form, exact):
    """Return how far b, and the freest α, can move among the optima."""
    G = reference.gram(X, form) * np.outer(y, y)
    alpha = exact.alpha
    a = reference.FORMS[form.name][0] * reference.exact(form.lam or 1)
    cap = F(1, len(y)) if form.lam else form.C
    rows = np.vstack([G, np.ones(len(y)), y * (form.bias == "free")])
    same = {"A_eq": rows.astype(float), "b_eq": (rows @ alpha).astype(float), "bounds": (0, cap)}
    widths = [-linprog(c, **same).fun - linprog(-c, **same).fun for c in np.eye(len(y))]
    # α > 0 needs a margin of at most 1, and α below its cap one of at least 1.
    edges = y * (1 - G @ alpha / (2 * a))
    is_full = alpha == cap
    low = max(edges[np.where(y > 0, ~is_full, alpha > 0)], default=0)
    high = min(edges[np.where(y > 0, alpha > 0, ~is_full)], default=0)
    return (high - low) * (form.bias == "free"), max(widths), G @ alpha / (2 * a) + y * exact.b


SETTINGS = [
    *({"name": name} for name in FORMULATIONS),
    *({"name": name, "kernel": POLY} for name in FORMULATIONS),
    *({"name": name, "trap": "zero-alpha"} for name in FORMULATIONS),
    *({"name": name, "trap": "alpha-not-unique"} for name in FORMULATIONS),
    *({"name": name, "bias": "none"} for name in ("hard", "li-hard", "soft", "li-soft")),
    *({"name": name, "bias": "free"} for name in ("stratos-hard", "stratos-soft", "pegasos")),
    *({"name": name, "trap": "b-interval"} for name in ("soft", "li-soft")),
    *({"kernel": POLY, "trap": trap} for trap in ("zero-alpha", "alpha-not-unique")),
    {"kernel": {"name": "poly", "degree": 3}},
    {"kernel": POLY | {"coef0": 0, "gamma": 0.5}},
    {"name": "soft", "C": 10, "rows": 10},
    {"name": "soft", "C": "1/3", "rows": 3},
]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("table", SETTINGS, ids=lambda table: " ".join(map(str, table.values())))
def test_keys_are_optimal_neat_alike_and_earn_full_marks(teacher, table):
    settings = exam(**table)
    trap = table.get("trap")
    counts = set()
    scripts = []
    for variant, X, y, best in keys(teacher, settings):
        exact = best.exact
        form = formulation_of(stated_settings(teacher))
        reference.assert_optimal(X, y, form, None, exact)
        w = [] if exact.w is None else exact.w
        assert max(F(x).denominator for x in [*w, exact.b, *exact.alpha]) <= 12
        of_b, of_alpha, margins = spreads(X, y, form, exact)
        assert (of_b > 0) == (trap == "b-interval")
        assert (of_alpha > 1e-6) == (trap == "alpha-not-unique")
        if trap != "alpha-not-unique":
            assert ((margins == 1) & (exact.alpha == 0)).any() == (trap == "zero-alpha")
        counts.add(((margins > 1).sum(), (margins == 1).sum(), (margins <= 0).sum()))

        cells = {
            "w": w, "b": [exact.b], "alpha": exact.alpha, "slack": exact.slack,
            "support": best.support + 1, "objective": [exact.objective],
            "margin": [f"{best.margin * (2 if 'li-' in form.name else 1):.6f}"],
            "prediction": best.predict([variant["new_point"]]),
        }  # fmt: skip
        typed = {ask: ", ".join(map(str, cells[ask])) for ask in settings["asks"]}
        scripts.append((variant, typed))
        if trap in (None, "zero-alpha"):
            printed = printed_answers(teacher.folder / f"solutions/{variant['file']}.tex", settings)
            scripts.append((variant, printed))
    assert len(counts) == 1
    assert teacher.mark(stated_settings(teacher), scripts) == [settings["asks"]] * len(scripts)


def printed_answers(file, settings):
    """Copy out what follows the last equals sign of each answer of a model solution."""
    lines = file.read_text("utf-8").split("The answers")[1].replace("\\\\\n&\\qquad {}", "")
    found = re.findall(r"^&(.*?)(?:\\approx.*)? &\\qquad", lines, re.MULTILINE)
    texts = (re.sub(r"\\[,;]|\\text\{rows\}", " ", line.split("=")[-1]) for line in found)
    return dict(zip(settings["asks"], map(str.strip, texts), strict=True))


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("kernel", ["linear", POLY], ids=["linear", "poly"])
@pytest.mark.parametrize("name", ["hard", "stratos-hard"])
def test_inseparable_rows_have_a_witness(teacher, name, kernel):
    settings = exam(name, kernel=kernel, trap="inseparable")
    for _, X, y, witness in keys(teacher, settings):
        reference.assert_witness(X, y, formulation_of(settings), witness)


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize("name", FORMULATIONS)
def test_no_two_of_500_share_an_answer(teacher, name):
    settings = {"formulation": name, "seed": 11, "asks": {"w": 1, "alpha": 1}}
    answers = set()
    for variant in teacher.deal(settings, NAMES):
        alpha = [F(text) for text in variant["alpha"][0]]
        direction = (np.array(alpha) * variant["y"]) @ np.array(variant["X"])
        answers.add((*direction, *alpha))
    assert len(answers) == 500


def test_a_variant_hangs_on_the_seed_and_the_name_alone(teacher):
    few = teacher.deal(exam("soft", seed=3), NAMES[:4])
    more = teacher.deal(exam("soft", seed=3), NAMES[11::-1])
    assert all(variant in more for variant in few)
    other_rows = [variant["X"] for variant in teacher.deal(exam("soft", seed=4), NAMES[:4])]
    assert not any(variant["X"] in other_rows for variant in few)


def assert_refused(ran, message):
    assert ran.status == 2
    assert re.search(message, ran.err), ran.err


def test_settings_without_a_neat_problem_name_a_change_that_works(teacher):
    ran = teacher.run_exam(exam("soft", C=0.001), NAMES[:3])
    assert_refused(ran, r"No neat problem.*enough with C = 1\.")


@pytest.mark.slow(keep=0)
def test_too_few_answers_for_the_class(teacher):
    ran = teacher.run_exam(exam(asks={"margin": 1}), NAMES[:60])
    assert_refused(ran, r"Only about.*alpha among the asks")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"formulation": "svr"}, "The choices are: " + ", ".join(FORMULATIONS)),
        ({"asks": {"alfa": 1}}, "Did you mean 'alpha'"),
        ({"asks": {}}, "asks must be a table"),
        ({"asks": {"w": 0}}, "positive points"),
        ({"asks": {"slack": 1}}, "no slack"),
        ({"bias": "none"}, "Take b out"),
        ({"bias": "penalized"}, '"free" or "none"'),
        ({"kernel": POLY, "asks": {"w": 1}}, "Take w out"),
        ({"kernel": {"name": "rbf", "gamma": 1}}, "no neat numbers"),
        ({"rows": 11}, "from 3 to 10"),
        ({"C": 1}, "takes no C"),
        ({"formulation": "soft", "C": [1, 2]}, "one C"),
        ({"trap": "b-interval"}, "only in a soft margin"),
        ({"formulation": "soft", "trap": "inseparable"}, "needs a hard margin"),
        ({"trap": "interval"}, "Did you mean 'b-interval'"),
        ({"row": 5}, "Did you mean 'rows'"),
    ],
)
def test_bad_settings_are_named(teacher, table, message):
    ran = teacher.run_exam({"formulation": "hard", "asks": {"b": 1}, **table}, NAMES[:1])
    assert_refused(ran, message)
