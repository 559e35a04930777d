"""The questions that a study asks, with their true answers, and the gaps left among them."""

import math
from dataclasses import replace

from oracle.designs import children, level, subgroups
from oracle.model import Question
from oracle.people import head_count, meeting, true_figure, whole_numbers

SHARE_STYLES = (
    "shares of everyone",
    "conditional shares",
    "both shares",
    "counts",
    "counts without total",
    "no shares",
)


def true_questions(rng, design, people, features):
    questions = size_questions(design, people, features)
    for target in design.targets:
        for given in subgroups(design):
            if set(target.within) <= set(given):
                questions += target_questions(rng, design, people, target, given, features)
    return questions


def size_questions(design, people, features):
    if features & {"counts", "counts without total"}:
        counted = subgroups(design)[0 if "counts" in features else 1 :]
        return [Question("count", given, ("",), (float(head_count(people, given)),)) for given in counted]
    partitions = []
    if features & {"shares of everyone", "both shares"}:
        partitions += [((), level(design, path)) for path in design.paths]
    if features & {"conditional shares", "both shares"}:
        partitions += [partition for path in design.paths for partition in conditional_partitions(design, path)]
    return [
        Question("share", given, tuple(parts), true_values(design, people, "share", given, parts))
        for given, parts in partitions
        if len(parts) > 1 and head_count(people, given)
    ]


def conditional_partitions(design, path):
    parents = level(design, path[:-1])
    return [(parent, [child[-1:] for child in children(design, parent, path[-1])]) for parent in parents]


def true_values(design, people, name, given, parts):
    return tuple(float(true_figure(design, people, name, given, part)) for part in parts)


def target_questions(rng, design, people, target, given, features):
    if not head_count(meeting(people, target), given):
        return [Question(target.name, given, target.parts, any_values(rng, target))] if rng.random() < 0.5 else []
    questions = [
        Question(target.name, given, target.parts, true_values(design, people, target.name, given, target.parts))
    ]
    if target.kind == "numeric" and "sds" in features:
        variance = float(true_figure(design, people, target.name, given, "variance"))
        part, value = rng.choice([("sd", math.sqrt(variance))] * 3 + [("variance", variance)])
        questions.append(Question(target.name, given, (part,), (value,)))
    return questions


def any_values(rng, target):
    """A valid answer that owes nothing to the population."""
    if target.kind == "numeric":
        values = whole_numbers(target.domain)
        return (rng.uniform(values[0], values[-1]),)
    if target.kind == "probability":
        return (rng.uniform(0.01, 0.99),)
    return summing_to(1, [rng.uniform(0.05, 1) for _ in target.outcomes])


def summing_to(total, values):
    return tuple(total * (value / sum(values)) for value in values)


def known_counts(design, people, features):
    if "known shares" in features:
        return tuple((part, head_count(people, part)) for part in level(design, design.splits))
    if "some known shares" in features:
        return tuple((part, head_count(people, part)) for part in level(design, design.splits[:1]))
    return ()


def with_gaps(rng, questions):
    """Leaves out questions, and single shares. Zero sizes stay, so that nothing is empty by subtraction alone."""
    rate = rng.choice([0.15, 0.3, 0.5])
    kept = []
    for question in questions:
        if question.target in ("share", "count") and 0 in question.values:
            kept.append(question)
        elif question.target == "share" and rng.random() < 0.5:
            kept.append(replace(question, values=tuple(None if rng.random() < rate else v for v in question.values)))
        elif rng.random() > rate:
            kept.append(question)
    return kept


def with_last_entry_absent(question):
    if len(question.parts) == 1 or None in question.values:
        return question
    return replace(question, values=(*question.values[:-1], None))


def with_sum_off(rng, question):
    """A whole distribution, or all children of one subgroup, summing to a little under 1."""
    if len(question.parts) == 1 or None in question.values or (question.target == "share" and not question.given):
        return question
    return replace(question, values=summing_to(rng.uniform(0.985, 1), question.values))
