"""One violation, spelled out so that a reader can redo it by hand."""

from typing import Any, NamedTuple

from ppa_lang.language.spec import Spec
from ppa_lang.output.text.columns import table
from ppa_lang.output.text.layout import and_more, clipped, figure, figures, lines_of, subgroup
from ppa_lang.output.text.relations import Relations, Stated
from ppa_lang.text import printable

Row = dict[str, Any]
Roles = dict[str, list[Row]]
Lines = tuple[list[list[str]], int]
_TERMS = 6


class Arithmetic(NamedTuple):
    name: str
    """Of the figure that it is about."""
    words: list[str]
    """How its events are related."""
    rows: list[list[str]]
    """Each has a lead, a formula, a subgroup, and the file's lines."""
    terms: int


def arithmetic(check: Row, relations: Relations, most: int) -> Arithmetic:
    """With at most so many of its terms."""
    stated = [Stated(term["role"], term["given"], term["value"][0]) for term in check["terms"] if term["value"]]
    words = relations.in_words(stated) if check["kind"] == "joint" else []
    name = stated[0].label if words else ": ".join(filter(None, [check["target"], check["outcome"]]))
    roles: Roles = {}
    for term in check["terms"]:
        roles.setdefault(term["role"], []).append(term)
    rows, terms = _SPELLERS[check["kind"]](check, roles, most)
    target = relations.spec.targets.get(check["target"])
    if target and target.kind in ("ordinal", "nominal") and check["kind"] not in ("link", "require", "joint"):
        between = " | " if any(" " in each for each in target.entries) else " "
        rows.insert(0, ["", f"[{between.join(target.entries[:12])}]", "", ""])
    return Arithmetic(name, words, rows, terms)


def spell_out(check: Row, run: str, spec: Spec, beyond: str) -> list[str]:
    """`beyond` says what has been taken off the distance."""
    name, words, rows, terms = arithmetic(check, Relations(spec), _TERMS)
    where = f"{subgroup(check['given'])}{', split by ' + check['split'] if check['split'] else ''}"
    where += f" ({run})" if run else ""
    at_least = "" if check["terms"] else "at least "
    size = "needs a tolerance of" if check["kind"] == "joint" else "off by"
    return [
        printable(f"  {name}, {check['kind']}, {size} {at_least}{figure(check['discrepancy'])}{beyond}: {where}"),
        *(f"      {line}" for line in words),
        *_laid_out(rows),
        *and_more(terms, _TERMS, " terms", indent=6),
    ]


def _laid_out(rows: list[list[str]]) -> list[str]:
    """A distribution is easiest to read on one line, so if need be its subgroup and its rows go under it."""
    lines = table(rows, indent=6)
    if len(lines) == len(rows) or not any(formula.endswith("]") for _, formula, _, _ in rows):
        return lines
    stacked = []
    for lead, formula, given, places in rows:
        stacked += [[lead, formula], ["", f"  {given}  {places}"]] if given else [[lead, formula]]
    return table(stacked, indent=6)


def _line(lead: str, formula: str, term: Row, *others: Row) -> list[str]:
    rows = dict.fromkeys(row for each in (term, *others) for row in each["rows"])
    return [lead, formula, subgroup(term["given"]), lines_of(rows) or ("" if term["value"] is None else "worked out")]


def _mixture(check: Row, roles: Roles, most: int) -> Lines:
    children = roles.get("estimate") or roles["mean"]
    rows = [_line("stated", figures(check["stated"]), roles["parent"][0])]
    rows.append(["nearest possible" if check["kind"] == "hull" else "implied", figures(check["implied"]), "", ""])
    for index, (child, weight) in enumerate(zip(children[:most], roles["weight"])):
        rows.append(
            _line("  +" if index else "  =", f"{figure(child['weight'])} × {figures(child['value'])}", child, weight)
        )
    return rows, len(children)


def _variance(check: Row, roles: Roles, most: int) -> Lines:
    sds, means = roles["sd"], roles.get("mean")
    rows = [_line("stated sd", figures(check["stated"]), roles["parent"][0])]
    rows.append(["implied sd" if means else "least sd", f"{figures(check['implied'])}, the square root of", "", ""])
    centre = sum(mean["weight"] * mean["value"][0] for mean in means or () if mean["value"])
    for index, (sd, weight) in enumerate(zip(sds[:most], roles["weight"])):
        square = f"{figures(sd['value'])}²"
        if means:
            square = f"({square} + ({figures(means[index]['value'])} - {figure(centre)})²)"
        rows.append(
            _line(
                "  +" if index else "",
                f"{figure(sd['weight'])} × {square}",
                sd,
                *(means or [])[index : index + 1],
                weight,
            )
        )
    return rows, len(sds)


def _sides(check: Row, roles: Roles, most: int) -> Lines:
    rows = [
        _line(role.replace("other ", "against "), figures(term["value"]), term)
        for role, (term,) in roles.items()
        if term["value"]
    ]
    return rows, 0


def _range(check: Row, roles: Roles, most: int) -> Lines:
    return [*_sides(check, roles, most)[0], ["nearest possible", figures(check["implied"]), "", ""]], 0


def _addition(terms: list[Row], most: int) -> list[list[str]]:
    return [_line("  +" if index else "  =", figures(term["value"]), term) for index, term in enumerate(terms[:most])]


def _children_sum(check: Row, roles: Roles, most: int) -> Lines:
    """A parent with no figure of its own is the sum of another split. An absent child may have too little room."""
    noun = "count" if "count" in roles else "share"
    own, children = roles.get(f"parent {noun}", []), roles.get(noun, [])
    children += [{**term, "given": f"{term['given']}, at most"} for term in roles.get("room", [])]
    stated = _line(noun, figures(check["stated"]), roles["parent"][0])
    implied = ["at most" if "room" in roles else "implied", figures(check["implied"]), "", ""]
    return [stated, *_addition(own, most), implied, *_addition(children, most)], max(len(own), len(children))


def _share(check: Row, roles: Roles, most: int) -> Lines:
    if "parent" in roles:
        return _children_sum(check, roles, most)
    implied = ["implied", figures(check["implied"]), "", ""]
    (joint,), (base,), (factor,) = roles["joint"], roles["base"], roles["factor"]
    given = {**factor, "given": f"{factor['given']}, as a share of {base['given']}"}
    factors = [_line("  =", figures(base["value"]), base), _line("  ×", figures(factor["value"]), given)]
    return [_line("share", figures(check["stated"]), joint), implied, *factors], 0


def _sum(check: Row, roles: Roles, most: int) -> Lines:
    total = ["sum", f"{figures(check['stated'])}, not 1", "", ""]
    if "share" in roles:
        return [total, *_addition(roles["share"], most)], len(roles["share"])
    (term,) = roles["estimate"]
    return [_line("stated", figures([value * check["stated"][0] for value in term["value"]]), term), total], 0


def _link(check: Row, roles: Roles, most: int) -> Lines:
    rows = _sides(check, roles, most)[0]
    verdict = ["", f"has {figures(check['stated'])} where the attribute allows {figures(check['implied'])}", "", ""]
    return [rows[0], verdict, *rows[1:most]], len(rows)


def _require(check: Row, roles: Roles, most: int) -> Lines:
    rows = [_line(term["role"], figures(term["value"]), term) for term in check["terms"]]
    return [["require", check["rule"], "", ""], *rows[:most]], len(rows)


def _joint(check: Row, roles: Roles, most: int) -> Lines:
    """The figure that the conflict is about, and then each other one, moved as far in its favour as it may."""
    rules = [[term["role"], "", "", ""] for term in check["terms"] if term["value"] is None]
    stated = [term for term in check["terms"] if term["value"] is not None]
    if not check["terms"]:
        return [["no population has these figures together; no short conflict was found", "", "", ""]], 0
    if not stated or check["implied"] is None:
        rows = [_line(clipped(term["role"]), figures(term["value"]), term) for term in stated]
        return [["no population has", "all of these", "", ""], *rules, *rows[:most]], len(rows)
    lead, *others = stated
    if lead["role"].endswith(" sd"):
        rules.append(["", "with the shares and means held as near as can be to the stated ones", "", ""])
    conditions = [set(term["given"].split(" & ")) - {""} for term in stated]
    are_parts = bool(others) and not rules and all(each >= conditions[0] for each in conditions)
    are_parts &= any(each > conditions[0] for each in conditions)
    side = "at most" if check["implied"] < check["stated"] else "at least"
    limit = f"but the {'subgroups' if are_parts else 'others'} make it {side} {figures(check['implied'])}"
    rows = [_line(f"  {clipped(term['role'])}", _moved(term), term) for term in others]
    return [
        _line(clipped(lead["role"]), f"stated {figures(check['stated'])}, {limit}", lead),
        *rules,
        *rows[:most],
    ], len(rows)


def _moved(term: Row) -> str:
    if term["weight"] is not None and figures(term["value"]) == figure(term["weight"]):
        return figures(term["value"])
    moved = "whatever its share" if term["weight"] is None else f"even if moved to {figure(term['weight'])}"
    return f"{figures(term['value'])}, {moved}"


_SPELLERS = {
    "link": _link,
    "require": _require,
    "joint": _joint,
    "split": _mixture,
    "hull": _mixture,
    "bridge": _mixture,
    "variance": _variance,
    "contraction": _variance,
    "order": _sides,
    "range": _range,
    "share": _share,
    "sum": _sum,
}
