"""One module per file format. Each has `parse(data, draft)`, which adds the file's blocks to the draft."""
