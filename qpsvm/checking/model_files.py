"""Candidates in files: JSON, npz, and the models that LIBSVM and LIBLINEAR save."""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.answers import MalformedError
from qpsvm.checking.peers import Fields, Vectors, from_pairs, from_vectors, places
from qpsvm.errors import InputError
from qpsvm.formulations.problem import Problem

_KINDS = "Give a JSON or npz file with w, alpha or beta, or a LIBSVM or LIBLINEAR model file."
_SAVED_DIGITS = 8
"""LIBSVM saves its support vectors to so many digits, and without their row numbers."""


def fields_of_file(path: str | os.PathLike[str], parts: list[Problem]) -> Any:
    try:
        return _contents(Path(path).read_bytes(), parts)
    except OSError as error:
        cause = f"{error.strerror or error}."
    except KeyError as error:
        cause = f"it lacks the line {error}."
    except (ValueError, EOFError, RecursionError, zipfile.BadZipFile, zlib.error) as error:
        cause = f"{str(error).rstrip('.')}."
    raise InputError(f"Cannot read the candidate {path}: {cause}")


def _contents(content: bytes, parts: list[Problem]) -> Any:
    if content.startswith(b"PK"):
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return dict(arrays)
    if content.startswith(b"\x93NUMPY"):
        return np.load(io.BytesIO(content), allow_pickle=False)
    if content.startswith(b"\x80"):
        raise ValueError(f"it is a pickle, which can run code and is never loaded. {_KINDS}")
    text = content.decode(json.detect_encoding(content), errors="replace").lstrip()
    if text.startswith("svm_type"):
        return _libsvm(*_sections(text, "SV"), parts)
    if text.startswith("solver_type"):
        return _liblinear(*_sections(text, "w"), parts)
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"it is no model file, nor valid JSON ({error}). {_KINDS}") from None


def _sections(text: str, divider: str) -> tuple[dict[str, list[str]], list[list[str]]]:
    """Return a model file's header by its first words, and the words of the lines after it."""
    lines = [words for line in text.splitlines() if (words := line.split())]
    if [divider] not in lines:
        raise KeyError(divider)
    end = lines.index([divider])
    return {words[0]: words[1:] for words in lines[:end]}, lines[end + 1 :]


def _numbers(words: Any, *shape: int) -> Array:
    if np.shape(np.array(words, dtype=object)) != shape:
        raise ValueError("it is cut short, or has other numbers than its header says")
    return np.array(words, dtype=float)


def _labels(header: dict[str, list[str]]) -> list[int]:
    if len(header.get("label", ())) < 2:
        raise ValueError("it names no two classes, so it is not the model of a classifier")
    return [int(label) for label in header["label"]]


def _liblinear(
    header: dict[str, list[str]], body: list[list[str]], parts: list[Problem]
) -> Vectors:
    labels, constant = _labels(header), _numbers(header["bias"], 1).item()
    d = int("".join(header["nr_feature"]))
    is_joint = header["solver_type"] == ["MCSVM_CS"]
    vectors = len(labels) if is_joint or len(labels) > 2 else 1
    saved = _numbers(body, d + (constant >= 0), vectors).T
    if is_joint and vectors == 2 and parts[0].layout.outputs == 1:
        saved = saved[:1] - saved[1:]
    if len(saved) == 1:
        labels = labels[::-1]  # the first label is the positive one
    # The file knows nothing of columns after the last one that is used.
    w = np.pad(saved[:, :d], [(0, 0), (0, max(parts[0].data.X.shape[1] - d, 0))])
    b = saved[:, d] * constant if constant >= 0 else np.zeros(len(saved))
    return from_vectors(labels, w, b, parts)


def _libsvm(header: dict[str, list[str]], body: list[list[str]], parts: list[Problem]) -> Fields:
    if header["svm_type"] != ["c_svc"]:
        raise ValueError(f"its svm_type is {' '.join(header['svm_type'])}, and qpsvm states c_svc")
    labels = _labels(header)
    m = len(labels)
    counts = _numbers(header["nr_sv"], m)
    coefficients = _numbers([words[: m - 1] for words in body], counts.sum(), m - 1).T
    owners = np.repeat(np.arange(m), counts.astype(int))
    vectors = [[word.partition(":")[::2] for word in words[m - 1 :]] for words in body]
    if header["kernel_type"] == ["precomputed"]:
        rows = _numbers([[value for _, value in vector] for vector in vectors], len(owners), 1)
        rows = rows.ravel().astype(int) - 1
        if not np.isin(rows, np.arange(len(parts[0].data))).all():
            raise MalformedError("The model's support vectors are not rows of this Gram matrix.")
    else:
        rows = _matching_rows(vectors, places(labels, parts[0])[owners], parts[0])
    b = -_numbers(header["rho"], m * (m - 1) // 2)
    return from_pairs(labels, rows, owners, coefficients, b, parts)


def _matching_rows(vectors: list[list[tuple[str, str]]], codes: Array, problem: Problem) -> Array:
    """Return a row of the data for each support vector: the same class, and the same digits."""

    def identity(code: int, entries: Any) -> tuple[Any, ...]:
        return code, *((column, f"{value:.{_SAVED_DIGITS}g}") for column, value in entries if value)

    X, unused = sparse.csr_array(problem.data.X.floats).sorted_indices(), defaultdict(list)
    for row in reversed(range(X.shape[0])):
        span = slice(X.indptr[row], X.indptr[row + 1])
        entries = zip(X.indices[span].tolist(), X.data[span].tolist(), strict=True)
        unused[identity(problem.data.codes[row], entries)].append(row)

    first = 0 if any(index == "0" for vector in vectors for index, _ in vector) else 1
    rows: list[int] = []
    for code, vector in zip(codes, vectors, strict=True):
        equal = unused[identity(code, ((int(i) - first, float(value)) for i, value in vector))]
        if not equal:
            raise MalformedError(
                f"Support vector {len(rows)} of the model is no row of this data. Give the data "
                "that it was trained on, scaled in the same way."
            )
        rows.append(equal.pop())
    return np.array(rows, dtype=int)
