"""What the documents fail to answer, and what leads may see of chats."""
