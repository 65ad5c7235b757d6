"""The suite can fail: a sound solver with one line changed is caught, and the cause is named."""

import inspect
import warnings
from dataclasses import dataclass, field

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

import qpsvm
from qpsvm import RBF, formulation
from verification import sound_solvers
from verification.problems import case_for, named


@dataclass(frozen=True)
class Task:
    """A sound solver, and a problem on which it can show a mistake."""

    solver: str
    case: str | None
    form: qpsvm.Formulation
    arguments: tuple = ()
    tol: float = 1e-6

    def verdict(self, old=None, new=None):
        """Judge the solver, with the text `old` in its source replaced by `new`."""
        source = inspect.getsource(getattr(sound_solvers, self.solver))
        if old is not None:
            assert source.count(old) == 1
            source = source.replace(old, new)
        namespace = dict(vars(sound_solvers))
        exec(source, namespace)
        function = namespace[self.solver]
        case = named(self.case) if self.case else case_for(self.form.task)
        if self.solver == "loss":
            return qpsvm.check_loss(function, case.X, case.y, self.form)
        with warnings.catch_warnings(action="ignore"):
            answer = function(case.X, case.y, *self.arguments)
        return qpsvm.check(case.X, case.y, self.form, answer, tol=self.tol, time_limit=600)


@dataclass(frozen=True)
class Bug:
    name: str
    task: Task
    old: str
    new: str
    causes: str
    """The codes of the right diagnosis. Where no nearby problem explains it, there are none."""
    values: dict = field(default_factory=dict)


SOFT = formulation("soft", C=0.3)
PRIMAL = Task("primal_qp", "off-centre", SOFT, (0.3,))
WEIGHTED = Task("primal_qp", "off-centre", SOFT.replace(class_weight={1: 3}), (0.3, 3))
DUAL = Task("dual_qp", "off-centre", SOFT, (0.3,))
SWEPT = Task("swept_qp", "off-centre", SOFT, (0.3,))
SMO = Task("smo", "off-centre", SOFT, (0.3,))
SMO_RBF = Task("smo", "ring", formulation("soft", kernel=RBF(sigma2=2)), (1, 2))
THIN = Task("hard_qp", "thin-gap", formulation("hard"))
XOR = Task("hard_qp", "xor", formulation("hard"))
DESCENT = Task("descent", "overlapping", formulation("li-soft", lam=0.1), (0.1,), tol=1e-3)
SHIFTED = Task("descent", "off-centre", formulation("li-soft", lam=0.1), (0.1,), tol=1e-3)
JOINT = Task("joint_qp", "four-overlapping", formulation("crammer-singer"), (1,))
LOSS = Task("loss", "four-overlapping", formulation("cs231n", lam=0.1))
TUBE = Task("tube_qp", None, formulation("svr", C=0.3, epsilon=0.4), (0.3, 0.4))
SQUARED_TUBE = Task("tube_qp", None, TUBE.form.replace(name="squared-svr"), (0.3, 0.4, 2))
NU_TUBE = Task("nu_tube_qp", None, formulation("nu-svr", C=0.3, nu=0.3), (0.3, 0.3))
NU = Task("nu_qp", "off-centre", formulation("nu-svc", nu=0.7), (0.7,))
ONE_CLASS = Task("one_class_dual", None, formulation("one-class", nu=0.2), (0.2,))
SPARSE = Task("sparse_qp", "overlapping", SOFT.replace(penalty="l1"), (0.3,))
BOUNDED = Task(
    "bounded_qp", "off-centre", SOFT.replace(subject_to=lambda w, b: [w <= 0.3]), (0.3, 0.3)
)

# fmt: off
BUGS = [
    Bug("no ½", PRIMAL, "(w) / 2", "(w)", "wrong-C", {"C": 0.15}),
    Bug("mean for sum", PRIMAL, "cp.sum(", "cp.mean(", "wrong-C", {"C": 0.3 / 40}),
    Bug("1/C for C", PRIMAL, "+ C *", "+ 1 / C *", "wrong-C", {"C": 1 / 0.3}),
    Bug("column of ones", PRIMAL, "(w) / 2", "(w) / 2 + b**2 / 2", "penalized-bias"),
    Bug("b left out", PRIMAL, "cp.Variable()", "cp.Constant(0)", "no-bias"),
    Bug("w·x − b", PRIMAL, "X @ w + b", "X @ w - b", "flipped-bias"),
    Bug("first class positive", PRIMAL, "multiply(y,", "multiply(-y,", "flipped-labels"),
    Bug("hinge squared", PRIMAL, "hinges))", "hinges**2))", "squared-hinge"),
    Bug("w of length 1", PRIMAL, 'w.value, "b": b.value',
        '(w / cp.norm(w)).value, "b": (b / cp.norm(w)).value', "wrong-scale"),
    Bug("column of ones, no ½", PRIMAL, "(w) / 2", "(w) + b**2", "penalized-bias wrong-C",
        {"C": 0.15}),
    Bug("least squares", PRIMAL, "cp.pos(", "cp.square(", ""),
    Bug("weights unused", WEIGHTED, "positive_weight, 1)", "1, 1)", "ignored-weights"),
    Bug("weights swapped", WEIGHTED, "y > 0", "y < 0", ""),
    Bug("quad_form taken to have a ½", DUAL, "Q) / 2", "Q)", "alpha-scale wrong-C", {"C": 0.6}),
    Bug("multiplier taken for −b", DUAL, '"b": balance', '"b": -balance', "flipped-bias"),
    Bug("box too wide", DUAL, "alpha <= C", "alpha <= 10 * C", "dual-infeasible wrong-C", {"C": 3}),
    Bug("psd_wrap on an indefinite matrix", DUAL, "(X @ X.T)", "np.tanh(X @ X.T / 50)", ""),
    Bug("re-solve cut short", SWEPT, "**options, warm_start=False", '"OSQP", max_iter=1', ""),
    Bug("b from every support vector", SMO, "(wanted[i] + wanted[j]) / 2",
        "wanted[alpha > 0].mean()", "wrong-bias"),
    Bug("rho for b", SMO, "b = (", "b = -(", "flipped-bias"),
    Bug("α clipped one at a time", SMO, "alpha[j] -= y[j] * step",
        "alpha[j] = np.clip(alpha[j] - y[j] * 2 * step, 0, C)", "dual-infeasible"),
    Bug("stopping rule too loose", SMO, "1e-7", "0.1", ""),
    Bug("stopping rule a little loose", SMO, "1e-7", "3e-3", "not-converged"),
    Bug("only 12 passes", SMO, "20_000", "12", ""),
    Bug("σ² for 2σ²", SMO_RBF, "(2 * sigma2)", "sigma2", "wrong-kernel-width", {"sigma2": 1}),
    Bug("γ for σ²", SMO_RBF, "/ (2 * sigma2)", "* sigma2", "wrong-kernel-width", {"gamma": 2}),
    Bug("kernel unused", SMO_RBF, "if sigma2 is None", "if True", "wrong-kernel"),
    Bug("distance not squared", SMO_RBF, "-distances", "-np.sqrt(distances)", ""),
    Bug("OSQP's status believed", THIN, "CLARABEL", "OSQP", "separable"),
    Bug("status unread", XOR, '== "infeasible"', "is None", "malformed"),
    Bug("OSQP's filler returned", XOR, '"not separable"',
        '{"w": [2143289344.0] * 2, "b": 2143289344.0}', "not-separable"),
    Bug("no 2 in the gradient", DESCENT, "2 * lam * w", "lam * w", "wrong-C", {"lam": 0.05}),
    Bug("sum for mean", DESCENT, "< 1) / len(y)", "< 1)", "wrong-C", {"lam": 0.1 / 60}),
    Bug("b decays too", SHIFTED, "mu * pull.sum()", "mu * (pull.sum() - 2 * lam * b)",
        "penalized-bias"),
    Bug("too few steps", SHIFTED, "6001", "1000", ""),
    Bug("hinges summed", JOINT, "cp.max(hinges, axis=1)", "hinges", "other-multiclass-loss"),
    Bug("no 2 in the gradient", LOSS, "2 * lam * W", "lam * W", "wrong-gradient"),
    Bug("true class forgotten", LOSS, "active - own *", "active - 0 *", "wrong-gradient"),
    Bug("lam halved", LOSS, "    scores =", "    lam /= 2\n    scores =", "wrong-C"),
    Bug("ε as the whole width", TUBE, "- epsilon", "- epsilon / 2", "wrong-epsilon",
        {"epsilon": 0.2}),
    Bug("ε squared", TUBE, "- epsilon", "- epsilon**2", "wrong-epsilon", {"epsilon": 0.16}),
    Bug("no ½", TUBE, "(w) / 2", "(w)", "wrong-C", {"C": 0.15}),
    Bug("distance squared", TUBE, "**power", "**2", "wrong-loss"),
    Bug("one side of the tube", TUBE, "cp.abs(", "(", ""),
    Bug("no tube", SQUARED_TUBE, " - epsilon", "", "wrong-epsilon", {"epsilon": 0}),
    Bug("w·x − b", SQUARED_TUBE, "w - b", "w + b", "flipped-bias"),
    Bug("1 − ν for ν", NU_TUBE, "nu * len", "(1 - nu) * len", "wrong-nu", {"nu": 0.7}),
    Bug("C over n", NU_TUBE, "C * loss", "C * loss / len(y)", "wrong-C", {"C": 0.3 / 36}),
    Bug("width for ε", NU_TUBE, "epsilon.value", "2 * epsilon.value", "wrong-bias"),
    Bug("ν squared", NU, "nu * rho", "nu**2 * rho", "wrong-nu", {"nu": 0.49}),
    Bug("divided by ρ", NU, 'w.value, "b": b.value, "rho": rho.value',
        '(w / rho).value, "b": (b / rho).value', "libsvm-scale"),
    Bug("caps of 1", ONE_CLASS, "1 / (nu * len(X))\n    total = 1", "1\n    total = nu * len(X)",
        "dual-infeasible libsvm-scale"),
    Bug("caps too low", ONE_CLASS, "(nu * len", "(2 * nu * len", "wrong-nu", {"nu": 0.4}),
    Bug("intercept for ρ", ONE_CLASS, "-constraints", "constraints", "flipped-bias"),
    Bug("l2 for l1", SPARSE, "cp.norm1(w)", "cp.sum_squares(w) / 2", "wrong-penalty"),
    Bug("bound unused", BOUNDED, ", [bound]", "", "ignored-constraints"),
    Bug("bound too loose", BOUNDED, "w <= most\n", "w <= 1.1 * most\n", "wrong-multipliers"),
    Bug("multipliers negated", BOUNDED, "bound.dual", "-bound.dual", "wrong-multipliers"),
    Bug("bias penalized", BOUNDED, "(w) / 2", "(w) / 2 + b**2 / 2",
        "penalized-bias wrong-multipliers"),
]
# fmt: on


@pytest.mark.parametrize(
    "task", dict.fromkeys(bug.task for bug in BUGS), ids=lambda task: f"{task.solver}-{task.case}"
)
def test_without_its_bug_each_solver_passes(task):
    task.verdict().require()


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: f"{bug.task.solver}: {bug.name}")
def test_a_planted_bug_is_caught_and_named(bug, tabulate):
    task = bug.task
    verdict = task.verdict(bug.old, bug.new)
    causes = sorted(verdict.diagnosis)
    outcome = "PASSES" if verdict else ", ".join(causes) or "fails; no cause claimed"
    tabulate("planted bug", task.form, bug.name, verdict.gap, outcome)
    assert not verdict.passed
    assert causes == bug.causes.split(), str(verdict)

    found = {name: value for finding in verdict.findings for name, value in finding.values.items()}
    for name, value in bug.values.items():
        assert found[name] == pytest.approx(value, rel=100 * task.tol), str(verdict)


@pytest.mark.parametrize(
    ("options", "form", "causes"),
    [
        ({}, formulation("soft"), ["penalized-bias", "squared-hinge"]),
        ({"loss": "hinge"}, formulation("soft"), ["penalized-bias"]),
        ({"multi_class": "crammer_singer"}, formulation("soft", bias="penalized"), ["wrong-C"]),
    ],
    ids=["defaults", "hinge", "crammer-singer"],
)
def test_linear_svc_taken_for_another_problem(options, form, causes):
    case = named("off-centre")
    model = LinearSVC(tol=1e-9, max_iter=1_000_000, random_state=0, **options).fit(case.X, case.y)
    assert sorted(qpsvm.check(case.X, case.y, form, model).diagnosis) == causes


def test_sgd_classifier_s_mean_taken_to_be_over_the_weights():
    case = named("overlapping")
    form = formulation("pegasos", lam=3, bias="free")
    weights = np.full(len(case.y), 3)
    model = SGDClassifier(alpha=3, tol=None, max_iter=5000, random_state=0)
    model.fit(case.X, case.y, sample_weight=weights)
    verdict = qpsvm.check(case.X, case.y, form, model, sample_weight=weights, tol=1e-3)
    values = {finding.code: finding.values for finding in verdict.findings}
    assert values["wrong-C"]["lam"] == pytest.approx(1, rel=0.01)
