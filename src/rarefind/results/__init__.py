"""What one request sees of a search, in rows: hits, pages, tags and selections to export."""
