"""The catalog's format. Version N is the result of the first N migrations.

A released migration never changes: append a new one, and never let it delete a mark.
"""

from collections.abc import Callable

from rarefind.errors import StorageError
from rarefind.store.database import Database

_VERSION_1 = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Never deleted, since `row` is the position of the image's vector.
CREATE TABLE images (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    checksum INTEGER NOT NULL,
    present INTEGER NOT NULL DEFAULT 1,
    tiled INTEGER NOT NULL DEFAULT 0,
    width INTEGER,
    height INTEGER,
    taken TEXT,
    camera TEXT,
    pixel_digest BLOB,
    sketch BLOB
);
CREATE INDEX absent_images ON images (pixel_digest) WHERE NOT present;
CREATE INDEX images_by_date ON images (taken) WHERE taken IS NOT NULL;
CREATE INDEX images_by_camera ON images (camera) WHERE camera IS NOT NULL;

CREATE TABLE regions (
    row INTEGER PRIMARY KEY,
    image INTEGER NOT NULL REFERENCES images,
    checksum INTEGER NOT NULL,
    box_left REAL NOT NULL,
    box_top REAL NOT NULL,
    box_right REAL NOT NULL,
    box_bottom REAL NOT NULL
);
CREATE INDEX regions_by_image ON regions (image);

-- Paths are bytes, since not every file name is text. Folders end in a separator.
CREATE TABLE folders (
    role TEXT NOT NULL,
    path BLOB NOT NULL,
    PRIMARY KEY (role, path)
) WITHOUT ROWID;
CREATE TABLE files (
    directory BLOB NOT NULL,
    name BLOB NOT NULL,
    size INTEGER,
    modified,
    changed INTEGER,
    image INTEGER REFERENCES images,
    problem TEXT,
    missing INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (directory, name)
) WITHOUT ROWID;
CREATE INDEX files_by_image ON files (image, missing);

CREATE TABLE metadata (
    image INTEGER NOT NULL REFERENCES images,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (image, name)
) WITHOUT ROWID;
CREATE INDEX metadata_by_value ON metadata (name, value);

CREATE TABLE searches (
    key TEXT PRIMARY KEY,
    name TEXT,
    deleted INTEGER NOT NULL DEFAULT 0,
    created TEXT NOT NULL,
    text TEXT,
    vector BLOB,
    examples TEXT NOT NULL,
    example_vectors BLOB,
    options TEXT NOT NULL
);
CREATE UNIQUE INDEX concepts ON searches (name) WHERE name IS NOT NULL AND NOT deleted;

-- Append-only. The latest row for an image in a search counts, and NULL withdraws the mark.
CREATE TABLE marks (
    number INTEGER PRIMARY KEY,
    search TEXT NOT NULL REFERENCES searches,
    image INTEGER NOT NULL REFERENCES images,
    relevant INTEGER,
    author TEXT NOT NULL,
    time TEXT NOT NULL,
    box TEXT,
    vector BLOB
);
CREATE INDEX marks_by_search ON marks (search, image);
CREATE INDEX marks_by_image ON marks (image)
"""


def _create_tables(database: Database) -> None:
    # executescript() would commit, and a migration must be one transaction.
    for statement in _VERSION_1.split(";"):
        database.rows(statement)


MIGRATIONS: list[Callable[[Database], None]] = [_create_tables]


def format_version(database: Database) -> int:
    return int(database.value("PRAGMA user_version"))


def migrate(database: Database) -> None:
    """Bring the catalog to the newest format, each step in one transaction with its record."""
    found, newest = format_version(database), len(MIGRATIONS)
    if found > newest:
        raise StorageError(
            f"{database.path.parent} has format version {found}, from a newer rarefind; "
            f"this one reads up to version {newest}. Upgrade rarefind to open it."
        )
    if found == 0:
        with database.exclusive():
            database.rows("PRAGMA journal_mode = WAL")
    for version in range(found, newest):
        with database.writing():
            if format_version(database) == version:  # Or another process was quicker.
                MIGRATIONS[version](database)
                database.rows(f"PRAGMA user_version = {version + 1}")
