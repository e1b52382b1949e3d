"""In and out of a collection: imports, exports, concept files and backups."""
