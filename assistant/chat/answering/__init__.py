"""From findings to an answer: written, quoted or declined. Nothing here is stored."""
