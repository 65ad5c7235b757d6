"""Charges each row for its worst rival, not for all of them."""

import numpy as np


def svm_loss(W, X, y, lam):
    rows, scores = np.arange(len(y)), X @ W
    hinges = np.maximum(0, 1 + scores - scores[rows, y][:, None])
    hinges[rows, y] = 0
    hinges[hinges < hinges.max(axis=1, keepdims=True)] = 0
    slopes = (hinges > 0).astype(float)
    slopes[rows, y] = -slopes.sum(axis=1)
    return hinges.sum() / len(y) + lam * np.sum(W * W), X.T @ slopes / len(y) + 2 * lam * W
