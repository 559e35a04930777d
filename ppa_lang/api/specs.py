"""Lint, check and repair. The heavy libraries are imported by the job that needs them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, get_args

from ppa_lang import limits
from ppa_lang.errors import DumpError, LimitError, OptionError
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.graph.size import check_size
from ppa_lang.language import parser
from ppa_lang.language.diagnostics import Diagnostic, Findings, Source, SpecError
from ppa_lang.language.idle_splits import check_splits
from ppa_lang.language.names import suggestion
from ppa_lang.language.pedantic import check_pedantic
from ppa_lang.language.resolve import resolve
from ppa_lang.language.silencing import unsilenced
from ppa_lang.language.spec import Spec
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes, shown

if TYPE_CHECKING:
    from ppa_lang.checks.check_tables import Report
    from ppa_lang.diagnosis.bounds import Bounds
    from ppa_lang.diagnosis.diagnosis import Diagnosis
    from ppa_lang.estimates.estimates import Estimates
    from ppa_lang.files.sources import Source as Dump
    from ppa_lang.graph.constraint_graph import ConstraintGraph
    from ppa_lang.repairs.repair_tables import Repair
    from ppa_lang.scores.score_tables import Scores

_MOST_EFFORT = 1_000_000

Metric = Literal["consistent", "split", "order", "distance", "radius", "arbitrage"]
Distance = Literal["l2", "l1", "kl", "log", "brier"]
Columns = str | Sequence[str]
"""Names of columns: a list, or one text with commas between them."""


class Reading(TypedDict, total=False):
    """How to read a dump: the keyword arguments of every function that takes one."""

    shares: Dump | None
    """Known shares or counts, which serve every run."""
    by: Columns | None
    """The columns that tell runs apart."""
    ignore: Columns
    """Columns that only tell repeats apart."""
    percent: bool
    """Whether bare probabilities and shares are percentages."""
    average: Average
    """How repeats are combined. `odds` is the geometric mean of the odds."""
    noise: bool
    """Whether two standard errors of a figure's repeats count as its margin of error."""
    skip_invalid: bool
    sheet: str | None
    encoding: str | None
    decimal: str | None


def load(path: StrPath) -> Spec:
    """Reads a spec. Raises `SpecError`, with every error that it has."""
    return parse(spec_text(path), file_label(path))


def parse(text: str, name: str = "<spec>") -> Spec:
    """The same, from the spec's text."""
    spec, diagnostics = analyse(text, name)
    if any(found.severity == "error" for found in diagnostics):
        raise SpecError(diagnostics)
    return replace(spec, warnings=diagnostics)


def lint(path: StrPath) -> tuple[Diagnostic, ...]:
    """Every error and warning of a spec, in the order of its lines."""
    return analyse(spec_text(path), file_label(path))[1]


def format_spec(text: str, name: str = "<spec>") -> str:
    """A spec's text in the one layout. Raises `SpecError` if it does not parse."""
    from ppa_lang.language.formatter import formatted

    _check_length(len(text), name)
    return formatted(Findings(Source.of(name, text)))


def draft(
    estimates: Dump | Sequence[Dump],
    *,
    questions: bool = False,
    ordinal: bool = False,
    excluding: Columns = (),
    **reading: Unpack[Reading],
) -> str:
    """The text of a spec that fits these estimates. Its comments mark what they cannot tell.

    `ordinal` makes every distribution ordered, but for the answers that `excluding` names. Raises `DumpError` if
    `check` would refuse the estimates under that spec. With `questions`, the table is a bank of questions instead.
    """
    from ppa_lang.files.drafts.bank import draft_from_bank
    from ppa_lang.files.drafts.draft import Draft
    from ppa_lang.files.drafts.target_kinds import Scales
    from ppa_lang.files.sources import as_list, opened

    options, scales = _options(reading), Scales(ordinal, [excluding] if isinstance(excluding, str) else excluding)
    files = opened(as_list(estimates), options, options.percent)
    if questions and len(files) > 1:
        raise OptionError("--questions takes one table")
    try:
        if questions:
            text = draft_from_bank(files[0], scales, options.by or ())
        else:
            drafted = Draft(files, options, scales, has_census=reading.get("shares") is not None)
            text = drafted.text(check(parse(drafted.text(), "<draft>"), files, **reading).scores)
        warnings, lines = parse(text, "<draft>").warnings, text.split("\n")
    except SpecError as error:
        found = next(each for each in error.diagnostics if each.severity == "error")
        raise DumpError(f"{printable(files[0].name)}: no spec can be drafted for it: {found.message}") from None
    # The dump has these names and this many answers already, so its author can do nothing about them.
    for line, code in {(each.line, each.code): None for each in warnings if each.code != "W101"}:
        lines[line - 1] += f"  # ppa: ignore {code}"
    return "\n".join(lines)


def check(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    *,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
    pool: Columns = (),
    **reading: Unpack[Reading],
) -> Report:
    """Checks estimates, given as paths or data frames, against the identities of a spec.

    `tolerance` overrides the spec's. `rounded` is the step that probabilities and shares were rounded to. `pool` adds
    the scores up over run columns. `log_odds` measures probabilities' distances in log-odds. `effort` multiplies
    the limits of work.
    """
    check_fractions(tolerance, rounded, log_odds)
    check_effort(effort)
    graph = compiled(spec)
    from ppa_lang.checks.check_tables import Report
    from ppa_lang.checks.checker import run_checks
    from ppa_lang.model.stating import Leeway

    return Report(
        run_checks(read(graph, estimates, reading), tolerance, Leeway(rounded, log_odds, effort=effort)),
        column_names(pool),
    )


def repair(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    *,
    trust: str = "equal",
    distance: Distance | None = None,
    fill: bool = False,
    decimals: int | None = None,
    solver: Literal["auto", "cvxpy"] = "auto",
    effort: float = 1,
    **reading: Unpack[Reading],
) -> Repair:
    """Finds the nearest estimates that one population can have.

    `trust` is `equal`, `leaves`, `level=N`, `root`, `levels` or `samples`. With no `distance` it is least squares,
    and KL where that would make a certainty. `log` and `brier` score no worse whatever happens. `fill` adds the
    subgroups that the result determines, and `decimals` rounds it.
    """
    if solver not in ("auto", "cvxpy"):
        raise OptionError(f"--solver must be `auto` or `cvxpy`, not {shown(str(solver))}")
    if distance not in (None, *get_args(Distance)):
        raise OptionError(f"--distance must be `l2`, `l1`, `kl`, `log` or `brier`, not {shown(str(distance))}")
    if decimals is not None and not 0 <= decimals <= 9:
        raise OptionError(f"--decimals must be from 0 to 9, not {decimals}")
    check_effort(effort)
    graph = compiled(spec)
    from ppa_lang.diagnosis.finishing import finished
    from ppa_lang.repairs.stages import run_stages
    from ppa_lang.repairs.trust import Trust

    policy = Trust.parse(trust, graph)
    if distance == "log" or distance == "brier":
        from ppa_lang.repairs.by_score import repaired_by_score

        if policy.policy != "equal":
            raise OptionError(f"--distance {distance} counts every figure alike, so it takes no --trust")
        repaired = repaired_by_score(read(graph, estimates, reading), distance, solver, effort)
    else:
        repaired = run_stages(read(graph, estimates, reading), policy, solver, distance, effort)
    return finished(repaired, fill, decimals, effort, avoids_certainty=distance is None)


def diagnose(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    *,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
    **reading: Unpack[Reading],
) -> Diagnosis:
    """For each run and target: how far it is from any population, a minimal conflict, and the suspects."""
    check_fractions(tolerance, rounded, log_odds)
    check_effort(effort)
    graph = compiled(spec)
    from ppa_lang.checks.checker import run_checks
    from ppa_lang.diagnosis.diagnosis import Diagnosis
    from ppa_lang.model.stating import Leeway

    return Diagnosis(run_checks(read(graph, estimates, reading), tolerance, Leeway(rounded, log_odds, effort=effort)))


def bounds(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    target: str,
    given: str | None = None,
    *,
    within: float = 0,
    rounded: float = 0,
    effort: float = 1,
    **reading: Unpack[Reading],
) -> Bounds:
    """The tightest interval for a target in the subgroup `given`, or in every subgroup that has no estimate.

    Every estimate and share may move by the radius, or by `within` if that is more.
    """
    check_fractions(None, rounded)
    check_effort(effort)
    if not 0 <= within <= 1:
        raise OptionError(f"--within must be from 0 to 1, not {within:g}")
    graph = compiled(spec)
    from ppa_lang.diagnosis.bounds import find_bounds
    from ppa_lang.model.stating import Leeway

    return find_bounds(read(graph, estimates, reading), target, given, within, Leeway(rounded, effort=effort))


def score(
    spec: Spec | StrPath,
    estimates: Dump | Sequence[Dump],
    *,
    metric: Metric = "consistent",
    rank: Columns = (),
    seed: int = 0,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
    **reading: Unpack[Reading],
) -> Scores:
    """A number for each run. `rank` names the run column to rank, such as `model`, and `seed` fixes its bootstrap."""
    if metric not in get_args(Metric):
        raise OptionError(
            f"--metric: {shown(str(metric))} is not a metric. {suggestion(str(metric), get_args(Metric))}"
        )
    if seed < 0:
        raise OptionError(f"--seed must be 0 or more, not {seed}")
    check_fractions(tolerance, rounded, log_odds)
    check_effort(effort)
    graph = compiled(spec)
    from ppa_lang.estimates.listing import run_columns
    from ppa_lang.model.stating import Leeway
    from ppa_lang.scores.metrics import measure
    from ppa_lang.scores.score_tables import Scores

    found = read(graph, estimates, reading)
    ranked = run_columns(found.dump.runs, column_names(rank), "--rank")
    return Scores(
        found, metric, measure(found, metric, tolerance, Leeway(rounded, log_odds, effort=effort)), ranked, seed
    )


def check_fractions(tolerance: float | None, rounded: float, log_odds: bool = False) -> None:
    if tolerance is not None and not 0 < tolerance <= (100 if log_odds else 1):
        raise OptionError(f"--tolerance must be above 0 and at most 1, not {tolerance:g}. Write 0.02 or 2%.")
    if not 0 <= rounded < 1:
        raise OptionError(f"--rounded must be at least 0 and below 1, not {rounded:g}. For whole percents, write 1%.")


def check_effort(effort: float) -> None:
    if not 0 < effort <= _MOST_EFFORT:
        raise OptionError(f"--effort must be above 0 and at most {_MOST_EFFORT:,}, not {effort:g}")


def spec_text(path: StrPath) -> str:
    content = read_bytes(path, limits.SPEC_BYTES + 1)
    _check_length(len(content), file_label(path))
    return decode(content, file_label(path))


def _check_length(length: int, name: str) -> None:
    if length > limits.SPEC_BYTES:
        raise LimitError(f"{printable(name)}: a spec may have at most {limits.SPEC_BYTES:,} bytes. Is this a dump?")


def analyse(text: str, name: str) -> tuple[Spec, tuple[Diagnostic, ...]]:
    _check_length(len(text), name)
    findings = Findings(Source.of(name, text))
    spec = resolve(statements := parser.parse(findings), findings)
    try:
        if not findings.errors:
            check_size(spec)
        if not findings.errors and spec.has_logic:
            from ppa_lang.graph.laws import check_logic

            spec = check_logic(statements, spec, findings)
        if not findings.errors and spec.requirements:
            from ppa_lang.model.clashes import check_requirements

            check_requirements(compiled(spec))
    except SpecError as error:
        return spec, (*unsilenced(findings), *error.diagnostics)
    if not findings.errors:
        check_pedantic(statements, spec, findings)
        check_splits(statements, spec, findings)
    return spec, unsilenced(findings)


def compiled(spec: Spec | StrPath) -> ConstraintGraph:
    spec = spec if isinstance(spec, Spec) else load(spec)
    from ppa_lang.graph.compiler import compile_graph

    return compile_graph(spec)


def read(graph: ConstraintGraph, estimates: Dump | Sequence[Dump], reading: Reading) -> Estimates:
    from ppa_lang.estimates.estimates import read_estimates

    return read_estimates(graph, estimates, reading.get("shares"), _options(reading))


def _options(reading: Reading) -> ReadOptions:
    given: dict[str, Any] = {key: value for key, value in reading.items() if key != "shares" and value is not None}
    if unknown := given.keys() - Reading.__annotations__.keys():
        raise OptionError(f"there is no option {shown(min(unknown))}")
    given.update({key: column_names(given[key]) for key in given.keys() & {"by", "ignore"}})
    return ReadOptions(**given)


def column_names(columns: Columns) -> tuple[str, ...]:
    names = columns.split(",") if isinstance(columns, str) else columns
    return tuple(name for name in names if name.strip())


def check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise OptionError(f"{option} must be from {low:,} to {high:,}, not {value:,}")
