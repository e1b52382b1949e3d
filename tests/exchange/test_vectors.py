import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.vectors import read_vectors

IDS = ["007", "8", "10"]
VECTORS = np.random.default_rng(0).integers(-99, 99, (3, 12)) / 8
FRAME = pd.DataFrame(VECTORS, columns=[f"v{i}" for i in range(12)]).assign(id=IDS, label=[1, 2, 3])
LISTS = pd.DataFrame({"ID": IDS, "embedding": VECTORS.tolist()})


def read(path, ids_file=None):
    batches = list(read_vectors(path, ids_file))
    return [i for batch in batches for i in batch.ids], np.vstack([b.vectors for b in batches])


def bare(separator, end="\n"):
    return "".join(
        separator.join([name, *map(str, row)]) + end for name, row in zip(IDS, VECTORS, strict=True)
    )


WITH_IDS = {
    "columns.csv": lambda path: FRAME.to_csv(path),
    "reversed.tsv": lambda path: FRAME.iloc[:, ::-1].to_csv(path, sep="\t", index=False),
    "german.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False),
    "indexed.csv": lambda path: pd.DataFrame(VECTORS, index=IDS).to_csv(path),
    "lists.csv": lambda path: LISTS.to_csv(path, index=False),
    "lists.jsonl": lambda path: LISTS.to_json(path, orient="records", lines=True),
    "lists.parquet": lambda path: LISTS.to_parquet(path),
    "columns.parquet": lambda path: FRAME.to_parquet(path),
    "texts.parquet": lambda path: LISTS.astype(str).to_parquet(path),
    "plain.npz": lambda path: np.savez(path, ids=IDS, x=VECTORS),
    "packed.npz": lambda path: np.savez_compressed(
        path, ids=np.array(IDS, "S"), vectors=np.asfortranarray(VECTORS), other=VECTORS + 1
    ),
    "spaces.txt": lambda path: path.write_text("# made today\n" + bare("  ", " \r\n")),
    "tab then spaces.txt": lambda path: path.write_text(
        "".join(line.replace(" ", "\t", 1) for line in bare(" ").splitlines(True))
    ),
    "headless.csv": lambda path: path.write_text(bare(",")),
}
WITHOUT_IDS = {
    "rows.npy": lambda path: np.save(path, VECTORS.astype(">f2")),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(VECTORS)),
    "plain.dat": lambda path: np.savetxt(path, VECTORS),
    "plain.csv": lambda path: np.savetxt(path, VECTORS, delimiter=","),
    "numbered.csv": lambda path: pd.DataFrame(VECTORS).to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_every_layout_gives_the_same_vectors(tmp_path, name):
    WITH_IDS[name](tmp_path / name)
    ids, vectors = read(tmp_path / name)
    assert (ids, vectors.tolist()) == (IDS, VECTORS.tolist())


@pytest.mark.parametrize("name", WITHOUT_IDS)
def test_rows_without_ids_are_numbered_or_named_by_another_file(tmp_path, name):
    WITHOUT_IDS[name](tmp_path / name)
    ids, vectors = read(tmp_path / name)
    assert (ids, vectors.tolist()) == (["0", "1", "2"], VECTORS.tolist())
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbf007\r\n8\r\n10\r\n\r\n")
    (tmp_path / "ids.csv").write_text("label;id\nx;007\ny;8\nz;10\n")
    assert read(tmp_path / name, tmp_path / "ids.txt")[0] == IDS
    assert read(tmp_path / name, tmp_path / "ids.csv")[0] == IDS


def test_an_id_that_looks_like_a_comment_is_kept(tmp_path):
    (tmp_path / "v.txt").write_text("#1 0.5 2\n#2 1.5 3\n")
    assert read(tmp_path / "v.txt")[0] == ["#1", "#2"]


@pytest.mark.parametrize(("count", "message"), [(2, "more vectors than"), (4, "has 4 ids")])
def test_ids_and_vectors_must_pair_up(tmp_path, count, message):
    np.save(tmp_path / "v.npy", VECTORS)
    (tmp_path / "ids.txt").write_text("\n".join("abcd"[:count]))
    with pytest.raises(InvalidInputError, match=message):
        read(tmp_path / "v.npy", tmp_path / "ids.txt")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.csv", "id,v0,v1\na,1,2\nb,1,nan\n", "line 3: the vector holds NaN"),
        ("v.csv", "id,v0,v1\na,1,2\n\nb,1,#N/A\n", "line 4: '#N/A' is not a number"),
        ("v.csv", "id,v0,v1\na,1,2\nb,1\n", "line 3: the vector has 1 values, but the first has 2"),
        ("v.csv", "id,v0,v1\na,1,2\n,1,2\n", "line 3: the id is empty"),
        ("v.csv", "id,label\na,b\n", "no column named 'vector'"),
        ("v.csv", "id,latitude,longitude\na,1,2\n", "no numbered columns"),
        ("v.csv", "id,v0,v1\n", "no vectors"),
        ("v.txt", "2 3\na 0.5 1 2\nb 1 2 3\n", "line 2: the vector has 3 values"),
        ("v.txt", "0.5 1 2\n0.5 1\n", "line 2: the vector has 2 values"),
        ("v.jsonl", json.dumps({"id": "a", "vector": [1, None]}), "line 1: the vector holds NaN"),
        ("v.jsonl", json.dumps({"id": "a", "vector": [[1], [2]]}), "line 1: .* not a number"),
        ("v.npy", "1 2 3", "not a whole NumPy file"),
    ],
)
def test_bad_vectors_get_their_line_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidInputError, match=message):
        read(tmp_path / name)


def test_pickles_cut_files_and_other_shapes_are_refused(tmp_path):
    np.savez(tmp_path / "pickle.npz", ids=np.array(IDS, object), vectors=VECTORS)
    np.save(tmp_path / "flat.npy", VECTORS[0])
    np.save(tmp_path / "cut.npy", VECTORS)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-8])
    for name, message in ("pickle.npz", "pickled"), ("flat.npy", "shape"), ("cut.npy", "ends"):
        with pytest.raises(InvalidInputError, match=message):
            read(tmp_path / name)


@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_a_large_array_is_never_held_whole(tmp_path, save):
    vectors = np.zeros((60_000, 1000), np.int8)
    save(tmp_path / "v", vectors)
    tracemalloc.start()
    count = sum(len(batch.ids) for batch in read_vectors(next(tmp_path.iterdir())))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(vectors)
    assert peak < 0.7 * vectors.nbytes


@pytest.mark.parametrize("separator", ",\t;")
def test_rows_longer_than_the_sample_are_read(tmp_path, separator):
    wide = np.random.default_rng(0).normal(size=(3, 4096))
    frames = {
        "columns.csv": pd.DataFrame(wide).add_prefix("feature_").assign(id=IDS),
        "lists.csv": pd.DataFrame({"id": IDS, "vector": wide.tolist()}),
    }
    for name, frame in frames.items():
        frame.to_csv(tmp_path / name, sep=separator, index=False)
        ids, vectors = read(tmp_path / name)
        assert (ids, vectors.tolist()) == (IDS, wide.tolist())


def test_an_absurdly_wide_array_is_refused_from_its_header(tmp_path):
    with open(tmp_path / "v.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2, 10**9)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InvalidInputError, match="transposed"):
        read(tmp_path / "v.npy")
