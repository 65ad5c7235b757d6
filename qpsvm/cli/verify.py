"""`qpsvm verify`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument

from qpsvm.cli.command import Status
from qpsvm.cli.data_options import DataFile, DataOptions


def verify(
    key_file: Annotated[Path, Argument(metavar="KEY.json", help="From `qpsvm solve -o`.")],
    file: DataFile,
    data_options: DataOptions,
) -> Status:
    """Recheck every claim of an answer key from the data alone, with no solver.

    The data is read with the options that the key records, unless you give others.

    \b
    Example:
      qpsvm verify examples/textbook.key.json examples/textbook.csv
    """
    from qpsvm.data.files import Selection, read_table
    from qpsvm.keys.checker import verified
    from qpsvm.keys.reading import load
    from qpsvm.results.text import table

    key = load(key_file)
    selection = Selection.from_record({**key.selection, **data_options.selection().record()})
    rows = read_table(file, selection)
    answer = verified(key, rows.dataset())
    verdict = "Verdict", "The key is valid: every claim in it was verified from the data."
    print(table([*rows.facts(), *answer.facts(), verdict]))
    return Status.YES
