"""Whole commands and API calls on MANGO, on an idle machine.

python -m benchmarks.speed DATA [--keep FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.shops import parser, read_csv, write_csv
from fashion_index import FashionIndex
from fashion_index.cluster import usable_cpus


def timed(title: str, *arguments: object, cpus: int | None = None) -> float:
    allowed = sorted(os.sched_getaffinity(0))[:cpus]
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "fashion_index", *map(str, arguments)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(f"{title} failed:\n{done.stderr}")
    print(f"{title:<44}{seconds:7.2f} s", flush=True)
    return seconds


def calls(location: Path, rows: list[dict[str, str]]) -> None:
    tops = [row for row in rows if row["role"] == "top"][::5]
    with FashionIndex.open(location) as index:
        for title, call in {
            "recommend": lambda row: index.recommend(row["id"]),
            "recommend, style and where": lambda row: index.recommend(
                row["id"], style="elegant", where={"collection": 2023}
            ),
            "recommend, by image": lambda row: index.recommend(image=row["image"], role="top"),
            "similar": lambda row: index.similar(row["id"]),
        }.items():
            times = []
            for row in tops:
                started = time.perf_counter()
                call(row)
                times.append(1000 * (time.perf_counter() - started))
            print(f"{title:<44}{np.median(times):7.2f} ms, 99th percentile {np.quantile(times, 0.99):.1f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--keep", type=Path, help="a new folder in which to leave the model and the index")
    options = arguments.parse_args()
    mango = options.data / "mango"
    feed, rows = (
        mango / "catalogue.csv",
        [row | {"image": mango / row["image"]} for row in read_csv(mango / "catalogue.csv")],
    )
    print(f"{usable_cpus()} CPUs")
    with tempfile.TemporaryDirectory() as name:
        scratch, kept = Path(name), options.keep or Path(name)
        train = ("train", feed, "--outfits", mango / "outfits_train.csv", "--out", kept / "model")
        timed("train", *train)
        timed("train again", *train)
        index = ("--model", kept / "model", "--to")
        whole = timed("index", "index", feed, *index, kept / "index")
        start_up = timed("index one item", "index", write_csv(scratch / "one.csv", rows[:1]), *index, scratch / "one")
        print(f"{'  after start-up':<44}{len(rows) / (whole - start_up):7.0f} pictures/s")
        timed("index again", "index", feed, *index, kept / "index")
        timed("index on Ray Data", "index", feed, *index, scratch / "ray", "--set", "index.ray_from=0")
        timed("index on one core", "index", feed, *index, scratch / "single", cpus=1)
        timed(
            "index on Ray Data, one core", "index", feed, *index, scratch / "both", "--set", "index.ray_from=0", cpus=1
        )
        timed("demo", "demo", "--out", scratch / "demo")
        timed("demo on one core", "demo", "--out", scratch / "slow-demo", cpus=1)
        asking = ("--index", kept / "index")
        timed("recommend", "recommend", next(row["id"] for row in rows if row["role"] == "top"), *asking)
        timed("export", "export", *asking, "--out", scratch / "table.parquet")
        timed("--help", "--help")
        calls(kept / "index", rows)


if __name__ == "__main__":
    main()
