"""The problems are fair to correct solvers, and expose wrong ones."""

import re
import runpy
import tomllib

import numpy as np
import openpyxl
import pytest

from qpsvm import InputError, Polynomial, formulation, solve
from tests.grading import honest
from tests.grading.course import (
    EXAMPLES,
    RIGHT,
    arguments,
    command,
    dry_run,
    feedback,
    rows_of,
    ungraded_problems,
    write,
)
from tests.grading.test_family import KEYS

pytestmark = pytest.mark.slow(keep=0)

RBF = {"name": "rbf", "sigma2": 1}
SMO = {"formulation": "soft", "kernel": RBF, "returns": ["alpha", "b"], "judge": "dual"}
GRAM = {"args": ["K", "y", "C"]}
HARD = {"formulation": "li-hard", "inseparable": True}
FORMULATIONS = re.findall(r"(?m)^(\S+)  \(", command("formulations").out)
simplified_smo = runpy.run_path(str(EXAMPLES / "smo/submissions/correct.py"))["smo"]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "name", [name for name in FORMULATIONS if "logistic" not in name and name not in KEYS]
)
def test_every_qp_has_problems_that_expose_every_mistake(name):
    """Those of `KEYS` are held to this in their own file."""
    takes_lam = " lam " in command("formulations", name).out
    form = formulation(name, lam=1 if takes_lam else None)
    returns = ["beta" if form.in_beta else "w"]
    if form.bias == "free":
        returns.append("b")
    report = dry_run(formulation=name, returns=returns)
    assert report.warnings == []
    assert min(report.gaps.values()) >= 0.03
    assert {"flipped-labels", "constant-classifier"} <= set(report.gaps)
    problems = arguments(formulation=name, returns=returns)
    for X, y, *_ in problems:
        sizes = np.unique(y, return_counts=True)[1]
        assert len({*X.shape, len(sizes)}) == 3
        assert sizes.min() < sizes.max()
        assert (X.round(1) == X).all()
    if form.strength:
        assert len({strength for _, _, strength in problems}) >= 3


def test_the_stated_gaps_are_those_of_solvers_that_make_the_mistakes():
    """Plain NumPy, with b shrunk as if it were the weight of a column of ones."""

    def penalized(X, y, lam):
        theta = np.zeros(X.shape[1] + 1)
        Z = np.column_stack([X, np.ones(len(y))]) * y[:, None]
        for k in range(1, 3001):
            theta -= (2 * lam * theta - (Z @ theta < 1) @ Z / len(y)) / (2 * lam * k)
        return theta[:-1], theta[-1]

    result = feedback(penalized)
    assert result.diagnosis == ["penalized-bias"]
    assert max(result.gaps) == pytest.approx(dry_run().gaps["penalized-bias"], rel=0.1)


def test_kernel_mistakes_are_exposed_where_the_student_computes_the_kernel():
    own = dry_run(**SMO, args=["X", "y", "C", "sigma2"])
    assert own.unseen == []
    assert {"wrong-kernel-width", "wrong-bias"} <= set(own.gaps)
    assert "wrong-kernel-width" not in dry_run(**SMO, **GRAM).gaps


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("solver", "keys"),
    [
        *((solver, {}) for solver in honest.DESCENTS.values()),
        (honest.pegasos, {"formulation": "pegasos", "returns": ["w"]}),
        (honest.summed_descent, {"formulation": "stratos-soft", "returns": ["w"]}),
        (honest.multiclass_descent, {"formulation": "cs231n", "returns": ["w"]}),
        (honest.cvxpy_crammer_singer, {"formulation": "crammer-singer", "returns": ["w"]}),
        (honest.cvxpy_hard, HARD),
        (honest.scipy_dual, {**SMO, **GRAM}),
        (lambda *given: simplified_smo(*given, 10), {**SMO, **GRAM}),
        (
            honest.beta_descent,
            {"formulation": "stratos-soft-beta", "kernel": RBF, "returns": ["beta"], **GRAM},
        ),
    ],
)
def test_ordinary_correct_solvers_earn_full_marks(solver, keys):
    result = feedback(solver, **keys)
    assert result.passed, str(result)


@pytest.mark.parametrize(
    "keys", [{"multiclass": "ovr"}, {"kernel": {"name": "poly", "degree": 2, "coef0": 0}}]
)
def test_separable_problems_are_found_where_few_draws_are(keys):
    ((X, y),) = arguments(formulation="stratos-hard", returns=["beta"], problems=1, **keys)
    kernel = Polynomial(2, 0) if "kernel" in keys else None
    form = formulation("stratos-hard", kernel=kernel, multiclass=keys.get("multiclass"))
    assert (solve(X, y, form).predict(X) == y).all()


def test_the_seed_decides_the_problems_and_practice_has_others(tmp_path):
    small = ungraded_problems(tmp_path, problems=1)
    first = rows_of(tmp_path / "out/keys/problem-1.csv")
    assert first == arguments(problems=1)[0][0].tolist()
    practice = rows_of(tmp_path / "out/practice/practice-1.csv")
    of_another_seed = arguments(problems=1, seed=1)[0][0].tolist()
    assert len(set(map(str, [first, of_another_seed, practice, *small]))) == 5


def test_not_separable_is_an_answer_that_can_be_right_or_wrong():
    def raising(X, y):
        if (answer := honest.cvxpy_hard(X, y))[0] is None:
            raise ValueError("not separable")
        return answer

    def insisting(X, y):
        w, b = honest.cvxpy_hard(X, y)
        return (np.ones(X.shape[1]), 0) if w is None else (w, b)

    assert feedback(raising, **{**HARD, "inseparable": "ValueError"}).score == 100
    assert feedback(raising, **HARD).score == 100
    assert feedback(insisting, **HARD).diagnosis == ["not-separable"]
    idle = feedback(lambda X, y: None, **HARD)
    assert (idle.score, idle.diagnosis) == (0, ["separable"])


def test_data_or_a_tolerance_that_hides_a_mistake_is_named(tmp_path):
    symmetric = write(tmp_path / "a.csv", "x,y\n-2,no\n-1,no\n1,yes\n2,yes\n")
    keys = {"data": str(symmetric), "lam": [0.1, 1]}
    assert [lam for _, _, lam in arguments(**keys)] == [0.1, 1]
    own = dry_run(**keys)
    assert {"penalized-bias", "no-bias", "flipped-bias"} <= set(own.unseen)
    assert "flipped-labels" not in own.unseen
    assert any("penalized-bias could go unseen" in warning for warning in own.warnings)
    assert "Lower" not in next(text for text in own.warnings if "no-bias" in text)
    assert "generated problems" in own.warnings[0]
    loose = dry_run(tolerance=0.2, problems=1)
    assert "Lower the tolerance" in next(text for text in loose.warnings if "wrong-C" in text)


def test_an_ignored_argument_is_told_from_a_misweighed_one():
    names = {}
    exec(RIGHT, names)
    ignoring = feedback(lambda X, y, rate, lam=1: names["train"](X, y, lam))
    (code, message), *later = ignoring.findings
    assert set(later) == {(code, "As above.")}
    assert code == "wrong-C"
    assert "lam seems to be ignored" in message
    assert "order of your parameters" in message
    doubling = str(feedback(lambda X, y, lam: names["train"](X, y, 2 * lam)))
    assert "wrong-C" in doubling
    assert "ignored" not in doubling


def test_data_takes_the_reading_options_that_its_errors_advise(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("Élève;x;y\nZoë;-1,5;no\nBo;-1;no\nAl;1;yes\nEd;2,5;yes\n", "cp1252")
    data = {"file": str(file), "encoding": "cp1252", "header": True, "decimal": "comma"}
    with pytest.raises(InputError, match="leaves it out") as refusal:
        arguments(data=data)
    advised = tomllib.loads(str(refusal.value).splitlines()[-1])
    assert len(arguments(**advised)[0][0]) == 4
    ((X, _, _),) = arguments(data={**data, "ignore": "Élève"})
    assert X.T.tolist() == [[-1.5, -1, 1, 2.5]]


def test_data_takes_the_first_index_of_a_libsvm_file_and_the_sheet_of_a_workbook(tmp_path):
    sparse = write(tmp_path / "a.txt", "-1 1:2\n1 1:3\n")
    ((X, _, _),) = arguments(data={"file": str(sparse), "base": 0})
    assert X.tolist() == [[0, 2], [0, 3]]

    workbook = openpyxl.Workbook()
    second = workbook.create_sheet("2")
    for row in [("x", "y"), (2, "no"), (3, "yes")]:
        second.append(row)
    workbook.save(tmp_path / "a.xlsx")
    ((X, _, _),) = arguments(data={"file": str(tmp_path / "a.xlsx"), "sheet": 2})
    assert X.tolist() == [[2], [3]]


def test_data_that_is_unfair_to_the_lectures_schedules_is_named(tmp_path):
    X, y, _ = arguments()[0]
    np.savetxt(tmp_path / "far.csv", np.column_stack([X + 5, y]), "%g", ",")
    assert "may fail on data-1" in dry_run(data=str(tmp_path / "far.csv")).warnings[-1]


def test_data_that_does_not_fit_the_assignment_is_refused(tmp_path):
    xor = str(write(tmp_path / "xor.csv", "a,b,y\n0,0,0\n1,1,0\n0,1,1\n1,0,1\n"))
    with pytest.raises(InputError, match="inseparable = true"):
        arguments(formulation="hard", data=xor)
    with pytest.raises(InputError, match="set w_shape"):
        arguments(formulation="crammer-singer", returns=["W"], data=xor)


def test_a_problem_that_the_reference_cannot_finish_is_drawn_anew(tmp_path):
    hard, _, _ = arguments(problems=2)[1]
    is_hard = f"np.isclose(X.sum(), {hard.sum():.12f})"
    slow = f"0.5 / np.sqrt(k) * (0.4 * (k < 20) if {is_hard} else 1)"
    file = write(tmp_path / "staff.py", RIGHT.replace("0.5 / np.sqrt(k)", slow))
    # A reference that lost points would be refused with an error.
    chosen = [X.tolist() for X, _, _ in arguments(problems=2, reference=str(file))]
    assert len(chosen) == 2
    assert hard.tolist() not in chosen
