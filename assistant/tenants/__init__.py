"""Companies, their members and groups, and the ways to get in."""
