"""Others' answers: read, judged against the proved optimum, and diagnosed."""
