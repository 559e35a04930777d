"""Opens a file by what it holds, so that standard input and odd names work alike."""

from __future__ import annotations

import gzip
import io
import zlib

import numpy as np
import polars as pl

from ppa_lang import limits
from ppa_lang.errors import DumpError, FileError, LimitError
from ppa_lang.files.columns import LABEL
from ppa_lang.files.formats.cells import Grid, Sheet, named
from ppa_lang.files.formats.delimited import ENCODING_ADVICE, Delimited
from ppa_lang.files.formats.json_text import Document, read_json
from ppa_lang.files.formats.workbook import read_workbook
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes


def open_file(path: StrPath, options: ReadOptions) -> Grid | Sheet | Document:
    name, content = file_label(path), read_bytes(path)
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(content, name)
    if content.startswith(b"PAR1"):
        return _parquet(content, name)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(content, name, options.sheet)
    if options.encoding:
        content = decode(content, name, ENCODING_ADVICE, encoding=options.encoding).encode()
    content = content.removeprefix(b"\xef\xbb\xbf")
    if not content or content.isspace():
        raise DumpError(f"{printable(name)}: the file is empty, so there is nothing to check")
    start = b"".join(content[:1000].split())
    return read_json(content, name) if start.startswith((b"{", b"[{", b"[]", b"[[")) else Delimited(content, name)


def _unpacked(content: bytes, name: str) -> bytes:
    pieces: list[bytes] = []
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while piece := file.read(2**26):
                pieces.append(piece)
                if len(pieces) * 2**26 > limits.UNPACKED_BYTES:
                    raise LimitError(f"{printable(name)}: it unpacks to more than {limits.UNPACKED_BYTES:,} bytes")
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"{printable(name)}: this gzip file is damaged: {error}") from None
    return b"".join(pieces)


def _parquet(content: bytes, name: str) -> Sheet:
    try:
        scan = pl.scan_parquet(content)
        schema = scan.collect_schema()
        # The long layout's labels repeat, and become categories almost free of charge while they are decoded.
        text = [name for name, kind in schema.items() if kind == pl.String and fold(name) != "value"]
        frame = scan.cast(dict.fromkeys(text if "target" in schema else (), LABEL)).collect(engine="streaming")
    except (pl.exceptions.PolarsError, OSError) as error:
        raise FileError(f"{printable(name)}: this Parquet file cannot be read: {printable(str(error))}") from None
    return Sheet(name, named(frame, frame.columns, name), np.arange(1, frame.height + 1))
