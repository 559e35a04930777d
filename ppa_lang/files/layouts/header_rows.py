"""Finds a sheet's header, under any title."""

from collections.abc import Iterator, Sequence

from ppa_lang.errors import DumpError
from ppa_lang.files.formats.cells import Grid
from ppa_lang.files.formats.headers import name_of, names_only_the_stub
from ppa_lang.files.layouts.roles import described, figure_of
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import looks_like_a_number
from ppa_lang.language.names import fold
from ppa_lang.text import printable

_MOST_ROWS = 4


def named_header(grid: Grid, words: Vocabulary) -> range | None:
    """The rows whose names the spec knows best, if it knows a figure's. Of equals, the fewest and then the first."""
    best, most = None, 0
    for header in _candidates(grid.top):
        if (count := _known_columns(grid, header, words)) > most:
            best, most = header, count
        if most == len(grid.top[0]):
            break
    return best


def likely_header(grid: Grid) -> range:
    """The first row that is about as full as any, with the rows around it that it takes to name every column."""
    top, sizes = grid.top, [sum(map(bool, row)) for row in grid.top]
    if not any(sizes):
        raise DumpError(f"{printable(grid.name)}: there are no rows, so there is nothing to check")
    start = next(index for index, size in enumerate(sizes) if size > 0.7 * max(sizes))
    # A header with many blanks is less full than the first row of figures.
    above = start - 1 - (start > 1 and names_only_the_stub(top[start - 1]) and _spans(top[start - 2]))
    if _has_numbers(top[start]) and above >= 0 and _spans(top[above]) and not _has_numbers(top[above]):
        start = above
    header = range(start, start + 1)
    while len(header) < _MOST_ROWS and not _names_each(grid, header):
        below = top[header.stop : header.stop + 2]
        if header.start and _spans(top[header.start - 1]):
            header = range(header.start - 1, header.stop)
        elif len(below) == 2 and any(below[0]) and (not _has_numbers(below[0]) or names_only_the_stub(below[1])):
            header = range(header.start, header.stop + 1)
        else:
            break
    if len(header) > 1 and header.stop < len(top) and _is_of_index_names(top, header):
        return range(header.start, header.stop + 1)
    return header if _has_numbers([cell for row in top[header.stop :] for cell in row]) else range(start, start + 1)


def _candidates(top: Sequence[Sequence[str]]) -> Iterator[range]:
    filled = [[cell for cell in row if cell] for row in top]
    of_figures = (
        n for n, row in enumerate(filled) if len(row) > 1 and 2 * sum(map(looks_like_a_number, row)) > len(row)
    )
    # Labels may be numbers too, such as years, so the search goes a little past the first row of those.
    stop = min(next(of_figures, len(top)) + _MOST_ROWS - 1, len(top))
    for rows in range(1, _MOST_ROWS + 1):
        yield from (range(n, n + rows) for n in range(stop - rows + 1) if all(filled[n : n + rows]))


def _known_columns(grid: Grid, header: range, words: Vocabulary) -> int:
    parts = {name_of(each): each for each in grid.parts(header) if each}
    columns, of_runs = described(list(parts), parts, words), map(fold, (words.spec and words.spec.runs) or ())
    labels = {name for name in parts if name in columns or words.split(name)} | ({*map(fold, parts)} & {*of_runs})
    figures = {name for name, column in columns.items() if column.role in ("figure", "value")}
    for name in parts.keys() - labels:
        figure = figure_of(name, words)
        is_known = figure and (not figure.outcome or figure.outcome in words.targets[figure.target].entries)
        if is_known or fold(name) == "value":
            figures.add(name)
    return len(labels | figures) if figures else 0


def _has_numbers(row: Sequence[str]) -> bool:
    return any(map(looks_like_a_number, row))


def _spans(row: Sequence[str]) -> bool:
    """A title has one cell, on the left."""
    return any(row[1:]) and not (sum(map(bool, row)) == 1 and len(max(row, key=len)) > 40)


def _names_each(grid: Grid, header: range) -> bool:
    """The first column may go unnamed, as an index does; and so may one that is empty."""
    used = [any(column) for column in zip(*grid.top[header.stop :])]
    names = [fold(name) for name, is_used in zip(grid.names(header), used) if is_used]
    return all(names[1:]) and len(set(names)) == len(names)


def _is_of_index_names(top: Sequence[Sequence[str]], header: range) -> bool:
    return not names_only_the_stub(top[header.stop - 1]) and names_only_the_stub(top[header.stop])
