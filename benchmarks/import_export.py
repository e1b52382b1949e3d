"""Time each import and export as a command and from Python, some beside a plain pandas script.

    python -m benchmarks.import_export [--rows 1000 1000000] [--ways command python pandas]

The collection has one image a row, with a path and a random vector of 128 values. The scripts do
the least that one could write by hand on the same catalog: they check nothing, know one spelling
of each file, and would double every mark if repeated. Each job runs once, in a process of its own.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

INPUTS = """
import sys
import numpy as np, pandas as pd

count = int(sys.argv[1])
random, rows = np.random.default_rng(0), pd.RangeIndex(count).to_series()
paths = "site" + (rows // 2000).astype(str) + "/IMG_" + (rows % 2000).astype(str) + ".JPG"
answers = random.choice(["yes", "no"], count)
times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows, "s")
np.save("vectors.npy", random.standard_normal((count, 128), np.float32))
tables = {
    "ids": {"id": [random.bytes(16).hex() for _ in rows], "path": paths},
    "labels": {"image": paths, "concept": random.integers(100, size=count), "relevant": answers},
    "log": {"search": rows // 50, "image": paths, "relevant": answers, "time": times},
    "metadata": {"path": paths, "site": rows // 2000, "licence": "CC BY"},
}
for name, columns in tables.items():
    pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
"""
PYTHON = """
import time
from rarefind import Collection

photos, start = Collection("collection", "external"), time.perf_counter()
photos.{}
print(time.perf_counter() - start)
"""
PANDAS = """
import os, sqlite3
import pandas as pd

catalog = sqlite3.connect("copy.sqlite")
"""
PANDAS_IMPORT = """
files = pd.read_sql("SELECT directory || name AS path, image FROM files", catalog)
table = pd.read_csv("{}.csv", dtype=str)
paths = os.getcwd() + "/" + table["image"]
pd.DataFrame(
    dict(
        search=table["{}"],
        image=paths.map(files.set_index("path")["image"]),
        relevant=table["relevant"] == "yes",
        author="me",
        time=table.get("time", "now"),
    )
).to_sql("marks", catalog, if_exists="append", index=False)
"""
PANDAS_EXPORT = """
query = '''SELECT search, id, directory || files.name, relevant, author, time, searches.name
FROM marks JOIN images ON row = marks.image JOIN files ON files.image = row
JOIN searches ON key = search ORDER BY number'''
pd.read_sql(query, catalog).to_csv("plain.csv", index=False)
"""


class Job(NamedTuple):
    command: str
    call: str
    script: str | None = None


JOBS = [
    Job("import vectors vectors.npy --ids ids.csv", "import_vectors('vectors.npy', ids='ids.csv')"),
    Job(
        "import labels labels.csv",
        "import_labels('labels.csv')",
        PANDAS_IMPORT.format("labels", "concept"),
    ),
    Job("export --log --to out/log.csv", "export_log('out/log.csv')", PANDAS_EXPORT),
    Job("import log log.csv", "import_log('log.csv')", PANDAS_IMPORT.format("log", "search")),
    Job("import metadata metadata.csv", "import_metadata('metadata.csv')"),
    Job("export --vectors --to out/v.parquet", "export_vectors('out/v.parquet')"),
    Job("export 7 --top 1000000 --to out/7.csv", "concept('7').export('out/7.csv', top=1000000)"),
]


def run(folder: Path, *arguments: str) -> tuple[float, float, bytes]:
    """Run Python, and return its seconds, its peak memory in GB (on Linux) and its output."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output.decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, output


def as_commands(folder: Path, with_pandas: bool) -> None:
    for job in JOBS:
        beside = ""
        if with_pandas and job.script:
            shutil.copy(folder / "collection/rarefind.sqlite", folder / "copy.sqlite")
            seconds, peak, _ = run(folder, "-c", PANDAS + job.script)
            beside = f"   pandas {seconds:6.2f} s {peak:5.2f} GB"
        seconds, peak, _ = run(folder, "-m", "rarefind", *job.command.split(), "-c", "collection")
        print(f"  {job.command:48}{seconds:6.2f} s {peak:5.2f} GB{beside}", flush=True)


def from_python(folder: Path) -> None:
    for job in JOBS:
        output = run(folder, "-c", PYTHON.format(job.call))[2]
        print(f"  {job.call:48}{float(output):6.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    ways = ["command", "python", "pandas"]
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways)
    arguments = parser.parse_args()
    for count in arguments.rows:
        print(f"{count:,} rows")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            run(folder, "-c", INPUTS, str(count))
            if "command" in arguments.ways:
                as_commands(folder, "pandas" in arguments.ways)
                shutil.rmtree(folder / "collection")
                shutil.rmtree(folder / "out")
            if "python" in arguments.ways:
                from_python(folder)


if __name__ == "__main__":
    main()
