"""HTML, which most other formats for text are converted to."""
