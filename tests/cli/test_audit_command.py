"""`qpsvm audit --run`, on a small solver with one fault at a time."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import qpsvm
from tests.audit_names import all_but

pytestmark = [
    pytest.mark.slow(keep=0),
    pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups"),
]

SOLVER = """
import json, os, sys, time
data, model, C, *weight_file = sys.argv[1:]
lines = open(data).read().splitlines()
weights = list(map(float, open(*weight_file))) if weight_file else [1] * len(lines)
pairs = [dict(pair.split(":") for pair in line.split()[1:]) for line in lines]
d = max(int(index) for row in pairs for index in row)
X = [[float(row.get(str(j + 1), 0)) for j in range(d)] for row in pairs]
y = [float(line.split()[0]) for line in lines]
has_repeat = len(set(map(tuple, X))) < len(X)
FAULT
w = [0.0] * d
alpha = [0.0] * len(X)
for _ in range(5000):  # coordinate descent on the dual, without a bias
    largest = 0
    for i, x in enumerate(X):
        length = sum(v * v for v in x)
        slope = 1 - y[i] * sum(u * v for u, v in zip(w, x))
        cap = float(C) * weights[i]
        step = (min(max(alpha[i] + slope / length, 0), cap) if length else cap) - alpha[i]
        alpha[i] += step
        w = [u + step * y[i] * v for u, v in zip(w, x)]
        largest = max(largest, abs(step))
    if largest < 1e-6:
        break
json.dump({"w": w}, open(model, "w"))
"""
FORM = ["--form", "soft", "--bias", "none", "-C", "1/3"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def only(*names, form=None, weights=False):
    """Return the options that skip all other cases and families."""
    others = all_but(names, form or qpsvm.formulation(), weights)
    return [f"--skip={name}" for name in others]


def command(fault="", words="{data} {model} {C}"):
    Path("my solver.py").write_text(SOLVER.replace("FAULT", fault))
    return f"{shlex.quote(sys.executable)} -S 'my solver.py' {words}"


def is_running(pid):
    """Whether a process lives on after a moment. One that only waits to be reaped does not."""
    for _ in range(100):
        try:
            os.kill(pid, 0)
            if Path("/proc").exists() and ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return False
        except (ProcessLookupError, FileNotFoundError):
            return False
        time.sleep(0.05)
    return True


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("options", [[], ["--sparse"]])
def test_a_right_program_passes(cli, options):
    ran = cli("audit", "--run", command(), *FORM, *only("zeros"), "--junit", "out.xml", *options)
    assert (ran.status, ran.out.split()[:2]) == (0, ["Audit", "Passed."]), ran.out + ran.err
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["1", "0", "0"]


def test_row_weights_come_in_a_file(cli):
    options = [*FORM, *only("weights", weights=True)]
    words = "{data} {model} {C} {weights}"
    assert cli("audit", "--run", command("", words), *options).status == 0
    assert cli("audit", "--run", command("weights = [1] * len(X)", words), *options).status == 1


def test_the_program_gets_every_digit_and_the_formulations_numbers(cli):
    fault = "open('seen', 'a').write(json.dumps([X, y, sys.argv[3:]]) + '\\n'); sys.exit(1)"
    run = command(fault, "{data} {model} '{C} {gamma} {sigma2} {rows}x{columns} {{C}} $HOME'")
    cli("audit", "--run", run, *FORM, "--kernel", "rbf", "--sigma2", "2", *only("scales"))
    form = qpsvm.formulation("soft", bias="none", C="1/3", kernel=qpsvm.RBF(sigma2=2))
    posed = []

    def train(X, y):
        posed.append((X.tolist(), y.tolist()))
        return qpsvm.solve(X, y, form, solver="newton")

    qpsvm.audit(train, form, skip=all_but(["scales"], qpsvm.formulation()))
    X, y, arguments = json.loads(Path("seen").read_text().splitlines()[0])
    assert (X, y) == posed[0]
    assert arguments == [f"0.3333333333333333 0.25 2 {len(X)}x{len(X[0])} {{C}} $HOME"]


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        ("sys.exit(3)", "crash", "exited with status 3"),
        ("os.kill(os.getpid(), 11)", "crash", "signal 11"),
        ("1 / 0", "crash", "ZeroDivisionError"),
        ("sys.exit(0)", "malformed", "wrote no file"),
        ("open(model, 'w').write('w = 1'); sys.exit(0)", "malformed", "no model file"),
    ],
)
def test_a_run_without_an_answer_is_one_finding(cli, fault, code, message):
    run = command(f"if has_repeat: {fault}")
    ran = cli("audit", "--run", run, *FORM, *only("repeats", "manning"), "--json")
    report = json.loads(ran.out)
    assert (ran.status, report["status"]) == (1, "failed")
    assert report["judged"] == report["problems"] - report["skipped"]
    (failure,) = report["failures"]
    (finding,) = failure["verdict"]["findings"]
    assert finding["code"] == code
    assert message in finding["message"] + failure["output"]
    assert failure["needs"] == ["a repeated row"]
    assert failure["data"].count("\n") == 2


def test_a_hang_is_one_finding_and_leaves_no_process(cli):
    fault = """if not os.path.exists("pid"):
    child = os.fork()
    if child:
        open("pid", "w").write(str(child))
    time.sleep(1000)"""
    ran = cli("audit", "--run", command(fault), *FORM, *only("zeros"), "--timeout", 2, "--json")
    report = json.loads(ran.out)
    assert report["failures"][0]["verdict"]["findings"][0]["code"] == "timeout"
    assert report["judged"] == report["problems"] - report["skipped"] > 1
    assert not is_running(int(Path("pid").read_text()))


def test_a_hang_is_not_shrunk_to_a_problem_that_is_merely_slow(cli):
    fault = "if has_repeat: time.sleep(1000)\nif len(X) == 2: time.sleep(0.8)"
    options = [*FORM, *only("manning", "contradiction", "zero-w"), "--timeout", 3, "--json"]
    report = json.loads(cli("audit", "--run", command(fault), *options).out)
    hangs = [each for each in report["failures"] if each["verdict"]["diagnosis"] == ["timeout"]]
    assert hangs
    for hang in hangs:
        rows = [line.partition(" ")[2] for line in hang["data"].splitlines()]
        assert len(set(rows)) < len(rows)


def test_an_audit_that_is_terminated_leaves_no_process():
    fault = "open('new', 'w').write(str(os.getpid())); os.rename('new', 'pid'); time.sleep(1000)"
    words = ["audit", "--run", command(fault), *FORM, "--timeout", "500"]
    with subprocess.Popen([sys.executable, "-m", "qpsvm", *words]) as process:
        while not Path("pid").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert not is_running(int(Path("pid").read_text()))


def test_the_commands_of_a_failure_repeat_it(cli):
    run = command("if has_repeat: C = float(C) / 10")
    ran = cli("audit", "--run", run, *FORM, *only("repeats"), "--json")
    *making, check = json.loads(ran.out)["failures"][0]["script"].splitlines()
    subprocess.run(["sh", "-e"], input="\n".join(making), text=True, check=True)
    assert cli(*shlex.split(check)[1:]).status == 1
    command()  # mends the solver
    subprocess.run(["sh", "-e"], input="\n".join(making), text=True, check=True)
    assert cli(*shlex.split(check)[1:]).status == 0


def test_a_programs_output_stays_text_in_the_report_and_in_the_xml(cli):
    output = b"\n</failure>]]> & \x1b[2J\x00\xff"
    fault = f"sys.stdout.buffer.write(b'x' * 10**6 + {output!r}); sys.exit(1)"
    options = ["--run", command(fault), *FORM, *only("manning"), "--junit", "out.xml"]
    for _ in range(2):  # the second run replaces the first one's file
        ran = cli("audit", *options)
        assert ran.status == 1
    shown = "</failure>]]> & \\x1b[2J\\x00\ufffd"
    assert shown in ran.out
    assert len(ran.out) < 10**4
    (failure,) = ElementTree.parse("out.xml").iter("failure")
    assert shown in failure.text

    Path("out.xml").write_text("mine")
    assert cli("audit", *options).status == 2
    assert Path("out.xml").read_text() == "mine"


def test_an_audit_that_is_cut_short_does_not_pass(cli):
    ran = cli("audit", "--run", command(), *FORM, "--time-limit", "1e-6", "--junit", "out.xml")
    assert ran.status == 3
    assert len(list(ElementTree.parse("out.xml").iter("error"))) == 1


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("./absent {data} {model}", "no program './absent'"),
        ("./script {data} {model}", "Cannot start './script'"),
        ("sh {data}", "needs {data}"),
        ("", "needs {data}"),
        ("sh {data} {model} {gamma}", "has {gamma}, but"),
        ("sh {data} > {model}", "without a shell"),
        ("sh '{data} {model}", "no closing quotation"),
    ],
)
def test_a_command_that_cannot_work_is_bad_input(cli, run, message):
    Path("script").write_text("a script without a first line for its interpreter\n")
    Path("script").chmod(0o755)
    ran = cli("audit", "--run", run)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


@pytest.mark.parametrize(
    ("run", "options", "status"),
    [
        ("svm-train -t 0 -c {C} -e 1e-9", [], 0),
        ("svm-train -t 2 -c {C} -g {gamma} -e 1e-9", ["--kernel=rbf", "--gamma=0.5"], 0),
        ("svm-train -t 4 -c {C} -e 1e-9", ["--kernel=precomputed"], 0),
        ("svm-train -s 3 -t 0 -c {C} -p {epsilon} -e 1e-9", ["--form=svr"], 0),
        ("svm-train -t 0 -c 2 -e 1e-9", [], 1),
        ("liblinear-train -s 2 -c {C} -e 1e-9", ["--form=squared-hinge", "--bias=none"], 0),
    ],
)
def test_libsvm_and_liblinear(cli, run, options, status):
    if shutil.which(run.split()[0]) is None:
        pytest.skip("The program is not installed.")
    name = "svr" if "--form=svr" in options else "soft"
    kernel = "precomputed" if "--kernel=precomputed" in options else None
    skips = only("zeros", form=qpsvm.formulation(name, kernel=kernel))
    ran = cli("audit", "--run", run + " {data} {model}", *options, *skips, "--sparse")
    assert ran.status == status, ran.out + ran.err
