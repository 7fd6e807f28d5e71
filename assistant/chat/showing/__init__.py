"""Stored turns as their asker may see them now."""
