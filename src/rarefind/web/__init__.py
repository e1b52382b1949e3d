"""The HTTP API and the page that uses it. docs/reference/web.md describes both."""
