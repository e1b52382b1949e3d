"""The HTTP API and the page that uses it. docs/web.md describes both."""
