"""Support vector machines as literal quadratic programs, with a proof of every answer.

Names load on first use, so that a command which needs no solver never waits for one.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qpsvm.errors import InputError as InputError
    from qpsvm.errors import InvalidKeyError as InvalidKeyError
    from qpsvm.errors import NotCertifiedError as NotCertifiedError
    from qpsvm.errors import NotSeparableError as NotSeparableError
    from qpsvm.errors import QpsvmError as QpsvmError
    from qpsvm.formulations.formulation import Formulation as Formulation
    from qpsvm.formulations.formulation import formulation as formulation
    from qpsvm.formulations.kernels import RBF as RBF
    from qpsvm.formulations.kernels import Polynomial as Polynomial
    from qpsvm.keys.checker import verify as verify
    from qpsvm.keys.key import Key as Key
    from qpsvm.keys.reading import load as load
    from qpsvm.keys.writing import save as save
    from qpsvm.results.exact import Exact as Exact
    from qpsvm.results.optimum import Optimum as Optimum
    from qpsvm.results.reduction import Reduction as Reduction
    from qpsvm.results.witness import Witness as Witness
    from qpsvm.solving.solve import solve as solve
    from qpsvm.solving.solve import solve_each as solve_each
    from qpsvm.statements.primal import state as state
    from qpsvm.statements.statement import Statement as Statement

__version__ = "0.1.0"

_HOMES = {
    "Exact": "results.exact",
    "Formulation": "formulations.formulation",
    "InputError": "errors",
    "InvalidKeyError": "errors",
    "Key": "keys.key",
    "NotCertifiedError": "errors",
    "NotSeparableError": "errors",
    "Optimum": "results.optimum",
    "Polynomial": "formulations.kernels",
    "QpsvmError": "errors",
    "RBF": "formulations.kernels",
    "Reduction": "results.reduction",
    "Statement": "statements.statement",
    "Witness": "results.witness",
    "formulation": "formulations.formulation",
    "load": "keys.reading",
    "save": "keys.writing",
    "solve": "solving.solve",
    "solve_each": "solving.solve",
    "state": "statements.primal",
    "verify": "keys.checker",
}
_SUBPACKAGES: tuple[str, ...] = ()

__all__ = [*_HOMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"qpsvm.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'qpsvm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"qpsvm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
