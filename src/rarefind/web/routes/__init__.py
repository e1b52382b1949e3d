"""The routes of the API. Each parses, calls the Python API and formats."""
