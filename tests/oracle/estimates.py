"""From stated figures to estimates: filling in, normalising, and which cells the shares leave empty."""

ROUNDING = 1e-12  # what floats that sum to 1 may leave over; the rarest real remainder is about 1e-9


def normalised(question):
    """One value for each part, as docs/verdict.md has it; None where a share stays absent.

    Midpoints need not sum to 1, so a question with margins stands as it is.
    """
    values = question.values
    if len(values) == 1 or question.margins:
        return values
    left = 1 - sum(value for value in values if value is not None)
    if values.count(None) > 1 and left > ROUNDING:
        return values
    values = [(left if left > ROUNDING else 0.0) if value is None else value for value in values]
    return tuple(value / sum(values) for value in values)


def is_replaced(study, given, part):
    """Whether known shares determine this share, and so take its place."""
    return study.known_share(given) is not None and study.known_share(given + part) is not None


def share_claims(study):
    """(question, part, value) for each share that was stated, and that known shares do not replace."""
    return [
        (question, part, value)
        for question in study.questions
        if question.target == "share"
        for part, stated, value in zip(question.parts, question.values, normalised(question))
        if stated is not None and not is_replaced(study, question.given, part)
    ]


def known_empty_cells(study):
    return {cell for part, count in study.known if count == 0 for cell in study.design.subgroup(part)}


def empty_cells(study):
    """The cells inside a subgroup whose share or count is 0, whether known, stated or filled in."""
    empty = known_empty_cells(study)
    for question in study.questions:
        for part, value in zip(question.parts, normalised(question)):
            if not question.margin(part).is_exact:
                continue
            if value == 0 and question.target == "count":
                empty |= study.design.subgroup(question.given)
            if value == 0 and question.target == "share" and not is_replaced(study, question.given, part):
                empty |= study.design.subgroup(question.given + part)
    return empty


def questions_about(study, names):
    """The probabilities, distributions and means of these targets."""
    return [question for question in study.questions if question.target in names and not question.is_spread]


def rules_in_force(study, names):
    """The rules about shares and about these targets, apart from those that an empty subgroup suspends."""
    empty = empty_cells(study)
    rules = [rule for rule in study.rules if rule.targets <= names]
    return [rule for rule in rules if not any(study.design.subgroup(term.given) <= empty for term in rule.terms)]
