"""Conversations, and the turn that takes a question to a cited answer."""
