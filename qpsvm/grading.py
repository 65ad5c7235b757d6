"""Grade a student's functions against an assignment, from pytest, nbgrader or otter-grader.

For a whole class, use the command `qpsvm grade`.
"""

from qpsvm.teaching.homework.checks import require, score

__all__ = ["require", "score"]
