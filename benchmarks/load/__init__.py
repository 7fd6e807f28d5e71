"""A busy support desk during a bulk import, and then more than it can take."""
