"""Tasks that ask for a piece of an SVM, such as one update or a kernel matrix, and no optimum.

`piece.py` has the mechanism that they share. Each other file but `inputs.py`, `descent.py` and
`kinds.py` is one kind of piece.
"""
