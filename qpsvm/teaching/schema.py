"""The keys of an assignment or exam file, and what each may hold.

Teachers keep their files, so no key may be removed. A key's description ends the sentence
"… must be". The options of a formulation, of a kernel and of the data are keys too, and are checked
where they are declared.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.options import OPTIONS

FORM_KEYS = [option.name for option in OPTIONS if option.metavar]
"""The options of a formulation that can be written as text."""


def _function_name(text: str) -> str:
    """Accept a name such as "train" or "SVM.fit"."""
    if not all(map(str.isidentifier, text.split(".", 1))):
        raise ValueError(text)
    return text


def _must_be(description: str, default: Any = ..., **limits: Any) -> Any:
    """Declare a key, with the words for what it holds. Without a `default` it is required."""
    return Field(default, description=description, **limits)


_Text = Annotated[str, Field(min_length=1)]
_Positive = Annotated[int | Annotated[float, Field(allow_inf_nan=False)], Field(gt=0)]
_Table = dict[str, Any]
_TEXT = "text in quotes"
_NAMES = 'a list of names, such as ["a", "b"]'


class Keys(BaseModel, strict=True, frozen=True):
    """A table of a teacher's file."""


class Settings(Keys, frozen=True):
    """One task of an assignment file."""

    name: Annotated[str, Field(pattern=r"^\S(.*\S)?$")] | None = _must_be(
        'a name such as "kernel", with no space at either end', None
    )
    description: _Text | None = _must_be(_TEXT, None)
    formulation: _Text = _must_be(_TEXT)
    kernel: str | _Table = _must_be('a table, such as { name = "rbf", sigma2 = 1 }', "linear")
    function: Annotated[str, AfterValidator(_function_name)] = _must_be(
        'a name such as "train", or "SVM.fit" for a class'
    )
    file: _Text | None = _must_be(_TEXT, None)
    args: list[_Text] | None = _must_be(_NAMES, None)
    extra_args: dict[Any, Any] = _must_be(
        "a table of numbers, text or lists, such as { epochs = 50 }", {}
    )
    constructor_args: list[_Text] | None = _must_be(_NAMES, None)
    returns: list[_Text] = _must_be(_NAMES)
    method: _Table | None = _must_be(
        'a table, such as { name = "subgradient", step = "inverse" }', None
    )
    regulariser: bool = _must_be("true or false", True)
    alpha_scale: _Positive | _Text = _must_be('a number, or a product such as "n" or "1/C"', 1)
    labels: tuple[Literal[-1, 0], Literal[1]] = _must_be("[-1, 1] or [0, 1]", (-1, 1), strict=False)
    w_shape: Literal["m x d", "d x m"] | None = _must_be('"m x d" or "d x m"', None)
    bias_sign: Literal[1, -1] = _must_be("1 or -1", 1)
    ones_column: Literal["first", "last"] | None = _must_be('"first" or "last"', None)
    inseparable: bool | Annotated[str, Field(pattern=r"^[^\W\d]\w*$")] = _must_be(
        'true, false or the name of an exception, such as "ValueError"', False
    )
    up_to_scale: bool = _must_be("true or false", False)
    adapter: _Text | None = _must_be('the name of a Python file, such as "adapt.py"', None)
    files: list[_Text] = _must_be('a list of files, such as ["train.csv", "utils.py"]', [])
    judge: Literal["primal", "dual", "reference"] = _must_be(
        '"primal", "dual" or "reference"', "primal"
    )
    tolerance: _Positive | None = _must_be("a positive number", None)
    points: _Positive = _must_be("a positive number", 100)
    rubric: dict[str, _Positive] | None = _must_be(
        "a table of positive shares, such as { w = 70, b = 30 }", None
    )
    tiers: list[_Table] = _must_be("a list such as [{ gap = 0.05, credit = 0.5 }]", [])
    data: str | _Table | list[str | _Table] = _must_be(
        "a file's name, a table, or a list of them", []
    )
    problems: int | None = _must_be("a whole number up to 20", None, ge=0, le=20)
    problem_file: _Text | None = _must_be(_TEXT, None)
    seed: int | None = _must_be("a whole number, 0 or more", None, ge=0)
    reference: _Text | None = _must_be(_TEXT, None)
    forbid_imports: list[_Text] = _must_be(_NAMES, [])
    timeout: _Positive = _must_be("seconds, up to a day", 20, le=86400)
    memory: _Positive = _must_be("megabytes, from 128 to 1e6", 512, ge=128, le=1e6)


class ExamKeys(Keys, frozen=True):
    """The top level of an exam file."""

    formulation: _Text = _must_be(_TEXT)
    kernel: str | _Table = _must_be('a table, such as { name = "poly", degree = 2 }', "linear")
    rows: int = _must_be("a whole number from 3 to 10", 5, ge=3, le=10)
    seed: int = _must_be("a whole number, 0 or more", 0, ge=0)
    asks: dict[str, _Positive] = _must_be(
        "a table of positive points, such as { w = 40, b = 30, alpha = 30 }", min_length=1
    )
    trap: _Text | None = _must_be(_TEXT, None)
    title: _Text = _must_be("text of up to 60 characters", "Support vector machines", max_length=60)
    follow_through: bool = _must_be("true or false", False)


class KernelKeys(Keys, frozen=True):
    name: _Text = _must_be(_TEXT)


class DataKeys(Keys, frozen=True):
    file: _Text = _must_be(_TEXT)


class Tier(Keys, frozen=True):
    gap: _Positive = _must_be("a positive number")
    credit: _Positive = _must_be("a share between 0 and 1", lt=1)


class Method(Keys, frozen=True):
    name: Literal["subgradient", "pegasos", "perceptron"] = _must_be(
        '"subgradient", "pegasos" or "perceptron"'
    )
    step: Literal["constant", "inverse", "inverse_sqrt", "geometric"] | None = _must_be(
        '"constant", "inverse", "inverse_sqrt" or "geometric"', None
    )
    c: _Positive | None = _must_be("a positive number", None)
    rho: _Positive | None = _must_be("a number between 0 and 1", None, lt=1)
    steps: int | None = _must_be("a whole number from 1 to 10,000", None, ge=1, le=10_000)
    epochs: int | None = _must_be("a whole number from 1 to 300", None, ge=1, le=300)
    order: list[Annotated[int, Field(ge=0, lt=1000)]] | None = _must_be(
        "a list of row numbers from 0 to 999", None, min_length=1
    )


_K = TypeVar("_K", bound=Keys)


def checked(
    model: type[_K], table: Mapping[str, Any], within: str = "", options: Iterable[str] = ()
) -> _K:
    """Read `table` as `model`. It may also hold `options`, which are left to the caller.

    `within` is the key under which the table stands, and is empty for the top level of a file.
    """
    known = [*model.model_fields, *options]
    for key in table:
        if key in known:
            continue
        if within and key in [*Settings.model_fields, *FORM_KEYS]:
            raise InputError(f"The key {key!r} does not go in {within}. Move it above any [table].")
        raise unknown_name(f"{within} key" if within else "key", key, known)
    try:
        return model.model_validate(dict(table))
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
    place = f" in {within}" if within else ""
    wanted = model.model_fields[key].description
    if key not in table:
        raise InputError(f"The key {key!r} is missing{place}. Give {wanted}.")
    raise InputError(f"{key}{place} must be {wanted}, not {table[key]!r}.")
