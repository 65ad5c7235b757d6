"""The problems that come from the teacher's own data files."""

from __future__ import annotations

import itertools
import json

import numpy as np

from qpsvm.data.dataset import Dataset
from qpsvm.data.files import read_table
from qpsvm.data.reading.obstacles import MendableError, Options, joined
from qpsvm.errors import InputError
from qpsvm.formulations.parts import problems
from qpsvm.formulations.symbols import classifiers, labels
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import DATA_PREFIX, Exercise
from qpsvm.teaching.homework.settings import MAX_MATRIX_ENTRIES

_HOW_TO_WRITE_OPTIONS = (
    " In an assignment, the options for reading are keys of data: --ignore 0 --no-header "
    '--one-hot is data = { file = "…", ignore = 0, header = false, one_hot = true }.'
)


def own_exercises(task: Task) -> list[Exercise]:
    """Return problems on the teacher's files, so that each file meets every strength and kernel.

    A strength is a value of C or lam. The strengths and the kernels advance together, each in its
    own cycle, so not every pair of them occurs.
    """
    exercises: list[Exercise] = []
    signature = task.signature
    forms = [task.form_at(place) for place in range(task.least_problems)]
    for place, form in itertools.product(range(len(task.data)), forms):
        path = task.data[place][0]
        data = _dataset(task, place)
        n, d = data.X.shape
        columns = max(n, d) if signature.takes("K") else d
        if n * columns > MAX_MATRIX_ENTRIES:
            raise InputError(
                f"{path} is too large to hand to each submission: X or K would have more than "
                f"{MAX_MATRIX_ENTRIES:,} entries. Take a sample of its rows."
            )
        problems(data, form.replace(class_weight=None))  # refuses too many or too few classes
        y = labels(form, data.codes) if data.targets is None else data.y
        name = f"{DATA_PREFIX}-{len(exercises) + 1}"
        exercise = Exercise(name, data.X.dense().floats, y, form, task.symbols)
        if task.piece:
            exercise = task.piece.with_inputs(exercise, np.random.default_rng(len(exercises)))
        if exercise.is_infeasible and not signature.inseparable:
            raise InputError(
                f"{path} cannot be separated. Choose a soft margin, or set inseparable = true."
            )
        # The shape of a square W cannot show whether its rows or its columns are the classes.
        # `w_shape` is (m, d), and the student's W has one more weight a class if it holds the bias.
        weights_per_class = d + 1 if signature.bias_place else d
        is_square = exercise.w_shape == (weights_per_class, d)
        if is_square and not task.settings.w_shape:
            raise InputError(f'W is square on {path}, so set w_shape to "m x d" or "d x m".')
        exercises.append(exercise)
    return exercises


def _dataset(task: Task, place: int) -> Dataset:
    """Read one of the teacher's files. An error gives its advice as the task's keys."""
    path, selection = task.data[place]
    form = task.form
    entries = task.settings.data
    entry = entries[place] if isinstance(entries, list) else entries
    written = {"file": entry} if isinstance(entry, str) else entry

    def as_toml(options: Options) -> str:
        """Return the key `data` as the teacher should write it, with these options added."""
        table = {**written, **joined(selection.record(), options)}
        if "labels" in written:  # keep the teacher's path, which starts at the task
            table["labels"] = written["labels"]
        pairs = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
        return f"data = {{ {', '.join(pairs)} }}"

    is_binary = form.task == "classes" and not classifiers(form)
    try:
        return read_table(path, selection, task=form.task, is_binary=is_binary).dataset()
    except MendableError as error:
        raise InputError(error.message(as_toml)) from None
    except InputError as error:
        # No option can mend a wrong path, so the advice is given only for a file that exists.
        advice = _HOW_TO_WRITE_OPTIONS if path.is_file() else ""
        raise InputError(f"{error}{advice}") from None
