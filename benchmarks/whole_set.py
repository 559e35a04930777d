"""The jobs that judge a set as a whole."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from commands import PPA, cost
from inputs import Study

import ppa_lang as ppa


def table(seed: int, folder: Path) -> Iterator[str]:
    yield (
        "| input | `diagnose` | `bounds --given` | `repair --fill` | `--distance l1` | `--distance kl` "
        "|\n|---|---|---|---|---|---|"
    )
    for name, study in (
        ("2,850 runs of one split", Study("lattice", 1, 2850, seed=seed, same_shares=False)),
        ("lattice of 7 splits, one gross error", Study("lattice", 7, seed=seed)),
    ):
        spec, dump = study.write(folder)
        if study.runs == 1:
            frame = ppa.repair(spec, dump).estimates.with_row_index()
            frame.with_columns(value=pl.when(index=77).then((pl.col("value") + 0.5) % 1).otherwise("value")).drop(
                "index"
            ).write_csv(dump)
        gappy = folder / "gappy.csv"
        pl.read_csv(dump).filter(pl.col("given").ne_missing("s0=yes")).write_csv(gappy)
        repair = PPA, "repair", spec, "-o", folder / "repaired.csv"
        commands = [
            (PPA, "diagnose", spec, dump),
            (PPA, "bounds", spec, gappy, "--target", "t0", "--given", "s0=yes"),
            (*repair, gappy, "--fill"),
            (*repair, dump, "--distance", "l1"),
            (*repair, dump, "--distance", "kl"),
        ]
        yield f"| {name} | {' | '.join(f'{cost(*each, statuses=(0, 1)).seconds:.1f} s' for each in commands)} |"
