"""What typed text means, as the marks of `qpsvm mark` show it."""

import random
from fractions import Fraction

import pytest

from tests.draws import seeds
from tests.exams.by_hand import TEXTBOOK, case

HALF = case(((0, 0), (4, 0), (0, -2)), [("5/8 1/8 1/2", -1)] * 2, y=(-1, 1, 1))
"""Its w is (1/2, −1), and the class of the new point is +1."""
NEGATIVE = case(((0, 0), (4, 0), (0, -2)), [("5/8 1/8 1/2", 1)] * 2, y=(1, -1, -1))
"""The class of the new point is −1."""
ROWS_1_AND_3 = case(((0, 0), (-5, 0), (2, 0), (5, 0)), [("1/2 0 1/2 0", -1)] * 2)


def with_bias(value):
    """Return a problem whose b is `value`, to nine places: w is 10⁻⁹, and the boundary is −b/w."""
    half_width = 10**9
    boundary = round(-value * half_width)
    alpha = Fraction(1, 2 * half_width**2)
    end = f"{alpha} {alpha} 0", Fraction(-boundary, half_width)
    X = [(boundary + side * half_width, 0) for side in (-1, 1, 2)]
    return case(X, [end] * 2, y=(-1, 1, 1))


@pytest.fixture
def marked(teacher):
    """Return the result of a student who types `text` into the one cell of an exam."""

    def run(problem, ask, text):
        settings, variant = problem
        (result,) = teacher.results(settings | {"asks": {ask: 1}}, [(variant, {ask: text})])
        return result

    return run


def assert_left_to_the_teacher(result, reason=""):
    assert result["score"] == 0
    assert list(result["diagnosis"]) == ["unreadable"]
    ((*_, told),) = result["doubts"]
    assert reason in told


@pytest.mark.parametrize(
    "text",
    [
        "(1/2, -1)", "[0.5; −1]", "0,5; -1", "0,5, -1", "0,5,-1", "0,5 -1", ".5,-1", "{1/2 -1}",
        "(½ -1)", "w = (1/2, -1)ᵀ", "w1 = 1/2, w2 = -1", "w₁=0.5; w₂=–1", "[0.5 -1]'", "5e-1\n-1",
        r"$\left(\frac{1}{2}, -1\right)^T$", "（１／２，－１）", "<1/2, - 1>",
        "((1/2), (-1))", "1/2,\xa0-1", "w = (0.5, -1).", "[1/2 -1]^T.", "1/2, -1,",
        "1/2(1, -2)", "-½ · (-1,2)", "(1,-2)/2", "0,5 [1; -2]", "[1 -2]' * 0.5", "-(-1, 2) / 2",
        "1/2 x (1, -2)", "θ = (1/2, -1)", "theta* := (.5, -1)", "w2 = -1, w1 = 1/2", "θ1=.5 θ2=-1",
        "(w1, w2) = (1/2, -1)", "w = (1, -2)/2 = (0.5, -1)", "(1/2 = 0.5, -1)", "1 / 2 -1",
        r"\theta = \frac{1}{2}\begin{pmatrix}1\\-2\end{pmatrix}", "ŵ: <0.5, -1>", "wᵀ = [.5 -1]",
    ],
)  # fmt: skip
def test_spellings_of_one_vector(marked, text):
    assert marked(HALF, "w", text)["score"] == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0,5", 0.5), ("-1,25", -1.25), ("sqrt(2)/2", 0.5**0.5), ("√2", 2**0.5), ("1/√2", 0.5**0.5),
        ("2√5/5", 2 / 5**0.5), ("1/(2*sqrt 2)", 8**-0.5), (r"\frac{\sqrt{2}}{2}", 0.5**0.5),
        ("1/sqrt(1^2 + (1/2)²)", 0.8**0.5), ("1½", 1.5), ("-½", -0.5), ("=1/2", 0.5), ("'-3", -3),
        ("b = -7/2", -3.5), ("≈ 0.33", 0.33), ("1/-2", -0.5), ("+1", 1), ("-2^2", -4), ("2²", 4),
        ("1 1/2", 1.5), ("-1 ½", -1.5), ("θ₀ = 3", 3), ("w_0=-2", -2), ("10/√5 ≈ 4.47", 20**0.5),
        ("0.333...", 0.333), ("the bias is 2", 2), ("b is about 2", 2), ("2*5^(1/2)", 20**0.5),
        ("2√5 (≈ 4.47)", 20**0.5), ("2/||w|| = 2/3 ~ 0,67", 2 / 3), ("1/2*√5/2", 5**0.5 / 4),
        ("1/2√2/3", 2**0.5 / 6), ("1/2*3/4", 0.375),
    ],
)  # fmt: skip
def test_spellings_of_a_number(marked, text, value):
    # A number is right within 0.005 of b. So to be right for both of these, it must be `value`.
    for b in (value - 0.00499999, value + 0.00499999):
        assert marked(with_bias(b), "b", text)["score"] == 1


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("1, 2, 3", 2), ("w1 = 1, w1 = 2", 2), ("1/(1, 2)", 2), ("(1, 2) - 1", 2), ("1 = 2", 1),
        ("(1, 2) = (2, 1)", 2), ("1-2", 1), ("1 or 2", 1), ("±1", 1), ("2³", 1), ("-b = 1", 1),
        ("1,000.5", 1), ("1/0", 1), ("√-1", 1), ("√(-1)", 1), ("nan", 1), ("inf", 1), ("-", 1),
        ("w = 1", 1), ("9**9**9", 1), ("1e999999999", 1), ("__import__('os').getpid()", 1),
        ("(" * 40 + "9" + ")^2" * 40, 1), ("1" * 5000, 1), ("#NAME?", 1), ("1/√2/3", 1),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_text_with_no_reading_is_not_read(marked, text, size):
    result = marked(HALF, "w" if size == 2 else "b", text)
    assert_left_to_the_teacher(result)
    assert "more than one way" not in str(result["doubts"])


@pytest.mark.parametrize(
    "text",
    ["2-Jan", "01. Feb", "Feb-13", "1/2/2026", "2026-01-02 00:00:00", "1.2.26", "01/02", "46024"],
)
def test_dates(marked, text):
    assert_left_to_the_teacher(marked(HALF, "b", text), "date")


@pytest.mark.parametrize(
    ("text", "sign"),
    [("Class +1", 1), ("class −1", -1), ("class: -1", -1), ("positive", 1), ("Negative class", -1)],
)
def test_spellings_of_a_class(marked, text, sign):
    assert marked(HALF, "prediction", text)["score"] == (sign == 1)
    assert marked(NEGATIVE, "prediction", text)["score"] == (sign == -1)


@pytest.mark.parametrize("text", ["1,3", "{3; 1}", "rows 1 and 3", "x₁, x₃", "(1 3)"])
def test_rows(marked, text):
    assert marked(ROWS_1_AND_3, "support", text)["score"] == 1


@pytest.mark.parametrize("text", ["1.3", "1-3", "1, 0, 1, 0", "(0,1), (2,3)", "all"])
def test_what_is_no_list_of_rows(marked, text):
    assert_left_to_the_teacher(marked(ROWS_1_AND_3, "support", text))


@pytest.mark.parametrize("seed", seeds(1))
def test_any_text_is_marked_or_left_to_the_teacher(teacher, seed):
    chance = random.Random(seed)
    characters = "0123456789.,;/*+-√^()[] e½²=b\n٣"
    texts = ["".join(chance.choices(characters, k=chance.randint(0, 14))) for _ in range(200)]
    settings, variant = TEXTBOOK
    scripts = [(variant, {"w": text, "b": text}) for text in texts]
    results = teacher.results(settings | {"asks": {"w": 1, "b": 1}}, scripts)
    for text, result in zip(texts, results, strict=True):
        assert result["score"] <= 1, text  # no text is both one number and two
        assert bool(result["doubts"]) == ("unreadable" in result["diagnosis"]), text
