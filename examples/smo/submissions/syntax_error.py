"""Lacks a colon."""


def smo(K, y, C, max_passes)
    return [0] * len(y), 0
