"""LIBSVM, ARFF, MATLAB, NumPy and xlsx files, compression, and the limits on size."""

import bz2
import gzip
import io
import lzma
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy import sparse
from scipy.io import arff, savemat
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import qpsvm

X = [[0.1, 0.0, -2.0], [0.0, 3.0, 0.0], [1.5, 0.0, 0.0], [0.0, 0.0, 7.0]]
Y = [0, 1, 0, 1]
LIBSVM = "0 1:0.1 3:-2\n1 2:3\n0 1:1.5\n1 3:7\n"
ARFF = """% A comment, with Weka's quotes
@RELATION test
@attribute 'first one' real
@ATTRIBUTE\tclass\t{'a b',c}
@attribute second numeric

@data
0.1,'a b',2
% between rows
-3,c,4e-2
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(contents, name="data"):
    with open(name, "wb") as file:
        file.write(contents if isinstance(contents, bytes) else contents.encode())
    return name


def read(path, **options):
    rows, labels = qpsvm.read(path, **options)
    return (rows.toarray() if sparse.issparse(rows) else rows).tolist(), labels.tolist()


@pytest.mark.parametrize(
    "text",
    [
        LIBSVM,
        LIBSVM.replace("\n", " \r\n\r\n").encode("utf-16"),
        "# a comment\n0.0 qid:1 1:.1\t3:-2 # another\n+1 2:3\n0 1:1.5 2:0\n1.0 3:7",
    ],
)
def test_libsvm(text):
    assert read(saved(text)) == (X, Y)
    rows, labels = qpsvm.read("data")
    assert (rows.format, labels.dtype.kind) == ("csr", "i")


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_as_scikit_learn_writes_it(zero_based):
    dump_svmlight_file(X, Y, "data", zero_based=zero_based, comment="made here")
    assert read("data") == (X, Y)


def test_libsvm_options():
    assert read(saved("0\n1 1:5"), base=0) == ([[0, 0], [0, 5]], [0, 1])
    assert read(saved(LIBSVM), ignore=2)[0] == [[a, c] for a, _, c in X]
    assert read(saved("0 1:nan\n1 1:5\n0 1:6"), drop_missing=True) == ([[5], [6]], [1, 0])


def test_a_libsvm_test_file_has_the_training_files_base_and_width():
    assert read(saved("1 2:5"), like=saved(LIBSVM, "ones")) == ([[0, 5, 0]], [1])
    assert read(saved("1 1:5"), like=saved("0 0:1\n1 2:1", "zeros")) == ([[0, 5, 0]], [1])
    with pytest.raises(qpsvm.InputError, match=r"Line 2 has the index 0.*--base 0"):
        read(saved("1 1:5\n0 0:1"), like="ones")


def test_a_wider_test_file_keeps_its_further_columns(cli):
    training = saved(LIBSVM, "training")
    assert read(saved("1 2:5 5:9"), like=training)[0] == [[0, 5, 0, 0, 9]]
    assert "1 column beyond" in cli("solve", training, "--test", "data").out
    with pytest.raises(qpsvm.InputError, match="5 features, and the training file 1"):
        read("data", like=saved("1,0\n2,1", "table"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:x", "Line 3 has '2:x'"),
        ("1 2:1_0", "Line 3 has '2:1_0'"),
        ("1 2:1,5", "Line 3 has '2:1,5'"),
        ("1 2:1 3", "Line 3 has '3'"),
        ("1 -2:1", "Line 3 has '-2:1'"),
        ("1 2:1 3:1 2:1", "Line 3 has the index 2 twice"),
        ("cat 1:1", "Line 3 begins with 'cat'"),
        ("1,2 1:1", "Line 3 begins with '1,2'"),
        ("1:1 2:1", "Line 3 begins with '1:1'"),
        ("1 2:nan", "missing at line 3, index 2.*--drop-missing"),
        ("1 2:inf", "line 3, index 2 is infinite"),
    ],
)
def test_broken_libsvm(line, message):
    with pytest.raises(qpsvm.InputError, match=message):
        read(saved(f"0 1:1\n\n{line}\n1 1:2\n"))


@pytest.mark.parametrize("seed", range(5))
def test_libsvm_in_any_order_agrees_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(20, 12)) * 10.0 ** random.integers(-9, 9, size=(20, 12))
    rows[random.random(rows.shape) < 0.6] = 0
    dump_svmlight_file(rows, np.arange(20) % 3, "sorted", query_id=np.arange(20), zero_based=False)
    expected_rows, expected_labels = load_svmlight_file("sorted", zero_based=False)
    shuffled = []
    for line in Path("sorted").read_text().splitlines():
        label, *pairs = line.split()
        shuffled.append(" ".join([label, *random.permutation(pairs)]))
    expected = (expected_rows.toarray().tolist(), expected_labels.tolist())
    assert read("sorted") == expected
    assert read(saved("\n".join(shuffled))) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("labels", [["£", "€"], ["§", "±"], ["coding: latin-1", "é"]])
def test_the_encoding_of_a_few_symbols_is_not_guessed_wrongly(encoding, labels):
    text = f"a,y\n1,{labels[0]}\n2,{labels[1]}\n"
    assert read(saved(text.encode(encoding))) == ([[1], [2]], labels)


@pytest.mark.parametrize("index", [50_000_001, 2_000_000_000, 10**30])
def test_a_huge_index_is_refused_without_allocating_for_it(index):
    read(saved(LIBSVM))
    tracemalloc.start()
    try:
        with pytest.raises(qpsvm.InputError, match=f"Line 2 has the index {index}.*50,000,000"):
            read(saved(f"0 1:1\n1 {index}:1\n"))
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


TOO_MANY_BYTES = "more than 1,073,741,824 bytes"


def test_a_file_past_the_limit():
    with open("large.csv", "wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(qpsvm.InputError, match=TOO_MANY_BYTES):
        read("large.csv")


def test_an_npz_file_that_declares_too_much_is_not_unpacked():
    with zipfile.ZipFile("large.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", "")
        archive.getinfo("X.npy").file_size = 2**30 + 1
    with pytest.raises(qpsvm.InputError, match=TOO_MANY_BYTES):
        read("large.npz")


def test_a_matlab_file_that_declares_too_much_is_not_loaded():
    savemat("small.mat", {"X": np.zeros((999, 9)), "y": np.zeros(999)})
    shape = struct.pack("ii", 999, 9)
    huge_shape = struct.pack("ii", 999, 10**6)
    with pytest.raises(qpsvm.InputError, match=TOO_MANY_BYTES):
        read(saved(Path("small.mat").read_bytes().replace(shape, huge_shape), "large.mat"))


@pytest.mark.slow(keep=0)  # it takes a gigabyte of memory
def test_a_file_that_decompresses_past_the_limit():
    megabyte = gzip.compress(b"1,2\n" * 2**18)
    with pytest.raises(qpsvm.InputError, match=TOO_MANY_BYTES):
        read(saved(megabyte * 1025, "large.gz"))


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("delimiter", [",", " "])
def test_a_table_with_too_many_cells(delimiter):
    row = delimiter.join("1" * 1000) + "\n"
    with pytest.raises(qpsvm.InputError, match="more than 25,000,000 cells"):
        read(saved(row * 25_001))


def test_arff_agrees_with_scipy():
    records, _ = arff.loadarff(io.StringIO(ARFF))
    rows = [[first, second] for first, _, second in records]
    assert read(saved(ARFF), label="class") == (
        rows,
        [label.decode() for label in records["class"]],
    )
    assert read("data", label="class", ignore="first one")[0] == [[2], [0.04]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,c,?", r"missing at line 11, column 2 \('second'\)"),
        ("1,c,2,3", "Line 11 .* 4 cells"),
        ("{1 c, 0 1}", "Line 11 .*indices rise from 0 to 2"),
    ],
)
def test_broken_arff(row, message):
    with pytest.raises(qpsvm.InputError, match=message):
        read(saved(ARFF + row))


def save_arrays(ending, variables):
    if ending == "mat":
        savemat("data.mat", variables)
    else:
        np.savez("data.npz", **variables)
    return f"data.{ending}"


@pytest.mark.parametrize("ending", ["mat", "npz"])
@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"X": X, "y": np.array(Y, dtype=np.uint8)[:, None], "Xval": X, "yval": Y[::-1]}, {}),
        ({"points": X, "kinds": np.array(Y, dtype=float)}, {}),
        ({"X": np.transpose(X), "Y": Y}, {}),
        ({"X": X, "y": Y[::-1], "truth": Y}, {"label": "truth"}),
        ({"table": np.c_[X, Y]}, {}),
        ({"table": np.c_[Y, range(4), X]}, {"label": 0, "ignore": 1}),
    ],
)
def test_named_arrays(ending, variables, options):
    assert read(save_arrays(ending, variables), **options) == (X, Y)


def test_other_kinds_of_array():
    names = ["no", "yes", "no", "yes"]
    for labels in (np.array(names), np.array(names, dtype=object)):
        savemat("data.mat", {"X": sparse.csc_array(X), "y": labels})
        assert read("data.mat") == (X, names)
    np.save("data.npy", np.c_[X, Y])
    assert read("data.npy") == (X, Y)


@pytest.mark.parametrize("ending", ["mat", "npz"])
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": X, "a": Y, "b": Y}, "'X', 'a', 'b'.*--label"),
        ({"A": X, "B": X, "y": Y}, "Name the matrix with --features"),
        ({"X": X, "y": [0, 1]}, "2 labels"),
        ({"X": X, "y": np.eye(4)}, r"shape \(4, 4\)"),
        ({"X": np.array(X) * 1j, "y": Y}, "real numbers"),
        ({"X": X, "y": [0, 1, np.nan, 1]}, "missing at row 2, variable 'y'"),
        ({"X": [[1, 2], [3, np.nan], [5, 6], [7, 8]], "y": Y}, "missing at row 1, column 1"),
    ],
)
def test_unusable_arrays(ending, variables, message):
    with pytest.raises(qpsvm.InputError, match=message):
        read(save_arrays(ending, variables))


def test_a_pickle_is_never_loaded():
    np.savez("data.npz", X=X, y=np.array(Y, dtype=object))
    with pytest.raises(qpsvm.InputError, match="pickle"):
        read("data.npz")


def save_workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("data.xlsx")
    return "data.xlsx"


def test_xlsx():
    rows = [[None, *row, label] for row, label in zip(X, Y, strict=True)]
    table = [["Readings"], [], [None, "a", "b", "c", "kind"], *rows]
    assert read(save_workbook(About=[["Some words"]], Data=table)) == (X, Y)

    with pytest.raises(qpsvm.InputError, match="--sheet one of 'Old', 'New'"):
        read(save_workbook(Old=[[1, 2]], New=table))
    assert read("data.xlsx", sheet="New") == (X, Y)

    with pytest.raises(qpsvm.InputError, match=r"'#DIV/0!' at row 8, column 2 \('b'\)"):
        read(save_workbook(Data=[*table, [None, 1, "#DIV/0!", 1, 1]]))
    typed = save_workbook(Data=[[1.234, "a"], ["2,5", "b"]])
    assert read(typed, decimal="comma")[0] == [[1.234], [2.5]]


def zipped(contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/data.txt", contents)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("ending", "compress"),
    [("gz", gzip.compress), ("BZ2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_compressed_files(ending, compress):
    whole = compress(LIBSVM.encode())
    assert read(saved(whole, f"data.{ending}")) == (X, Y)
    with pytest.raises(qpsvm.InputError, match="Cannot read it"):
        read(saved(whole[:-9], f"data.{ending}"))


@pytest.mark.parametrize("name", ["data.mat", "data.npz", "data.xlsx"])
def test_a_file_that_is_not_what_its_name_says(name):
    with pytest.raises(qpsvm.InputError, match=f"{name}: It is not a whole"):
        read(saved(LIBSVM, name))


@pytest.mark.parametrize(("path", "message"), [("absent.csv", "No such file"), (".", "Cannot")])
def test_a_path_that_is_no_file(path, message):
    with pytest.raises(qpsvm.InputError, match=message):
        read(path)
