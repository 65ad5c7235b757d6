"""Two slips: the 2 of the regulariser in `descend`, and the 2 of the kernel's width."""

import numpy as np
from scipy.optimize import nnls


def descend(X, y, lam, c, steps):
    n, d = X.shape
    theta = np.zeros(d)
    b = 0.0
    for k in range(1, steps + 1):
        short = y * (X @ theta + b) < 1
        theta = theta - c / k * (lam * theta - y[short] @ X[short] / n)
        b = b + c / k * y[short].sum() / n
    return theta, b


def gram(X, Z, sigma2):
    squared_distances = ((X[:, None] - Z) ** 2).sum(axis=2)
    return np.exp(-squared_distances / sigma2)


def train_kernel(K, y, C):
    """The subgradient method with steps 1/(2k), taken in the feature space."""
    beta = np.zeros(len(y))
    for k in range(1, 1001):
        short = y * (K @ beta) < 1
        beta = beta - (2 * beta - C * y * short) / (2 * k)
    return beta


def multiclass_loss(W, X, y):
    rows = np.arange(len(y))
    scores = X @ W.T
    hinges = np.maximum(0, 1 + scores - scores[rows, y, None])
    hinges[rows, y] = 0
    slopes = (hinges > 0).astype(float)
    slopes[rows, y] = -slopes.sum(axis=1)
    return (W**2).sum() + hinges.sum(), 2 * W + slopes.T @ X


def hard_margin(X, y):
    """Find the shortest θ with θ·(x₊ − x₋) ≥ 2 for every pair, by non-negative least squares."""
    positives = X[y > 0]
    negatives = X[y < 0]
    differences = (positives[:, None] - negatives).reshape(-1, X.shape[1])
    matrix = np.vstack([differences.T, np.full(len(differences), 2)])
    target = np.append(np.zeros(X.shape[1]), 1)
    weights, distance = nnls(matrix, target)
    if distance < 1e-8:
        return None
    residual = matrix @ weights - target
    theta = -residual[:-1] / residual[-1]
    return theta, 1 - (positives @ theta).min()
