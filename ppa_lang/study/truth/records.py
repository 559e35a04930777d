"""Weighted survey records, scanned and never held whole."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ppa_lang.audience import decimal_marks
from ppa_lang.errors import DumpError, FileError
from ppa_lang.files.columns import numbers
from ppa_lang.files.numbers import UNANSWERED, parse_numbers
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.spec import Attribute, Spec
from ppa_lang.language.value_sets import HIGHEST, Domain, ValueSet
from ppa_lang.study.truth.record_files import RecordFile
from ppa_lang.study.truth.variables import BLANK, Variable
from ppa_lang.text import counted, printable, shown

WEIGHT, _INVALID = "\0weight", "\0invalid"
_WEIGHTS = Domain("real", ValueSet(((Decimal(0), 0), HIGHEST)))
_BOOLEANS = ("false", "no", "0"), ("true", "yes", "1")
"""Names of values that a Boolean cell can stand for."""


class Records:
    """A query sees a column for each attribute, by its name: a number, a listed value's position, or null."""

    def __init__(self, spec: Spec, source: Any, attributes: Sequence[Attribute], options: ReadOptions) -> None:
        weight = [Attribute(WEIGHT, _WEIGHTS, spec.weight)] if spec.weight else []
        self.attributes = [*{each.name: each for each in attributes}.values(), *weight]
        self._file = RecordFile(source, [*map(_column_of, self.attributes)], options)
        self.name = self._file.name
        listed = {_column_of(each) for each in self.attributes if each.domain.kind == "listed"}
        self._plain = [name for name in map(_column_of, self.attributes) if name not in listed]
        """The columns that are taken to hold plain numbers."""

    def collect(self, queries: Callable[[pl.LazyFrame], list[pl.LazyFrame]]) -> list[pl.DataFrame]:
        """Raises `DumpError` if any record has a value outside its attribute's domain."""
        try:
            raw = self._scan()
            read = {each.name: self._read(each, raw) for each in self.attributes}
            invalid = pl.any_horizontal(False, *(bad for _, bad in read.values())).alias(_INVALID)
            records = raw.select(invalid, *(value.alias(name) for name, (value, _) in read.items()))
            records = records if WEIGHT in read else records.with_columns(pl.lit(1.0).alias(WEIGHT))
            faults, *results = pl.collect_all(
                [records.select(pl.col(_INVALID).any()), *queries(records)], engine="streaming"
            )
            if faults.item():
                found = (self._fault(raw, each, read[each.name][1]) for each in self.attributes)
                raise DumpError("\n".join(filter(None, found)))
        except pl.exceptions.PolarsError as error:
            # Numbers are parsed by the scan, unless some cell (`NA`, a stray space, a mistake) needs a closer look.
            if not self._plain:
                raise FileError(f"{self.name}: cannot read it: {printable(str(error).splitlines()[0])}") from None
            self._plain = []
            return self.collect(queries)
        return results

    def _scan(self) -> pl.LazyFrame:
        """Without empty rows."""
        raw = self._file.scan(self._plain)
        if len(raw.collect_schema()) == 1:
            return raw
        has_weights = any(each.name == WEIGHT for each in self.attributes)
        telling = [self._file.column(_column_of(each)) for each in self.attributes] if has_weights else [pl.all()]
        return raw.filter(pl.any_horizontal(each.is_not_null() for each in telling))

    def _read(self, attribute: Attribute, raw: pl.LazyFrame) -> tuple[pl.Expr, pl.Expr]:
        """The value, and whether it is outside the domain."""
        domain, name = attribute.domain, _column_of(attribute)
        cell, dtype = self._file.column(name), self._file.dtype(name, raw)
        if dtype.is_numeric():
            # A single-precision 0.1 means 0.1, and is not above it.
            value = (cell.cast(pl.String) if dtype == pl.Float32 else cell).cast(pl.Float64)
            value = value.fill_nan(None) if dtype.is_float() else value
            text, blank = value.cast(pl.String), value.is_null()
        else:
            text = cell.cast(pl.String).str.strip_chars()
            blank = text.is_null() | text.str.to_lowercase().is_in(UNANSWERED)
            value = text.map_batches(partial(_as_numbers, self._file), pl.Float64, is_elementwise=True)
        if domain.kind == "listed":
            value = _position(text, domain.names)
            blank, inside = blank & value.is_null(), value.is_not_null()
        else:
            inside = _is_in_ranges(value, domain.values)
            if domain.kind == "integer" and not dtype.is_integer():
                inside &= value == value.floor()
        default = None if attribute.default == "missing" and domain.values.missing else attribute.default
        if default is not None:
            value = value.fill_null(domain.names.index(default) if domain.kind == "listed" else float(default))
        allowed = default is not None or domain.values.missing
        return value, ~(inside.fill_null(False) | (blank & allowed))

    def _fault(self, raw: pl.LazyFrame, attribute: Attribute, bad: pl.Expr) -> str | None:
        name = _column_of(attribute)
        found = raw.select(self._file.column(name).alias("cell"), bad=bad).with_row_index("record", 1).filter("bad")
        count, record, cell = found.select(pl.len(), pl.first("record", "cell")).collect(engine="streaming").row(0)
        if not count:
            return None
        text = "" if cell is None else str(cell).removesuffix(".0")
        what, advice = f"is outside the domain of {shown(attribute.name)}", ""
        if attribute.name == WEIGHT:
            what = "is not a weight of 0 or more"
        elif not text:
            advice = " Give the attribute `or missing` or a `default`."
        if len(parse_numbers(pl.Series([text]), self._file.separator, self._file.options.decimal).ambiguous):
            advice = f" Say which is the decimal mark: {decimal_marks()}"
        example = shown(text) if text else "blank"
        where = f"{self.name}: in {counted(count, 'record')}"
        return f"{where}, {shown(name)} {what}. In record {record:,} it is {example}.{advice}"


def _column_of(attribute: Attribute) -> str:
    return attribute.column or attribute.name


def _is_in_ranges(value: pl.Expr, values: ValueSet) -> pl.Expr:
    ranges = []
    for (low, is_open_below), (high, is_closed_above) in values.intervals():
        above = value > float(low) if is_open_below else value >= float(low)
        below = value <= float(high) if is_closed_above else value < float(high)
        ranges.append(above & below)
    return pl.any_horizontal(ranges)


def _as_numbers(file: RecordFile, cells: pl.Series) -> pl.Series:
    """Null where a cell is no number, or could be two."""
    read = parse_numbers(cells, file.separator, file.options.decimal, is_uniform=True)
    read.value[read.ambiguous] = np.nan
    words = cells.gather(read.unreadable).str.to_lowercase()
    read.value[read.unreadable] = words.replace_strict({"false": 0.0, "true": 1.0}, default=np.nan).to_numpy()
    return numbers(read.value)


def column(name: str) -> pl.Expr:
    """Never a pattern, whatever the name."""
    return pl.col(f"^{pl.escape_regex(name)}$") if name == "*" or name.startswith("^") else pl.col(name)


def _position(text: pl.Expr, names: Sequence[str]) -> pl.Expr:
    """Exactly, else in another letter case, else as the same whole number (`01`, `1.0`)."""
    exact = {name: float(index) for index, name in enumerate(names)}
    lower = [name.lower() for name in names]
    folded = {name: float(index) for index, name in enumerate(lower)} if len({*lower}) == len(lower) else exact
    for spellings in _BOOLEANS:
        if found := [folded[each] for each in spellings if each in folded]:
            folded = folded | {spellings[0]: found[0]}
    loose = text.str.normalize().str.to_lowercase()
    forms = (text, exact), (loose, folded), (text.str.replace(r"^0*(\d+?)(?:\.0+)?$", "$1"), exact)
    return pl.coalesce(form.replace_strict(known, default=None, return_dtype=pl.Float64) for form, known in forms)


def stretch_of(variable: Variable) -> pl.Expr:
    value = column(variable.attribute.name)
    if variable.attribute.domain.kind == "listed":
        return value.cast(pl.Int32).fill_null(BLANK)
    reached = [(value >= each).cast(pl.Int16) for each in variable.thresholds.tolist()] or [
        (value * 0).cast(pl.Int16, strict=False)
    ]
    return pl.sum_horizontal(reached, ignore_nulls=False).fill_null(BLANK)
