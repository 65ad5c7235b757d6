"""The formulations as CVXPY problems, written to be read beside the slides."""
