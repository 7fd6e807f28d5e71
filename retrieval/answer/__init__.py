"""From ranked chunks to the passages and quotes of an answer."""
