"""What the catalog can answer without a vector: look-up, filters, events and records."""
