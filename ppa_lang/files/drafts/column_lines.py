"""Drafts the `column` and `everyone` statements."""

from collections.abc import Iterator, Mapping

from ppa_lang.files.drafts.spelling import comment
from ppa_lang.files.layouts.roles import Figure, Roles
from ppa_lang.files.wordings import conditions_in
from ppa_lang.language.names import fold, spelled
from ppa_lang.language.spec import SIZES


def column_lines(roles: Roles, kinds: Mapping[str, str], in_percent: set[str]) -> Iterator[str]:
    """For the columns that their names alone do not explain. In `in_percent`, "" is a column of values."""
    if any(each.given for each in roles.figures.values()):
        yield from comment("The columns beside a total are taken for its subgroups. Remove any that is not one.")
    for name, role in roles.named.items():
        if fold(name) != role:
            yield f"column {spelled(name)}: {role}"
    for name, figure in roles.figures.items():
        is_plain = fold(name) in (fold(f"{figure.target}.{figure.outcome}"), fold(figure.target or "value"))
        if figure.given or not is_plain or figure.target in in_percent:
            meaning = _meaning(figure, kinds.get(figure.target, ""))
            yield f"column {spelled(name)}: {meaning}{' percent' if figure.target in in_percent else ''}"


def lines_to_fill_in(names: list[str], why: str) -> Iterator[str]:
    if names:
        yield from comment(
            f"{why} To read one, remove its `#`, and say what it holds: `P(target | split=branch)`, `mean(target)`, "
            "`share(split=branch)`, `count` or `split NAME`."
        )
        yield from (f"# column {spelled(name)}: {'count' if fold(name) == 'n' else '...'}" for name in names)


def _meaning(figure: Figure, kind: str) -> str:
    given = " & ".join(f"{spelled(split)}={spelled(branch)}" for split, branch in conditions_in(figure.given) or ())
    if figure.target in ("", *SIZES):
        return f"{figure.target}({given})" if given else figure.target or "value"
    function, of = figure.outcome or "mean", spelled(figure.target)
    if kind != "numeric":
        function, of = "P", f"{of}={spelled(figure.outcome)}" if figure.outcome else of
    return f"{function}({of}{f' | {given}' if given else ''})"
