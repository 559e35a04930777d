"""A check's report for a program: JSON and CSV."""

from __future__ import annotations

import json
from dataclasses import asdict
from io import IOBase
from typing import IO, cast

import polars as pl

from ppa_lang.checks.report import Report
from ppa_lang.estimates.listing import RunFrame, with_runs
from ppa_lang.estimates.writing import write_csv


def write_check_json(report: Report, file: IO[bytes]) -> None:
    summary = {"consistent": report.consistent, "tolerance": report.tolerance, "reading": asdict(report.reading)}
    lists = {
        "scores": _nested(report.pooled_runs, report.score_rows),
        "checks": _nested(report.runs, report.check_rows()),
        "levels": _nested(report.runs, report.level_rows),
        "filled": _nested(report.runs, report.filled_rows),
        "unreached": _nested(report.runs, report.unreached_rows),
        "invalid": report.invalid,
    }
    file.write(json.dumps(summary)[:-1].encode())
    for key, frame in lists.items():
        file.write(f',\n"{key}": '.encode())
        file.flush()
        frame.write_json(cast(IOBase, file))
    file.write(b"}\n")


def write_check_csv(report: Report, file: IO[bytes], everything: bool) -> None:
    run, checks = report.check_rows(with_passed=everything)
    checks = checks.with_columns(pl.col("stated", "implied", "rows").cast(pl.List(pl.String)).list.join(" "))
    write_csv(with_runs(report.runs, run, checks), file)


def _nested(runs: pl.DataFrame, rows: RunFrame) -> pl.DataFrame:
    run = (
        runs.to_struct("run").gather(rows.run) if runs.width else pl.Series("run", [{}], pl.Struct([])).gather(rows.run)
    )
    return pl.DataFrame([run, *rows.frame])
