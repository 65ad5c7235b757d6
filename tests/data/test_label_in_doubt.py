"""Where a header leaves the label in doubt, the error has a command that works for each choice."""

import json
import random
import shlex
from pathlib import Path

import pytest

import qpsvm

ROWS = 12
COLUMNS = {
    "b": [0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0],  # binary
    "B": [1, 1, 0, 0, 0, 1, 0, 1, 0, 1, 1, 0],
    "c": [1, 2, 3] * 4,  # codes of three classes
    "w": ["ash", "elm", "elm"] * 4,  # words
    "m": [round(0.37 * i * i - i, 2) for i in range(ROWS)],  # measurements
    "M": [round(9.1 - 1.3 * i, 1) for i in range(ROWS)],
    "n": list(range(101, 101 + ROWS)),  # row numbers
    "k": [5] * ROWS,  # a constant
}
SVR = "--form svr --epsilon 0.1"
ONE_CLASS = "--form one-class"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(header, kinds, name="data.csv"):
    """Write a table whose columns are those of `COLUMNS` with the letters in `kinds`."""
    rows = zip(*(COLUMNS[kind] for kind in kinds), strict=True)
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def offered(message, opening):
    return [line.strip() for line in message.splitlines() if line.startswith(f"  {opening}")]


def label_of(ran):
    assert ran.status == 0, ran.err
    read = json.loads(ran.out)["data"]
    return read.get("Label", read.get("Targets"))


@pytest.mark.parametrize(
    ("header", "kinds", "form", "choices"),
    [
        ("Survived,Age,Fare,Sex", "bmMB", "", ["--label Survived", "--label Sex"]),
        ("Survived,Age,Fare,Sex", "bmMw", "", ["--label Survived --one-hot", "--label Sex"]),
        ("age,class,fare,survived", "mcMb", "", ["--label class --positive 1", "--label survived"]),
        (
            "age,class,fare,survived",
            "mcMb",
            "--multiclass ovr",
            ["--label class", "--label survived"],
        ),
        ("x,y,z,inside", "mBMb", "", ["--label y", "--label inside"]),
        ("label,u,target", "bmB", "", ["--label label", "--label target"]),
        ("diagnosis,radius,area", "wmM", "", ["--label diagnosis"]),
        ("price,size,rooms", "mMc", SVR, ["--label price", "--label size", "--label rooms"]),
        ("a,b,target,c,d", "mbMBn", SVR, ["--label a", "--label target", "--label d"]),
        ("x,y", "mM", ONE_CLASS, ["--no-label", "--ignore y"]),
        ("x,y", "mk", ONE_CLASS, ["--no-label", "--label y"]),
        ("x,y", "mb", ONE_CLASS, ["--no-label", "--label y --only 0", "--label y --only 1"]),
        ("u,v,height", "mMk", ONE_CLASS, ["--no-label", "--label height"]),
        ("id,a,b,y", "nmMb", "", ["--ignore id", "--keep id"]),
        ("a,User ID,y", "mnb", "", ["--ignore 'User ID'", "--keep 'User ID'"]),
        ("a,b,kind_id", "mMb", "", ["--label kind_id"]),
        (
            "PassengerId,Survived,Age,Sex",
            "nbmB",
            "",
            [
                f"--{use} PassengerId --label {label}"
                for use in ("ignore", "keep")
                for label in ("Survived", "Sex")
            ],
        ),
    ],
)
def test_each_choice_has_a_command_that_works(cli, header, kinds, form, choices):
    words = ["solve", saved(header, kinds), *form.split(), "--json"]
    ran = cli(*words)
    assert ran.status == 2
    commands = offered(ran.err, "qpsvm")
    assert commands == json.loads(ran.out)["commands"]
    assert commands == [f"qpsvm {' '.join(words)} {choice}" for choice in choices]
    for command in commands:
        again = shlex.split(command)[1:]
        label = label_of(cli(*again))
        if "--label" in again:
            assert repr(again[again.index("--label") + 1]) in label


@pytest.mark.parametrize(
    ("header", "kinds", "options", "label"),
    [
        ("class,age,sex", "bmB", "", "'class'"),
        ("sex,age,Target", "bmB", "", "'Target'"),
        ("age,class,fare,target", "mcMb", "", "'target'"),
        ("label,x,y", "bmB", "", "'label'"),
        ("age,fare,survived", "mMb", "", "'survived'"),
        ("count,sex,survived", "nBb", "", "'survived'"),
        ("x,y,z,inside", "mMnb", "", "'inside'"),
        ("age,class,fare", "mbM", "", "'class'"),
        ("acid,GRID,idle,y", "nmMb", "", "'y'"),
        ("id,y,a,b", "nbmB", "--ignore id", "'y'"),
        ("sex,age,kind", "bmw", "--positive elm", "'kind'"),
        ("doors,age,sold", "cmb", "--nominal doors", "'sold'"),
        ("y,size,rooms", "mMc", SVR, "'y'"),
        ("u,v", "mM", ONE_CLASS, "none"),
        ("x,y,label", "mMk", ONE_CLASS, "'label'"),
        ("x,y,kind", "mMw", f"{ONE_CLASS} --only ash", "'kind'"),
    ],
)
def test_a_header_that_leaves_no_doubt(cli, header, kinds, options, label):
    assert label in label_of(cli("solve", saved(header, kinds), *options.split(), "--json"))


@pytest.mark.parametrize(
    "name", ["id", "ID", "User ID", "PassengerId", "patientid", "row.names", "id_number", "uuid"]
)
def test_an_id_is_a_feature_only_when_it_is_kept(name):
    file = saved(f"{name},a,y", "nmb")
    with pytest.raises(qpsvm.InputError, match="as an id"):
        qpsvm.read(file)
    assert qpsvm.read(file, keep=name)[0][:, 0].tolist() == COLUMNS["n"]
    assert qpsvm.read(file, ignore=name)[0][:, 0].tolist() == COLUMNS["m"]
    with pytest.raises(qpsvm.InputError, match="--keep names"):
        qpsvm.read(file, keep=name, ignore=name)


@pytest.mark.parametrize("name", ["Unnamed: 0", "Unnamed: 0.1"])
def test_row_numbers_that_are_kept_are_a_feature_of_the_test_file_too(cli, name):
    file = saved(f"{name},Age,label", "nmb")
    report = json.loads(cli("solve", file, "--keep", name, "--test", file, "--json").out)
    assert len(report["w"]) == 2
    assert report["test"]["errors"] == report["training"]["errors"]


def test_a_key_remembers_the_choice(cli):
    file = saved("id,Survived,Age,Sex", "nbmB")
    assert cli("solve", file, "--keep", "id", "--label", "Survived", "-o", "key.json").status == 0
    assert "'Survived'" in label_of(cli("verify", "key.json", file, "--json"))


@pytest.mark.parametrize(
    "name", ["it's $HOME; `x`", "--json", "--", "3", "Größe (m)", "a\x1b[2Jb", "sex", "long " * 20]
)
def test_a_name_stays_text_in_commands_and_calls(cli, name):
    file = saved(f"{name},u,v,sex", "bmMB", "-my 'data'.csv")
    ran = cli("solve", "--json", "--", file)
    first, last = offered(ran.err, "qpsvm")
    assert first.isprintable()
    assert label_of(cli(*shlex.split(first)[1:])).startswith("column 0")
    assert label_of(cli(*shlex.split(last)[1:])).startswith("column 3")

    with pytest.raises(qpsvm.InputError) as caught:
        qpsvm.read(Path(file), like=Path(file), scale="range")
    calls = offered(str(caught.value), "qpsvm.read(")
    assert [eval(call)[1].tolist() for call in calls] == [COLUMNS["b"], COLUMNS["B"]]


def test_whether_a_row_is_a_header_has_a_command_for_each_answer(cli):
    Path("data.csv").write_text("0,1,2\n5,6,1\n7,8,2\n")
    commands = offered(cli("solve", "data.csv").err, "qpsvm")
    assert commands == ["qpsvm solve data.csv --header", "qpsvm solve data.csv --no-header"]


def test_words_in_front_may_be_the_label_of_a_file_without_a_header(cli):
    Path("data.csv").write_text("e,x,g\np,x,u\ne,f,u\np,f,g\n")
    commands = offered(cli("solve", "data.csv").err, "qpsvm")
    assert commands == [
        "qpsvm solve data.csv --one-hot",
        "qpsvm solve data.csv --label 0 --one-hot",
    ]


@pytest.mark.parametrize("seed", range(60))
def test_every_call_that_is_offered_reads_the_file(seed):
    draw = random.Random(seed)
    width = draw.randint(2, 5)
    names = draw.sample(["x", "y", "z", "class", "Label", "id", "kind", "a b", "1"], width)
    file = saved(",".join(names), draw.choices(list(COLUMNS), k=width))
    try:
        qpsvm.read(file, task=draw.choice(["classes", "targets", "nothing"]))
    except qpsvm.InputError as error:
        for call in offered(str(error), "qpsvm.read("):
            X, y = eval(call)
            assert len(X) > 0
            assert y is None or len(y) == len(X)
