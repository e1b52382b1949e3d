"""Both papers' comparisons, on any labelled vectors."""
