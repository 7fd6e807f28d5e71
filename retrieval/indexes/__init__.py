"""The search indexes: one in a file, and one on an Elasticsearch or OpenSearch server."""
