"""A table as lines that fit the page: long text wraps in its cell, and what is still too wide goes on below."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile, zip_longest

from ppa_lang.text import WIDTH, printable, width_of, wrapped

_GAP = 2
_NARROWEST = 16
"""Text wraps to no fewer columns than this."""


class _Column:
    def __init__(self, cells: Sequence[str], is_number: bool) -> None:
        self.cells, self.is_number = [printable(cell) for cell in cells], is_number
        self.width = min(max(map(width_of, self.cells)), WIDTH)
        self.least = self.width if is_number else min(self.width, _NARROWEST)

    @cached_property
    def longest_word(self) -> int:
        return max((width_of(word) for cell in set(self.cells) for word in cell.split()), default=0)

    def lines(self, row: int, width: int) -> list[str]:
        pieces = wrapped(self.cells[row], width, hanging=1)
        paddings = (" " * (width - width_of(piece)) for piece in pieces)
        return [padding + piece if self.is_number else piece + padding for piece, padding in zip(pieces, paddings)]


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: int = 2) -> list[str]:
    """The columns in `right` hold numbers, which are aligned to the right and never wrap. Empty ones take no room."""
    columns = [_Column(cells, index in right) for index, cells in enumerate(zip(*rows)) if any(cells)]
    lines: list[str] = []
    for names, others in _parts(columns, WIDTH - indent):
        part = [*names, *others]
        shown = [row for row in range(len(rows)) if not lines or any(each.cells[row] for each in others)]
        lines += [""] if lines else []
        lines += [" " * indent + line if line else "" for line in _lines(part, _widths(part, WIDTH - indent), shown)]
    return lines


def table_of_runs(rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: int = 2) -> list[str]:
    """The last column names each row's run. If those names would squeeze the table, they stand once under it."""
    labels = [label for label in dict.fromkeys(row[-1] for row in rows) if label]
    widths = [max(map(width_of, cells)) for cells in zip(*rows)]
    if indent + _total([each for each in widths if each]) <= WIDTH or widths[-1] <= _NARROWEST:
        return table(rows, right, indent)
    short = {label: f"run {number}" for number, label in enumerate(labels, 1)}
    key = [printable(f"{' ' * indent}{name}: {label}") for label, name in short.items()]
    return [*table([[*row[:-1], short.get(row[-1], "")] for row in rows], right, indent), *key]


def _parts(columns: list[_Column], room: int) -> Iterator[tuple[list[_Column], list[_Column]]]:
    """Each part of a table that is too wide starts with the columns that name the rows."""
    if _total([each.least for each in columns]) <= room:
        yield [], columns
        return
    names = list(takewhile(lambda each: not each.is_number, columns))
    names = names if _total([each.least for each in names]) <= 2 * room // 3 else columns[:1]
    taken, part = min(_total([each.width for each in names]), 2 * room // 3), list[_Column]()
    for column in columns[len(names) :]:
        if part and _total([taken, *(each.least for each in part), column.least]) > room:
            yield names, part
            part = []
        part.append(column)
    yield names, part


def _widths(columns: list[_Column], room: int) -> list[int]:
    """The widest text gives way first, and no word is cut while any other column can wrap between its words."""
    widths = [each.width for each in columns]
    while _total(widths) > room:
        can_wrap = [index for index, each in enumerate(columns) if widths[index] > each.least]
        if not can_wrap:
            break
        between_words = [index for index in can_wrap if widths[index] > columns[index].longest_word]
        widths[max(between_words or can_wrap, key=widths.__getitem__)] -= 1
    return widths


def _lines(columns: list[_Column], widths: list[int], rows: list[int]) -> Iterator[str]:
    for row in rows:
        for pieces in zip_longest(*(each.lines(row, width) for each, width in zip(columns, widths))):
            yield (" " * _GAP).join(piece or " " * width for piece, width in zip(pieces, widths)).rstrip()


def _total(widths: list[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)
