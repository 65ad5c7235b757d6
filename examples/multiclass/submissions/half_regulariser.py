"""Uses lam/2, as older versions of the course did."""

import numpy as np


def svm_loss(W, X, y, lam):
    rows, scores = np.arange(len(y)), X @ W
    hinges = np.maximum(0, 1 + scores - scores[rows, y][:, None])
    hinges[rows, y] = 0
    slopes = (hinges > 0).astype(float)
    slopes[rows, y] = -slopes.sum(axis=1)
    return hinges.sum() / len(y) + lam / 2 * np.sum(W * W), X.T @ slopes / len(y) + lam * W
