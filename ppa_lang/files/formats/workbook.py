"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from typing import IO, Any

import polars as pl

from ppa_lang.errors import FileError, LimitError, OptionError
from ppa_lang.files.formats.cells import TOP_ROWS, Grid
from ppa_lang.language.names import Names
from ppa_lang.text import listed, printable, shown

_ROWS, _COLUMNS, _CHARACTERS = 1_048_576, 16_384, 32_767


def read_workbook(content: bytes, name: str, sheet: str | None) -> Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        chosen = _choose(book, name, sheet)
        cells = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="string").to_polars()
        # As text, a number keeps only nine decimals, so the sheet is read again as numbers.
        exact = book.load_sheet(chosen, header_row=None, skip_rows=0, dtypes="float").to_polars()
        cells = cells.with_columns(map(_restored, cells, exact))
    except fastexcel.FastExcelError as error:
        raise FileError(
            f"{printable(name)}: this workbook cannot be read: {printable(str(error).splitlines()[0])}"
        ) from None
    return Grid(name, cells.lazy(), cells.head(TOP_ROWS))


def _choose(book: Any, name: str, sheet: str | None) -> str:
    names = Names(book.sheet_names)
    if len(names.known) == 1 and sheet is None:
        return names.known[0]
    if sheet is not None:
        if (index := names.find(sheet)) is None:
            raise OptionError(f"{printable(name)}: --sheet: {names.complaint(sheet, 'one of its sheets')}")
        return names.known[index]
    filled = [each for each in names.known if book.load_sheet(each, header_row=None, n_rows=1).width]
    if len(filled) > 1:
        raise FileError(
            f"{printable(name)}: it has the sheets {listed([*map(shown, filled)])}. Choose one with --sheet."
        )
    return (filled or names.known)[0]


def numbers_back(frame: pl.DataFrame) -> pl.DataFrame:
    """A sheet is read as text. Columns that would read the same as numbers go back into a workbook as numbers."""
    plain = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d*)\.\d{0,8}[1-9])$"
    return frame.with_columns(
        each.cast(pl.Float64) for each in frame if each.dtype == pl.String and each.str.contains(plain).all()
    )


def _restored(text: pl.Series, numbers: pl.Series) -> pl.Series:
    lost = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(lost, text).rename(text.name)


def write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    longest = max((int(column.str.len_chars().max() or 0) for column in frame if column.dtype == pl.String), default=0)  # type: ignore[arg-type]
    if frame.height >= _ROWS or frame.width > _COLUMNS or longest > _CHARACTERS:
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
        sheet = book.add_worksheet("estimates")
        # Left to itself, XlsxWriter would turn some text into formulas and links.
        sheet.add_write_handler(
            str, lambda sheet, row, column, text, *_: sheet.write_string(row, column, text) if text else 0
        )
        sheet.write_row(0, 0, frame.columns)
        sheet.freeze_panes(1, 0)
        for index, row in enumerate(frame.iter_rows()):
            sheet.write_row(index + 1, 0, row)
