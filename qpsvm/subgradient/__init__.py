"""The lectures' iterative methods. They prove nothing: `qpsvm.check` says how close they came.

They share the validated data and the formulation's options with `qpsvm.solve`, and none of its
mathematics, so that agreement between the two is evidence.
"""

from qpsvm.subgradient.methods import descend, minimize, pegasos, perceptron
from qpsvm.subgradient.run import Run
from qpsvm.subgradient.steps import constant, geometric, inverse, inverse_sqrt

__all__ = [
    "Run",
    "constant",
    "descend",
    "geometric",
    "inverse",
    "inverse_sqrt",
    "minimize",
    "pegasos",
    "perceptron",
]
