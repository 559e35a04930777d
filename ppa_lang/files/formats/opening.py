"""Opens a file by what it holds, so that standard input and odd names work alike."""

import gzip
import io
import os
import re
import zlib

import numpy as np
import polars as pl

from ppa_lang import limits
from ppa_lang.errors import DumpError, FileError, LimitError
from ppa_lang.files.columns import LABEL
from ppa_lang.files.formats.cells import Grid, Sheet, named
from ppa_lang.files.formats.delimited import TOP_BYTES, Delimited, encoding_advice
from ppa_lang.files.formats.json_text import Document, read_json
from ppa_lang.files.formats.workbook import read_workbook
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes

Opened = Grid | Sheet | Document

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_OTHER_FORMATS = {
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "SPSS": rb"\$FL[23]",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
}


def open_file(path: StrPath, options: ReadOptions, in_percent: bool = False) -> Opened:
    """`in_percent` says that some bare numbers will be taken for percentages."""
    name, content = file_label(path), read_bytes(path)
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(content, name)
    if content.startswith(b"PAR1"):
        return _parquet(content, name)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(content, name, options.sheet, in_percent)
    if other := next((other for other, start in _OTHER_FORMATS.items() if re.match(start, content)), None):
        raise FileError(f"{printable(name)}: this is a file of {other}, which ppa cannot read. Export it as CSV.")
    if options.encoding:
        content = decode(content, name, encoding_advice, encoding=options.encoding).encode()
    content = content.removeprefix(_BYTE_ORDER_MARK)
    if not content or content.isspace():
        raise DumpError(f"{printable(name)}: the file is empty, so there is nothing to check")
    return read_json(content, name) if _is_json(content) else Delimited(content, name)


def scan_file(path: StrPath, options: ReadOptions) -> Opened | pl.LazyFrame:
    """The same, but Parquet and plain CSV are left on the disk, to be streamed."""
    top = read_bytes(path, TOP_BYTES)
    if top.startswith(b"PAR1"):
        return pl.scan_parquet(os.fspath(path), glob=False)
    lines = top[: top.rfind(b"\n") + 1].removeprefix(_BYTE_ORDER_MARK)
    if len(top) < TOP_BYTES or options.encoding or b"\0" in top or not lines or _is_json(lines):
        return open_file(path, options)
    return Delimited(lines, file_label(path), path)


def _is_json(content: bytes) -> bool:
    return b"".join(content[:1000].split()).startswith((b"{", b"[{", b"[]", b"[["))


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
