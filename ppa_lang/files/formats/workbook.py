"""Excel and OpenDocument workbooks. Each cell becomes text that has only one reading."""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import IO, Any
from xml.etree import ElementTree

import polars as pl

from ppa_lang.audience import option
from ppa_lang.errors import FileError, LimitError, OptionError
from ppa_lang.files.formats.cell_notes import CellNotes, Place, cell_notes
from ppa_lang.files.formats.cells import TOP_ROWS, Grid
from ppa_lang.files.numbers import WORKBOOK
from ppa_lang.language.names import Names
from ppa_lang.text import listed, printable, shown

_ROWS, _COLUMNS, _CHARACTERS = 1_048_576, 16_384, 32_767
_PERCENTAGE = re.compile(r"-?\d+(\.\d+)?%")

Cells = list[list[Any]]


def read_workbook(content: bytes, name: str, sheet: str | None, in_percent: bool) -> Grid:
    """`in_percent` says that bare numbers will be taken for percentages."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        notes = cell_notes(content, title := _choose(book, name, sheet))
        chosen = book.get_sheet_by_name(title, load_merged_cells=notes.merged is None)
        cells: Cells = chosen.to_python(skip_empty_area=False, preserve_errors=True)
        merged = chosen.merged_cell_ranges if notes.merged is None else notes.merged
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        cause = printable(str(error).partition("\n")[0])
        raise FileError(f"{printable(name)}: this workbook cannot be read: {cause}") from None
    if in_percent and notes.in_percent is None:
        _refuse_possible_percentages(cells, name)
    _apply(notes, cells)
    _fill_down(merged, cells)
    columns = [pl.Series(str(index), _as_text(column), pl.String) for index, column in enumerate(zip(*cells))]
    first = next((index for index, column in enumerate(columns) if (column != "").any()), 0)
    frame = pl.DataFrame([column.replace("", None) for column in columns[first:]])
    return Grid(name, frame.lazy(), frame.head(TOP_ROWS), WORKBOOK)


def _choose(book: Any, name: str, sheet: str | None) -> str:
    import python_calamine as calamine

    names = Names(book.sheet_names)
    if sheet is not None:
        if (index := names.find(sheet)) is None:
            raise OptionError(f"{printable(name)}: {option('sheet')}: {names.complaint(sheet, 'one of its sheets')}")
        return names.known[index]
    visible = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
    filled = [e for e in visible if len(visible) == 1 or book.get_sheet_by_name(e, load_merged_cells=False).width]
    if len(filled) > 1:
        sheets = listed([*map(shown, filled)])
        raise FileError(f"{printable(name)}: it has the sheets {sheets}. Choose one with {option('sheet')}.")
    return str((filled or names.known)[0])


def _refuse_possible_percentages(cells: Cells, name: str) -> None:
    if any(type(cell) is float and 0 < cell < 1 for row in cells for cell in row):
        advice = "ppa cannot tell which cells of this format are shown as percentages. Save it as `.xlsx`."
        raise FileError(f"{printable(name)}: a cell such as 0.3 could be 30% or 0.3%. {advice}")


def _apply(notes: CellNotes, cells: Cells) -> None:
    for row, column in notes.in_percent or ():
        if row < len(cells) and column < len(cells[row]) and type(cells[row][column]) in (int, float):
            cells[row][column] = _in_percent(cells[row][column])
    if notes.uncomputed:
        from xlsxwriter.utility import xl_rowcol_to_cell

        height, width = (max(ends) + 1 for ends in zip(*notes.uncomputed))
        cells += [[] for _ in range(height - len(cells))]
        for line in cells:
            line += [""] * (max(width, len(cells[0])) - len(line))
        for row, column in notes.uncomputed:
            cells[row][column] = f"#UNCOMPUTED {xl_rowcol_to_cell(row, column)}"


@lru_cache(maxsize=2**16)
def _in_percent(number: float) -> str:
    return f"{Decimal(repr(number)).scaleb(2).normalize():f}%"


def _fill_down(merged: Sequence[tuple[Place, Place]], cells: Cells) -> None:
    """A merged cell holds for all its rows. Across columns it stays in the first, as a title or a banner does."""
    for (top, column), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = cells[top][column]


def _as_text(column: Sequence[Any]) -> list[str]:
    return [cell if type(cell) is str else _number(cell) if type(cell) is float else _other(cell) for cell in column]


def _number(number: float) -> str:
    """One with three decimals gets a fourth, or its point could be taken for a mark between thousands."""
    text = repr(number)
    return text + "0" if text[-4:-3] == "." and 1 <= abs(number) < 1000 else text.removesuffix(".0")


def _other(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell if isinstance(cell, int | datetime.date | datetime.time | datetime.timedelta) else cell.value)


def numbers_back(frame: pl.DataFrame) -> pl.DataFrame:
    """A sheet is read as text. Columns that would read the same as numbers go back into a workbook as numbers."""
    plain = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d*)\.\d{0,8}[1-9])$"
    return frame.with_columns(
        each.cast(pl.Float64) for each in frame if each.dtype == pl.String and each.str.contains(plain).all()
    )


def write_workbook(frame: pl.DataFrame, file: IO[bytes], header: Sequence[Sequence[str]]) -> None:
    import xlsxwriter

    longest = max((int(column.str.len_chars().max() or 0) for column in frame if column.dtype == pl.String), default=0)  # type: ignore[arg-type]
    if frame.height + len(header) > _ROWS or frame.width > _COLUMNS or longest > _CHARACTERS:
        raise LimitError(f"{frame.height:,} rows like these do not fit in a worksheet. Write `.csv` or `.parquet`.")
    with xlsxwriter.Workbook(
        file,
        {
            "constant_memory": True,
            "nan_inf_to_errors": True,
            "default_date_format": "yyyy-mm-dd",
            "remove_timezone": True,
        },
    ) as book:
        sheet, percent = book.add_worksheet("estimates"), book.add_format({"num_format": "0.0#%"})

        def write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> Any:
            """Left to itself, XlsxWriter would turn some text into formulas and links."""
            if _PERCENTAGE.fullmatch(text) and _in_percent(number := float(Decimal(text[:-1]) / 100)) == text:
                return sheet.write_number(row, column, number, percent)
            return sheet.write_string(row, column, text) if text else 0

        sheet.add_write_handler(str, write_text)
        sheet.freeze_panes(len(header), 0)
        for index, row in enumerate(chain(header, frame.iter_rows())):
            sheet.write_row(index, 0, row)
