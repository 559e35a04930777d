"""Each code explained, with a spec that breaks it and one that does not."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ppa_lang.language.codes import Code


class Entry(NamedTuple):
    title: str
    why: str
    bad: str
    good: str


@cache
def catalogue() -> dict[Code, Entry]:
    entries = tomllib.loads((files("ppa_lang.language") / "codes.toml").read_text(encoding="utf-8"))
    return {code: Entry(**entries[code.value]) for code in Code}
