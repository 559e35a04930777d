"""Every figure and rule as linear inequalities in the masses of the worlds.

"A figure is above v" reads total - v × members > 0. All rows are homogeneous, so the masses need not sum to 1.
"""

from functools import cache

import numpy as np

from oracle.allowances import before_rounding, count_interval, highest_score, potentials, probability_interval
from oracle.conditions import is_ruled_out
from oracle.estimates import empty_cells, normalised, questions_about, rules_in_force, share_claims
from oracle.worlds import Worlds

SLACK = 1e-14  # relative; lets exact requirements that agree on paper agree in floats too


class Claims:
    """Rows r with r·x > 0 (`strict`) or r·x ≥ 0 (`weak`). x is a mass for each world, then that of one head."""

    def __init__(self, study, names, t):
        self.study, self.t = study, t
        self.worlds = Worlds(study, names)
        self.empty = empty_cells(study)
        self.half_step = study.rounded / 2
        self.strict, self.weak = [], []
        self.may_be_empty = cache(self._may_be_empty)
        self.add_members("share", ())
        for row in exact_rows(study, names, self.worlds):
            self.add_weak(row)
        for term in [term for rule in rules_in_force(study, names) for term in rule.terms]:
            self.add_members(term.target, term.given)
        for question, part, value in share_claims(study):
            self.add_probability(question, part, value)
        self.add_counts([question for question in study.questions if question.target == "count"])
        for question in questions_about(study, names):
            self.add_estimate(study.design.target(question.target), question)

    def add_weak(self, row):
        self.weak.append(np.append(row + SLACK * np.abs(row) * self.worlds.mass, 0))

    def _may_be_empty(self, name, given):
        design = self.study.design
        if name != "share" and design.target(name).condition:
            return is_ruled_out(self.study, self.worlds, name, given)
        return design.subgroup(given) <= self.empty

    def add(self, name, given, row):
        """In an empty subgroup, or under a condition that is ruled out, the row is weak: it holds without members."""
        if self.may_be_empty(name, given):
            self.add_weak(row)
        else:
            self.strict.append(np.append(row, 0))

    def add_members(self, name, given):
        self.add(name, given, self.worlds.base(name, given))

    def add_between(self, name, given, part, low, high):
        total, members = self.worlds.total(name, given, part), self.worlds.base(name, given)
        self.add(name, given, total - low * members)
        self.add(name, given, high * members - total)

    def add_probability(self, question, part, value):
        typed, is_exact = dict(question.stated)[part], question.margin(part).is_exact
        ends = before_rounding(value, typed, self.half_step) if is_exact else question.ends(part)
        allowed = probability_interval(value, self.t, ends, self.study.log_odds)
        self.add_between(question.target, question.given, part, *allowed)

    def add_counts(self, counts):
        largest = max([question.values[0] for question in counts] + [1])  # only keeps the last column near 1
        for question in counts:
            low, high = count_interval(question.ends(""), self.t)
            members = self.worlds.members(question.given)
            self.strict += [np.append(members, -low / largest), np.append(-members, high / largest)]

    def add_estimate(self, target, question):
        if target.kind == "probability":
            self.add_probability(question, "", question.values[0])
        elif target.kind == "numeric":
            self.add_mean(target, question)
        else:
            self.add_distribution(target, question.given, self.ranges(question))

    def add_mean(self, target, question):
        given, (low, high) = question.given, question.ends("mean")
        low, high = low - self.t * target.unit(low), high + self.t * target.unit(high)
        if low < high:
            self.add_between(target.name, given, "mean", low, high)
            return
        self.add_members(target.name, given)
        self.add_weak(self.worlds.total(target.name, given, "mean"))
        self.add_weak(-self.worlds.total(target.name, given, "mean"))

    def ranges(self, question):
        """Of a distribution's entries. One that was filled in carries the rounding of all the others."""
        if question.margins:
            return [question.ends(part) if part in dict(question.stated) else (0, 1) for part in question.parts]
        carried = self.half_step * (len(question.values) - 1)
        return [
            before_rounding(value, value, carried) if typed is None else before_rounding(value, typed, self.half_step)
            for value, typed in zip(normalised(question), question.values)
        ]

    def add_distribution(self, target, given, ranges):
        totals = np.array([self.worlds.total(target.name, given, outcome) for outcome in target.outcomes])
        members = self.worlds.members(given)
        for scores in potentials(target):
            self.add(target.name, given, (highest_score(scores, ranges) + self.t) * members - scores @ totals)


def exact_rows(study, names, worlds):
    """Rows r with r·x ≥ 0 for what may not move: known shares and rules. See `is_linear` for the rules left out."""
    rows, everyone = [], sum(count for _, count in study.known)
    for part, count in study.known:
        # In whole counts, since 1 - share would lose the digits of a rare remainder.
        inside, outside = worlds.members(part), worlds.members(()) - worlds.members(part)
        row = float(everyone - count) * inside - float(count) * outside
        rows += [row, -row]
    return rows + rule_rows(study, names, worlds)


def rule_rows(study, names, worlds):
    rows = []
    for rule in rules_in_force(study, names):
        if study.knows_every_share or not rule.compares_subgroups:
            row = rule_row(study, worlds, rule)
            rows += {">=": [row], "<=": [-row], "=": [row, -row]}[rule.relation]
    return rows


def rule_row(study, worlds, rule):
    """The left side less the constant, times the mass of the first term's base."""
    first = rule.terms[0].given
    row = -rule.constant * worlds.base(rule.terms[0].target, first)
    for term in rule.terms:
        ratio = 1 if term.given == first else study.known_share(first) / study.known_share(term.given)
        row = row + ratio * term.factor * worlds.total(term.target, term.given, term.part)
    return row


def is_linear(study, names):
    """False if a rule compares subgroups of unknown size. It is then left out: only a refutation still stands."""
    return study.knows_every_share or not any(rule.compares_subgroups for rule in rules_in_force(study, names))
