"""`draft`: a first spec for a file that has none."""

from collections.abc import Sequence
from typing import Any

from ppa_lang.api.checking import Report, run_check
from ppa_lang.api.options import (
    Columns,
    Judging,
    read_options,
)
from ppa_lang.api.specs import parse
from ppa_lang.audience import option
from ppa_lang.errors import DumpError, OptionError
from ppa_lang.files.drafts.bank import draft_from_bank
from ppa_lang.files.drafts.draft import Draft
from ppa_lang.files.drafts.target_kinds import Scales
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data, as_list, opened
from ppa_lang.language.diagnostics import SpecError
from ppa_lang.text import printable


def draft(
    estimates: Data | Sequence[Data],
    *,
    questions: bool = False,
    ordinal: bool = False,
    excluding: Columns = (),
    shares: Data | None = None,
    by: Columns | None = None,
    ignore: Columns = (),
    percent: bool = False,
    average: Average = "mean",
    noise: bool = False,
    skip_invalid: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> str:
    """Gives the text of a spec that fits these estimates. Its comments mark what they cannot tell.

    It raises `DumpError` if `check` would refuse them under that spec. It takes these keywords, and the others as
    `check` does:
        questions: The table is a bank of questions and their options, and holds no estimates.
        ordinal: Takes every distribution's outcomes as ordered.
        excluding: Does the same, but for these answers, such as "Refused".

    >>> spec = ppa.parse(ppa.draft(ppa.example("tennis").estimates))
    >>> list(spec.splits), list(spec.targets)
    (['surface', 'first_set'], ['federer_wins'])
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return run_draft(estimates, reading, questions, ordinal, excluding)


def run_draft(
    estimates: Data | Sequence[Data], reading: ReadOptions, questions: bool, ordinal: bool, excluding: Columns
) -> str:
    scales = Scales(ordinal, [excluding] if isinstance(excluding, str) else excluding)
    files: list[Any] = opened(as_list(estimates), reading, reading.percent)
    if questions and len(files) > 1:
        raise OptionError(f"{option('questions', True)} takes one table")
    try:
        if questions:
            return _without_warnings(draft_from_bank(files[0], scales, reading.by or ()))
        drafted = Draft(files, reading, scales)
        trial = Report(run_check(parse(drafted.text(), "<draft>"), files, reading, Judging()))
        return _without_warnings(drafted.text(trial.scores))
    except SpecError as error:
        cause = error.diagnostics[0].message
        raise DumpError(f"{printable(files[0].name)}: no spec can be drafted for it: {cause}") from None


def _without_warnings(text: str) -> str:
    """The dump has these names and this many answers already, so its author can do nothing about them."""
    warnings, lines = parse(text, "<draft>").warnings, text.split("\n")
    for line, code in dict.fromkeys((each.line, each.code) for each in warnings if each.code != "W101"):
        lines[line - 1] += f"  # ppa: ignore {code}"
    return "\n".join(lines)
