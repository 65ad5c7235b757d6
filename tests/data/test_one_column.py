import pytest

import qpsvm


@pytest.mark.parametrize("above", ["x\n", "Widths\nx\n", "x\n\n"])
@pytest.mark.parametrize("header", [None, True])
def test_no_row_is_taken_for_the_header_of_a_single_column(tmp_path, above, header):
    (tmp_path / "one.csv").write_text(f"{above}1.0\n2.0\n")
    X, _ = qpsvm.read(tmp_path / "one.csv", task="nothing", header=header, no_label=True)
    assert X.tolist() == [[1], [2]]
