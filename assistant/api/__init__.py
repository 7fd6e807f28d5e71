"""The ways in for programs: REST, an OpenAI-compatible endpoint and MCP. docs/api.md describes them."""
