"""The search page: results as a member types, with no turn."""
