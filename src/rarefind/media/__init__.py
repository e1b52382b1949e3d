"""Finding picture files and decoding them."""
