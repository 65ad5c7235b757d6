from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import qpsvm

MANNING = [[1, 1], [2, 0], [2, 3]], ["no", "no", "yes"]


def test_a_row_on_the_boundary_goes_to_the_first_class_and_one_a_hair_off_does_not():
    best = qpsvm.solve(*MANNING, "hard", exact=True)  # the boundary is x + 2z = 5.5
    rows = [[0.1, 2.7], [0.3, 2.6], [Fraction(1, 10) + Fraction(1, 10**400), 2.7]]
    assert best.predict(rows).tolist() == ["no", "no", "yes"]
    assert best.decision_function(rows)[:2].tolist() == [0, 0]


def test_a_score_that_underflows_keeps_its_sign():
    form = qpsvm.formulation("stratos-hard", kernel=qpsvm.RBF(gamma=1))
    assert qpsvm.solve([0, 1], [0, 1], form).predict([-100, 100]).tolist() == [0, 1]


def test_a_tie_among_classes_goes_to_the_first():
    best = qpsvm.solve(
        [[1, 0], [0, 1], [-1, -1], [1, 1]], list("abcc"), "crammer-singer", exact=True
    )
    assert best.predict([[0, 0], [0.3, 0.3], [0.3, 0.30000000000000004]]).tolist() == list("aab")


def test_reductions_against_scikit_learn():
    X, y = load_iris(return_X_y=True)
    peer = SVC(kernel="linear", tol=1e-8, decision_function_shape="ovo")
    pairs = qpsvm.solve(X, y, qpsvm.formulation(multiclass="ovo"))
    assert list(pairs.parts) == [(0, 1), (0, 2), (1, 2)]
    assert pairs.decision_function(X) == pytest.approx(
        -peer.fit(X, y).decision_function(X), abs=1e-3
    )
    assert (pairs.predict(X) == peer.predict(X)).all()
    assert pairs.parts[1, 2].beta @ X == pytest.approx(pairs.parts[1, 2].w)
    assert pairs.gap == max(part.gap for part in pairs.parts.values())

    rest = qpsvm.solve(X, y, qpsvm.formulation(multiclass="ovr"))
    assert (rest.predict(X) == OneVsRestClassifier(peer).fit(X, y).predict(X)).all()


def test_each_pair_has_its_own_n():
    form = qpsvm.formulation("li-soft", lam=1, multiclass="ovo")
    X = [[0, 0], [2, 2], [2, 0], [3, 0], [9, 9]]
    y = [0, 0, 1, 1, 2]
    assert qpsvm.solve(X, y, form, exact=True).parts[0, 1].exact.objective == Fraction(51, 64)


def test_a_class_of_weight_zero_is_no_class():
    best = qpsvm.solve([0, 5, 1], ["a", "b", "c"], sample_weight=[1, 0, 1])
    assert (best.classes.tolist(), best.support.tolist()) == (["a", "c"], [0, 2])
    assert best.objective == pytest.approx(1.5)


def test_a_data_frames_columns_are_matched_by_name():
    frame = pd.DataFrame(MANNING[0], columns=["u", "v"])
    best = qpsvm.solve(frame, MANNING[1], "hard")
    assert best.decision_function(frame[["v", "u"]]) == pytest.approx([-1, -1.4, 1])
    with pytest.raises(qpsvm.InputError, match="the training data had 'u', 'v'"):
        best.predict(frame.rename(columns={"v": "x"}))


def test_new_rows_are_validated():
    best = qpsvm.solve(*MANNING, "hard")
    assert best.predict([2, 3]).tolist() == ["yes"]
    assert best.predict(np.zeros((0, 2))).shape == (0,)
    with pytest.raises(qpsvm.InputError, match="3 columns, but needs 2"):
        best.predict([[1, 2, 3]])
    with pytest.raises(qpsvm.InputError, match="NaN at row 0"):
        best.predict([[1, np.nan]])


def test_a_column_that_training_never_saw_counts_in_an_rbf_distance(cli, tmp_path):
    # The rows are far apart, so b = −1/3, and the positive one has α = 4/3. At a distance z from
    # that row, the score is (4/3) exp(−z²) − 1/3. It changes its sign at z = √(ln 4) = 1.177.
    train = tmp_path / "train"
    test = tmp_path / "test"
    train.write_text("-1 1:10\n-1 1:20\n1 1:30\n")
    test.write_text("1 1:30 3:1.17\n-1 1:30 3:1.18\n")
    ran = cli("solve", train, "--form", "hard", "--kernel", "rbf", "--gamma", 1, "--test", test)
    assert "2 of 2 rows right" in ran.out


def test_reports_show_short_fractions_and_keep_labels_as_text():
    best = qpsvm.solve(*MANNING, "hard", exact=True)
    assert "(2/5, 4/5)" in repr(best)
    assert "-11/5" in best._repr_html_()
    form = qpsvm.formulation(multiclass="ovr")
    marked = qpsvm.solve([0, 1, 2], ["<b>", "\x1b[2J", "c"], form)
    assert "<b>" not in marked._repr_html_()
    assert "\x1b" not in repr(marked)
    with pytest.raises(ValueError, match="read-only"):
        best.w[0] = 1


@pytest.mark.parametrize(
    "options", [{"name": "stratos-soft", "multiclass": "ovr"}, {"name": "crammer-singer"}]
)
def test_the_best_class_is_found_among_scores_that_underflow(options):
    form = qpsvm.formulation(**options, kernel=qpsvm.RBF(gamma=1))
    best = qpsvm.solve([0, 3, 6], [0, 1, 2], form)
    assert best.predict([-60, 60]).tolist() == [0, 2]
    assert best.decision_function([-60, 60]).argmax(axis=1).tolist() == [0, 2]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("options", [{"name": "crammer-singer"}, {"multiclass": "ovr"}])
def test_tied_classes_get_equal_scores_and_the_first_wins(options, exact, tmp_path):
    # Swapping the columns swaps the classes a and b, so they tie all along the diagonal.
    half = np.array([[1.3, 0.2], [2.9, 0.7], [1.1, -0.6]])
    X = np.vstack([half, half[:, ::-1], [[-1, -1]]])
    y = list("aaabbbc")
    diagonal = np.outer(np.arange(10, 40) / 7, [1, 1])
    best = qpsvm.solve(X, y, qpsvm.formulation(**options), exact=exact)
    qpsvm.save(best, tmp_path / "key.json")
    for answer in (best, qpsvm.load(tmp_path / "key.json")):
        scores = answer.decision_function(diagonal)
        assert (scores[:, 0] == scores[:, 1]).all()
        assert set(answer.predict(diagonal)) == {"a"}
        assert set(answer.predict(diagonal + np.array([0, 1e-9]))) == {"b"}


def test_a_lead_too_small_for_floats_shows_in_the_scores():
    best = qpsvm.solve(
        [[1, 0], [0, 1], [-1, -1], [1, 1]], list("abcc"), "crammer-singer", exact=True
    )
    row = [[Fraction(3, 10), Fraction(3, 10) + Fraction(1, 10**40)]]
    assert (best.decision_function(row).argmax(), best.predict(row)) == (1, "b")


def test_where_w_is_zero_it_is_reported_as_zero_and_breaks_no_tie():
    # Classes 0 and 1 lie amid the rest, so both their classifiers are the constant −1.
    X = [0.1, 0.3, -1.7, -0.9, 1.3, 2.9]
    y = [0, 1, 2, 2, 3, 3]
    rest = qpsvm.solve(X, y, qpsvm.formulation(C=100, multiclass="ovr"))
    assert [(rest.parts[k].w[0], rest.parts[k].b) for k in (0, 1)] == [(0, -1), (0, -1)]
    assert rest.predict([0.15, 0.2, 0.25]).tolist() == [0, 0, 0]


def test_classes_with_the_same_weights_tie():
    random = np.random.default_rng(1)
    X = np.r_[random.normal(size=(15, 2)), random.normal(size=(15, 2)) + 2].round(1)
    y = np.arange(30) // 10
    best, true = (qpsvm.solve(X, y, "crammer-singer", exact=exact) for exact in (False, True))
    assert (true.exact.w[0] == true.exact.w[1]).all()
    assert (best.predict(X) == true.predict(X)).all()


def test_a_score_that_overflows_keeps_its_sign():
    best = qpsvm.solve([[0, 0], [1, 1]], [0, 1], "hard")
    assert best.predict([[1.7e308, 1.7e308], [-1.7e308, -1.7e308]]).tolist() == [1, 0]
