"""The API that shows results to people: a report, and a test's failure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from ppa_lang.api.specs import Reading, check, check_fractions, compiled, read
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath

if TYPE_CHECKING:
    from ppa_lang.files.sources import Source as Dump
    from ppa_lang.output.html.page import Page


def report(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    reference: Dump | None = None,
    *,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    **reading: Unpack[Reading],
) -> Page:
    """A page of the checks, the repair and the diagnosis, and with a `reference`, the alignment."""
    check_fractions(tolerance, rounded, log_odds)
    graph = compiled(spec)
    from ppa_lang.checks.checker import run_checks
    from ppa_lang.files.sources import as_list
    from ppa_lang.model.stating import Leeway
    from ppa_lang.output.html.overview import Overview
    from ppa_lang.output.html.page import Page
    from ppa_lang.output.text.commands import Commands
    from ppa_lang.study.truth.reading import read_reference

    own = read(graph, estimates, reading)
    truth = None if reference is None else read_reference(own, reference)
    inputs = [graph.spec.source.name, *own.paths, *(truth.paths if truth else ())]
    commands = Commands(graph.spec, as_list(estimates), reading, tolerance, Leeway(rounded, log_odds))
    return Page(Overview(run_checks(own, tolerance, commands.leeway), truth), commands, inputs)


def assert_consistent(spec: Spec | StrPath, estimates: Dump | Sequence[Dump], **options: Any) -> None:
    """Raises `AssertionError` with the text of `ppa check`, whose options it takes, unless it says consistent."""
    __tracebackhide__ = True
    if not (found := check(spec, estimates, **options)).consistent:
        from ppa_lang.output.text.check_text import check_text

        raise AssertionError(check_text(found))
