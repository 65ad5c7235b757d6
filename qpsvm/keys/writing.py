"""From an answer to its key."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.keys.key import FORMAT, LONGEST_NUMBER, VERSIONS, digest
from qpsvm.keys.programs import program_record
from qpsvm.proof.repair import Repair
from qpsvm.rendering.records import to_json
from qpsvm.results.optimum import Evidence, Optimum
from qpsvm.results.program import ProgramAnswer
from qpsvm.results.record import (
    formulation_record,
    fraction_text,
    optimum_record,
    witness_record,
)
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.storage.guard import write_file
from qpsvm.storage.seals import sealed_json


def save(
    answer: Optimum | Reduction | Witness | NotSeparableError | ProgramAnswer,
    path: str | os.PathLike[str],
    *,
    selection: Mapping[str, Any] | None = None,
) -> None:
    """Write the answer key of what `solve` or `prove` returned, or of a `NotSeparableError`.

    The file appears whole or not at all, and the same input gives the same file. `selection`
    records the data options, such as {"label": "y"}, with which `qpsvm verify` reads the data. If
    they encode or scale it, the key stores how, and predicts from rows as the file has them.

    Notes
    -----
    Another processor may round the floats differently, and its key verifies everywhere all the
    same. A kernel function cannot be stored. A kernel's key holds the support vectors, so it
    discloses those rows.

    To make a key of encoded or scaled columns, solve on the X from `qpsvm.read`, and give the same
    options here, as in `selection={"scale": "range"}`.
    """
    write_file(path, sealed_json(to_json(key_record(answer, selection or {})) + "\n"))


def key_record(answer: object, selection: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON object of an answer's key. `selection` holds the data options."""
    if isinstance(answer, ProgramAnswer):
        return program_record(answer)
    if isinstance(answer, NotSeparableError):
        answer = answer.witness

    body: dict[str, Any]
    if isinstance(answer, Witness):
        problem = _require_problem(answer.problem)
        body = {"witness": witness_record(answer)}
    elif isinstance(answer, Optimum):
        problem = _require_problem(answer.evidence.problem)
        if problem.part is not None:
            raise InputError("This optimum is one part of ovr or ovo. Save the whole result.")
        body = _certified_optimum_record(answer)
    elif isinstance(answer, Reduction):
        parts = list(answer.parts.values())
        problem = _require_problem(parts[0].evidence.problem)
        part_records = [_certified_optimum_record(part) for part in parts]
        body = {"classes": answer.classes.tolist(), "parts": part_records}
    else:
        raise InputError(
            f"save takes what solve returned, then a path; not {type(answer).__name__}."
        )

    data = _data_record(problem, dict(selection))
    return {
        "format": FORMAT,
        "version": VERSIONS[-1],
        "formulation": formulation_record(problem.form),
        "data": data,
        "status": "infeasible" if isinstance(answer, Witness) else "optimal",
        **body,
    }


def _require_problem(problem: Posed | None) -> Posed:
    if problem is None:
        raise InputError("This answer was loaded from a key, and lacks its data. Copy that file.")
    return problem


def _data_record(problem: Posed, selection: dict[str, Any]) -> dict[str, Any]:
    """Return the key's field "data", which identifies the data and says how it was read."""
    data = problem.data
    if selection.get("labels") is not None:  # a file of labels is looked for beside the data file
        selection["labels"] = Path(selection["labels"]).name
    record = {
        "shape": list(data.X.shape),
        "labels": data.classes.tolist() if problem.form.task == "classes" else [],
        "digest": digest(data),
        "columns": None if data.columns is None else list(data.columns),
        "selection": selection,
    }

    # With one_hot alone, a file that has no text column is left as it is.
    must_transform = selection.get("nominal") or selection.get("scale")
    if data.transformation and (must_transform or selection.get("one_hot")):
        record["columns"] = list(data.transformation.names())
        record["transformation"] = data.transformation.record()
    elif must_transform:
        raise InputError(
            "selection says that the columns were encoded or scaled, but not with which values. "
            "Solve on the X that qpsvm.read returned, as it is."
        )
    record["sample_weight"] = _exact_lists(data.weights)
    return record


def _certified_optimum_record(best: Optimum) -> dict[str, Any]:
    """Return an optimum's claims, with the certificate that proves them."""
    record = {
        **optimum_record(best),
        "certificate": _certificate_record(best.evidence),
        "vectors": _exact_lists(best.evidence.classifier.vectors),
    }
    if best.exact is not None and best.w_radius < math.inf:
        # The key holds the optimal w exactly, in fractions, so its distance from the optimum is 0.
        # `load` adds the error of rounding those fractions to floats.
        record["w_radius"] = 0.0
    for name in ("exact", "certificate", "vectors"):
        _refuse_long_numbers(record[name])
    return record


def _certificate_record(evidence: Evidence) -> dict[str, Any]:
    """Return the proved point in fractions, with an α that is exactly feasible."""
    problem = _require_problem(evidence.problem)
    point = evidence.point
    assert point is not None
    repair = evidence.repair or Repair.of(problem, RATIONALS, point.alpha)
    assert repair is not None
    alpha = repair.applied(problem, RATIONALS)

    certificate = problem.symbols(point.weights.rationals(), point.v.rationals(), alpha)
    if problem.side_constraints is not None:
        certificate["multipliers"] = problem.side_multipliers(alpha)
    certificate["scale"] = evidence.scale
    return {name: fraction_text(value) for name, value in certificate.items()}


def _exact_lists(numbers: Numbers | None) -> Any:
    """Return nested lists of floats if those mean the numbers, and otherwise of fractions."""
    if numbers is None:
        return None
    if numbers.exact is None:
        return numbers.dense().floats.tolist()
    return fraction_text(numbers.exact)


def _refuse_long_numbers(record: Any) -> None:
    """Refuse a fraction that `load` would not read, in a field's dict, nested lists or None."""
    entries = record.values() if isinstance(record, dict) else record
    for entry in entries or ():
        if isinstance(entry, list):
            _refuse_long_numbers(entry)
        elif isinstance(entry, str) and len(entry) > LONGEST_NUMBER:
            raise InputError(
                f"A fraction of this answer has {len(entry):,} characters, and a key holds at "
                f"most {LONGEST_NUMBER:,}. Solve without exact, and save that."
            )
