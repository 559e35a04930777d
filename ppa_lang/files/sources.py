"""Any file or frame, in any layout, to a table in the long one."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeIs

import polars as pl

from ppa_lang.errors import DumpError, OptionError
from ppa_lang.files.columns import LABEL
from ppa_lang.files.formats.cells import Grid, Sheet
from ppa_lang.files.formats.data_frames import from_frame
from ppa_lang.files.formats.json_text import Document
from ppa_lang.files.formats.opening import Opened, open_file
from ppa_lang.files.layouts.banners import find_banner
from ppa_lang.files.layouts.crosstab import crosstab_table
from ppa_lang.files.layouts.header_rows import likely_header, named_header
from ppa_lang.files.layouts.margins import margin_columns, margins_table
from ppa_lang.files.layouts.paper import paper_table
from ppa_lang.files.layouts.roles import described, reshapes, roles_in
from ppa_lang.files.layouts.table import Table, is_long, is_standard, long_table, renamed
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.layouts.wide import wide_table
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold, quote, suggestion
from ppa_lang.text import StrPath, listed, printable, shown


class Frame(Protocol):
    """A data frame of Polars, pandas, Arrow or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Data = StrPath | Frame | pl.LazyFrame | Sequence[Mapping[str, object]]
"""One table: a path, `-` for standard input, a data frame, or a dict for each row."""
Guess = Callable[[Sheet], Table]
"""Reads a sheet that has none of the layouts which need no spec."""


def as_list(sources: Data | Sequence[Data]) -> list[Any]:
    """A list that starts with a dict is the rows of one table."""
    if isinstance(sources, list | tuple) and not (sources and isinstance(sources[0], Mapping)):
        return list(sources)
    return [sources]


def is_path(source: object) -> TypeIs[StrPath]:
    return isinstance(source, str | os.PathLike)


def opened(
    sources: Sequence[Data | Opened], options: ReadOptions, in_percent: bool, name: str = "frame"
) -> list[Opened]:
    """One that is open already stays as it is."""
    if not sources:
        raise OptionError("no estimates were given")
    names = [f"<{name} {index + 1}>" if len(sources) > 1 else f"<{name}>" for index in range(len(sources))]
    return [_opened(*each, options, in_percent) for each in zip(sources, names)]


def _opened(source: Data | Opened, name: str, options: ReadOptions, in_percent: bool) -> Opened:
    if isinstance(source, Opened):
        return source
    return open_file(source, options, in_percent) if is_path(source) else from_frame(source, name)


def read_tables(
    sources: Sequence[Data | Opened],
    options: ReadOptions,
    words: Vocabulary,
    name: str = "frame",
    guess: Guess | None = None,
) -> list[Table]:
    in_percent = options.percent or any(column.percent for column in words.columns)
    return [_table(each, options, words, guess) for each in opened(sources, options, in_percent, name)]


def require_columns(dumps: Sequence[Table], others: Sequence[Table], words: Vocabulary) -> None:
    """A misspelt name must not leave figures unread. A file that needs no statement need not have their columns."""
    found = {column for table in (*dumps, *others) for column in table.described.values()}
    absent = [each for each in words.columns if each not in found and each.role not in ("sample", "ignore")]
    if absent and (table := next((each for each in dumps if each.wide or each.published), None)):
        names = table.wide.sheet.frame.columns if table.wide else table.frame["target"].unique().drop_nulls().to_list()
        advice = suggestion(absent[0].name, [name for name in names if name not in table.described])
        what = "column" if table.wide else "question"
        raise DumpError(
            f"{printable(table.name)}: the spec describes the {what} {listed([shown(each.name) for each in absent])}, "
            f"which is not there. {advice}".strip()
        )


def _table(cells: Opened, options: ReadOptions, words: Vocabulary, guess: Guess | None) -> Table:
    if isinstance(cells, Document):
        return paper_table(cells, words)
    if isinstance(cells, Sheet):
        return _of_sheet(cells, options, words, guess)
    for row, names in enumerate(cells.top):
        if is_standard(names) and not any(map(reshapes, described(names, {}, words).values())):
            labels = [n for n, name in enumerate(names) if fold(name) not in ("value", "elicited", "change")]
            return _of_sheet(cells.sheet(range(row, row + 1), dict.fromkeys(labels, LABEL)), options, words, guess)
    header = named_header(cells, words) if words.spec else None
    banner = find_banner(cells.top)
    if banner and (banner.asks_any(cells.top, words) or not (header or banner.is_of_a_pivot(cells.top))):
        return crosstab_table(cells, banner, words, options)
    return _of_sheet(cells.sheet(header or _long_header(cells) or likely_header(cells), {}), options, words, guess)


def _long_header(grid: Grid) -> range | None:
    return next((range(row, row + 1) for row, names in enumerate(grid.top) if is_long(names)), None)


def _of_sheet(sheet: Sheet, options: ReadOptions, words: Vocabulary, guess: Guess | None) -> Table:
    if not sheet.frame.width:
        raise DumpError(f"{printable(sheet.name)}: there are no rows, so there is nothing to check")
    names = sheet.frame.columns
    columns = described(names, sheet.parts, words)
    reshaped = [name for name, column in columns.items() if reshapes(column)]
    if (margins := margin_columns(names)) and not {margins.split, margins.branch} & {*reshaped}:
        return margins_table(sheet, margins, words)
    roles = roles_in(names, columns, words, _of_runs(options, words))
    has_subgroups = bool(roles.splits or guess) and "given" not in map(fold, names)
    if is_long(names) and not reshaped and not (has_subgroups and "value" in map(fold, names)):
        table = long_table(replace(sheet, frame=renamed(sheet.frame, roles.named)))
        return replace(table, percent=any(each.percent for each in columns.values()), described=columns)
    if guess:
        return guess(sheet)
    if not roles.figures:
        example = shown(f"column {quote(names[-1])}: P({next(iter(words.targets), 'target')})")
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.header}: no column is a target of the spec, `share` or `count`. "
            f"The columns are {listed([*map(shown, names)])}. Say in the spec what they hold, as in {example}."
        )
    return replace(wide_table(sheet, roles, words), described=columns)


def _of_runs(options: ReadOptions, words: Vocabulary) -> set[str]:
    runs = words.spec.runs if options.by is None and words.spec else options.by
    return {*map(fold, (*(runs or ()), *options.ignore))}
