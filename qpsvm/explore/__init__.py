"""Why the optimum is what it is, and what it is good for."""
