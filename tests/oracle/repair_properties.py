"""What a repair must do with events and margins, and under a proper score."""

from dataclasses import replace

import numpy as np

from oracle import cases, product
from oracle.bets import bets_of, gains, nearest
from oracle.properties import AGREEMENT, FAULTY, PROMISE, DisagreementError, label, on, require, require_same
from oracle.witnesses import has_witness
from oracle.writing import row_key

FIGURE_AGREEMENT = 2e-4  # of a figure times its condition's mass: a minimiser is as exact as the root of its gap


def repaired_has_a_witness(study, options):
    """The oracle, and not only ppa's own check, finds a population with the repaired figures."""
    repaired = product.repair(study, options)
    if not repaired.complete:
        return None
    written = as_written(study, product.values(repaired))
    for names in study.families:
        require(has_witness(written, names, AGREEMENT), f"no population has the repaired {label(names)}")
    return "was consistent" if all(has_witness(study, names, AGREEMENT) for names in study.families) else "was not"


def as_written(study, written):
    questions = [
        replace(question, values=tuple(written.get(row_key(question, part)) for part in question.parts), margins=())
        for question in study.questions
    ]
    return replace(study, questions=tuple(question for question in questions if question.stated))


@on(cases.exact_within_intervals)
def points_stay_beside_intervals(study, options):
    """If a population has every figure within its interval, a figure that is stated as one number does not move."""
    repaired = product.repair(study, options)
    written, left_out = product.values(repaired), set(repaired.left_out["target"])
    points = {row_key(question, part): value for question in study.questions for part, value in question.exact}
    require_same({key: value for key, value in points.items() if key[0] not in left_out}, written, "repair")
    return "complete" if repaired.complete else "partly left out"


@on(cases.only_bets)
def arbitrage_matches(study, _):
    """The arbitrage is the oracle's."""
    if not (bets := bets_of(study)) or not (least := nearest(bets, "log")):
        return None
    found, expected = product.arbitrage(study), least[0]
    require(found is not None and abs(found - expected) <= AGREEMENT, f"arbitrage is {found}, the oracle's {expected}")
    return "some" if expected > 10 * AGREEMENT else "none"


@on(cases.scored_repair)
def scored_repair_never_loses(study, options):
    """In every world, the repaired figures score at least as well as the stated ones."""
    if not (bets := bets_of(study)):
        return None
    score, written = options["distance"], written_bets(study, options, bets)
    least = sum(gains(bet, bet.odds_in(written), score) for bet in bets).min()
    require(least >= -AGREEMENT, f"in one world the repair's {score} score is worse by {-least}")
    return "gains" if least > 10 * AGREEMENT else "ties"


@on(cases.scored_repair)
def scored_repair_matches(study, options):
    """The repaired figures are those of the oracle's minimiser, wherever that gives their condition mass."""
    if not (bets := bets_of(study)) or not (least := nearest(bets, options["distance"])):
        return None
    written, (value, masses) = written_bets(study, options, bets), least
    for bet in bets:
        found, mass = bet.odds_in(written), bet.condition @ masses
        if np.abs(found * mass - bet.entries @ masses).max() > FIGURE_AGREEMENT:
            raise DisagreementError(f"{bet.keys[0]} becomes {found}, the oracle has {bet.entries @ masses / mass}")
    return "moved" if value > 10 * AGREEMENT else "not moved"


@on(cases.scored_repair)
def scored_repair_is_consistent(study, options):
    """The repaired probabilities, distributions and shares pass ppa's check."""
    if not bets_of(study) or not (repaired := product.repair(study, options)).complete:
        return None
    verdicts = product.verdicts(product.check_repaired(study, repaired, PROMISE))
    require(not FAULTY & set(verdicts.values()), f"the repaired dump is judged {verdicts}")
    return "consistent"


def written_bets(study, options, bets):
    written = product.values(product.repair(study, options))
    missing = [key for bet in bets for key in bet.keys if key not in written]
    require(not missing, f"repair does not write {missing}")
    return written
