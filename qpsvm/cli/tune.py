"""`qpsvm tune`"""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qpsvm.cli.command import Status
from qpsvm.cli.options import (
    AsJson,
    DataFile,
    DataOptions,
    GridOptions,
    SolveOptions,
    naming_flags,
    text,
)
from qpsvm.errors import InputError, NotCertifiedError

if TYPE_CHECKING:
    from qpsvm.data.dataset import Dataset
    from qpsvm.data.table import Table
    from qpsvm.formulations.formulation import Formulation
    from qpsvm.tuning.result import Tuning


def tune(
    file: DataFile,
    grid_options: GridOptions,
    data_options: DataOptions,
    cv: Annotated[
        str, text("--cv", "K|loo", "So many folds, or one for each row. The default is 5.")
    ] = "5",
    shuffle: Annotated[
        int | None, text("--shuffle", "SEED", "Deal the rows into folds at random, not in order.")
    ] = None,
    time_limit: Annotated[
        float | None, text("--time-limit", "SECONDS", "Stop then, with the settings that are done.")
    ] = None,
    jobs: Annotated[int | None, text("--jobs", "N", "Use so many processes.")] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="KEY.json", help="Write the winner's key, for all rows."),
    ] = None,
    as_json: AsJson = False,
) -> Status:
    """Compare settings by cross-validation, with proved counts of the held-out mistakes.

    Repeat -C, --lam, --nu, --epsilon, --prior-variance, --kernel or a kernel's numbers to try each
    combination. --gamma or --sigma2 alone means the RBF kernel, and --degree the polynomial one.

    \b
    Examples:
      qpsvm tune examples/rings.csv -C 0.1 -C 1 --gamma 0.1 --gamma 1 -o key.json
      qpsvm tune examples/curve.csv --form svr -C 1 -C 10 --gamma 1 --cv loo
    """
    from qpsvm.cli.data_files import training_table
    from qpsvm.rendering.records import to_json
    from qpsvm.rendering.text import table
    from qpsvm.storage.guard import check_file
    from qpsvm.tuning.tune import refuse_untunable

    forms = grid_options.formulations()
    refuse_untunable(forms)
    if output is not None:
        check_file(output)
    training = training_table(file, data_options.selection(), forms[0])
    found = _cross_validated(training, forms, cv, shuffle, time_limit, jobs)

    facts = [*training.facts(), *found.facts()]
    record: dict[str, Any] = {**found.record(), "data": training.record()}
    status = Status.NOT_CERTIFIED if found.best is None else Status.YES
    if output is not None and found.best is not None:
        try:
            _save_winner(training, found.best, output, jobs)
            facts.append(("Key", f"{output}, solved on all rows"))
        except (InputError, NotCertifiedError) as error:  # which must not cost the table
            is_bad_input = isinstance(error, InputError)
            status = Status.BAD_INPUT if is_bad_input else Status.NOT_CERTIFIED
            record |= {"status": "error" if is_bad_input else "uncertified", "message": str(error)}
            print(f"Error: No key was written. {error}", file=sys.stderr)
    print(to_json(record) if as_json else table(facts))
    return status


def _cross_validated(
    training: Table,
    forms: list[Formulation],
    cv: str,
    shuffle: int | None,
    time_limit: float | None,
    jobs: int | None,
) -> Tuning:
    """Tune, showing progress on a terminal."""
    from qpsvm.cli.progress import progress_line
    from qpsvm.data.transformation import Transformation
    from qpsvm.solving.limits import Clock
    from qpsvm.solving.solve import deadline
    from qpsvm.tuning.folds import folds_of
    from qpsvm.tuning.tune import tune_dataset

    data = training.dataset()
    if training.transformation is not None:
        # Each fold learns its scaling from its own training rows, so X is encoded but not scaled.
        encoding = Transformation(training.transformation.columns)
        data = replace(data, X=encoding.applied(training.raw))
    folds = folds_of(data, _splitter(data, cv, shuffle), None)
    with progress_line() as listener, naming_flags():
        return tune_dataset(data, forms, folds, None, Clock(deadline(time_limit), listener), jobs)


def _splitter(data: Dataset, cv: str, shuffle: int | None) -> Any:
    """Return the `cv` of `qpsvm.tune` that the flags stand for."""
    from qpsvm.tuning.folds import LEAVE_ONE_OUT

    if cv.lower() == LEAVE_ONE_OUT:
        return LEAVE_ONE_OUT
    if not (cv.isdecimal() and 2 <= int(cv) <= len(data)):
        raise InputError(
            f"--cv takes a number of folds from 2 to {len(data):,}, or loo, not {cv!r}."
        )
    if shuffle is None:
        return int(cv)
    from sklearn.model_selection import KFold, StratifiedKFold

    kind = StratifiedKFold if data.targets is None else KFold
    return kind(int(cv), shuffle=True, random_state=shuffle)


def _save_winner(training: Table, form: Formulation, output: Path, jobs: int | None) -> None:
    from qpsvm.cli.solve import answer_to
    from qpsvm.keys.writing import save
    from qpsvm.results.witness import Witness

    answer = answer_to(training.dataset(), form, SolveOptions(jobs=jobs))
    if isinstance(answer, Witness):
        raise InputError("Each fold can be separated, but all rows together cannot.")
    save(answer, output, selection=training.selection.record())
