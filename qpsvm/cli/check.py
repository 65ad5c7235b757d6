"""`qpsvm check`"""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qpsvm.cli.command import Status
from qpsvm.cli.options import (
    AsJson,
    DataFile,
    DataOptions,
    FormOptions,
    SolveOptions,
    any_given,
    naming_flags,
    text,
)
from qpsvm.cli.solve import answer_to
from qpsvm.cli.verify import weight_facts
from qpsvm.errors import InputError, InvalidKeyError, NotCertifiedError


def check(
    file: DataFile,
    candidate: Annotated[
        Path,
        Argument(
            metavar="CANDIDATE", help="A JSON, npz or mat file, or a LIBSVM or LIBLINEAR model."
        ),
    ],
    form_options: FormOptions,
    solve_options: SolveOptions,
    data_options: DataOptions,
    tol: Annotated[str, Option("--tol", metavar="X", help="The largest gap that passes.")] = "1e-6",
    judge: Annotated[
        str, Option("--judge", metavar="KIND", help="Which gap decides: primal or dual.")
    ] = "primal",
    key_file: Annotated[
        Path | None, text("--key", "KEY.json", "Take the optimum from this answer key.")
    ] = None,
    as_json: AsJson = False,
) -> Status:
    """Judge another solver's answer, and say what is wrong.

    A key brings its own formulation and data options, unless you give others.

    \b
    Example:
      qpsvm check examples/textbook.csv examples/candidates/optimal.json --form li-soft --lam 1
    """
    from qpsvm.checking.adapters.sources import opened
    from qpsvm.checking.assessment import assess
    from qpsvm.checking.check import judge_option, tol_option
    from qpsvm.checking.reference import Reference, matching_reference
    from qpsvm.cli.data_files import training_table
    from qpsvm.data.arrays import as_matrix
    from qpsvm.formulations.parts import problems
    from qpsvm.keys.data_file import table_for
    from qpsvm.keys.loading import load
    from qpsvm.rendering.records import to_json
    from qpsvm.rendering.text import table
    from qpsvm.solving.limits import Clock
    from qpsvm.solving.one_problem import NEWTON
    from qpsvm.solving.solve import deadline

    if file.suffix.lower() == ".json" or candidate.suffix.lower() == ".csv":
        raise InputError(
            "The order is DATA, then CANDIDATE. JSON is not read as data, nor CSV as a candidate."
        )
    with naming_flags():
        largest_gap = tol_option(tol)
        judge = judge_option(judge)
        end = deadline(solve_options.time_limit)
    key = None if key_file is None else load(key_file)
    form = key.formulation if key and not any_given(form_options) else form_options.formulation()
    if key is None:
        rows = training_table(file, data_options.selection(), form)
    else:
        try:
            rows = table_for(key, file, data_options.selection().record())
        except InvalidKeyError as error:
            # The status of an invalid key would read as "the candidate fails".
            raise InputError(str(error)) from None

    data = rows.dataset()
    clock = Clock(end)
    source = opened(candidate, data.X)
    # A model that standardised its rows is judged on the standardised rows.
    data = dataclasses.replace(data, X=as_matrix(source.X))
    if key:
        reference = matching_reference(
            key, dataclasses.replace(data, weights=key.sample_weight), form
        )
    else:
        options = dataclasses.replace(solve_options, solver=solve_options.solver or NEWTON)
        try:
            reference = Reference.of(answer_to(data, form, options))
        except NotCertifiedError as error:
            reference = Reference.after(error, problems(data, form), clock)
    verdict = assess(reference, source, largest_gap, judge, clock)
    data_facts = rows.facts() + (weight_facts(key) if key else [])
    if as_json:
        print(to_json({**verdict.record(), "data": dict(data_facts) | rows.record()}))
    else:
        print(table([*data_facts, *verdict.facts()]))
    return Status.YES if verdict.passed else Status.NO
