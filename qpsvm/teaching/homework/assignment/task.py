"""One task of an assignment: a function to write, and how it is marked."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qpsvm.data.selection import DATA_OPTIONS, Selection
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import CATALOGUE, Loss
from qpsvm.formulations.formulation import Formulation, formulation
from qpsvm.formulations.symbols import parameters
from qpsvm.problem.kernels import Precomputed
from qpsvm.storage.atomic import make_folder
from qpsvm.storage.seeds import secret_seed, seed_file
from qpsvm.teaching.homework.alpha_scale import alpha_factor
from qpsvm.teaching.homework.assignment.adapter import Adapter, read_adapter
from qpsvm.teaching.homework.assignment.kernels import (
    Kernels,
    first_kernel,
    read_kernels,
    with_defaults,
)
from qpsvm.teaching.homework.assignment.misfits import refuse_misfits
from qpsvm.teaching.homework.assignment.rubric import read_rubric
from qpsvm.teaching.homework.pieces.inputs import METHOD_NUMBERS
from qpsvm.teaching.homework.pieces.kinds import implied_formulation, kind_of_piece
from qpsvm.teaching.homework.pieces.piece import Piece
from qpsvm.teaching.homework.signature import Signature
from qpsvm.teaching.homework.vocabulary import quantities_in, solver_quantities
from qpsvm.teaching.schema import FORM_KEYS, DataKeys, Settings, Tier, checked

SOLVER_TOLERANCE = 1e-2
"""The default gap for full marks, which an iterative method reaches in a few hundred steps."""
_DEFAULT_STRENGTH = {"C": 1, "lam": 0.01, "nu": 0.5}
"""The value of each parameter that sets the regularisation, where the task gives none."""
DEFAULT_PROBLEMS = 4
"""The number of generated problems: one for each recipe."""


@dataclass(frozen=True, eq=False)
class Task:
    """What the teacher asks for, with every default settled."""

    name: str
    piece: Piece | None
    """What the function is held against. A solver has none, and is held against the optimum."""
    form: Formulation
    """The formulation with the first C, lam or ν. `form_at` gives that of each problem."""
    strengths: tuple[Formulation, ...]
    """The formulation at each C, lam or ν that is fixed. Empty if each problem chooses its own."""
    kernels: Kernels
    signature: Signature
    tolerance: float
    tiers: tuple[tuple[float, float], ...]
    """The credit for gaps beyond the tolerance, as (gap, credit), by rising gap."""
    rubric: Mapping[str, float]
    """Each quantity's share of a problem's points. Empty if they are all or nothing."""
    adapter: Adapter | None
    files: Mapping[str, Path]
    """The course's own files, by the relative path at which a submission finds each."""
    data: tuple[tuple[Path, Selection], ...]
    """The teacher's data files, each with the options for reading it."""
    problems: int
    """How many problems to generate."""
    problem_file: Path | None
    """A file that holds the problems, so that none is generated."""
    reference: Path | None
    """The teacher's own solution."""
    settings: Settings
    """The keys with their defaults. The fields above settle those that depend on others."""
    table: Mapping[str, Any]
    """The keys as they were written, for this task or above all tasks."""
    file: Path | None
    """The TOML file, or None if the keys were given as a dict."""
    given_seed: int | None
    """None if the seed is secret."""
    other_functions: tuple[str, ...] = ()
    """What each of the assignment's other tasks asks for."""

    def seed(self) -> int:
        """Return what decides the graded problems. The first use of a secret seed draws it."""
        seed = self._seed_of_assignment()
        if not self.other_functions:
            return seed
        # Each task has problems of its own, so that those shown for one say nothing of another's.
        return int.from_bytes(hashlib.sha256(json.dumps([seed, self.name]).encode()).digest())

    def _seed_of_assignment(self) -> int:
        if self.given_seed is not None:
            return self.given_seed
        if self.file is not None:
            return secret_seed(self.file)
        # A dict has no folder, and the working folder may be handed out to students.
        folder = Path.home() / ".qpsvm"
        make_folder(folder)
        # All dicts share one secret, so the keys go into the seed too. Otherwise the problems shown
        # after one assignment's deadline would give away those of the next.
        secret = json.dumps([secret_seed(folder / "assignments"), self.table], sort_keys=True)
        return int.from_bytes(hashlib.sha256(secret.encode()).digest())

    @property
    def least_problems(self) -> int:
        """The fewest problems that use every listed strength and kernel.

        A kernel parameter that the task leaves open must take two values among them.
        """
        return max(len(self.strengths), self.kernels.least_problems)

    def form_at(self, place: int) -> Formulation:
        """Return the formulation of problem number `place`. Strengths and kernels go in cycles."""
        forms = self.strengths or (self.form,)
        return forms[place % len(forms)].replace(kernel=self.kernels.at(place))

    def leaves_open(self, name: str) -> bool:
        """Whether each drawn problem has a value of its own for this parameter."""
        return self.signature.takes(name) and name not in self.table

    @property
    def symbols(self) -> tuple[str, ...]:
        """The numbers that describe one of its problems, beside the size."""
        names = list(parameters(self.form))
        if self.piece and not self.piece.needs_strength:
            names = list(filter(self.signature.takes, names))
        return (*names, *self.kernels.varying, *METHOD_NUMBERS)

    @property
    def can_be_drawn(self) -> bool:
        """Whether a generated problem is sure to have a minimum."""
        return _can_be_drawn(self.form)


def read_task(table: Mapping[str, Any], folder: Path, file: Path | None) -> Task:
    """Build a task from its keys. The files that they name lie relative to `folder`."""
    adapter = None
    if isinstance(table.get("adapter"), str):
        adapter = read_adapter((folder / table["adapter"]).resolve())
    settings = _settings(table, adapter)

    kernel = with_defaults(settings.kernel, quantities_in(settings.args or []))
    forms = _formulations(settings.formulation, kernel, table)
    form = forms[0]
    kind = kind_of_piece(settings)
    known = kind.quantities(form, settings) if kind else solver_quantities(form)
    signature = Signature.of(settings, form, known)
    piece = kind(form, signature, settings) if kind else None
    refuse_misfits(signature, settings, form, piece)
    # This only refuses a malformed alpha_scale, so each symbol may be 1 and the value is not used.
    alpha_factor(signature.alpha_scale, dict.fromkeys([*parameters(form), "n"], 1))

    tolerance = settings.tolerance or (piece.default_tolerance if piece else SOLVER_TOLERANCE)
    data = tuple(_data(entry, folder) for entry in _listed(settings.data))
    files = _files(settings.files, folder.absolute())
    if file and {file.resolve(), seed_file(file)} & {path.resolve() for path in files.values()}:
        raise InputError("files names the assignment or its seed, which students must not read.")
    return Task(
        name=settings.name or settings.function,
        piece=piece,
        form=form,
        strengths=_fixed_strengths(forms, signature, table, piece),
        kernels=read_kernels(kernel, signature),
        signature=signature,
        tolerance=tolerance,
        tiers=_tiers(settings.tiers, tolerance),
        rubric={} if settings.rubric is None else read_rubric(settings.rubric, signature),
        adapter=adapter,
        files=files,
        data=data,
        problems=_number_of_problems(settings, form, has_data=bool(data)),
        problem_file=(folder / settings.problem_file).resolve() if settings.problem_file else None,
        reference=folder.absolute() / settings.reference if settings.reference else None,
        settings=settings,
        table=dict(table),
        file=file.absolute() if file else None,
        given_seed=settings.seed,
    )


def _settings(table: Mapping[str, Any], adapter: Adapter | None) -> Settings:
    """Check each key on its own, and fill in the two required ones where others imply them."""
    implied = {"formulation": "soft"}
    if adapter and adapter.uses:  # the function is the first name that it takes from the student
        implied["function"] = adapter.uses[0]
    settings = checked(Settings, {**implied, **table}, options=FORM_KEYS)
    _require_json(table)
    if "formulation" in table:
        return settings
    return settings.model_copy(update={"formulation": implied_formulation(settings)})


def _require_json(table: Mapping[str, Any]) -> None:
    """Refuse values such as dates, since a Gradescope bundle carries the keys as JSON."""
    for key, value in table.items():
        try:
            json.dumps(value)
        except TypeError:
            raise InputError(f"{key} must hold numbers, text or lists, not {value!r}.") from None


def _fixed_strengths(
    forms: tuple[Formulation, ...],
    signature: Signature,
    table: Mapping[str, Any],
    piece: Piece | None,
) -> tuple[Formulation, ...]:
    """Return `forms` if the task fixes C, lam or ν, and none if each problem chooses it."""
    parameter = forms[0].convention.parameter
    if signature.takes(parameter):
        return forms if parameter in table else ()
    if piece and not piece.needs_strength:
        return ()
    if len(forms) > 1:
        raise InputError(f"{parameter} has several values, but args does not pass {parameter}.")
    if parameter == "lam" and "lam" not in table:
        advice = " For a loss without that term, set regulariser = false." * signature.gives("loss")
        raise InputError(f"args does not pass lam, so give its value, such as lam = 0.1.{advice}")
    return forms


def _number_of_problems(settings: Settings, form: Formulation, *, has_data: bool) -> int:
    """Return how many problems to generate."""
    if settings.problem_file:
        if has_data or settings.problems:
            raise InputError("problem_file holds all the problems, so leave out data and problems.")
        return 0
    if not has_data and settings.problems == 0:
        raise InputError("With problems = 0 there is nothing to grade on. Give data, or raise it.")
    problems = settings.problems or (0 if has_data else DEFAULT_PROBLEMS)
    if problems and not _can_be_drawn(form):
        raise InputError(
            "nu-svc has a minimum only where both sides weigh enough, which generated problems "
            'cannot promise with ovr or a table of class_weight. Take ovo or "balanced", or give '
            "data with problems = 0."
        )
    return problems


def _can_be_drawn(form: Formulation) -> bool:
    # One class against the rest, or a table of weights, can leave one side with little weight.
    may_be_lopsided = form.multiclass == "ovr" or isinstance(form.class_weight, tuple)
    return not (form.convention.loss is Loss.NU_HINGE and may_be_lopsided)


def _formulations(
    name: str, kernel_keys: Mapping[str, Any], table: Mapping[str, Any]
) -> tuple[Formulation, ...]:
    """Return the formulation at each listed value of C, lam or ν, with the first kernel."""
    kernel = first_kernel(kernel_keys)
    if isinstance(kernel, Precomputed):
        raise InputError('Name the kernel itself, and put "K" in args to pass its Gram matrix.')
    options = {key: table[key] for key in FORM_KEYS if key in table}
    options["kernel"] = kernel
    parameter = CATALOGUE[name].parameter if name in CATALOGUE else None
    variants = [options]
    if parameter in _DEFAULT_STRENGTH:
        values = _listed(options.get(parameter, _DEFAULT_STRENGTH[parameter]))
        variants = [{**options, parameter: value} for value in values]
    if not variants:
        raise InputError(f"{parameter} is an empty list. Give a value, or leave it out.")
    forms = tuple(formulation(name, **variant) for variant in variants)
    if any(form.lam == 0 for form in forms):
        raise InputError(
            "lam must be positive here, or the problems have no one optimum. For a loss function "
            "without that term, set regulariser = false."
        )
    weights = forms[0].class_weight
    if isinstance(weights, tuple) and not all(dict(weights).values()):
        raise InputError("Each class_weight must be positive here, or a class has no answer.")
    if forms[0].convention.loss is Loss.LOGISTIC:
        raise InputError(f"{name} is no quadratic program. Assignments take the SVMs only.")
    return forms


def _tiers(tables: list[dict[str, Any]], tolerance: float) -> tuple[tuple[float, float], ...]:
    """Return the tiers as (gap, credit), by rising gap."""
    read = [checked(Tier, table, "tiers") for table in tables]
    tiers = sorted((tier.gap, tier.credit) for tier in read)
    if tiers and tiers[0][0] <= tolerance:
        raise InputError(f"Each gap in tiers must be above the tolerance, {tolerance:g}.")
    credits = [credit for _, credit in tiers]
    if credits != sorted(credits, reverse=True):
        raise InputError("In tiers, a larger gap must not earn more credit.")
    return tuple(tiers)


def _files(entries: list[str], folder: Path) -> dict[str, Path]:
    """Return the course's files, by the path at which a submission finds each.

    A file or folder keeps its relative path, or only its name if it lies outside `folder`.
    """
    files: dict[str, Path] = {}
    for entry in entries:
        path = folder / entry
        place = Path(os.path.normpath(entry))
        if not path.exists():
            raise InputError(f"files names {path}, which does not exist.")
        if folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"files names {entry!r}, which holds the assignment itself.")
        if place.anchor or ".." in place.parts:
            place = Path(place.name)
        contents = sorted(path.rglob("*")) if path.is_dir() else [path]
        for file in contents:
            name = (place / file.relative_to(path)).as_posix()
            if file.is_file() and files.setdefault(name, file) != file:
                raise InputError(f"files has two that are called {name}. Rename one.")
    return files


def _data(entry: str | dict[str, Any], folder: Path) -> tuple[Path, Selection]:
    """Return the path of one entry of `data`, and the options for reading it."""
    table = {"file": entry} if isinstance(entry, str) else entry
    file = checked(DataKeys, table, "data", DATA_OPTIONS).file
    selection = Selection.of(table)
    if selection.labels is not None:
        selection = replace(selection, labels=str(folder / selection.labels))
    return folder / file, selection


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
