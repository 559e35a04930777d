"""Pieces of spec text."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from ppa_lang.language.names import spelled
from ppa_lang.text import WIDTH, printable


def comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), WIDTH - 2, break_on_hyphens=False)]


def braces(head: str, names: Sequence[str], tail: str = "") -> str:
    entries = [spelled(name) for name in names]
    line = f"{head} {{ {', '.join(entries)} }}{tail}"
    return line if len(line) <= WIDTH else "\n".join([f"{head} {{", *(f"  {entry}" for entry in entries), f"}}{tail}"])


def as_spec(sections: Iterable[Sequence[str]]) -> str:
    """With one blank line between the sections, and never two in a row."""
    text = "\n\n".join("\n".join(lines) for lines in sections if lines)
    return re.sub(r"\n{3,}", "\n\n", text).rstrip() + "\n"
