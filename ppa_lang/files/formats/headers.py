"""Joins a header of several rows, as pivot tables have, into one name for each column."""

from collections.abc import Sequence
from itertools import groupby

Parts = tuple[str, ...]
"""The labels over a column, from the top."""


def name_of(parts: Parts) -> str:
    return ".".join(parts)


def joined(rows: Sequence[Sequence[str]]) -> list[Parts]:
    """A label stands over its first column only, or is repeated over each. The first column has just its lowest."""
    stub = [cell for cell in rows[-1] if cell] if len(rows) > 1 and names_only_the_stub(rows[-1]) else []
    first = max(len(stub), 1)
    columns = [list(cells) for cells in zip(*(rows[:-1] if stub else rows))]
    parts: list[Parts] = [(name,) for name in stub] or [tuple(filter(None, cells))[-1:] for cells in columns[:1]]
    for index, cells in enumerate(columns[first:], first):
        # The blanks above a column's first label continue the labels to their left.
        if index > first and (blanks := next((level for level, cell in enumerate(cells) if cell), 0)):
            cells[:blanks] = columns[index - 1][:blanks]
        parts.append(tuple(label for label, _ in groupby(filter(None, cells))))
    return parts


def names_only_the_stub(row: Sequence[str]) -> bool:
    """pandas gives the names of the columns on the left a row of their own."""
    filled = sum(map(bool, row))
    return 0 < filled < len(row) and all(row[:filled])
