"""Answers that a lead has verified, and the questions that they match."""
