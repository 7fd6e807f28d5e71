"""Work across all apps: start-up, reindexing, backups, health."""
