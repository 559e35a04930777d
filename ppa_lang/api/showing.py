"""`report`: a page to see and send."""

from collections.abc import Sequence
from dataclasses import asdict

from ppa_lang.api.inputs import leeway_of, read
from ppa_lang.api.options import (
    Columns,
    Judging,
    read_options,
)
from ppa_lang.checks.checker import run_checks
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data, as_list
from ppa_lang.language.spec import Spec
from ppa_lang.output.html.overview import Overview
from ppa_lang.output.html.page import Page
from ppa_lang.output.text.commands import Commands
from ppa_lang.study.truth.reading import read_reference
from ppa_lang.text import StrPath


def report(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    reference: Data | None = None,
    *,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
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
) -> Page:
    """Gives a `Page` of the verdict, the violations, the suspects and the repair, which works offline.

    With a `reference` of true figures, it also shows which estimates came nearest. The keywords are as in `check`.

    >>> page = ppa.report(*ppa.example("tennis"))
    >>> page.html.lower().startswith("<!doctype html>")
    True
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return run_report(spec, estimates, reading, Judging(tolerance, rounded, log_odds, effort), reference)


def run_report(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    reading: ReadOptions,
    judging: Judging,
    reference: Data | None,
) -> Page:
    own, leeway = read(spec, estimates, reading), leeway_of(judging)
    truth = None if reference is None else read_reference(own, reference)
    name = own.graph.spec.source.name
    overview = Overview(run_checks(own, judging.tolerance, leeway), truth)
    commands = Commands(name, as_list(estimates), reading, asdict(judging))
    return Page(overview, commands, inputs=[name, *own.paths, *(truth.paths if truth else ())])
