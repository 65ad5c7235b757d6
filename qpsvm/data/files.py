"""Data files, read into the arrays that `solve` takes."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.data.arrays import as_matrix
from qpsvm.data.dataset import Dataset, dataset


@dataclass(frozen=True)
class Selection:
    """Which part of a file is the data. Answer keys store it, so its fields never go away."""

    label: str | None = None
    ignore: tuple[str, ...] = ()
    positive: str | None = None
    classes: tuple[str, str] | None = None
    drop_missing: bool = False

    def record(self) -> dict[str, Any]:
        """Return the fields that are set, for JSON."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Selection:
        values: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in record.items()}
        return cls(**values)


@dataclass(frozen=True, eq=False)
class Table:
    X: Numbers
    y: Array

    def dataset(self) -> Dataset:
        return dataset(self.X, self.y)

    def facts(self) -> list[tuple[str, str]]:
        """Return what was read, as the first lines of a report."""
        return [("Data", f"{self.X.shape[0]:,} rows, {self.X.shape[1]:,} features")]


def read_table(
    path: str | os.PathLike[str], selection: Selection, like: Table | None = None
) -> Table:
    """Read a data file. `like` is the training table, if this is a file to test on."""
    if os.fspath(path).endswith(".csv"):
        import pandas as pd

        frame = pd.read_csv(path, float_precision="round_trip")
        labels = frame.pop(selection.label or frame.columns[-1])
        return Table(as_matrix(frame), np.array(labels.tolist()))

    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(os.fspath(path), n_features=like and like.X.shape[1])
    return Table(as_matrix(X), y)


def read(path: str | os.PathLike[str], **options: Any) -> tuple[Any, Array]:
    """Read a data file into `(X, y)`."""
    table = read_table(path, Selection(**options))
    return table.X.floats, table.y
