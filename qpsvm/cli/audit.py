"""`qpsvm audit`"""

from __future__ import annotations

import math
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qpsvm.cli.command import Status
from qpsvm.cli.options import AsJson, FormOptions, naming_flags, text
from qpsvm.data.reading.obstacles import flags
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.checking.audit.program import Program
    from qpsvm.checking.audit.report import Audit, Failure


def audit(
    run: Annotated[str, text("--run", "COMMAND", "The program and its arguments, in quotes.")],
    form_options: FormOptions,
    tol: Annotated[str, Option("--tol", metavar="X", help="The largest gap that passes.")] = "1e-3",
    judge: Annotated[
        str, Option("--judge", metavar="KIND", help="Which gap decides: primal or dual.")
    ] = "primal",
    skip: Annotated[
        list[str] | None, text("--skip", "NAME", "A case or family to leave out (repeatable).")
    ] = None,
    is_sparse: Annotated[bool, Option("--sparse", help="Leave zeros out of the data.")] = False,
    seed: Annotated[int, Option("--seed", metavar="N", help="Chooses the problems.")] = 0,
    timeout: Annotated[
        float, Option("--timeout", metavar="SECONDS", help="A longer call is a hang.")
    ] = 10,
    time_limit: Annotated[
        float, Option("--time-limit", metavar="SECONDS", help="For the whole audit, or inf.")
    ] = 300,
    junit: Annotated[Path | None, text("--junit", "FILE", "Also write JUnit's XML.")] = None,
    as_json: AsJson = False,
) -> Status:
    """Run a solver in any language on about 2,200 problems, and shrink each kind of failure.

    The program reads a LIBSVM file at {data}, and writes at {model} any file that `qpsvm check`
    takes. Placeholders such as {C} and {gamma} give it the formulation's numbers, {rows} and
    {columns} the size, and {weights} a file of row weights. No shell is used.

    \b
    Example:
      qpsvm audit --run "svm-train -t 0 -c {C} -e 1e-9 {data} {model}" --form soft -C 1
    """
    from qpsvm.checking.audit import search
    from qpsvm.checking.audit.junit import junit_xml
    from qpsvm.checking.audit.program import Program
    from qpsvm.checking.audit.settings import MAX_TEST_LINES
    from qpsvm.rendering.records import to_json
    from qpsvm.storage.guard import check_file, write_file
    from qpsvm.storage.seals import sealed_html

    form = form_options.formulation()
    if not 0 < timeout < math.inf:
        raise InputError(f"--timeout must be a positive number of seconds, not {timeout:g}.")
    if junit is not None:
        check_file(junit)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        program = Program(run, form, timeout, Path(folder))
        with naming_flags(), _interrupted_if_terminated():
            report = search.audit(
                program,
                form,
                tol,  # type: ignore[arg-type]  # as text, so that it is taken exactly
                seed=seed,
                time_limit=time_limit,
                sparse=is_sparse,
                weights=program.takes_weights,
                judge=judge,
                skip=skip or (),
            )

    options = {**vars(form_options), "tol": tol, "judge": None if judge == "primal" else judge}
    check_flags = flags({name: value for name, value in options.items() if value is not None})
    scripts = [
        _script(program, failure, f"failure-{place}", check_flags)
        for place, failure in enumerate(report.failures, 1)
    ]
    if as_json:
        print(to_json(_record(report, program, scripts)))
    else:
        too_long = "The commands that repeat it are long. --json and --junit give them."
        shown = [
            replace(failure, test=too_long if _lines(script) > MAX_TEST_LINES else script)
            for failure, script in zip(report.failures, scripts, strict=True)
        ]
        print(replace(report, failures=tuple(shown)))
    if junit is not None:
        descriptions = [
            f"{replace(failure, test='')}{script}"
            for failure, script in zip(report.failures, scripts, strict=True)
        ]
        xml = junit_xml(report, f"{run} as {form}", descriptions, time.monotonic() - start)
        try:
            write_file(junit, sealed_html(xml))  # a closing comment is as good in XML as in HTML
        except InputError as error:  # which must not add a second object to the JSON
            print(f"Error: {error}", file=sys.stderr)
            return Status.BAD_INPUT
    if report.failures:
        return Status.NO
    return Status.YES if report.passed else Status.NOT_CERTIFIED


@contextmanager
def _interrupted_if_terminated() -> Iterator[None]:
    """Treat a request to end like Ctrl-C, so that the program is not left running."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _script(program: Program, failure: Failure, stem: str, check_flags: list[str]) -> str:
    """Return the shell commands that repeat a failure, with files whose names begin with `stem`."""
    files = {name: f"{stem}.{name}" for name in ("data", "model", "weights")}
    inputs = program.inputs(failure.X, failure.y, failure.sample_weight)
    lines = [f"cat > {files[name]} <<END\n{content}END" for name, content in inputs.items()]
    lines.append(shlex.join(program.arguments(files, failure.X.shape)))
    if output := _output(failure):
        lines += ["# Its output ends:", *(f"#   {line}" for line in output.splitlines())]
    # `qpsvm check` takes no row weights.
    has_weights = failure.sample_weight is not None and (failure.sample_weight != 1).any()
    if failure.error is None and not has_weights:
        lines.append(shlex.join(["qpsvm", "check", files["data"], files["model"], *check_flags]))
    return "\n".join(lines)


def _output(failure: Failure) -> str:
    """Return the end of what the program printed, if it gave no answer."""
    return str(getattr(failure.error, "output", ""))


def _lines(script: str) -> int:
    """Count the lines that a text takes on a screen."""
    from qpsvm.checking.audit.settings import LINE_WIDTH

    return sum(1 + len(line) // LINE_WIDTH for line in script.splitlines())


def _record(report: Audit, program: Program, scripts: list[str]) -> dict[str, Any]:
    failures = [
        {
            **program.inputs(failure.X, failure.y, failure.sample_weight),
            "script": script,
            "output": _output(failure),
            "found_on": list(failure.found_on),
            "needs": list(failure.needs),
            "shrunk": failure.shrunk,
            "verdict": failure.verdict.record(),
        }
        for failure, script in zip(report.failures, scripts, strict=True)
    ]
    status = report.outcome.lower()
    return {"status": status, "passed": report.passed, **vars(report), "failures": failures}
