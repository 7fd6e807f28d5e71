"""What has happened to an answer's passages since it was given."""
