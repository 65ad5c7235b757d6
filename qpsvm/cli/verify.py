"""`qpsvm verify`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qpsvm.cli.command import Status
from qpsvm.cli.options import AsJson, DataOptions
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.keys.key import Key


def verify(
    key_file: Annotated[
        Path, Argument(metavar="KEY.json", help="From `qpsvm solve -o` or `qpsvm.save`.")
    ],
    data_options: DataOptions,
    file: Annotated[
        Path | None,
        Argument(metavar="DATA", help="The key's data file; - reads standard input."),
    ] = None,
    plain_csv: Annotated[
        Path | None,
        Option(
            "--plain-csv",
            metavar="OUT.csv",
            help="Also write the data as the CSV that the lone checker, standalone.py, reads.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> Status:
    """Recheck every claim of an answer key from the data alone, with no solver.

    The data is read with the options that the key records, unless you give others. If no claim
    is false but the key does not pin down some quantity, such as w or b, the verdict says so.
    A key of `qpsvm.prove` holds its own problem, and takes no DATA.

    \b
    Example:
      qpsvm verify examples/textbook.key.json examples/textbook.csv
    """
    from qpsvm.cli.progress import progress_bar
    from qpsvm.keys.checker import require_data_for, verified
    from qpsvm.keys.data_file import table_for
    from qpsvm.keys.key import Key
    from qpsvm.keys.loading import opened
    from qpsvm.keys.plain_csv import write_plain_csv
    from qpsvm.rendering.records import to_json
    from qpsvm.rendering.text import table

    key = opened(key_file)
    require_data_for(key, is_given=file is not None)
    if not isinstance(key, Key):
        if plain_csv is not None:
            raise InputError("The key of a program has no data to write. Leave out --plain-csv.")
        return _verify_program(key, as_json)
    assert file is not None
    rows = table_for(key, file, data_options.selection().record())
    if plain_csv is not None:
        write_plain_csv(plain_csv, key, rows, inputs=[key_file, file])
    with progress_bar("verifying", 1) as update:
        answer = verified(key, rows.dataset(), lambda done: update(completed=done))
    caveat = ""
    if key.sample_weight is not None:
        caveat = " for its own row weights, which the data file does not confirm"
    verdict = answer.verdict(caveat)
    if as_json:
        read = rows.record() | dict(weight_facts(key))
        problem = {"formulation": key.record["formulation"], "answer": key.status, "data": read}
        print(to_json({**answer.record(), "message": verdict, **problem}))
    else:
        *findings, _plain_verdict = answer.facts()
        print(table([*rows.facts(), *findings, *weight_facts(key), ("Verdict", verdict)]))
    return Status.YES


def _verify_program(key: dict[str, Any], as_json: bool) -> Status:
    from qpsvm.cli.progress import progress_bar
    from qpsvm.keys.programs import verified_program
    from qpsvm.rendering.records import to_json

    with progress_bar("verifying", 1) as update:
        answer = verified_program(key, lambda done: update(completed=done))
    print(to_json({**answer.record(), "message": answer.verdict()}) if as_json else answer)
    return Status.YES


def weight_facts(key: Key) -> list[tuple[str, str]]:
    """Return a line on the key's own row weights, if it has any. No data file shows them."""
    from qpsvm.rendering.text import number

    if key.sample_weight is None:
        return []
    left_out = int((~key.sample_weight.nonzero()).sum())
    weights = f"{number(key.sample_weight.floats)}; {left_out:,} rows of weight 0 are left out"
    return [("Row weights", weights)]
