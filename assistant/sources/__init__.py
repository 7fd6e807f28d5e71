"""Websites, help centres and wikis that are kept in sync with a collection."""
