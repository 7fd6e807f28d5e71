"""Text as terms and sentences, for documents and questions alike."""
