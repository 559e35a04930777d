"""A run's figures as bets, and the population that is nearest to them under a proper score."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from oracle.convex import solve
from oracle.estimates import ROUNDING, normalised
from oracle.worlds import Worlds
from oracle.writing import row_key

NEARLY_NEVER = 0.001  # how a stated 0 is read


@dataclass(frozen=True)
class Bet:
    keys: tuple  # the dump's row for each stated entry
    stated: np.ndarray  # those entries, and then what they leave of 1 if they are not all
    entries: np.ndarray  # for each entry, 1 in the worlds where the condition holds and the entry comes true

    @property
    def condition(self):
        return self.entries.sum(axis=0)

    def odds_in(self, written):
        """The entries according to another dump."""
        values = [written[key] for key in self.keys]
        return np.array([*values, what_is_left(values)][: len(self.stated)])


def what_is_left(entries):
    left = 1 - sum(entries)
    return left if left > ROUNDING else 0.0


def bets_of(study):
    """Over the joint worlds of every target but the means."""
    names = frozenset(target.name for target in study.design.targets if target.kind != "numeric")
    worlds = Worlds(study, names)
    return [bet_on(worlds, question) for question in study.questions if question.target in names | {"share"}]


def bet_on(worlds, question):
    read = dict(zip(question.parts, normalised(question)))
    parts = [part for part, _ in question.stated]
    stated = [read[part] for part in parts]
    entries = [worlds.total(question.target, question.given, part) for part in parts]
    if len(question.parts) == 1 or None in question.values:
        stated.append(what_is_left(stated))
        entries.append(worlds.base(question.target, question.given) - sum(entries))
    return Bet(tuple(row_key(question, part) for part in parts), np.array(stated), np.array(entries))


def as_read(stated, score):
    """Under the log score no entry is certain."""
    if score == "brier":
        return stated
    hedged = np.select([stated == 0, stated == 1], [NEARLY_NEVER, 1 - NEARLY_NEVER], stated)
    return hedged / hedged.sum()


def nearest(bets, score):
    """The least Σ mass(condition) × divergence, and the worlds' masses there. None if the solver fails."""
    masses = cp.Variable(len(bets[0].condition), nonneg=True)
    total = sum(divergence(bet, masses, score) for bet in bets)
    return (float(total.value), masses.value) if solve(total, [cp.sum(masses) == 1]) else None


def divergence(bet, masses, score):
    """Times the condition's mass, which makes it convex in the masses. An entry without a world adds no logarithm."""
    found, mass, stated = bet.entries @ masses, bet.condition @ masses, as_read(bet.stated, score)
    if not bet.condition.any():
        return cp.Constant(0)
    if score == "brier":
        return cp.quad_over_lin(found - stated * mass, mass)
    possible = np.flatnonzero(bet.entries.any(axis=1))
    return cp.sum(cp.rel_entr(found[possible], mass)) - np.log(stated[possible]) @ found[possible]


def gains(bet, odds, score):
    """How much better than the stated odds these score in each world. A certainty that stays is no new loss."""
    gained = losses(bet, as_read(bet.stated, score), score) - losses(bet, odds, score)
    return np.maximum(gained, 0) if np.allclose(odds, bet.stated, rtol=1e-9, atol=0) else gained


def losses(bet, odds, score):
    """What these odds lose in each world: nothing where the condition fails."""
    if score == "brier":
        return ((np.eye(len(odds)) - odds) ** 2).sum(axis=1) @ bet.entries
    return -np.log(np.maximum(odds, 1e-300)) @ bet.entries
