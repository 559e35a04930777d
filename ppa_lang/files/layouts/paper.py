"""The result files of the code that goes with the paper "Partition, Prompt, Aggregate"."""

from collections import Counter
from pathlib import Path
from typing import Any

from ppa_lang.errors import DumpError
from ppa_lang.files.formats.json_text import Document
from ppa_lang.files.layouts.table import Row, Table, table_of
from ppa_lang.files.layouts.vocabulary import UNNAMED, Vocabulary
from ppa_lang.language.spec import Target
from ppa_lang.text import printable, shown


def paper_table(document: Document, words: Vocabulary) -> Table:
    try:
        is_truth = b'"encoded_distribution"' in document.content and b'"combination"' not in document.content
        return _truth(document, words) if is_truth else _table(document, words)
    except (AttributeError, KeyError, TypeError) as error:
        cause = f"an entry lacks {shown(str(error.args[0]))}" if isinstance(error, KeyError) else "it has another shape"
        raise DumpError(
            f"{printable(document.name)}: this is not a list of `combination`, `llm_answer_distribution` and "
            f"`llm_prior`, "
            f"nor questions with `answer_options` and `llm_estimates`, or an `encoded_distribution`: {cause}."
        ) from None


def _table(document: Document, words: Vocabulary) -> Table:
    questions = document.value
    if isinstance(questions, list):
        questions = {_only_target(document.name, words): {"llm_estimates": questions}}
    lines = iter(
        document.lines_of(b'"combination"', sum(len(each["llm_estimates"]) for each in questions.values())).tolist()
    )
    rows: dict[str, list[Row]] = {}
    priors: dict[str, list[Row]] = {}
    for key, question in questions.items():
        target, rows[key], priors[key] = words.target(key), [], []
        options = [words.outcome(target, str(option)) for option in question.get("answer_options") or ()]
        for line, entry in ((next(lines), entry) for entry in question["llm_estimates"]):
            given = _given(entry["combination"] or (), words)
            answers = _answers(entry["llm_answer_distribution"], options, target, f"{document.name}:{line}")
            rows[key] += [
                (line, target.name if target else key, given, outcome, _cell(value)) for outcome, value in answers
            ]
            if entry.get("llm_prior") is not None:
                priors[key].append((line, "share", "", given, _cell(entry["llm_prior"])))

    distinct = {row[3:]: row for each in priors.values() for row in each}
    if len(questions) == 1 or len(distinct) == len({given for given, _ in distinct}):
        shares = priors[key] if len(questions) == 1 else distinct.values()
        return table_of(document.name, [*(row for each in rows.values() for row in each), *shares])
    # Each question has its own priors, which must not be averaged unasked: a column tells them apart.
    keyed = [(key, row) for key in questions for row in (*rows[key], *priors[key])]
    return table_of(document.name, [row for _, row in keyed], question=[key for key, _ in keyed])


def _truth(document: Document, words: Vocabulary) -> Table:
    """Everyone's true distribution for each question. Those that the spec lacks are passed over."""
    rows: list[Row] = []
    lines = document.lines_of(b'"encoded_distribution"', len(document.value)).tolist()
    for line, (name, question) in zip(lines, document.value.items()):
        if (target := words.target(name)) is None and words.spec:
            continue
        for entry in question["encoded_distribution"]:
            names = [words.outcome(target, str(entry[each])) for each in ("answer_option", "key")]
            outcome = next((each for each in names if target and each in target.entries), names[0])
            rows.append((line, target.name if target else name, "", outcome, _cell(entry["probability"])))
    if not rows:
        raise DumpError(f"{printable(document.name)}: none of its questions' ids is a target of the spec")
    return table_of(document.name, rows)


def _only_target(name: str, words: Vocabulary) -> str:
    if target := words.target(Path(name).name.partition(".")[0]):
        return target.name
    if len(words.targets) > 1:
        raise DumpError(
            f"{printable(name)}: the file does not say which of the spec's targets it answers. Name it TARGET.json."
        )
    return next(iter(words.targets), UNNAMED)


def _given(combination: Any, words: Vocabulary) -> str:
    """An attribute that a tree cuts twice is two splits."""
    seen: Counter[str] = Counter()
    conditions = []
    for each in combination:
        attribute = str(each["attribute_description"])
        seen[attribute] += 1
        split = attribute if seen[attribute] == 1 else f"{attribute} ({seen[attribute]})"
        conditions.append(words.condition(split, str(each["value_description"])))
    return " & ".join(conditions)


def _answers(answer: Any, options: list[str], target: Target | None, place: str) -> list[tuple[str, Any]]:
    if not isinstance(answer, list) or (len(answer) == 1 and len(options) != 1):
        value = answer[0] if isinstance(answer, list) else answer
        outcome = "mean" if target and target.kind == "numeric" else ""
        return [] if value is None and (options or (target and target.outcomes)) else [(outcome, value)]
    outcomes = options or (target.entries if target else [str(index + 1) for index in range(len(answer))])
    if answer and len(answer) != len(outcomes):
        raise DumpError(f"{printable(place)}: {len(answer)} numbers for {len(outcomes)} outcomes")
    return list(zip(outcomes, answer))


def _cell(value: Any) -> str | None:
    return None if value is None else str(value)
