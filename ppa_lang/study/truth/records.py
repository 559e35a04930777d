"""Weighted survey records, scanned and never held whole."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import polars as pl

from ppa_lang.errors import DumpError, FileError
from ppa_lang.files.formats.data_frames import from_frame
from ppa_lang.files.numbers import UNANSWERED
from ppa_lang.files.sources import is_path
from ppa_lang.language.names import Names
from ppa_lang.language.spec import Attribute, Spec
from ppa_lang.language.value_sets import HIGHEST, Domain, ValueSet
from ppa_lang.study.truth.variables import BLANK, Variable
from ppa_lang.text import counted, file_label, printable, read_bytes, shown

WEIGHT, _INVALID = "\0weight", "\0invalid"
_WEIGHTS = Domain("real", ValueSet(((Decimal(0), 0), HIGHEST)))


class Records:
    """A query sees a column for each attribute, by its name: a number, a listed value's position, or null."""

    def __init__(self, spec: Spec, source: Any, attributes: Sequence[Attribute]) -> None:
        self.source, self.name = source, printable(file_label(source)) if is_path(source) else "the records"
        weight = [Attribute(WEIGHT, _WEIGHTS, spec.weight)] if spec.weight else []
        self.attributes = [*{each.name: each for each in attributes}.values(), *weight]
        self._as_text = False
        self._columns: dict[str, str] = {}

    def sample(self, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        """A query on the first records."""
        return self.collect(lambda rows: [query(rows)], 2_000)[0]

    def collect(
        self, queries: Callable[[pl.LazyFrame], list[pl.LazyFrame]], first: int | None = None
    ) -> list[pl.DataFrame]:
        """Raises `DumpError` if any record has a value outside its attribute's domain."""
        try:
            raw = self._scan()
            schema = raw.collect_schema()
            read = {each.name: self._read(each, schema[self._columns[each.name]]) for each in self.attributes}
            invalid = pl.any_horizontal(False, *(bad for _, bad in read.values())).alias(_INVALID)
            records = (raw.head(first) if first else raw).select(
                invalid, *(value.alias(name) for name, (value, _) in read.items())
            )
            records = records if WEIGHT in read else records.with_columns(pl.lit(1.0).alias(WEIGHT))
            faults, *results = pl.collect_all(
                [records.select(pl.col(_INVALID).any()), *queries(records)], engine="streaming"
            )
            if faults.item():
                raise DumpError(
                    "\n".join(filter(None, (self._fault(raw, each, read[each.name][1]) for each in self.attributes)))
                )
        except pl.exceptions.PolarsError as error:
            # Numbers are parsed by the scan, unless some cell (`NA`, a stray space, a mistake) needs a closer look.
            if self._as_text:
                raise FileError(f"{self.name}: cannot read it: {printable(str(error).splitlines()[0])}") from None
            self._as_text = True
            return self.collect(queries, first)
        return results

    def _scan(self) -> pl.LazyFrame:
        if not is_path(self.source):
            lazy = isinstance(self.source, pl.DataFrame | pl.LazyFrame)
            return self._named(self.source.lazy() if lazy else from_frame(self.source, self.name).frame.lazy())
        if self.source == "-":
            raise FileError("records are read more than once, so they must be in a file")
        top = read_bytes(self.source, 2**16)
        if top.startswith(b"PAR1"):
            return self._named(pl.scan_parquet(self.source, glob=False))
        separator = chr(max(b",;\t", key=top.partition(b"\n")[0].count)) if top[:2] != b"\x1f\x8b" else ","
        options: dict[str, Any] = {"separator": separator, "infer_schema": False, "glob": False}
        self._named(pl.scan_csv(self.source, **options))
        listed = {self._columns[each.name] for each in self.attributes if each.domain.kind == "listed"}
        numeric = set() if self._as_text else {*self._columns.values()} - listed
        return self._named(pl.scan_csv(self.source, schema_overrides=dict.fromkeys(numeric, pl.Float64), **options))

    def _named(self, raw: pl.LazyFrame) -> pl.LazyFrame:
        """Finds the columns, and drops empty rows."""
        names = Names(raw.collect_schema().names())
        for each in self.attributes:
            if (found := names.find(each.column or each.name)) is None:
                complaint = names.complaint(each.column or each.name, "a column")
                raise DumpError(
                    f"{self.name}: {complaint} The header must be on the first line, and `from` names an "
                    f"attribute's column."
                )
            if f"{names.known[found]}_duplicated_0" in names.known:
                raise DumpError(f"{self.name}: two columns are called {shown(names.known[found])}. Rename one.")
            self._columns[each.name] = names.known[found]
        telling = {*self._columns.values()} if WEIGHT in self._columns else names.known
        return (
            raw.filter(pl.any_horizontal(pl.nth(names.known.index(each)).is_not_null() for each in telling))
            if len(names.known) > 1
            else raw
        )

    def _read(self, attribute: Attribute, dtype: pl.DataType) -> tuple[pl.Expr, pl.Expr]:
        """The value, and whether it is outside the domain."""
        domain, cell = attribute.domain, column(self._columns[attribute.name])
        if dtype.is_numeric() or dtype == pl.Boolean:
            cell = cell.cast(pl.Float64).fill_nan(None) if dtype.is_float() else cell.cast(pl.Float64)
            text, blank = cell.cast(pl.String), cell.is_null()
        else:
            cell = text = cell.cast(pl.String).str.strip_chars()
            blank = cell.is_null() | cell.str.to_lowercase().is_in(UNANSWERED)
        if domain.kind == "listed":
            value = _position(text, domain.names)
            blank, inside = blank & value.is_null(), value.is_not_null()
        else:
            value = cell if cell is not text else cell.cast(pl.Float64, strict=False).fill_nan(None)
            within = [
                value.is_between(float(low), float(high), (("left", "both"), ("none", "right"))[after_low][after_high])
                for (low, after_low), (high, after_high) in domain.values.intervals()
            ]
            inside = pl.any_horizontal(within) & (
                value == value.floor() if domain.kind == "integer" and not dtype.is_integer() else True
            )
        default = None if attribute.default == "missing" and domain.values.missing else attribute.default
        if default is not None:
            value = value.fill_null(domain.names.index(default) if domain.kind == "listed" else float(default))
        allowed = default is not None or domain.values.missing
        return value, ~(inside.fill_null(False) | (blank & allowed))

    def _fault(self, raw: pl.LazyFrame, attribute: Attribute, bad: pl.Expr) -> str | None:
        name = self._columns[attribute.name]
        found = raw.select(column(name).alias("cell"), bad=bad).with_row_index("record", 1).filter("bad")
        count, record, cell = found.select(pl.len(), pl.first("record", "cell")).collect(engine="streaming").row(0)
        if not count:
            return None
        example = "blank" if cell is None else shown(str(cell).removesuffix(".0"))
        what = (
            "is not a weight of 0 or more"
            if attribute.name == WEIGHT
            else f"is outside the domain of {shown(attribute.name)}"
        )
        advice = " Give the attribute `or missing` or a `default`." * (cell is None and attribute.name != WEIGHT)
        advice += " Write numbers without commas: `1000.5`." * ("," in example and attribute.domain.kind != "listed")
        return (
            f"{self.name}: in {counted(count, 'record')}, {shown(name)} {what}. In record {record:,} it is "
            f"{example}.{advice}"
        )


def column(name: str) -> pl.Expr:
    """Never a pattern, whatever the name."""
    return pl.col(f"^{pl.escape_regex(name)}$") if name == "*" or name.startswith("^") else pl.col(name)


def _position(text: pl.Expr, names: Sequence[str]) -> pl.Expr:
    """Exactly, else in another letter case, else as the same whole number (`01`, `1.0`)."""
    exact = {name: float(index) for index, name in enumerate(names)}
    lower = [name.lower() for name in names]
    folded = {name: float(index) for index, name in enumerate(lower)} if len({*lower}) == len(lower) else exact
    if tuple(names) == ("0", "1"):
        folded |= {"false": 0.0, "true": 1.0}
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
