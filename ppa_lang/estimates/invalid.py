"""Collects the rows that cannot be used, so that all are reported at once."""

from __future__ import annotations

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, Mask
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import texts
from ppa_lang.text import counted, printable

_LISTED = 1000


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
        lines = [printable(f"{file}:{line}: {cause}") for file, line, cause in rejected.head(_LISTED).iter_rows()]
        if rejected.height > _LISTED:
            lines.append(f"... and {rejected.height - _LISTED:,} more")
        head = f"{counted(rejected.height, 'invalid row')}. Mend them, or go on without them with --skip-invalid."
        return DumpError("\n".join([head, *lines]), rejected)
