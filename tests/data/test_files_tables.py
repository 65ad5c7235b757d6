"""Tables of text, as people save and type them."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import qpsvm

X = [[0.5, -2.0], [1.25, 3.0], [-0.75, 0.1], [4.0, 1500.5]]
Y = [-1, 1, -1, 1]
ROWS = "0.5,-2,-1\n1.25,3,1\n-0.75,0.1,-1\n4,1500.5,1\n"
CLEAN = "a,b,y\n" + ROWS
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, like=None, **options):
        (tmp_path / "data").write_bytes(text if isinstance(text, bytes) else text.encode())
        if like is not None:
            (tmp_path / "training").write_bytes(like.encode())
            options["like"] = tmp_path / "training"
        rows, labels = qpsvm.read(tmp_path / "data", **options)
        return rows.tolist(), labels.tolist()

    return read


def with_index(text, name, first=0):
    header, *rows = text.splitlines()
    return "\n".join([name + header, *(f"{first + i},{row}" for i, row in enumerate(rows))])


SAME = {
    "clean": CLEAN,
    "no header": ROWS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and a tab": "0.5 -2\t-1\n1.25 3\t1\n-0.75 0.1\t-1\n4 1500.5\t1\n",
    "commas and tabs": CLEAN.replace(",", ",\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": CLEAN.replace("1500.5", '"1,500.5"'),
    "German thousands": GERMAN.replace("1500,5", "1.500,5"),
    "BOM": ROWS.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.replace("a,b", "Länge (µm),Größe €").encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Readings, 2024\n\n" + CLEAN,
    "padded title": "Readings,,\nRows:,4,\n,,\n" + CLEAN,
    "title, no header": "Readings\n" + ROWS,
    "separator line": "sep=;\n" + GERMAN,
    "units": "a,b,y\ncm,kg,-\n" + ROWS,
    "empty rows": "\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "a,b,y\n" + ROWS.replace("\n", ",\n"),
    "comments": "# made on 3 May\n" + CLEAN.replace("\n4", "\n# 1,2,1\n4") + "#end\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "Markdown": "|a|b|y|\n|-|-|-|\n|" + ROWS.replace(",", "|").replace("\n", "|\n|")[:-1],
    "pandas' index": with_index(CLEAN, ","),
    "pandas' index, read and written again": with_index(CLEAN, "Unnamed: 0,"),
    "pandas' index and numbered columns": with_index("0,1,2\n" + ROWS, ","),
    "pandas' numbered columns and a label": "0,1,target\n" + ROWS,
    "R's write.csv": with_index('"a","b","y"\n' + ROWS, '"",', 1),
    "R's write.table": with_index('"a","b","y"\n' + ROWS, "", 1).replace(",", " "),
    "row numbers under #": with_index(CLEAN, "#,", 1),
    "numbers as names": "400,410,Class\n" + ROWS,
    "label first": "LABEL,a,b\n-1,0.5,-2\n1,1.25,3\n-1,-0.75,0.1\n1,4,1500.5\n",
    "y as a coordinate": "x,y,class\n" + ROWS,
    "spellings": "a,b,y\n.5,−2,-1.0\n125e-2,+3,+1\n-3/4,1/10,−1\n4.,1500.50,1.0e+00\n",
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table_gives_the_same_arrays(read, name):
    rows, labels = read(SAME[name])
    assert (rows, labels) == (X, Y)
    assert {type(label) for label in labels} == {int}


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["y a b", "y,a,b", "Some data\ny, a, b"])
def test_the_header_of_savetxt_names_the_label(tmp_path, delimiter, header):
    np.savetxt(tmp_path / "data", np.c_[Y, X], delimiter=delimiter, header=header)
    assert [part.tolist() for part in qpsvm.read(tmp_path / "data")] == [X, Y]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("joined", [True, False])
def test_a_frame_with_numbered_columns(read, index, joined):
    rows = np.random.default_rng(0).integers(9, size=(4, 5))
    parts = [pd.DataFrame(rows), pd.Series(Y)]
    frame = pd.concat(parts, axis=1) if joined else pd.DataFrame(np.c_[rows, Y])
    assert read(frame.to_csv(index=index)) == (rows.tolist(), Y)


def test_an_odd_cell_far_down_a_long_table(read):
    long = "1,2,a\n3,4,b\n" * 2500
    assert read(long + '"5,5",6,a')[0][-2:] == [[3, 4], [5.5, 6]]
    with pytest.raises(qpsvm.InputError, match=r"'6,000' \(line 5001, column 1\)"):
        read(long + '5,"6,000",a')


def test_floats_are_rounded_correctly_and_fractions_not_at_all(read):
    rows, _ = read("0.30000000000000004,1.000000000000000056e-01,a\n9007199254740993,5e-324,b")
    assert rows == [[0.1 + 0.2, 0.1], [2.0**53, 5e-324]]
    rows, _ = read(f"1/3,0.1,a\n1/{2**60},-2/4,b")
    assert rows == [[Fraction(1, 3), Fraction(1, 10)], [Fraction(1, 2**60), Fraction(-1, 2)]]


@pytest.mark.parametrize(
    ("text", "options", "rows", "labels"),
    [
        ("0,1,2\n5,6,1\n7,8,2", {"header": True}, [[5, 6], [7, 8]], [1, 2]),
        ("0,1,2\n5,6,1", {"header": False}, [[0, 1], [5, 6]], [2, 1]),
        ("0,1,2\n5.0,6.0,1.0\n7.0,8.0,2.0", {}, [[5, 6], [7, 8]], [1, 2]),
        ("a,b,spam\n1,2,ham\n3,4,spam", {}, [[1, 2], [3, 4]], ["ham", "spam"]),
        ("1,5 stars\n2,4 stars", {"decimal": "point"}, [[1], [2]], ["5 stars", "4 stars"]),
        ("1,5 a\n2,4 b", {"decimal": "comma"}, [[1.5], [2.4]], ["a", "b"]),
        ("0,1,0\n1,1,1", {}, [[0, 1], [1, 1]], [0, 1]),
        ("0,1,y\n1,1,n\n2,2,y", {}, [[0, 1], [1, 1], [2, 2]], ["y", "n", "y"]),
        ("Two kinds\n1 2 3 a\n4 5 6 b", {"header": False}, [[1, 2, 3], [4, 5, 6]], ["a", "b"]),
        ("1,234\ta\n2,500\tb", {"decimal": "point"}, [[1234], [2500]], ["a", "b"]),
        ("1,234\ta\n2,500\tb", {"decimal": "comma"}, [[1.234], [2.5]], ["a", "b"]),
        ("1 234\ta\n2 500\tb", {"decimal": "comma"}, [[1234], [2500]], ["a", "b"]),
        ("1,234;a\n2,500;b", {}, [[1.234], [2.5]], ["a", "b"]),
        ("1\tclass 1\n2\tclass 2", {}, [[1], [2]], ["class 1", "class 2"]),
        ('1,"a, b"\n2,c;d\n3,"a,\xa0b"', {}, [[1], [2], [3]], ["a, b", "c;d", "a, b"]),
        ("1,é\n2,e\u0301\n3,None", {}, [[1], [2], [3]], ["é", "é", "None"]),
        ("1,+1\n2,1.0\n3,other", {}, [[1], [2], [3]], ["1", "1", "other"]),
        ("True,1,True\nFALSE,2,False", {}, [[1, 1], [0, 2]], ["True", "False"]),
        ("1,да\n2,нет".encode("cp1251"), {"encoding": "cp1251"}, [[1], [2]], ["да", "нет"]),
        ("#1,5\n#2,6", {"label": 0}, [[5], [6]], ["#1", "#2"]),
        ("k,n,v\na,x,1\nb,z,2", {"label": "K", "ignore": "n"}, [[1], [2]], ["a", "b"]),
        ("k,n,v\na,x,1\nb,z,2", {"label": 0, "ignore": [-2]}, [[1], [2]], ["a", "b"]),
        ('v,n,y\n1,"two\nlines",a\n2,,b', {"ignore": "n"}, [[1], [2]], ["a", "b"]),
        ("1,a\n?,a\n2,\n3,b", {"drop_missing": True}, [[1], [3]], ["a", "b"]),
        ("1,1\n?,2\n3,5", {"classes": ("5.0", "+1")}, [[1], [3]], [1, 5]),
        ("1,0\n2,1", {"positive": 1}, [[1], [2]], [0, 1]),
        ("1,0\n2,1", {"positive": 0}, [[1], [2]], ["0", "(not 0)"]),
        ("1,a\n2,b\n3,c", {"positive": "b"}, [[1], [2], [3]], ["(not b)", "b", "(not b)"]),
    ],
)
def test_readings(read, text, options, rows, labels):
    assert read(text, **options) == (rows, labels)


MEASURED = "".join(f"{i % 2},{i * 1.5}\n" for i in range(30))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        *[
            (CLEAN.replace(",3,", f",{gap},"), {}, r"line 3, column 1 \('b'\).*--drop-missing")
            for gap in ("?", "NA", "", "nan", "#N/A")
        ],
        ("\n\n?,?,a\n1,2,b\n3,4,c", {}, "missing at line 3, column 0"),
        ("1,2,b\n#N/A,#N/A,a\n3,4,c", {}, "missing at line 2, column 0"),
        ("a,b,y\n1,,a\n2,,b", {"drop_missing": True}, r"column 1 \('b'\).*--ignore"),
        (CLEAN.replace(",3,", ",3 kg,"), {}, r"'3 kg' at line 3, column 1 \('b'\).*--ignore b"),
        (CLEAN.replace(",3,", ",1_0,"), {}, "'1_0' at line 3"),
        (CLEAN.replace(",3,", ",1/0,"), {}, "'1/0' at line 3"),
        (CLEAN.replace(",3,", ",1e999,"), {}, "line 3, column 1.*infinite"),
        ("1O,a\n2,a\n3,b\n4,a", {}, "'1O' at line 1, column 0.*--header"),
        ("a,1,2\nb,3,4", {}, "'a' at line 1, column 0.*--label 0"),
        (CLEAN + CLEAN, {}, "'a' at line 6"),
        (CLEAN.replace(",3,", ","), {}, "Line 3 .* 2 cells, but the table has 3 columns"),
        (CLEAN.replace(",3,", ",3,5,"), {}, "Line 3 .* 4 cells"),
        (CLEAN.replace(",-2,", ","), {}, "Line 2 .* 2 cells"),
        ("7\n" + ROWS, {}, "Line 1 .* 1 cell,"),
        ("a,b,y\n1,5,2,5,1\n0,5,3,5,0", {}, "Line 1 .* 3 cells.*5 columns.*--no-header"),
        ("a,y\n0.5,2,1\n1.5,3,0", {}, "no name for column 0.*--ignore 0"),
        (CLEAN + "Source: a survey\n", {}, "Line 6 .*remark"),
        ('1,2,"a\n3,4,b\n5,6,c"\n7,8,b', {}, "line 1 has no end"),
        ("1,234\ta\n2,500\tb", {}, r"'1,234' \(line 1, column 0\).*--decimal"),
        ("1,5 a\n2,4 b", {}, "decimals or separate cells.*--decimal"),
        ("1.234;a\n2.500;b", {}, "'1.234'.*--decimal"),
        ("1 234\ta\n2 500\tb", {}, "'1 234'.*--decimal"),
        ("1,5;a\n2.5;b", {}, "'1,5' at line 1.*--decimal"),
        ("0,1,2\n5,6,1\n7,8,2", {}, "line 1.*--header or --no-header"),
        ("400,410,kind\n" + "1,2,a\n3,4,b\n" * 10, {}, "--header or --no-header"),
        ("1,Yes\n2,no\n3,yes", {}, r"'Yes' \(line 1\) and 'yes' \(line 3\).*letter case"),
        ("1,(1)\n2,1", {}, "line 1, column 1.*negative"),
        (MEASURED, {}, "column 1.*measurement.*--label"),
        (MEASURED, {"positive": 3}, "measurement"),
        ("".join(f"{i % 2},{i + 5}\n" for i in range(12)), {}, "measurement"),
        ("label,a,class\n1,2,3\n4,5,6", {}, "'label'.*'class'.*--label"),
        ("a,a,y\n1,2,3\n4,5,6", {"ignore": "a"}, "Columns 0, 1 are all called 'a'"),
        (CLEAN, {"label": "z"}, "no column 'z'.*'a', 'b', 'y'.*0 to 2"),
        (CLEAN, {"label": 3}, "no column '3'"),
        (CLEAN, {"label": "y", "ignore": "y"}, "ignored"),
        (CLEAN, {"ignore": ["a", "b"]}, "No column is left"),
        (CLEAN, {"positive": 2}, "no class '2'.*-1, 1"),
        (CLEAN, {"classes": (1, "+1")}, "twice"),
        (CLEAN, {"classes": "ab"}, "two classes"),
        (CLEAN, {"base": 0}, "no use for --base"),
        (CLEAN, {"encoding": "klingon"}, "'klingon'"),
        ("1,a\n2,a", {}, "Every row.*'a'.*--label"),
        ("1\n2\n", {}, "only one column"),
        ("a,b,y\n", {}, "no row of numbers"),
        ("", {}, "no rows"),
        ("".encode("utf-16"), {}, "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0", {}, "not text"),
    ],
)
def test_refusals(read, caplog, text, options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        read(text, **options)
    assert not caplog.records


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize("ending", ["", "\n", "\r\n\r\n", "\n# the end\n"])
def test_a_quotation_mark_is_left_open_in_no_cell(read, delimiter, ending):
    def table(i, j, spelling):
        cells = [line.split(",") for line in CLEAN.splitlines()]
        cells[i][j] = spelling.format(cells[i][j])
        return "\n".join(map(delimiter.join, cells)) + ending

    for i, j in np.ndindex(5, 3):
        assert read(table(i, j, '"{}"')) == (X, Y)
        with pytest.raises(qpsvm.InputError, match=f"line {i + 1} has no end"):
            read(table(i, j, '"{}'))


@pytest.mark.parametrize(
    "text",
    [
        "Y,note,b,a\n1,new,6,5",
        ",a,b,y\n0,5,6,1",
        "5;6;+1",
        "1 1:5 2:6",
    ],
)
def test_a_test_file_gets_the_training_files_columns(tmp_path, text):
    (tmp_path / "training").write_text(CLEAN)
    (tmp_path / "test").write_text(text)
    rows, labels = qpsvm.read(tmp_path / "test", like=tmp_path / "training")
    assert ((rows @ np.eye(2)).tolist(), labels.tolist()) == ([[5, 6]], [1])


def test_a_test_file_gets_the_training_files_decisions(read):
    training = "class,id,v\nb,7,1\na,8,2\nc,9,3"
    options = {"like": training, "ignore": "id", "positive": "a"}
    assert read("c,1,5\na,2,6", **options) == ([[5], [6]], ["(not a)", "a"])
    assert read("v,class\n5,b", **options) == ([[5]], ["(not a)"])
    assert read("0,1,2\n3,4,1", like="5,6,1\n7,8,2") == ([[0, 1], [3, 4]], [2, 1])
    assert read("0,1,2\n3,4,1", like="0,1,2\n5.0,6.0,1.0\n7.0,8.0,2.0") == ([[3, 4]], [1])
    assert read("1,234\ta", like="1,5\ta\n2\tb") == ([[1.234]], ["a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v,y\n1,a\n2,c", "'c' at line 3 is not among the training file's: 'a', 'b'"),
        ("v,y\n1,A", r"'a' \(the training file\) and 'A' \(line 2\)"),
        ("w,y\n1,a", "one column called 'v'"),
        ("id,v\n7,1", "lacks the labels' column 'y'.*predict rows without labels"),
        ("1,2,a", "3 columns, and the training file 2"),
    ],
)
def test_a_test_file_that_does_not_match(read, text, message):
    with pytest.raises(qpsvm.InputError, match=message):
        read(text, like="v,y\n1,a\n2,b")
