"""Scores the product on a team's own questions, or on a folder of documents and questions."""
