"""What holds for every command: repeated options, failing streams, and the files that it writes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import command_line

pytestmark = pytest.mark.slow(keep=1)

DATA = Path(__file__).parents[2] / "examples/textbook.csv"
COMMANDS = re.findall(r"(?m)^  (\w+)", command_line.run("--help").out.split("Commands:")[1])
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def run(words, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    command = [sys.executable, "-m", "qpsvm", *map(str, words)]
    return subprocess.run(command, text=True, check=False, **streams)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_of_one_value_is_refused_twice(cli, command):
    for option in command_line.options_of(command):
        if "(repeatable)" in option.help:
            continue
        values = ["1"] * option.value_count
        other_spelling = option.spellings[-1]
        ran = cli(command, option.spellings[0], *values, other_spelling, *values)
        assert ran.status == 2
        assert f"{other_spelling} is given 2 times" in ran.err


def test_several_values_of_c_are_not_one(cli):
    ran = cli("solve", DATA, "-C", "0.1", "-C1", "--C=10")
    assert (ran.status, ran.out) == (2, "")
    assert "given 3 times" in ran.err


def test_a_class_has_one_weight(cli):
    assert cli("solve", DATA, "--class-weight", "1=2", "--class-weight", "-1=3").status == 0
    assert cli("solve", DATA, "--class-weight", "1=2", "--class-weight", "1=3").status == 2


@needs_full_device
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [["--version"], ["solve", "--help"], ["formulations"]], ids=str)
def test_a_full_disk_under_standard_output_gives_one_line(words, unbuffered):
    with open("/dev/full", "w") as full:
        ran = run(words, stdout=full, env={**os.environ, "PYTHONUNBUFFERED": unbuffered})
    assert ran.returncode == 74
    assert ran.stderr == "Error: Cannot write standard output: No space left on device.\n"


@pytest.mark.slow(keep=0)
@needs_full_device
def test_an_answer_that_cannot_be_printed_is_still_saved(cli, tmp_path):
    with open("/dev/full", "w") as full:
        ran = run(["solve", DATA, "--json", "-o", tmp_path / "key.json"], stdout=full)
    assert (ran.returncode, ran.stderr.count("\n")) == (74, 1)
    assert cli("verify", tmp_path / "key.json", DATA).status == 0


@needs_full_device
def test_an_error_that_cannot_be_shown_keeps_its_status():
    with open("/dev/full", "w") as full:
        assert run(["formulations", "none"], stderr=full).returncode == 2


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor before the command starts")
def test_a_closed_standard_output_is_a_failure():
    ran = run(["--version"], preexec_fn=lambda: os.close(1))
    assert (ran.returncode, ran.stderr.count("\n")) == (74, 1)


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe otherwise")
def test_a_reader_that_has_left_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    ran = run(["--help"], stdout=writing)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (141, "")


@pytest.mark.parametrize(("command", "option"), [("solve", "-o"), ("explain", "--html")])
def test_only_its_own_unedited_output_is_replaced(cli, tmp_path, command, option):
    other = tmp_path / "other.csv"
    other.write_text("x,y\n1,2\n")
    assert cli(command, DATA, option, other).status == 2
    assert other.read_text() == "x,y\n1,2\n"

    own = tmp_path / "own"
    assert cli(command, DATA, option, own).status == 0
    first = own.read_bytes()
    assert cli(command, DATA, option, own, "-C", "0.25").status == 0
    assert own.read_bytes() != first

    edited = own.read_bytes().replace(b"soft", b"mine", 1)
    own.write_bytes(edited)
    assert cli(command, DATA, option, own).status == 2
    assert own.read_bytes() == edited
