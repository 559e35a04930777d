"""Every exception that ppa raises on purpose."""

import math
from typing import TYPE_CHECKING

from ppa_lang.audience import option

if TYPE_CHECKING:
    import polars as pl


class PpaError(Exception):
    """The job could not be done. The message names the cause."""


class FileError(PpaError):
    """A file cannot be read or written."""


class OptionError(PpaError):
    """An option has a value that makes no sense."""


class LimitError(PpaError):
    """The input is past one of the stated limits."""


class EndpointError(PpaError):
    """A model's server refused, or cannot be reached."""


class ReplyError(PpaError):
    """A model's reply holds no answer that is beyond doubt. The message is the cause, in a few words."""


class DumpError(PpaError):
    """The estimates cannot be used as they are.

    If invalid rows are the cause, `rows` is a frame of them all, with the columns `file`, `line` and `cause`.
    """

    def __init__(self, message: str, rows: pl.DataFrame | None = None) -> None:
        super().__init__(message)
        self.rows = rows


def too_much_work(what: str, effort: float) -> LimitError:
    return LimitError(
        f"{what} take more work than the limit allows. Raise it with {option('effort', math.ceil(effort))}."
    )
