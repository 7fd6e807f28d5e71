"""Scores the product's own ingestion and search on a folder of documents and questions."""
