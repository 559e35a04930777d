"""Random `require` rules that the true population meets."""

from oracle.designs import children, subgroups
from oracle.model import Rule, Term
from oracle.people import head_count, meeting, true_figure

RULES = ("rule on one figure", "rule on shares", "rule on two targets", "rule across subgroups", "rule on an event")


def random_rules(rng, design, people, features):
    """For each feature in RULES that is wanted and that the design allows, a rule."""
    makers = dict(zip(RULES, (one_figure, one_share, two_targets, two_subgroups, one_event)))
    choices = {name: make(rng, design, people) for name, make in makers.items() if name in features}
    rules = {name: rule_from(rng, design, people, figures) for name, figures in choices.items() if figures}
    return {name: rule for name, rule in rules.items() if rule}


def peopled(design, people, *targets):
    """The subgroups with members that all these targets are put to."""
    within = {condition for target in targets for condition in target.within}
    for target in targets:
        people = meeting(people, target)
    return [given for given in subgroups(design) if within <= set(given) and head_count(people, given)]


def one_figure(rng, design, people):
    target = rng.choice(design.targets)
    options = peopled(design, people, target)
    return options and [(target.name, rng.choice(options), rng.choice(target.parts))]


def one_event(rng, design, people):
    target = design.unnamed[0]
    options = peopled(design, people, target)
    return options and [(target.name, rng.choice([options[0], rng.choice(options)]), "")]


def one_share(rng, design, people):
    given, split = (), design.splits[0]
    if rng.random() < 0.4:
        given, split = rng.choice(children(design, given, split)), design.splits[1]
    options = children(design, given, split)
    return options and head_count(people, given) and [("share", given, rng.choice(options)[-1:])]


def two_targets(rng, design, people):
    pair = design.targets[:2]
    options = peopled(design, people, *pair)
    if len(pair) < 2 or (pair[0].kind == "numeric") != (pair[1].kind == "numeric") or not options:
        return None
    given = rng.choice(options)
    return [(target.name, given, rng.choice(target.parts)) for target in pair]


def two_subgroups(rng, design, people):
    target = rng.choice([target for target in design.targets if not target.condition])
    options, part = peopled(design, people, target), rng.choice(target.parts)
    return len(options) > 1 and [(target.name, given, part) for given in rng.sample(options, 2)]


def rule_from(rng, design, people, figures):
    """Inequalities hold with room to spare, and no figure is pinned to 0 or 1: a rule never forces a mass to 0."""
    values = [true_figure(design, people, *figure) for figure in figures]
    if len(figures) == 2:
        terms = (Term(1, *figures[0]), Term(-1, *figures[1]))
        return Rule(terms, ">=" if values[0] > values[1] else "<=", 0) if values[0] != values[1] else None
    value, is_mean = values[0], figures[0][2] == "mean"
    if not is_mean and 0 < value < 1 and value.denominator < 10_000 and rng.random() < 0.3:
        return Rule((Term(value.denominator, *figures[0]),), "=", value.numerator)
    sign = rng.choice([1, -1])
    room = rng.uniform(0.006, 0.03) * (abs(value) or 1)
    return Rule((Term(1, *figures[0]),), "<=" if sign > 0 else ">=", float(f"{value + sign * room:.3g}"))
