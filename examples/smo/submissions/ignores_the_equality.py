"""Projected gradient ascent on the box alone, so that Σ αy = 0 does not hold."""

import numpy as np


def smo(K, y, C, max_passes):
    Q, alpha = K * np.outer(y, y), np.zeros(len(y))
    for _ in range(20 * max_passes):
        alpha = np.clip(alpha + (1 - Q @ alpha) / len(y), 0, C)
    return alpha, 0.0
