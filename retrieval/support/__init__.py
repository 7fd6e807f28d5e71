"""Whether passages support a sentence, and with which words."""
