"""Collections, documents, who may read them, and keeping the index in line with them."""
