"""The Django project: tenants, documents, chat, and the pages and commands over them."""
