"""What a workbook says of its cells beside their values, which calamine does not report."""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ppa_lang import limits
from ppa_lang.errors import LimitError

Place = tuple[int, int]
"""A row and a column, from 0."""

_BUILT_IN_PERCENT = ("9", "10")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class CellNotes:
    in_percent: list[Place] | None = field(default_factory=list)
    """The cells that are shown as percentages. None for the binary formats, whose styles are not read."""
    uncomputed: list[Place] = field(default_factory=list)
    merged: list[tuple[Place, Place]] | None = None
    """Only for OpenDocument: the first and the last cell of each."""


def cell_notes(content: bytes, sheet: str) -> CellNotes:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return CellNotes(in_percent=None)
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        if sum(each.file_size for each in book.infolist()) > limits.UNPACKED_BYTES:
            raise LimitError(f"the workbook unpacks to more than {limits.UNPACKED_BYTES:,} bytes")
        if "xl/workbook.xml" in book.namelist():
            return _of_excel(book, sheet)
        if "content.xml" in book.namelist():
            return _of_open_document(book.read("content.xml"), sheet)
    return CellNotes(in_percent=None)


def _of_excel(book: zipfile.ZipFile, sheet: str) -> CellNotes:
    from xlsxwriter.utility import xl_cell_to_rowcol

    workbook = ElementTree.fromstring(book.read("xl/workbook.xml"))
    notes, styles, cells = CellNotes(), _percent_styles(book), book.read(_part_of(book, workbook, sheet))
    if not styles and not re.search(rb"f(?<=[<:]f)[ >]", cells):
        return notes
    # XlsxWriter stores 0 for every formula, and asks whoever opens the file to compute them.
    to_compute = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr"))
    in_percent, line = list[Place](), -1
    for _, row in ElementTree.iterparse(io.BytesIO(cells)):
        if not row.tag.endswith("}row"):
            continue
        line = int(row.get("r", line + 2)) - 1
        for index, cell in enumerate(row):
            is_percent = cell.get("s", "0") in styles
            is_uncomputed = len(cell) > 0 and cell[0].tag.endswith("}f") and _lacks_result(cell, to_compute)
            if is_percent or is_uncomputed:
                column = xl_cell_to_rowcol(cell.attrib["r"])[1] if "r" in cell.attrib else index
                (notes.uncomputed if is_uncomputed else in_percent).append((line, column))
        row.clear()
    notes.in_percent = in_percent
    return notes


def _lacks_result(cell: ElementTree.Element, to_compute: bool) -> bool:
    result = cell.findtext("{*}v")
    return (not result and cell.get("t") not in ("str", "inlineStr")) or (to_compute and result == "0")


def _part_of(book: zipfile.ZipFile, workbook: ElementTree.Element, sheet: str) -> str:
    entry = next(each for each in workbook.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _percent_styles(book: zipfile.ZipFile) -> set[str]:
    """A % sign in quotes is only text, and leaves the number as it is."""
    if "xl/styles.xml" not in book.namelist():
        return set()
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    formats = {each.get("numFmtId") for each in own if "%" in _LITERAL.sub("", each.get("formatCode", ""))}
    of_cells = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index) for index, each in of_cells if each.get("numFmtId") in (*formats, *_BUILT_IN_PERCENT)}


def _of_open_document(content: bytes, sheet: str) -> CellNotes:
    in_percent, uncomputed, merged, line = list[Place](), list[Place](), list[tuple[Place, Place]](), 0
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    for row in next(each for each in tables if each.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        lines, column = range(line, line + _times(row, "rows-repeated")), 0
        for cell in row:
            columns = range(column, column + _times(cell, "columns-repeated"))
            if cell.get(_VALUE_TYPE) == "percentage":
                in_percent += [(down, across) for down in lines for across in columns]
            if f"{_TABLE}formula" in cell.attrib and _VALUE_TYPE not in cell.attrib and not len(cell):
                uncomputed.append((line, column))
            if (height := _times(cell, "rows-spanned")) > 1:
                merged.append(((line, column), (line + height - 1, column)))
            column = columns.stop
        line = lines.stop
    return CellNotes(in_percent, uncomputed, merged)


def _times(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
