"""Lint, check and repair. The heavy libraries are imported by the job that needs them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ppa_lang import limits
from ppa_lang.errors import LimitError, OptionError
from ppa_lang.graph.size import check_size
from ppa_lang.language import parser
from ppa_lang.language.diagnostics import Diagnostic, Findings, Source, SpecError
from ppa_lang.language.resolve import resolve
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes, shown

if TYPE_CHECKING:
    from ppa_lang.checks.report import Report
    from ppa_lang.estimates.estimates import Estimates
    from ppa_lang.estimates.sources import Source as Dump
    from ppa_lang.graph.constraint_graph import ConstraintGraph
    from ppa_lang.repairs.result import Repair

Columns = str | Sequence[str]
"""Names of columns: a list, or one text with commas between them."""


def load(path: StrPath) -> Spec:
    """Reads a spec. Raises `SpecError`, with every error that it has."""
    return parse(_spec_text(path), file_label(path))


def parse(text: str, name: str = "<spec>") -> Spec:
    """The same, from the spec's text."""
    spec, diagnostics = _analyse(text, name)
    if any(found.severity == "error" for found in diagnostics):
        raise SpecError(diagnostics)
    return replace(spec, warnings=diagnostics)


def lint(path: StrPath) -> tuple[Diagnostic, ...]:
    """Every error and warning of a spec, in the order of its lines."""
    return _analyse(_spec_text(path), file_label(path))[1]


def check(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    *,
    tolerance: float | None = None,
    pool: Columns = (),
    shares: Dump | None = None,
    by: Columns | None = None,
    ignore: Columns = (),
    percent: bool = False,
    skip_invalid: bool = False,
) -> Report:
    """Checks estimates, given as paths or data frames, against the identities of a spec.

    `tolerance` overrides the spec's. `pool` adds the scores up over run columns. `shares` gives known shares or counts
    for every run. `by` names the run columns, and `ignore` those that only tell repeats apart. `percent` reads bare
    probabilities and shares as percentages. `skip_invalid` goes on without invalid rows.
    """
    if tolerance is not None and not 0 < tolerance <= 1:
        raise OptionError(f"--tolerance must be above 0 and at most 1, not {tolerance:g}. Write 0.02 or 2%.")
    graph = _compiled(spec)
    from ppa_lang.checks.checker import run_checks
    from ppa_lang.checks.report import Report

    return Report(
        run_checks(_read(graph, estimates, shares, by, ignore, percent, skip_invalid), tolerance), _names(pool)
    )


def repair(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    *,
    trust: str = "equal",
    solver: Literal["auto", "cvxpy"] = "auto",
    shares: Dump | None = None,
    by: Columns | None = None,
    ignore: Columns = (),
    percent: bool = False,
    skip_invalid: bool = False,
) -> Repair:
    """Finds the nearest estimates that one population can have.

    `trust` is `equal`, `leaves`, `level=N`, `root`, `levels` or `samples`. The other options are those of `check`.
    """
    if solver not in ("auto", "cvxpy"):
        raise OptionError(f"--solver must be `auto` or `cvxpy`, not {shown(str(solver))}")
    graph = _compiled(spec)
    from ppa_lang.repairs.result import Repair
    from ppa_lang.repairs.stages import run_stages
    from ppa_lang.repairs.trust import Trust

    policy = Trust.parse(trust, graph)
    return Repair(run_stages(_read(graph, estimates, shares, by, ignore, percent, skip_invalid), policy, solver))


def _spec_text(path: StrPath) -> str:
    content = read_bytes(path, limits.SPEC_BYTES + 1)
    _check_length(len(content), file_label(path))
    return decode(content, file_label(path))


def _check_length(length: int, name: str) -> None:
    if length > limits.SPEC_BYTES:
        raise LimitError(f"{printable(name)}: a spec may have at most {limits.SPEC_BYTES:,} bytes. Is this a dump?")


def _analyse(text: str, name: str) -> tuple[Spec, tuple[Diagnostic, ...]]:
    _check_length(len(text), name)
    findings = Findings(Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")))
    spec = resolve(parser.parse(findings), findings)
    try:
        if not findings.errors:
            check_size(spec)
    except SpecError as error:
        return spec, (*findings.sorted(), *error.diagnostics)
    return spec, findings.sorted()


def _compiled(spec: Spec | StrPath) -> ConstraintGraph:
    spec = spec if isinstance(spec, Spec) else load(spec)
    from ppa_lang.graph.compiler import compile_graph

    return compile_graph(spec)


def _read(
    graph: ConstraintGraph,
    estimates: Dump | Sequence[Dump],
    shares: Dump | None,
    by: Columns | None,
    ignore: Columns,
    percent: bool,
    skip_invalid: bool,
) -> Estimates:
    from ppa_lang.estimates.estimates import read_estimates
    from ppa_lang.estimates.options import ReadOptions

    options = ReadOptions(None if by is None else _names(by), _names(ignore), percent, skip_invalid)
    return read_estimates(graph, estimates, shares, options)


def _names(columns: Columns) -> tuple[str, ...]:
    names = columns.split(",") if isinstance(columns, str) else columns
    return tuple(name for name in names if name.strip())
