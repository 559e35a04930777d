"""Array types, and grouping by integer keys."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# With `np.floating[Any]`, mypy tries every overload of each numpy call, and takes minutes over a nested one.
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def number(*columns: Ints) -> tuple[Ints, Ints]:
    """Numbers the distinct rows of columns of integers, in order of first appearance.

    Returns each row's number, and each number's first row.
    """
    keys, size = _pack(columns)
    count = len(keys)
    if size > 4 * count + 1024:
        keys, size = _compress(keys)
    # Fresh memory costs more than arithmetic here, so the work arrays are narrow and `keys` is reused.
    narrow: Any = np.int32 if count < 2**31 else np.int64
    table, rows = np.full(size, count, narrow), np.arange(count, dtype=narrow)
    np.minimum.at(table, keys, rows)
    first = (
        np.flatnonzero(table.take(keys) == rows)
        if size > count // 8
        else np.sort(table[table < count]).astype(np.int64)
    )
    if len(first) == count:
        keys[:] = rows
        return keys, first
    table[keys[first]] = rows[: len(first)]
    keys[:] = table.take(keys)
    return keys, first


def number_rows(rows: Ints) -> tuple[Ints, Ints]:
    return number(*np.ascontiguousarray(rows.T), np.zeros(len(rows), np.int8))


def find(table: Ints, wanted: Ints) -> Ints:
    """Where each wanted key, or row of keys, first stands in the table; -1 if nowhere."""
    both = np.concatenate([table, wanted])
    numbers, first = number(both) if both.ndim == 1 else number_rows(both)
    found = first[numbers[len(table) :]]
    return np.where(found < len(table), found, -1)


def spans(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The ranges start..start+count laid end to end: which range each item is from, and the item."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - offsets(counts)[:-1])[owner]


def offsets(counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def join(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Every pair of positions that hold equal keys, in the order of the left."""
    order = np.argsort(right, kind="stable")
    ordered = right[order]
    starts = np.searchsorted(ordered, left)
    owner, items = spans(starts, np.searchsorted(ordered, left, side="right") - starts)
    return owner, order[items]


def add_by(groups: Ints, values: NDArray[Any], size: int) -> Floats:
    """Sums the values' first axis by group."""
    width = int(np.prod(values.shape[1:]))
    keys = groups if width == 1 else (groups[:, None].astype(np.int64) * width + np.arange(width)).ravel()
    sums = np.bincount(keys, values.ravel(), size * width)
    return sums.astype(np.float64, copy=False).reshape(size, *values.shape[1:])


def ratio(top: NDArray[Any] | float, bottom: NDArray[Any] | float, otherwise: float = np.nan) -> Floats:
    """The quotient, or `otherwise` where the divisor is 0."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise, np.float64)
    np.divide(top, bottom, out=out, where=np.not_equal(bottom, 0))
    return out


def _pack(columns: Iterable[Ints]) -> tuple[Ints, int]:
    keys: Ints | None = None
    size = 1
    for column in columns:
        least = int(column.min(initial=0))
        radix = int(column.max(initial=0)) - least + 1
        if keys is None:
            keys = column.astype(np.int64)
        elif radix > 1:
            if size * radix >= 2**63:
                keys, size = _compress(keys)
            keys *= radix
            keys += column
        if least:
            keys -= least
        size *= radix
    assert keys is not None
    return keys, size


def _compress(keys: Ints) -> tuple[Ints, int]:
    distinct, inverse = np.unique(keys, return_inverse=True)
    return inverse, len(distinct)
