"""Results for a program: JSON and CSV."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import IO, TYPE_CHECKING

import polars as pl

from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.estimates.listing import RunFrame, with_runs
from ppa_lang.files.writing import write_csv

if TYPE_CHECKING:
    from ppa_lang.scores.score_tables import ScoreTables
    from ppa_lang.study.truth.alignment import AlignmentTables

_PIECE = 2_000
"""Rows of JSON written at a time: few enough for their text to stay in the processor's cache."""


def write_check_json(report: CheckTables, file: IO[bytes]) -> None:
    summary = {
        "consistent": report.consistent,
        "verdict": report.verdict,
        "tolerance": report.tolerance,
        "reading": asdict(report.reading),
    }
    lists: dict[str, Iterable[pl.DataFrame]] = {
        "verdicts": [nested(report.runs, report.verdict_rows)],
        "scores": [nested(report.pooled_runs, report.score_rows)],
        "checks": (nested(report.runs, batch) for batch in report.check_batches()),
        "levels": [nested(report.runs, report.level_rows)],
        "filled": [nested(report.runs, report.filled_rows)],
        "unreached": [nested(report.runs, report.unreached_rows)],
        "invalid": [report.invalid],
    }
    write_json(summary, lists, file)


def write_json(summary: dict[str, object], lists: Mapping[str, Iterable[pl.DataFrame]], file: IO[bytes]) -> None:
    """One object: the summary's keys, of which there must be one, then a list of rows for each of `lists`."""
    file.write(json.dumps(summary)[:-1].encode())
    for key, frames in lists.items():
        file.write(f',\n"{key}": ['.encode())
        for index, piece in enumerate(piece for frame in frames for piece in frame.iter_slices(_PIECE)):
            piece.write_json(text := io.BytesIO())
            file.write(b"," if index else b"")
            file.write(text.getbuffer()[1:-1])
        file.write(b"]")
    file.write(b"}\n")


def write_check_csv(report: CheckTables, file: IO[bytes], everything: bool) -> None:
    for index, (run, checks) in enumerate(report.check_batches(with_passed=everything)):
        write_csv(with_runs(report.runs, run, flattened(checks)), file, header=index == 0)


def write_scores(scores: ScoreTables, kind: str, file: IO[bytes]) -> None:
    """CSV has the ranking if there is one, else the runs."""
    if kind == "json":
        lists = {
            "runs": nested(scores.run_labels, scores.rows),
            "ranking": scores.ranking,
            "comparisons": scores.comparisons,
        }
        summary: dict[str, object] = {"metric": scores.metric, "lower_is_better": scores.lower_is_better}
        write_json(summary | {"value": scores.overall}, {key: [frame] for key, frame in lists.items()}, file)
    else:
        write_csv(scores.runs if scores.ranked is None else flattened(scores.ranking, "; "), file)


def write_alignment(alignment: AlignmentTables, seed: int, kind: str, file: IO[bytes]) -> None:
    """CSV has the wins if there are any, else the alignment."""
    if kind == "json":
        left_out = {name: getattr(alignment, name) for name in ("without_truth", "impossible", "invalid")}
        wins = [] if alignment.wins is None else [alignment.wins]
        write_json(
            {"seed": seed, **left_out}, {"alignment": [nested(alignment.runs, alignment.rows)], "wins": wins}, file
        )
    else:
        write_csv(flattened(alignment.table) if alignment.wins is None else alignment.wins, file)


def flattened(frame: pl.DataFrame, separator: str = " ") -> pl.DataFrame:
    """Lists become text with the separator between their items."""
    lists = [name for name, kind in frame.schema.items() if kind == pl.List]
    return frame.with_columns(pl.col(lists).cast(pl.List(pl.String)).list.join(separator))


def nested(runs: pl.DataFrame, rows: RunFrame) -> pl.DataFrame:
    run = (
        runs.to_struct("run").gather(rows.run) if runs.width else pl.Series("run", [{}], pl.Struct([])).gather(rows.run)
    )
    return pl.DataFrame([run, *rows.frame])


def write_tables(
    kind: str, summary: dict[str, object], runs: pl.DataFrame, tables: Mapping[str, RunFrame], file: IO[bytes]
) -> None:
    """JSON holds every table, and CSV the last."""
    if kind == "json":
        write_json(summary, {key: [nested(runs, rows)] for key, rows in tables.items()}, file)
    else:
        run, frame = list(tables.values())[-1]
        write_csv(with_runs(runs, run, flattened(frame)), file)
