"""What one request may hold."""

MEGABYTE = 1_000_000

BODY_BYTES = 4 * MEGABYTE
UPLOAD_BYTES = 100 * MEGABYTE
"""All the pictures of one search together."""
UPLOAD_BODY_BYTES = UPLOAD_BYTES * 4 // 3 + BODY_BYTES
"""Base64 makes them a third longer."""
HEAD_BYTES = 2 * MEGABYTE
"""The address and headers. An export's address holds its filters, with every id left out."""

IDS = 20_000
PAGE = 500
EXAMPLES = 32
BOXES = 32
CHOICES = 500
TEXT = 2000
NAME = 200
