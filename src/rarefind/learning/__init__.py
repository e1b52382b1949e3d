"""From the log to a better start for later searches: see docs/methods/learning.md."""
