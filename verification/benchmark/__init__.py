"""Time, peak memory and true error, against other solvers. Run it with `make bench`."""
