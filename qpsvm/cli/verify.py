"""`qpsvm verify`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from qpsvm.cli.command import Status
from qpsvm.cli.data_options import DataFile, DataOptions

if TYPE_CHECKING:
    from qpsvm.keys.key import Key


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
    facts, valid = [*rows.facts(), *answer.facts(), *weight_facts(key)], "valid"
    if key.sample_weight is not None:
        valid = "valid for its own row weights, which the data file does not confirm"
    verdict = f"The key is {valid}: every claim in it was verified from the data."
    print(table([*facts, ("Verdict", verdict)]))
    return Status.YES


def weight_facts(key: Key) -> list[tuple[str, str]]:
    """Return a line on the key's own row weights, if it has any. No data file shows them."""
    from qpsvm.results.text import number

    if key.sample_weight is None:
        return []
    left_out = int((~key.sample_weight.nonzero()).sum())
    weights = f"{number(key.sample_weight.floats)}; {left_out:,} rows of weight 0 are left out"
    return [("Row weights", weights)]
