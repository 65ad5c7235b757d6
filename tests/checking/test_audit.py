"""The audit's own machinery, on few problems. verification/test_audit.py runs it in full."""

import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import qpsvm
from qpsvm import RBF, InputError, formulation
from tests.audit_names import all_but
from tests.catalogue import CATALOGUE

pytestmark = pytest.mark.slow(keep=0)

SOFT = formulation("soft")
needs_alarms = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no interval timer")


def audit_on(names, train, form=SOFT, **options):
    others = all_but(names.split(), form, options.get("weights", False))
    return qpsvm.audit(train, form, skip=others | options.pop("skip", set()), **options)


def sound(X, y, form=SOFT, sample_weight=None):
    return qpsvm.solve(X, y, form, sample_weight=sample_weight, solver="newton")


def run_pasted(failure, **names):
    exec(failure.test, names)
    (test,) = (value for name, value in names.items() if name.startswith("test_"))
    test()


def laplacian(X, Z):
    return np.exp(-abs(X[:, None] - Z).sum(axis=2))


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("form", "options"),
    [
        (SOFT, {"sparse": True, "judge": "dual"}),
        (formulation("soft", C=Fraction(1, 3), class_weight={1: "2/3"}), {"weights": True}),
        (formulation("hard", kernel=RBF(sigma2=3)), {}),
        (formulation("soft", kernel=qpsvm.Polynomial(2)), {}),
        (formulation("soft", kernel="precomputed"), {}),
        (formulation("soft", kernel=laplacian), {}),
        (formulation("li-soft", lam=0.1, multiclass="ovo"), {}),
        (formulation("crammer-singer"), {"sparse": True, "weights": True}),
    ],
    ids=str,
)
def test_the_pasted_test_fails_until_the_solver_is_mended(form, options):
    def train(X, y, sample_weight=None):
        return sound(X, np.roll(y, 1), form, sample_weight)

    def mended(X, y, sample_weight=None):
        return sound(X, y, form, sample_weight)

    (failure,) = audit_on("li-hang four-points", train, form, **options).failures
    with pytest.raises(AssertionError, match="Failed"):
        run_pasted(failure, train=train, laplacian=laplacian)
    run_pasted(failure, train=mended, laplacian=laplacian)


@pytest.mark.parametrize(
    ("form", "name", "options"),
    [
        (formulation("svr", epsilon=Fraction(1, 3)), "three-targets", {"sparse": True}),
        (formulation("nu-svr", C=5, kernel=RBF(gamma=1)), "three-targets", {"weights": True}),
        (formulation("one-class"), "corner", {"weights": True}),
        (formulation("nu-svc", nu=0.6), "li-hang", {}),
        (formulation(subject_to=lambda w, b: [w <= 1, w[1] + b == -2]), "li-hang", {}),
    ],
    ids=str,
)
def test_so_does_that_for_the_rest_of_the_family(form, name, options):
    def train(X, y, sample_weight=None):
        return None  # which fails on any problem, so that only validity stops shrinking

    def mended(X, y, sample_weight=None):
        return sound(X, y, form, sample_weight)

    (failure,) = audit_on(name, train, form, **options).failures
    assert (failure.y is None) == (form.name == "one-class")
    assert failure.optimum.objective != 0
    with pytest.raises(AssertionError, match="malformed"):
        run_pasted(failure, train=train)
    run_pasted(failure, train=mended)


def test_only_problems_with_a_minimum_are_posed_and_one_of_zero_can_be_skipped():
    form = formulation("nu-svc", nu=0.9)
    names = "li-hang xor learning-from-data"
    assert audit_on(names, lambda X, y: sound(X, y, form), form).judged == 2
    report = audit_on(names, lambda X, y: sound(X, y, form), form, skip={"zero-optimum"})
    assert (report.passed, report.judged) == (True, 1)


def test_generated_problems_get_the_columns_that_side_constraints_need():
    form = formulation("svr", subject_to=lambda w, b: [np.arange(7) @ w == 1])
    report = audit_on("shifted", lambda X, y: sound(X, y, form), form)
    assert (report.passed, report.judged) == (True, 2)


def test_a_failure_keeps_its_cause_and_comes_with_the_right_answer():
    report = audit_on(
        "large-bias needs-bias", lambda X, y: sound(X, y, SOFT.replace(bias="penalized"))
    )
    (failure,) = report.failures
    assert "penalized-bias" in failure.verdict.diagnosis
    assert failure.found_on == ("large-bias", "needs-bias")
    assert (failure.X.tolist(), failure.y.tolist()) == ([[0], [10]], [-1, 1])
    assert "The optimum has w = (0.2), b = -1 and the objective 0.02." in failure.test
    assert not report
    with pytest.raises(AssertionError, match=r"(?s)penalized-bias.*def test_failure_1"):
        report.require()


def test_each_exception_is_a_kind_of_its_own_and_is_shrunk():
    def train(X, y):
        if len(y) > 4:
            raise SystemExit("<rows>")
        if X.shape[1] > 1:
            raise KeyError("columns")
        return sound(X, y)

    report = audit_on("thin-gap li-hang manning apart", train)
    found = [(type(each.error), each.X.shape, each.X.any()) for each in report.failures]
    assert found == [(KeyError, (2, 2), False), (SystemExit, (5, 1), False)]
    assert report.failures[0].verdict.diagnosis == ["exception"]
    assert "&lt;rows&gt;" in report._repr_html_()
    with pytest.raises(KeyError):
        run_pasted(report.failures[0], train=train)


def test_ignored_weights_are_shrunk_to_one_that_matters():
    report = audit_on("weights", lambda X, y, weights: sound(X, y), weights=True)
    # The answer states its α, so the bug shows twice: also as an α on a row of weight 0.
    uneven, zero = report.failures
    assert (uneven.verdict.diagnosis, uneven.sample_weight.all()) == (["ignored-weights"], True)
    assert "it has weight 0" in zero.verdict.findings[0].message
    for failure in report.failures:
        assert failure.needs == ("weights other than 1",)
        assert len(failure.y) <= 3


def test_a_hard_margin_is_asked_about_inseparable_rows_unless_they_are_skipped():
    hard = formulation("hard")

    def never_gives_up(X, y):
        try:
            return sound(X, y, hard)
        except qpsvm.NotSeparableError:
            return np.ones(X.shape[1]), 0

    assert audit_on("xor li-hang", lambda X, y: sound(X, y, hard), hard).judged == 2
    (failure,) = audit_on("xor li-hang", never_gives_up, hard).failures
    assert failure.verdict.diagnosis == ["not-separable"]
    run_pasted(failure, never_gives_up=lambda X, y: sound(X, y, hard))
    report = audit_on("xor li-hang", never_gives_up, hard, skip={"inseparable"})
    assert (report.passed, report.judged) == (True, 1)


def test_a_solver_may_write_to_its_arguments():
    def train(X, y):
        best = sound(X.copy(), y.copy())
        X[:] = 0
        y[:] = 1
        return best

    audit_on("li-hang", train).require()


def test_a_failure_that_does_not_repeat_is_kept_and_called_so():
    answers = iter([([9, 9], 9)])
    (failure,) = audit_on("li-hang", lambda X, y: next(answers, None) or sound(X, y)).failures
    assert "On a second run the solver passed" in failure.verdict.notes[-1]


@needs_alarms
@pytest.mark.parametrize(
    ("seconds", "found"),
    [(100, [(["malformed"], 2), (["timeout"], 40)]), (2, [(["malformed"], 2)])],
    ids=["a hang", "an ordinary run"],
)
def test_the_time_limit_ends_the_audit_with_what_was_found(monkeypatch, seconds, found):
    spent = []
    start = time.time()
    monkeypatch.setattr(time, "time", lambda: start + sum(spent))  # only the solver takes time

    def train(X, y):
        spent.append(1 if len(y) < 10 else seconds)
        if len(y) < 10:
            return
        signal.setitimer(signal.ITIMER_REAL, 0.01)  # bring the time limit forward
        while True:
            try:
                time.sleep(100)
            except Exception:
                continue

    handler = signal.getsignal(signal.SIGALRM)
    report = audit_on("li-hang apart overlapping", train)
    assert [(each.verdict.diagnosis, len(each.y)) for each in report.failures] == found
    assert (report.timed_out, report.judged) == (True, 1)
    assert signal.getsignal(signal.SIGALRM) == handler
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


@pytest.mark.slow(keep=1)
@needs_alarms
def test_the_time_limit_stops_a_solver_that_never_returns():
    report = qpsvm.audit(lambda X, y: time.sleep(1000), time_limit=0.5)
    assert (report.passed, report.timed_out, report.judged) == (False, True, 0)


def test_an_audit_cut_short_does_not_pass_even_off_the_main_thread():
    with ThreadPoolExecutor() as pool:
        report = pool.submit(qpsvm.audit, sound, time_limit=1e-6).result()
        assert pool.submit(audit_on, "li-hang", sound).result().passed
    assert (report.passed, report.failures) == (False, ())
    assert "Incomplete" in str(report)
    assert "The time ran out" in str(report)


def test_a_problem_that_is_not_proved_is_reported():
    def rough(X, Z):
        """The linear kernel, but slightly indefinite on the three rows of li-hang."""
        return X @ Z.T - (1e-9 * np.eye(3) if len(X) == len(Z) == 3 else 0)

    form = formulation(C=100, kernel=rough)
    report = audit_on("li-hang xor", lambda X, y: sound(X, y, form), form)
    assert (report.passed, report.judged) == (False, 1)
    assert "Not proved  li-hang: The Gram matrix is semidefinite only to within" in str(report)


def test_skipped_problems_are_set_aside_before_they_are_posed():
    # This ν is too large for many of the problems, which only posing them can show.
    form = formulation("nu-svc", nu=0.9)
    report = audit_on("xor", lambda X, y: sound(X, y, form), form)
    usual = formulation("nu-svc", nu=0.01)
    assert (report.passed, report.judged) == (True, 1)
    assert report.skipped == audit_on("", sound, usual).skipped - 1 > 2000


def test_a_nu_that_suits_only_skipped_problems_is_named_as_the_cause():
    with pytest.raises(qpsvm.InputError, match=r"nu = 0\.9 is too large"):
        audit_on("li-hang", sound, formulation("nu-svc", nu=0.9))


def test_skipping_everything_is_no_pass():
    assert not audit_on("", sound).passed


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    audit_on("li-hang", sound)
    assert capsys.readouterr() == ("", "")

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    audit_on("li-hang", sound)
    assert "problem 1 of 1, li-hang, 3 × 2" in terminal.getvalue()


def test_the_seed_alone_chooses_the_problems():
    def problems_of(seed):
        seen = []

        def train(X, y):
            seen.append(X.tolist())
            return sound(X, y)

        audit_on("shifted", train, seed=seed).require()
        return seen

    assert problems_of(1) == problems_of(1) != problems_of(2)


@pytest.mark.parametrize("row", CATALOGUE.values(), ids=CATALOGUE)
def test_every_formulation_can_be_audited(row):
    form = formulation(row.name, **{row.parameter: 0.3} if row.parameter else {})
    report = audit_on("shifted", lambda X, y: sound(X, y, form), form)
    assert (report.passed, report.judged) == (True, 2)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("train", "options", "message"),
    [
        ("solver.py", {}, r"train\(X, y\)"),
        (lambda X, y, C: None, {}, "functools.partial"),
        (lambda X, y: None, {"weights": True}, r"train\(X, y, sample_weight\)"),
        (lambda X: None, {"form": "one-class"}, "y is None"),
        (sound, {"seed": -1}, "seed must be"),
        (sound, {"tol": -1}, "tol must be"),
        (sound, {"time_limit": 0}, "time_limit must be"),
        (sound, {"judge": "both"}, "Unknown judge"),
        (sound, {"skip": "faraway"}, "Did you mean 'far-away'"),
    ],
)
def test_bad_input_is_named(train, options, message):
    with pytest.raises(InputError, match=message):
        qpsvm.audit(train, **options)


@pytest.mark.parametrize(
    ("error", "diagnosis", "start"),
    [(0, ["wrong-scale"], "also fits wrong-C,"), ([1, 2], [], "fits wrong-")],
)
def test_no_note_speaks_of_causes_that_shrinking_left_out(error, diagnosis, start):
    form = formulation(C=0.1, bias="none")

    def train(X, y):
        # On two short rows, twice w is also the optimum for twice C. On more, `error` hides both.
        w = 2 * sound(X, y, form).w
        return w - np.resize(error, len(w)) if len(y) > 2 else w

    (failure,) = audit_on("overlapping", train, form).failures
    assert failure.verdict.diagnosis == diagnosis
    (note,) = failure.verdict.notes
    assert note.startswith(f"The answer {start}")


@pytest.mark.parametrize(
    ("fields", "named"),
    [(lambda b: {"intercepts": b + 100}, "'intercepts'"), (lambda b: {"b": None}, "b is None")],
)
def test_a_solver_whose_b_is_not_read_does_not_pass(fields, named):
    def train(X, y):
        best = sound(X, y)
        return {"w": best.w, **fields(best.b)}

    report = audit_on("li-hang xor", train)
    assert not report
    assert named in repr(report)


def test_an_audit_says_what_it_judged():
    report = audit_on("li-hang xor", lambda X, y: {"w": sound(X, y).w, "method": "smo"})
    assert report
    assert (report.quantities, report.supplied) == ({"w": 2}, {"b": 2})
    assert report.ignored == {"method": 2}
    assert "b, which the answers leave out" in repr(report)
