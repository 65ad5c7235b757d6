"""The key of a quadratic program, which holds the program as well as its certificates."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat

from qpsvm.arithmetic.sparse_rows import Row, Rows
from qpsvm.errors import InputError, InvalidKeyError
from qpsvm.keys import standalone
from qpsvm.keys.standalone import PROGRAM_FORMAT, Progress, Record, number
from qpsvm.keys.verified import Verified
from qpsvm.proof.programs import (
    Block,
    Convexity,
    Infeasible,
    Optimal,
    Program,
    ProvedProgram,
    Unbounded,
    Vector,
)
from qpsvm.results.program import Layout, Part, ProgramAnswer
from qpsvm.results.record import fraction_text

PROGRAM_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VerifiedProgram(Verified, ProgramAnswer):
    """A program's proof as a key has it. Its variables and constraints are known by name."""

    def verdict(self, scope: str = "") -> str:
        return "The key is valid: its status is proved for the matrices that it holds."

    def _proved_numbers(self) -> dict[str, Any]:
        claims = _claims(self)
        return {"answer": claims.pop("status"), **claims, "conflict": self.conflict}


def is_program_key(record: object) -> bool:
    return isinstance(record, dict) and record.get("format") == PROGRAM_FORMAT


# ---- Writing


def program_record(answer: ProgramAnswer) -> Record:
    """Return the JSON object of a program's key."""
    program = answer.proved.program
    shifts, blocks = answer.proved.convexity
    return {
        "format": PROGRAM_FORMAT,
        "version": PROGRAM_VERSION,
        "sense": "maximise" if answer.layout.is_maximum else "minimise",
        **_claims(answer),
        "variables": list(map(_part_record, answer.layout.variables)),
        "constraints": list(map(_part_record, answer.layout.constraints)),
        "program": {
            "P": _rows_record(program.P),
            "q": _texts(program.q),
            "r": str(program.r),
            "A": _rows_record(program.A),
            "b": _texts(program.b),
            "equalities": np.flatnonzero(program.is_equality).tolist(),
        },
        "convexity": {
            "shifts": [[j, str(shift)] for j, shift in sorted(shifts.items())],
            "blocks": [
                {"columns": list(variables), "T": list(map(_texts, T.tolist()))}
                for variables, T in blocks
            ],
        },
        "certificate": _certificate_record(answer.proved.certificate),
    }


def _claims(answer: ProgramAnswer) -> Record:
    objective = fraction_text(answer.objective)  # None for an infinity
    return {"status": answer.status, "objective": objective, "delta": fraction_text(answer.delta)}


def _certificate_record(certificate: Optimal | Infeasible | Unbounded) -> Record:
    if isinstance(certificate, Infeasible):
        points = [{"without": k, "x": _texts(x)} for k, x in sorted(certificate.points.items())]
        return {"y": _texts(certificate.y), "points": points}
    return {name: _texts(vector) for name, vector in certificate._asdict().items()}


def _part_record(part: Part) -> Record:
    places = part.places
    return {"name": part.name, "shape": list(places.shape), "places": places.ravel().tolist()}


def _rows_record(rows: Rows) -> list[list[list[Any]]]:
    return [[[j, str(value)] for j, value in row.entries().items()] for row in rows]


def _texts(values: Iterable[Any]) -> list[str]:
    """FLINT writes the digits, as Python refuses to write more than 4,300."""
    return list(map(str, values))


# ---- Reading


def verified_program(key: Record, progress: Progress = lambda done: None) -> VerifiedProgram:
    """Have the checker in `standalone` judge a key's JSON, and return the answer that it holds."""
    try:
        standalone.check_program(key, progress)
    except standalone.InvalidError as error:
        raise InvalidKeyError(f"The key is invalid: {error}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        reason = error if type(error) is ValueError else f"it is malformed ({error!r:.80})"
        raise InputError(f"Cannot read the key: {reason}.") from None

    variables = tuple(map(_part, key["variables"]))
    layout = Layout(variables, tuple(map(_part, key["constraints"])), key["sense"] == "maximise")
    stated = key["program"]
    m = len(stated["b"])
    program = Program(
        P=_rows(stated["P"]),
        q=_vector(stated["q"]),
        r=number(stated["r"]),
        A=_rows(stated["A"]),
        b=_vector(stated["b"]),
        is_equality=tuple(np.isin(range(m), stated["equalities"]).tolist()),
        owners=layout.owners(m),
    )
    blocks = tuple(
        Block(tuple(block["columns"]), fmpz_mat(standalone.read_integers(block["T"])))
        for block in key["convexity"]["blocks"]
    )
    convexity = Convexity(_entries(key["convexity"]["shifts"]), blocks)
    certificate = _certificate(key["status"], key["certificate"])
    return VerifiedProgram(ProvedProgram(program, convexity, certificate), layout)


def _certificate(status: str, stated: Record) -> Optimal | Infeasible | Unbounded:
    if status == "optimal":
        return Optimal(_vector(stated["x"]), _vector(stated["y"]))
    if status == "unbounded":
        return Unbounded(_vector(stated["x"]), _vector(stated["ray"]))
    points = {point["without"]: _vector(point["x"]) for point in stated["points"]}
    return Infeasible(_vector(stated["y"]), points)


def _part(stated: Record) -> Part:
    return Part(stated["name"], np.array(stated["places"], dtype=int).reshape(stated["shape"]))


def _rows(stated: list[Any]) -> Rows:
    return tuple(Row.of(_entries(pairs)) for pairs in stated)


def _entries(pairs: list[Any]) -> dict[int, fmpq]:
    return {j: number(value) for j, value in pairs}


def _vector(texts: list[str]) -> Vector:
    return tuple(map(number, texts))
