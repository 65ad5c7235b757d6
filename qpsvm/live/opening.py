"""`playground`, the widget's public entrance."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.arithmetic.numbers import Numbers
from qpsvm.checking.check import tol_option
from qpsvm.data.arrays import as_matrix
from qpsvm.data.dataset import Dataset, dataset
from qpsvm.data.labels import encode
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.live.own_solver import OwnSolver
from qpsvm.live.session import Session

if TYPE_CHECKING:
    from qpsvm.live.widget import Playground


def playground(
    X: Any = None,
    y: Any = None,
    form: Formulation | str | None = None,
    *,
    train: Callable[..., Any] | None = None,
    tol: float = 1e-3,
) -> Playground:
    """Return a widget in which you drag points, and watch the proved primal and dual follow.

    It needs the `playground` extra, and a notebook: Jupyter, Colab or VS Code. Its attributes `X`,
    `y`, `form` and `answer` are what is on the screen now. `answer` is an `Optimum`, a `Reduction`
    or a `Witness`, or None if nothing is proved.

    Parameters
    ----------
    X, y
        Up to 1,000 rows of one or two features, and their labels in up to 10 classes. A regression
        takes one feature. The rows are held as floats. Without them the view opens on an example.
    form
        The formulation to start with. With rows or a solver, the default is "soft".
    train
        Your own solver, which is called as `train(X, y)`, as by `audit`. If it has a parameter
        `form`, it also gets the formulation in view. Its boundary is drawn beside the optimum's,
        with its verdict and diagnosis.
    tol
        The tolerance of that verdict, as for `audit`.

    Raises
    ------
    InputError
        For data that the plane cannot show.

    Notes
    -----
    A solve gets 3 seconds, and your own solver 5. After that, the view says that it has no answer.

    If a label would be misread in a CSV file, as NA would, the file that you take away and its key
    number the classes, as in "class 0: NA".
    """
    if importlib.util.find_spec("anywidget") is None:
        raise ModuleNotFoundError(
            "The widget needs anywidget, which is qpsvm's optional `playground` extra: "
            "pip install anywidget",
            name="anywidget",
        )
    from qpsvm.live.widget import Playground

    if X is None and y is not None:
        raise InputError("y needs its rows. Give X as well, or leave both out.")
    tol = tol_option(tol)
    if X is None and form is None and train is None:
        session = Session.of(None, None)
    else:
        form = as_formulation("soft" if form is None else form)
        session = Session.of(None if X is None else _rows(X, y, form), form)
        session.solver = None if train is None else OwnSolver(train, form, tol)
    session.resumes = True
    return Playground(session)


def _rows(X: Any, y: Any, form: Formulation) -> Dataset:
    """Validate the rows. Unlike a solve, the playground can start from none, or from one class."""
    if as_matrix(X).shape[0] == 0:
        return Dataset(Numbers(np.zeros((0, 1 if form.task == "targets" else 2))), *encode([]))
    if form.task == "classes" and y is not None:
        classes, codes = encode(y)
        if len(classes) == 1:
            return replace(dataset(X, y, task="nothing"), classes=classes, codes=codes)
    return form.dataset(X, y)
