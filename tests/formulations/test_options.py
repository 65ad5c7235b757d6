"""Python's signatures, the estimators and the command line all have the same options."""

import contextlib
import dataclasses
import inspect
import itertools
import json

import pytest
from sklearn.svm import SVC, SVR

import qpsvm
from tests.catalogue import CATALOGUE
from tests.command_line import options_of

VALUES = {
    "C": 2,
    "lam": 2,
    "prior_variance": 2,
    "epsilon": 0.5,
    "nu": 0.25,
    "penalty": "l1",
    "bias": "penalized",
    "bias_scale": 2,
    "multiclass": "ovr",
    "class_weight": "balanced",
    "mean_over": "rows",
    "rest_weight": "one",
    "kernel": qpsvm.RBF(gamma=1),
    "subject_to": lambda w, b: [w >= 0],
}
"""A value for each option of a formulation."""
KERNEL_OPTIONS = {"degree", "coef0", "gamma", "sigma2"}
READING_A_TEST_FILE = {"like", "test_features", "test_label", "test_labels"}


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def test_python_names_every_option_and_no_other():
    assert {field.name for field in dataclasses.fields(qpsvm.Formulation)} == {"name", *VALUES}
    assert keywords(qpsvm.formulation) == dict.fromkeys(VALUES)


def test_the_options_of_read_are_off_by_default_and_a_key_takes_them_all(cli, tmp_path):
    defaults = keywords(qpsvm.read)
    assert defaults.pop("task") == "classes"
    assert not any(defaults.values())
    assert defaults["header"] is None  # False would say that there is no header

    data = tmp_path / "data.csv"
    data.write_text("x,y\n0,a\n1,b\n")
    selection = {name: defaults[name] for name in defaults.keys() - READING_A_TEST_FILE}
    qpsvm.save(qpsvm.solve(*qpsvm.read(data)), tmp_path / "key.json", selection=selection)
    assert cli("verify", tmp_path / "key.json", data).status == 0


def options_that_apply(name):
    """Return the options that `formulation` accepts for this name, alone or beside another."""
    parameter = CATALOGUE[name].parameter
    accepted = set()
    for option, other in itertools.product(VALUES, ["bias", "multiclass", None]):
        given = {each: VALUES[each] for each in (parameter, option, other) if each}
        with contextlib.suppress(qpsvm.InputError):
            qpsvm.formulation(name, **given)
            accepted.add(option)
    return accepted


@pytest.mark.parametrize(
    ("estimator", "task", "more"),
    [
        (qpsvm.CertifiedSVC, "classes", ["n_jobs", *SVC().get_params()]),
        (qpsvm.CertifiedSVR, "targets", [*SVR().get_params()]),
    ],
)
def test_an_estimator_names_every_option_that_applies_to_one_of_its_forms(estimator, task, more):
    names = set()
    for name, row in CATALOGUE.items():
        if row.loss.task == task:
            names |= options_that_apply(name)
    others = {"exact", "solver", "time_limit", *more}
    assert set(estimator().get_params()) == {"form", *names, *KERNEL_OPTIONS, *others}


@pytest.mark.parametrize("function", [qpsvm.formulation, qpsvm.CertifiedSVC, qpsvm.CertifiedSVR])
def test_the_docstring_describes_every_option(function):
    lines = inspect.getdoc(function).splitlines()
    described = {name.strip(",") for line in lines if line[:1].strip() for name in line.split()}
    assert described >= set(keywords(function))


def test_the_command_line_has_every_option_that_text_can_hold_and_no_other():
    flags = {flag for option in options_of("solve") for flag in option.spellings}
    names = {*VALUES, *KERNEL_OPTIONS, *keywords(qpsvm.read)} - {"subject_to", "like", "task"}
    names |= {"form", "exact", "solver", "time_limit", "jobs", "test", "output", "json"}
    other_spellings = {"-C", "-o", "--no-header"}
    assert flags - other_spellings == {"--" + name.replace("_", "-") for name in names}


def test_the_rarer_options_arrive_from_the_command_line_and_the_estimator(cli, tmp_path):
    given = {"lam": "2", "bias": "penalized", "bias_scale": "3", "multiclass": "ovr"}
    given |= {"mean_over": "rows", "rest_weight": "one"}
    (tmp_path / "three.csv").write_text("x,y\n0,a\n1,b\n2,c\n")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    ran = cli("solve", tmp_path / "three.csv", "--form", "li-soft", "--json", *flags)
    assert json.loads(ran.out)["formulation"] == {"name": "li-soft", **given}
    model = qpsvm.CertifiedSVC("li-soft", **given).fit([[0], [1], [2]], [0, 1, 2])
    assert model.answer_.formulation == qpsvm.formulation("li-soft", **given)
