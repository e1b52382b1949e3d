"""The catalog's format. Version N is the result of the first N migrations.

A released migration never changes: append a new one, and never let it delete a mark.
"""

import json
import os
import secrets
import zipfile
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


_VERSION_2 = """
-- The marks of one action. `origin` says how their images were chosen. `key` is a client's own
-- name for the action, which makes it safe to send twice. `details` is JSON.
CREATE TABLE batches (
    batch INTEGER PRIMARY KEY,
    origin TEXT NOT NULL,
    key TEXT UNIQUE,
    undoes INTEGER REFERENCES batches,
    details TEXT
);
INSERT INTO batches (batch, origin) VALUES (0, 'unknown');
-- From here on `marks.box` may hold several boxes, four numbers each, and `vector` one for each.
ALTER TABLE marks ADD COLUMN batch INTEGER NOT NULL DEFAULT 0;
CREATE INDEX marks_by_batch ON marks (batch) WHERE batch;

-- The images that an audit drew, whether or not they are answered yet.
CREATE TABLE draws (
    search TEXT NOT NULL REFERENCES searches,
    batch INTEGER NOT NULL REFERENCES batches,
    image INTEGER NOT NULL REFERENCES images,
    chance REAL NOT NULL,
    PRIMARY KEY (search, batch, image)
) WITHOUT ROWID;

-- An image's place in its file: a page from 1, or seconds into a clip. `files.image` names a
-- file's first image, and each later one names that in `first`.
ALTER TABLE images ADD COLUMN page INTEGER;
ALTER TABLE images ADD COLUMN seconds REAL;
ALTER TABLE images ADD COLUMN first INTEGER REFERENCES images;
CREATE INDEX images_by_first ON images (first) WHERE first IS NOT NULL;

-- Further vectors of images, beside the whole picture's. `row` is the position in views/NAME/,
-- and an image's latest row counts. A close-up has a `box`, the `strength` of its change, and
-- as its `basis` a checksum of the frames that gave the background.
CREATE TABLE image_views (
    view TEXT NOT NULL,
    row INTEGER NOT NULL,
    image INTEGER NOT NULL REFERENCES images,
    checksum INTEGER NOT NULL,
    box TEXT,
    strength REAL,
    basis INTEGER,
    PRIMARY KEY (view, row)
) WITHOUT ROWID;
CREATE INDEX views_by_image ON image_views (image, view);
-- The groups of pictures whose close-ups are up to date, each as a digest of its rows.
CREATE TABLE compared_groups (digest BLOB PRIMARY KEY) WITHOUT ROWID;
-- The share of the encoder's input side at which a region was encoded.
ALTER TABLE regions ADD COLUMN scale REAL NOT NULL DEFAULT 1;

-- A search's examples, with their vectors so that it outlives their files. One with an `origin`
-- is a mark from a concept file. `views` holds its further vectors by name, as safetensors.
CREATE TABLE examples (
    search TEXT NOT NULL REFERENCES searches,
    number INTEGER NOT NULL,
    vector BLOB NOT NULL,
    image TEXT,
    preview BLOB,
    relevant INTEGER NOT NULL,
    origin TEXT,
    views BLOB,
    PRIMARY KEY (search, number)
);
CREATE TABLE new_searches (
    key TEXT PRIMARY KEY,
    name TEXT,
    deleted INTEGER NOT NULL DEFAULT 0,
    created TEXT NOT NULL,
    text TEXT,
    vector BLOB,
    options TEXT NOT NULL
);
INSERT INTO new_searches
SELECT key, name, deleted, created, text, vector, json_remove(options, '$.carried')
FROM searches ORDER BY rowid;
DROP TABLE searches;
ALTER TABLE new_searches RENAME TO searches;
CREATE UNIQUE INDEX concepts ON searches (name) WHERE name IS NOT NULL AND NOT deleted;

-- Learned models as .npz, in the order in which they were put into use.
CREATE TABLE models (token TEXT NOT NULL UNIQUE, arrays BLOB NOT NULL);
DELETE FROM settings WHERE key IN ('generation', 'lessons')
"""


_VERSION_3 = """
-- `detail` is a finer sketch. `stamp` is new whenever an image's files or its date change.
ALTER TABLE images ADD COLUMN detail BLOB;
ALTER TABLE images ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;

-- The files that are not read whole, each by its first image, and the damage found in them.
CREATE TABLE readings (
    image INTEGER PRIMARY KEY REFERENCES images,
    state TEXT NOT NULL,
    problem TEXT
);
-- Earlier releases left out later pages, misread some pictures and dates, and skipped more files.
INSERT INTO readings SELECT row, 'outdated', NULL FROM images WHERE sketch IS NOT NULL;
UPDATE files SET size = NULL WHERE image IS NULL;

-- A companion is a RAW file that holds the same shot as the JPEG beside it.
ALTER TABLE files ADD COLUMN companion INTEGER NOT NULL DEFAULT 0;
CREATE INDEX files_by_name ON files (name);

-- XMP sidecars with any time taken that they give, and the images' own times that those replace.
CREATE TABLE sidecars (
    directory BLOB NOT NULL,
    name BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified,
    changed INTEGER,
    taken TEXT,
    PRIMARY KEY (directory, name)
) WITHOUT ROWID;
CREATE TABLE corrections (
    image INTEGER PRIMARY KEY REFERENCES images,
    own TEXT
)
"""


def _run(database: Database, script: str) -> None:
    # executescript() would commit, and a migration must be one transaction.
    for statement in script.split(";"):
        database.rows(statement)


def _to_version_1(database: Database) -> None:
    _run(database, _VERSION_1)


def _to_version_2(database: Database) -> None:
    """Version 1 kept models and previews in files, and a search's examples in one blob."""
    folder = database.path.parent
    tokens = json.loads(database.value("SELECT value FROM settings WHERE key = 'lessons'") or "[]")
    queries = database.rows("SELECT key, examples, example_vectors, options FROM searches")
    _run(database, _VERSION_2)
    for token in tokens:
        if zipfile.is_zipfile(model := folder / "models" / f"lesson-{token}.npz"):
            database.rows("INSERT INTO models VALUES (?, ?)", token, model.read_bytes())
    for key, examples, vectors, options in queries:
        images, carried = json.loads(examples), json.loads(options).get("carried", [])
        answers = [(True, None)] * (len(images) - len(carried)) + [(c, "unknown") for c in carried]
        for number, (image, answer) in enumerate(zip(images, answers, strict=True)):
            size = len(vectors) // len(images)
            preview = folder / "cache" / "examples" / f"{key.encode().hex()}-{number}.jpg"
            database.rows(
                "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                *(key, number, vectors[number * size : (number + 1) * size], image),
                *(preview.read_bytes() if os.path.isfile(preview) else None, *answer),
            )
    version = json.dumps([secrets.token_hex(8)] * 2)
    database.rows("INSERT INTO settings VALUES ('version', ?)", version)


def _to_version_3(database: Database) -> None:
    _run(database, _VERSION_3)


MIGRATIONS: list[Callable[[Database], None]] = [_to_version_1, _to_version_2, _to_version_3]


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
