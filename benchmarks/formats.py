"""Reading each format, against the library's bare read of the same file."""

import gzip
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
from inputs import Study

import ppa_lang as ppa
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import read_tables


def seconds(call: Callable[[], object]) -> float:
    times = []
    while len(times) < 5 and sum(times) < 4:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def table(seed: int, folder: Path) -> Iterator[str]:
    yield "| format | bare read, s | to ppa's rows, s | ratio, at most 4× | whole `check`, s |\n|---|---|---|---|---|"
    spec_path, dump_path = Study("lattice", 2, 58_824, seed=seed, same_shares=False).write(folder)
    spec, frame = ppa.load(spec_path), pl.read_csv(dump_path)
    words = Vocabulary(spec)
    tabs, semicolons = {"separator": "\t"}, {"separator": ";", "decimal_comma": True}
    formats = {
        "CSV": (frame.write_csv, pl.read_csv),
        "TSV": (partial(frame.write_csv, **tabs), partial(pl.read_csv, **tabs)),
        "semicolons and decimal commas": (partial(frame.write_csv, **semicolons), partial(pl.read_csv, **semicolons)),
        "gzip": (lambda path: path.write_bytes(gzip.compress(Path(dump_path).read_bytes(), 6)), pl.read_csv),
        "JSON Lines": (frame.write_ndjson, pl.read_ndjson),
        "JSON array": (frame.write_json, pl.read_json),
        "Parquet": (frame.write_parquet, pl.read_parquet),
        "Excel, 100,000 rows": (frame.head(100_000).write_excel, pl.read_excel),
    }
    for name, (write, read) in formats.items():
        write(path := folder / ("dump.xlsx" if "Excel" in name else "dump"))
        bare = seconds(partial(read, path))
        ours = seconds(partial(read_tables, [path], ReadOptions(), words))
        whole = seconds(partial(ppa.check, spec, path))
        yield (
            f"| {name} | {bare:.3f} | {ours:.3f} | {ours / bare:.1f}×{' (missed)' * (ours > 4 * bare)} | {whole:.2f} |"
        )
