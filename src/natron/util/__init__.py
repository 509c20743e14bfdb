"""Plumbing that knows nothing of Salt."""
