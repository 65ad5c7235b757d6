"""SMO that always moves the pair which violates the optimality conditions most."""

import numpy as np


def smo(K, y, C, max_passes):
    beta = np.zeros(len(y))  # alpha * y
    low, high = np.minimum(0, C * y), np.maximum(0, C * y)
    for _ in range(max_passes * len(y)):
        residual = y - K @ beta
        i = np.argmax(np.where(beta < high, residual, -np.inf))
        j = np.argmin(np.where(beta > low, residual, np.inf))
        if residual[i] - residual[j] < 1e-6:
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        step = min((residual[i] - residual[j]) / curvature, high[i] - beta[i], beta[j] - low[j])
        beta[i] += step
        beta[j] -= step
    return beta * y, (residual[i] + residual[j]) / 2
