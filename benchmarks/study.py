"""The jobs of a study, on made-up records and estimates."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from commands import PPA, cost
from inputs import Study

SPEC = Path(__file__).parents[1] / "specs" / "us_income" / "us_income.ppa"
RECORDS = 4_000_000
BARE = """
import sys, polars as pl
w, pay, trip = pl.col("PWGTP"), pl.col("PINCP").fill_null(0), pl.col("JWMNP").fill_null(0)
keys = pl.col("AGEP").is_between(31, 68), pl.col("COW") <= 7, pl.col("WKHP") >= 40
scan = (pl.scan_csv if sys.argv[1].endswith("csv") else pl.scan_parquet)(sys.argv[1])
scan.group_by(keys).agg(w.sum(), pay=(w * pay).sum(), trip=(w * trip).sum()).collect(engine="streaming")
"""


def table(seed: int, folder: Path) -> Iterator[str]:
    yield "| job | time | Polars' scan and group-by | ratio |\n|---|---|---|---|"
    random = np.random.default_rng(seed)
    ends = {"STATE": 57, "PWGTP": 400, "AGEP": 100, "SEX": 3, "SCHL": 25, "MAR": 6, "ESR": 7, "COW": 10, "WKHP": 80}
    ends |= {"OCCP": 9000, "JWMNP": 120, "PINCP": 150_000}
    records = pl.DataFrame({name: random.integers(1, end, RECORDS) for name, end in ends.items()}).with_columns(
        pl.when(pl.Series(random.random(RECORDS) < 0.7)).then(name).alias(name)
        for name in ("COW", "WKHP", "JWMNP", "PINCP")
    )
    for name, write in (("csv", records.write_csv), ("parquet", records.write_parquet)):
        write(path := folder / f"records.{name}")
        ours = cost(PPA, "reference", SPEC, path, "-o", folder / "reference.csv").seconds
        bare = cost(sys.executable, "-c", BARE, path).seconds
        yield f"| `reference`, 4 million records, {name} | {ours:.2f} s | {bare:.2f} s | {ours / bare:.1f}× |"
    spec, dump = Study("lattice", 2, 20_000, seed=seed).write(folder)
    for name, words in (
        ("`suggest`, the same records, depth 3", ("suggest", SPEC, path, "--target", "above_40k")),
        ("`plan`, us_income", ("plan", SPEC, "-o", folder / "plan.jsonl")),
        (
            "`align`, us_income",
            ("align", SPEC, SPEC.with_name("estimates.csv"), "--reference", folder / "reference.csv"),
        ),
        ("`align`, 20,000 runs, pooled", ("align", spec, dump, "--reference", dump, "--pool", "question")),
    ):
        yield f"| {name} | {cost(PPA, *words).seconds:.2f} s | | |"
    for name, files in (("us_income", (SPEC, SPEC.with_name("estimates.csv"))), ("20,000 runs", (spec, dump))):
        seconds = cost(PPA, "report", *files, "-o", page := folder / "report.html").seconds
        yield f"| `report`, {name} ({page.stat().st_size / 1e6:.1f} MB) | {seconds:.2f} s | | |"
