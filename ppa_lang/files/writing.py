"""Frames to files, in the format that the name ends in."""

import errno
import gzip
import io
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl

from ppa_lang.errors import FileError
from ppa_lang.files.columns import as_text
from ppa_lang.files.formats.workbook import numbers_back, write_workbook
from ppa_lang.files.spreadsheet import guarded
from ppa_lang.text import StrPath, listed, printable, read_bytes, shown, unwritable, write_file, write_text

REPLY_LOG = b'{"ppa_replies": '
"""How each line of a reply log starts."""

Header = Sequence[Sequence[str]]
"""Rows of cells, which stand for the columns' names in the formats that can have several."""
Writer = Callable[[pl.DataFrame, IO[bytes], Header], object]


def write_csv(frame: pl.DataFrame, file: IO[bytes], header: bool = True, separator: str = ",") -> None:
    guarded(frame).write_csv(file, include_header=header, separator=separator)


def _write_delimited(separator: str, frame: pl.DataFrame, file: IO[bytes], header: Header) -> None:
    if header:
        write_csv(pl.DataFrame(header, orient="row"), file, False, separator)
    write_csv(frame, file, not header, separator)


_WRITERS: dict[str, Writer] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".jsonl": lambda frame, file, _: as_text(frame).write_ndjson(file),
    ".json": lambda frame, file, _: file.write(as_text(frame).write_json().encode()),
    ".parquet": lambda frame, file, _: as_text(frame).write_parquet(file),
    ".xlsx": lambda frame, file, header: write_workbook(as_text(numbers_back(frame)), file, header or [frame.columns]),
}
_ALIASES = {"": ".csv", ".txt": ".csv", ".ndjson": ".jsonl"}


def _writer(path: Path) -> Writer:
    suffix = path.suffix.lower()
    if suffix == ".gz":
        inner = _writer(path.with_suffix(""))

        def packed(frame: pl.DataFrame, file: IO[bytes], header: Header) -> None:
            inner(frame, buffer := io.BytesIO(), header)
            file.write(gzip.compress(buffer.getbuffer(), compresslevel=3, mtime=0))

        return packed
    if (suffix := _ALIASES.get(suffix, suffix)) not in _WRITERS:
        advice = f"End the name in {listed([*map(shown, _WRITERS)], 'or')}, with `.gz` after it if you like."
        raise FileError(f"{printable(str(path))}: ppa cannot write {shown(suffix)} files. {advice}")
    return _WRITERS[suffix]


def check_destination(path: StrPath, inputs: Sequence[StrPath]) -> None:
    _writer(Path(path))
    check_not_input(path, inputs)


def check_not_input(path: StrPath, inputs: Sequence[StrPath]) -> None:
    if path != "-" and os.path.isfile(path) and read_bytes(path, len(REPLY_LOG)) == REPLY_LOG:
        raise FileError(f"{printable(os.fspath(path))}: this is a reply log, and ppa never overwrites one")
    read = [0 if each == "-" else each for each in inputs]
    if (
        path != "-"
        and os.path.isfile(path)
        and any(os.path.exists(each) and os.path.samefile(path, each) for each in read)
    ):
        name = printable(os.fspath(path))
        raise FileError(f"{name}: this is an input, and ppa never overwrites one. Choose another name for the output.")


def check_writable(path: StrPath, frame: pl.DataFrame) -> None:
    """For an output that takes money to fill: fails now if one like this could not be written."""
    if path == "-":
        return
    folder = os.path.dirname(os.path.realpath(path))
    try:
        if os.path.isdir(path):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        with tempfile.TemporaryFile(dir=folder) as file:
            _writer(Path(path))(frame, file, ())
    except OSError as error:
        raise unwritable(path, error) from None


def check_unfilled(path: StrPath) -> None:
    """For an output that could take the place of answers which cannot be had again."""
    if path != "-" and os.path.isfile(path) and os.path.getsize(path):
        raise FileError(
            f"{printable(os.fspath(path))}: it exists, and may hold answers. Remove it, or choose another name."
        )


def write_new_spec(path: StrPath, text: str) -> None:
    """A spec that is there may have been edited by hand."""
    if path != "-" and os.path.isfile(path) and read_bytes(path) not in (b"", text.encode()):
        raise FileError(f"{printable(os.fspath(path))}: it exists, and differs. Remove it, or choose another name.")
    write_text(path, text)


def write_dump(frame: pl.DataFrame, path: StrPath, inputs: Sequence[StrPath], header: Header = ()) -> None:
    check_destination(path, inputs)
    write_file(path, lambda file: _writer(Path(path))(frame, file, header))
