"""Two invented companies to try Footnote on."""
