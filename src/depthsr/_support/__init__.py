"""Plumbing that knows nothing of depth."""
