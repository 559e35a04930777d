"""Random intervals and margins of error. Each holds the figure that it replaces."""

import math
from dataclasses import replace

from oracle.model import Margin


def with_margins(rng, study):
    rate = rng.choice([0.2, 0.5, 0.9])
    return replace(study, questions=tuple(widened(rng, study, question, rate) for question in study.questions))


def widened(rng, study, question, rate):
    """The question with a margin on some entries. An empty subgroup stays empty."""
    if question.target in ("share", "count") and (0 in question.values or 1 in question.values):
        return question
    entries = [
        (value, Margin()) if value is None or rng.random() > rate else random_entry(rng, study, question, value)
        for value in question.values
    ]
    values, margins = zip(*entries)
    return question if all(m.is_exact for m in margins) else replace(question, values=values, margins=margins)


def random_entry(rng, study, question, value):
    """A midpoint, and a margin that reaches from there to the value."""
    least, most, unit = limits(study.design, question, value)
    size = unit * rng.choice([0.01, 0.05, 0.15])
    has_column = bool(study.features & {"moe", "se"})
    is_interval = "intervals" in study.features and (not has_column or rng.random() < 0.5)
    moe = size * rng.uniform(0.2, 1) if has_column and (not is_interval or rng.random() < 0.3) else 0.0
    centre = min(max(value + moe * rng.uniform(-0.95, 0.95), least), most)
    if not is_interval:
        return centre, Margin(moe=moe)
    low, high = max(centre - size * rng.uniform(0.05, 1), least), min(centre + size * rng.uniform(0.05, 1), most)
    return (low + high) / 2, Margin((low, high), moe)


def limits(design, question, value):
    """The least and greatest valid figure, and the size of a large margin."""
    if question.target == "count" or question.is_spread:
        return 0.0, math.inf, value
    if question.parts == ("mean",):
        target = design.target(question.target)
        return target.domain.low, target.domain.high, target.unit(value)
    nearest_end = min(value, 1 - value)
    return 0.0, 1.0, min(1.0, 10 * nearest_end) or 1.0
