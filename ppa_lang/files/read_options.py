"""How to read a dump."""

import codecs
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ppa_lang.audience import option
from ppa_lang.errors import OptionError
from ppa_lang.text import shown

Average = Literal["mean", "median", "odds"]


@dataclass(frozen=True)
class ReadOptions:
    shares: Any = None
    """The file or frame of known shares."""
    by: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    percent: bool = False
    skip_invalid: bool = False
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    average: Average = "mean"
    noise: bool = False

    def __post_init__(self) -> None:
        if self.average not in get_args(Average):
            raise OptionError(f"{option('average')} must be `mean`, `median` or `odds`, not {shown(str(self.average))}")
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"{option('decimal')} must be `.` or `,`, not {shown(str(self.decimal))}")
        try:
            codecs.lookup(self.encoding or "utf-8")
            "".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            cause = f"{shown(str(self.encoding))} is not known. Try cp1252 or utf-16."
            raise OptionError(f"{option('encoding')}: {cause}") from None
