"""Drafts a spec from a table of questions and their options."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.files.drafts.spelling import as_spec, braces, comment
from ppa_lang.files.drafts.target_kinds import Drafted, Scales, target_lines
from ppa_lang.files.formats.cells import Grid, Sheet
from ppa_lang.files.formats.data_frames import as_labels
from ppa_lang.files.formats.opening import Opened
from ppa_lang.files.layouts.header_rows import likely_header
from ppa_lang.language.names import fold, quote, spelled, suggestion
from ppa_lang.text import listed, printable, shown

_KINDS = ("nominal", "ordinal", "probability", "probability each", "numeric", "split")
_ROLES = {
    "text": r"question([ _]?text)?|text|prompt|wording",
    "name": r"(question[ _]?)?(id|name|key)|qid|target|variable",
    "kind": r"kind|type",
}
_NUMBERED = r"s?([ _.]?(\d+|[a-z]|label|text))?"
_OPTIONS = (
    rf"((answer|response)[ _]?)?(option|choice){_NUMBERED}",
    r"[a-z]",
    rf"(answer|response|outcome){_NUMBERED}",
)
"""The first that any column has counts, since an `answer` beside the options is the right one."""


@dataclass
class _Question:
    text: str
    kind: str
    line: int
    options: list[str] = field(default_factory=list)


def draft_from_bank(file: Opened, scales: Scales, runs: Sequence[str]) -> str:
    if not isinstance(file, Grid | Sheet):
        raise DumpError(f"{printable(file.name)}: it holds a model's answers, and no bank of questions")
    sheet = file.sheet(likely_header(file), {}) if isinstance(file, Grid) else file
    columns = _columns(sheet)
    questions = _questions(sheet, columns)
    for name, each in questions.items():
        each.kind = each.kind or ("nominal" if each.options else "probability")
        if fault := _fault(each):
            raise DumpError(f"{printable(sheet.name)}:{each.line}: {shown(name)} is {shown(each.kind)}, {fault}")
    splits = {name: each for name, each in questions.items() if each.kind == "split"}
    targets = [
        Drafted(name, each.kind, tuple(each.options), wording="" if each.text == name else each.text)
        for name, each in questions.items()
        if name not in splits
    ]
    scales.apply(targets)
    head = comment(f'Drafted from {sheet.name}. Say whom the questions are about, as in `population "adults"`.')
    if unread := [each for each in sheet.frame.columns if not any(each in own for own in columns.values())]:
        head += comment(f"Not read: {listed([*map(shown, unread)])}. A column of options must be called `options`.")
    if not splits:
        head += comment("It has no split, so nothing can be checked yet. Add one, or give a question the kind `split`.")
    head += [f"runs {', '.join(map(spelled, runs))}"] if runs else []
    lattice = [f"lattice main: {', '.join(map(spelled, splits))} depth 1"] if len(splits) > 1 else []
    sections = head, [_split(*each) for each in splits.items()], list(target_lines(targets, set())), lattice
    return as_spec(sections)


def _split(name: str, question: _Question) -> str:
    if question.text == name:
        return braces(f"split {spelled(name)}", question.options)
    branches = (f"  {spelled(each)} as {quote(f'{question.text} {each}')}" for each in question.options)
    return "\n".join([f"split {spelled(name)} {{", *branches, "}"])


def _fault(question: _Question) -> str | None:
    if question.kind in ("probability", "numeric"):
        return "which takes no options. Leave them out." if question.options else None
    return "but has no two options. Put `|` between the options of one cell." if len(question.options) < 2 else None


def _columns(sheet: Sheet) -> dict[str, list[str]]:
    """By role."""

    def named(pattern: str) -> list[str]:
        return [each for each in sheet.frame.columns if re.fullmatch(pattern, fold(each))]

    columns = {role: named(pattern) for role, pattern in _ROLES.items()}
    columns["options"] = next(filter(None, map(named, _OPTIONS)), [])
    if not columns["text"]:
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.header}: a bank needs a column `question`, and may have `id`, `options` "
            f"and `kind`. This has {listed([*map(shown, sheet.frame.columns)])}."
        )
    return columns


def _questions(sheet: Sheet, columns: dict[str, list[str]]) -> dict[str, _Question]:
    """By name. A question's options may also take a row each."""
    cells = pl.DataFrame([each if each.dtype == pl.List else as_labels(each) for each in sheet.frame])
    questions, names = dict[str, _Question](), dict[str, str]()
    for line, row in zip(sheet.lines.tolist(), cells.iter_rows(named=True)):
        text, name, kind = (row[columns[role][0]] or "" if columns[role] else "" for role in ("text", "name", "kind"))
        options = [
            option for each in columns["options"] for option in _options(row[each], len(columns["options"]) == 1)
        ]
        if any(map(str.isalnum, text + name)):
            text = " ".join(text.split())
            if not name and (text not in names or len(options) > 1):
                names[text] = text if len(text) <= 20 and text not in names else f"q{len(questions) + 1}"
            name = name or names[text]
            question = questions.setdefault(name, _Question(text or name, _kind(kind, f"{sheet.name}:{line}"), line))
            if text not in ("", question.text) or (len(options) > 1 and question.options not in ([], options)):
                raise DumpError(f"{printable(sheet.name)}:{line}: line {question.line} has the id {shown(name)} too")
        if options and not questions:
            raise DumpError(f"{printable(sheet.name)}:{line}: these options have no question")
        if options:
            question.options += [each for each in dict.fromkeys(options) if each not in question.options]
    if not questions:
        raise DumpError(f"{printable(sheet.name)}: there are no questions under the header")
    return questions


def _kind(text: str, place: str) -> str:
    if text and fold(text) not in _KINDS:
        raise DumpError(f"{printable(place)}: {shown(text)} is not a kind. {suggestion(text, _KINDS)}")
    return fold(text)


def _options(cell: str | list[object] | None, may_hold_several: bool) -> list[str]:
    """One cell holds them as a list, or with bars, line ends or semicolons between them."""
    if isinstance(cell, str) and may_hold_several:
        parts: list[object] = [*cell.split(next((each for each in "|\n;" if each in cell), "|"))]
        with suppress(ValueError, SyntaxError):
            parts = list(ast.literal_eval(cell)) if cell.startswith("[") else parts
        cell = parts
    return [text for each in (cell if isinstance(cell, list) else [cell or ""]) if (text := str(each).strip())]
