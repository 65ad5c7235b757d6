"""Grading programs: assignments, their tasks and problems, running submissions, and marks."""
