"""The search for an optimum. Nothing here is trusted: every answer goes through `proof`."""
