"""The server, as the page uses it."""
