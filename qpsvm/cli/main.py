"""The `qpsvm` command."""

from __future__ import annotations

import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Annotated

import typer

from qpsvm import __version__
from qpsvm.cli.audit import audit
from qpsvm.cli.check import check
from qpsvm.cli.command import Command, Commands, Status, command
from qpsvm.cli.exam import exam, mark
from qpsvm.cli.explain import explain
from qpsvm.cli.formulations import formulations
from qpsvm.cli.grade import bundle, grade
from qpsvm.cli.playground import playground
from qpsvm.cli.predict import predict
from qpsvm.cli.solve import solve
from qpsvm.cli.streams import Stream
from qpsvm.cli.tune import tune
from qpsvm.cli.verify import verify

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for function in (
    solve,
    tune,
    predict,
    verify,
    check,
    audit,
    grade,
    bundle,
    exam,
    mark,
    explain,
    playground,
    formulations,
):
    app.command(cls=Command)(command(function))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"qpsvm {__version__}")
        raise typer.Exit


@app.callback()
def qpsvm(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Solve support vector machines, and prove the answer.

    \b
    Exit status:
      0    yes: solved, verified, passed or graded
      1    a proved no: not separable, key invalid or candidate fails
      2    bad input
      3    not certified within the limits
      70   a fault in qpsvm
      74   standard output could not be written
      130  interrupted
    """


def main() -> None:
    """Run the command line. An answer that did not reach standard output is neither yes nor no."""
    output = Stream(sys.stdout)
    with redirect_stdout(output), redirect_stderr(Stream(sys.stderr)):
        try:
            app(prog_name="qpsvm")
        finally:
            output.flush()
            if output.failure is not None:
                sys.exit(_report_output_failure(output.failure))


def _report_output_failure(failure: OSError) -> Status:
    """Report that standard output failed, and return the exit status for that."""
    if isinstance(failure, BrokenPipeError):  # its reader, such as head, has had enough
        return Status.PIPE_CLOSED
    print(f"Error: Cannot write standard output: {failure.strerror}.", file=sys.stderr)
    return Status.OUTPUT_FAILED
