"""A check's report for a program: JSON and CSV."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import IO

import polars as pl

from ppa_lang.checks.report import Report
from ppa_lang.estimates.listing import RunFrame, with_runs
from ppa_lang.estimates.writing import write_csv


def write_check_json(report: Report, file: IO[bytes]) -> None:
    summary = {"consistent": report.consistent, "tolerance": report.tolerance, "reading": asdict(report.reading)}
    lists: dict[str, Iterable[pl.DataFrame]] = {
        "scores": [_nested(report.pooled_runs, report.score_rows)],
        "checks": (_nested(report.runs, batch) for batch in report.check_batches()),
        "levels": [_nested(report.runs, report.level_rows)],
        "filled": [_nested(report.runs, report.filled_rows)],
        "unreached": [_nested(report.runs, report.unreached_rows)],
        "invalid": [report.invalid],
    }
    file.write(json.dumps(summary)[:-1].encode())
    for key, frames in lists.items():
        file.write(f',\n"{key}": ['.encode())
        for index, piece in enumerate(piece for frame in frames for piece in frame.iter_slices(50_000)):
            file.write(b"," * (index > 0) + piece.write_json()[1:-1].encode())
        file.write(b"]")
    file.write(b"}\n")


def write_check_csv(report: Report, file: IO[bytes], everything: bool) -> None:
    for index, (run, checks) in enumerate(report.check_batches(with_passed=everything)):
        checks = checks.with_columns(pl.col("stated", "implied", "rows").cast(pl.List(pl.String)).list.join(" "))
        write_csv(with_runs(report.runs, run, checks), file, header=index == 0)


def _nested(runs: pl.DataFrame, rows: RunFrame) -> pl.DataFrame:
    run = (
        runs.to_struct("run").gather(rows.run) if runs.width else pl.Series("run", [{}], pl.Struct([])).gather(rows.run)
    )
    return pl.DataFrame([run, *rows.frame])
