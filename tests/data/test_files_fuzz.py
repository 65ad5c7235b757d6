"""Random files: a whole one is read as written, and a damaged one never crashes the reader."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import qpsvm
from tests.awkward import draws

fuzzed = settings(derandomize=True, deadline=None, database=None, max_examples=draws(300))

NUMBERS = st.one_of(st.integers(-3, 3), st.floats(allow_nan=False, allow_infinity=False))
CLASSES = [(-1, 1), (0, 1), ("n", "y"), ("Café", "thé vert"), ("a, b", 'c "d"'), ("ß", "µ€")]
PIECES = [*"0123456789,,;\t  \n\n\r.-+e/\"'#?:%{|é\ufeff", "y", "NA", "1:2", "qid:", "@data\n"]
SEEDS = [
    "Title\na,b,y\n1,2.5,p\n3,4,q\n5,6,p\n",
    ";a;y\n0;1,5;1\n1;2;0\n",
    "# a b y\n0 1 2\n3 4 1\n",
    "1 1:2 3:4\n-1 2:1 # c\n",
    "@relation r\n@attribute a real\n@attribute y {p,q}\n@data\n1,p\n2,q\n",
]
SELECTIONS = st.builds(
    dict,
    label=st.sampled_from([None, None, "0", "y"]),
    ignore=st.sampled_from([(), (), ("1",)]),
    positive=st.sampled_from([None, None, "1"]),
    classes=st.sampled_from([None, None, ("p", "q")]),
    drop_missing=st.booleans(),
    header=st.sampled_from([None, None, True, False]),
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "data"


@st.composite
def tables(draw):
    width = draw(st.integers(1, 3))
    classes = draw(st.sampled_from(CLASSES))
    labels = [*classes, *draw(st.lists(st.sampled_from(classes), max_size=5))]
    return [draw(st.lists(NUMBERS, min_size=width, max_size=width)) for _ in labels], labels


@fuzzed
@given(
    table=tables(),
    delimiter=st.sampled_from(",;\t |"),
    mark=st.sampled_from(".,"),
    above=st.sampled_from(["nothing", "header", "title and header"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_table_is_read_as_written_or_called_ambiguous(
    path, table, delimiter, mark, above, quoting, end, encoding
):
    X, y = table
    assume(not (delimiter == " " and mark == "," and "a, b" in y))  # commas in three roles
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=end)
    if above == "title and header":
        writer.writerow(["Résumé of 2024"])
    if above != "nothing":
        writer.writerow([*(f"x{j}" for j in range(len(X[0]))), "kind"])
    for row, label in zip(X, y, strict=True):
        writer.writerow([*(repr(value).replace(".", mark) for value in row), label])
    path.write_bytes(text.getvalue().encode(encoding))

    settled = {"header": above != "nothing", "decimal": "point" if mark == "." else "comma"}
    try:
        rows, labels = qpsvm.read(path)
    except qpsvm.InputError as error:
        if not any(words in str(error) for words in ("--no-header.", "--decimal comma", "doubt")):
            raise
        rows, labels = qpsvm.read(path, label=-1, **settled)
    assert (rows.tolist(), labels.tolist()) == (X, y)


@fuzzed
@given(table=tables(), header=st.booleans(), data=st.data())
def test_a_damaged_cell_never_costs_a_row_unnoticed(path, table, header, data):
    X = table[0] * 2
    y = table[1] * 2
    rows = [[*map(repr, row), label] for row, label in zip(X, y, strict=True)]
    row = data.draw(st.sampled_from(rows))
    damage = data.draw(st.sampled_from([[], [""], ["?"], ["1O"], ["#REF!"], ["1", "2"]]))
    row[:1] = damage
    text = io.StringIO()
    csv.writer(text).writerows([[*"abc"[: len(X[0])], "y"]] * header + rows)
    path.write_bytes(text.getvalue().encode())
    with pytest.raises(qpsvm.InputError):
        qpsvm.read(path)


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(text)))
        new = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=3)))
        text = text[:start] + new + text[start + draw(st.integers(0, 6)) :]
    return text.encode()


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(fuzzed, max_examples=draws(600))
@given(first=damaged() | st.binary(max_size=30), second=damaged(), selection=SELECTIONS)
def test_any_file_gives_a_table_or_a_message(path, first, second, selection):
    test_file = path.with_name("test")
    path.write_bytes(first)
    test_file.write_bytes(second)
    with suppress(qpsvm.InputError):
        for file, like in [(path, None), (test_file, path)]:
            X, y = qpsvm.read(file, like=like, **selection)
            assert X.shape[0] == len(y) > 0


@settings(fuzzed, max_examples=draws(100))
@given(first=damaged() | st.binary(max_size=30), second=damaged())
@example(first=b"\x1b[2JTitle\na\x07,y\x08\n1,p\x1b\n2,q\n", second=b"a\x07,y\x08\n1,p\x1b\n")
def test_the_report_of_any_file_is_printable(cli, path, first, second):
    test_file = path.with_name("test")
    path.write_bytes(first)
    test_file.write_bytes(second)
    ran = cli("solve", path, "--solver", "newton", "--test", test_file)
    assert ran.status in (0, 2)
    assert (ran.out + ran.err).replace("\n", "").isprintable()
