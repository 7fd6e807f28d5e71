"""From a question to its passages and its prompt."""
