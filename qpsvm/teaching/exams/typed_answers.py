"""Every way to read what a student typed. Marking then asks whether any reading is right.

    answer  = {name "="} (vector {"=" vector} | entries)        θ = (2, -1)/5 = (0.4, -0.2)
    vector  = entries | [number] "(" entries ")" [["/"] number]
    entries = entry {separator entry}
    entry   = [name "="] number {"=" number}                    w1 = 2/3 = 0.67

`spelling` has already turned ≈ into =, and `expressions` reads each number. Nothing here sees the
right answer.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from qpsvm.teaching.exams.exam_file import ASKS
from qpsvm.teaching.exams.expressions import DECIMAL, value_of
from qpsvm.teaching.exams.spelling import UnreadableError, plain
from qpsvm.teaching.exams.variants import Vector

TOLERANCE = Fraction(1, 200)
"""A number is right if it lies this near the true value, however it is written."""
_AGREEMENT = Fraction(1, 10)
"""The sides of an equals sign may differ by this much, since one may be rounded to one place."""
_MAX_LOOSE_COMMAS = 14
"""With more commas between digits than this, each is not tried in both of its meanings."""

_NONE = re.compile(
    r"(?:(?:the )?(?:data|problem|it) is |there is )?(?:none|infeasible|not feasible|no solution"
    r"|no optimum|does not exist|(?:in|non-?|not )(?:linearly )?separable)[.!]?"
)
_SYMBOL = r"[^\W\d]\w*(?:\^?\*|\^t)?"
"""One name, such as θ, w1, w* or w^t."""
_WORDS = rf"(?:[^\W\d]+ )*{_SYMBOL}"
_NAME = re.compile(
    rf"({_WORDS}|[(\[]{_SYMBOL}(?:(?:[,;] ?| )(?:{_SYMBOL}|\.\.\.))+[)\]]|[12]/\|+{_SYMBOL}\|+|)="
)
"""A name and its equals sign, before an answer. The name is like θ, the margin, (w1, w2) or 2/‖w‖,
or is empty, as in a spreadsheet's formula."""
_ASK_NAMED = {ask: ask for ask in ASKS} | {"α": "alpha", "ξ": "slack", "xi": "slack"}
_ENTRY_NAME = re.compile(r"[^\W\d]+(\d+)\*?=")

_SEPARATORS = ";", r"(?<!\d),|,(?!\d)", ",", r"\s+"
"""Patterns for what separates the entries. With all but the third, a comma between two digits is a
decimal mark, provided that the text has no decimal point."""
_LOOSE_COMMA = r"(?<=\d),(?=\d)"
"""A comma between two digits, which may be a decimal mark or a separator."""
_BRACKETS = "()", "[]", "{}", "<>"


def says_none(text: str) -> bool:
    """Whether the text says that the problem has no solution."""
    return bool(_NONE.fullmatch(re.sub(r"^\w+ ?= ?", "", " ".join(text.casefold().split()))))


def readings(text: str, ask: str, size: int) -> list[Vector]:
    """Return the readings of a text as `size` numbers, the likeliest first.

    `ask` is the quantity that the question asks for, one of `ASKS`. A text that names another of
    them, or has no such reading, raises `UnreadableError`.

    Sometimes only a guess at which commas are decimal marks gives `size` numbers, as when "0,5,1"
    should be two. The readings of other lengths, here (0, 5, 1), are then returned after the
    guesses, so that a cell with no right guess counts as ambiguous, and not as wrong.

    The text below is −½ times the vector (1, 1), or else the two entries −½ and 1.1.

    >>> [[float(x) for x in reading] for reading in readings("-1/2 (1,1)", "w", 2)]
    [[-0.5, -0.5], [-0.5, 1.1]]
    """
    body = _without_name(plain(text), ask, size)
    candidates = []
    for spelling in _groupings(body):
        candidates += _read_answer(spelling, size)
    fitting = [reading for reading in candidates if len(reading) == size]
    if fitting:
        return list(dict.fromkeys(fitting))
    guessed = [reading for reading in _with_some_decimal_commas(body) if len(reading) == size]
    if guessed:
        return [*guessed, *candidates]

    if candidates and size == 1:
        raise UnreadableError("holds several numbers")
    if candidates:
        lengths = sorted({len(reading) for reading in candidates})
        counts = " or ".join(map(str, lengths))
        raise UnreadableError(f"holds {counts} in place of {size} numbers")
    reason = "cannot be read as numbers" if size > 1 else "cannot be read as a number"
    raise UnreadableError(f"{reason}, or sets unequal ones equal" if "=" in body else reason)


def intervals(text: str) -> list[Vector]:
    """Return the readings of "[-1, 1/2]" or "-1 <= b <= 1/2" as two ends. Other text has none."""
    body = _without_name(plain(text), "b", 1)
    between = re.fullmatch(rf"(.+?)<=? ?{_SYMBOL} ?<=?(.+)", body)
    bracketed = re.fullmatch(rf"(?:{_SYMBOL} ?(?:∈|in) ?)?\[(.*)\]", body)
    if between:
        ends = f"{between[1]}; {between[2]}"
    elif bracketed:
        ends = bracketed[1]
    else:
        return []
    pairs: list[Vector] = []
    for spelling in _groupings(ends):
        pairs += [reading for reading in _read_entries(spelling) if len(reading) == 2]
    return pairs


def row_numbers(text: str) -> frozenset[Fraction]:
    """Read "1, 3, 4", "{1; 3; 4}" or "rows 1, 3 and 4"."""
    inner = _unwrapped(_without_name(plain(text), "support", 1))
    words = re.sub(r"\b(?:rows?|and)\b|\bx_?(?=\d)|[,;]", " ", inner).split()
    if not (words and all(re.fullmatch("[0-9]+", word) for word in words)):
        raise UnreadableError("cannot be read as the numbers of rows")
    rows = frozenset(Fraction(int(word)) for word in words)
    if len(rows) < len(words):
        raise UnreadableError("names a row twice")
    return rows


def classes(text: str) -> list[Vector]:
    """Return the readings of a predicted class, such as "-1" or "positive class".

    A dash alone raises `UnreadableError`, since it may stand for no answer.
    """
    body = _without_name(plain(text), "prediction", 1).removeprefix("class ").removesuffix(" class")
    return readings({"positive": "1", "negative": "-1"}.get(body, body), "prediction", 1)


def fits(
    numbers: Vector, first: Vector, last: Vector, radii: Sequence[Fraction] | None = None
) -> bool:
    """Whether one and the same point of a segment lies near every one of the numbers.

    The segment runs from `first` to `last`. It holds the right answers, of which there are many if
    b or α is not unique. `radii` says how near each number must be, and is `TOLERANCE` by default.
    """
    if len(numbers) != len(first):
        return False
    # The points are (1 − t) first + t last. Each number narrows the range of t.
    low = Fraction(0)
    high = Fraction(1)
    radii = radii or [TOLERANCE] * len(numbers)
    for number, radius, start, end in zip(numbers, radii, first, last, strict=True):
        if start != end:
            limits = [(number + side * radius - start) / (end - start) for side in (-1, 1)]
            low = max(low, min(limits))
            high = min(high, max(limits))
        elif abs(number - start) > radius:
            return False
    return low <= high


def agree(one: Vector, other: Vector, within: Fraction = _AGREEMENT) -> bool:
    """Whether two vectors have one length, and no two entries differ by more than `within`."""
    return fits(one, other, other, [within] * len(one))


def _without_name(text: str, ask: str, size: int) -> str:
    """Take off the names in front, in any course's notation."""
    while named := _NAME.match(text):
        if size > 1 and _ENTRY_NAME.fullmatch(named[0]):
            break  # it names the first entry alone
        other = _ASK_NAMED.get(named[1], ask)
        if other != ask:
            raise UnreadableError(f"gives {other}, in the column for {ask}")
        text = text[named.end() :]
    return text


def _groupings(text: str) -> list[str]:
    """Return each way to bracket the roots in a text, where typing on one line leaves it open."""

    def wide_root(match: re.Match[str]) -> str:
        # Nobody means √(2/2) by √2/2, but √5/2 may be √(5/2).
        is_reduced = math.gcd(int(match[1]), int(match[2])) == 1
        return f"√({match[1]}/{match[2]})" if is_reduced else match[0]

    # 1/2√2 is 1/(2√2) or (1/2)√2.
    divisor = rf"/({DECIMAL}) ?(√ ?(?:{DECIMAL}|\([^()]*\)))"
    spellings = [re.sub(divisor, r"/(\1\2)", text), re.sub(divisor, r"/\1*\2", text), text]
    # A root that is itself a divisor, as in 1/√2/3, has too many readings to guess at.
    root_of_fraction = r"(?<!/)(?<!/ )√ ?(\d+)/(\d+)(?![.\d])"
    spellings += [re.sub(root_of_fraction, wide_root, spelling) for spelling in spellings]
    return list(dict.fromkeys(spellings))


def _read_answer(text: str, size: int) -> list[Vector]:
    """Read vectors that are set equal, each as a reading of its own, or else bare entries."""
    sides = [_read_vector(side, size) for side in _outside_brackets(text, "=")]
    if len(sides) == 1:
        return sides[0]
    # Sides that contradict each other are no reading, or 1=2=3 would earn the points for any
    # of its guesses.
    agreed = []
    for reading in itertools.chain(*sides):
        if all(_agrees_with_any(reading, side) for side in sides):
            agreed.append(reading)
    return [*agreed, *_read_entries(text)]


def _agrees_with_any(reading: Vector, others: list[Vector]) -> bool:
    return any(agree(reading, other) for other in others)


def _read_vector(text: str, size: int) -> list[Vector]:
    """Read entries, which may stand in brackets with a factor before or a divisor after them."""
    vectors: list[Vector] = []
    for before, inside, after in _bracketed_parts(text):
        factor = _vector_factor(before, after)
        # Around a single number, a factor is part of the expression, which is read further down.
        has_factor = bool(before or after)
        if factor is not None and (size > 1 or not has_factor):
            vectors += [tuple(factor * x for x in entries) for entries in _read_entries(inside)]
    return [*vectors, *_read_entries(text)]


def _vector_factor(before: str, after: str) -> Fraction | None:
    """Return what the text on both sides of a vector multiplies it by."""
    before = re.sub(_LOOSE_COMMA, ".", before)
    after = re.sub(_LOOSE_COMMA, ".", after)
    if after.startswith(("+", "-")):
        return None  # a sum is no factor

    # A 1 in the vector's place makes a number of a bare sign, or of a divisor such as "/5".
    left = value_of(f"{before}1" if before in ("", "+", "-") else before.removesuffix("*"))
    right = value_of(f"1{after}" if after == "" or after.startswith(("*", "/")) else after)
    return None if left is None or right is None else left * right


def _read_entries(text: str) -> Iterator[Vector]:
    """Yield the entries as each separator splits them, if every entry is then a number."""
    for separator in _SEPARATORS:
        entries = _in_order(re.split(separator, text.strip().rstrip(";,")))
        if "." not in text:
            entries = [re.sub(_LOOSE_COMMA, ".", entry) for entry in entries]
        chains = [_read_equal_numbers(entry) for entry in entries]
        if chains and all(chains):
            # In 2/3=0.67, the exact values are one reading and the rounded ones another.
            yield tuple(chain[0] for chain in chains)
            yield tuple(chain[-1] for chain in chains)


def _with_some_decimal_commas(text: str) -> list[Vector]:
    """Read "0,5,1" as (0.5, 1) and as (0, 5.1), and so on."""
    inner = _unwrapped(text)
    first, *others = re.split(_LOOSE_COMMA, inner)
    if not re.fullmatch(r"[-+\d, ]+", inner) or len(others) > _MAX_LOOSE_COMMAS:
        return []
    vectors = []
    for marks in itertools.product(".,", repeat=len(others)):
        spelling = first + "".join(mark + piece for mark, piece in zip(marks, others, strict=True))
        if re.search(r"\.\d+\.", spelling):
            continue  # a number with two decimal marks
        values = [value_of(entry) for entry in spelling.split(",")]
        if None not in values:
            vectors.append(tuple(value for value in values if value is not None))
    return vectors


def _in_order(entries: list[str]) -> list[str]:
    """Take names such as w1 off the entries, and sort the entries by the numbers in those names.

    An entry without a name keeps its place. If a number is then missing, no entries are returned.
    """
    by_place = {}
    for place, entry in enumerate(map(str.strip, entries), 1):
        named = _ENTRY_NAME.match(entry)
        if named:
            by_place[int(named[1])] = entry[named.end() :]
        else:
            by_place[place] = entry
    if sorted(by_place) != list(range(1, len(entries) + 1)):
        return []
    return [by_place[place] for place in sorted(by_place)]


def _read_equal_numbers(text: str) -> list[Fraction]:
    """Read numbers that are set equal, such as 2/3=0.67. Any other text gives none."""
    values = []
    for side in text.split("="):
        value = value_of(_with_mixed_number_added(side.strip()))
        if value is None:
            return []
        values.append(value)
    return values if max(values) - min(values) <= _AGREEMENT else []


def _with_mixed_number_added(text: str) -> str:
    """Write -1 1/2 as -(1+1/2)."""
    mixed = re.fullmatch(r"(-?)([1-9]\d*) (\(?(\d+)/(\d+)\)?)", text)
    if mixed and int(mixed[4]) < int(mixed[5]):
        return f"{mixed[1]}({mixed[2]}+{mixed[3]})"
    return text


def _depths(text: str) -> list[int]:
    """Return how many brackets are open after each character."""
    depths = []
    depth = 0
    for character in text:
        if character in "([{<":
            depth += 1
        elif character in ")]}>":
            depth -= 1
        depths.append(depth)
    return depths


def _outside_brackets(text: str, separator: str) -> list[str]:
    """Split the text at each separator that no brackets enclose."""
    cuts = [i for i, depth in enumerate(_depths(text)) if depth == 0 and text[i] == separator]
    return [text[start + 1 : end] for start, end in itertools.pairwise([-1, *cuts, len(text)])]


def _bracketed_parts(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield what stands before, inside and after each outermost pair of brackets."""
    start = 0
    for end, depth in enumerate(_depths(text)):
        if depth == 0:
            if text[start] + text[end] in _BRACKETS:
                yield text[:start].strip(), text[start + 1 : end], text[end + 1 :].strip()
            start = end + 1


def _unwrapped(text: str) -> str:
    """Take off a pair of brackets that are the text's first and last characters."""
    outermost = text[:1] + text[-1:]
    return text[1:-1].strip() if outermost in _BRACKETS else text
