"""The `joint` check: whether one population has all of a case's figures. A violation's evidence is a conflict."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ppa_arrays.grouping import Ints, Mask, join
from ppa_lang.checks.block import NOT_MADE, PASSED, UNSETTLED, VIOLATED, Block, Columns, Evidence, Terms
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.graph.space import NO_CONDITION, widened
from ppa_lang.model.findings import Findings
from ppa_lang.model.groups import Group

if TYPE_CHECKING:
    from ppa_lang.model.proofs import Proof


def joint_block(estimates: Estimates, group: Group, findings: Findings, could_fail: Mask) -> Block:
    """A violated check's distance is the radius. A passed one's is that of its witness, so the radius or more."""
    case, target, option = group.targets
    status = np.select(
        [findings.refuted, ~findings.witnessed, could_fail], [VIOLATED, UNSETTLED, PASSED], NOT_MADE
    ).astype(np.int8)
    distance = np.where(findings.witnessed, findings.at_most, findings.at_least)

    def evidence(_: Ints, columns: Ints) -> Evidence:
        return _evidence(estimates, findings.proofs, case[columns])

    columns = Columns(group.run[case], target, option, findings.tolerance[case])
    return Block("joint", columns, np.array([-1]), distance[None, case], status[None, case], evidence)


def _evidence(estimates: Estimates, proofs: list[Proof], cases: Ints) -> Evidence:
    """A check's first term is the figure that its conflict is about. A term's weight is where the figure was moved."""
    given: Ints = np.full((len(cases), 0), NO_CONDITION, np.int32)
    stated, limit = np.full((2, len(cases), 1), np.nan)
    nothing = cases[:0]
    leads = [Terms("", nothing, given[:0], stated[:0], (nothing, nothing))]
    others: list[Terms] = []
    for proof in proofs:
        for is_lead, terms in _terms(estimates, proof, cases):
            (leads if is_lead else others).append(terms)
    for terms in leads[1:]:
        given = widened(given, max(given.shape[1], terms.wording.shape[1]))
        given[terms.check] = widened(terms.wording, given.shape[1])
        stated[terms.check], limit[terms.check, 0] = terms.value, terms.weight
    return Evidence(given, stated, limit, [*leads, *others])


def _terms(estimates: Estimates, proof: Proof, cases: Ints) -> Iterator[tuple[bool, Terms]]:
    if not len(wanted := np.flatnonzero(np.isin(proof.case, cases))):
        return
    from ppa_lang.checks.items import named, rule_texts
    from ppa_lang.model.conflicts import argue, find_conflicts
    from ppa_lang.model.subsets import Subsets

    subsets = Subsets(proof)
    argument = argue(subsets, find_conflicts(subsets, wanted.tolist()))
    is_lead = np.diff(argument.trial, prepend=-1) != 0
    check, row = join(cases, proof.case[argument.trial])
    is_rule = argument.entry[row] < 0
    for text, at in _by_label(rule_texts(proof.lowering, argument.item[row[is_rule]])):
        no_wording, no_value = np.zeros((len(at), 0), np.int32), np.full((len(at), 1), np.nan)
        yield False, Terms(f"require {text}", check[is_rule][at], no_wording, no_value, (at[:0], at[:0]))

    check, row = check[~is_rule], row[~is_rule]
    figures = named(
        estimates, proof.lowering, proof.own_case[argument.trial[row]], argument.item[row], argument.entry[row]
    )
    labels = (estimates.target_names.gather(figures.target) + " " + figures.outcome.fill_null("")).str.strip_chars()
    moved = np.where(is_lead, argument.limit, argument.at_limit)[row]
    for lead in (True, False):
        chosen = np.flatnonzero(is_lead[row] == lead)
        for label, at in _by_label(labels.gather(chosen).to_list()):
            at = chosen[at]
            owner, origin = join(at, figures.owner)
            rows = owner, figures.origin[origin]
            yield lead, Terms(label, check[at], figures.given[at], argument.stated[row[at], None], rows, moved[at])


def _by_label(labels: list[str]) -> Iterator[tuple[str, Ints]]:
    places: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        places.setdefault(label, []).append(place)
    return ((label, np.array(each)) for label, each in places.items())
