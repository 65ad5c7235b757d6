"""Variants whose optima were worked by hand. The first is that of Learning From Data, chapter 8."""

import json

ASKS = "w", "b", "alpha", "support", "margin", "objective", "prediction"
ROWS = (0, 0), (2, 2), (2, 0), (3, 0)


def case(X, ends, asks=ASKS, y=(-1, -1, 1, 1), witness=(), **keys):
    """Return an exam's settings and its one variant, as exam.json has them. An end is (α, b)."""
    settings = {"formulation": "hard", "rows": len(X), "asks": dict.fromkeys(asks, 1), "seed": 0}
    variant = {
        "student": "a",
        "file": "a",
        "X": X,
        "y": y,
        "new_point": (6, 1),
        "alpha": [alpha.split() for alpha, _ in ends],
        "b": [str(b) for _, b in ends],
        "witness": [str(weight) for weight in witness],
    }
    return settings | keys, variant


def stored(problem, folder):
    """Make `folder` the folder of an exam with these settings and variants."""
    settings, *variants = problem
    record = {"format": "qpsvm exam", "version": 1, "settings": settings, "variants": variants}
    folder.mkdir(exist_ok=True)
    (folder / "exam.json").write_text(json.dumps(record))
    return folder


TEXTBOOK = case(ROWS, [("1/2 1/2 1 0", -1)] * 2)
LI = case(ROWS, [("1 1 2 0", -1)] * 2, formulation="li-hard")
QUARTERS = "1/4 1/4 1/4 1/4"
INTERVAL = case(
    ROWS, [(QUARTERS, -1), (QUARTERS, "-1/8")], (*ASKS, "slack"), formulation="li-soft", lam=1
)
SQUARE = case(((0, 0), (0, 1), (2, 0), (2, 1)), [("1/2 0 1/2 0", -1), ("0 1/2 0 1/2", -1)])
THIRDS = case(((0, 0), (3, 0), (3, 1), (5, 5)), [("2/9 2/9 0 0", -1)] * 2, y=(-1, 1, 1, 1))
XOR = case(((-1, -1), (1, 1), (-1, 1), (1, -1)), [], witness=["1/2"] * 4)
