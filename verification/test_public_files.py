"""Public data files, read as they are and solved from the command line.

The files are not part of the project. Name their folder in QPSVM_DATA. A figure is published only
where its source is named. The others were computed for this project.
"""

import json
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import qpsvm
from tests import command_line

FOLDER = os.environ.get("QPSVM_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="QPSVM_DATA names no folder of public data")


@pytest.fixture(autouse=True)
def in_the_folder(monkeypatch):
    monkeypatch.chdir(FOLDER)


def solve(words):
    ran = command_line.run("solve", *words.split(), "--json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


def assert_objective(report, known):
    """Thirteen digits or more come from rationals. Others hold to about their last digit."""
    _, digits, exponent = Decimal(known).as_tuple()
    slack = 0 if len(digits) >= 13 else 10.0**exponent
    assert report["lower"] - slack <= float(known) <= report["upper"] + slack
    assert report["upper"] - report["lower"] <= 1e-9 * report["upper"]


FILES = {
    "heart_scale": ({}, 13, {-1: 150, 1: 120}),
    "a9a": ({}, 123, {-1: 24720, 1: 7841}),
    "a9a.t": ({"like": "a9a"}, 123, {-1: 12435, 1: 3846}),
    "svmguide1": ({}, 4, {0: 1089, 1: 2000}),
    "svmguide1.t": ({}, 4, {0: 2000, 1: 2000}),
    "svmguide3.csv": ({"label": 0}, 21, {-1: 947, 1: 296}),
    "german.numer": ({}, 24, {-1: 700, 1: 300}),
    "dna.scale": ({}, 180, {1: 464, 2: 485, 3: 1051}),
    "sonar.csv": ({}, 60, {"M": 111, "R": 97}),
    "ionosphere.csv": ({}, 34, {"b": 126, "g": 225}),
    "breast-cancer-wisconsin.data": ({"ignore": 0, "drop_missing": True}, 9, {2: 444, 4: 239}),
    "iris.arff": ({}, 4, {"Iris-setosa": 50, "Iris-versicolor": 50, "Iris-virginica": 50}),
    "vehicle.arff": ({}, 18, {"bus": 218, "opel": 212, "saab": 217, "van": 199}),
    "ex6data1.mat": ({}, 2, {0: 30, 1: 21}),
    "ex6data2.mat": ({}, 2, {0: 383, 1: 480}),
    "features.train": ({"label": 0, "classes": (1, 5)}, 2, {1: 1005, 5: 556}),
    "features.test": ({"label": 0, "classes": (1, 5)}, 2, {1: 264, 5: 160}),
    "mixture.txt": ({}, 2, {0: 100, 1: 100}),
}


def test_every_file_is_listed():
    names = {path.name for path in Path().iterdir() if path.is_file() and path.suffix != ".md"}
    assert names == set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_file_has_its_known_size_and_classes(name):
    options, features, counts = FILES[name]
    X, y = qpsvm.read(name, **options)
    assert X.shape == (sum(counts.values()), features)
    assert dict(zip(*np.unique(y, return_counts=True), strict=True)) == counts


@pytest.mark.parametrize(
    ("name", "options", "dialect"),
    [
        ("svmguide3.csv", {"label": 0}, {"delimiter": ",", "skiprows": 1, "usecols": range(1, 22)}),
        ("features.train", {"label": 0}, {"usecols": (1, 2)}),
        ("mixture.txt", {}, {"delimiter": ",", "skiprows": 1, "usecols": (0, 1)}),
    ],
)
def test_every_number_is_the_one_numpy_reads(name, options, dialect):
    assert np.array_equal(qpsvm.read(name, **options)[0], np.loadtxt(name, **dialect))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("breast-cancer-wisconsin.data", "line 24, column 6 .*16 rows.*--drop-missing"),
        ("features.train", "measurement.*--label"),
        ("svmguide3.csv", "label in doubt.*--label"),
    ],
)
def test_a_file_that_needs_an_option_names_it(name, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.read(name)


@pytest.mark.parametrize(
    ("words", "known"),
    [
        ("heart_scale", "92.47337462016961"),
        ("heart_scale --kernel rbf --gamma 1/13", "100.87729"),  # LIBSVM's FAQ: 100.877286
        ("german.numer -C 1000", "517196.70171603124"),
        ("sonar.csv --form hard", "428309.9230005444"),
        ("ionosphere.csv", "78.20959221356698"),
        ("mixture.txt -C 10000", "1229796.4435391545"),
        ("ex6data1.mat", "7.731465282664732"),
        ("a9a", "11433.387237"),
        ("svmguide3.csv --label 0 --kernel rbf --gamma 1/22", "545.90115"),
        ("dna.scale --form crammer-singer", "50.66959807"),
        ("dna.scale --form weston-watkins", "51.28640789"),
    ],
)
def test_known_optima(words, known):
    assert_objective(solve(words), known)


def test_the_mixture_has_an_interval_of_biases():
    report = solve("mixture.txt -C 0.01")
    assert_objective(report, "1.5277944645371222")
    assert report["b_interval"] == pytest.approx([-0.27502, -0.27419], abs=1e-5)


def test_svmguide1_unscaled():
    report = solve("svmguide1 --kernel rbf --gamma 1/4 --test svmguide1.t")
    assert_objective(report, "1061.52897")
    assert (report["test"]["correct"], report["test"]["rows"]) == (2677, 4000)


def test_svmguide1_scaled_as_in_the_guide():
    """Hsu, Chang and Lin, A Practical Guide to Support Vector Classification, have 96.875%."""
    report = solve("svmguide1 --scale range --kernel rbf --gamma 2 -C 2 --test svmguide1.t")
    assert_objective(report, "595.595659")
    assert (report["test"]["correct"], report["test"]["rows"]) == (3875, 4000)


def test_ones_against_fives():
    report = solve(
        "features.train --label 0 --classes 1 5 --kernel poly --degree 2 -C 0.01 "
        "--test features.test"
    )
    assert_objective(report, "0.279541")
    assert (report["training"]["errors"], report["test"]["errors"]) == (7, 8)
