"""Frames to files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

import polars as pl

from ppa_lang.errors import FileError
from ppa_lang.estimates.columns import as_text
from ppa_lang.estimates.spreadsheet import guarded
from ppa_lang.text import StrPath, printable, shown


def write_csv(frame: pl.DataFrame, file: IO[bytes], header: bool = True) -> None:
    guarded(frame).write_csv(file, include_header=header)


def _write_json_lines(frame: pl.DataFrame, file: IO[bytes]) -> None:
    as_text(frame).write_ndjson(file)


_WRITERS: dict[str, Callable[[pl.DataFrame, IO[bytes]], None]] = {
    "": write_csv,
    ".csv": write_csv,
    ".txt": write_csv,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
}


def check_destination(path: StrPath, inputs: Sequence[StrPath]) -> None:
    if path == "-":
        return
    name = printable(os.fspath(path))
    read = [0 if each == "-" else each for each in inputs]
    if os.path.isfile(path) and any(os.path.exists(each) and os.path.samefile(path, each) for each in read):
        raise FileError(f"{name}: this is an input, and ppa never overwrites one. Choose another name for the output.")
    if Path(path).suffix.lower() not in _WRITERS:
        raise FileError(
            f"{name}: ppa cannot write {shown(Path(path).suffix)} files. End the name in `.csv` or `.jsonl`."
        )


def write_dump(frame: pl.DataFrame, path: StrPath, inputs: Sequence[StrPath]) -> None:
    check_destination(path, inputs)
    write = _WRITERS[Path(path).suffix.lower()]
    if path == "-":
        sys.stdout.flush()
        write(frame, sys.stdout.buffer)
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:
                write(frame, file)
        else:
            _replace(Path(os.path.realpath(path)), lambda file: write(frame, file))
    except OSError as error:
        raise FileError(f"{printable(os.fspath(path))}: cannot write it: {error.strerror or error}") from None


def _replace(path: Path, write: Callable[[IO[bytes]], None]) -> None:
    """The file appears whole or not at all, and keeps the permissions of one that it replaces."""
    draft = path.with_name(f".ppa-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            write(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
