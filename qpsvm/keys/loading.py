"""From a key's file to the answer that it claims."""

from __future__ import annotations

import itertools
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Numbers
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation, formulation
from qpsvm.formulations.side_constraints import Constraint, Row, SideConstraints
from qpsvm.keys import schema
from qpsvm.keys.key import FORMAT, VERSIONS, CertifiedPoint, Key
from qpsvm.keys.programs import is_program_key
from qpsvm.keys.schema import checked, refuse_long_text
from qpsvm.problem.kernels import Formula, Linear, named_kernel
from qpsvm.problem.point import nonzero_rows
from qpsvm.proof.radii import rounding_radius
from qpsvm.results.classifier import Classifier
from qpsvm.results.exact import Exact, fractions
from qpsvm.results.optimum import Evidence, Optimum, Provenance
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness


def load(path: str | os.PathLike[str]) -> Key:
    """Read an answer key. It predicts at once; `verify` checks it against its data."""
    key = opened(path)
    if not isinstance(key, Key):
        raise InputError(
            f"{path} is the key of a quadratic program, which has no model. Open it with "
            "qpsvm.verify, or `qpsvm verify KEY.json`."
        )
    return key


def opened(path: str | os.PathLike[str]) -> Key | dict[str, Any]:
    """Return the key of an SVM, or the JSON of a program's key, which only `verify` reads."""
    try:
        record = schema.parse(Path(path).read_bytes())
        return record if is_program_key(record) else _key(record)
    except OSError as error:
        raise InputError(f"Cannot read the key {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"Cannot read the key {path}: {str(error).rstrip('.')}.") from None


def _key(record: Any) -> Key:
    """Make a key of a file's JSON, or raise an `InputError` that says what is malformed."""
    _refuse_other_format(record)
    head = checked(schema.HEAD, record)
    data = head.data
    n, d = data.shape
    form = _formulation(dict(head.formulation), d)
    if head.version == 1 and _needs_version_2(form):
        raise InputError(f"format version 1 cannot hold its formulation, {form}")
    if (len(data.labels) > 0) != (form.task == "classes"):
        raise InputError("'data.labels' must be empty for a regression or one-class, and only then")
    _refuse_odd_transformation(data, head.version)
    if data.sample_weight is not None and data.sample_weight.shape != (n,):
        raise InputError(f"'data.sample_weight' must have the shape {(n,)}")

    body = head.model_extra
    answer: Optimum | Reduction | Witness
    points: tuple[CertifiedPoint, ...] = ()
    if head.status == "infeasible":
        answer = _witness(checked(schema.witness(form), body).witness, form)
    elif form.multiclass is None:
        m = len(checked(schema.CLASSES, body).classes)
        answer, point = _optimum(checked(schema.optimum(form, n, d, m), body), form, data)
        points = (point,)
    else:
        answer, points = _reduction(checked(schema.reduction(form, n, d), body), form, data)
    return Key(
        formulation=form,
        answer=answer,
        shape=(n, d),
        labels=data.labels,
        digest=data.digest,
        sample_weight=data.sample_weight,
        selection=data.selection,
        transformation=data.transformation,
        points=points,
        record=record,
    )


def _refuse_other_format(record: Any) -> None:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError("it is not a qpsvm answer key. Make one with `qpsvm solve DATA -o KEY`")
    version = record.get("version")
    if isinstance(version, int) and version not in VERSIONS:
        raise InputError(
            f"it has format version {version}, and this qpsvm reads up to {max(VERSIONS)}. "
            "A key from a newer qpsvm needs an upgrade of this one"
        )


def _needs_version_2(form: Formulation) -> bool:
    loss = form.convention.loss
    return bool(
        form.task != "classes"
        or loss.variable
        or (loss.joint and form.bias == "free")
        or (form.penalty == "l1" and loss is not Loss.LOGISTIC)
        or form.subject_to
    )


def _refuse_odd_transformation(data: Any, version: int) -> None:
    if data.transformation is None:
        if data.selection.get("scale") or data.selection.get("nominal"):
            raise InputError("it lacks the field 'data.transformation'")
    elif version < 2:
        raise InputError(f"format version {version} cannot hold 'data.transformation'")
    else:
        names = [] if data.columns is None else data.columns.tolist()
        if list(data.transformation.names()) != names or len(names) != data.shape[1]:
            raise InputError("'data.transformation' must give the columns of 'data.columns'")


def _formulation(options: dict[str, Any], d: int) -> Formulation:
    """Make the formulation of a key's field "formulation", for data with d columns."""
    refuse_long_text([value for value in options.values() if isinstance(value, str)])
    if "name" not in options:
        raise InputError("it lacks the field 'formulation.name'")
    if "subject_to" in options:
        stated = checked(schema.side_constraints(d), options).subject_to
        options["subject_to"] = SideConstraints(d, tuple(map(_constraint, stated)))
    try:
        if "kernel" in options:
            refuse_long_text(list(options["kernel"].values()))
            options["kernel"] = named_kernel(**options["kernel"])
        if "class_weight" in options and options["class_weight"] != "balanced":
            pairs = options["class_weight"]
            if not isinstance(pairs, list):
                raise InputError("'class_weight' must be a list of pairs")
            refuse_long_text(pairs)
            options["class_weight"] = dict(pairs)
        return formulation(**options).for_columns(d)
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError):
        raise InputError("its formulation is malformed") from None


# Below, `stated` and `data` are parts of the key that have passed their schema.


def _constraint(stated: Any) -> Constraint:
    if not math.prod(stated.shape) == len(stated.w) == len(stated.b) == len(stated.h):
        raise InputError("a side constraint must have a w, a b and an h for each of its entries")
    rows = []
    for pairs, b, h in zip(stated.w, stated.b.tolist(), stated.h.tolist(), strict=True):
        columns = [column for column, _ in pairs]
        if columns != sorted(set(columns)):
            raise InputError("a side constraint must list its columns in order, and each once")
        rows.append(Row(tuple(pairs), b, h))
    return Constraint(tuple(stated.shape), stated.relation == "==", tuple(rows))


def _witness(stated: Any, form: Formulation) -> Witness:
    weights = list(fractions(stated.weights.rationals()))
    if len(weights) != len(stated.rows):
        raise InputError("a witness must have one weight for each of its rows")
    return Witness(
        rows=stated.rows,
        weights=weights,
        signs=stated.signs,
        classes=tuple(stated.classes),
        formulation=form,
        multipliers=getattr(stated, "multipliers", []),
    )


def _reduction(
    stated: Any, form: Formulation, data: Any
) -> tuple[Reduction, tuple[CertifiedPoint, ...]]:
    classes = stated.classes.tolist()
    are_distinct = len(set(classes)) == len(classes)
    # One name too many shows a mismatch, without listing all pairs of a huge list of classes.
    names = list(itertools.islice(form.part_names(classes), len(stated.parts) + 1))
    if len(classes) < 2 or not are_distinct or len(names) != len(stated.parts):
        raise InputError("'parts' must have one entry for each class, or pair, of 'classes'")
    optima, points = zip(*(_optimum(part, form, data) for part in stated.parts), strict=True)
    return Reduction(form, stated.classes, dict(zip(names, optima, strict=True))), points


def _optimum(stated: Any, form: Formulation, data: Any) -> tuple[Optimum, CertifiedPoint]:
    """Return the optimum that a key, or one of its parts, claims, and the point that proves it."""
    claims = dict(stated)
    certificate = dict(claims.pop("certificate"))
    weights = certificate.pop(form.weights_name)
    point = CertifiedPoint(weights, **certificate)
    classifier = _classifier(point, claims.pop("vectors"), form, data)

    for name in ("w_radius", "margin"):  # JSON has null for infinity
        if claims[name] is None:
            claims[name] = math.inf
    claims["support"] = np.array(stated.support) if stated.support else np.arange(0)

    # Two radii bound a distance to the optimal w. `w_radius` is measured from the floats of w or β,
    # and `point_radius` from the certificate's w, which may have more digits.
    point_radius = claims["w_radius"]
    if stated.exact is not None:
        claims["exact"] = Exact(**dict(stated.exact))
        # An exact key states the radius of its fractions, so the floats' rounding must be added.
        claims["w_radius"] += _rounding_radius(classifier)
    elif form.penalty != "l1" and form.a > 0:  # a‖w − w*‖² is at most upper − lower
        squared_radius = abs(stated.upper - stated.lower) / float(form.a)
        # Doubling the radius more than covers the rounding of these floats.
        point_radius = min(point_radius, 2 * math.sqrt(squared_radius))
    evidence = Evidence(classifier, w_radius=point_radius)
    return Optimum(form, **claims, search=Provenance("key"), evidence=evidence), point


def _classifier(
    point: CertifiedPoint, vectors: Numbers | None, form: Formulation, data: Any
) -> Classifier:
    """Return what predicts with the certificate. `vectors` (rows with a β, d) serve a kernel."""
    d = data.shape[1]
    weights = form.weight_columns(point.weights)
    support = nonzero_rows(weights)
    if vectors is not None and vectors.shape[0] != len(support):
        raise InputError(f"'vectors' must have the shape {len(support), d}")
    offset = point.b
    if form.task == "nothing" and point.rho is not None:  # one-class scores w·x − ρ
        offset = point.rho.reshape(1).signed(-1)
    return Classifier(
        kernel=form.kernel,
        weights=weights[support],
        bias=offset.reshape(-1),
        support=support,
        vectors=vectors,
        width=d,
        columns=None if data.columns is None else tuple(map(str, data.columns)),
        transformation=data.transformation,
    )


def _rounding_radius(classifier: Classifier) -> float:
    """Bound the distance from the floats of w or β to the key's fractions."""
    kernel = classifier.kernel
    if isinstance(kernel, Linear):
        return rounding_radius(classifier.weights, 1.0)
    if isinstance(kernel, Formula) and classifier.vectors is not None:
        with np.errstate(over="ignore"):
            squared_lengths = kernel.squared_lengths(classifier.vectors.floats)
            return rounding_radius(classifier.weights, squared_lengths)
    # A Gram matrix's K(x, x) is in the data, and not in the key.
    return rounding_radius(classifier.weights, math.inf)
