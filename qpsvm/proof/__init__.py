"""Bounds on an optimum and witnesses of inseparability. Nothing here trusts or imports a solver."""
