"""Any file or frame, in any layout, to a table in the long one."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from ppa_lang.errors import DumpError, OptionError
from ppa_lang.files.columns import LABEL
from ppa_lang.files.formats.cells import Grid, Sheet
from ppa_lang.files.formats.data_frames import from_frame
from ppa_lang.files.formats.json_text import Document
from ppa_lang.files.formats.opening import open_file
from ppa_lang.files.layouts.crosstab import crosstab_table, find_banner
from ppa_lang.files.layouts.margins import margin_columns, margins_table
from ppa_lang.files.layouts.paper import paper_table
from ppa_lang.files.layouts.table import Table, is_long, long_table
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.layouts.wide import Roles, figure_of, wide_table
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold
from ppa_lang.text import printable

Source = Any
"""A path, `-` for standard input, or a Polars, pandas or Arrow frame."""


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def read_tables(
    sources: Source | Sequence[Source],
    options: ReadOptions,
    words: Vocabulary,
    roles: Callable[[Sheet], Roles],
    name: str = "frame",
) -> list[Table]:
    """`roles` says which columns of a wide sheet are splits, and which figures."""
    sources = as_list(sources)
    if not sources:
        raise OptionError("no estimates were given")
    names = [f"<{name} {index + 1}>" if len(sources) > 1 else f"<{name}>" for index in range(len(sources))]
    opened = (
        open_file(source, options) if is_path(source) else from_frame(source, label)
        for source, label in zip(sources, names)
    )
    return [_table(each, words, roles) for each in opened]


def _table(cells: Grid | Sheet | Document, words: Vocabulary, roles: Callable[[Sheet], Roles]) -> Table:
    if isinstance(cells, Document):
        return paper_table(cells, words)
    if isinstance(cells, Grid):
        header = next((index for index, row in enumerate(cells.top) if is_long(row)), None)
        if header is not None:
            cells = cells.sheet(
                header,
                {
                    index: LABEL
                    for index, cell in enumerate(cells.top[header])
                    if fold(cell) not in ("value", "elicited", "change")
                },
            )
        elif banner := find_banner(cells.top):
            return crosstab_table(cells, banner, words)
        else:
            cells = cells.sheet(_wide_header(cells, words), {})
    if not cells.frame.width:
        raise DumpError(f"{printable(cells.name)}: there are no rows, so there is nothing to check")
    if is_long(cells.frame.columns):
        return long_table(cells)
    if columns := margin_columns(cells.frame.columns):
        return margins_table(cells, columns, words)
    return wide_table(cells, roles(cells), words)


def _wide_header(grid: Grid, words: Vocabulary) -> int:
    """The first row that names two of the spec's splits or targets; else the first that is about as full as any."""
    sizes = [sum(map(bool, row)) for row in grid.top]
    if not any(sizes):
        raise DumpError(f"{printable(grid.name)}: there are no rows, so there is nothing to check")
    naming = (
        index
        for index, row in enumerate(grid.top)
        if sum(bool(words.split(cell) or figure_of(cell, words)) for cell in row) >= 2
    )
    return next(naming, next(index for index, size in enumerate(sizes) if size > 0.7 * max(sizes)))
