"""Other tools' file formats, from bytes to records and back. None of this sees a collection."""
