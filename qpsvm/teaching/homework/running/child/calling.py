"""Calling a submission's function. A call is the plain data that `Signature.call` made.

Its entry `declines` is the task's `inseparable`. That is false unless a solver may say that
there is no solution, and then it is true or the name of the exception to raise.
"""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .failures import failure
from .returned import Unreadable, says_no_solution, values_of

_LABEL_TYPES = {"floats": float, "integers": int}


@contextlib.contextmanager
def seeded(seed: int = 0) -> Iterator[None]:
    """Seed the global generators, and those that NumPy would seed from the system."""
    bit_generator: Any = np.random.bit_generator
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    system_entropy = bit_generator.randbits
    random.seed(seed)
    np.random.seed(seed)
    bit_generator.randbits = random.Random(seed).getrandbits  # where `default_rng()` gets a seed
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        bit_generator.randbits = system_entropy


def reply(target: Any, request: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Make one problem's calls, up to the first `failure`. Return the `values` of each."""
    values: list[dict[str, Any]] = []
    outcome: dict[str, Any] = {}
    for call in request:
        outcome = _with_either_labels(target, call)
        if "failure" in outcome:
            break
        values.append(outcome["values"])
    return {**outcome, "values": values}


def _with_either_labels(target: Any, call: Mapping[str, Any]) -> dict[str, Any]:
    """Make the call, and if it raises, again with y in its other type: integers or floats."""
    usual, other = call["labels"]
    first = _outcome(target, call, usual)
    if not _is_crash(first, call):
        return first
    second = _outcome(target, call, other)
    if not _is_crash(second, call):
        return second
    if first["raised"] != second["raised"]:  # either may be the one to mend
        first["traceback"] = (
            f"With y as {usual}:\n{first['traceback']}\nWith y as {other}:\n{second['traceback']}"
        )
    return first


def _is_crash(outcome: Mapping[str, Any], call: Mapping[str, Any]) -> bool:
    """Whether the call raised an exception, other than the one that means "no solution"."""
    return outcome.get("failure") == "crash" and call["declines"] not in outcome["raised"]


def _outcome(target: Any, call: Mapping[str, Any], labels: str) -> dict[str, Any]:
    """Make one call with y as "floats" or "integers". Return its `values` or its `failure`."""

    def apply(function: Any, arguments: list[list[Any]], extra: Mapping[str, Any]) -> Any:
        by_place = [_argument(value, labels) for keyword, value in arguments if not keyword]
        by_name = {keyword: _argument(value, labels) for keyword, value in arguments if keyword}
        return function(*by_place, **by_name, **extra)

    try:
        with seeded(call["seed"]):
            result = apply(target, call["arguments"], call["extra"])
            if call["method"]:
                method = getattr(result, call["method"])
                status = apply(method, call["method_arguments"], call["method_extra"])
                if call["declines"] and says_no_solution(status):
                    result = None
            return {"values": values_of(result, call), "labels": labels}
    except Unreadable as error:
        return {"failure": "wrong-return", "message": str(error), "labels": labels}
    except (Exception, SystemExit) as error:
        if call["declines"] and says_no_solution(str(error)):
            return {"values": values_of(None, call), "labels": labels}
        return {**failure("crash", error), "labels": labels}


def _argument(value: Any, labels: str) -> Any:
    """Return an argument as the student gets it.

    A list becomes an array. A dict with the key "rows" holds the row indices of `order`, which
    are wrapped so that they are not taken for labels. Any other dict holds a kernel's parameters.
    """
    if isinstance(value, dict):
        return np.array(value["rows"]) if "rows" in value else _kernel(**value)
    if not isinstance(value, list):
        return value
    array = np.array(value)
    # Only the labels are sent as whole numbers.
    return array.astype(_LABEL_TYPES[labels]) if array.dtype.kind == "i" else array


def _kernel(gamma: float, coef0: float = 0.0, degree: int | None = None) -> Callable[..., Any]:
    """Return the kernel (gamma x·z + coef0)^degree, or with no `degree` exp(−gamma ‖x − z‖²)."""

    def kernel(x: Any, z: Any) -> Any:
        """K(x, z), where each of x and z is one row or a matrix of rows."""
        x = np.asarray(x, dtype=float)
        z = np.asarray(z, dtype=float)
        products = np.inner(x, z)
        if degree is not None:
            return (gamma * products + coef0) ** degree
        squared_distances = np.add.outer((x * x).sum(axis=-1), (z * z).sum(axis=-1)) - 2 * products
        return np.exp(-gamma * np.maximum(squared_distances, 0))

    return kernel
