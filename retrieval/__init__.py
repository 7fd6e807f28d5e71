"""Finds the passages that answer a question. Knows nothing of Django."""
