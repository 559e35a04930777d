"""What the page opens with: the verdict and the main finding in plain sentences, and what to run next."""

import math
from dataclasses import replace

import polars as pl

from ppa_lang.checks.verdicts import UNTESTED
from ppa_lang.output.html.overview import Overview
from ppa_lang.output.html.wordings import Subgroups, target_words
from ppa_lang.output.text import check_text
from ppa_lang.output.text.commands import Commands, Step
from ppa_lang.output.text.layout import figure, run_label
from ppa_lang.text import counted

_HEADLINES = {
    "consistent": "These estimates add up.",
    "inconsistent": "These estimates do not add up.",
    "undecided": "It is undecided whether these estimates add up.",
    "untested": "Nothing in these estimates could be tested.",
}


def headline(shown: Overview) -> str:
    if shown.report.consistent and shown.checked.verdicts.count(UNTESTED):
        return "The estimates that could be tested add up."
    return _HEADLINES[shown.report.verdict]


def findings(shown: Overview) -> list[str]:
    """The main one, and what must be known to take the verdict rightly."""
    report, leeway = shown.report, shown.checked.leeway
    sentences = [_worst(shown)] if report.violated else check_text.verdict(report)[1:]
    if report.consistent:
        sentences.append(
            "Every check that could be made passed, and some population has all the figures, to within the tolerance. "
            "That does not show that they are true."
        )
    own = [] if shown.checked.given_tolerance else [each for each in shown.spec.targets.values() if each.tolerance]
    rule = f"A check is violated when its distance reaches the tolerance, which is {report.tolerance:g}"
    if own:
        rule += f", or {own[0].tolerance:g} for {own[0].name}" if len(own) == 1 else ", or a target's own"
    rule += ". Probabilities are compared by their log-odds (`--log-odds`)." if leeway.log_odds else "."
    if leeway.step:
        rule += (
            f" The figures are taken as rounded to {leeway.step:g} (`--rounded`), and what that explains is excused."
        )
    return [*sentences, rule]


def next_steps(shown: Overview, commands: Commands) -> list[Step]:
    if shown.report.violated:
        return [commands.diagnose(), _repair_step(shown, commands)]
    if shown.report.verdict == "undecided":
        longer = replace(commands, judging={**commands.judging, "effort": 10 * commands.judging["effort"]})
        return [Step("To search for longer", longer.judged("check"))]
    if shown.report.verdict == "untested":
        return [Step("To see why each check was skipped", commands.judged("check", "--all"))]
    return [Step("To check them again after any change", commands.judged("check"))]


def repair_method(shown: Overview) -> str:
    dump, start = shown.estimates.dump, "The repair is the nearest set of figures that add up"
    if dump.margins is not None:
        return (
            f"{start}. A figure with a narrower margin, or more weight, moves less. An interval is shown as its "
            "midpoint and a margin, and its change is what lies beyond it."
        )
    return f"{start}, with equal trust in all." if dump.weight is None else f"{start}. One with more weight moves less."


def _repair_step(shown: Overview, commands: Commands) -> Step:
    if isinstance(shown.repair, str) or shown.repair.complete:
        return commands.repair()
    purpose = "Some targets cannot be repaired as they stand. To repair any others, and to see what those lack"
    return commands.repair()._replace(purpose=purpose)


def repair_summary(shown: Overview) -> list[str]:
    if isinstance(repair := shown.repair, str):
        return [f"There is no repair: {repair}"]
    moved, whole = repair.rows.frame.select((pl.col("change") != 0).sum(), pl.count("value")).row(0)
    sentences = [f"It moves {moved:,} of {counted(whole, 'figure')}."] if whole else []
    for (reason,), own in repair.left_out_rows.frame.group_by("reason", maintain_order=True):
        sentences.append(f"A target is left out of it {counted(own.height, 'time')} because {reason}.")
    return sentences


def _worst(shown: Overview) -> str:
    check = shown.listing.worst().row(0, named=True)
    name = ": ".join(filter(None, [check["target"], check["outcome"]]))
    words = target_words(shown.spec, check["target"])
    where = [f"“{words}” (`{name}`)" if words else f"`{name}`"]
    if check["given"]:
        where.append(f"for the subgroup “{Subgroups(shown.spec).in_words(check['given'])}”")
    if shown.report.reading.runs > 1:
        where.append(f"in the run `{run_label(shown.report.runs, check['run'])}`")
    size = f"That is {figure(math.floor(round(10 * check['times'], 2)) / 10)} times the tolerance."
    return f"The largest violation is in {', '.join(where)}. {check['finding']} {size}"
