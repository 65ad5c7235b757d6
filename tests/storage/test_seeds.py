"""The secret seed beside a TOML file."""

import errno
import json
import os
import re
import time

import pytest


@pytest.fixture
def set_exam(cli, tmp_path):
    """Run `exam` on a TOML file that gives no seed."""
    roster = tmp_path / "roster.csv"
    roster.write_text("student\nann\n")

    def run(name="exam.toml", out="out"):
        (tmp_path / name).write_text('formulation = "hard"\nasks = {w = 1}')
        return cli("exam", tmp_path / name, "--students", roster, "--out", tmp_path / out)

    return run


def test_a_seed_is_large_private_and_kept(set_exam, tmp_path):
    def seed_used(name, out):
        assert set_exam(name, out).status == 0
        return json.loads((tmp_path / out / "exam.json").read_bytes())["settings"]["seed"]

    seed = seed_used("exam.toml", "first")
    assert seed > 2**80
    assert seed == seed_used("exam.toml", "second") != seed_used("other.toml", "third")
    assert (tmp_path / "exam.toml.seed").stat().st_mode & 0o077 == 0


def test_runs_that_start_at_once_agree(set_exam, tmp_path, monkeypatch):
    """A rival makes the file just before this run would, and fills it only while this one waits."""
    file = tmp_path / "exam.toml.seed"
    real_open = os.open

    def open_after_the_rival(path, *arguments, **options):
        if str(path).endswith(file.name):
            file.write_text("")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", open_after_the_rival)
    monkeypatch.setattr(time, "sleep", lambda seconds: file.write_text("12345\n"))
    assert set_exam().status == 0
    assert json.loads((tmp_path / "out/exam.json").read_bytes())["settings"]["seed"] == 12345
    assert file.read_text() == "12345\n"


def test_a_folder_that_is_read_only_is_named(set_exam, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "open", refuse)  # permissions would not stop a test that runs as root
    ran = set_exam()
    assert ran.status == 2
    assert re.search(r"exam\.toml\.seed: Read-only.* Copy exam\.toml, ", ran.err)


def test_a_damaged_seed_is_never_drawn_again(set_exam, tmp_path):
    file = tmp_path / "exam.toml.seed"
    file.write_text("12 34")
    ran = set_exam()
    assert ran.status == 2
    assert "Restore the file" in ran.err
    assert file.read_text() == "12 34"
