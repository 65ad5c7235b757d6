"""What every command shares: groups of options, and the meaning of its exit status."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import os
import sys
import traceback
import typing
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import typer

from qpsvm.errors import InputError, NotCertifiedError, QpsvmError


class Status(IntEnum):
    YES = 0
    NO = 1
    BAD_INPUT = 2
    NOT_CERTIFIED = 3
    FAULT = 70
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def command(function: Callable[..., Status]) -> Callable[..., None]:
    """Prepare a function for Typer. A parameter that is a dataclass stands for its fields."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        group = parameter.annotation
        if isinstance(group, type) and dataclasses.is_dataclass(group):
            groups[name] = group
            hints = typing.get_type_hints(group, include_extras=True)
            fields = inspect.signature(group).parameters.values()
            parameters += [field.replace(annotation=hints[field.name]) for field in fields]
        else:
            parameters.append(parameter)

    @functools.wraps(function)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
        raise typer.Exit(int(_status(lambda: function(**values))))

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _status(work: Callable[[], Status]) -> Status:
    try:
        status = work()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _stop("Interrupted.", Status.INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit flushes again
        return Status.PIPE_CLOSED
    except InputError as error:
        return _stop(f"Error: {error}", Status.BAD_INPUT)
    except NotCertifiedError as error:
        return _stop(f"Not certified: {error}", Status.NOT_CERTIFIED)
    except MemoryError:
        return _stop("Not certified: memory ran out. Use fewer rows.", Status.NOT_CERTIFIED)
    except QpsvmError as error:
        return _stop(str(error), Status.NO)
    except Exception:
        return _stop(f"{traceback.format_exc()}This is a fault in qpsvm.", Status.FAULT)
    return status


def _stop(message: str, status: Status) -> Status:
    print(message, file=sys.stderr)
    return status
