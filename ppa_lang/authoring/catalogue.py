"""Each rule explained, with a spec that breaks it and one that does not."""

from __future__ import annotations

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ppa_lang.language.rules import Rule


class Entry(NamedTuple):
    title: str
    why: str
    bad: str
    good: str


@cache
def catalogue() -> dict[Rule, Entry]:
    entries = tomllib.loads((files("ppa_lang.authoring") / "rules.toml").read_text(encoding="utf-8"))
    return {rule: Entry(**entries[rule.code]) for rule in Rule}
