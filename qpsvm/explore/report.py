"""`Explanation`, and its report as text, as a page and as JSON."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from qpsvm import __version__
from qpsvm.errors import InputError
from qpsvm.explore import settings
from qpsvm.explore.findings import Facts
from qpsvm.explore.pictures import pictures_of
from qpsvm.explore.tables import FrameTable, with_index_as_column
from qpsvm.explore.worked_figure import worked_figure
from qpsvm.explore.worked_solution import WorkedSolution
from qpsvm.explore.worked_witness import worked_witness
from qpsvm.formulations.formulation import Formulation
from qpsvm.proof.structure.structure import Structure
from qpsvm.rendering.document import Section, Sheet
from qpsvm.rendering.latex import latex_document, sheet_latex
from qpsvm.rendering.pages import render
from qpsvm.rendering.plain_text import as_text
from qpsvm.rendering.text import table
from qpsvm.results.optimum import Optimum
from qpsvm.results.record import answer_record, fraction_text
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness

_OMITTED_FACTS = ("alpha", "Steps", "Constraint ")
"""An answer's own lines that start with these words are left out of an explanation's report."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The structure of an optimum. What could not be proved is "undecided", NaN or None.

    Attributes
    ----------
    formulation, optimum
        What was asked, and the optimum that the margins and roles belong to.
    rows
        A data frame with one line for each row of the data. The notes list its columns.
    constraints
        A data frame with one line for each entry of a constraint of `subject_to`: whether it
        `binds`, its `room`, its `multiplier` and the `multiplier_range` over all optima, an end of
        which may be infinite. `says` has the entry in words, with six digits. The index is the
        constraint's place in your list. With exact=True there are also `exact_room`,
        `exact_multiplier` and `exact_multiplier_range`.
    shares
        For a form with ν, the shares of the rows that have slack and that have α > 0 in this
        optimum, by weight. ν lies between them, though for "nu-svr" the second bound needs ε > 0.
        The first is NaN if a row's slack is undecided.
    kkt
        A data frame of the KKT conditions and their residuals.
    pairs
        For many classes, a data frame that says which rival binds the rows of which class: how many
        rows it holds `on` the margin or `inside` it, their `alpha`, and whether it `binds`.
    b_interval
        The least and the greatest optimal b.
    dual_is_unique
        Whether there is only one optimal α.
    vc_bound
        min(⌈R²/ρ²⌉, d) + 1 with ρ = 1/‖w‖, for a binary separator without slack.
    parts
        For "ovr" and "ovo", each part's explanation. `rows` then joins theirs, with a column
        `part`, and `kkt` has the worst residuals.
    witness
        The proof that a hard margin or `subject_to` cannot be met. Then `optimum` is None, and
        `rows` and `constraints` have each one's weight in a column `witness`.

    Notes
    -----
    The columns of `rows` are these.

    - `margin` and `slack` are y·f(x) and ξ.
    - `alpha` is α in this optimum, and `alpha_range` its least and greatest value in any.
    - `role` is "outside", "on" or "inside" the margin, "misclassified" (a margin of at most 0, as
      in the 0-1 loss), or "unused" (weight 0).
    - `support` says whether α > 0 "always", "sometimes" or "never", over all optima.
    - With exact=True, `exact_margin`, `exact_slack`, `exact_alpha` and `exact_alpha_range` hold
      fractions.

    An interval of b, ρ or ε. Margins, slacks and roles are those of its middle, and `margin_range`
    has the margin at its two ends. No row is on the margin at the middle, and a row keeps its side
    for every b strictly within the interval. At each end some row touches the margin. A row changes
    between "inside" and "misclassified" if its `margin_range` spans 0. The ranges of α do not
    depend on b.

    Other optima. There is no such middle under an l1 penalty, where an interval lacks an end, and
    where intercepts cannot be chosen one at a time, as with a free bias for each class or a ν form
    with a constraint on b. Margins, roles and `binds` are then those of `optimum` alone, which need
    not be the one that a separate `solve` gives, and the report has a line "Other optima".
    `alpha_range`, `support` and `multiplier_range` still cover all optima.

    Many classes. In a joint problem the margin is the least over the rival classes, and α and the
    slack are sums over them. `alpha_range` is the range of that sum, and `rivals` has the classes
    whose constraint is active.

    Regression. The columns `target`, `residual` (y − f(x)) and `residual_range` replace `label`,
    `margin` and `margin_range`. A row is "inside", "on" or "outside" the tube. It has α for the
    upper edge and α* for the lower, and the KKT table writes one symbol for either. `alpha` and
    `alpha_range` are of the size of their difference. If ε is 0, whether given or chosen, a row on
    the tube can have both above 0. The dual is then not unique, `support` counts either of the two,
    and a column `multiplier_max` has the greatest that either is in any optimum.

    The ν forms. For one class the margin is w·x − ρ, and a row is "inside" the region, "on" its
    boundary, or an "outlier". In "nu-svc" the margin is held against ρ, and at an optimum of 0,
    where w = 0 and ρ = 0, every row is "on" it.

    Side constraints. The least of a `multiplier_range` is what you gain by loosening the
    constraint, and the greatest is what you pay for tightening it. An equality's multiplier is
    positive if raising its right side lowers the objective.

    The VC bound. It is given only for margins of 1, with no l1 penalty or side constraints. R² is
    the largest K(x, x), and d is the dimension of the feature space: the number of monomials for a
    polynomial kernel, and infinite for RBF or your own kernel. Where the roles were not proved in
    fractions, R²/ρ² is rounded up.
    """

    formulation: Formulation
    rows: Any
    optimum: Optimum | Reduction | None = None
    witness: Witness | None = None
    kkt: Any = None
    pairs: Any = None
    b_interval: tuple[Any, Any] | None = None
    dual_is_unique: bool | None = None
    vc_bound: int | None = None
    parts: dict[Hashable, Explanation] = field(default_factory=dict)
    constraints: Any = None
    shares: tuple[float, float] | None = None
    _structure: Structure | None = None
    _findings: Facts = field(default_factory=list)

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        of_answer = [
            (name, line)
            for name, line in _answer(self).facts()
            if not name.startswith(_OMITTED_FACTS)
        ]
        return of_answer + self._findings

    def working(self) -> str:
        """Return the worked solution in fractions, from the primal to the KKT check."""
        return as_text(self.sections())

    def latex(self) -> str:
        """Return the worked solution as a LaTeX document, with a figure if it has one."""
        return latex_document([sheet_latex(Sheet(self.sections()))])

    def html(self) -> str:
        """Return one self-contained page, with plots if matplotlib is installed."""
        return page(self, self.facts())

    def sections(self) -> list[Section]:
        """Return the worked solution, before it is typeset."""
        if self.witness is not None:
            steps = worked_witness(self.witness, self.witness.explanation)
            return [*worked_figure(self.witness), *steps]
        if self.parts:
            return [section for part in self.parts.values() for section in part.sections()]
        assert isinstance(self.optimum, Optimum)
        assert self._structure is not None
        if self.optimum.exact is None:
            raise InputError("The working is in fractions. Ask for them with exact=True.")
        solution = WorkedSolution(self._structure, self.optimum)
        return [solution.legend(), *worked_figure(self.optimum), *solution.sections()]

    def __repr__(self) -> str:
        return text(self, self.facts(), settings.MAX_ROWS_IN_REPR)

    def _repr_html_(self) -> str:
        tables = _tables(self, settings.MAX_ROWS_IN_REPR)
        return render("explanation_tables.html", facts=self.facts(), tables=tables, pictures=[])


def text(explanation: Explanation, facts: Facts, max_rows: int | None = None) -> str:
    """Return the report for a terminal: `facts`, and then up to `max_rows` rows of each table."""
    return "\n\n".join([table(facts), *map(str, _tables(explanation, max_rows))])


def working(explanation: Explanation) -> str:
    """Return the worked solution, or the reason why it is too long. Without fractions it is ""."""
    has_fractions = explanation.witness is not None or "exact_slack" in explanation.rows
    if not has_fractions:
        return ""
    try:
        return explanation.working()
    except InputError as error:
        return str(error)


def page(explanation: Explanation, facts: Facts) -> str:
    """Return the report as an HTML page: `facts`, the plots, the tables and the working."""
    pictures = []
    why_no_pictures = ""
    try:
        pictures = pictures_of(_answer(explanation))
    except ModuleNotFoundError as error:
        why_no_pictures = str(error)
    return render(
        "explanation.html",
        title=str(explanation.formulation),
        facts=facts,
        tables=_tables(explanation, settings.MAX_ROWS_ON_PAGE),
        pictures=pictures,
        missing=why_no_pictures,
        working=working(explanation),
        version=__version__,
    )


def record(explanation: Explanation) -> dict[str, Any]:
    """Return what `qpsvm explain --json` prints: the answer's record, and the explanation."""
    fields = {**answer_record(_answer(explanation)), **_json_fields(explanation)}
    for part_fields, part in zip(fields.get("parts", ()), explanation.parts.values(), strict=True):
        part_fields.update(_json_fields(part))
    return fields


def _answer(explanation: Explanation) -> Optimum | Reduction | Witness:
    answer = explanation.optimum or explanation.witness
    assert answer is not None
    return answer


def _tables(explanation: Explanation, max_rows: int | None) -> list[FrameTable]:
    """Return the report's tables. Those of a witness have only the lines that it uses."""
    rows = explanation.rows
    constraints = explanation.constraints
    if explanation.witness is not None:
        frames = {"Rows of the witness": rows[rows.witness > 0]}
        if constraints is not None:
            frames["Side constraints of the witness"] = constraints[constraints.witness != 0]
    else:
        frames = {
            "KKT conditions": explanation.kkt,
            "Pairs of classes": explanation.pairs,
            "Side constraints": constraints,
            "Rows": rows,
        }
    return [
        FrameTable.of(title, frame, max_rows)
        for title, frame in frames.items()
        if frame is not None and len(frame) > 0
    ]


def _json_fields(explanation: Explanation) -> dict[str, Any]:
    """Return the fields that an explanation adds to its answer's record."""
    fields: dict[str, Any] = {}
    if explanation.witness is None:
        fields["dual_is_unique"] = explanation.dual_is_unique
        fields["vc_bound"] = explanation.vc_bound
        fields["kkt"] = _json_lines(explanation.kkt)
        fields["pairs"] = None if explanation.pairs is None else _json_lines(explanation.pairs)
        if explanation.shares:
            fields["shares"] = explanation.shares
    fields["rows"] = _json_lines(explanation.rows)
    if explanation.constraints is not None:
        fields["constraints"] = _json_lines(explanation.constraints)
    return fields


def _json_lines(frame: Any) -> list[dict[str, Any]]:
    """Return a data frame as one JSON object for each of its lines."""
    lines = with_index_as_column(frame).to_dict("records")
    return [{name: _json_value(value) for name, value in line.items()} for line in lines]


def _json_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_json_value(entry) for entry in value]
    return fraction_text(value) if isinstance(value, Fraction) else value
