"""Errors in the stated figures. A partition still sums to 1 after them."""

import math
from dataclasses import replace

from oracle.questions import any_values, summing_to

MODES = ("exact", "small noise", "drift", "gross error", "large noise", "wrong sds", "wrong rare figures")
RARE = 0.025  # a figure below this is moved by a factor, as if it were this large


def with_errors(rng, study, mode):
    """The study's questions, misstated. Each share is stated once, although several partitions may hold it."""
    size = study.tolerance * rng.uniform(0.3, 2) if mode in ("small noise", "drift") else rng.uniform(0.05, 0.2)
    wrong = rng.choice(study.questions)
    settled = {} if study.knows_every_share else known_parts(study)
    questions = []
    for question in study.questions:
        values = question.values
        if mode in ("small noise", "large noise"):
            values = moved(study.design, question, lambda: rng.gauss(0, size))
        elif mode == "drift" and question.target not in ("share", "count"):
            values = drifted(study.design, question, 0.8 * size)
        elif mode == "gross error" and question is wrong:
            values = grossly_wrong(rng, study.design, question)
        elif mode == "wrong sds" and question.is_spread and rng.random() < 0.4:
            values = (values[0] * math.exp(rng.gauss(0, 4 * size)),)
        elif mode == "wrong rare figures" and is_rare(question) and rng.random() < 0.3:
            values = (values[0] * 10 ** rng.uniform(-1.5, 1.5),)
        question = replace(question, values=values)
        questions.append(stated_once(study.design, question, settled) if question.target == "share" else question)
    return questions


def is_rare(question):
    """A probability so small that no local check sees an error in it."""
    return question.target != "count" and question.parts == ("",) and question.values[0] < 0.002


def moved(design, question, step):
    """Each figure moved by about `step()` of its allowance at tolerance 1. Zeros and ones stay."""
    value = question.values[0]
    if question.target == "count":
        return (float(round(value * math.exp(step()))),)
    if question.is_spread:
        return (value * math.exp(step()),)
    if question.parts == ("mean",):
        target = design.target(question.target)
        return (min(max(value + step() * target.unit(value), target.domain.low), target.domain.high),)
    entries = question.values if len(question.parts) > 1 else (1 - value, value)
    entries = summing_to(1, [entry * factor(entry, step()) for entry in entries])
    return entries[-len(question.parts) :]


def factor(entry, step):
    """Moves an entry by about the step. The limit keeps a rare share from falling to what counts as empty."""
    return math.exp(min(max(step / max(entry, RARE), -1.5), 1.5))


def drifted(design, question, step):
    """An error that grows with each condition, so that small misses add up down a tree."""
    error = step * len(question.given)
    single = question.parts in (("mean",), ("sd",), ("variance",))
    steps = iter([error] if single else [-error] + [error] * len(question.parts))
    return moved(design, question, lambda: next(steps))


def grossly_wrong(rng, design, question):
    if question.target == "count":
        return (float(round(question.values[0] * rng.choice([0.3, 2, 10]) + 5)),)
    if question.is_spread:
        return (question.values[0] * rng.choice([0.1, 0.5, 2]),)
    if question.target == "share":
        return summing_to(1, [rng.uniform(0.05, 1) for _ in question.parts])
    if question.parts == ("",) and rng.random() < 0.5:
        return (rng.choice([0.0, 1.0, question.values[0] / 20]),)
    return any_values(rng, design.target(question.target))


def known_parts(study):
    design = study.design
    return {(design.subgroup(()), design.subgroup(part)): study.known_share(part) for part, _ in study.known}


def stated_once(design, question, settled):
    """Blanks the shares that are in `settled`, gives the others what those leave, and adds them to `settled`."""
    keys = [(design.subgroup(question.given), design.subgroup(question.given + part)) for part in question.parts]
    fresh = {key: value for key, value in zip(keys, question.values) if key not in settled}
    left = 1 - sum(settled[key] for key in keys if key in settled)
    if abs(left - sum(fresh.values())) > 1e-12:
        fits = left > 1e-6 and any(fresh.values())
        fresh = dict(zip(fresh, summing_to(left, fresh.values()))) if fits else {}
    settled.update(fresh)
    return replace(question, values=tuple(fresh.get(key) for key in keys))
