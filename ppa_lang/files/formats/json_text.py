"""JSON Lines and JSON documents."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang.errors import FileError
from ppa_lang.files.formats.cells import Sheet, named
from ppa_lang.files.formats.delimited import encoding_advice
from ppa_lang.language.names import fold
from ppa_lang.text import decode, printable

_MEASURED = ("value", "elicited", "change")


@dataclass(frozen=True)
class Document:
    """Nested JSON, with its numbers as they were typed."""

    name: str
    content: bytes
    value: Any

    def lines_of(self, text: bytes, count: int) -> Ints:
        """The lines on which the text stands, if it does `count` times; else the numbers from 1."""
        pieces = self.content.split(text)[:-1]
        if len(pieces) != count:
            return np.arange(1, count + 1)
        lines: Ints = 1 + np.cumsum([piece.count(b"\n") for piece in pieces], dtype=np.int64)
        return lines


def read_json(content: bytes, name: str) -> Sheet | Document:
    top = content[: 2**20]
    if (b'"llm_answer_distribution"' in top and b'"combination"' in top) or b'"encoded_distribution"' in top:
        return Document(name, content, _parsed(content, name, 1))
    array = content[:1000].lstrip().startswith(b"[")
    frame = _by_polars(content, array)
    if frame is None:
        # Polars refuses the NaN that Python writes, names no line, and would read a run called 1.10 as 1.1.
        numbered = [(1, content)] if array else [each for each in enumerate(content.split(b"\n"), 1) if each[1].strip()]
        records = [_parsed(text, name, line) for line, text in numbered]
        frame = _from_records(records[0] if array else records, name, [] if array else [line for line, _ in numbered])
    return Sheet(name, named(frame, frame.columns, name), _lines(content, frame.height, array))


def _by_polars(content: bytes, array: bool) -> pl.DataFrame | None:
    try:
        frame = pl.read_json(content, infer_schema_length=None) if array else _lines_by_polars(content)
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        return None
    return None if any(kind.is_float() and fold(key) not in _MEASURED for key, kind in frame.schema.items()) else frame


def _lines_by_polars(content: bytes) -> pl.DataFrame:
    """Going by the first lines takes a third of the time. That holds if their keys account for every key."""
    head = pl.scan_ndjson(content, infer_schema_length=1000).collect_schema()
    schema = {key: pl.Float64 if kind.is_float() else pl.String for key, kind in head.items()}
    frame = pl.read_ndjson(content, schema=schema)
    keys = sum(content.count(f'"{each.name}":'.encode()) if each.has_nulls() else len(each) for each in frame)
    complete = keys == np.count_nonzero(np.frombuffer(content, np.uint8) == ord(":"))
    return frame if complete else pl.read_ndjson(content, infer_schema_length=None)


def _parsed(content: bytes, name: str, line: int) -> Any:
    text = decode(content, name, encoding_advice, line)
    try:
        return json.loads(
            text, parse_float=str, parse_int=str, parse_constant=lambda word: None if word == "NaN" else word
        )
    except json.JSONDecodeError as error:
        raise FileError(f"{printable(name)}:{line + error.lineno - 1}: this line is not JSON: {error.msg}.") from None
    except RecursionError:
        raise FileError(f"{printable(name)}:{line}: this JSON is nested too deeply.") from None


def _from_records(records: list[Any], name: str, lines: list[int]) -> pl.DataFrame:
    for index, record in enumerate(records):
        if not isinstance(record, dict):
            raise FileError(
                f"{printable(name)}:{lines[index] if lines else 1}: each row must be one JSON object, in braces."
            )
    keys = dict.fromkeys(key for record in records for key in record)
    return pl.DataFrame(
        {key: [_text(record.get(key)) for record in records] for key in keys}, dict.fromkeys(keys, pl.String)
    )


def _text(cell: Any) -> str | None:
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell)


def _lines(content: bytes, rows: int, array: bool) -> Ints:
    """The line on which each object opens. An array whose objects cannot be told by their braces numbers them."""
    if not array and content.count(b"\n") + (not content.endswith(b"\n")) == rows:
        return np.arange(1, rows + 1)
    characters = np.frombuffer(content, np.uint8)
    lines = 1 + np.searchsorted(np.flatnonzero(characters == ord("\n")), np.flatnonzero(characters == ord("{")))
    lines = lines if array else np.unique(lines)
    return lines if len(lines) == rows else np.arange(1, rows + 1)
