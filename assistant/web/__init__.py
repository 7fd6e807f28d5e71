"""Pages and the chat socket. They parse, call an access function or an action, and render."""
