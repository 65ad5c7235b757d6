"""The same with loops. At a kink it takes the other one-sided slope, which is as right."""

import numpy as np


def svm_loss(W, X, y, lam):
    loss, gradient = lam * np.sum(W * W), 2 * lam * W
    for x, own in zip(X, y, strict=True):
        for rival in range(W.shape[1]):
            hinge = 1 + x @ W[:, rival] - x @ W[:, own]
            if rival != own and hinge >= 0:
                loss += hinge / len(y)
                gradient[:, rival] += x / len(y)
                gradient[:, own] -= x / len(y)
    return loss, gradient
