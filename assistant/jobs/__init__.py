"""Background work as database rows, and the two runners that work them off."""
