"""Turns uploaded bytes into citable chunks. Knows nothing of Django."""
