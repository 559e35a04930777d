"""Collects the rows that cannot be used, so that all are reported at once."""

import re

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.audience import option
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import texts
from ppa_lang.text import counted, printable

_CAUSES, _EXAMPLES = 8, 3
_FIRST_SENTENCE = re.compile(r"^(?:`[^`]*`|[^.]|\.(?! ))*+\.?")


class Origins:
    """Where each row of the input came from, and which rows are invalid."""

    def __init__(self, files: list[str], file: Ints, line: Ints) -> None:
        self.files, self.file, self.line = files, file, line
        self.valid: Mask = np.ones(len(file), np.bool_)
        self._causes = [pl.DataFrame(schema={"row": pl.Int64, "cause": pl.String})]

    def reject(self, rows: Ints, cause: str | pl.Series) -> None:
        """A row keeps its first cause."""
        if len(rows):
            causes = pl.DataFrame({"row": rows.astype(np.int64), "cause": cause})
            self._causes.append(causes.filter(self.valid[rows]))
            self.valid[rows] = False

    def places(self, rows: Ints) -> pl.Series:
        files = pl.Series([f"{name}:" for name in self.files])[self.file[rows]]
        return files + pl.Series(self.line[rows]).cast(pl.String)

    def place(self, row: int) -> str:
        return f"{printable(self.files[self.file[row]])}:{self.line[row]}"

    def rejected(self) -> pl.DataFrame:
        causes = pl.concat(self._causes).unique("row", keep="first").sort("row")
        rows = causes["row"].to_numpy()
        return pl.DataFrame(
            {"file": texts(self.files, self.file[rows]), "line": self.line[rows], "cause": causes["cause"]}
        )

    def error(self) -> DumpError:
        rejected = self.rejected()
        advice = f"Mend them, or go on without them with {option('skip_invalid', True)}."
        head = f"{counted(_lines(rejected), 'invalid row')}. {advice}"
        return DumpError("\n".join([head, *by_cause(rejected)]), rejected)


def sum_texts(totals: Floats) -> pl.Series:
    """As the cause of a rejection shows them."""
    return pl.Series(totals).round(6).cast(pl.String).str.strip_suffix(".0")


def by_cause(rejected: pl.DataFrame) -> list[str]:
    """A few examples of each kind of cause. Two are of one kind if only their names and numbers differ."""
    wording = pl.col("cause").str.replace_all(r"`[^`]*`|[\d.,]*\d", "").str.extract(r"^(.*?)(?:\. |\.?$)")
    kinds = rejected.unique(maintain_order=True).with_columns(kind=wording).partition_by("kind", include_key=False)
    lines = [printable(line) for kind in kinds[:_CAUSES] for line in _examples(kind)]
    if rest := kinds[_CAUSES:]:
        lines.append(f"... and {counted(_lines(pl.concat(rest)), 'row')} with {counted(len(rest), 'other cause')}")
    return lines


def _examples(kind: pl.DataFrame) -> list[str]:
    """Different ones come first. Advice that is the same is given once."""
    distinct = kind.sort(~pl.col("cause").is_first_distinct(), maintain_order=True).head(_EXAMPLES)
    lines, given = list[str](), set[str]()
    for file, line, cause in distinct.iter_rows():
        advice = _FIRST_SENTENCE.sub("", cause)
        what = cause.removesuffix(advice)
        indent = "  " if lines else ""
        lines.append(f"{indent}{file}:{line}: {what if advice in given else cause}")
        given.add(advice)
    if more := _lines(kind) - _lines(distinct):
        lines.append(f"  ... and {counted(more, 'more row')} like these")
    return lines


def _lines(rejected: pl.DataFrame) -> int:
    return rejected.n_unique(["file", "line"])
